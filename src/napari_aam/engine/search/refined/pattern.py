"""The mean feature pattern that the finder looks for, and how much context it takes in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy import fft, ndimage

from napari_aam.engine.appearance.weighting import PaintedWeights
from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.edge_features import CHANNELS, DIRECTIONS, describe
from napari_aam.engine.image.pyramid import Octave, Pyramid
from napari_aam.engine.image.warp import CELL, index_grid, sample_grids, sample_points
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.training_set import TrainingSet

ACROSS = 40  # pixels over the object's extent; patterns are matched on cells of two by two of them
CONTEXTS = (0.25, 0.12, 0.5)  # margins around the object, over its extent; the first is the default
CLEAR_GAIN = 0.03  # in lead, by which another margin must beat the default
_CLEAR_LEAD = 0.5  # of the right place's score: the most that counts, and assumed of too few examples
_BORDER = 2  # cells that the filters spoil
_CACHE_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class EdgePattern:
    """Mean `features` (s, s, 9) and their `weights` (s, s), on cells `cell` apart around the centre."""

    features: np.ndarray
    weights: np.ndarray
    cell: float

    @property
    def radius(self) -> int:
        return len(self.weights) // 2

    def correlation(self, pyramid: Pyramid, pose: Pose) -> float:
        """Of the pattern with the image's features under a pose. Beyond the image they count as blank."""
        on_cells = Pose(pose.factor * self.cell, pose.shift, pose.mirrored)
        seen, (weights, unit) = view_around(pyramid, on_cells, self.radius).reshape(CHANNELS, -1), self._unit
        means = seen @ weights
        variance = float(np.vdot(seen * weights, seen) - means @ means)
        return float(np.vdot(unit, seen)) / math.sqrt(max(variance, 0) + 1e-9)

    @cached_property
    def _unit(self) -> tuple[np.ndarray, np.ndarray]:
        weights, features = (self.weights / self.weights.sum()).ravel(), self.features.reshape(-1, CHANNELS).T
        centred = features - (features @ weights)[:, None]
        return weights, np.ascontiguousarray(
            centred * weights / np.sqrt(np.square(centred).sum(axis=0) @ weights + 1e-9)
        )

    def turned(self, turns: Turns) -> np.ndarray:
        """(turns, 9, s, s): the pattern at each (angle, mirrored), with zero mean and unit length."""
        return self._remember((turns,), lambda: self._turn(turns))

    def spectra(self, turns: Turns, size: tuple[int, ...]) -> np.ndarray:
        """What a spectrum of `size` is multiplied by to correlate it with each turned pattern."""

        def transform() -> np.ndarray:  # rows first, so that the padding's rows cost nothing
            return fft.fft(fft.rfft(self.turned(turns), size[1]), size[0], axis=-2).conj()

        return self._remember((turns, size), transform)

    @cached_property
    def _cache(self) -> dict[tuple, np.ndarray]:
        return {}

    def _remember(self, key: tuple, make: Callable[[], np.ndarray]) -> np.ndarray:
        if (value := self._cache.get(key)) is None:
            if sum(each.nbytes for each in list(self._cache.values())) > _CACHE_BYTES:
                self._cache.clear()
            value = self._cache[key] = make()
        return value

    def __getstate__(self) -> dict:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def _turn(self, turns: Turns) -> np.ndarray:
        cells = index_grid(*self.weights.shape).reshape(-1, 2) - self.radius
        layers = Octave(np.dstack([self.features, self.weights]), np.full(2, -self.radius), 1)
        turned = np.empty((len(turns), CHANNELS, len(cells)), np.float32)
        for index, (angle, mirrored) in enumerate(turns):
            values = sample_points(layers, Pose(np.exp(1j * angle), 0, mirrored).undo(cells)).T
            turned[index] = _matched_filter(
                _channel_turn(angle, mirrored) @ values[:CHANNELS], values[CHANNELS]
            )
        return turned.reshape(len(turns), CHANNELS, *self.weights.shape)


def _channel_turn(angle: float, mirrored: bool) -> np.ndarray:
    """(9, 9): turning a picture also turns its gradients, which moves them round the direction channels."""
    directions = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    apart = directions[:, None] - angle - (-directions if mirrored else directions)
    matrix = np.eye(CHANNELS, dtype=np.float32)
    matrix[:DIRECTIONS, :DIRECTIONS] = np.cos(apart[..., None] * np.arange(5)) @ (1, 2, 2, 2, 1) / DIRECTIONS
    return matrix


