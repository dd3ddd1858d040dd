"""What the volume formats share: pixels that are unpacked all at once, and geometry from an affine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from napari_aam.io.files import file_stamp
from napari_aam.io.images.axes import SLICE
from napari_aam.io.images.headers import affine_rows, with_header_spacing, with_step
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index


@dataclass(frozen=True, eq=False)
class WholeFilePixels:
    """`load` gives the file's array, slowest axis first, and `image` says which shape it has.

    A .nii file is mapped, not unpacked. The map is not cached, since Windows would keep the file locked.
    """

    file: Path
    load: Callable[[Path], np.ndarray]
    image: Image

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        array = self.shaped((_loaded if self.file.suffix.lower() == ".nii" else _remembered)(*self._key()))
        return (np.array(array[index]) for index in indices)

    def whole(self) -> np.ndarray:
        """Read-only, and freed as soon as nobody uses it."""
        return self.shaped(_loaded(*self._key()))

    def _key(self) -> tuple[Callable[[Path], np.ndarray], Path, object]:
        return self.load, self.file, file_stamp(self.file)

    def shaped(self, array: np.ndarray) -> np.ndarray:
        """(axes..., rows, columns, samples)"""
        return array.reshape(*(axis.length for axis in self.image.axes), *self.image.known_size, -1)


def _loaded(load: Callable[[Path], np.ndarray], file: Path, stamp: object) -> np.ndarray:
    """A file that is in memory already is not unpacked a second time."""
    if (array := _in_memory.get((file, stamp))) is None:
        array = _in_memory[file, stamp] = load(file)
        array.flags.writeable = False
    return array


_in_memory: WeakValueDictionary[tuple, np.ndarray] = WeakValueDictionary()
_remembered = lru_cache(maxsize=2)(_loaded)  # an image and its mask, which are read plane by plane in turn


def with_affine(image: Image, columns_first: np.ndarray, is_placed: bool) -> Image:
    """With the sizes of a matrix from (column, row, slice) to mm, and the matrix too if it is to LPS."""
    affine = columns_first[:, [2, 1, 0, 3]]
    step, row, column = (float(f"{size:.7g}") for size in np.linalg.norm(affine[:3, :3], axis=0))
    image = with_step(with_header_spacing(image, row, column, "mm"), SLICE, step, "mm")
    return replace(image, affine=affine_rows(affine)) if is_placed and image.spacing else image
