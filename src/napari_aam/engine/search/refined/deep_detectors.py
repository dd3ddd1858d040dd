"""Linear detectors on the network's features, for each landmark and for each closed path's inside."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import reduce
from operator import add

import numpy as np
from scipy import linalg

from napari_aam.engine.appearance.weighting import PaintedWeights
from napari_aam.engine.geometry.shape import Shape, pixels_inside
from napari_aam.engine.image.network.runner import FEATURES
from napari_aam.engine.image.network.views import View, tiles
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.refined.deep_maps import SUB, DeepMaps, enclosing_paths, outlines_of

SIGMA = 0.45  # tokens: the width of the bump that a landmark's detector is taught
RIDGE = 0.3  # of each feature's own variance
_FINER = 4  # samples along a map pixel's side, from which its share inside a path is found


@dataclass(frozen=True, eq=False)
class DeepDetectors:
    """A token's features times `weights` (features, SUB², maps), plus `offsets`, give SUB x SUB map pixels.

    The first maps are those of the `chosen` landmarks, and the rest the closed paths' insides. `strength`
    says how distinct each chosen landmark is.
    """

    chosen: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    strength: np.ndarray
    outlines: np.ndarray
    outline_maps: np.ndarray

    def __post_init__(self) -> None:
        if not 0 < len(self.chosen) <= self.weights.shape[-1]:
            raise ValueError("every chosen landmark needs a map")

    def maps(self, pyramid: Pyramid, view: View, keep: bool = False) -> DeepMaps:
        return self._arranged(self._outputs(pyramid, view, keep), view)

    def tiled_maps(self, pyramid: Pyramid, whole: View, between_tiles: Callable[[], None]) -> DeepMaps:
        outputs = np.empty((*whole.size, *self.offsets.shape), np.float32)
        for view, in_whole, in_tile in tiles(whole):
            between_tiles()
            outputs[in_whole] = self._outputs(pyramid, view, False)[in_tile]
        return self._arranged(outputs, whole)

    def _outputs(self, pyramid: Pyramid, view: View, keep: bool) -> np.ndarray:
        outputs = np.tensordot(view.features(pyramid, keep), self.weights, 1) + self.offsets
        return outputs * pyramid.holds(view.tokens())[..., None, None]

    def _arranged(self, outputs: np.ndarray, view: View) -> DeepMaps:
        rows, columns = view.size
        by_map = outputs.reshape(rows, columns, SUB, SUB, -1).transpose(4, 0, 2, 1, 3)
        maps = np.ascontiguousarray(by_map).reshape(-1, rows * SUB, columns * SUB)
        return DeepMaps(view, self.chosen, maps, self.strength, self.outlines, self.outline_maps)


@dataclass(eq=False)
class _Sums:
    """Over tokens: their count, features x and x x', targets y, and x y'."""

    count: np.ndarray
    features: np.ndarray
    gram: np.ndarray
    targets: np.ndarray
    products: np.ndarray

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))


class DeepTraining:
    """Collects views of examples, fold by fold, and solves for the detectors with or without a fold."""

    def __init__(self, mean_shape: Shape, chosen: np.ndarray, painted: PaintedWeights | None) -> None:
        self._mean_shape, self._chosen = mean_shape, chosen
        self._painted = painted.at(mean_shape.points[chosen]) if painted else np.ones(len(chosen))
        self._sums: dict[int, _Sums] = {}
        self._centre: np.ndarray | None = None  # taken off first, so that the sums stay accurate in float32

    def add(self, fold: int, pyramid: Pyramid, view: View, points: np.ndarray, present: np.ndarray) -> None:
        inside = pyramid.holds(view.tokens())
        features = view.features(pyramid, keep=True)[inside]
        if self._centre is None:
            self._centre = features.mean(axis=0)
        features -= self._centre
        targets = self._targets(view, view.frame.undo(points), present)[inside]
        sums = _Sums(
            np.array(len(features), np.float32),
            features.sum(axis=0),
            features.T @ features,
            targets.sum(axis=0),
            features.T @ targets,
        )
        self._sums[fold] = self._sums[fold] + sums if fold in self._sums else sums

    def detectors(self, without: int | None = None) -> DeepDetectors:
        """A landmark's is its mean feature, whitened, and an inside's is a ridge regression."""
        sums = reduce(add, [each for fold, each in self._sums.items() if fold != without])
        mean, count = sums.features / sums.count, len(self._chosen)
        covariance = sums.gram / sums.count - np.outer(mean, mean)
        covariance[np.diag_indices(FEATURES)] *= 1 + RIDGE
        covariance[np.diag_indices(FEATURES)] += 1e-4
        totals = sums.targets.reshape(SUB**2, -1)
        contrast = (sums.products - np.outer(mean, sums.targets)).reshape(FEATURES, *totals.shape)
        contrast[..., :count] /= totals[:, :count] + 1e-3
        contrast[..., count:] /= sums.count
        factor = linalg.cho_factor(covariance, overwrite_a=True, check_finite=False)
        weights = linalg.cho_solve(factor, contrast.reshape(FEATURES, -1), check_finite=False).reshape(
            contrast.shape
        )
        strength = (weights * contrast)[..., :count].sum(axis=0).mean(axis=0).clip(1e-6)
        weights[..., :count] /= strength
        offsets = -np.tensordot(mean + self._centre, weights, 1)
        offsets[:, count:] += totals[:, count:] / sums.count
        strength = strength * self._painted
        return DeepDetectors(
            self._chosen,
            np.ascontiguousarray(weights),
            offsets,
            strength / strength.mean(),
            *outlines_of(self._mean_shape, count),
        )

    def _targets(self, view: View, points: np.ndarray, present: np.ndarray) -> np.ndarray:
        """(rows, columns, SUB² maps): a bump at each landmark, then 1 inside each path and -1 outside."""
        axes = [(np.arange(count * SUB) + 0.5) / SUB - 0.5 for count in view.size]
        down, across = (
            np.exp(-np.square(axis[:, None] - points[self._chosen, index]) / (2 * SIGMA**2)).astype(
                np.float32
            )
            for index, axis in enumerate(axes)
        )
        down[down < 1e-4], across[across < 1e-4] = 0, 0  # denormal numbers would slow the products down
        maps = [down[:, None] * across * present[self._chosen]]
        shape = self._mean_shape.with_points((points + 0.5) * SUB * _FINER - 0.5)
        for path in enclosing_paths(shape):
            filled = np.zeros([len(axis) * _FINER for axis in axes], np.float32)
            window, inside = pixels_inside(shape.polygon(path), filled.shape)
            filled[window] = inside
            maps.append(2 * filled.reshape(len(axes[0]), _FINER, -1, _FINER).mean(axis=(1, 3))[..., None] - 1)
        rows, columns = view.size
        return np.dstack(maps).reshape(rows, SUB, columns, SUB, -1).swapaxes(1, 2).reshape(rows, columns, -1)
