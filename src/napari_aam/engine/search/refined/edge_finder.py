"""Finds poses by correlating the edge pattern with the whole image, by FFT, at each turn and size."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import fft

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.search.refined.pattern import EdgePattern, cell_features
from napari_aam.engine.search.refined.peaks import Peaks, local_maxima
from napari_aam.engine.search.request import Request

_SIZES = (24, 32, 40, 48, 64, 80, 96, 128, 160)  # few transform sizes, so their spectra can be kept
_PEAKS_A_TILE = 150


def find_edge_peaks(pattern: EdgePattern, request: Request, turns: Turns, scales: np.ndarray) -> Peaks:
    """A score of 1 is as good as the pattern itself."""
    found = [np.vstack(list(_correlate(pattern, request, turns, scale))) for scale in scales.tolist()]
    return Peaks.of(found, turns, scales)


def _correlate(pattern: EdgePattern, request: Request, turns: Turns, scale: float) -> Iterator[np.ndarray]:
    """For each tile of the image, rows of (score, turn, row, column)."""
    step, radius = pattern.cell * scale, pattern.radius
    sides = zip(request.pyramid.size.tolist(), *request.box.tolist(), strict=True)
    for tile in product(*(_spans(pixels, low, high, step, radius) for pixels, low, high in sides)):
        request.watcher.keep_alive()
        start, count, first, read, size = zip(*tile, strict=True)
        features = cell_features(request.pyramid, Pose(step), first, np.ones(read, bool))
        maps = fft.irfft2(
            _mix(fft.rfft2(features, size), pattern.spectra(turns, size)), size, overwrite_x=True
        )
        peaks = local_maxima(maps, start[0] - first[0] - radius, start[1] - first[1] - radius, *count)
        peaks = peaks[(-peaks[:, 0]).argsort(kind="stable")[: _PEAKS_A_TILE + 4 * len(turns)]]
        peaks[:, 2:] = (peaks[:, 2:] + start) * step
        yield peaks


class _Span(NamedTuple):
    """A tile along one axis, in cells: those to score, those to read for that, and the transform's size."""

    start: int
    scored: int
    first: int
    read: int
    size: int


def _spans(pixels: int, low: float, high: float, step: float, radius: int) -> Iterator[_Span]:
    """The tiles for centres from `low` to `high`, along an image's side of so many `pixels`."""
    cells = int((pixels - 1) / step + 0.5) + 1
    begin, last = (min(max(round(each / step), 0), cells - 1) for each in (low, high))
    tiles = -(-(last + 1 - begin) // max(_SIZES[-2] - 2 * radius, 32))
    for start, stop in pairwise(begin + (last + 1 - begin) * index // tiles for index in range(tiles + 1)):
        first, beyond = max(start - radius, 0), min(stop + radius, cells)
        # Beyond the image all is zero, so the wrap-around of the transform may be shared by both sides.
        needed = max(stop + radius - first, beyond - start + radius, 2 * radius + 1)
        size = _SIZES[min(bisect_left(_SIZES, needed), len(_SIZES) - 1)]
        yield _Span(start, stop - start, first, beyond - first, size)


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
