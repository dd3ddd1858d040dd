"""A fingerprint of the image that a shape was made on, which tells when it is replaced or turned.

It has two halves, and either shows that the image is the same. One hashes the file: that is quick, and
holds where two JPEG libraries differ in the last bit. The other hashes the upright pixels: that holds
when only the file's tags or its compression have changed.
"""

import hashlib
import math
from dataclasses import replace

import numpy as np

from napari_aam.engine.origin import Bulk, Origin
from napari_aam.io import limits
from napari_aam.io.files import about
from napari_aam.io.images.image import Image
from napari_aam.io.images.planes import read_planes
from napari_aam.io.images.volumes import time_points, volume_planes

_BLOCKS, _BLOCK_BYTES = 16, 1 << 16  # read from a file, spread from its start to its end
_SAMPLES = 512  # pixels compared along each side, at least
_DIGITS = 12
_OF_VOLUME = "v"  # starts the hash of a whole volume, whose `plane` is a time point
_SLICES = 5  # of a volume, spread over it


def fingerprint(image: Image, plane: int, values: np.ndarray | None = None) -> str:
    """`values` are those of `image.read_values(plane)`, if they are at hand."""
    return f"{_of_file(image)}-{_of_plane(image, plane) if values is None else _of_pixels(values)}"


def volume_fingerprint(image: Image, time: int) -> str:
    """Of a few slices of one time point."""
    planes = volume_planes(image, time)
    spread = [planes[(2 * at + 1) * len(planes) // (2 * _SLICES)] for at in range(_SLICES)]
    hashes = [_of_pixels(values) for values in read_planes(image, spread, invert=False)]
    return f"-{_OF_VOLUME}{hashlib.sha256(repr((len(planes), hashes)).encode()).hexdigest()[:_DIGITS]}"


def file_fingerprint(image: Image) -> str:
    """Only the quick half, or nothing for a stack or an array."""
    return (of_file := _of_file(image)) and f"{of_file}-"


def has_changed(known: str, image: Image, plane: int) -> bool:
    """Whether the image is not the one with the `known` fingerprint. Without one, it is taken to be."""
    of_file, _, of_pixels = known.partition("-")
    if not (of_file or of_pixels) or (of_file and of_file == _of_file(image)):
        return False
    if of_pixels.startswith(_OF_VOLUME):
        return image.planes == 1 or plane >= time_points(image) or known != volume_fingerprint(image, plane)
    return not of_pixels or plane >= image.planes or of_pixels != _of_plane(image, plane)


def same_pixels(one: str, other: str) -> bool:
    """Whether two fingerprints agree in the half that hashes the pixels."""
    return one.partition("-")[2] == other.partition("-")[2]


def checked(origin: Origin, image: Image, plane: int, accept: Bulk | None = None) -> Origin:
    """The origin, accepted if it is among `accept`. An accepted shape is held if its image has changed."""
    origin = origin.in_bulk(accept)
    if origin.trains and has_changed(origin.pixels, image, plane):
        return replace(origin, pixels="") if accept == "all" else replace(origin, status="held")
    return origin


def _of_file(image: Image) -> str:
    """Empty for a stack, in which a plane could change between the blocks that are read."""
    if image.file is None or image.planes > 1 or not image.file.is_file():
        return ""
    with about(image.file), image.file.open("rb") as stream:
        size = stream.seek(0, 2)
        digest = hashlib.sha256(str(size).encode())
        for start in sorted({max(size - _BLOCK_BYTES, 0) * at // (_BLOCKS - 1) for at in range(_BLOCKS)}):
            stream.seek(start)
            digest.update(stream.read(_BLOCK_BYTES))
    return digest.hexdigest()[:_DIGITS]


def _of_plane(image: Image, plane: int) -> str:
    """Empty for a plane that is too large to read whole, such as a slide's."""
    is_huge = math.prod(image.part_at(plane).size or ()) > limits.PLANE_PIXELS
    return "" if is_huge else _of_pixels(image.read_values(plane))


def _of_pixels(values: np.ndarray) -> str:
    """Only which of two neighbours is brighter counts, so bit depth and calibration do not."""
    rows, columns = values.shape[:2]
    sample = values[:: max(1, rows // _SAMPLES), :: max(1, columns // _SAMPLES)]
    steps = sample[1:] > sample[:-1], sample[:, 1:] > sample[:, :-1]
    bits = b"".join(np.packbits(step).tobytes() for step in steps)
    return hashlib.sha256(f"{rows} {columns}".encode() + bits).hexdigest()[:_DIGITS]
