"""The images of a batch, each with a name of its own."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, about, numbered
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.reading import ImageFile, list_images, open_file

ImageInput = FileName | np.ndarray | tuple
"""A file, a folder, one plane's pixels, or (name, pixels or a function that reads them, spacing, unit)."""

_RESERVED_STEMS = ("results", "procrustes")
_UNFIT_FOR_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.')


@dataclass(frozen=True, eq=False)
class Source:
    """An image file, or one plane in memory. `name` is for the table and `stem` for output files."""

    name: str
    image: Image
    file: Path | None = None
    pixels: Any = None
    error: str = ""
    stem: str = ""

    def read(self, plane: int) -> np.ndarray:
        if isinstance(self.image, ImageFile):
            return self.image.read(plane)
        return np.asarray(self.pixels() if callable(self.pixels) else self.pixels)

    def intensities(self, plane: int, pixels: np.ndarray) -> np.ndarray:
        """What to measure: the `pixels` that were read, unless those blend fluorescence channels."""
        if isinstance(self.image, ImageFile) and self.image.channels:
            return self.image.read_channels(plane)
        return np.atleast_3d(pixels)[..., : 3 if pixels.ndim == 3 and pixels.shape[2] > 2 else 1]

    def digest(self) -> str:
        """A hash of the file's content, since a changed file may keep its size and date."""
        if self.file is None or self.error:
            return ""
        with about(self.file), self.file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    @property
    def place(self) -> str:
        """Tells images of one name apart without spelling out their folders."""
        return hashlib.sha256(os.fsencode(self.file or self.name)).hexdigest()[:16]


def gather(images: ImageInput | Iterable[ImageInput], progress: Progress = silent) -> list[Source]:
    """Every image once, with its header read. One that cannot be opened carries its `error`."""
    single = isinstance(images, str | os.PathLike) or _is_plane(images)
    inputs = list(_expanded([images] if single else images))  # type: ignore[arg-type,list-item]
    if not inputs:
        raise AamError("There are no images to work on. Name some files or a folder.")
    folders = {item.parent for item in inputs if isinstance(item, Path)}
    root = Path(os.path.commonpath(folders)) if len({folder.anchor for folder in folders}) == 1 else None
    sources = []
    for number, item in enumerate(inputs):
        progress(number, len(inputs), "Reading image headers")
        sources.append(_from_file(item, root) if isinstance(item, Path) else _from_memory(item, number + 1))
    return _with_stems(sources)


def calibrated(sources: list[Source], pixel_size: float | tuple[float, float], unit: str) -> list[Source]:
    """With a pixel size, one number or (row, column), in place of their own."""
    spacing = valid_spacing(*np.broadcast_to(pixel_size, 2)) if np.shape(pixel_size) in ((), (2,)) else None
    if spacing is None:
        raise AamError(f"The pixel size must be a number above 0, or two of them, not {pixel_size}.")
    return [replace(source, image=replace(source.image, spacing=spacing, unit=unit)) for source in sources]


def absolute(file: FileName) -> Path:
    """Links are not followed, so that a linked image keeps the name that the user gave it."""
    return Path(os.path.abspath(os.path.expanduser(file)))


def _is_plane(item: Any) -> bool:
    if isinstance(item, tuple):
        return (
            len(item) > 1 and isinstance(item[0], str) and not isinstance(item[1], str | os.PathLike | tuple)
        )
    return isinstance(item, np.ndarray) and (item.ndim == 2 or (item.ndim == 3 and item.shape[2] <= 4))


def _expanded(images: Iterable[ImageInput]) -> Iterator[Any]:
    seen: set[Path] = set()
    for item in images:
        if not isinstance(item, str | os.PathLike):
            yield item
            continue
        path = absolute(item)
        files = list_images(path) if path.is_dir() else [path]
        if not files:
            raise AamError(f"{path} holds no images. Name the folder that has them directly in it.")
        yield from (file for file in files if file not in seen)
        seen.update(files)


def _from_file(file: Path, root: Path | None) -> Source:
    name = (file.relative_to(root) if root else file).as_posix()
    try:
        return Source(name, open_file(file), file)
    except AamError as error:
        return Source(name, Image(file.name), file, error=str(error))


def _from_memory(item: Any, number: int) -> Source:
    name, pixels, spacing, unit, *_ = (
        *(item if isinstance(item, tuple) else (f"image{number}", item)),
        None,
        None,
    )
    spacing = None if spacing is None else valid_spacing(*np.broadcast_to(spacing, 2))
    return Source(name, Image(name, None, spacing, unit or "px"), pixels=pixels)


def _with_stems(sources: list[Source]) -> list[Source]:
    """The file's stem, or where two share one, as much of its folder and suffix as tells them apart."""
    choices = []
    for source in sources:
        path = Path(source.name)
        texts = [path.stem, path.with_suffix("").as_posix()] if source.file else [source.name] * 2
        choices.append([_UNFIT_FOR_NAMES.sub("_", text) or "image" for text in [*texts, source.name]])
    uses = [Counter(options[level].casefold() for options in choices) for level in range(3)]
    stems = [next((o for o, n in zip(options, uses, strict=True) if n[o.casefold()] == 1), options[2])
             for options in choices]  # fmt: skip

    taken, supplies, named = set(_RESERVED_STEMS), {stem: numbered(stem) for stem in stems}, []
    for source, wish in zip(sources, stems, strict=True):
        stem = next(name for name in supplies[wish] if name.casefold() not in taken)
        taken.add(stem.casefold())
        named.append(replace(source, stem=stem))
    return named
