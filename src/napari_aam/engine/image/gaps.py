"""Filling pixels that say nothing, such as NaN, without drawing a false edge."""

import numpy as np

from napari_aam.engine.compute import kernel


def bridged(image: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """A copy of (rows, columns, channels) whose `gaps` are interpolated, mostly across their shorter way."""
    filled, left = image.copy(), gaps.copy()
    if gaps.all():
        return np.zeros_like(image)
    while left.any():  # twice at most: a pixel's row and column may both be all gap
        rows, columns = np.nonzero(left)
        (above, below), (before, after) = _run_ends(left, rows, columns)
        total, weight = np.zeros((len(rows), image.shape[2])), np.zeros((len(rows), 1))
        for ends, at, axis in (((above, below), rows, 0), ((before, after), columns, 1)):
            for end in ends:
                real = (end >= 0) & (end < left.shape[axis])
                nearness = 1 / (np.abs(end - at) * (ends[1] - ends[0]) ** 2.0)[real, None]
                place = (rows[real], end[real]) if axis else (end[real], columns[real])
                total[real] += nearness * filled[place]
                weight[real] += nearness
        done = weight[:, 0] > 0
        filled[rows[done], columns[done]] = total[done] / weight[done]
        left[rows[done], columns[done]] = False
    return filled


@kernel
def _run_ends(gaps: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(axis, side, k): the first index outside the gap, from each of its pixels, which come row by row."""
    height, width = gaps.shape
    ends = np.empty((2, 2, len(rows)), np.int32)
    for side, step in enumerate((-1, 1)):
        in_column, in_row = np.empty(width, np.int32), 0
        for count in range(len(rows)):
            k = len(rows) - 1 - count if side else count
            y, x = rows[k], columns[k]
            if not (0 <= y + step < height and gaps[y + step, x]):
                in_column[x] = y + step
            if not (0 <= x + step < width and gaps[y, x + step]):
                in_row = x + step
            ends[0, side, k], ends[1, side, k] = in_column[x], in_row
    return ends
