"""Cutting feature windows around landmarks, and sliding linear detectors over them."""

import numpy as np
from numpy import float32, uint64

from napari_aam.engine.compute import kernel
from napari_aam.engine.image.edge_features import CHANNELS

TAPS = 7  # a detector's samples along each axis, two pixels apart
SHIFTS = 9  # the positions that it tries along each axis
WINDOW = 2 * (TAPS - 1) + SHIFTS
_PITCH = 24  # a window's row in memory, padded to whole vectors
_LANES = 16  # a row of responses, likewise


@kernel
def _cut(view: np.ndarray, row: float, column: float, window: np.ndarray) -> None:
    """Fill the flat `window` from around a position in `view` (channels, h, w), bilinearly."""
    _, height, width = view.shape
    y = min(max(row - WINDOW // 2, 0.0), height - WINDOW - 2.0)
    x = min(max(column - WINDOW // 2, 0.0), width - WINDOW - 1.0)
    top, left = max(0, min(int(y), height - WINDOW - 2)), max(0, min(int(x), width - WINDOW - 1))
    down, right = float32(y - top), float32(x - left)
    flat, line = view.reshape(-1), uint64(width)
    for channel in range(CHANNELS):
        for i in range(WINDOW):
            at, to = (
                uint64((channel * height + top + i) * width + left),
                uint64((channel * WINDOW + i) * _PITCH),
            )
            for j in range(_PITCH):
                a = at + uint64(j)
                upper = flat[a] + right * (flat[a + uint64(1)] - flat[a])
                lower = flat[a + line] + right * (flat[a + line + uint64(1)] - flat[a + line])
                window[to + uint64(j)] = upper + down * (lower - upper)


@kernel
def windows(features: np.ndarray, view_of: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(k, channels, WINDOW, WINDOW) features around each of the positions (k, 2)."""
    cut = np.empty((len(positions), CHANNELS * WINDOW * _PITCH), np.float32)
    for k in range(len(positions)):
        _cut(features[view_of[k]], positions[k, 0], positions[k, 1], cut[k])
    return cut.reshape(len(positions), CHANNELS, WINDOW, _PITCH)[..., :WINDOW]


@kernel
def _column(window: np.ndarray, at: int) -> tuple[float, ...]:
    """Eleven values, two rows apart."""
    a, g = window, 2 * _PITCH
    first = a[at], a[at + g], a[at + 2 * g], a[at + 3 * g], a[at + 4 * g], a[at + 5 * g]
    return first + (a[at + 6 * g], a[at + 7 * g], a[at + 8 * g], a[at + 9 * g], a[at + 10 * g])  # noqa: RUF005


@kernel
def _dot(w: tuple[float, ...], v: tuple[float, ...]) -> float:
    return w[0] * v[0] + w[1] * v[1] + w[2] * v[2] + w[3] * v[3] + w[4] * v[4] + w[5] * v[5] + w[6] * v[6]


@kernel
def respond(
    features: np.ndarray, view_of: np.ndarray, positions: np.ndarray, filters: np.ndarray
) -> np.ndarray:
    """(k, SHIFTS * SHIFTS) responses of `filters` (k, channels, TAPS, TAPS), less their mean."""
    responses = np.empty((len(positions), SHIFTS * SHIFTS), np.float32)
    window = np.zeros((CHANNELS * WINDOW + 3) * _PITCH, np.float32)
    sums = np.empty((SHIFTS + 1) * _LANES, np.float32)
    for k in range(len(positions)):
        _cut(features[view_of[k]], positions[k, 0], positions[k, 1], window)
        sums[:] = 0
        # One column of taps at a time, over the even and then the odd rows: each load serves five sums.
        for channel in range(CHANNELS):
            for j in range(TAPS):
                f = filters[k, channel, :, j]
                taps = f[0], f[1], f[2], f[3], f[4], f[5], f[6]
                for odd in range(2):
                    for i in range(_LANES):
                        column = _column(window, (channel * WINDOW + odd) * _PITCH + 2 * j + i)
                        to = odd * _LANES + i
                        sums[to] += _dot(taps, column)
                        sums[to + 2 * _LANES] += _dot(taps, column[1:])
                        sums[to + 4 * _LANES] += _dot(taps, column[2:])
                        sums[to + 6 * _LANES] += _dot(taps, column[3:])
                        sums[to + 8 * _LANES] += _dot(taps, column[4:])
        total = float32(0)
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                total += sums[i * _LANES + j]
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                responses[k, i * SHIFTS + j] = sums[i * _LANES + j] - total / float32(SHIFTS * SHIFTS)
    return responses
