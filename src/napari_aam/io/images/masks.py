"""Read a mask so that it lies on its image."""

from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.orientation import turned_size, upright_pixels
from napari_aam.io.images.reading import ImageFile, open_file


def open_mask(file: Path, image: ImageFile) -> ImageFile:
    mask = open_file(file)
    if mask.planes != image.planes or mask.size not in (
        image.size,
        turned_size(image.size, image.orientation),
    ):
        sizes = [f"{one.size[1]} x {one.size[0]} pixels in {one.planes} plane(s)" for one in (mask, image)]
        raise AamError(f"{file}: it has {sizes[0]}, but {image.name} has {sizes[1]}. Export it at that size.")
    return mask


def mask_plane(mask: ImageFile, image: ImageFile, plane: int) -> np.ndarray:
    """One plane of a mask, with whatever is transparent as background."""
    pixels = mask.read(plane, alpha=True)
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if np.ptp(alpha):
            painted = alpha > alpha.max() / 2
            # One colour, black perhaps, on a transparent layer: only the alpha channel tells.
            pixels = pixels * painted[..., None] if np.ptp(pixels[painted], axis=0).any() else painted
    # A mask of the stored size was drawn in a program that ignores the photo's EXIF turn.
    return pixels if mask.size == image.size else upright_pixels(pixels, image.orientation)
