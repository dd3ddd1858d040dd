"""From an image's stored pixels to its channels: gathered, calibrated, and inverted if need be."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.lazy import LazyPlane
from napari_aam.io.images.pixels import Index, RegionPixels, decoding, usual_type

if TYPE_CHECKING:
    from napari_aam.io.images.image import Image


def read_planes(
    image: "Image",
    planes: Sequence[int],
    invert: bool = True,
    alpha: bool = False,
    channel: int | None = None,
) -> Iterator[np.ndarray]:
    """(rows, columns, channels) of each plane, with the file opened once. `channel` reads only that one."""
    if image.parts:
        for part, within in map(image.locate, planes):
            yield from read_planes(part, [within], invert, alpha, channel)
        return
    wanted = [image.stored_indices(plane) for plane in planes]
    if channel is not None and image.samples == 1:
        wanted, channel = [indices[channel : channel + 1] for indices in wanted], None
    for channels in _lazy(image, wanted, invert) if image.is_lazy else _whole(image, wanted, invert, alpha):
        yield channels if channel is None else channels[..., channel : channel + 1]


def read_stored(image: "Image", indices: Sequence[Index]) -> Iterator[np.ndarray]:
    if image.pixels is None:
        raise AamError(f"The image {image.name} was not found, so it cannot be read.")
    for stored in image.pixels.read(indices):
        if image.size and stored.shape[:2] != image.size:
            raise AamError("its pixels do not have the size that its header gave. Open it again.")
        yield stored


def _whole(image: "Image", planes: list[list[Index]], invert: bool, alpha: bool) -> Iterator[np.ndarray]:
    with decoding(image.file):
        stored = read_stored(image, [index for indices in planes for index in indices])
        for indices in planes:
            found = [_calibrated(image, next(stored), invert, alpha) for _ in indices]
            yield found[0] if len(found) == 1 else np.dstack(found)


def _lazy(image: "Image", planes: list[list[Index]], invert: bool) -> Iterator[Any]:
    return (LazyPlane(image.known_size, partial(_region, image, indices, invert)) for indices in planes)


def _region(image: "Image", indices: list[Index], invert: bool, rows: slice, columns: slice) -> np.ndarray:
    assert isinstance(image.pixels, RegionPixels)
    with decoding(image.file):
        stored = [image.pixels.read_region(index, rows, columns) for index in indices]
        return np.dstack([_calibrated(image, one, invert, alpha=False) for one in stored])


def _calibrated(image: "Image", stored: np.ndarray, invert: bool, alpha: bool) -> np.ndarray:
    values = usual_type(np.atleast_3d(stored))
    values = values if alpha else values[..., : image.samples]
    values = image.calibration(values) if image.calibration else values
    return image.inverted_about - values if invert and image.inverted_about is not None else values
