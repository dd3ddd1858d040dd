"""The pixel size, steps and value calibration of a TIFF: from OME, ImageJ, LSM or the resolution tags."""

import re
from dataclasses import replace
from itertools import count, takewhile
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_aam.io.images.axes import SLICE, TIME
from napari_aam.io.images.headers import with_channel_names, with_header_spacing, with_step, with_times
from napari_aam.io.images.image import Image
from napari_aam.io.images.values import IMAGEJ_CURVES, ImageJCurve, OpticalDensity, ValueCalibration

_FINEST_PRINT = 1200  # dots per inch; up to here, a resolution may be a screen's or a printer's
_SCREENS = (60, 100)  # dots per inch
_PRINT_RESOLUTIONS = (
    100,
    120,
    144,
    150,
    180,
    200,
    220,
    240,
    300,
    330,
    350,
    360,
    400,
    500,
    600,
    720,
    800,
    1200,
)
_OPTICAL_DENSITY = 21  # ImageJ's number for that curve


def ome_images(tiff: tifffile.TiffFile) -> dict[int, ElementTree.Element]:
    """The OME Pixels element of each series, by the series' `id`."""
    if not tiff.ome_metadata or tiff.series[0].kind != "ome":
        return {}
    root = ElementTree.fromstring(tiff.ome_metadata)
    every = root.findall("{*}Image/{*}Pixels")
    if len(every) != len(tiff.series):  # the others lie in other files of the set
        ours = root.get("UUID")
        every = [
            one for one in every if any(uuid.text == ours for uuid in one.findall(".//{*}UUID"))
        ] or every
    return {id(series): pixels for series, pixels in zip(tiff.series, every, strict=False)}


def with_metadata(
    image: Image, tiff: tifffile.TiffFile, page: tifffile.TiffPage, ome: ElementTree.Element | None
) -> Image:
    if ome is not None:
        return _with_ome(image, ome)
    if tiff.lsm_metadata:
        return _with_lsm(image, tiff.lsm_metadata)
    if tiff.imagej_metadata:
        image = replace(image, calibration=_imagej_calibration(tiff.imagej_metadata, page, image))
        image = with_step(image, TIME, *_imagej_interval(tiff.imagej_metadata))
        if "unit" in tiff.imagej_metadata:
            return _with_imagej_sizes(image, tiff.imagej_metadata, page)
    return _with_resolution(image, page)


def _with_ome(image: Image, pixels: ElementTree.Element) -> Image:
    """Each size has its own unit, which is µm unless stated."""
    width, unit = pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "µm")
    height, height_unit = pixels.get("PhysicalSizeY"), pixels.get("PhysicalSizeYUnit", "µm")
    image = with_header_spacing(image, height or width, width, unit, height_unit if height else unit)
    image = with_step(image, SLICE, pixels.get("PhysicalSizeZ"), pixels.get("PhysicalSizeZUnit", "µm"))
    image = with_step(image, TIME, pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return with_channel_names(image, [channel.get("Name") for channel in pixels.findall("{*}Channel")])


def _with_lsm(image: Image, about: dict[str, Any]) -> Image:
    """Zeiss states sizes in metres and times in seconds."""
    depth, height, width = (float(f"{about[f'VoxelSize{axis}'] * 1e6:.12g}") for axis in "ZYX")
    image = with_header_spacing(image, height, width, "µm")
    if about["DimensionZ"] > 1:
        image = with_step(image, SLICE, depth, "µm")
    image = with_step(image, TIME, about.get("TimeIntervall"), "s")
    image = with_times(image, [float(stamp) for stamp in about.get("TimeStamps", ())])
    return with_channel_names(image, about.get("ChannelColors", {}).get("ColorNames", ()))


def _with_imagej_sizes(image: Image, about: dict[str, Any], page: tifffile.TiffPage) -> Image:
    unit, row_unit, slice_unit = (
        _unescaped(about.get(key) or about["unit"]) for key in ("unit", "yunit", "zunit")
    )
    across, down = page.get_resolution()
    if not (across and down):
        return image
    # ImageJ reads a resolution per centimetre as such if the unit is "um".
    scale = 1e4 if about["unit"] == "um" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER else 1
    image = with_header_spacing(image, scale / down, scale / across, unit, row_unit)
    depth = about.get("spacing", 1)  # ImageJ leaves out a slice distance of 1
    return (
        with_step(image, SLICE, abs(depth), slice_unit)
        if image.spacing and not isinstance(depth, str)
        else image
    )


def _imagej_interval(about: dict[str, Any]) -> tuple[Any, str]:
    return about.get("finterval"), _unescaped(about.get("tunit", "s"))


def _imagej_calibration(
    about: dict[str, Any], page: tifffile.TiffPage, image: Image
) -> ValueCalibration | None:
    """ImageJ calibrates 8-bit and 16-bit grey images that have a value unit."""
    if "vunit" not in about or image.colour or page.bitspersample > 16:
        return None
    keys = takewhile(about.__contains__, (f"c{number}" for number in count()))
    coefficients = tuple(float(about[key]) for key in keys)
    if about.get("cf") == _OPTICAL_DENSITY and page.bitspersample == 8:
        table = page.colormap
        is_inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE
        return OpticalDensity(is_inverted or (table is not None and table[0, 0] > table[0, -1]))
    if about.get("cf", 0) in IMAGEJ_CURVES and len(coefficients) > 1:
        return ImageJCurve(about.get("cf", 0), coefficients, about.get("zeroclip") is True)
    return None


def _with_resolution(image: Image, page: tifffile.TiffPage) -> Image:
    """The resolution tags, unless they hold what a screen or a printer has."""
    if page.resolutionunit == tifffile.RESUNIT.NONE or not all(page.get_resolution()):
        return image
    across, down = page.get_resolution(tifffile.RESUNIT.MILLIMETER)
    dots_per_inch = across * 25.4
    is_print = page.resolutionunit == tifffile.RESUNIT.INCH and dots_per_inch < _FINEST_PRINT + 1
    # Programs that state a print resolution in centimetres may round it to whole dots.
    is_print |= bool(np.isclose(dots_per_inch, _PRINT_RESOLUTIONS, rtol=0.002).any())
    if is_print or _SCREENS[0] < dots_per_inch < _SCREENS[1]:
        return image
    return with_header_spacing(image, 1 / down, 1 / across, "mm")


def _unescaped(text: object) -> str:
    """ImageJ's description is a Java properties file, which spells µ as an escape."""
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), str(text))
