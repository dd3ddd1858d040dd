"""The images of a project: the files of a folder, or arrays that are open already."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import list_images, open_file
from napari_aam.project.entry import Key
from napari_aam.project.places import spare_for_arrays, spare_for_folder

NEVER_STACKS = (".png", ".jpg", ".jpeg", ".bmp")


class FolderImages:
    """Opening lists names only. A file counts as one plane until its header has been read."""

    def __init__(self, folder: FileName) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.title = self.folder.name
        self.planes = {file.name: 1 for file in list_images(self.folder)}
        self.spare = spare_for_folder(self.folder, list(self.planes))

    def info(self, name: str) -> Image:
        return self._open(name)

    def read(self, key: Key) -> np.ndarray:
        return self._open(key.image).read(key.plane)

    def count_planes(self, progress: Progress = silent) -> None:
        names = [name for name in self.planes if not name.lower().endswith(NEVER_STACKS)]
        for done, name in enumerate(names):
            progress(done, len(names), "Reading image headers")
            try:
                self._open(name)
            except AamError:
                continue  # reported when that image is shown or searched

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes of a stack, or else the folder's images as the frames of one."""
        if (count := self.info(key.image).planes) > 1:
            return [Key(key.image, plane) for plane in range(count)]
        return [Key(name) for name in self.planes]

    def _open(self, name: str) -> Any:
        image = open_file(self.folder / name)
        if name in self.planes:
            self.planes[name] = image.planes
        return image


@dataclass(frozen=True)
class Stack:
    """An array, maybe a lazy one, whose last axes are rows, columns and, if `rgb`, colours."""

    data: Any = field(repr=False)
    rgb: bool = False
    spacing: tuple[float, float] | None = None
    unit: str = "px"

    @property
    def extent(self) -> tuple[int, ...]:
        return tuple(self.data.shape[:-1] if self.rgb else self.data.shape)

    def position(self, plane: int) -> tuple[int, ...]:
        """The leading coordinates of a plane."""
        return tuple(map(int, np.unravel_index(plane, self.extent[:-2])))

    def plane_at(self, position: tuple[int, ...]) -> int:
        return int(np.ravel_multi_index(position, self.extent[:-2], mode="clip")) if position else 0

    def read(self, plane: int) -> np.ndarray:
        pixels = np.asarray(self.data[self.position(plane)] if self.extent[:-2] else self.data)
        return pixels[..., :3] if self.rgb else pixels

    def digest(self) -> str:
        """Of a few planes spread over the stack, since any one may be blank."""
        digest, last = sha256(repr(self.extent).encode()), math.prod(self.extent[:-2]) - 1
        for plane in sorted({last * quarter // 4 for quarter in range(5)}):
            pixels = self.read(plane)
            digest.update(pixels[:: max(1, len(pixels) // 512), :: max(1, pixels.shape[1] // 512)].tobytes())
        return digest.hexdigest()


class ArrayImages:
    """Arrays are known by their pixels, so a layer that is renamed or opened again finds its work."""

    folder = None

    def __init__(self, stacks: Mapping[str, Stack]) -> None:
        digests = {name: stack.digest() for name, stack in stacks.items()}
        self.spare = spare_for_arrays({digest: name for name, digest in reversed(digests.items())})
        self.name_of = {name: self.spare.names_by_digest[digest] for name, digest in digests.items()}
        self.stacks = {self.name_of[name]: stack for name, stack in stacks.items()}
        self.planes = {name: math.prod(stack.extent[:-2]) for name, stack in self.stacks.items()}
        self.title = next(iter(stacks)) if len(stacks) == 1 else f"{len(stacks)} layers"

    def info(self, name: str) -> Image:
        stack = self.stacks[name]
        rows, columns = stack.extent[-2:]
        return Image(name, (rows, columns), stack.spacing, stack.unit, self.planes[name])

    def read(self, key: Key) -> np.ndarray:
        return self.stacks[key.image].read(key.plane)

    def count_planes(self, progress: Progress = silent) -> None:
        """They are known from the start."""

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes along one leading axis through `key`, or else the arrays as the frames of a stack."""
        stack = self.stacks[key.image]
        if self.planes[key.image] == 1:
            return [Key(name) for name in self.planes]
        position = stack.position(key.plane)
        axis = axis if 0 <= axis < len(position) else 0
        places = [(*position[:axis], step, *position[axis + 1 :]) for step in range(stack.extent[axis])]
        return [Key(key.image, stack.plane_at(place)) for place in places]


Images = FolderImages | ArrayImages
