"""What the deep detectors make of one view, and the evidence on landmarks that follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose, as_complex, as_points
from napari_aam.engine.geometry.shape import Path, Shape, pixels_inside
from napari_aam.engine.image.network.views import View
from napari_aam.engine.image.warp import index_grid
from napari_aam.engine.search.refined.patches import SHIFTS
from napari_aam.engine.search.refined.responses import POWER, Responses
from napari_aam.engine.statistics.elastic import Evidence

SUB = 2  # map pixels along a token's side: its features also say where in it something lies
FEWEST_CORNERS = 6  # a closed path of fewer points joins landmarks, and follows no outline
# The outline is where the inside's map falls fastest and crosses zero. A thin part never reaches above zero.
FALL, CROSSING = 20.0, 40.0  # log-likelihood for a fall from 1 to -1, and against a value of 1
HALF_WIDTH = 0.5  # tokens to either side, over which the fall is measured
OUTLINE_ERROR = 0.1  # tokens: the outline is never known better than this
_SHIFTS = index_grid(SHIFTS, SHIFTS).reshape(-1, 2) - SHIFTS // 2
_PLACES = 12  # tried to either side along a normal


def enclosing_paths(shape: Shape) -> list[Path]:
    return [path for path in shape.paths if path.closed and len(path) >= FEWEST_CORNERS]


def outlines_of(mean_shape: Shape, first_map: int) -> tuple[np.ndarray, np.ndarray]:
    """The enclosing paths' points, with their neighbours in anticlockwise order (k, 3), and maps (k,)."""
    rows, mean = [np.empty((0, 4), np.int64)], as_complex(mean_shape.points)
    for index, path in enumerate(enclosing_paths(mean_shape), first_map):
        members = np.array(path.indices)
        members = members if np.vdot(mean[members], mean[np.roll(members, -1)]).imag > 0 else members[::-1]
        rows.append(
            np.column_stack([members, np.roll(members, 1), np.roll(members, -1), [index] * len(members)])
        )
    return np.vstack(rows)[:, :3].copy(), np.vstack(rows)[:, 3].copy()


