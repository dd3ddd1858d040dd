"""Arrays, lazy ones too, as images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.axes import CHANNEL, Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index, RegionPixels, decoding
from napari_aam.io.images.units import PIXELS, UNNAMED

_LEVEL_ROUNDING = 1.02  # factor by which a level's reduction may be off, its size being a whole number


@dataclass(frozen=True, eq=False)
class ArrayPixels:
    """`levels` holds the array, and then any reduced copies of it from fine to coarse."""

    levels: Sequence[Any] = field(repr=False)

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        return (np.asarray(self.levels[0][index] if index else self.levels[0]) for index in indices)

    def read_region(self, index: Index, rows: slice, columns: slice) -> np.ndarray:
        """From the coarsest level that is fine enough for the slices' steps."""
        finest, at = self.levels[0], len(index)
        wanted = [np.arange(*one.indices(finest.shape[at + n])) for n, one in enumerate((rows, columns))]
        steps = np.array([rows.step or 1, columns.step or 1])

        def reduction(level: Any) -> np.ndarray:
            return np.divide(finest.shape[at : at + 2], level.shape[at : at + 2])

        level = [one for one in self.levels if (reduction(one) <= steps * _LEVEL_ROUNDING).all()][-1]
        if level is finest or not all(map(len, wanted)):
            return np.asarray(finest[*index, rows, columns])
        leading = [
            i * small // full for i, small, full in zip(index, level.shape, finest.shape, strict=False)
        ]
        # A level's size is rounded, so a reduction that is nearly a whole number is that number.
        factors = [round(f) if abs(f / round(f) - 1) < _LEVEL_ROUNDING - 1 else f for f in reduction(level)]
        down, across = (
            np.minimum(places // factor, length - 1).astype(int)
            for places, factor, length in zip(wanted, factors, level.shape[at:], strict=False)
        )
        strides = np.maximum(steps // np.ceil(factors), 1).astype(int)
        region = [
            slice(one[0], one[-1] + 1, stride) for one, stride in zip((down, across), strides, strict=True)
        ]
        pixels = np.asarray(level[*leading, *region])
        return pixels[(down - down[0]) // strides[0]][:, (across - across[0]) // strides[1]]


@dataclass(frozen=True, eq=False)
class _ArraysAsChannels:
    arrays: Sequence[Any]

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        return map(np.dstack, zip(*(array.read(indices) for array in self.arrays), strict=True))

    def read_region(self, index: Index, rows: slice, columns: slice) -> np.ndarray:
        return np.dstack([array.read_region(index, rows, columns) for array in self.arrays])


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


@dataclass(frozen=True, eq=False)
class _PlaneOf:
    image: Image
    stored: list[Index]  # of each channel

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        assert self.image.pixels is not None
        with decoding(self.image.file):
            yield from self.image.pixels.read([self.stored[sum(index)] for index in indices])

    def read_region(self, index: Index, rows: slice, columns: slice) -> np.ndarray:
        assert isinstance(self.image.pixels, RegionPixels)
        return self.image.pixels.read_region(self.stored[sum(index)], rows, columns)


def one_plane(image: Image, plane: int, name: str) -> Image:
    """A plane of a stack, still unread, as an image of its own."""
    part, within = image.locate(plane)
    axes = tuple(axis for axis in part.axes if axis.name == CHANNEL)
    pixels = _PlaneOf(part, part.stored_indices(within))
    return replace(part, name=name, axes=axes, seconds=(), depths=(), file=None, pixels=pixels)


def from_array(
    array: Any,
    name: str = "",
    spacing: tuple[float, float] | None = None,
    unit: str = PIXELS,
    *,
    axes: Sequence[str] = (),
    rgb: bool = False,
    reduced: Sequence[Any] = (),
) -> Image:
    """An array whose last axes are rows, columns and, if `rgb`, colours.

    `axes` names the axes before those. `reduced` holds the further levels of a multiscale image.
    """
    image = of_shape(array.shape[:-1] if rgb else array.shape, name, axes)
    return Image(
        name,
        image.size,
        axes=image.axes,
        samples=3 if rgb else 1,
        colour=rgb,
        pixels=ArrayPixels([array, *reduced]),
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


def as_channels(images: Sequence[Image]) -> Image:
    """Grey images of arrays as the channels of one, which has the first's name and pixel size."""
    first = images[0]
    shapes = {(*(axis.length for axis in image.axes), image.size, image.channels) for image in images}
    if len(shapes) > 1 or first.channels > 1:
        raise AamError("To be the channels of one image, layers must be grey and have the same shape.")
    pixels = _ArraysAsChannels([image.pixels for image in images])
    names = tuple(image.name for image in images)
    return replace(first, samples=len(images), channel_names=names, pixels=pixels)


def of_shape(shape: Sequence[int], name: str = "", axes: Sequence[str] = ()) -> Image:
    """An image without pixels, from (..., rows, columns). Axes without a name are called as in napari."""
    if len(shape) < 2 or min(shape) < 1:
        raise AamError(f"An image has rows and columns, but this one has shape {tuple(shape)}.")
    *lengths, rows, columns = map(int, shape)
    names = axes or [""] * len(lengths)
    leading = (Axis(names[at] or f"axis-{at}", length) for at, length in enumerate(lengths))
    return Image(name, (rows, columns), axes=tuple(leading))
