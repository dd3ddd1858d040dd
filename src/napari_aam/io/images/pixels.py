"""Where an image's pixels come from, and how stored channels become a picture."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.files import about
from napari_aam.io.images.lazy import LazyPlane

Index = tuple[int, ...]
"""An index along each of an image's axes, in their stored order."""

# The red, green and blue of each channel in a picture: the colours of ImageJ's composites.
_COLOURS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))


class Pixels(Protocol):
    """Each format has one. It holds no open file, so it can go to another process."""

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        """Upright, as (rows, columns) or (rows, columns, samples), with any alpha last."""


@runtime_checkable
class RegionPixels(Protocol):
    """Pixels of which a part can be read alone."""

    def read_region(self, index: Index, rows: slice, columns: slice) -> np.ndarray: ...


@dataclass(frozen=True)
class HeldPixels:
    """Some planes that were read already."""

    planes: Mapping[Index, np.ndarray] = field(repr=False)

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        return (self.planes[index] for index in indices)


def usual_type(pixels: np.ndarray) -> np.ndarray:
    """In the machine's byte order, and neither boolean nor half precision."""
    if pixels.dtype.kind not in "buif":
        raise AamError(f"its pixels are of type {pixels.dtype}. Save them as integers or floats.")
    usual = {"b1": np.uint8, "f2": np.float32}.get(pixels.dtype.str[1:], pixels.dtype.newbyteorder("="))
    return pixels.astype(usual, copy=False)


def plain_if_grey(channels: np.ndarray) -> np.ndarray:
    """(rows, columns) if there is one channel. A lazy plane stays as it is."""
    return channels[..., 0] if channels.shape[2] == 1 and isinstance(channels, np.ndarray) else channels


def as_picture(channels: np.ndarray) -> np.ndarray:
    """(rows, columns, channels) as grey (rows, columns), or as RGB with each channel in its colour."""
    if isinstance(channels, LazyPlane):
        return channels.then(as_picture)
    count = channels.shape[2]
    if count in (1, 3):
        return plain_if_grey(channels)
    picture = np.zeros((*channels.shape[:2], 3), channels.dtype)
    picture[..., :count] = channels[..., :3]
    for channel in range(3, count):
        for primary in np.flatnonzero(_COLOURS[channel % len(_COLOURS)]):
            np.maximum(picture[..., primary], channels[..., channel], out=picture[..., primary])
    return picture


@contextmanager
def decoding(file: Path | None) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into an error that names the file."""
    if file is None:
        yield
        return
    with about(file):
        try:
            yield
        except (AamError, FileNotFoundError, PermissionError):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise AamError(
                f"it cannot be read as an image ({cause}). Export it again as PNG, TIFF or plain DICOM."
            ) from error
