"""Every pixel size that is known for a folder's images, and which of them counts."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.formats import tps
from napari_aam.io.files import PROJECT_FILE, VOLUME_PROJECT_FILE, about, is_hidden
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixel_sizes import ListedSizes, PixelSize, PixelSizes, read_size_table
from napari_aam.io.images.units import positive
from napari_aam.io.images.volume_images import with_slice_spacing
from napari_aam.io.places import saved_project
from napari_aam.io.tables.text import to_utf8
from napari_aam.io.tables.workbook import WORKBOOK_SUFFIXES

CHOSEN, IMPORTED, STEPS = "pixel_sizes", "imported_pixel_sizes", "steps"  # the project's settings

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_TITLE_BYTES = 1 << 13  # at the start of a table, within which its titles stand
_SIZE_WORDS = re.compile(rb"pix|px|dpi", re.IGNORECASE)


@dataclass(frozen=True)
class KnownSizes:
    """The pixel sizes that replace those of the headers. The first source that has one for an image counts:

    `chosen`, which the user set in the project; whatever the image's own subfolder knows; `tabled` and
    `annotated`, from the folder's files; and `imported`, which came into the project with annotations.
    `problem` says why a table could not be read.
    """

    folder: Path | None = None
    imported: PixelSizes = field(default_factory=PixelSizes)
    annotated: ListedSizes = field(default_factory=ListedSizes)
    tabled: ListedSizes = field(default_factory=ListedSizes)
    chosen: PixelSizes = field(default_factory=PixelSizes)
    problem: str = ""
    slice_spacing: float | None = None  # as typed in a project of volumes
    _of_subfolders: dict[str, "KnownSizes"] = field(default_factory=dict, repr=False)

    def with_settings(self, setting: Callable[[str], Any], volumes: bool = False) -> "KnownSizes":
        """With a project's sizes. `setting` gives the value of one of its settings."""
        imported, chosen = (PixelSizes.from_json(setting(name)) for name in (IMPORTED, CHOSEN))
        step = positive((setting(STEPS) or {}).get("slice_spacing")) if volumes else None
        return replace(self, imported=imported, chosen=chosen, slice_spacing=step)

    def applied_to(self, image: Image, name: str) -> Image:
        """`name` is the image's path from the folder. A size that is in doubt is left out, with a note."""
        return with_slice_spacing(self._with_pixel_size(image, name), self.slice_spacing)

    def _with_pixel_size(self, image: Image, name: str) -> Image:
        if size := self.chosen.of(name):
            return size.applied_to(image)
        subfolder, _, own_name = name.rpartition("/")
        if self.folder and subfolder:
            if subfolder not in self._of_subfolders:
                self._of_subfolders[subfolder] = known_sizes(self.folder / subfolder)
            if (sized := self._of_subfolders[subfolder].applied_to(image, own_name)) != image:
                return sized
        try:
            if self.problem:
                raise AamError(self.problem)
            if size := self.tabled.of(name):
                return size.applied_to(image)
            size = self.annotated.of(name) or self.imported.of(name)
        except AamError as error:
            return image.without_spacing(str(error))
        return image.completed_by(size.applied_to(Image())) if size else image


def sizes_in_files(folder: Path) -> KnownSizes:
    """From the tables and TPS files directly in a folder."""
    files = []
    with suppress(OSError), os.scandir(folder) as entries:  # a missing folder is reported with its images
        files = sorted(Path(entry) for entry in entries if not is_hidden(entry.name) and entry.is_file())
    annotated = ListedSizes(tuple(entry for file in files for entry in _scales(file)))
    try:
        tables = [read_size_table(file) for file in files if _may_list_sizes(file)]
    except AamError as error:
        return KnownSizes(folder, annotated=annotated, problem=str(error))
    return KnownSizes(
        folder, annotated=annotated, tabled=ListedSizes(sum((one.entries for one in tables if one), ()))
    )


def known_sizes(folder: Path, volumes: bool = False) -> KnownSizes:
    """As `sizes_in_files`, with those of the folder's project."""
    known = sizes_in_files(folder)
    file = (volumes and saved_project(folder, VOLUME_PROJECT_FILE)) or saved_project(folder, PROJECT_FILE)
    if file is None:
        return known
    with about(file):
        try:
            settings = {one["name"]: one["value"] for one in json.loads(file.read_bytes())["settings"]}
        except (ValueError, LookupError, TypeError, RecursionError):
            return replace(
                known, problem=f"{file} is damaged, and may hold pixel sizes. Repair or rename it."
            )
        return known.with_settings(settings.get, volumes)


def _scales(file: Path) -> list[tuple[str, PixelSize]]:
    """Of specimens without landmarks too: a TPS file often gets its scales before any are placed."""
    if file.suffix.lower() != ".tps" or file.stat().st_size > limits.ANNOTATION_BYTES:
        return []
    try:
        with about(file):
            data = to_utf8(file.read_bytes())
            records = tps.decode(data) if b"scale" in data.lower() else []
    except AamError:
        return []  # reported when it is read as an annotation
    images = (record.image for record in records)
    return [(image.name or file.stem, size) for image in images if (size := PixelSize.of_image(image))]


def _may_list_sizes(file: Path) -> bool:
    """A quick look, since a folder may hold thousands of tables of points."""
    if file.suffix.lower() not in _TEXT_SUFFIXES:
        return file.suffix.lower() in WORKBOOK_SUFFIXES
    with about(file), file.open("rb") as stream:
        start = stream.read(_TITLE_BYTES).replace(b"\0", b"")
    return bool(_SIZE_WORDS.search(start))
