"""The images of a project: the files of a folder, or arrays that are open already."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.folders import images_within
from napari_aam.io.annotations.known_sizes import KnownSizes, sizes_in_files
from napari_aam.io.annotations.mask_files import masks_among
from napari_aam.io.files import PROJECT_FILE, VOLUME_PROJECT_FILE, FileName, about, file_stamp
from napari_aam.io.images.axes import plane_axes, plane_of
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import plain_if_grey
from napari_aam.io.images.reading import (
    DICOM_SUFFIXES,
    PHOTO_SUFFIXES,
    TIFF_SUFFIXES,
    may_be_stack,
    open_file,
)
from napari_aam.io.images.volume_images import with_series_joined, world_affine
from napari_aam.io.images.volumes import time_points
from napari_aam.io.places import spare_for_arrays, spare_for_folder
from napari_aam.project.entry import Key
from napari_aam.project.layer_identity import content_digest, version1_digest


class _Stacks(ABC):
    """If they `are_volumes`, `planes` counts each image's time points, and their project has its own file."""

    are_volumes = False
    folder: Any
    planes: dict[str, int]
    sizes: KnownSizes
    _affines: dict[str, tuple[KnownSizes, np.ndarray]]

    @property
    def project_file(self) -> str:
        return VOLUME_PROJECT_FILE if self.are_volumes else PROJECT_FILE

    @property
    def has_stacks(self) -> bool:
        """Whether any image is known to be a stack, or may be a slice of a DICOM series."""
        is_slice = self.planes and Path(next(iter(self.planes))).suffix.lower() in ("", *DICOM_SUFFIXES)
        return self.are_volumes or max(self.planes.values(), default=0) > 1 or bool(self.folder and is_slice)

    def taken_as(self, volumes: bool) -> Self:
        """The same images, with each stack as a volume or as planes."""
        if volumes == self.are_volumes:
            return self
        other = copy(self)
        other.are_volumes = volumes
        other.planes, other._affines = other._listed(), {}
        return other

    def affine(self, name: str) -> np.ndarray:
        """From a volume's voxels to its world. Those of a volume that cannot be opened stay voxels."""
        if self._affines.get(name, (None,))[0] is not self.sizes:
            try:
                self._affines[name] = self.sizes, world_affine(self.info(name))
            except (AamError, KeyError):
                return np.eye(4)
        return self._affines[name][1]

    @abstractmethod
    def info(self, name: str) -> Image: ...

    @abstractmethod
    def _listed(self) -> dict[str, int]:
        """The names and their counts, as far as those are known without opening a file."""

    def _count(self, image: Image) -> int:
        return time_points(image) if self.are_volumes and image.planes > 1 else image.planes


class FolderImages(_Stacks):
    """The images of a folder and its subfolders, named by their paths from it.

    Opening lists names only. A file counts as one plane until its header has been read.
    """

    def __init__(self, folder: FileName) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.title = self.folder.name
        files = images_within(self.folder)
        masks = masks_among(files)
        self._files = [file for file in files if file not in masks]
        self.planes = self._listed()
        self.spare = spare_for_folder(self.folder, list(self.planes))
        self.sizes = sizes_in_files(self.folder)
        self._has_channel_planes = False

    def keep_planes(self, keys: Iterable[Key]) -> None:
        """Keep version 1's numbering, a plane for each of five or more channels, if `keys` rely on it."""
        for name, last in dict(sorted(keys)).items():
            if last and not self.are_volumes and name in self.planes and name.lower().endswith(TIFF_SUFFIXES):
                with suppress(AamError):  # reported when that image is shown
                    image = open_file(self.folder / name)
                    self._has_channel_planes |= image.planes <= last < image.with_channels_as_planes().planes

    def info(self, name: str) -> Image:
        """With the pixel size that counts: from the project, the folder's files or the header."""
        return self.sizes.applied_to(self._open(name), name)

    def read(self, key: Key) -> np.ndarray:
        """Every channel, for the search: (rows, columns) or (rows, columns, channels)."""
        return plain_if_grey(self._open(key.image).read_channels(key.plane))

    def count_planes(self, progress: Progress = silent) -> None:
        for done, name in enumerate(self.planes):
            progress(done, len(self.planes), "Reading image headers")
            with suppress(AamError):  # reported when that image is shown or searched
                if may_be_stack(self.folder / name):
                    self._open(name)

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes along one leading axis through `key`, or else its subfolder's images as frames."""
        subfolder = key.image.rpartition("/")[0]
        beside = {name: count for name, count in self.planes.items() if name.rpartition("/")[0] == subfolder}
        return _planes_along(self.info(key.image), key, axis) or _single_images(beside)

    def _listed(self) -> dict[str, int]:
        files = self._files
        if self.are_volumes:
            files = with_series_joined(file for file in files if file.suffix.lower() not in PHOTO_SUFFIXES)
        return {file.relative_to(self.folder).as_posix(): 1 for file in files}

    def _open(self, name: str) -> Image:
        file = self.folder / name
        is_stack = self.planes.get(name, 1) > 1 or self.are_volumes
        with about(file):
            image = _open_stack(file, file_stamp(file)) if is_stack else open_file(file)
        if self._has_channel_planes and not self.are_volumes:
            image = image.with_channels_as_planes()
        if name in self.planes:
            self.planes[name] = self._count(image)
        return image


