"""The images of a batch, each with a name of its own."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.annotations.folders import images_within
from napari_aam.io.annotations.known_sizes import KnownSizes, known_sizes
from napari_aam.io.annotations.mask_files import masks_among
from napari_aam.io.files import FileName, about, first_few, grouped, numbered
from napari_aam.io.images.arrays import from_plane
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.pixel_sizes import ListedSizes, PixelSize, PixelSizes, listed_sizes
from napari_aam.io.images.reading import is_zarr, list_images, open_file, split_suffix
from napari_aam.io.images.units import UNNAMED
from napari_aam.io.images.volume_images import (
    from_volume,
    grid_of,
    over_time,
    voxel_size_doubt,
    with_series_joined,
    with_slice_spacing,
)

ImageInput = FileName | Image | Volume | np.ndarray | tuple
"""A file, a folder, an Image, a plane's pixels, or (name, pixels or a function for them, spacing, unit)."""

_HEADERS_ONLY = (".mhd", ".nhdr")  # their pixels lie in another file
_RESERVED_STEMS = ("results", "procrustes")
_UNFIT_FOR_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.')


@dataclass(frozen=True, eq=False)
class Source:
    """An image of a batch, or why it cannot be opened. `name` is for the table, `stem` for output files."""

    name: str
    image: Image
    error: str = ""
    stem: str = ""
    is_volume: bool = False

    @property
    def stack(self) -> Image:
        """The image whose planes are its tasks: for volumes, the time points."""
        return over_time(self.image) if self.is_volume and not self.error else self.image

    @property
    def file(self) -> Path | None:
        return self.image.file

    def digest(self) -> str:
        """A hash of the file's content, since a changed file may keep its size and date."""
        if self.file is None or self.error or is_zarr(self.file) or self.file.suffix.lower() in _HEADERS_ONLY:
            return ""
        if self.file.is_dir():
            return hashlib.sha256("".join(map(_digest, list_images(self.file))).encode()).hexdigest()
        return _digest(self.file)

    @property
    def place(self) -> str:
        """Tells images of one name apart without spelling out their folders."""
        return hashlib.sha256(os.fsencode(self.file or self.name)).hexdigest()[:16]


def gather(
    images: ImageInput | Iterable[ImageInput],
    progress: Progress = silent,
    pixel_size: float | tuple[float, float] | FileName | None = None,
    unit: str = "mm",
    on_mask: Callable[[str], None] | None = None,
    volumes: bool = False,
    slice_spacing: float | None = None,
) -> list[Source]:
    """Every image once, with its header read. One that cannot be opened carries its `error`.

    A file gets the pixel size that its folder knows, unless `pixel_size` gives one, or a table of them.
    With `on_mask`, files that are masks of the others are left out, and it is told so.
    With `volumes`, each stack is one, and so is each folder of DICOM slices.
    """
    given: PixelSizes | ListedSizes = PixelSizes()
    if isinstance(pixel_size, str | os.PathLike):
        given = listed_sizes(pixel_size, unit)
    elif pixel_size is not None:
        given = PixelSizes(rest=PixelSize.of(pixel_size, unit))
    sizes_in = cache(partial(known_sizes, volumes=volumes))
    single = isinstance(images, str | os.PathLike | Image | Volume) or _is_plane(images)
    single |= volumes and isinstance(images, np.ndarray)
    inputs = list(_expanded([images] if single else images))  # type: ignore[arg-type,list-item]
    if not inputs:
        raise AamError("There are no images to work on. Name some files or a folder.")
    masks = masks_among([item for item in inputs if isinstance(item, Path)]) if on_mask else set()
    if on_mask and masks:
        on_mask(
            f"Passed over as masks of other images: {first_few([mask.name for mask in sorted(masks)], 1)}."
        )
        inputs = [item for item in inputs if not (isinstance(item, Path) and item in masks)]
    inputs = _as_volumes(inputs) if volumes else inputs
    files = [item.file if isinstance(item, Image) else item for item in inputs]
    folders = {file.parent for file in files if isinstance(file, Path)}
    root = Path(os.path.commonpath(folders)) if len({folder.anchor for folder in folders}) == 1 else None
    sources = []
    for number, item in enumerate(inputs):
        progress(number, len(inputs), "Reading image headers")
        source = _source(item, root, number + 1)
        if size := given.of(source.name):
            source = replace(source, image=size.applied_to(source.image))
        elif isinstance(item, Path):
            source = replace(source, image=_with_known_size(source.image, root, sizes_in))
        sources.append(_volume_source(source, slice_spacing) if volumes else source)
    if isinstance(given, ListedSizes) and not any(given.of(one.name) for one in sources):
        raise AamError(f"{pixel_size} names none of these images. Give their file names in its first column.")
    return _with_stems(sources)


