"""TIFF, ImageJ hyperstacks and OME-TIFF: their series, axes and pixels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images.axes import AXIS_OF_LETTER, CHANNEL, SLICE, Axis
from napari_aam.io.images.headers import joined
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import orientation_code
from napari_aam.io.images.pixels import Index
from napari_aam.io.images.tiff_metadata import ome_images, with_metadata

_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED)
_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview")  # what slide scanners call them
_ORIENTATION_TAG = 274
_PREVIEW_SHARE = 1 / 4  # of the largest page's pixels, below which an unmarked page is a preview


@dataclass(frozen=True, eq=False)
class _TiffPixels:
    """Where the pixels are, so that a plane is read without going through the whole stack's metadata.

    `numbers` (axes..., samples) numbers the stored grey 2D arrays. `pages` holds the offset of each page's
    directory, or is empty if the pages' bare pixels follow one another from `start`.
    """

    file: Path
    numbers: np.ndarray
    first_page: int
    pages: np.ndarray
    start: int | None
    palette: np.ndarray | None

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        with tifffile.TiffFile(self.file, is_ome=False) as tiff:
            first = _page_at(tiff, self.first_page)
            limits.check_limit(first.nbytes, limits.IMAGE_BYTES, "bytes in a page", "Crop or reduce it.")
            per_page = first.size // (first.imagelength * first.imagewidth)
            loaded: dict[int, np.ndarray] = {}
            for index in indices:
                wanted = self.numbers[index].tolist()
                loaded = {
                    page: loaded[page] if page in loaded else self._page(tiff, first, page)
                    for page in {at // per_page for at in wanted}
                }
                pixels = np.stack([loaded[at // per_page][at % per_page] for at in wanted], axis=-1)
                if first.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[-1] == 4:
                    light, top = np.invert(pixels), np.iinfo(pixels.dtype).max
                    pixels = (light[..., :3] * (light[..., 3:] / top)).astype(pixels.dtype)
                yield pixels if self.palette is None else self.palette[pixels[..., 0].astype(np.uint8)]

    def _page(self, tiff: tifffile.TiffFile, first: tifffile.TiffPage, number: int) -> np.ndarray:
        """(grey arrays, rows, columns) of one stored page."""
        if self.start:
            kind = np.dtype(first.dtype).newbyteorder(tiff.byteorder)
            pixels = tiff.filehandle.read_array(kind, first.size, self.start + number * first.nbytes)
        else:
            # An LSM file's tags misstate where its pixels are, which tifffile mends in its own list of pages.
            page = tiff.pages[2 * number] if tiff.is_lsm else _page_at(tiff, int(self.pages[number]))
            if page.shaped != first.shaped:
                raise AamError("its planes differ in size. Save each as an image of its own.")
            pixels = page.asarray()
        size = first.imagelength, first.imagewidth
        return np.moveaxis(pixels.reshape(first.shaped), -1, 2).reshape(-1, *size)


def open_tiff(file: Path) -> Image:
    # Each file of a multi-file OME set is an image of its own, or a folder would repeat the set many times.
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        described = ome_images(tiff)
        groups = _image_series(tiff)
        parts = [
            with_metadata(_image_of(file, tiff, group), tiff, group[0].keyframe, described.get(id(group[0])))
            for group in groups
        ]
    return joined(parts)


def _image_series(tiff: tifffile.TiffFile) -> list[list[tifffile.TiffPageSeries]]:
    """The series of each image, previews left out. Those like the first come first."""
    if not tiff.series:
        raise AamError("the TIFF file holds no image. Export it again.")
    largest = max(_pixel_count(one) for one in tiff.series)
    found = [one for one in tiff.series if not _is_preview(one, largest)] or tiff.series[:1]
    is_like_first = [(one.shape, one.dtype) == (found[0].shape, found[0].dtype) for one in found]
    alike = [one for one, like in zip(found, is_like_first, strict=True) if like]
    others = [[one] for one, like in zip(found, is_like_first, strict=True) if not like]
    # Programs that append the planes of a stack one by one make a series of each.
    is_one_stack = not tiff.is_ome and len(found[0].shape) == len(found[0].keyframe.shape)
    return ([alike] if is_one_stack else [[one] for one in alike]) + others


def _pixel_count(series: tifffile.TiffPageSeries) -> int:
    return series.keyframe.imagelength * series.keyframe.imagewidth


def _is_preview(series: tifffile.TiffPageSeries, largest: int) -> bool:
    page, name = series.keyframe, series.name.lower().removesuffix(" image")
    if page.is_mask or name in _SIDE_PICTURES or (page.is_reduced and _pixel_count(series) < largest):
        return True
    is_unmarked = series.kind not in ("ome", "shaped") and not page.is_multipage
    return is_unmarked and _pixel_count(series) <= _PREVIEW_SHARE * largest


def _image_of(file: Path, tiff: tifffile.TiffFile, group: list[tifffile.TiffPageSeries]) -> Image:
    series, page = group[0], group[0].keyframe
    letters, lengths = series.axes, series.shape
    if "Y" not in letters or "X" not in letters:
        letters, lengths = series.get_axes(False), series.get_shape(False)
    size = lengths[letters.index("Y")], lengths[letters.index("X")]
    stored = [
        ("I", len(group)),
        *(pair for pair in zip(letters, lengths, strict=True) if pair[0] not in "YX"),
    ]
    stored = [(letter, length) for letter, length in stored if length > 1]
    if letters == "SYX" and lengths[0] == 4 and tiff.is_shaped:  # how tifffile saves any four planes
        stored[-1] = ("Q", 4)
    counts = [length for _, length in stored]
    limits.check_limit(math.prod(counts), 4 * limits.PLANES, "slices", "Split the stack.")
    numbers = np.arange(math.prod(counts)).reshape(counts)
    samples = dict(stored).get("S", 1)
    colour = page.photometric in _COLOUR and samples in (3, 4)
    has_alpha = samples == 2 and any(page.extrasamples)
    if samples > 1 and (colour or has_alpha):
        at = stored.index(("S", samples))
        numbers, stored = np.moveaxis(numbers, at, -1), stored[:at] + stored[at + 1 :]
    else:
        numbers = numbers[..., None]
    start = series.dataoffset if len(group) == 1 else None
    pages = [] if start else [one.offset if one else 0 for each in group for one in each]
    palette = _palette(page)
    colour = colour or palette is not None
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE and np.dtype(page.dtype).kind in "bu"
    image = Image(
        size=size,
        axes=_axes(stored),
        samples=3 if colour else 1,
        colour=colour,
        ignored_orientation=orientation_code(page.tags.valueof(_ORIENTATION_TAG)),
        pixels=_TiffPixels(file, numbers, page.offset, np.array(pages), start, palette),
    )
    # ImageJ's look-up tables are for display only.
    return (
        replace(image, inverted_about=2**page.bitspersample - 1)
        if is_inverted and not page.is_imagej
        else image
    )


def _axes(stored: list[tuple[str, int]]) -> tuple[Axis, ...]:
    """Samples that are no colours are channels, and the pages of a plain stack are slices."""
    names = [AXIS_OF_LETTER.get(letter, "") for letter, _ in stored]
    for at, (letter, _) in enumerate(stored):
        if letter == "S" and CHANNEL not in names:
            names[at] = CHANNEL
    if [name for name in names if name != CHANNEL] == [""]:
        names[names.index("")] = SLICE
    return tuple(Axis(names[at] or f"axis-{at}", length) for at, (_, length) in enumerate(stored))


def _palette(page: tifffile.TiffPage) -> np.ndarray | None:
    """The colours of an 8-bit palette, unless they are greys or only a table for display."""
    if page.is_imagej or page.is_lsm or page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    colours = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
    return colours if page.bitspersample <= 8 and np.ptp(colours, axis=1).any() else None


def _page_at(tiff: tifffile.TiffFile, offset: int) -> tifffile.TiffPage:
    if not offset:
        raise AamError("one of its planes is missing. Export it again.")
    tiff.filehandle.seek(offset)
    return tifffile.TiffPage(tiff, index=0)
