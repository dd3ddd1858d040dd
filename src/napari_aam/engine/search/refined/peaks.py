"""Poses at which a finder's maps peak."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose, as_complex, as_points
from napari_aam.engine.search.found import apart
from napari_aam.engine.search.ranges import Turns


@dataclass(frozen=True, eq=False)
class Peaks:
    """k poses, as complex `factors`, `shifts` and `mirrored` (see Pose), with their `scores`."""

    scores: np.ndarray
    factors: np.ndarray
    shifts: np.ndarray
    mirrored: np.ndarray

    @classmethod
    def of(cls, found: list[np.ndarray], turns: Turns, scales: np.ndarray) -> "Peaks":
        """From rows of (score, index of the turn, row, column), for each of the scales."""
        rows, (angles, sides) = np.vstack(found), np.array(turns).T
        turn, scale = rows[:, 1].astype(int), scales.repeat([len(each) for each in found])
        return cls(rows[:, 0], scale * np.exp(1j * angles)[turn], as_complex(rows[:, 2:]), sides[turn] > 0)

    @classmethod
    def joined(cls, parts: Sequence["Peaks"]) -> "Peaks":
        return cls(
            *(np.concatenate(each) for each in zip(*(vars(part).values() for part in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: np.ndarray) -> "Peaks":
        return Peaks(*(each[which] for each in vars(self).values()))

    def poses(self) -> list[Pose]:
        return list(map(Pose, self.factors.tolist(), self.shifts.tolist(), self.mirrored.tolist()))

    def points(self, mean: np.ndarray) -> np.ndarray:
        """(k, n, 2): the mean shape at each pose."""
        shapes = np.where(self.mirrored[:, None], as_complex(mean).conj(), as_complex(mean))
        return as_points(shapes * self.factors[:, None] + self.shifts[:, None])

    def near(self, turns: Turns, scales: np.ndarray) -> np.ndarray:
        """(k,) bool: which poses a search of these turns and scales has covered."""
        (angles, sides), sizes = np.array(turns).T, np.abs(self.factors)
        turned_alike = (self.factors[:, None] * np.exp(-1j * angles)).real > np.cos(0.1) * sizes[:, None]
        sized = (sizes > 0.9 * scales.min()) & (sizes < 1.1 * scales.max())
        return sized & (turned_alike & (self.mirrored[:, None] == sides)).any(axis=1)

    def distinct(self, ranks: np.ndarray, radius: float, gap: float, most: int) -> "Peaks":
        """The highest in `ranks` that move a shape of this `radius` by more than `gap` from one another."""

        def same(first: int, others: np.ndarray) -> np.ndarray:
            shifted, turned = (np.abs(each[others] - each[first]) for each in (self.shifts, self.factors))
            near = np.hypot(shifted, turned * radius) < gap * abs(self.factors[first])
            return near & (self.mirrored[others] == self.mirrored[first])

        return self[apart(np.argsort(-ranks, kind="stable")[: 60 * most], same, most)]


@kernel
def local_maxima(maps: np.ndarray, top: int, left: int, rows: int, columns: int) -> np.ndarray:
    """Rows of (score, map, row, column) for the stronger local maxima in a window of the periodic maps."""
    count, height, width = maps.shape
    window = np.full((rows + 2, columns + 2), -1e9, np.float32)
    found = np.empty((count * (rows // 2 + 1) * (columns // 2 + 1), 4))
    total, highest = 0, -1e8
    for k in range(count):
        for y in range(rows):
            line, x = maps[k, (top + y) % height], left % width
            for j in range(columns):
                window[y + 1, j + 1] = line[x]
                x = x + 1 if x + 1 < width else 0
        for y in range(1, rows + 1):
            for x in range(1, columns + 1):
                here = window[y, x]
                if highest > 0 and here < 0.3 * highest:
                    continue
                up, down, before, after = (
                    window[y - 1, x],
                    window[y + 1, x],
                    window[y, x - 1],
                    window[y, x + 1],
                )
                earlier = max(up, before, window[y - 1, x - 1], window[y - 1, x + 1])
                if here > earlier and here >= max(down, after, window[y + 1, x - 1], window[y + 1, x + 1]):
                    highest = max(highest, here)
                    dy = 0.5 * (down - up) / (2 * here - up - down) if 1 < y < rows else 0.0
                    dx = 0.5 * (after - before) / (2 * here - before - after) if 1 < x < columns else 0.0
                    found[total, 0], found[total, 1] = here, k
                    found[total, 2], found[total, 3] = y - 1 + dy, x - 1 + dx
                    total += 1
    return found[:total]
