"""Read a mask so that it lies on its image."""

from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import turned_size, upright_pixels
from napari_aam.io.images.pixels import as_picture
from napari_aam.io.images.planes import read_planes
from napari_aam.io.images.reading import open_file


def open_mask(file: Path, image: Image) -> Image:
    mask = open_file(file)
    if mask.planes != image.planes or mask.size not in (
        image.size,
        turned_size(image.known_size, image.orientation),
    ):
        sizes = [
            f"{size[1]} x {size[0]} pixels in {planes} plane(s)"
            for size, planes in ((mask.known_size, mask.planes), (image.known_size, image.planes))
        ]
        raise AamError(f"{file}: it has {sizes[0]}, but {image.name} has {sizes[1]}. Export it at that size.")
    return mask


def mask_plane(mask: Image, image: Image, plane: int) -> np.ndarray:
    """One plane of a mask, with whatever is transparent as background."""
    pixels = next(read_planes(mask, [plane], alpha=True))
    if pixels.shape[2] > mask.part_at(plane).channels:
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if np.ptp(alpha):
            painted = (alpha > alpha.max() / 2)[..., None]
            # One colour, black perhaps, on a transparent layer: only the alpha channel tells.
            pixels = pixels * painted if np.ptp(pixels[painted[..., 0]], axis=0).any() else painted
    pixels = as_picture(pixels)
    # A mask of the stored size was drawn in a program that ignores the photo's EXIF turn.
    return pixels if mask.size == image.size else upright_pixels(pixels, image.orientation)