def doubts(sources: Iterable[Source]) -> list[str]:
    """Why images that seemed to have a pixel size are measured in pixels."""
    said = grouped(sources, _doubt)
    return [f"{first_few([one.name for one in group], 1)}: {note}" for note, group in said.items() if note]


def absolute(file: FileName) -> Path:
    """Links are not followed, so that a linked image keeps the name that the user gave it."""
    return Path(os.path.abspath(os.path.expanduser(file)))


def _doubt(source: Source) -> str:
    image = source.image
    if source.is_volume:
        doubt = "" if source.error else voxel_size_doubt(image)
        return doubt and f"{doubt} Give it with --slice-spacing."
    return f"measured in pixels. {image.geometry_note}" if image.geometry_note and not image.spacing else ""


def _digest(file: Path) -> str:
    with about(file), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _as_volumes(inputs: list[Any]) -> list[Any]:
    """Paths with DICOM slices joined, and Images. Voxels may come as (name, voxels, spacing, unit)."""
    kept = set(with_series_joined(item for item in inputs if isinstance(item, Path)))
    found: list[Path | Image] = []
    for number, item in enumerate(inputs, 1):
        if isinstance(item, Path):
            if (file := item if item in kept else item.parent) in kept:
                kept.remove(file)
                found.append(file)
        elif isinstance(item, Image):
            found.append(item)
        else:
            name, voxels, spacing, unit = _unpacked(item, number)
            with about(name):
                volume = voxels if isinstance(voxels, Volume) else Volume(voxels, spacing=spacing)
            found.append(from_volume(volume, name, unit or UNNAMED))
    return found


def _volume_source(source: Source, slice_spacing: float | None) -> Source:
    try:
        if not source.error:
            source = replace(source, image=with_slice_spacing(source.image, slice_spacing))
            grid_of(source.image)
    except AamError as error:
        source = replace(source, image=Image(source.image.name, file=source.file), error=str(error))
    return replace(source, is_volume=True)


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
            yield replace(item, file=absolute(item.file)) if isinstance(item, Image) and item.file else item
            continue
        path = absolute(item)
        files = images_within(path) if path.is_dir() and not is_zarr(path) else [path]
        if not files:
            raise AamError(f"{path} holds no images. Name the folder that has them.")
        yield from (file for file in files if file not in seen)
        seen.update(files)


def _source(item: Any, root: Path | None, number: int) -> Source:
    def name_of(file: Path) -> str:
        return (file.relative_to(root) if root else file).as_posix()

    if isinstance(item, Image):
        return Source(name_of(item.file) if item.file else item.name or f"image{number}", item)
    if isinstance(item, Path):
        try:
            return Source(name_of(item), open_file(item))
        except AamError as error:
            return Source(name_of(item), Image(item.name, file=item), str(error))
    name, pixels, spacing, unit = _unpacked(item, number)
    spacing = None if spacing is None else valid_spacing(*np.broadcast_to(spacing, 2))
    return Source(name, from_plane(pixels, name, spacing, unit or "px"))


def _unpacked(item: Any, number: int) -> tuple[Any, ...]:
    """The name, pixels, spacing and unit of an image in memory, of which only the pixels need be given."""
    given = item if isinstance(item, tuple) else (f"image{number}", item)
    return (*given, None, None)[:4]


def _with_known_size(image: Image, root: Path | None, sizes_in: Callable[[Path], KnownSizes]) -> Image:
    folder = root or image.path.parent
    return sizes_in(folder).applied_to(image, image.path.relative_to(folder).as_posix())


def _with_stems(sources: list[Source]) -> list[Source]:
    """The file's stem, or where two share one, as much of its folder and suffix as tells them apart."""
    choices = []
    for source in sources:
        bare = split_suffix(source.name)[0]
        texts = [bare.rpartition("/")[2], bare] if source.file else [source.name] * 2
        choices.append([_UNFIT_FOR_NAMES.sub("_", text) or "image" for text in [*texts, source.name]])
    uses = [Counter(options[level].casefold() for options in choices) for level in range(3)]

    def first_unique(options: list[str]) -> str:
        unique = (one for one, counts in zip(options, uses, strict=True) if counts[one.casefold()] == 1)
        return next(unique, options[-1])

    stems = list(map(first_unique, choices))

    taken, supplies, named = set(_RESERVED_STEMS), {stem: numbered(stem) for stem in stems}, []
    for source, wish in zip(sources, stems, strict=True):
        stem = next(name for name in supplies[wish] if name.casefold() not in taken)
        taken.add(stem.casefold())
        named.append(replace(source, stem=stem))
    return named
