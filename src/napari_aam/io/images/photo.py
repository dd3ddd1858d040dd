"""PNG, JPEG, BMP and the like, turned upright by their EXIF orientation. An animation is a stack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images.axes import TIME, Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import orientation_code, turned_size, upright_pixels
from napari_aam.io.images.pixels import Index
from napari_aam.io.images.whole_files import WholeFilePixels

_KINDS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "TIFF")
_ANIMATED_KINDS = ("PNG", "GIF", "WEBP")  # the further pictures of a JPEG are previews or depth maps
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
        orientation = _orientation(photo)
        size = turned_size((photo.height, photo.width), orientation)
        if len(frames := _frames(photo)) > 1:
            # How long a frame is shown says nothing about when it was taken, so the axis has no step.
            return _animation(
                file, Image(size=size, axes=(Axis(TIME, len(frames)),), orientation=orientation)
            )
        colour = PIL.Image.getmodebase(photo.mode) == "RGB"
        if photo.mode in ("P", "PA"):
            colour = _decoded(file, photo).shape[2] > 2
        elif photo.mode == "RGBA" and photo.format == "PNG":
            colour = _png_header(file)[1] != 4  # Pillow opens 16-bit grey with alpha as RGBA
    pixels = _PhotoPixels(file, orientation)
    return Image(size=size, samples=3 if colour else 1, colour=colour, orientation=orientation, pixels=pixels)


def is_animated(file: Path) -> bool:
    """From the header alone."""
    with _open(file) as photo:
        return len(_frames(photo)) > 1


def _orientation(photo: Any) -> int:
    # Asking a PNG for EXIF that its header lacks would decode all its pixels.
    return orientation_code(photo.getexif().get(ExifTags.Base.Orientation) if "exif" in photo.info else 1)


def _frames(photo: Any) -> range:
    """An animated PNG may start with a poster, which is not one of its frames."""
    if photo.format not in _ANIMATED_KINDS:
        return range(1)
    return range(int(photo.info.get("default_image", False)), photo.n_frames)


def _animation(file: Path, image: Image) -> Image:
    pixels = WholeFilePixels(file, _load_frames, image)
    colour = next(pixels.read([(0,)])).shape[2] > 2
    return replace(image, samples=3 if colour else 1, colour=colour, pixels=pixels)


def _load_frames(file: Path) -> np.ndarray:
    """(frames, rows, columns, samples). Each frame is painted over the one before, so all are decoded."""
    with _open(file) as photo:
        if _is_deep_colour(file, photo):
            raise AamError("it is an animation in 16-bit colour. Save it as a TIFF stack.")
        frames, orientation, has_palette = _frames(photo), _orientation(photo), photo.mode == "P"
        mode = photo.mode if photo.mode in _PLAIN_MODES else "RGBA" if photo.has_transparency_data else "RGB"
        size = len(frames) * photo.width * photo.height * PIL.Image.getmodebands(mode)
        limits.check_limit(size, limits.IMAGE_BYTES, "bytes of pixels", "Save it as a TIFF stack.")
        planes = []
        for frame in frames:
            photo.seek(frame)
            planes.append(upright_pixels(np.atleast_3d(np.array(photo.convert(mode))), orientation))
    is_grey = has_palette and all(map(_is_grey, planes))
    return np.stack([plane[..., ::3] for plane in planes] if is_grey else planes)


def _decoded(file: Path, photo: Any) -> np.ndarray:
    """The stored values. Pillow would cut 16-bit colour to 8 bits, and stretch 12-bit values to 16."""
    if _is_deep_colour(file, photo):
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
    return pixels[..., ::3] if photo.mode in ("P", "PA") and _is_grey(pixels) else pixels


def _is_grey(pixels: np.ndarray) -> bool:
    return np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])


def _is_deep_colour(file: Path, photo: Any) -> bool:
    return photo.format == "PNG" and photo.mode in ("RGB", "RGBA", "LA") and _png_header(file)[0] == 16


def _netpbm(file: Path, photo: Any) -> np.ndarray:
    """A PGM or PPM file's samples, which follow the header as text, bytes, or pairs of bytes."""
    [(decoder, _, start, arguments)] = photo.tile
    is_wide = photo.mode == "I" or (decoder != "raw" and arguments[-1] > 255)
    shape, body = (photo.height, photo.width, len(photo.getbands())), file.read_bytes()[start:]
    count = int(np.prod(shape))
    if decoder == "ppm_plain":
        words = [word for line in body.splitlines() for word in line.partition(b"#")[0].split()]
        return np.array(words[:count]).astype(np.uint16 if is_wide else np.uint8).reshape(shape)
    if body[count * (1 + is_wide) :].lstrip().startswith(b"P"):
        raise AamError("it holds several images, one after another. Save them as a TIFF stack.")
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
