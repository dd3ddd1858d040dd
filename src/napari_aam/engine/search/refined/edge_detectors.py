"""A linear detector for each landmark: its mean patch less its surroundings, whitened."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from napari_aam.engine.appearance.weighting import PaintedWeights
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.image.edge_features import CHANNELS
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import index_grid
from napari_aam.engine.image.warped_features import FeatureWarp
from napari_aam.engine.search.refined.patches import SHIFTS, TAPS, WINDOW, respond, windows
from napari_aam.engine.search.refined.responses import POWER, Responses
from napari_aam.engine.training_set import TrainingSet

COARSEST, LEAST_FINEST, MOST_FINEST = 35, 150, 600  # samples over the shape's diagonal
RATIO = 1.5  # between one level's step and the next
GAP = 2.0  # samples between landmarks that get a detector; closer ones would see the same
MOST_DETECTORS = 300  # at one level, which bounds the cost of a shape of many points
RIDGE, FEW_RIDGE = 0.2, 1.0  # of the mean variance. The second is divided among the examples: few are noisy
TAPER = 0.1944  # growth of the ridge's logarithm with a tap's squared distance from the middle
SAMPLES = 3000  # patches behind the shared covariance


@dataclass(frozen=True, eq=False)
class EdgeDetectors:
    """`filters` (k, 9, 7, 7) for the `chosen` of the mean shape's `landmarks`, at one `step`."""

    landmarks: np.ndarray
    step: float
    chosen: np.ndarray
    filters: np.ndarray
    strength: np.ndarray

    @cached_property
    def warp(self) -> FeatureWarp:
        return FeatureWarp(self.landmarks, self.chosen, self.step)

    @cached_property
    def across(self) -> float:
        return diagonal(self.landmarks) / self.step

    @cached_property
    def nearest(self) -> np.ndarray:
        """(n,): for each landmark, the detector nearest to it."""
        return KDTree(self.landmarks[self.chosen]).query(self.landmarks)[1]

    def respond(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> Responses:
        warped = self.warp.look(pyramid, pose, aligned)
        maps = respond(warped.features, self.warp.view_of, warped.positions, self.filters)
        visible = pyramid.holds(pose.apply(aligned.take(self.chosen, 0))).astype(float)
        return Responses(self.chosen, maps, aligned, warped.stretch, self.strength**POWER, visible)


def level_steps(mean: np.ndarray) -> np.ndarray:
    """Mean-shape pixels per sample, from coarse to fine."""
    size = diagonal(mean)
    finest = np.clip(size, LEAST_FINEST, MOST_FINEST)
    return size / np.geomspace(COARSEST, finest, round(np.log(finest / COARSEST) / np.log(RATIO)) + 1)


class EdgeTraining:
    """The sums from which one level's detectors follow, with all examples or with one fold left out."""

    def __init__(self, examples: TrainingSet, step: float, painted: PaintedWeights | None) -> None:
        mean = examples.mean_shape.points
        warp = FeatureWarp(mean, spread_out(mean, GAP * step, MOST_DETECTORS), step)
        self._warp, count = warp, len(warp.chosen)
        self._present = examples.present[:, warp.chosen]
        self._folds = examples.folds
        rng = np.random.default_rng(0)
        sums = np.zeros((self._folds.max() + 1, count, CHANNELS, WINDOW, WINDOW), np.float32)
        samples, owners = [], []
        for index, (pyramid, pose) in enumerate(zip(examples.pyramids, examples.poses, strict=True)):
            warped = warp.look(pyramid, pose, examples.aligned[index])
            cut = windows(warped.features, warp.view_of, warped.positions)
            owners.append(rng.integers(count, size=SAMPLES // len(examples) + 1))
            top, left = rng.integers(SHIFTS, size=(2, len(owners[-1])))
            samples.append(_shifted(cut)[owners[-1], :, top, left].reshape(len(top), -1))
            cut[~self._present[index]] = 0
            sums[self._folds[index]] += cut
        self._contrasts, total = np.array([_contrast(each) for each in sums]), sums.sum(axis=0)

        surroundings = _surroundings(total) / self._present.sum(axis=0).clip(1)[:, None].astype(np.float32)
        centred = np.vstack(samples) - surroundings[np.concatenate(owners)]
        covariance = centred.T @ centred / len(centred)
        # The ridge grows outwards, so that a detector trusts the middle of its patch most.
        steps = index_grid(TAPS, TAPS) - TAPS // 2
        outwards = np.tile(np.exp(TAPER * (np.square(steps).sum(axis=2).ravel() - 8)), CHANNELS)
        covariance[np.diag_indices_from(covariance)] += (
            (RIDGE + FEW_RIDGE / len(examples)) * covariance.diagonal().mean() + 1e-6
        ) * outwards
        self._whitening = linalg.inv(covariance, check_finite=False)
        places = (mean[warp.chosen, None, None] + steps * 2 * step).reshape(-1, 2)
        self._marked = np.tile(painted.at(places).reshape(count, -1), CHANNELS) if painted else 1

    def detectors(self, without: int | None = None) -> EdgeDetectors:
        seen = self._present[self._folds != without].sum(axis=0)
        kept = np.arange(len(self._contrasts)) != without
        contrast = self._contrasts[kept].sum(axis=0) / seen.clip(1)[:, None]
        filters = (contrast * self._marked).astype(np.float32) @ self._whitening * self._marked
        strength = (filters * contrast).sum(axis=1).clip(1e-6)
        filters = (filters / strength[:, None]).astype(np.float32).reshape(-1, CHANNELS, TAPS, TAPS)
        warp = self._warp
        level = EdgeDetectors(warp.mean, warp.step, warp.chosen, filters, strength / strength.mean())
        vars(level)["warp"] = warp
        return level


def _shifted(cut: np.ndarray) -> np.ndarray:
    """(k, 9, SHIFTS, SHIFTS, TAPS, TAPS): a view of every patch in the windows."""
    return np.lib.stride_tricks.sliding_window_view(cut, (2 * TAPS - 1,) * 2, axis=(2, 3))[..., ::2, ::2]


def _surroundings(cut: np.ndarray) -> np.ndarray:
    """(k, 441): the mean patch over all shifts."""
    offsets = np.arange(WINDOW)[:, None] - 2 * np.arange(TAPS)
    averaging = ((offsets >= 0) & (offsets < SHIFTS)).astype(np.float32) / SHIFTS
    return (averaging.T @ (cut @ averaging)).reshape(len(cut), -1)


def _contrast(cut: np.ndarray) -> np.ndarray:
    return _shifted(cut)[:, :, SHIFTS // 2, SHIFTS // 2].reshape(len(cut), -1) - _surroundings(cut)
