"""From the detectors' response maps to Gaussian evidence on where each landmark lies."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.compute import kernel
from napari_aam.engine.search.refined.patches import SHIFTS
from napari_aam.engine.statistics.elastic import Evidence

POWER = 0.6  # on a landmark's strength: a distinct one counts more than a vague one, but not in proportion
REACH = 4.0  # samples: far peaks count less than near ones
FLOOR = 0.1  # the least variance of a peak, in samples squared


@dataclass(frozen=True, eq=False)
class Responses:
    """`maps` (k, 81) for the `chosen` landmarks, centred on their places in `seen_at` (n, 2).

    A map has zero mean, and reaches 1 for a patch like the examples' average. `stretch` (k, 2, 2) turns
    its steps into the aligned shape's. `strength` (k,) is how distinct each landmark's patch is, and
    `weights` (k,) how much it counts: nothing, outside the image.
    """

    chosen: np.ndarray
    maps: np.ndarray
    seen_at: np.ndarray
    stretch: np.ndarray
    strength: np.ndarray
    weights: np.ndarray

    def evidence(self, sharpness: float, robust: bool = False, added: np.ndarray | None = None) -> Evidence:
        """Each map as a mean and a 2 x 2 precision: an edge binds only across itself.

        `added` (k, 81) is another cue's log-likelihood at the same places. If `robust`, a landmark counts
        less the lower its best response is.
        """
        weights = self.weights * self.maps.max(axis=1).clip(0, 1) ** 2 if robust else self.weights
        logs = self.maps * (sharpness * self.strength).astype(np.float32)[:, None]
        if added is not None:
            logs += added
        precision, information = np.zeros((len(self.seen_at), 2, 2)), np.zeros((len(self.seen_at), 2))
        _gaussians(logs, self.chosen, self.seen_at, self.stretch, weights, precision, information)
        return Evidence(precision, information)

    def values(self, aligned: np.ndarray) -> np.ndarray:
        """(k,): each map where its landmark now is."""
        return _read(self.maps, self._offsets(aligned))

    def score(self, values: np.ndarray) -> float:
        """The mean of `values`. Landmarks outside the image count as half a miss."""
        values = np.minimum(np.maximum(values, -0.3), 1.2)
        return float((self.strength * self.weights) @ values / (self.strength @ (1 + self.weights) / 2))

    def _offsets(self, aligned: np.ndarray) -> np.ndarray:
        return _in_view(self.stretch, (aligned - self.seen_at).take(self.chosen, 0))


@kernel
def _in_view(stretch: np.ndarray, moves: np.ndarray) -> np.ndarray:
    offsets, limit = np.empty_like(moves), float(SHIFTS // 2)
    for k in range(len(moves)):
        a, b, c, d = stretch[k, 0, 0], stretch[k, 0, 1], stretch[k, 1, 0], stretch[k, 1, 1]
        area = max(a * d - b * c, 1e-9)
        offsets[k, 0] = min(max((d * moves[k, 0] - b * moves[k, 1]) / area, -limit), limit)
        offsets[k, 1] = min(max((a * moves[k, 1] - c * moves[k, 0]) / area, -limit), limit)
    return offsets


@kernel
def _read(maps: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    values = np.empty(len(maps))
    for k in range(len(maps)):
        y, x = offsets[k, 0] + SHIFTS // 2, offsets[k, 1] + SHIFTS // 2
        top, left = max(min(int(y), SHIFTS - 2), 0), max(min(int(x), SHIFTS - 2), 0)
        at, down, right = top * SHIFTS + left, y - top, x - left
        upper = maps[k, at] + right * (maps[k, at + 1] - maps[k, at])
        lower = maps[k, at + SHIFTS] + right * (maps[k, at + SHIFTS + 1] - maps[k, at + SHIFTS])
        values[k] = upper + down * (lower - upper)
    return values


@kernel
def _gaussians(
    maps: np.ndarray,
    chosen: np.ndarray,
    seen_at: np.ndarray,
    stretch: np.ndarray,
    weights: np.ndarray,
    precision: np.ndarray,
    information: np.ndarray,
) -> None:
    logs = np.empty(SHIFTS * SHIFTS, np.float32)
    blank = 1 / REACH**2 + 1 / 12  # the precision that a flat map would seem to have
    for k in range(len(maps)):
        highest = np.float32(-1e30)
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                away = (i - SHIFTS // 2) ** 2 + (j - SHIFTS // 2) ** 2
                logs[i * SHIFTS + j] = maps[k, i * SHIFTS + j] - away / (2 * REACH**2)
                highest = max(highest, logs[i * SHIFTS + j])
        total = y = x = yy = yx = xx = 0.0
        for i in range(SHIFTS):
            for j in range(SHIFTS):
                if logs[i * SHIFTS + j] > highest - 9:
                    p, u, v = np.exp(logs[i * SHIFTS + j] - highest), i - SHIFTS // 2, j - SHIFTS // 2
                    total, y, x = total + p, y + p * u, x + p * v
                    yy, yx, xx = yy + p * u * u, yx + p * u * v, xx + p * v * v
        y, x = y / total, x / total
        yy, yx, xx = yy / total - y * y + FLOOR, yx / total - y * x, xx / total - x * x + FLOOR

        a, b, c, d = stretch[k, 0, 0], stretch[k, 0, 1], stretch[k, 1, 0], stretch[k, 1, 1]
        area, point = a * d - b * c, chosen[k]
        if area < 0.02 * (a * a + b * b + c * c + d * d):  # the warp has folded here
            continue
        row, column = seen_at[point, 0] + a * y + b * x, seen_at[point, 1] + c * y + d * x
        angle = 0.5 * np.arctan2(2 * yx, yy - xx)
        u, v = np.cos(angle), np.sin(angle)
        for _ in range(2):
            inverse = 1 / (yy * u * u + 2 * yx * u * v + xx * v * v)
            firmness = weights[k] * max(inverse - blank, 0.15 * inverse)
            down, right = (d * u - c * v) / area, (a * v - b * u) / area
            precision[point, 0, 0] += firmness * down * down
            precision[point, 0, 1] += firmness * down * right
            precision[point, 1, 0] += firmness * down * right
            precision[point, 1, 1] += firmness * right * right
            information[point, 0] += firmness * down * (down * row + right * column)
            information[point, 1] += firmness * right * (down * row + right * column)
            u, v = -v, u
