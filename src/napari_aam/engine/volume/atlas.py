"""The mean object: each label's mean signed distance, and the warp between it and any other shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.volume.resampling import VoxelBlock
from napari_aam.engine.volume.surfaces import MARGIN, LabelledObject, triangulate
from napari_aam.engine.volume.voxels import grid_affine, grid_points

# Lengths are shares of the shape's diagonal.
LATTICE = 1 / 24  # length between the places where a warp is computed exactly; about that between points
SMOOTHING = 0.005  # length: lets neighbouring points of touching parts disagree a little
UNSEEN_WEIGHT = 0.02  # of an example in the mean, at places beyond the end of its volume


def grid_around(
    points: np.ndarray, step: float, margin: float = MARGIN
) -> tuple[np.ndarray, tuple[int, ...]]:
    """The affine and size of a grid along the axes that holds the points, and `margin` of their diagonal."""
    low, high = points.min(axis=0), points.max(axis=0)
    size = np.ceil((high - low + 2 * margin * diagonal(points)) / step).astype(int) + 1
    return grid_affine((low + high - (size - 1) * step) / 2, step), tuple(size)


class SpaceWarp:
    """A smooth map that takes `source` (n, 3) to `target` in the same frame: a biharmonic spline."""

    def __init__(self, source: np.ndarray, target: np.ndarray) -> None:
        size, middle = diagonal(source), source.mean(axis=0)
        centres = (source - middle) / size
        system = _spline_system(centres.astype(float).tobytes())
        weights = linalg.lu_solve(system, np.pad(target - source, ((0, 1), (0, 0))))
        affine, counts = grid_around(source, LATTICE * size)
        places = (grid_points(affine, counts) - middle) / size
        rows = (np.ascontiguousarray(each.T, np.float32) for each in (places, centres, weights[:-1]))
        moves = _weighted_distances(*rows) + weights[-1, :, None].astype(np.float32)
        self._moves = [VoxelBlock(move.reshape(counts), affine) for move in moves]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points + np.column_stack([move.at(points) for move in self._moves])


@lru_cache(maxsize=1)  # a drag warps from the same centres again and again
def _spline_system(packed_centres: bytes) -> tuple[np.ndarray, np.ndarray]:
    """A move is a weighted sum of the distances to the centres, plus a constant. The weights sum to zero."""
    centres = np.frombuffer(packed_centres).reshape(-1, 3)
    system = np.pad(cdist(centres, centres) - SMOOTHING * np.eye(len(centres)), (0, 1), constant_values=1)
    system[-1, -1] = 0
    return linalg.lu_factor(system)


@kernel
def _weighted_distances(places: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3, m): for each of `places` (3, m), its distances to `centres` (3, n) times `weights` (3, n)."""
    sums = np.empty(places.shape, np.float32)
    for m in range(places.shape[1]):
        a = b = c = np.float32(0)
        for n in range(centres.shape[1]):
            x, y, z = places[0, m] - centres[0, n], places[1, m] - centres[1, n], places[2, m] - centres[2, n]
            distance = np.sqrt(x * x + y * y + z * z)
            a += distance * weights[0, n]
            b += distance * weights[1, n]
            c += distance * weights[2, n]
        sums[0, m], sums[1, m], sums[2, m] = a, b, c
    return sums


@dataclass(frozen=True, eq=False)
class Atlas:
    """`distances` (labels, a, b, c), negative inside, on a grid from `corner` in the mean shape's frame.

    `values` are the labels' numbers. The model's last points lie on the surfaces: `parts` says on which,
    counting from 0, and `normals` which way is out.
    """

    values: tuple[int, ...]
    distances: np.ndarray
    corner: np.ndarray
    step: float
    parts: np.ndarray
    normals: np.ndarray

    @cached_property
    def blocks(self) -> tuple[VoxelBlock, ...]:
        return tuple(VoxelBlock(each, grid_affine(self.corner, self.step)) for each in self.distances)

    @cached_property
    def meshes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each label's vertices and triangles."""
        return [triangulate(block) for block in self.blocks]

    def on_surfaces(self, points: np.ndarray) -> np.ndarray:
        """A shape's points without its landmarks."""
        return points[-len(self.parts) :]

    def distances_at(self, places: np.ndarray) -> np.ndarray:
        """(labels, places)."""
        return np.array([block.at(places) for block in self.blocks])


def mean_distances(
    objects: Sequence[LabelledObject],
    poses: Sequence[Pose3D],
    aligned: np.ndarray,
    mean: np.ndarray,
    step: float,
) -> tuple[VoxelBlock, ...]:
    """Each label's signed distance, averaged over the objects after warping each to the mean shape."""
    affine, size = grid_around(mean, step)
    places = grid_points(affine, size)
    total, inside = np.zeros((2, len(objects[0].values), len(places)), np.float32)
    weights = np.zeros(len(places), np.float32)
    for each, pose, points in zip(objects, poses, aligned, strict=True):
        world = pose.apply(SpaceWarp(mean, points)(places))
        weight = np.where(each.volume.holds(world), 1, UNSEEN_WEIGHT).astype(np.float32)
        distances = np.array([block.at(world) for block in each.distances])
        total += weight * distances / pose.scale
        inside += weight * (distances < 0)
        weights += weight
    total /= weights
    # Averaging shrinks thin parts, so each surface is moved until it encloses the average volume.
    counts = (inside / weights).sum(axis=1).astype(int).clip(1, len(places) - 1)
    for distance, count in zip(total, counts, strict=True):
        distance -= np.partition(distance, count)[count] + 1e-4 * step
    return tuple(VoxelBlock(distance.reshape(size), affine) for distance in total)
