"""The shape, texture and combined models of a 3D object, for synthesis and overlays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import Delaunay, KDTree

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.geometry.procrustes import Alignment
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.pca import combine_components, principal_components
from napari_aam.engine.volume.atlas import Atlas, SpaceWarp, grid_around
from napari_aam.engine.volume.resampling import VolumePyramid, VoxelBlock
from napari_aam.engine.volume.voxels import Volume, grid_affine, grid_points

SAMPLES_PER_PIXEL = 10  # a 3D texture may have this many samples for each of `texture_pixels`
LANDMARK_REACH = 0.06  # of the diagonal: without labels, the object is the landmarks' hull and this much more


@dataclass(frozen=True, eq=False)
class VolumeOverlay:
    """The synthesized `texture`, and the `residual` of the volume against it, as small volumes.

    Both are in the volume's values, NaN outside the object, and have an affine of their own.
    """

    texture: Volume
    residual: Volume


@dataclass(frozen=True, eq=False)
class VolumeAppearance:
    """k parameters, in standard deviations, give a shape and its texture.

    The texture is `mean_texture + parameters @ texture_modes` at the samples that are `inside`, on a grid
    from `corner` in the mean shape's frame. The shape departs from the mean by `parameters @ point_modes`.
    `shape_modes` are the shape model's own, and the `*_shares` each mode's part of the variance.
    """

    inside: np.ndarray
    corner: np.ndarray
    step: float
    mean_texture: np.ndarray
    texture_modes: np.ndarray
    point_modes: np.ndarray
    shape_modes: np.ndarray
    shape_weight: float
    shape_shares: np.ndarray
    texture_shares: np.ndarray
    combined_shares: np.ndarray

    def shape_scores(self, departure: np.ndarray) -> np.ndarray:
        return np.tensordot(self.shape_modes, departure) / np.square(self.shape_modes).sum(axis=(1, 2))

    def overlay(
        self, pyramid: VolumePyramid, mean: np.ndarray, pose: Pose3D, aligned: np.ndarray
    ) -> VolumeOverlay:
        places = grid_points(grid_affine(self.corner, self.step), self.inside.shape)[self.inside.ravel()]
        seen = _observe(pyramid, places, self.step, mean, pose, aligned)
        shape_rows = self.shape_weight * self.point_modes.reshape(len(self.point_modes), mean.size)
        rows = np.hstack([shape_rows, self.texture_modes])
        observed = np.concatenate(
            [self.shape_weight * (aligned - mean).ravel(), _normalised(seen) - self.mean_texture]
        )
        parameters = np.linalg.solve(rows @ rows.T + 1e-9 * np.eye(len(rows)), rows @ observed)
        texture = (self.mean_texture + parameters @ self.texture_modes) * seen.std() + seen.mean()
        return VolumeOverlay(*self.paint([texture, seen - texture], mean, pose, aligned))

    def paint(
        self, textures: Sequence[np.ndarray], mean: np.ndarray, pose: Pose3D, aligned: np.ndarray
    ) -> list[Volume]:
        """Each texture warped to a shape, on a grid along the world's axes."""
        affine, size = grid_around(pose.apply(aligned), self.step * pose.scale)
        affine, size = affine[:, [2, 1, 0, 3]], size[::-1]
        reference = SpaceWarp(aligned, mean)(pose.undo(grid_points(affine, size)))

        def warped(samples: np.ndarray | float) -> np.ndarray:
            field = np.zeros(self.inside.shape, np.float32)
            field[self.inside] = samples
            return VoxelBlock(field, grid_affine(self.corner, self.step)).at(reference).reshape(size)

        cover = warped(1)
        cover[cover < 0.5] = np.nan
        return [Volume(warped(texture) / cover, affine) for texture in textures]


def learn_appearance(
    pyramids: Sequence[VolumePyramid],
    alignment: Alignment,
    atlas: Atlas | None,
    finest: float,
    settings: TrainSettings,
) -> VolumeAppearance:
    mean, aligned = alignment.mean, alignment.aligned
    box = (np.ptp(mean, axis=0) + 2 * LANDMARK_REACH * diagonal(mean)).prod()
    step = max(finest, float(box / 2 / (SAMPLES_PER_PIXEL * settings.texture_pixels)) ** (1 / 3))
    affine, size = grid_around(mean, step)
    places = grid_points(affine, size)
    inside = _region(places, mean, atlas, step).reshape(size)
    inside = np.pad(ndimage.binary_dilation(inside)[1:-1, 1:-1, 1:-1], 1)
    textures = np.array(
        [
            _normalised(_observe(pyramid, places[inside.ravel()], step, mean, pose, points))
            for pyramid, pose, points in zip(pyramids, alignment.poses, aligned, strict=True)
        ]
    )
    shape = principal_components(aligned.reshape(len(aligned), -1), settings.variance)
    texture = principal_components(textures, settings.variance)
    combined, weight = combine_components(shape, texture, settings.variance)
    modes = combined.modes(textures), combined.modes(aligned), shape.modes(aligned)
    return VolumeAppearance(
        inside,
        affine[:3, 3],
        step,
        textures.mean(axis=0),
        *modes,
        weight,
        shape.shares,
        texture.shares,
        combined.shares,
    )


def _region(places: np.ndarray, mean: np.ndarray, atlas: Atlas | None, step: float) -> np.ndarray:
    inside = (
        KDTree(mean).query(places, distance_upper_bound=step if atlas else LANDMARK_REACH * diagonal(mean))[0]
        < np.inf
    )
    if atlas:
        return inside | (atlas.distances_at(places).min(axis=0) < 0)
    return inside | (
        Delaunay(np.vstack([mean, step * np.eye(3), -step * np.eye(3)])).find_simplex(places) >= 0
    )


def _observe(
    pyramid: VolumePyramid,
    places: np.ndarray,
    step: float,
    mean: np.ndarray,
    pose: Pose3D,
    aligned: np.ndarray,
) -> np.ndarray:
    return pyramid.level(step * pose.scale).at(pose.apply(SpaceWarp(mean, aligned)(places)))


def _normalised(texture: np.ndarray) -> np.ndarray:
    return (texture - texture.mean()) / (texture.std() or 1)
