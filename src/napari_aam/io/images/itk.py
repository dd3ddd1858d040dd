"""NRRD and MetaImage (MHA, MHD), through SimpleITK, which gives their geometry in LPS."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from napari_aam.io import limits
from napari_aam.io.images.axes import SLICE, TIME, Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.units import conversion_factor
from napari_aam.io.images.whole_files import WholeFilePixels, with_affine

_HEADER_BYTES = 1 << 16
_PLACED = re.compile(rb"^(space *:|TransformMatrix|Orientation|Rotation)", re.MULTILINE)
_SIZED = re.compile(rb"^(space directions|spacings|ElementSpacing|ElementSize)", re.MULTILINE)
_UNIT = re.compile(rb'^(?:space )?units: *(?:"" +)?"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class _Owner:
    """Lets NumPy use an ITK image's memory, and keeps that image alive as long as the array."""

    image: Any

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return SimpleITK.GetArrayViewFromImage(self.image).__array_interface__


def open_itk(file: Path) -> Image:
    reader = _reader(file)
    lengths, dimensions = reader.GetSize(), reader.GetDimension()
    axes = [
        Axis(name, length) for name, length in zip((SLICE, TIME), lengths[2:], strict=False) if length > 1
    ]
    samples = reader.GetNumberOfComponents()
    is_bytes = reader.GetPixelID() == SimpleITK.sitkVectorUInt8
    samples, colour = (3, True) if is_bytes and samples in (3, 4) else (samples, False)
    image = Image(size=(lengths[1], lengths[0]), axes=tuple(axes[::-1]), samples=samples, colour=colour)
    # ITK fills in what the header lacks, so only its text tells whether a size or an orientation is stated.
    with file.open("rb") as stream:
        header = re.split(rb"\r?\n\r?\n|\nElementDataFile", stream.read(_HEADER_BYTES))[0]
    is_converted_photo = not axes and reader.GetSpacing()[:2] == (1, 1)  # ITK writes 1 for "unknown"
    if _SIZED.search(header) and not is_converted_photo:
        spatial, affine = min(dimensions, 3), np.eye(4)
        directions = np.reshape(reader.GetDirection(), (dimensions, dimensions)) * reader.GetSpacing()
        affine[:spatial, :spatial] = directions[:spatial, :spatial]
        affine[:spatial, 3] = reader.GetOrigin()[:spatial]
        unit = _UNIT.search(header)
        affine[:3] *= (unit and conversion_factor(unit[1].decode(errors="replace"), "mm")) or 1
        image = with_affine(image, affine, bool(_PLACED.search(header)))
    return replace(image, pixels=WholeFilePixels(file, _load, image))


def _reader(file: Path) -> Any:
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if file.suffix.lower() in (".nrrd", ".nhdr") else "MetaImageIO")
    reader.SetFileName(str(file))
    reader.ReadImageInformation()
    return reader


def _load(file: Path) -> np.ndarray:
    reader = _reader(file)
    value_bytes = SimpleITK.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    size = math.prod(reader.GetSize()) * reader.GetNumberOfComponents() * value_bytes
    limits.check_limit(size, limits.IMAGE_BYTES, "bytes of pixels", "Crop it, or save it as .nii.")
    return np.asarray(_Owner(reader.Execute()))
