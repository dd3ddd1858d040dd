"""A stack's voxels, of which only the slices and channels that are asked for get read."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from napari_aam.io import limits
from napari_aam.io.files import about
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import decoding, usual_type
from napari_aam.io.images.planes import read_planes
from napari_aam.io.images.volumes import slice_axis, volume_planes
from napari_aam.io.images.whole_files import WholeFilePixels


def voxels_of(image: Image, time: int = 0) -> "np.ndarray | LazyVoxels":
    """One time point, calibrated and with white high: (slices, rows, columns), and channels if several.

    Where a file's stored array is just that, it is the result, and is read-only.
    """
    if not isinstance(image.pixels, WholeFilePixels) or image.calibration or image.channels > 1:
        return LazyVoxels(image, time)
    indices = image.indices_of(volume_planes(image, time)[0]) | {slice_axis(image).name: slice(None)}
    with decoding(image.file):
        return usual_type(image.pixels.whole()[tuple(indices[axis.name] for axis in image.axes)][..., 0])


class LazyVoxels:
    """Stands in for an array. A slice that was read is kept, since each tile and object comes back to it."""

    def __init__(self, image: Image, time: int) -> None:
        self._image, self._planes = image, volume_planes(image, time)
        self._kept: dict[tuple[int, int], np.ndarray] = {}
        self.shape = (len(self._planes), *image.known_size, *[image.channels] * (image.channels > 1))
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return self[0, :1, :1].dtype

    def __len__(self) -> int:
        return len(self._planes)

    def __getitem__(self, key: Any) -> np.ndarray:
        sides = key if isinstance(key, tuple) else (key,)
        if len(sides) > self.ndim or not all(isinstance(side, slice | int | np.integer) for side in sides):
            return np.asarray(self)[key]
        across, rows, columns, channel = (*sides, *[slice(None)] * 3)[:4]
        slices, channels = np.arange(len(self))[across], np.arange(self._image.channels)[channel]
        if not slices.size * channels.size:
            return np.broadcast_to(self.dtype.type(0), self.shape)[key]
        blocks = [self._block(np.ravel(slices).tolist(), int(one), rows, columns) for one in channels.flat]
        block = np.stack(blocks, axis=-1) if channels.ndim and self.ndim == 4 else blocks[0]
        return block if slices.ndim else block[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """All of it, without keeping a second copy."""
        whole = np.empty((*self.shape[:3], self._image.channels), dtype or self.dtype)
        for channel in range(self._image.channels):
            for at, values in enumerate(self._read(range(len(self)), channel)):
                if dtype is None:  # DICOM slices may differ in type
                    whole = whole.astype(np.result_type(whole, values), copy=False)
                whole[at, ..., channel] = values
        return whole.reshape(self.shape)

    def _block(self, slices: list[int], channel: int, rows: Any, columns: Any) -> np.ndarray:
        if missing := [at for at in slices if (channel, at) not in self._kept]:
            for at, values in zip(missing, self._read(missing, channel), strict=True):
                self._kept[channel, at] = values
        return np.stack([self._kept[channel, at][rows, columns] for at in slices])

    def _read(self, slices: Sequence[int], channel: int) -> Iterator[np.ndarray]:
        for plane in read_planes(self._image, [self._planes[at] for at in slices], channel=channel):
            values = np.asarray(plane[..., 0], order="C")
            with about(self._image.path):
                limits.check_limit(values.nbytes * len(self), limits.IMAGE_BYTES, "bytes", "Crop the volume.")
            yield values
