"""PNG, JPEG, BMP and the like, turned upright by their EXIF orientation."""

from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import turned_size, upright_pixels

_KINDS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "TIFF")
_PNG_BIT_DEPTH_AT = 24


def inspect(file: Path) -> tuple[Image, None]:
    with _open(file) as image:
        # Asking a PNG for EXIF that its header lacks would decode all its pixels.
        code = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else 1
        orientation = code if isinstance(code, int) and 1 <= code <= 8 else 1
        size = turned_size((image.height, image.width), orientation)
        return Image(file.name, size, orientation=orientation), None


def read(file: Path, info: Image, layout: None, planes: range) -> list[np.ndarray]:
    with _open(file) as image:
        if image.format == "PNG" and image.mode in ("RGB", "RGBA", "LA") and _is_16_bit(file):
            import imagecodecs  # Pillow would cut these to 8 bits

            pixels = imagecodecs.png_decode(file.read_bytes())
        elif image.mode in ("L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
            pixels = np.array(image)
        elif image.mode == "1":
            pixels = np.array(image.convert("L"))
        else:
            pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
            if (pixels[..., 1:3] == pixels[..., :1]).all():  # a palette of greys
                pixels = pixels[..., ::3]
    return [upright_pixels(pixels, info.orientation)]


def _open(file: Path) -> PIL.Image.Image:
    try:
        return PIL.Image.open(file, formats=_KINDS)
    except PIL.Image.DecompressionBombError as error:
        raise AamError(
            f"it is past the limit of {limits.PLANE_PIXELS:,} pixels in a plane. Crop or reduce it."
        ) from error


def _is_16_bit(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(_PNG_BIT_DEPTH_AT + 1)[-1] == 16