@dataclass(frozen=True, eq=False)
class DeepMaps:
    """`maps` (landmarks + insides, rows, columns) over a view. Outside the image they are zero.

    A landmark's is 1 where the features are like the examples', and 0 on average. An inside's runs from
    -1 to 1. `outlines` and `outline_maps` are as `outlines_of` gives them.
    """

    view: View
    chosen: np.ndarray
    maps: np.ndarray
    strength: np.ndarray
    outlines: np.ndarray
    outline_maps: np.ndarray

    @cached_property
    def frame(self) -> Pose:
        """From map pixels to the image."""
        tokens = self.view.frame
        first = tokens.apply(np.full(2, 0.5 / SUB - 0.5))
        return Pose(tokens.factor / SUB, complex(as_complex(first)), tokens.mirrored)

    def token(self, pose: Pose) -> float:
        """A token's side, in the mean shape's pixels."""
        return self.view.frame.scale / pose.scale

    def values(self, points: np.ndarray) -> np.ndarray:
        """(chosen,): each landmark's map at its place among `points` (n, 2) in the image."""
        return self._at(np.arange(len(self.chosen)), points[self.chosen, None])[:, 0]

    def respond(self, pose: Pose, aligned: np.ndarray, tokens: float) -> Responses:
        """The maps around the landmarks, sampled this many `tokens` apart."""
        count = len(self.chosen)
        stretch = np.tile(np.eye(2) * tokens * self.token(pose), (count, 1, 1))
        maps = self._around(np.arange(count), pose, aligned[self.chosen], stretch)
        return Responses(self.chosen, maps, aligned, stretch, self.strength**POWER, np.ones(count))

    def alongside(self, pose: Pose, edges: Responses) -> np.ndarray:
        """The maps at the very places of the edge detectors' responses, times their strength."""
        _, theirs, ours = np.intersect1d(edges.chosen, self.chosen, assume_unique=True, return_indices=True)
        maps = np.zeros_like(edges.maps)
        maps[theirs] = self._around(ours, pose, edges.seen_at[self.chosen[ours]], edges.stretch[theirs])
        maps[theirs] *= self.strength[ours, None] ** POWER
        return maps

    def outline_evidence(self, pose: Pose, aligned: np.ndarray, reach: float) -> Evidence:
        """Where each closed path's outline lies along its points' normals, within `reach` tokens."""
        members, left, right = self.outlines.T
        token, tangents = self.token(pose), as_complex(aligned[right] - aligned[left])
        normals = as_points(-1j * np.exp(1j * np.angle(tangents)))
        ends = self.frame.undo(pose.apply(np.array([aligned[members], aligned[members] + token * normals])))
        moves, firmness = _along_normals(
            self.maps, self.outline_maps, ends[0], ends[1] - ends[0], float(reach)
        )
        # Points closer than a token share their evidence.
        firmness *= np.minimum(np.abs(tangents) / 2 / token, 1) / token**2
        precision, places = np.zeros((len(aligned), 2, 2)), aligned.copy()
        precision[members] = firmness[:, None, None] * normals[:, :, None] * normals[:, None]
        places[members] += normals * (moves * token)[:, None]
        return Evidence.around(places, precision)

    def overlap(self, shape: Shape) -> float:
        """The mean Dice overlap of each closed path with the regions of its inside's map that it touches."""
        local, overlaps = shape.with_points(self.frame.undo(shape.points)), []
        for index, path in enumerate(enclosing_paths(shape), len(self.chosen)):
            (regions, areas), size = self._regions[index - len(self.chosen)], self.maps.shape[1:]
            window, inside = pixels_inside(local.polygon(path), size)
            under = regions[window][inside]
            overlaps.append(2 * np.count_nonzero(under) / (areas[np.unique(under)].sum() + len(under) + 1e-9))
        return float(np.mean(overlaps))

    @cached_property
    def _regions(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each inside's map: its connected regions, numbered from 1, and their areas."""
        found = []
        for one in self.maps[len(self.chosen) :]:
            least = min(0, (one.max() - 1) / 2)  # a thin one stays low
            regions = ndimage.label((one > least) & (one != 0))[0]
            found.append((regions, np.append(0, np.bincount(regions.ravel())[1:])))
        return found

    def _around(self, which: np.ndarray, pose: Pose, centres: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        maps = self._at(which, pose.apply(centres[:, None] + _SHIFTS @ stretch.swapaxes(1, 2)))
        return maps - maps.mean(axis=1, keepdims=True)

    def _at(self, which: np.ndarray, places: np.ndarray) -> np.ndarray:
        return _sample(self.maps, which, self.frame.undo(places))


@kernel
def _value(one: np.ndarray, row: float, column: float) -> float:
    """A map between its pixels, by Catmull-Rom splines, which keep peaks that lie there."""
    height, width = one.shape
    y, x = min(max(row, 0.0), height - 1.0), min(max(column, 0.0), width - 1.0)
    top, left, total = int(y), int(x), 0.0
    down, across = _taps(y - top), _taps(x - left)
    a, c, d = max(left - 1, 0), min(left + 1, width - 1), min(left + 2, width - 1)
    for u in range(4):
        i = min(max(top + u - 1, 0), height - 1)
        total += down[u] * (
            across[0] * one[i, a] + across[1] * one[i, left] + across[2] * one[i, c] + across[3] * one[i, d]
        )
    return total


@kernel
def _taps(t: float) -> tuple[float, float, float, float]:
    return (
        ((1 - t / 2) * t - 0.5) * t,
        (1.5 * t - 2.5) * t * t + 1,
        ((2 - 1.5 * t) * t + 0.5) * t,
        (t - 1) * t * t / 2,
    )


@kernel
def _sample(maps: np.ndarray, which: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(k, m): map `which[i]` at `places[i]` (m, 2)."""
    values = np.empty(places.shape[:2], np.float32)
    for k in range(len(places)):
        one = maps[which[k]]
        for j in range(places.shape[1]):
            values[k, j] = _value(one, places[k, j, 0], places[k, j, 1])
    return values


@kernel
def _along_normals(
    maps: np.ndarray, which: np.ndarray, starts: np.ndarray, normals: np.ndarray, reach: float
) -> np.ndarray:
    """(2, k): the outline's mean distance in tokens from each start along its normal, and its precision."""
    gap = HALF_WIDTH / max(1, round(HALF_WIDTH * _PLACES / reach))
    half, side = int(reach / gap), round(HALF_WIDTH / gap)
    values, logs = np.empty(2 * (half + side) + 1), np.empty(2 * half + 1)
    found, floor = np.empty((2, len(starts))), max(OUTLINE_ERROR, reach / 9) ** 2
    for k in range(len(starts)):
        one = maps[which[k]]
        for j in range(len(values)):
            t = (j - half - side) * gap
            value = _value(one, starts[k, 0] + t * normals[k, 0], starts[k, 1] + t * normals[k, 1])
            values[j] = min(max(value, -1.0), 1.0)
        for j in range(len(logs)):
            fall, away = (values[j] - values[j + 2 * side]) / 2, 1.5 * (j - half) / half
            logs[j] = FALL * fall - CROSSING * values[j + side] ** 2 - away * away / 2
        highest, total, mean, square = logs.max(), 0.0, 0.0, 0.0
        for j in range(len(logs)):
            chance, t = np.exp(logs[j] - highest), (j - half) * gap
            total, mean, square = total + chance, mean + chance * t, square + chance * t * t
        mean /= total
        flat = 1 / ((0.52 * reach) ** 2 + floor)  # the precision that a flat map would seem to have
        found[0, k], found[1, k] = mean, max(1 / (square / total - mean * mean + floor) - flat, 0.02)
    return found
