"""Arrays, lazy ones too, as images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.axes import Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index
from napari_aam.io.images.units import PIXELS, UNNAMED


@dataclass(frozen=True, eq=False)
class ArrayPixels:
    array: Any = field(repr=False)

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        return (np.asarray(self.array[index] if index else self.array) for index in indices)


@dataclass(frozen=True, eq=False)
class _OnePlane:
    """Pixels, or a function that reads them. The last of two or four channels is alpha if it is opaque."""

    source: Any = field(repr=False)

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        pixels = np.asarray(self.source() if callable(self.source) else self.source)
        if pixels.ndim not in (2, 3):
            raise AamError(f"Expected one plane, but the array has shape {pixels.shape}.")
        if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
            opaque = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1
            pixels = pixels[..., :-1] if (pixels[..., -1] == opaque).all() else pixels
        yield pixels


def from_array(
    array: Any,
    name: str = "",
    spacing: tuple[float, float] | None = None,
    unit: str = PIXELS,
    *,
    axes: Sequence[str] = (),
    rgb: bool = False,
) -> Image:
    """An array whose last axes are rows, columns and, if `rgb`, colours. `axes` names those before them."""
    image = of_shape(array.shape[:-1] if rgb else array.shape, name, axes)
    return Image(
        name, image.size, axes=image.axes, samples=3 if rgb else 1, colour=rgb, pixels=ArrayPixels(array)
    ).with_spacing(spacing, UNNAMED if unit == PIXELS else unit, "given")


def from_plane(
    pixels: np.ndarray | Callable[[], np.ndarray],
    name: str = "",
    spacing: tuple[float, float] | None = None,
    unit: str = PIXELS,
) -> Image:
    """(rows, columns) or (rows, columns, channels), or a function that reads such a plane."""
    image = Image(name, samples=None, colour=True, pixels=_OnePlane(pixels))
    return image.with_spacing(spacing, UNNAMED if unit == PIXELS else unit, "given")


def of_shape(shape: Sequence[int], name: str = "", axes: Sequence[str] = ()) -> Image:
    """An image without pixels, from (..., rows, columns). Axes without a name are called as in napari."""
    if len(shape) < 2 or min(shape) < 1:
        raise AamError(f"An image has rows and columns, but this one has shape {tuple(shape)}.")
    *lengths, rows, columns = map(int, shape)
    names = axes or [""] * len(lengths)
    leading = (Axis(names[at] or f"axis-{at}", length) for at, length in enumerate(lengths))
    return Image(name, (rows, columns), axes=tuple(leading))
