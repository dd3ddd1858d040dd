"""The calibration that ImageJ gives an image, which its Results table is measured in.

It differs from ours: ImageJ also believes a printer's resolution, keeps y in a unit of its own, and
may have another origin or an inverted y axis. The rules are those of its TiffDecoder and FileOpener.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from napari_aam.io.files import file_stamp
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.pixels import decoding

_NO_UNIT, _INCH, _CENTIMETRE = 1, 2, 3  # TIFF's ResolutionUnit
_SCREEN_DPI = 72  # the one resolution that ImageJ does not believe
_FINEST_CENTIMETRES = 1e-4  # from this pixel width down, ImageJ shows micrometres


@dataclass(frozen=True)
class ImagejCalibration:
    """A pixel's size, and the origin in pixels, both as (y, x)."""

    pixel: tuple[float, float] = (1.0, 1.0)
    origin: tuple[float, float] = (0.0, 0.0)
    inverted_y: bool = False

    def to_pixels(self, points: np.ndarray, rows: int) -> np.ndarray:
        """Measured (Y, X) as (row, column) in an image of this many rows."""
        if not self.inverted_y:
            return points / self.pixel + self.origin
        return points / self.pixel * (-1, 1) + (self.origin[0] or rows - 1, self.origin[1])


def imagej_calibration(image: Image) -> ImagejCalibration:
    """From a TIFF's tags. Other files, and OME-TIFFs without such tags, have the pixel size that we read."""
    if image.file and image.file.suffix.lower() in (".tif", ".tiff"):
        with decoding(image.file):
            stated = _from_tiff(image.file, file_stamp(image.file))
        if stated != ImagejCalibration():
            return stated
    return ImagejCalibration(image.spacing or (1.0, 1.0))


@lru_cache(maxsize=4)  # a table may have thousands of specimens on one stack
def _from_tiff(file: Path, _stamp: object) -> ImagejCalibration:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page, described = tiff.pages.first, tiff.imagej_metadata or {}
        unit, (across, down) = page.tags.valueof("ResolutionUnit"), page.get_resolution()
    per_unit = valid_spacing(down, across)
    is_believed = unit in (_NO_UNIT, _CENTIMETRE) or (unit == _INCH and across != _SCREEN_DPI)
    pixel = (
        1 / np.array(per_unit) if per_unit and (is_believed or (described and unit != _INCH)) else np.ones(2)
    )
    if unit == _CENTIMETRE and (
        described.get("unit") == "um"
        or (described.get("unit", "cm") == "cm" and pixel[1] <= _FINEST_CENTIMETRES)
    ):
        pixel *= 10_000
    origin = float(described.get("yorigin", 0)), float(described.get("xorigin", 0))
    return ImagejCalibration((float(pixel[0]), float(pixel[1])), origin, described.get("inverty") is True)
