"""The images of a project: the files of a folder, or arrays that are open already."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName
from napari_aam.io.images.axes import plane_axes, plane_of
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import plain_if_grey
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
        """Every channel, for the search: (rows, columns) or (rows, columns, channels)."""
        return plain_if_grey(self._open(key.image).read_channels(key.plane))

    def count_planes(self, progress: Progress = silent) -> None:
        names = [name for name in self.planes if not name.lower().endswith(NEVER_STACKS)]
        for done, name in enumerate(names):
            progress(done, len(names), "Reading image headers")
            try:
                self._open(name)
            except AamError:
                continue  # reported when that image is shown or searched

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes along one leading axis through `key`, or else the images as the frames of a stack."""
        return _planes_along(self.info(key.image), key, axis) or [Key(name) for name in self.planes]

    def _open(self, name: str) -> Image:
        image = open_file(self.folder / name)
        if name in self.planes:
            self.planes[name] = image.planes
        return image


class ArrayImages:
    """Arrays are known by their pixels, so a layer that is renamed or opened again finds its work."""

    folder = None

    def __init__(self, images: Mapping[str, Image]) -> None:
        digests = {name: _digest(image) for name, image in images.items()}
        self.spare = spare_for_arrays({digest: name for name, digest in reversed(digests.items())})
        self.name_of = {name: self.spare.names_by_digest[digest] for name, digest in digests.items()}
        self._images = {
            self.name_of[name]: replace(one, name=self.name_of[name]) for name, one in images.items()
        }
        self.planes = {name: image.planes for name, image in self._images.items()}
        self.title = next(iter(images)) if len(images) == 1 else f"{len(images)} layers"

    def info(self, name: str) -> Image:
        return self._images[name]

    def read(self, key: Key) -> np.ndarray:
        return plain_if_grey(self.info(key.image).read_channels(key.plane))

    def count_planes(self, progress: Progress = silent) -> None:
        """They are known from the start."""

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes along one leading axis through `key`, or else the arrays as the frames of a stack."""
        return _planes_along(self.info(key.image), key, axis) or [Key(name) for name in self.planes]


def _planes_along(image: Image, key: Key, axis: int) -> list[Key]:
    """Empty if the image has one plane. A file of several series counts as one run of planes."""
    if image.planes == 1 or image.parts:
        return [Key(key.image, plane) for plane in range(image.planes) if image.parts]
    counted = plane_axes(image.axes)
    along = image.axes[axis] if 0 <= axis < len(image.axes) and image.axes[axis] in counted else counted[0]
    fixed = image.indices_of(key.plane)
    return [Key(key.image, plane_of(image.axes, fixed | {along.name: at})) for at in range(along.length)]


def _digest(image: Image) -> str:
    """Of a few planes spread over the stack, since any one may be blank."""
    extent = (*(axis.length for axis in image.axes), *image.known_size)
    digest, last = sha256(repr(extent).encode()), image.planes - 1
    for plane in sorted({last * quarter // 4 for quarter in range(5)}):
        pixels = image.read_channels(plane)
        digest.update(pixels[:: max(1, len(pixels) // 512), :: max(1, pixels.shape[1] // 512)].tobytes())
    return digest.hexdigest()


Images = FolderImages | ArrayImages
