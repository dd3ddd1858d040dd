"""The last step: each voxel near a fitted surface is given its label by a small learned classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.progress import Progress
from napari_aam.engine.statistics.perceptron import Perceptron, learn_perceptron
from napari_aam.engine.volume.atlas import Atlas, SpaceWarp, grid_around
from napari_aam.engine.volume.resampling import SLAB_VOXELS, VolumePyramid, VoxelBlock
from napari_aam.engine.volume.surfaces import LabelledObject
from napari_aam.engine.volume.voxels import (
    Volume,
    Window,
    cube_offsets,
    grid_affine,
    grid_points,
    window_size,
    window_start,
)

BAND = 0.1  # of the diagonal: how far from a surface a voxel may change its label
TRAINING_VOXELS = 300_000  # from all examples together; with their features, about 130 MB
UPDATES = (500, 3000)  # of the classifier, for one example and for twenty or more; more would overfit
ALONG_NORMAL = np.array([-6, -4, -2.5, -1.2, 1.2, 2.5, 4, 6])  # steps: the profile across the nearest surface
_NEIGHBOURS = cube_offsets(3)
_CHUNK = 2**15  # voxels whose features are held at once


class PlacedAtlas:
    """The atlas warped to one shape in one volume, and what the classifier sees there."""

    def __init__(
        self,
        atlas: Atlas,
        mean: np.ndarray,
        pyramid: VolumePyramid,
        pose: Pose3D,
        aligned: np.ndarray,
        step: float,
    ) -> None:
        self._pyramid, self._pose, self._step = pyramid, pose, step
        self._size, self.band = diagonal(mean), BAND * diagonal(mean)
        self._to_mean = SpaceWarp(atlas.on_surfaces(aligned), atlas.on_surfaces(mean))
        self._atlas = atlas

        affine, size = grid_around(aligned, self._size / 40, 0.03)
        places = pose.apply(grid_points(affine, size))
        distances = self.distances(places)[1]
        seen = pyramid.volume.holds(places) & (distances.min(axis=0) < self.band / 2)
        seen |= not seen.any()
        values, parts = pyramid.level(step * pose.scale).at(places[seen]), _nearest_part(distances[:, seen])
        low, self._middle, high = np.percentile(values, (10, 50, 90))
        self._spread = (high - low) / 2.5 + 0.05 * values.std() + 1e-30
        self._typical = np.array(
            [
                np.median(values[parts == part]) if (parts == part).any() else self._middle
                for part in range(len(distances) + 1)
            ]
        )

    def distances(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """World `places` in the mean shape's frame, and their signed distances (labels, places)."""
        reference = self._to_mean(self._pose.undo(places))
        return reference, self._atlas.distances_at(reference)

    def shape_logits(self, distances: np.ndarray) -> np.ndarray:
        """(places, labels + 1), the background first: the labels that the shape alone would give."""
        return (
            (-np.vstack([-distances.min(axis=0), distances]).T * (3 / self.band))
            .clip(-6, 6)
            .astype(np.float32)
        )

    def features(self, places: np.ndarray, reference: np.ndarray, distances: np.ndarray) -> np.ndarray:
        length, turn = self._step * self._pose.scale, self._pose.rotation.T
        fine, coarse = self._pyramid.level(length), self._pyramid.level(2 * length)
        nearest, normals = np.abs(distances).argmin(axis=0), np.zeros_like(places)
        for part, block in enumerate(self._atlas.blocks):
            ends = block.around(
                reference[nearest == part], self._atlas.step * np.vstack([np.eye(3), -np.eye(3)])
            )
            normals[nearest == part] = ends[:, :3] - ends[:, 3:]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        across = places[:, None] + (length * ALONG_NORMAL)[:, None] * (normals @ turn)[:, None]
        values = np.hstack(
            [
                fine.around(places, length * _NEIGHBOURS @ turn),
                coarse.around(places, 3 * length * _NEIGHBOURS @ turn),
                fine.at(across.reshape(-1, 3)).reshape(len(places), -1),
            ]
        )
        own = values[:, len(_NEIGHBOURS) // 2, None]
        position = (reference / self._size).astype(np.float32)
        columns = [
            np.tanh((values - own) / np.float32(self._spread)),
            np.tanh((own - [self._middle, *self._typical]) / (1.5 * self._spread)) * 1.5,
            (distances.T / self.band).clip(-2, 2),
            np.tanh(distances.T * (4 / self.band)),
            normals,
            4 * position,
            np.sin(15 * position),
            np.cos(15 * position),
        ]
        return np.hstack(columns, dtype=np.float32)


def feature_count(labels: int) -> int:
    return 2 * len(_NEIGHBOURS) + len(ALONG_NORMAL) + 3 * labels + 14


@dataclass(frozen=True, eq=False)
class VoxelClassifier:
    """`network` corrects the shape's labels, from samples `step` apart in the mean shape's frame."""

    step: float
    network: Perceptron

    def label(self, placed: PlacedAtlas, grid: Volume, window: Window, length: float) -> np.ndarray:
        """The parts in a window of `grid`, 0 being background. They are decided `length` apart."""
        size = window_size(window)
        strides = np.maximum(length / grid.spacing + 0.25, 1).astype(int)
        counts = -(-(size - 1) // strides) + 1
        # Centred in the window, so that flipping an axis gives the same places.
        thinned = grid_affine((size - 1 - (counts - 1) * strides) / 2, strides)
        places = grid_points(grid.affine @ grid_affine(window_start(window), 1) @ thinned, counts)
        logits = np.concatenate(
            [self._logits(placed, places[first : first + _CHUNK]) for first in range(0, len(places), _CHUNK)]
        )
        blocks = [VoxelBlock(np.ascontiguousarray(each).reshape(counts), thinned) for each in logits.T]
        parts = np.empty(size, np.uint8)
        thickness = max(SLAB_VOXELS // (len(blocks) * size[1] * size[2]), 1)
        for first in range(0, size[0], thickness):
            slab = parts[first : first + thickness]
            slab[:] = np.argmax(
                [block.on_grid(grid_affine((first, 0, 0), 1), slab.shape) for block in blocks], axis=0
            )
        return parts

    def _logits(self, placed: PlacedAtlas, places: np.ndarray) -> np.ndarray:
        reference, distances = placed.distances(places)
        logits, near = placed.shape_logits(distances), np.abs(distances).min(axis=0) < placed.band
        if near.any():
            logits[near] += self.network.logits(
                placed.features(places[near], reference[near], distances[:, near])
            )
        return logits


def training_voxels(
    placed: PlacedAtlas, truth: LabelledObject, points: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The features, shape logits and true parts of about `count` voxels near the shape's world `points`."""
    volume = truth.volume
    places = points[rng.integers(len(points), size=count)] + rng.normal(0, 0.55 * placed.band, (count, 3))
    places = volume.to_world(np.rint(volume.to_voxels(places[volume.holds(places)]) + 1e-6))
    reference, distances = placed.distances(places)
    near = np.abs(distances).min(axis=0) < placed.band
    places, reference, distances = places[near], reference[near], distances[:, near]
    return (
        placed.features(places, reference, distances),
        placed.shape_logits(distances),
        truth.parts_at(places),
    )


def learn_classifier(
    voxels: Sequence[tuple[np.ndarray, ...]], step: float, example_count: int, progress: Progress
) -> VoxelClassifier:
    updates = int(np.interp(example_count, (1, 20), UPDATES))
    rows, offsets, classes = map(np.concatenate, zip(*voxels, strict=True))
    network = learn_perceptron(
        rows, offsets, classes, updates, lambda done: progress(done, updates, "Learning the voxels' labels")
    )
    return VoxelClassifier(step, network)


def _nearest_part(distances: np.ndarray) -> np.ndarray:
    return np.where(distances.min(axis=0) < 0, distances.argmin(axis=0) + 1, 0)
