"""PNG, JPEG, BMP and the like, turned upright by their EXIF orientation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import orientation_code, turned_size, upright_pixels
from napari_aam.io.images.pixels import Index

_KINDS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "TIFF")
_PNG_BIT_DEPTH_AT = 24
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16L", "I;16B")


@dataclass(frozen=True)
class _PhotoPixels:
    file: Path
    orientation: int

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        with _open(self.file) as photo:
            yield upright_pixels(_decoded(self.file, photo), self.orientation)


def open_photo(file: Path) -> Image:
    with _open(file) as photo:
        # Asking a PNG for EXIF that its header lacks would decode all its pixels.
        code = photo.getexif().get(ExifTags.Base.Orientation) if "exif" in photo.info else 1
        orientation = orientation_code(code)
        size = turned_size((photo.height, photo.width), orientation)
        colour = PIL.Image.getmodebase(photo.mode) == "RGB"
        if photo.mode in ("P", "PA"):
            colour = _decoded(file, photo).shape[2] > 2
        elif photo.mode == "RGBA" and photo.format == "PNG":
            colour = _png_header(file)[1] != 4  # Pillow opens 16-bit grey with alpha as RGBA
    pixels = _PhotoPixels(file, orientation)
    return Image(size=size, samples=3 if colour else 1, colour=colour, orientation=orientation, pixels=pixels)


def _decoded(file: Path, photo: Any) -> np.ndarray:
    """The stored values. Pillow would cut 16-bit colour to 8 bits, and stretch 12-bit values to 16."""
    if photo.format == "PNG" and photo.mode in ("RGB", "RGBA", "LA") and _png_header(file)[0] == 16:
        import imagecodecs  # slow to import

        return imagecodecs.png_decode(file.read_bytes())
    if photo.format == "JPEG2000" and photo.mode in _PLAIN_MODES:
        import imagecodecs

        return imagecodecs.jpeg2k_decode(file.read_bytes())
    if photo.format == "PPM" and photo.mode in ("L", "I", "RGB"):
        return _netpbm(file, photo)
    if photo.mode in _PLAIN_MODES:
        return np.array(photo)
    if photo.mode == "1":
        return np.array(photo.convert("L"))
    pixels = np.array(photo.convert("RGBA" if photo.has_transparency_data else "RGB"))
    is_grey = photo.mode in ("P", "PA") and (pixels[..., 1:3] == pixels[..., :1]).all()
    return pixels[..., ::3] if is_grey else pixels


def _netpbm(file: Path, photo: Any) -> np.ndarray:
    """A PGM or PPM file's samples, which follow the header as text, bytes, or pairs of bytes."""
    [(decoder, _, start, arguments)] = photo.tile
    is_wide = photo.mode == "I" or (decoder != "raw" and arguments[-1] > 255)
    shape, body = (photo.height, photo.width, len(photo.getbands())), file.read_bytes()[start:]
    count = int(np.prod(shape))
    if decoder == "ppm_plain":
        words = [word for line in body.splitlines() for word in line.partition(b"#")[0].split()]
        return np.array(words[:count]).astype(np.uint16 if is_wide else np.uint8).reshape(shape)
    return np.frombuffer(body, ">u2" if is_wide else "u1", count).reshape(shape)


def _open(file: Path) -> PIL.Image.Image:
    try:
        return PIL.Image.open(file, formats=_KINDS)
    except PIL.Image.DecompressionBombError as error:
        raise AamError(
            f"it is past the limit of {limits.PLANE_PIXELS:,} pixels in a plane. Crop or reduce it."
        ) from error


def _png_header(file: Path) -> bytes:
    """The bit depth and the colour type."""
    with file.open("rb") as stream:
        return stream.read(_PNG_BIT_DEPTH_AT + 2)[-2:]
