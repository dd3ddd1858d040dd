"""From a label volume to each label's signed distance, and to points on its surface."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume import volume_shape
from napari_aam.engine.volume.resampling import VoxelBlock
from napari_aam.engine.volume.voxels import Volume, canonical, grid_affine, transform

MOST_LABELS = 32  # parts of one object; each costs a distance map
MOST_ACROSS = 128  # voxels over the object's diagonal; finer labels are thinned for their distances
LEAST_ACROSS = 4  # voxels along the object's longest side
MARGIN = 0.1  # of the diagonal: how far outside the object distances are kept
SAMPLES = 4000  # on all surfaces together: several for each of the model's points
LEAST_SAMPLES = 60  # on the smallest part


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """`points` (n, 3) with outward `normals`. `parts` (n,) count the labels from 0.

    `cut` marks points that are only on the surface because the volume ends there.
    """

    points: np.ndarray
    normals: np.ndarray
    parts: np.ndarray
    cut: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "SurfacePoints":
        return SurfacePoints(self.points[chosen], self.normals[chosen], self.parts[chosen], self.cut[chosen])


@dataclass(frozen=True, eq=False)
class LabelledObject:
    """The labels of `volume`: cropped in `block`, their `values`, and for each its signed `distances`."""

    volume: Volume
    block: VoxelBlock
    values: tuple[int, ...]
    distances: tuple[VoxelBlock, ...]
    surface: SurfacePoints

    def parts_at(self, points: np.ndarray) -> np.ndarray:
        """0 for the background, and from 1 on the label's place in `values`."""
        indices = np.rint(transform(np.linalg.inv(self.block.affine), points)).astype(int)
        return self.block.values[tuple(indices.clip(0, np.subtract(self.block.values.shape, 1)).T)]


def read_object(labels: Volume, volume: Volume) -> LabelledObject:
    labels = canonical(labels)
    stored = np.asarray(labels.data[labels.whole])
    if stored.ndim != 3 or (crop := volume_shape.cropped(stored)) is None:
        raise AamError("its labels are empty, or have channels. Paint the object in one label volume.")
    cropped, corner = crop.values, crop.corner
    values = np.unique(cropped[cropped != 0])
    if len(values) > MOST_LABELS:
        raise AamError(
            f"it has {len(values)} labels, and an object may have {MOST_LABELS} parts. "
            "If each label is an object of its own, train on `example.split_objects()`."
        )
    if max(cropped.shape) < LEAST_ACROSS:
        raise AamError(f"its object is under {LEAST_ACROSS} voxels across, which is too small to model.")
    parts = np.zeros(cropped.shape, np.uint8)
    for part, value in enumerate(values, 1):
        parts[cropped == value] = part
    block = VoxelBlock(np.pad(parts, 1), labels.affine @ grid_affine(corner - 1, 1))

    size = np.linalg.norm(parts.shape * labels.spacing)
    strides = np.maximum(size / MOST_ACROSS / labels.spacing + 0.5, 1).astype(int)
    spacing = labels.spacing * strides
    margins = np.ceil(MARGIN * size / spacing).astype(int) + 1
    affine = labels.affine @ grid_affine(corner - margins * strides, strides)
    masks = (np.pad(_thinned(parts == part + 1, strides), margins[:, None]) for part in range(len(values)))
    distances = tuple(VoxelBlock(_signed_distance(mask, spacing), affine) for mask in masks)
    return LabelledObject(
        volume, block, tuple(map(int, values)), distances, surface_points(distances, volume)
    )


def _thinned(mask: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """Every so many voxels. A part so thin that it would vanish is thickened first."""
    thinning = tuple(slice(None, None, stride) for stride in strides)
    return mask[thinning] if mask[thinning].any() else ndimage.maximum_filter(mask, 2 * strides)[thinning]


def _signed_distance(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Negative inside."""
    half = spacing.min() / 2
    distances = (ndimage.distance_transform_edt(~mask, spacing) - half).astype(np.float32)
    box = tuple(slice(side.start - 1, side.stop + 1) for side in ndimage.find_objects(mask.view(np.uint8))[0])
    distances[mask] = half - ndimage.distance_transform_edt(mask[box], spacing)[mask[box]]
    return distances


def triangulate(distance: VoxelBlock) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of the closed surface at distance 0, anticlockwise seen from outside."""
    closed = np.pad(distance.values, 1, constant_values=np.abs(distance.values).max())
    vertices, triangles = marching_cubes(closed, 0)[:2]
    order = 1 if np.linalg.det(distance.affine) > 0 else -1
    return transform(distance.affine, vertices - 1), triangles[:, ::order].astype(np.int64)


def surface_points(distances: tuple[VoxelBlock, ...], volume: Volume | None = None) -> SurfacePoints:
    """Points at random over the surfaces, in random order, so that any run of them is a fair sample."""
    rng = np.random.default_rng(0)
    corners = [vertices[triangles] for vertices, triangles in map(triangulate, distances)]
    areas = [np.linalg.norm(np.cross(c[:, 1] - c[:, 0], c[:, 2] - c[:, 0]), axis=1) for c in corners]
    total = sum(area.sum() for area in areas)
    points, normals, parts = [], [], []
    for part, (distance, triangles, area) in enumerate(zip(distances, corners, areas, strict=True)):
        count = max(int(SAMPLES * area.sum() / total), LEAST_SAMPLES)
        chosen = np.searchsorted(np.cumsum(area), (np.arange(count) + 0.5) / count * area.sum())
        points.append(np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), count), triangles[chosen]))
        axes = distance.affine[:3, :3].T
        slopes = distance.around(points[-1], axes) - distance.around(points[-1], -axes)
        gradients = slopes @ np.linalg.inv(axes).T
        normals.append(gradients / (np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-12))
        parts.append(np.full(count, part))
    everywhere = np.concatenate(points)
    # A surface lies beyond the centres of the outermost voxels only where the volume cuts the object.
    cut = ~volume.holds(everywhere, -0.4 * volume.spacing) if volume else np.zeros(len(everywhere), bool)
    surface = SurfacePoints(everywhere, np.concatenate(normals), np.concatenate(parts), cut)
    return surface[rng.permutation(len(everywhere))]
