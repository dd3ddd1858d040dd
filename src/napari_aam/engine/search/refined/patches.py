"""Cutting feature windows around landmarks, and sliding linear detectors over them."""

import numpy as np
from numpy import float32, uint64

from napari_aam.engine.compute import kernel
from napari_aam.engine.image.edge_features import CHANNELS

TAPS = 7  # a detector's samples along each axis, two pixels apart
SHIFTS = 9  # the positions that it tries along each axis
WINDOW = 2 * (TAPS - 1) + SHIFTS
_PITCH = 24  # a window's row in memory, padded to whole vectors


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
def respond(
    features: np.ndarray, view_of: np.ndarray, positions: np.ndarray, filters: np.ndarray
) -> np.ndarray:
    """(k, SHIFTS * SHIFTS) responses of `filters` (k, channels, TAPS, TAPS), less their mean."""
    responses = np.empty((len(positions), SHIFTS * SHIFTS), np.float32)
    window = np.zeros((CHANNELS * WINDOW + 2) * _PITCH, np.float32)
    sums = np.empty(SHIFTS * _PITCH, np.float32)
    for k in range(len(positions)):
        _cut(features[view_of[k]], positions[k, 0], positions[k, 1], window)
        sums[:] = 0
        for channel in range(CHANNELS):
            for i in range(TAPS):
                w = filters[k, channel, i]
                w0, w1, w2, w3, w4, w5, w6 = w[0], w[1], w[2], w[3], w[4], w[5], w[6]
                at = (channel * WINDOW + 2 * i) * _PITCH
                for j in range(SHIFTS * _PITCH):
                    sums[j] += (
                        w0 * window[at + j]
                        + w1 * window[at + j + 2]
                        + w2 * window[at + j + 4]
                        + w3 * window[at + j + 6]
                        + w4 * window[at + j + 8]
                        + w5 * window[at + j + 10]
                        + w6 * window[at + j + 12]
                    )
        total = float32(0)
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                total += sums[i * _PITCH + j]
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                responses[k, i * SHIFTS + j] = sums[i * _PITCH + j] - total / float32(SHIFTS * SHIFTS)
    return responses
