"""The combined model of shape and texture (paper, 2.4), with texture weighting (5)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from napari_aam.engine.appearance.texture import moments, normalise
from napari_aam.engine.appearance.weighting import PaintedWeights, variance_weights
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import ReferenceFrame, build_frame, mesh_area
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.pca import combine_components, held_out_residuals, principal_components
from napari_aam.engine.training_set import TrainingSet

_FEWEST_PIXELS = 400  # in the finest frame; smaller objects are enlarged
_FEWEST_COARSE_PIXELS = 120


@dataclass(frozen=True, eq=False)
class TextureLevel:
    """The texture `mean + parameters @ modes` in one frame. `weights` (m,) sum to one.

    `noise` is the typical residual of a pixel in an unseen image, and `unseen_error` the worst mean
    squared residual of an example that was left out.
    """

    frame: ReferenceFrame
    mean: np.ndarray
    modes: np.ndarray
    weights: np.ndarray
    noise: float
    unseen_error: float

    @property
    def channels(self) -> int:
        return len(self.mean) // len(self.frame)

    def synthesize(self, parameters: np.ndarray) -> np.ndarray:
        return self.mean + parameters.astype(np.float32) @ self.modes

    def sample(self, pyramid: Pyramid, meshes: np.ndarray, scale: float) -> np.ndarray:
        """(k, m): the image under (k, mesh points, 2), which are about `scale` times the mean's size."""
        return self.frame.sample(pyramid.octave(self.frame.step * scale, self.channels, meshes), meshes)


@dataclass(frozen=True, eq=False)
class CombinedModel:
    """One vector of k parameters, in standard deviations, gives a shape and its texture at every level.

    The mesh is at `mesh.points + parameters @ mesh_modes`. `levels` run from fine to coarse.
    `shape_modes` (s, n, 2) are the shape model's own, and the `*_shares` each mode's part of the variance.
    """

    mesh: Mesh
    mesh_modes: np.ndarray
    levels: tuple[TextureLevel, ...]
    shape_modes: np.ndarray
    shape_weight: float
    shape_shares: np.ndarray
    texture_shares: np.ndarray
    combined_shares: np.ndarray

    @property
    def point_count(self) -> int:
        return self.shape_modes.shape[1]

    def meshes(self, parameters: np.ndarray) -> np.ndarray:
        """(..., k) parameters to (..., mesh points, 2), in the mean shape's frame."""
        departures = parameters @ self.mesh_modes.reshape(len(self.mesh_modes), self.mesh.points.size)
        return self.mesh.points + departures.reshape(*parameters.shape[:-1], *self.mesh.points.shape)

    def shape_scores(self, aligned: np.ndarray) -> np.ndarray:
        departure = aligned - self.mesh.points[: self.point_count]
        return np.tensordot(self.shape_modes, departure) / np.square(self.shape_modes).sum(axis=(1, 2))

    def observe(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The normalised texture under a shape, and the mean and deviation that it had in the pyramid."""
        level = self.levels[0]
        texture = level.sample(pyramid, pose.apply(self.mesh.extend(aligned))[None], pose.scale)
        return normalise(texture, level.weights)[0], *moments(texture[0], level.weights)

    def project(self, aligned: np.ndarray, texture: np.ndarray) -> np.ndarray:
        """The parameters that come closest to a shape and its normalised texture (equations 6 and 7)."""
        level, count = self.levels[0], self.point_count
        from_shape = np.tensordot(self.mesh_modes[:, :count], aligned - self.mesh.points[:count])
        from_texture = level.modes @ (level.weights * (texture - level.mean))
        return self._inverse_gram @ (self.shape_weight**2 * from_shape + from_texture)

    @cached_property
    def _inverse_gram(self) -> np.ndarray:
        level, shape = self.levels[0], self.shape_weight * self.mesh_modes[:, : self.point_count]
        gram = (
            np.tensordot(shape, shape, axes=((1, 2), (1, 2))) + (level.modes * level.weights) @ level.modes.T
        )
        return np.linalg.pinv(gram)


def texture_step(mesh: Mesh, settings: TrainSettings) -> float:
    """Mean-shape pixels between the finest frame's samples."""
    area = mesh_area(mesh)
    return float(np.clip(1.0, np.sqrt(area / settings.texture_pixels), np.sqrt(area / _FEWEST_PIXELS)))


def build_combined(
    examples: TrainingSet, mesh: Mesh, settings: TrainSettings, levels: int, painted: PaintedWeights | None
) -> tuple[CombinedModel, np.ndarray]:
    """The model, and the examples' own parameters (examples, k)."""
    frames = [build_frame(mesh, texture_step(mesh, settings) * 2**level) for level in range(levels)]
    frames = frames[:1] + [frame for frame in frames[1:] if len(frame) >= _FEWEST_COARSE_PIXELS]
    meshes = mesh.extend(examples.aligned)
    sampled = [_sample_examples(examples, frame, mesh, meshes, settings, painted) for frame in frames]

    textures, weights = sampled[0]
    shape = principal_components(examples.aligned.reshape(len(examples), -1), settings.variance)
    texture = principal_components(textures * np.sqrt(weights), settings.variance)
    combined, shape_weight = combine_components(shape, texture, settings.variance)

    model = CombinedModel(
        mesh,
        combined.modes(meshes),
        tuple(
            TextureLevel(
                frame, values.mean(axis=0), combined.modes(values), weights, *_unseen(values, weights)
            )
            for frame, (values, weights) in zip(frames, sampled, strict=True)
        ),
        shape.modes(examples.aligned),
        shape_weight,
        shape.shares,
        texture.shares,
        combined.shares,
    )
    return model, combined.scores


def _sample_examples(
    examples: TrainingSet,
    frame: ReferenceFrame,
    mesh: Mesh,
    meshes: np.ndarray,
    settings: TrainSettings,
    painted: PaintedWeights | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The examples' normalised textures (examples, m), and the pixels' weights (m,)."""
    channels = examples.channels
    textures = np.vstack(
        [
            frame.sample(pyramid.octave(frame.step * pose.scale, channels), pose.apply(points)[None])
            for pyramid, pose, points in zip(examples.pyramids, examples.poses, meshes, strict=True)
        ]
    )
    weights = np.ones(len(frame))
    if painted:
        weights = painted.at(frame.positions(mesh.points))
    if settings.weighting == "variance":
        variance = normalise(textures, _per_sample(weights, channels)).var(axis=0)
        places = frame.positions(mesh.points)
        nearby = KDTree(places).query(places, min(9, len(places)))[1]
        weights = weights * variance_weights(variance.reshape(-1, channels)[nearby].mean(axis=(1, 2)))
    weights = _per_sample(weights, channels)
    return normalise(textures, weights), weights


def _per_sample(weights: np.ndarray, channels: int) -> np.ndarray:
    return np.repeat(weights / weights.sum() / channels, channels).astype(np.float32)


def _unseen(textures: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The noise and the worst error of left-out textures, raised towards defaults if examples are few."""
    roots = np.sqrt(weights)
    residuals = held_out_residuals(textures * roots)
    noise = 1.4826 * np.median(np.abs(residuals[:, roots > 0] / roots[roots > 0]))
    doubt = 1 / len(textures) ** 2
    return float(max(noise, 0.05, 0.3 * doubt)), float(
        np.square(residuals).sum(axis=1).max() + 0.25 * doubt + 0.01
    )
