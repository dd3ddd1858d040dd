"""A linear detector for each point of a 3D shape: its mean patch less its surroundings, whitened."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.statistics.elastic import Evidence
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.voxels import cube_offsets

# A patch is 3³ taps two steps apart. It is tried at 5³ shifts, which makes a window of 9³.
TAPS, SHIFTS, WINDOW, FEATURES = 3, 5, 9, 8
PATCH = TAPS**3 * FEATURES
COARSEST, LEAST_FINEST = 19, 45  # steps over the shape's diagonal
MOST_FINEST = {"surfaces": 100, "landmarks": 450}  # likewise; on surfaces the voxel classifier does the rest
STEPS_PER_VOXEL = 2.2  # at the finest level, which places a landmark to a fraction of a voxel
RATIO = 1.5  # between levels, so that one level's error is within the next one's reach
GAP = 1.7  # steps between points that get a detector; closer ones would see the same
RIDGE, FEW_RIDGE = 0.2, 1.0  # of the mean variance; the second is shared among the examples
NOISE_FLOOR = 0.3  # of the whole shape's contrast, below which a window's contrast is not amplified
COVARIANCE_SAMPLES = 4000  # patches: about twenty for each dimension
POWER = 0.6  # exponent on `strength`: a distinct point counts more than a vague one, but not in proportion
OUTSIDE_MISS = 0.8  # weight of a point outside the volume, which scores 0, so that leaving it gains nothing
SHARPNESS = 14.0  # log-likelihood of a response of 1 over one of 0
PEAK_VARIANCE = 0.08  # steps²: the least that a peak is given, since it is sampled a step apart
PEAK_REACH = 2.5  # steps: the deviation of a window that makes far peaks count less

_SAMPLED, _SHIFTS = cube_offsets(WINDOW + 2).astype(float), cube_offsets(SHIFTS).astype(float)
_PATCHES = np.ravel_multi_index(
    tuple((cube_offsets(SHIFTS)[:, None] + 2 * cube_offsets(TAPS) + WINDOW // 2).T), (WINDOW,) * 3
).T
_NEARNESS = (-np.square(_SHIFTS).sum(axis=1) / (2 * PEAK_REACH**2)).astype(np.float32)
_PRODUCTS = (_SHIFTS[:, :, None] * _SHIFTS[:, None]).reshape(-1, 9)
_FLAT_VARIANCE = np.average(_PRODUCTS[:, 0], weights=np.exp(_NEARNESS)) + PEAK_VARIANCE


@dataclass(frozen=True, eq=False)
class PointDetectors:
    """`filters` (k, PATCH) for the `chosen` points, for samples `step` apart in the mean shape's frame.

    `strength` (k,) is how distinct each patch is, and `seen` (k,) how often it lay within the volume.
    """

    step: float
    chosen: np.ndarray
    filters: np.ndarray
    strength: np.ndarray
    seen: np.ndarray

    def respond(self, pyramid: VolumePyramid, pose: Pose3D, aligned: np.ndarray) -> "ResponseCubes":
        features, visible = _windows(pyramid, pose, aligned[self.chosen], self.step)
        maps = _correlate(features, self.filters)
        return ResponseCubes(self, maps - maps.mean(axis=1, keepdims=True), aligned, visible)


@dataclass(frozen=True, eq=False)
class ResponseCubes:
    """`maps` (k, 125) around the shape `seen_at`. A map reaches 1 for a patch like the examples' average."""

    detectors: PointDetectors
    maps: np.ndarray
    seen_at: np.ndarray
    visible: np.ndarray

    def evidence(self) -> Evidence:
        """Each map as a mean and a 3 x 3 precision: a surface binds only across itself."""
        level = self.detectors
        logs = (SHARPNESS * level.strength)[:, None] * self.maps + _NEARNESS
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        moves = chances @ _SHIFTS
        spread = (chances @ _PRODUCTS).reshape(-1, 3, 3) - moves[:, :, None] * moves[:, None]
        spread += PEAK_VARIANCE * np.eye(3)
        # Along each axis this is (1 - variance / flat variance)² / variance: nothing where the map is flat.
        firmness = np.linalg.inv(spread) + (spread / _FLAT_VARIANCE - 2 * np.eye(3)) / _FLAT_VARIANCE
        precision, places = np.zeros((len(self.seen_at), 3, 3)), self.seen_at.copy()
        precision[level.chosen] = firmness * (self.visible / level.step**2)[:, None, None]
        places[level.chosen] += level.step * moves
        return Evidence.around(places, precision)

    def values(self, aligned: np.ndarray) -> np.ndarray:
        """(k,): each map where its point now is."""
        offsets = ((aligned - self.seen_at)[self.detectors.chosen] / self.detectors.step).clip(-2, 2)
        hats = (1 - np.abs(offsets[:, :, None] - np.arange(-2, 3))).clip(0)
        weights = hats[:, 0, :, None, None] * hats[:, 1, None, :, None] * hats[:, 2, None, None, :]
        return (weights.reshape(self.maps.shape) * self.maps).sum(axis=1).clip(-0.3, 1.2)

    def score(self, values: np.ndarray) -> float:
        """The mean response. A point outside the volume counts as a miss, if the examples showed it."""
        level = self.detectors
        counted = level.strength @ np.where(self.visible, 1, OUTSIDE_MISS * level.seen)
        return float((level.strength * self.visible) @ values / max(counted, 1e-9))


