"""The named axes of a stack, and how a position along them becomes a plane number.

Planes are numbered from 0 over every axis but the channels: time points slowest, slices fastest.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from napari_aam.engine.errors import AamError

TIME, SLICE, CHANNEL = "time", "slice", "channel"
CHANNEL_PLANES = "channel planes"  # channels that are numbered as planes, one whole stack after another
AXIS_OF_LETTER = {"T": TIME, "Z": SLICE, "C": CHANNEL, "E": "wavelength"}
_RANK = {CHANNEL_PLANES: 0, TIME: 1}


@dataclass(frozen=True)
class Axis:
    """An axis before the rows and columns. `step` is the distance between its entries in `unit`, if known.

    Time that is `numbered_as_stored` is not made the slowest axis of the planes.
    """

    name: str
    length: int
    step: float | None = None
    unit: str = ""
    numbered_as_stored: bool = False


@dataclass(frozen=True)
class Position:
    """A place in a stack as an annotation gives it, with every number from 0.

    `page` is ImageJ's stack index, which counts channels too, and is otherwise the plane. `indices` are
    napari's coordinates before the row and column, in the order in which the image stores its axes.
    """

    time: int | None = None
    slice: int | None = None
    channel: int | None = None
    page: int | None = None
    indices: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return self != Position()

    def __lt__(self, other: "Position") -> bool:
        return self._order() < other._order()

    @property
    def number(self) -> int | None:
        """The one number that it comes down to, if it does not need the stack's axes."""
        if self.page is not None:
            return self.page
        counted = [index for index in self.indices or (self.time, self.slice) if index]
        return sum(counted) if self and len(counted) < 2 else None

    def _order(self) -> tuple[int, ...]:
        return *(-1 if index is None else index for index in astuple(self)[:-1]), *self.indices


NO_POSITION = Position()


def plane_axes(axes: Sequence[Axis]) -> list[Axis]:
    """The axes that planes are numbered over, slowest first."""
    counted = (axis for axis in axes if axis.name != CHANNEL)
    return sorted(counted, key=lambda axis: 2 if axis.numbered_as_stored else _RANK.get(axis.name, 2))


def indices_of(axes: Sequence[Axis], plane: int) -> dict[str, int]:
    """A plane's index along each axis but the channels."""
    counted = plane_axes(axes)
    indices = np.unravel_index(plane, [axis.length for axis in counted]) if counted else ()
    return {axis.name: int(index) for axis, index in zip(counted, indices, strict=True)}


def plane_of(axes: Sequence[Axis], indices: dict[str, int]) -> int:
    """The plane at these indices. An axis that is left out is at 0."""
    plane = 0
    for number, axis in enumerate(plane_axes(axes)):
        index = indices.get(axis.name, 0)
        if number and not 0 <= index < axis.length:  # on the slowest axis, the plane itself is out of range
            raise AamError(f"it names {axis.name} {index} of a stack with {axis.length}, counted from 0.")
        plane = plane * axis.length + index
    return plane


def plane_at(axes: Sequence[Axis], position: Position) -> int:
    """The plane that a position names. It may be past the stack's end."""
    counted = [one.name for one in plane_axes(axes) if one.name != CHANNEL_PLANES and one.length > 1]
    if position.time is None and position.slice is None:
        if position.page is not None:
            return position.page // _channel_count(axes)
        return _plane_at_indices(axes, position.indices)
    time, depth = position.time or 0, position.slice or 0
    if len(counted) < 2:  # programs disagree on whether a plain stack runs in time or in depth
        if time and depth and counted:
            raise AamError(f"it names time {time} and slice {depth}, but the stack has only one of these.")
        return time + depth
    first, last = _time_and_slice(counted)
    return plane_of(axes, {first: time, last: depth})


def position_of(axes: Sequence[Axis], plane: int) -> Position:
    """A plane in each of the ways in which annotations give it, on the first channel."""
    indices = indices_of(axes, plane)
    stored = tuple(indices.get(axis.name, 0) for axis in axes)
    indices.pop(CHANNEL_PLANES, None)
    page = plane_of(axes, indices) * _channel_count(axes)
    if len(indices) == 2:
        first, last = _time_and_slice(list(indices))
        return Position(indices[first], indices[last], None, page, stored)
    if len(indices) == 1:
        [(name, index)] = indices.items()
        return Position(*((index, 0) if name == TIME else (0, index)), None, page, stored)
    return Position(page=page, indices=stored)


def _plane_at_indices(axes: Sequence[Axis], indices: tuple[int, ...]) -> int:
    """A layer may lack the channel axis, if napari shows the channels as layers of their own."""
    while len(indices) > max(len(axes), 1) and not indices[0]:
        indices = indices[1:]
    for names in ([a.name for a in axes], [a.name for a in axes if a.name not in (CHANNEL, CHANNEL_PLANES)]):
        if len(names) == len(indices):
            return plane_of(axes, dict(zip(names, indices, strict=True)))
    if len(indices) > 1 and axes:
        names = [axis.name for axis in axes]
        raise AamError(f"it has {len(indices)} stack coordinates, but its image has {', '.join(names)}.")
    return sum(indices)


def _time_and_slice(names: Sequence[str]) -> tuple[str, str]:
    """Of unnamed axes, the first stands for time and the last for depth."""
    depth = SLICE if SLICE in names else names[-1]
    return next(name for name in names if name != depth), depth


def _channel_count(axes: Sequence[Axis]) -> int:
    return next((axis.length for axis in axes if axis.name in (CHANNEL, CHANNEL_PLANES)), 1)