def _matched_filter(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(9, m) features, centred and weighted so that they score 1 on themselves."""
    weights = np.ascontiguousarray(weights)
    centred = features - (features @ weights / weights.sum())[:, None]
    weighted = centred * weights
    return weighted / max(np.vdot(weighted, centred), np.float32(1e-9))


def cell_features(
    pyramid: Pyramid, pose: Pose, first: Sequence[int], seen: np.ndarray, local: bool = False
) -> np.ndarray:
    """(9, *seen.shape): features on unit cells from `first` on, which `pose` lays over the image.

    Their mean is zero, and so are the cells that are not `seen`. A `local` look is not one of many
    that will cover the whole image.
    """
    grid = index_grid(*(-(-2 * (count + 2 * _BORDER) // CELL) + 1 for count in seen.shape))
    nodes = pose.apply(grid * (CELL / 2) + [each - _BORDER - 0.25 for each in first])
    octave = pyramid.octave(pose.scale / 2, places=nodes if local else None)
    return _pooled(describe(sample_grids(octave.pixels, octave.locate(nodes[None])))[0], seen)


@kernel
def _pooled(fine: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The means of two by two pixels within the border, less their own mean."""
    rows, columns = seen.shape
    cells = np.empty((len(fine), rows, columns), np.float32)
    for channel in range(len(fine)):
        total = count = np.float32(0)
        for y in range(rows):
            upper, lower = fine[channel, 2 * (y + _BORDER)], fine[channel, 2 * (y + _BORDER) + 1]
            for x in range(columns):
                at, counts = 2 * (x + _BORDER), np.float32(seen[y, x])
                value = (upper[at] + upper[at + 1] + lower[at] + lower[at + 1]) * np.float32(0.25)
                cells[channel, y, x], total, count = value, total + counts * value, count + counts
        mean = total / max(count, np.float32(1))
        for y in range(rows):
            for x in range(columns):
                cells[channel, y, x] = (cells[channel, y, x] - mean) * np.float32(seen[y, x])
    return cells


def view_around(pyramid: Pyramid, pose: Pose, radius: int) -> np.ndarray:
    """(9, s, s): the cell features around a pose's centre, with zero mean, and zero outside the image."""
    cells = index_grid(2 * radius + 1, 2 * radius + 1) - radius
    return cell_features(pyramid, pose, (-radius, -radius), pyramid.holds(pose.apply(cells)), local=True)


class PatternTraining:
    """The pattern's margin is the one that best tells each left-out example from its own surroundings."""

    def __init__(self, examples: TrainingSet, painted: PaintedWeights | None) -> None:
        mean = examples.mean_shape.points
        size = extent(mean)
        cell = 2 * size / ACROSS
        radius = int((np.linalg.norm(mean, axis=1).max() + max(CONTEXTS) * size) / cell) + 3
        reach = radius + ACROSS // 2
        cells = index_grid(2 * reach + 1, 2 * reach + 1) - reach
        poses = {index: examples.poses[index] for index in examples.spread()}
        views = [
            view_around(examples.pyramids[index], replace(pose, factor=pose.factor * cell), reach)
            for index, pose in poses.items()
        ]
        middle = np.s_[..., reach - radius : reach + radius + 1, reach - radius : reach + radius + 1]
        places = np.moveaxis(np.moveaxis(cells, -1, 0)[middle], 0, -1) * cell
        outside = shapely.distance(shapely.MultiPoint(mean).convex_hull, shapely.points(places))
        marked = painted.at(places.reshape(-1, 2)).reshape(outside.shape) if painted else 1

        options = [
            (np.clip((context * size - outside) / cell + 0.5, 0, 1) * marked).astype(np.float32)
            for context in CONTEXTS
        ]
        leads = np.array([_lead(np.array(views), middle, weights) for weights in options])
        best = int((leads - CLEAR_GAIN * (np.arange(len(options)) > 0)).argmax())
        used = int(np.abs(np.linalg.norm(places[options[best] > 0], axis=1)).max() / cell) + 2
        crop = np.s_[radius - min(used, radius) : radius + used + 1]
        self._views = np.moveaxis(np.array(views)[middle], 1, -1)[:, crop, crop].copy()
        self._weights, self._cell, self._folds = (
            options[best][crop, crop].copy(),
            cell,
            examples.folds[list(poses)],
        )

    def pattern(self, without: int | None = None) -> EdgePattern:
        return EdgePattern(self._views[self._folds != without].mean(axis=0), self._weights, self._cell)


def _lead(views: np.ndarray, middle: tuple, weights: np.ndarray) -> float:
    """The mean lead of the right place over the best wrong one, each example left out in turn."""
    if len(views) < 3:
        return _CLEAR_LEAD
    total, size = views[middle].sum(axis=0), (fft.next_fast_len(views.shape[-1], real=True),) * 2
    span = views.shape[-1] - len(weights) + 1
    right = np.hypot(*(np.indices((span, span)) - span // 2)) <= 2
    leads = []
    for view in views[:12]:
        others = (total - view[middle]).reshape(CHANNELS, -1)
        pattern = _matched_filter(others, weights.ravel()).reshape(total.shape)
        scores = fft.irfft2((fft.rfft2(view, size) * fft.rfft2(pattern, size).conj()).sum(axis=0), size)[
            :span, :span
        ]
        rivals = ~right & (scores == ndimage.maximum_filter(scores, 3))
        leads.append(1 - scores[rivals].max(initial=0) / max(scores[right].max(), 1e-6))
    return float(np.clip(leads, -_CLEAR_LEAD, _CLEAR_LEAD).mean())