def detector_steps(mean: np.ndarray, voxel: float, landmarks: bool) -> np.ndarray:
    """The distance between samples at each level, from coarse to fine."""
    size = diagonal(mean)
    finest = np.clip(
        STEPS_PER_VOXEL * size / voxel, LEAST_FINEST, MOST_FINEST["landmarks" if landmarks else "surfaces"]
    )
    return size / np.geomspace(COARSEST, finest, round(np.log(finest / COARSEST) / np.log(RATIO)) + 1)


class PatchStatistics:
    """What one level's detectors follow from, with all examples or with some left out."""

    def __init__(self, mean: np.ndarray, step: float, example_count: int, landmarks: int) -> None:
        on_surfaces = diagonal(mean) / step < MOST_FINEST["surfaces"] + 1
        points = mean if on_surfaces else mean[:landmarks]
        self._step, self._chosen = step, spread_out(points, GAP * step, len(points))
        self._samples_each = COVARIANCE_SAMPLES // example_count + 1
        self._contrasts: list[np.ndarray] = []
        self._seen: list[np.ndarray] = []
        self._scatter, self._sample_count = np.zeros((PATCH, PATCH)), 0

    def add(self, pyramid: VolumePyramid, pose: Pose3D, aligned: np.ndarray, placed: np.ndarray) -> None:
        features, visible = _windows(pyramid, pose, aligned[self._chosen], self._step)
        features = features.reshape(len(visible), -1, FEATURES)
        averaging = np.zeros((TAPS**3, WINDOW**3), np.float32)
        averaging[np.arange(TAPS**3), _PATCHES] = 1 / len(_PATCHES)
        surroundings = averaging @ features
        self._seen.append(visible & placed[self._chosen])
        contrast = features[:, _PATCHES[len(_PATCHES) // 2]] - surroundings
        self._contrasts.append(contrast.reshape(-1, PATCH) * self._seen[-1][:, None])

        rng = np.random.default_rng(len(self._seen))
        owners, shifts = (
            rng.integers(count, size=self._samples_each) for count in (len(visible), len(_PATCHES))
        )
        samples = (features[owners[:, None], _PATCHES[shifts]] - surroundings[owners]).reshape(-1, PATCH)
        self._scatter += samples.T @ samples
        self._sample_count += len(samples)

    def detectors(self, examples: Sequence[int]) -> PointDetectors:
        seen = np.sum([self._seen[index] for index in examples], axis=0)
        contrast = sum(self._contrasts[index] for index in examples) / np.maximum(seen, 1)[:, None]
        covariance = self._scatter / self._sample_count
        ridge = (RIDGE + FEW_RIDGE / len(examples)) * covariance.diagonal().mean() + 1e-9
        filters = linalg.solve(covariance + ridge * np.eye(PATCH), contrast.T, assume_a="pos").T
        strength = (filters * contrast).sum(axis=1).clip(1e-6)
        filters = np.ascontiguousarray(filters / strength[:, None], np.float32)
        return PointDetectors(
            self._step, self._chosen, filters, (strength / strength.mean()) ** POWER, seen / len(examples)
        )


def _windows(
    pyramid: VolumePyramid, pose: Pose3D, places: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The features (k, 9, 9, 9 * FEATURES) around each place, and whether it lies within the volume."""
    centres, length = pose.apply(places), step * pose.scale
    values = pyramid.level(length).around(centres, length * _SAMPLED @ pose.rotation.T)
    values -= values.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
    values /= (spreads + NOISE_FLOOR * spreads.mean() + np.float32(1e-30))[:, None]
    return _features(values.reshape(-1, *(WINDOW + 2,) * 3)), pyramid.volume.holds(centres, length / 2)


@kernel
def _features(values: np.ndarray) -> np.ndarray:
    """The positive and negative parts of three gradients, which level off, and of the intensity."""
    features = np.empty((len(values), WINDOW, WINDOW, WINDOW * FEATURES), np.float32)
    zero, knee, half = np.float32(0), np.float32(0.5), np.float32(0.5)
    for k in range(len(values)):
        cube = values[k]
        for i in range(WINDOW):
            for j in range(WINDOW):
                row = features[k, i, j]
                for n in range(WINDOW):
                    a = cube[i + 2, j + 1, n + 1] - cube[i, j + 1, n + 1]
                    b = cube[i + 1, j + 2, n + 1] - cube[i + 1, j, n + 1]
                    c = cube[i + 1, j + 1, n + 2] - cube[i + 1, j + 1, n]
                    gain = np.float32(1) / np.sqrt(a * a + b * b + c * c + knee)
                    a, b, c, d = a * gain, b * gain, c * gain, half * cube[i + 1, j + 1, n + 1]
                    at = n * FEATURES
                    row[at], row[at + 1], row[at + 2], row[at + 3] = (
                        max(a, zero),
                        max(b, zero),
                        max(c, zero),
                        max(d, zero),
                    )
                    row[at + 4], row[at + 5], row[at + 6], row[at + 7] = (
                        max(-a, zero),
                        max(-b, zero),
                        max(-c, zero),
                        max(-d, zero),
                    )
    return features


@kernel
def _correlate(features: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(k, 125): each filter's response at every shift within its window."""
    run = SHIFTS * FEATURES
    maps = np.zeros((len(features), SHIFTS**3), np.float32)
    weights, sums = np.empty((TAPS**3, run), np.float32), np.empty(run, np.float32)
    for k in range(len(features)):
        flat = features[k].ravel()
        for tap in range(TAPS**3):
            for m in range(run):
                weights[tap, m] = filters[k, tap * FEATURES + m % FEATURES]
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                sums[:] = 0
                for tap in range(TAPS**3):
                    plane, row, column = i + 2 * (tap // 9), j + 2 * (tap // 3 % 3), 2 * (tap % 3)
                    start = np.uint64(((plane * WINDOW + row) * WINDOW + column) * FEATURES)
                    for m in range(run):
                        sums[m] += weights[tap, m] * flat[start + np.uint64(m)]
                for m in range(run):
                    maps[k, (i * SHIFTS + j) * SHIFTS + m // FEATURES] += sums[m]
    return maps
