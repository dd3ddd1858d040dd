"""What the volume formats share: pixels that are unpacked all at once, and geometry from an affine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from napari_aam.io.images.axes import SLICE
from napari_aam.io.images.headers import affine_rows, with_header_spacing, with_step
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index


@dataclass(frozen=True, eq=False)
class WholeFilePixels:
    """`load` gives the file's array, slowest axis first, and `image` says which shape it has."""

    file: Path
    load: Callable[[Path], np.ndarray]
    image: Image

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        status = self.file.stat()
        array = self.shaped(_remembered(self.load, self.file, status.st_mtime_ns, status.st_size))
        return (np.array(array[index]) for index in indices)

    def shaped(self, array: np.ndarray) -> np.ndarray:
        """(axes..., rows, columns, samples)"""
        return array.reshape(*(axis.length for axis in self.image.axes), *self.image.known_size, -1)


@lru_cache(maxsize=2)  # an image and its mask, so that reading plane by plane unpacks each once
def _remembered(load: Callable[[Path], np.ndarray], file: Path, *_: int) -> np.ndarray:
    return load(file)


def with_affine(image: Image, columns_first: np.ndarray, is_placed: bool) -> Image:
    """With the sizes of a matrix from (column, row, slice) to mm, and the matrix too if it is to LPS."""
    affine = columns_first[:, [2, 1, 0, 3]]
    step, row, column = (float(f"{size:.7g}") for size in np.linalg.norm(affine[:3, :3], axis=0))
    image = with_step(with_header_spacing(image, row, column, "mm"), SLICE, step, "mm")
    return replace(image, affine=affine_rows(affine)) if is_placed and image.spacing else image
