"""Drawn lines, walked by arc length. Points are complex numbers, as in `pose`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Curve:
    """A polyline whose `vertices` lie at `stations`: fractions of its length, from 0."""

    vertices: np.ndarray
    stations: np.ndarray
    length: float
    closed: bool

    def at(self, stations: np.ndarray) -> np.ndarray:
        """The points at some fractions of the length. A closed curve goes round and round."""
        if not self.closed:
            return np.interp(stations, self.stations, self.vertices)
        return np.interp(
            stations % 1, np.append(self.stations, 1), np.append(self.vertices, self.vertices[0])
        )

    def evenly(self, count: int) -> np.ndarray:
        """`count` stations at equal steps."""
        return np.linspace(0, 1, count, endpoint=not self.closed)

    def reversed(self) -> "Curve":
        return curve_through(self.vertices[::-1], self.closed)

    @property
    def anticlockwise(self) -> bool:
        centred = self.vertices - self.vertices.mean()
        return bool(np.vdot(centred, np.roll(centred, -1)).imag > 0)

    def nearest_vertex(self, stations: np.ndarray) -> np.ndarray:
        """The station of the vertex nearest to each of `stations`, on the same lap."""
        laps = np.floor(stations) if self.closed else 0
        ends = np.append(self.stations, 1)
        return laps + ends[np.searchsorted((ends[1:] + ends[:-1]) / 2, stations - laps)]


def curve_through(vertices: np.ndarray, closed: bool) -> Curve:
    """Missing (NaN) vertices are put on the line between their neighbours."""
    present = np.flatnonzero(~np.isnan(vertices))
    if 0 < len(present) < len(vertices):
        period = len(vertices) if closed else None
        vertices = np.interp(np.arange(len(vertices)), present, vertices[present], period=period)
    steps = np.abs(np.diff(vertices, append=vertices[0] if closed else vertices[-1]))
    length = float(np.nansum(steps))
    return Curve(vertices, np.append(0, np.cumsum(steps[:-1])) / (length or 1), length, closed)
