"""What the refined method sees: edge directions and local contrast, free of gain and offset."""

import numpy as np
from numpy import float32

from napari_aam.engine.compute import kernel

DIRECTIONS = 8
CHANNELS = DIRECTIONS + 1
FLOOR = 0.2  # of the mean gradient: weaker edges are not amplified to full strength
INTENSITY = 0.7  # the weight of that channel
PASSES = 3  # of ever wider blurs, which make "local" about 15 pixels


@kernel
def _spread(source: np.ndarray, target: np.ndarray, gap: int) -> None:
    """The filter (1, 2, 1) / 4, with taps `gap` apart."""
    before, middle, after, out = source, source[gap:], source[2 * gap :], target[gap:]
    for i in range(len(after)):
        out[i] = float32(0.25) * (before[i] + after[i]) + float32(0.5) * middle[i]
    tail, out = source[len(source) - gap :], target[len(source) - gap :]
    for i in range(gap):
        target[i], out[i] = source[i], tail[i]


@kernel
def _blur(source: np.ndarray, target: np.ndarray, gap: int) -> None:
    """The filter (1, 4, 6, 4, 1) / 16, with taps `gap` apart."""
    a, b, c, d, e = source, source[gap:], source[2 * gap :], source[3 * gap :], source[4 * gap :]
    out = target[2 * gap :]
    for i in range(len(e)):
        out[i] = float32(0.0625) * (a[i] + e[i]) + float32(0.25) * (b[i] + d[i]) + float32(0.375) * c[i]
    tail, out = source[len(source) - 2 * gap :], target[len(source) - 2 * gap :]
    for i in range(2 * gap):
        target[i], out[i] = source[i], tail[i]


@kernel
def describe(views: np.ndarray) -> np.ndarray:
    """(k, h, w) grey views to (k, 9, h, w) features.

    Gradients over their local mean magnitude, split into eight rectified directions (channel d points
    at d x 45 degrees from the row axis towards the column axis), square-rooted and blurred by a pixel;
    then the locally normalised intensity. Filters run over each view as one long line, which vectorises
    whatever its width, so the outermost few pixels are not to be trusted.
    """
    count, height, width = views.shape
    lines = views.reshape(count, height * width)
    features = np.empty((count, CHANNELS, height * width), np.float32)
    total = 0.0
    for k in range(count):  # gradients wait in the first three channels until their overall level is known
        total += float(_gradients(lines[k], width, features[k]))
    work = np.empty((7, height * width), np.float32)
    for k in range(count):
        _channels(lines[k], width, float32(FLOOR * total / views.size + 1e-5), work, features[k])
    return features.reshape(count, CHANNELS, height, width)


@kernel
def _gradients(line: np.ndarray, width: int, out: np.ndarray) -> float32:
    """Write the gradient down, to the right, and its magnitude to `out`; return the magnitudes' sum."""
    size, down, right, magnitude = len(line), out[0], out[1], out[2]
    below, left, beside = line[2 * width :], line[width - 1 :], line[width + 1 :]
    down_inside, right_inside = down[width:], right[width:]
    for i in range(size - 2 * width):
        down_inside[i], right_inside[i] = below[i] - line[i], beside[i] - left[i]
    for i in range(width):
        down[i] = right[i] = down[size - 1 - i] = right[size - 1 - i] = 0
    for i in range(0, size, width):
        right[i] = right[i + width - 1] = 0
    total = float32(0)
    for i in range(size):
        magnitude[i] = np.sqrt(down[i] * down[i] + right[i] * right[i])
        total += magnitude[i]
    return total


@kernel
def _channels(line: np.ndarray, width: int, least: float, work: np.ndarray, out: np.ndarray) -> None:
    """Replace the gradients in `out` by the features. `least` is added to the local magnitude."""
    size, down, right, gain = len(line), work[0], work[1], work[2]
    plus, minus, spare, smooth = work[3], work[4], work[5], work[6]
    for step in range(PASSES):
        _spread(gain if step else out[2], spare, 1 << step)
        _spread(spare, gain, width << step)
        _spread(smooth if step else line, spare, 1 << step)
        _spread(spare, smooth, width << step)
    raw_down, raw_right = out[0], out[1]
    for i in range(size):
        gain[i] = float32(1) / (gain[i] + least)
    for i in range(size):
        down[i], right[i] = raw_down[i] * gain[i], raw_right[i] * gain[i]
    for i in range(size):
        smooth[i] = (line[i] - smooth[i]) * gain[i] * float32(INTENSITY)
    _blur(smooth, spare, 1)
    _blur(spare, out[DIRECTIONS], width)
    for d in range(DIRECTIONS // 2):
        cos, sin = float32(np.cos(d * np.pi / 4)), float32(np.sin(d * np.pi / 4))
        for i in range(size):
            along = cos * down[i] + sin * right[i]
            root = np.sqrt(abs(along))
            plus[i] = root if along > 0 else float32(0)
            minus[i] = float32(0) if along > 0 else root
        _blur(plus, spare, 1)
        _blur(spare, out[d], width)
        _blur(minus, spare, 1)
        _blur(spare, out[d + DIRECTIONS // 2], width)