class ArrayImages(_Stacks):
    """Arrays are known by their pixels, so a layer that is renamed or opened again finds its work."""

    folder = None

    def __init__(self, images: Mapping[str, Image]) -> None:
        digests = {name: content_digest(image) for name, image in images.items()}
        self.spare = spare_for_arrays(
            {digest: name for name, digest in reversed(digests.items())},
            {digests[name]: version1_digest(image) for name, image in images.items()},
        )
        self.name_of = {name: self.spare.names_by_digest[digest] for name, digest in digests.items()}
        self.title = next(iter(images)) if len(images) == 1 else f"{len(images)} layers"
        self.sizes = KnownSizes()
        self.planes: dict[str, int] = {}
        self._images: dict[str, Image] = {}
        for name, image in images.items():
            self.update(name, image)

    def update(self, given_name: str, image: Image) -> None:
        """Take an array as it is now, such as after its layer got another scale or other data."""
        name = self.name_of[given_name]
        if self.spare.unnamed_axes and not _is_numbered_as_stored(image):
            axes = tuple(replace(axis, name=f"axis-{at}") for at, axis in enumerate(image.axes))
            image = replace(image, axes=axes, channel_names=(), seconds=(), depths=())
        self._images[name], self.planes[name] = replace(image, name=name), self._count(image)
        self._affines = {}

    def learn_pixels(self, given_name: str) -> None:
        """Let an array's present pixels find this project too."""
        name = self.name_of[given_name]
        self.spare.names_by_digest.setdefault(content_digest(self._images[name]), name)
        if self.spare.directory.exists():
            self.spare.create()

    def info(self, name: str) -> Image:
        return self.sizes.applied_to(self._images[name], name)

    def read(self, key: Key) -> np.ndarray:
        return plain_if_grey(self.info(key.image).read_channels(key.plane))

    def keep_planes(self, keys: Iterable[Key]) -> None:
        """Nothing to do: for arrays, the spare folder records how the planes are numbered."""

    def count_planes(self, progress: Progress = silent) -> None:
        """Nothing to do: an array's planes are known from the start."""

    def series(self, key: Key, axis: int = 0) -> list[Key]:
        """The planes along one leading axis through `key`, or else the arrays as the frames of a stack."""
        return _planes_along(self.info(key.image), key, axis) or _single_images(self.planes)

    def _listed(self) -> dict[str, int]:
        return {name: self._count(image) for name, image in self._images.items()}


@lru_cache(maxsize=256)
def _open_stack(file: Path, _stamp: object) -> Image:
    """A stack or a DICOM series has a header for each plane, so those are read again only after a change."""
    return open_file(file)


def _single_images(planes: Mapping[str, int]) -> list[Key]:
    return [Key(name) for name, count in planes.items() if count == 1]


def _planes_along(image: Image, key: Key, axis: int) -> list[Key]:
    """The planes along one axis through `key`. None for a single plane; all of a file of several series."""
    if image.planes == 1 or image.parts:
        return [Key(key.image, plane) for plane in range(image.planes) if image.parts]
    counted = plane_axes(image.axes)
    along = image.axes[axis] if 0 <= axis < len(image.axes) and image.axes[axis] in counted else counted[0]
    fixed = image.indices_of(key.plane)
    return [Key(key.image, plane_of(image.axes, fixed | {along.name: at})) for at in range(along.length)]


def _is_numbered_as_stored(image: Image) -> bool:
    return plane_axes(image.axes) == list(image.axes)


Images = FolderImages | ArrayImages


def for_batch(images: Images, name: str) -> Image | Path:
    """The image with the project's pixel size, or its file if that cannot be opened, for a row saying why."""
    try:
        return images.info(name)
    except AamError:
        assert images.folder is not None
        return images.folder / name
