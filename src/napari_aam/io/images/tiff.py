"""TIFF, ImageJ hyperstacks and OME-TIFF. Two to four channels are read as colour; other axes are planes."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images.image import Image, valid_spacing

_MICROMETRES = {"micron", "microns", "um", "µm", "μm", "\\u00b5m"}
_FINEST_PRINT = 1200  # dots per inch; coarser resolutions in a plain TIFF are a screen's or a printer's


@dataclass(frozen=True)
class Layout:
    """Where the pixels are, so that a plane is read without going through the whole stack's metadata.

    `slices` (planes, channels) numbers the stored 2D slices. `pages` holds the offset of each page's
    directory, or is empty if the pages' bare pixels follow one another from `start`.
    """

    slices: np.ndarray
    first_page: int
    pages: np.ndarray
    start: int | None


def inspect(file: Path) -> tuple[Image, Layout]:
    # Each file of a multi-file OME set is an image of its own, or a folder would repeat the set many times.
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        series = _series(tiff)
        first = series[0]
        axes, sizes = first.axes, first.shape
        if "Y" not in axes or "X" not in axes:
            axes, sizes = first.get_axes(False), first.get_shape(False)
        size = sizes[axes.index("Y")], sizes[axes.index("X")]
        counts = [len(series), *(count for axis, count in zip(axes, sizes, strict=True) if axis not in "YX")]
        limits.check_limit(math.prod(counts), 4 * limits.PLANES, "slices", "Split the stack.")
        names = "I" + axes.replace("Y", "").replace("X", "")
        if axes == "SYX" and sizes[0] == 4 and tiff.is_shaped:  # how tifffile saves any four planes
            names = "IQ"
        slices, colour, times = _arranged(np.arange(math.prod(counts)).reshape(counts), names)
        start = first.dataoffset if len(series) == 1 else None
        pages = [] if start else [page.offset if page else 0 for one in series for page in one]
        layout = Layout(slices, first.keyframe.offset, np.array(pages), start)
        channels = slices.shape[1] if colour == "C" else 0
        return Image(file.name, size, *_pixel_size(tiff), len(slices), 1, times, channels), layout


def read(file: Path, info: Image, layout: Layout, planes: range) -> list[np.ndarray]:
    with tifffile.TiffFile(file, is_ome=False) as tiff:
        first = _page_at(tiff, layout.first_page)
        limits.check_limit(first.nbytes, limits.IMAGE_BYTES, "bytes in a page", "Crop or reduce it.")
        per_page = first.size // (first.imagelength * first.imagewidth)
        result = []
        loaded: dict[int, np.ndarray] = {}
        for wanted in layout.slices[planes].tolist():
            loaded = {
                number: loaded[number] if number in loaded else _slices_of_page(tiff, first, layout, number)
                for number in {at // per_page for at in wanted}
            }
            channels = [loaded[at // per_page][at % per_page] for at in wanted]
            result.append(_as_shown(np.stack(channels, axis=-1), first))
        return result


def _series(tiff: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """The first series and those like it: programs that append planes one by one make a series of each."""
    if not tiff.series:
        raise AamError("the TIFF file holds no image. Export it again.")
    first = tiff.series[0]
    return [one for one in tiff.series if (one.shape, one.dtype) == (first.shape, first.dtype)]


def _arranged(slices: np.ndarray, axes: str) -> tuple[np.ndarray, str, int]:
    """Slice numbers as (planes, channels), the axis that gave the channels, and the number of time points."""
    counts = dict(zip(axes, slices.shape, strict=True))
    colour = next((axis for axis in "SC" if 2 <= counts.get(axis, 1) <= 4), "")
    # Further channels come one whole stack after another, so that a ROI's slice lies in the first.
    ranks = [3 if axis == colour else {"I": -2, "C": -1, "T": 0}.get(axis, 1) for axis in axes]
    slices = slices.transpose(np.argsort(ranks, kind="stable")).reshape(-1, counts.get(colour, 1))
    return slices, colour, len(slices) // counts.get("Z", 1) if counts.get("T", 1) > 1 else 1


def _page_at(tiff: tifffile.TiffFile, offset: int) -> tifffile.TiffPage:
    if not offset:
        raise AamError("one of its planes is missing. Export it again.")
    tiff.filehandle.seek(offset)
    return tifffile.TiffPage(tiff, index=0)


def _slices_of_page(
    tiff: tifffile.TiffFile, first: tifffile.TiffPage, layout: Layout, number: int
) -> np.ndarray:
    """(slices, rows, columns) of one stored page."""
    if layout.start:
        kind = np.dtype(first.dtype).newbyteorder(tiff.byteorder)
        pixels = tiff.filehandle.read_array(kind, first.size, layout.start + number * first.nbytes)
    else:
        page = _page_at(tiff, int(layout.pages[number]))
        if page.shaped != first.shaped:
            raise AamError("its planes differ in size. Save each as an image of its own.")
        pixels = page.asarray()
    return np.moveaxis(pixels.reshape(first.shaped), -1, 2).reshape(-1, first.imagelength, first.imagewidth)


def _as_shown(pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    if page.photometric == tifffile.PHOTOMETRIC.SEPARATED and pixels.shape[-1] == 4:
        light = np.invert(pixels)
        return (light[..., :3] * (light[..., 3:] / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    if page.is_imagej:  # its look-up tables are for display: it measures the values as stored
        return pixels
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        if pixels.itemsize == 1 and np.ptp(colours, axis=1).any():
            return colours[pixels[..., 0].astype(np.uint8)]
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
        return (2**page.bitspersample - 1 - pixels).astype(pixels.dtype)
    return pixels


def _pixel_size(tiff: tifffile.TiffFile) -> tuple[tuple[float, float] | None, str]:
    page = tiff.pages.first
    across, down = page.get_resolution()
    spacing = valid_spacing(1 / down, 1 / across) if across and down else None
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        sizes = {} if pixels is None else pixels.attrib
        width = sizes.get("PhysicalSizeX")
        spacing = valid_spacing(sizes.get("PhysicalSizeY", width), width)
        unit = sizes.get("PhysicalSizeXUnit", "µm")
        if sizes.get("PhysicalSizeYUnit", unit) != unit:
            spacing = None
    elif tiff.imagej_metadata and "unit" in tiff.imagej_metadata:
        unit = str(tiff.imagej_metadata["unit"])
    elif spacing and page.resolutionunit != tifffile.RESUNIT.NONE:
        across, down = page.get_resolution(tifffile.RESUNIT.MILLIMETER)
        is_print = page.resolutionunit == tifffile.RESUNIT.INCH and across * 25.4 < _FINEST_PRINT + 1
        is_screen = 60 < across * 25.4 < 100
        spacing, unit = (None if is_print or is_screen else (1 / down, 1 / across)), "mm"
    else:
        return None, "px"
    if spacing is None or unit.lower() in ("", "pixel", "pixels", "px"):
        return None, "px"
    return spacing, "µm" if unit.lower() in _MICROMETRES else unit
