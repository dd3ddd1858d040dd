"""A volume: voxels, and where they lie in the world."""

import math
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import CUT_SHARE, diagonal

MOST_VOXELS = 2**31  # about 1290³; a search reads them all once, and its labels take a byte each
Window = tuple[slice, ...]


class Volume:
    """Voxels with their place in the world. Only the parts that are needed are read.

    Parameters
    ----------
    data : array
        (slices, rows, columns) or (slices, rows, columns, channels). Anything that has a ``shape`` and
        can be sliced will do, such as a memory map or a Dask or Zarr array.
    affine : (4, 4) array, optional
        Takes (slice, row, column, 1) to (x, y, z, 1). Use one convention for all volumes; files are read
        as LPS millimetres.
    spacing : three numbers, optional
        The voxel's size along slices, rows and columns. Without an affine, x, y and z run along the
        columns, rows and slices. Without either, voxels are cubes of size 1.

    Examples
    --------
    >>> volume = aam.Volume(np.zeros((10, 64, 64)), spacing=(5, 1, 1))
    >>> volume.to_world([2, 30, 40]).tolist()
    [40.0, 30.0, 10.0]
    """

    def __init__(
        self, data: Any, affine: ArrayLike | None = None, *, spacing: ArrayLike | None = None
    ) -> None:
        self.data = data if hasattr(data, "shape") else np.asarray(data)
        shape = tuple(int(length) for length in self.data.shape)
        if len(shape) not in (3, 4) or min(shape[:3]) < 2 or not math.prod(shape):
            raise AamError(f"A volume needs at least 2 slices, rows and columns, but its shape is {shape}.")
        self.size, self.channels = shape[:3], math.prod(shape[3:])
        if math.prod(self.size) > MOST_VOXELS:
            raise AamError(
                f"A volume may have {MOST_VOXELS:,} voxels, but this is {self.size}. Crop or bin it."
            )
        self.affine = _checked_affine(affine, spacing)
        self.spacing = np.linalg.norm(self.affine[:3, :3], axis=0)
        self.inverse = np.linalg.inv(self.affine)
        self.slab_axis = 0  # the axis along which neighbouring voxels lie furthest apart in storage

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        """(..., 3) of (slice, row, column) as (x, y, z)."""
        return transform(self.affine, indices)

    def to_voxels(self, points: ArrayLike) -> np.ndarray:
        """(..., 3) of (x, y, z) as (slice, row, column), whole numbers being the voxels' centres."""
        return transform(self.inverse, points)

    def holds(self, points: np.ndarray, margin: float | np.ndarray = 0.0) -> np.ndarray:
        """Which points lie in the volume, or at most `margin` world units outside it."""
        half = np.divide(self.size, 2)
        return (np.abs(self.to_voxels(points) + 0.5 - half) <= half + margin / self.spacing).all(axis=-1)

    def holds_grid(self, affine: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """The same for every sample of a grid."""
        inside, (i, j, k) = np.ones(size, bool), np.ogrid[: size[0], : size[1], : size[2]]
        for (a, b, c, d), length in zip(self.inverse @ affine, self.size, strict=False):
            inside &= np.abs((a * i + b * j + d + 0.5 - length / 2) + c * k) <= length / 2 + 1e-6
        return inside

    def window_around(self, points: np.ndarray, margin: float) -> Window:
        """The voxels within `margin` of the points' box; the nearest voxel, if they are all outside."""
        indices, reach = self.to_voxels(points), margin / self.spacing + 1e-3
        low = np.clip(np.floor(indices.min(axis=0) - reach), 0, np.subtract(self.size, 1))
        high = np.clip(np.ceil(indices.max(axis=0) + reach) + 1, low + 1, self.size)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))

    @property
    def whole(self) -> Window:
        """The window that holds every voxel."""
        return tuple(slice(0, length) for length in self.size)

    def __repr__(self) -> str:
        spacing = ", ".join(f"{step:.3g}" for step in self.spacing)
        return f"Volume({' x '.join(map(str, self.data.shape))}, spacing ({spacing}))"


def as_volume(volume: Any) -> Volume:
    return volume if isinstance(volume, Volume) else Volume(volume)


def cut_off_by(volume: Volume, points: np.ndarray) -> np.ndarray:
    """(n,): which points lie outside the volume. As in a plane, none does if the shape only grazes it."""
    present = ~np.isnan(points[:, 0])
    is_cut = present.any() and not volume.holds(points[present], CUT_SHARE * diagonal(points)).all()
    return present & ~volume.holds(points) & is_cut


