"""How an array is recognised again: by a hash of its pixels."""

import math
from hashlib import sha256

import numpy as np

from napari_aam.io.images.image import Image
from napari_aam.io.images.planes import read_planes

_HASHED_VALUES = 1 << 30  # a few seconds' reading; of a larger stack, planes spread evenly over it
_TILES, _TILE_SIDE = 8, 256  # along each side of a plane too large for memory, and in pixels


def content_digest(image: Image) -> str:
    """Of every pixel, unless there are more than a user would wait for."""
    digest = sha256(repr(_extent(image)).encode())
    size = (_TILES * _TILE_SIDE,) * 2 if image.is_lazy else image.known_size
    count = min(image.planes, max(1, _HASHED_VALUES // (math.prod(size) * image.channels)))
    planes = np.linspace(0, image.planes - 1, count).round().astype(int).tolist()
    for pixels in read_planes(image, planes):
        for part in _tiles(pixels) if image.is_lazy else [pixels]:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def version1_digest(image: Image) -> str:
    """Of five planes, as version 1 projects know their arrays. Those had no named axes or calibration."""
    digest, lengths = sha256(repr(_extent(image)).encode()), _extent(image)[:-2]
    last = math.prod(lengths) - 1
    if image.is_lazy or image.pixels is None:
        return ""
    planes = sorted({last * quarter // 4 for quarter in range(5)})
    indices = [tuple(map(int, np.unravel_index(plane, lengths))) if lengths else () for plane in planes]
    for pixels in image.pixels.read(indices):
        sample = pixels[:: max(1, len(pixels) // 512), :: max(1, pixels.shape[1] // 512)]
        digest.update((sample[..., :3] if image.colour else sample).tobytes())
    return digest.hexdigest()


def _extent(image: Image) -> tuple[int, ...]:
    return *(axis.length for axis in image.axes), *image.known_size


def _tiles(plane: np.ndarray) -> list[np.ndarray]:
    tops, lefts = (np.linspace(0, length, _TILES + 2)[1:-1].astype(int) for length in plane.shape[:2])
    return [plane[top : top + _TILE_SIDE, left : left + _TILE_SIDE] for top in tops for left in lefts]
