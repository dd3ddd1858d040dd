"""What is known about an image without reading its pixels."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any


@dataclass(frozen=True)
class Image:
    """An image's file name, upright size (rows, columns) and pixel size (row, column) in `unit`.

    `orientation` is the EXIF code of the turn that brings the stored pixels upright.
    `times` is how many time points the `planes` make up, each being a run of slices.
    `channels` counts fluorescence channels that are shown as one colour picture, and is otherwise 0.
    """

    name: str = ""
    size: tuple[int, int] | None = None
    spacing: tuple[float, float] | None = None
    unit: str = "px"
    planes: int = 1
    orientation: int = 1
    times: int = 1
    channels: int = 0

    def completed_by(self, other: "Image") -> "Image":
        """With the name, size, turn and pixel size of `other` where this has none."""
        known = Image(**{field.name: getattr(self, field.name) for field in fields(Image)})
        known = replace(known, name=self.name or other.name, size=self.size or other.size)
        if not self.name and known.size == other.size:  # bare pixels do not show that they were turned
            known = replace(known, orientation=max(self.orientation, other.orientation))
        return known if self.spacing else replace(known, spacing=other.spacing, unit=other.unit)

    def plane_at(self, position: tuple[int, ...]) -> int:
        """The plane at (index,) or (time, ..., slice). A stack of one axis may be called either."""
        slices = self.planes // self.times if self.times > 1 else 1
        return position[0] if len(position) == 1 else position[0] * slices + position[-1]

    def position_of(self, plane: int) -> tuple[int, ...]:
        """(time, slice) in a stack that has both, and otherwise (index,)."""
        return divmod(plane, self.planes // self.times) if 1 < self.times < self.planes else (plane,)


def valid_spacing(row: Any, column: Any) -> tuple[float, float] | None:
    """A pixel size from a header's two values, or None if they are no positive numbers."""
    try:
        spacing = float(row), float(column)
    except (TypeError, ValueError):
        return None
    return spacing if all(0 < value < math.inf for value in spacing) else None
