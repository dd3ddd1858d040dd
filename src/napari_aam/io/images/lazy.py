"""A plane too large for memory, of which only the region and the level that are asked for get read."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_aam.io import limits

_EVERYTHING: Any = slice(None)


@dataclass(frozen=True, eq=False)
class LazyPlane:
    """Stands in for an array of (rows, columns, channels). `read` takes a slice of rows and of columns.

    Slicing the rows or columns reads them. Picking channels does not.
    """

    extent: tuple[int, int]
    read: Callable[[slice, slice], np.ndarray] = field(repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.extent, *self._corner.shape[2:]

    @property
    def dtype(self) -> np.dtype:
        return self._corner.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.extent[0]

    def then(self, change: Callable[[np.ndarray], np.ndarray]) -> "LazyPlane":
        """With a change applied to whatever gets read."""
        return replace(self, read=lambda rows, columns: change(self.read(rows, columns)))

    def reduced(self, step: int) -> "LazyPlane":
        """Every `step`-th row and column."""

        def wider(part: slice) -> slice:
            return slice(part.start * step, part.stop * step, (part.step or 1) * step)

        rows, columns = (-(-length // step) for length in self.extent)
        return LazyPlane((rows, columns), lambda down, across: self.read(wider(down), wider(across)))

    def __getitem__(self, key: Any) -> Any:
        key = key if isinstance(key, tuple) else (key,)
        if key[0] is Ellipsis:
            return self.then(lambda pixels: pixels[key])
        rows, columns, *rest = key if len(key) > 1 else (*key, _EVERYTHING)
        if not isinstance(rows, slice):  # single pixels
            places = zip(np.ravel(rows), np.ravel(columns), strict=True)
            found = np.array([self.read(slice(r, r + 1), slice(c, c + 1))[0, 0] for r, c in places])
            return found.reshape(np.shape(rows) + found.shape[1:])[..., *rest]
        window = [
            slice(*one.indices(length)) for one, length in zip((rows, columns), self.extent, strict=True)
        ]
        count = math.prod(len(range(one.start, one.stop, one.step)) for one in window)
        limits.check_limit(count, limits.PLANE_PIXELS, "pixels at once", "Work on a region of the image.")
        return self.read(*window)[:, :, *rest]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    @cached_property
    def _corner(self) -> np.ndarray:
        return self.read(slice(0, 1), slice(0, 1))