def transform(affine: np.ndarray, points: ArrayLike) -> np.ndarray:
    return np.asarray(points, float) @ affine[:3, :3].T + affine[:3, 3]


def grid_affine(corner: ArrayLike, step: ArrayLike) -> np.ndarray:
    """The affine of a grid along the axes, whose first sample is at `corner`."""
    affine = np.diag([*np.broadcast_to(step, 3), 1.0])
    affine[:3, 3] = corner
    return affine


def grid_points(affine: np.ndarray, size: ArrayLike) -> np.ndarray:
    """(samples, 3), in the order of a flattened array."""
    return transform(affine, np.indices(tuple(np.asarray(size))).reshape(3, -1).T)


def cube_offsets(side: int) -> np.ndarray:
    """(side³, 3): the indices of a cube's cells, counted from the one in its middle."""
    return np.indices((side,) * 3).reshape(3, -1).T - side // 2


def box_corners(low: ArrayLike, high: ArrayLike) -> np.ndarray:
    return np.array(list(product(*np.column_stack([low, high]))), float)


def window_start(window: Window) -> np.ndarray:
    return np.array([side.start for side in window])


def window_size(window: Window) -> np.ndarray:
    return np.array([side.stop - side.start for side in window])


def window_corners(window: Window) -> np.ndarray:
    """(8, 3): the indices of the corner voxels."""
    return box_corners(window_start(window), window_start(window) + window_size(window) - 1)


def canonical(volume: Volume) -> Volume:
    """A view whose axes run as nearly as possible along z, y and x, however the voxels are stored.

    Everything is computed on this view, so that the order of storage cannot change a result.
    """
    directions = (volume.affine[:3, :3] / volume.spacing)[::-1]
    # The unequal weights settle a turn of exactly 45° alike for every order of storage.
    order = max(
        permutations(range(3)), key=lambda axes: np.abs(directions[range(3), axes]) @ (1.002, 1.001, 1)
    )
    flipped = directions[range(3), order] < 0
    if order == (0, 1, 2) and not flipped.any():
        return volume
    ends = np.subtract(volume.size, 1)[list(order)]
    affine = volume.affine[:, [*order, 3]] @ grid_affine(ends * flipped, np.where(flipped, -1, 1))
    view = Volume(_Reordered(volume.data, order, tuple(flipped)), affine)
    view.slab_axis = order.index(volume.slab_axis)
    return view


class _Reordered:
    """Lazily, `data` with its first three axes in another `order`, and some of those `flipped`."""

    def __init__(self, data: Any, order: tuple[int, ...], flipped: tuple[bool, ...]) -> None:
        self._data, self._order, self._flipped = data, order, flipped
        self.shape = (*(data.shape[axis] for axis in order), *data.shape[3:])

    def __getitem__(self, window: tuple[Any, ...]) -> np.ndarray:
        """A slice for each of the three axes, which a channel may follow."""
        stored = {
            axis: slice(length - side.stop, length - side.start) if flip else side
            for axis, flip, side, length in zip(self._order, self._flipped, window, self.shape, strict=False)
        }
        block = np.asarray(self._data[stored[0], stored[1], stored[2], *window[3:]])
        return np.flip(np.moveaxis(block, self._order, range(3)), tuple(np.flatnonzero(self._flipped)))


def _checked_affine(affine: ArrayLike | None, spacing: ArrayLike | None) -> np.ndarray:
    steps = np.ones(3) if spacing is None else np.asarray(spacing, float)
    if steps.shape != (3,) or not (np.isfinite(steps) & (steps > 0)).all():
        raise AamError(f"The spacing must be three positive numbers (slice, row, column), not {spacing!r}.")
    matrix = np.diag([*steps, 1])[[2, 1, 0, 3]] if affine is None else np.array(affine, float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise AamError("The affine must be a 4 x 4 matrix that gives each of the three axes a direction.")
    implied = np.linalg.norm(matrix[:3, :3], axis=0)
    if spacing is not None and not np.allclose(implied, steps, rtol=0.01, atol=0):
        raise AamError(
            f"The affine gives voxels of {implied.round(4).tolist()}, but the spacing is {steps.tolist()}. "
            "Give only the one that is right."
        )
    return matrix
