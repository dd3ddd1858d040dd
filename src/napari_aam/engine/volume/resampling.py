"""Reading a volume's values anywhere in the world, smoothed to suit the distance between samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from napari_aam.engine.compute import kernel
from napari_aam.engine.volume.voxels import Volume, Window, grid_affine, transform, window_size, window_start

BLUR = 0.5  # standard deviation in steps: enough against aliasing, and edges stay sharp
SLAB_VOXELS = 2**23  # read at a time
MOST_HELD = 2**24  # voxels in a pyramid's base, which with its levels then takes about 200 MB


@dataclass(frozen=True, eq=False)
class VoxelBlock:
    """float32 `values` (a, b, c) in memory, and the `affine` from their indices to the world."""

    values: np.ndarray
    affine: np.ndarray

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.affine)

    def around(self, centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(centres, offsets): the values at each sum. Past the block's end, its last values go on."""
        steps = np.ascontiguousarray(self._inverse[:3, :3] @ offsets.T, np.float32)
        return _trilinear(self.values, transform(self._inverse, centres).astype(np.float32), steps)

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.around(np.zeros((1, 3)), points)[0] if len(points) else np.zeros(0, np.float32)

    def on_grid(self, affine: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """The values on another grid."""
        starts = transform(affine, np.indices((*size[:2], 1)).reshape(3, -1).T)
        return self.around(starts, np.arange(size[2])[:, None] * affine[:3, 2]).reshape(size)


class VolumePyramid:
    """A `window` of a volume, reduced as it is read until its voxels are about `finest` world units.

    It holds the mean of the given `channels`. Coarser levels are made when they are first asked for.
    """

    def __init__(self, volume: Volume, channels: tuple[int, ...], finest: float, window: Window) -> None:
        self.volume, self.window = volume, window
        lengths = window_size(window)
        while True:
            factors = (finest / volume.spacing + 0.25).clip(1, (lengths + 1) // 2).astype(int)
            if (lengths / factors).prod() <= MOST_HELD:
                break
            finest *= 1.1
        corner = window_start(window) + (factors - 1) / 2
        self.base = VoxelBlock(
            _read_reduced(volume, channels, window, factors), volume.affine @ grid_affine(corner, factors)
        )
        self._spacing = volume.spacing * factors
        self._levels: dict[int, VoxelBlock] = {}

    def covers(self, window: Window) -> bool:
        pairs = zip(self.window, window, strict=True)
        return all(held.start <= side.start and side.stop <= held.stop for held, side in pairs)

    def level(self, step: float) -> VoxelBlock:
        """The level for samples that lie `step` apart. There are two to an octave."""
        index = max(round(2 * np.log2(step / self._spacing.min())), 0)
        if index not in self._levels:
            ratios = 2 ** (index / 2) * self._spacing.min() / self._spacing
            factors = (ratios / 1.4).clip(1, self.base.values.shape).astype(int)
            values = _block_means(self.base.values, factors)
            blur = BLUR * np.sqrt(np.maximum(np.square(ratios / factors) - 1, 0))
            self._levels[index] = VoxelBlock(
                ndimage.gaussian_filter(values, blur, mode="nearest", truncate=3) if blur.any() else values,
                self.base.affine @ grid_affine((factors - 1) / 2, factors),
            )
        return self._levels[index]


def _read_reduced(
    volume: Volume, channels: tuple[int, ...], window: Window, factors: np.ndarray
) -> np.ndarray:
    axis, lengths = volume.slab_axis, window_size(window)
    thickness = factors[axis] * max(SLAB_VOXELS * lengths[axis] // lengths.prod() // factors[axis], 1)
    slabs = []
    for start in range(window[axis].start, window[axis].stop, thickness):
        part = list(window)
        part[axis] = slice(start, min(start + thickness, window[axis].stop))
        keys: list[Any] = [(*part, one) for one in channels] if len(volume.data.shape) == 4 else [tuple(part)]
        each = (_block_means(np.ascontiguousarray(volume.data[key], np.float32), factors) for key in keys)
        slabs.append(sum(each) / np.float32(len(keys)))
    values = np.concatenate(slabs, axis)
    if not (finite := np.isfinite(values)).all():
        values[~finite] = np.median(values[finite]) if finite.any() else 0
    return values


def _block_means(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The last block along an axis is filled up with its last value."""
    for axis in np.flatnonzero(factors > 1):
        starts = np.arange(0, values.shape[axis], factors[axis])
        total = values.take(starts, axis)
        for offset in range(1, factors[axis]):
            total += values.take(starts + offset, axis, mode="clip")
        values = total / np.float32(factors[axis])
    return values


@kernel
def _trilinear(values: np.ndarray, centres: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(k, m): `values` at the indices `centres` (k, 3) + `steps` (3, m)."""
    result, flat = np.empty((len(centres), steps.shape[1]), np.float32), values.ravel()
    slices, rows, columns = values.shape
    zero, last_z, last_y, last_x = (
        np.float32(0),
        np.float32(slices - 1),
        np.float32(rows - 1),
        np.float32(columns - 1),
    )
    for k in range(len(centres)):
        for m in range(steps.shape[1]):
            z = min(max(centres[k, 0] + steps[0, m], zero), last_z)
            y = min(max(centres[k, 1] + steps[1, m], zero), last_y)
            x = min(max(centres[k, 2] + steps[2, m], zero), last_x)
            i, j, n = np.int32(z), np.int32(y), np.int32(x)
            z, y, x = z - np.float32(i), y - np.float32(j), x - np.float32(n)
            at = np.uint64((i * rows + j) * columns + n)
            deeper = np.uint64(rows * columns if i < slices - 1 else 0)
            down, right = np.uint64(columns if j < rows - 1 else 0), np.uint64(1 if n < columns - 1 else 0)
            a = flat[at] + x * (flat[at + right] - flat[at])
            b = flat[at + down] + x * (flat[at + down + right] - flat[at + down])
            at += deeper
            c = flat[at] + x * (flat[at + right] - flat[at])
            d = flat[at + down] + x * (flat[at + down + right] - flat[at + down])
            a, c = a + y * (b - a), c + y * (d - c)
            result[k, m] = a + z * (c - a)
    return result
