"""Finds poses by correlating the edge pattern with the whole image, by FFT, at each turn and size."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import fft

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.search.refined.pattern import EdgePattern, cell_features
from napari_aam.engine.search.refined.peaks import Peaks, local_maxima
from napari_aam.engine.search.request import Request

_SIZES = np.array([24, 32, 40, 48, 64, 80, 96, 128, 160])  # few transform sizes, so their spectra can be kept
_PEAKS_A_TILE = 150


def find_edge_peaks(pattern: EdgePattern, request: Request, turns: Turns, scales: np.ndarray) -> Peaks:
    """A score of 1 is as good as the pattern itself."""
    return Peaks.joined(
        [
            Peaks.of(rows, turns, scale)
            for scale in scales
            for rows in _correlate(pattern, request, turns, scale)
        ]
    )


def _correlate(pattern: EdgePattern, request: Request, turns: Turns, scale: float) -> Iterator[np.ndarray]:
    """For each tile of the image, rows of (score, turn, row, column)."""
    step, radius = pattern.cell * scale, pattern.radius
    last = np.floor((request.pyramid.size - 1) / step + 0.5).astype(int)
    low, high = np.clip(np.rint(request.box / step).astype(int), 0, last)
    tiles = -(-(high - low + 1) // max(_SIZES[-2] - 2 * radius, 32))
    edges = [np.linspace(low[axis], high[axis] + 1, tiles[axis] + 1).astype(int) for axis in (0, 1)]
    for tile in product(*map(range, tiles)):
        request.watcher.keep_alive()
        start, stop = (np.array([edges[axis][tile[axis] + end] for axis in (0, 1)]) for end in (0, 1))
        first, beyond = np.maximum(start - radius, 0), np.minimum(stop + radius, last + 1)
        features = cell_features(request.pyramid, Pose(step), first, beyond - first)
        features -= features.mean(axis=(1, 2), keepdims=True)
        # Beyond the image all is zero, so the wrap-around of the transform may be shared by both sides.
        needed = np.maximum(np.maximum(stop + radius - first, beyond - start + radius), 2 * radius + 1)
        size = tuple(int(_SIZES[min(np.searchsorted(_SIZES, side), len(_SIZES) - 1)]) for side in needed)
        maps = fft.irfft2(
            _mix(fft.rfft2(features, size), pattern.spectra(turns, size)), size, overwrite_x=True
        )
        peaks = local_maxima(maps, *(start - first - radius), *(stop - start))
        peaks = peaks[np.argsort(-peaks[:, 0], kind="stable")[: _PEAKS_A_TILE + 4 * len(turns)]]
        peaks[:, 2:] = (peaks[:, 2:] + start) * step
        yield peaks


@kernel
def _mix(image: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """(turns, h, w): spectra (channels, h, w) times (turns, channels, h, w), summed over the channels."""
    turns, channels, height, width = patterns.shape
    mixed = np.zeros((turns, height * width), np.complex64)
    for turn in range(turns):
        for channel in range(channels):
            first, second, total = (
                image[channel].reshape(-1),
                patterns[turn, channel].reshape(-1),
                mixed[turn],
            )
            for i in range(len(total)):
                total[i] += first[i] * second[i]
    return mixed.reshape(turns, height, width)
