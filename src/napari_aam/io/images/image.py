"""The Image: what a file, an array and a napari layer all become."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images import axes as named
from napari_aam.io.images.axes import CHANNEL, CHANNEL_PLANES, SLICE, TIME, Axis, Position
from napari_aam.io.images.lazy import LazyPlane
from napari_aam.io.images.pixels import (
    HeldPixels,
    Index,
    Pixels,
    RegionPixels,
    as_picture,
)
from napari_aam.io.images.planes import read_planes, read_stored
from napari_aam.io.images.units import PIXELS, UNNAMED, conversion_factor, positive, unit_symbol
from napari_aam.io.images.values import ValueCalibration

HEADER = "header"  # the `spacing_source` of a file's own pixel size
_SAME_SIZE = 0.005  # share within which two pixel sizes are one, rounded differently


@dataclass(frozen=True, repr=False)
class Image:
    """Unread pixels with their axes, pixel size, value calibration and place in the world.

    An image that an annotation only describes has no `pixels`, and may have no `size`.

    Attributes
    ----------
    size : (rows, columns), upright.
    spacing, unit, spacing_source : The pixel size (row, column) or None, its unit, and what gave it.
    axes : The axes before the rows and columns, in their stored order.
    samples : Channels that are stored within each pixel, alpha apart. None if only reading tells.
    colour : Whether three channels are red, green and blue.
    channel_names : As the file gives them, if it does.
    orientation : The EXIF code of the turn that brings the stored pixels upright.
    ignored_orientation : The same code of a TIFF, which we leave unturned, as ImageJ does.
    calibration : From stored numbers to measured values.
    inverted_about : Where low values are white, the sum of a value and its inverse.
    affine : The rows of the 4 x 4 matrix from (slice, row, column) to LPS millimetres, if the file has one.
    geometry_note : Why it has no pixel size or no affine, if what is known of them is contradictory.
    seconds, depths : Of each time point, and of each slice in `unit`, if the file lists them.
    parts : The images of a file that has several. Their planes are numbered one after another.
    """

    name: str = ""
    size: tuple[int, int] | None = None
    spacing: tuple[float, float] | None = None
    unit: str = PIXELS
    axes: tuple[Axis, ...] = ()
    spacing_source: str = ""
    samples: int | None = 1
    colour: bool = False
    channel_names: tuple[str, ...] = ()
    orientation: int = 1
    ignored_orientation: int = 1
    calibration: ValueCalibration | None = None
    inverted_about: float | None = None
    affine: tuple[tuple[float, ...], ...] | None = None
    geometry_note: str = ""
    seconds: tuple[float, ...] = ()
    depths: tuple[float, ...] = ()
    parts: tuple["Image", ...] = ()
    file: Path | None = None
    pixels: Pixels | None = field(default=None, compare=False)

    @property
    def path(self) -> Path:
        """Its file, or for an image without one, its name."""
        return self.file or Path(self.name)

    @property
    def known_size(self) -> tuple[int, int]:
        if self.size is None:
            which = f"its image {self.name}" if self.name else "its image"
            raise AamError(
                f"this format needs the size of {which}, which was not found. "
                "Put the image beside the file, or say where it is (in Python, image=)."
            )
        return self.size

    # Axes

    @property
    def planes(self) -> int:
        if self.parts:
            return sum(part.planes for part in self.parts)
        return math.prod(axis.length for axis in self.axes if axis.name != CHANNEL)

    @property
    def channels(self) -> int:
        return (self.samples or 1) * math.prod(axis.length for axis in self.axes if axis.name == CHANNEL)

    def channel_name(self, channel: int) -> str:
        """For people, who count from 1 as the table's columns do."""
        if self.colour and self.channels == 3 > channel:
            return ("red", "green", "blue")[channel]
        name = self.channel_names[channel] if channel < len(self.channel_names) else ""
        return f"channel {channel + 1}" + (f" ({name})" if name else "")

    def axis(self, name: str) -> Axis | None:
        return next((axis for axis in self.axes if axis.name == name), None)

    def part_at(self, plane: int) -> "Image":
        """The image with the size, pixel size and axes that hold for a plane. Planes keep their numbers."""
        return replace(self.locate(plane)[0], parts=self.parts, file=self.file) if self.parts else self

    def indices_of(self, plane: int) -> dict[str, int]:
        """A plane's index along each axis but the channels, by the axis's name."""
        part, within = self.locate(plane)
        return named.indices_of(part.axes, within)

    def stored_indices(self, plane: int) -> list[Index]:
        """The index along `axes` of each channel of a plane."""
        indices, channels = self.indices_of(plane), self.axis(CHANNEL)
        return [
            tuple(indices.get(axis.name, channel) for axis in self.axes)
            for channel in range(channels.length if channels else 1)
        ]

    def plane_at(self, position: Position) -> int:
        return named.plane_at(self.axes, position)

    def position_of(self, plane: int) -> Position:
        if self.parts or plane >= self.planes or not self.axes:
            return Position(page=plane * self.channels // (self.samples or 1), indices=(plane,))
        return named.position_of(self.axes, plane)

    def seconds_at(self, plane: int) -> float | None:
        """A plane's time, if the header tells."""
        part = self.part_at(plane)
        return part._coordinate(TIME, self.indices_of(plane).get(TIME, 0), part.seconds, "s")

    def depth_at(self, plane: int) -> float | None:
        """A plane's place across the slices in `unit`, if the header tells."""
        part = self.part_at(plane)
        return part._coordinate(SLICE, self.indices_of(plane).get(SLICE, 0), part.depths, part.unit)

    # Pixels

    @property
    def is_lazy(self) -> bool:
        """Whether planes are too large for memory, and so are read as a `LazyPlane`."""
        return math.prod(self.size or ()) > limits.PLANE_PIXELS and isinstance(self.pixels, RegionPixels)

    def read(self, plane: int = 0) -> np.ndarray:
        """One plane as a picture: (rows, columns), or (rows, columns, 3) with any channels as colours."""
        picture = as_picture(self.read_channels(plane))
        return picture if isinstance(picture, LazyPlane) else np.require(picture, requirements=["C", "W"])

    def read_channels(self, plane: int = 0) -> np.ndarray:
        """(rows, columns, channels) to search: calibrated, with white high and without alpha."""
        return next(read_planes(self, [plane]))

    def read_values(self, plane: int = 0) -> np.ndarray:
        """(rows, columns, channels) to measure: calibrated, and never inverted."""
        return next(read_planes(self, [plane], invert=False))

    def holding(self, plane: int) -> "Image":
        """With one plane in memory and no other, to send to a process that cannot read the rest."""
        if self.is_lazy:
            return self
        indices = self.stored_indices(plane)
        return replace(self, pixels=HeldPixels(dict(zip(indices, read_stored(self, indices), strict=True))))

    # Variants

    def with_spacing(self, spacing: tuple[float, float] | None, unit: str, source: str) -> "Image":
        """With another pixel size. A size in pixels is none."""
        unit = unit_symbol(unit)
        if spacing is None or unit == PIXELS:
            spacing, unit, source = None, PIXELS, ""
        factor = conversion_factor(self.unit, unit) if self.depths else None
        depths = tuple(depth * factor for depth in self.depths) if factor else ()
        parts = tuple(part.with_spacing(spacing, unit, source) for part in self.parts)
        note = self.geometry_note if self.spacing or not spacing else ""  # the note is about the missing size
        sizes: dict[str, Any] = {"spacing": spacing, "unit": unit, "spacing_source": source, "depths": depths}
        return replace(self, **sizes, geometry_note=note, parts=parts)

    def without_spacing(self, reason: str) -> "Image":
        """To be measured in pixels, since its pixel size is in doubt."""
        return replace(self.with_spacing(None, PIXELS, ""), geometry_note=reason)

    def with_channels_as_planes(self) -> "Image":
        """Where channels do not fit into one picture, with a whole stack of planes for each in turn."""
        parts = tuple(part.with_channels_as_planes() for part in self.parts)
        if self.channels <= 4:
            return replace(self, parts=parts)
        axes = tuple(replace(one, name=CHANNEL_PLANES) if one.name == CHANNEL else one for one in self.axes)
        return replace(self, axes=axes, channel_names=(), parts=parts)

    def completed_by(self, other: "Image") -> "Image":
        """With the name, size and turn of `other` where this has none.

        It takes the other's pixel size if it has none, or if that one was measured and corrects its header.
        """
        known = replace(self, name=self.name or other.name, size=self.size or other.size)
        if not self.name and known.size == other.size:  # bare pixels do not show that they were turned
            known = replace(known, orientation=max(self.orientation, other.orientation))
        if other.spacing is None or (self.spacing and not _corrects(other, self)):
            return known
        return known.with_spacing(other.spacing, other.unit, other.spacing_source)

    def __repr__(self) -> str:
        axes = "".join(f", {axis.name}={axis.length}" for axis in self.axes)
        spacing = f", spacing={self.spacing} {self.unit}" if self.spacing else ""
        return f"Image({self.name!r}, size={self.size}, planes={self.planes}{axes}{spacing})"

    def locate(self, plane: int) -> tuple["Image", int]:
        """The part that holds a plane, and the plane's number within it."""
        within = plane
        for part in self.parts or (self,):
            if 0 <= within < part.planes:
                return part, within
            within -= part.planes
        raise AamError(f"{self.path}: there is no plane {plane}; it has {self.planes}, counted from 0.")

    def _coordinate(self, name: str, index: int, listed: tuple[float, ...], unit: str) -> float | None:
        if listed:
            return listed[index]
        axis = self.axis(name)
        factor = conversion_factor(axis.unit, unit) if axis and axis.step else None
        return index * axis.step * factor if axis and axis.step and factor else None


def _corrects(stated: Image, image: Image) -> bool:
    """Whether a pixel size that someone measured differs from the header's, in whichever unit it may be."""
    if image.spacing_source != HEADER or stated.spacing_source == HEADER:
        return False
    units = ("nm", "µm", "mm", "cm", "m", "inch", image.unit) if stated.unit == UNNAMED else (stated.unit,)
    sizes = (np.multiply(stated.spacing or 0, conversion_factor(unit, image.unit) or 0) for unit in units)
    return not any(np.allclose(size, image.spacing or 0, rtol=_SAME_SIZE, atol=0) for size in sizes)


def valid_spacing(row: Any, column: Any) -> tuple[float, float] | None:
    """A pixel size from a header's two values, or None if they are no positive numbers."""
    down, across = positive(row), positive(column)
    return (down, across) if down and across else None
