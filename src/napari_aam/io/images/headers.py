"""What the readers of all formats do with a header's values, any of which may be absent or unusable."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_aam.io.images.axes import TIME
from napari_aam.io.images.image import HEADER, Image, valid_spacing
from napari_aam.io.images.units import conversion_factor, positive, unit_symbol


def with_header_spacing(image: Image, row: Any, column: Any, unit: str, row_unit: str = "") -> Image:
    """With the pixel size that a header states, if it is usable. The rows may have a unit of their own."""
    spacing = valid_spacing(row, column)
    factor = conversion_factor(row_unit or unit, unit)
    spacing = (spacing[0] * factor, spacing[1]) if spacing and factor else None
    return image.with_spacing(spacing, unit, HEADER)


def joined(parts: Sequence[Image]) -> Image:
    """The images of one file as one, which has the first's size and axes."""
    return parts[0] if len(parts) == 1 else replace(parts[0], parts=tuple(parts))


def with_step(image: Image, name: str, step: Any, unit: str) -> Image:
    """With the distance between the entries of one axis, if it has that axis and the step is usable."""
    if (step := positive(step)) is None:
        return image
    axes = (
        replace(one, step=step, unit=unit_symbol(unit)) if one.name == name else one for one in image.axes
    )
    return replace(image, axes=tuple(axes))


def affine_rows(matrix: np.ndarray) -> tuple[tuple[float, ...], ...]:
    """A matrix as `Image.affine` holds it."""
    return tuple(map(tuple, matrix.tolist()))


def with_times(image: Image, seconds: Sequence[float]) -> Image:
    """With the moment of each time point, if there is one for each."""
    axis = image.axis(TIME)
    is_listed = axis is not None and len(set(seconds)) == axis.length
    return replace(image, seconds=tuple(one - seconds[0] for one in seconds)) if is_listed else image


def with_channel_names(image: Image, names: Sequence[str | None]) -> Image:
    """With the channels' names, if there is one for each."""
    known = tuple(name for name in names if name)
    return replace(image, channel_names=known) if len(known) == len(names) == image.channels else image
