"""Which group each image belongs to: by its subfolder, or as a table or a dictionary says."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.image_index import image_stem
from napari_aam.io.files import FileName, about, folded
from napari_aam.io.tables import text
from napari_aam.io.tables.sheet import column_key, read_rows

GroupSource = FileName | Mapping[str, object] | None
"""A table's file, groups by image name, or None for the subfolders."""

_NO_GROUP = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")  # "none" and "-" may name a control
_GROUP_TITLES = ("group", "groups")


@dataclass(frozen=True)
class GroupTable:
    """The cells that name the images, and by title the cells of each other column."""

    names: list[str]
    columns: dict[str, list[str]]

    @property
    def suggested(self) -> str | None:
        """The column called "group", or else the only one with words, or the only one at all."""
        worded = [title for title, cells in self.columns.items() if not _is_numeric(cells)]
        named = [title for title in self.columns if column_key(title) in _GROUP_TITLES]
        likely = named or worded or list(self.columns)
        return likely[0] if len(likely) == 1 else None

    def column(self, title: str | None) -> list[str]:
        by_key = {column_key(name): name for name in self.columns}
        chosen = by_key.get(column_key(title)) if title else self.suggested
        if chosen is None:
            cause = f"it has no column {title!r}" if title else "several of its columns could be the groups"
            raise AamError(f"{cause}. Choose one to group by: {', '.join(self.columns)}.")
        return self.columns[chosen]


def assign_groups(
    images: Sequence[str], source: GroupSource = None, column: str | None = None
) -> dict[str, str]:
    """The group of each image that has one. `images` are paths from the folder that they share."""
    if source is None:
        if column:
            raise AamError(f"To group by {column!r}, name the table that has this column.")
        return {name: folder for name in images if (folder := PurePosixPath(name).parent.as_posix()) != "."}
    if isinstance(source, str | os.PathLike):
        table = read_group_table(source, images)
        with about(source):
            return _by_image(_ImageNames(images), zip(table.names, table.column(column), strict=True))
    groups = _by_image(_ImageNames(images), ((str(name), str(group)) for name, group in source.items()))
    if images and not groups:
        raise AamError(f"The groups name none of the images, such as {images[0]}. Check the names.")
    return groups


def read_group_table(file: FileName, images: Sequence[str]) -> GroupTable:
    """A table with a column that names the images, and at least one more."""
    known = _ImageNames(images)
    rows = read_rows(file, lambda cells: len(cells) > 1 and any(map(known.find, cells)))
    if not rows:
        raise AamError(
            f"{file}: no row of it names an image, such as {''.join(images[:1])}, and its group. "
            "Give it a column of file names and a column of groups."
        )
    width = max(at + 1 for row in rows for at, cell in enumerate(row) if cell)
    rows = [(row + [""] * width)[:width] for row in rows]
    body = [row for row in rows if any(map(known.find, row))]
    # The header is the fullest row above them. Of equally full ones it is the first: others are data.
    untitled = [f"column {at + 1}" for at in range(width)]
    above = [row for row in rows[: rows.index(body[0])] if any(row[1:])]
    titles = max(above, key=lambda row: sum(map(bool, row[1:])), default=untitled)
    columns = [list(cells) for cells in zip(*body, strict=True)]
    # Row numbers may name images too, so a column with a title comes first.
    matches = [sum(bool(known.find(cell)) for cell in set(cells)) for cells in columns]
    names = max(range(width), key=lambda at: (matches[at] > 0, bool(titles[at]), matches[at]))
    return GroupTable(columns[names], {t: columns[at] for at, t in enumerate(titles) if t and at != names})


class _ImageNames:
    """Finds the images that a cell names: by path, by file name, by stem, or by number."""

    def __init__(self, images: Sequence[str]) -> None:
        self._by_spelling: dict[tuple[int, str], list[str]] = {}
        for image in images:
            for spelling in self._spellings(image):
                self._by_spelling.setdefault(spelling, []).append(image)

    def find(self, cell: str) -> list[str]:
        found = (self._by_spelling.get(spelling) for spelling in self._spellings(cell))
        return next(filter(None, found), []) if cell else []

    @staticmethod
    def _spellings(name: str) -> list[tuple[int, str]]:
        path = PureWindowsPath(folded(name))
        folder, stem = path.parent.name, image_stem(path.name)
        number = stem.lstrip("0") or "0" if stem.isdecimal() else stem
        return list(
            enumerate([path.as_posix(), f"{folder}/{path.name}", f"{folder}/{stem}", path.name, stem, number])
        )


def _is_numeric(cells: Iterable[str]) -> bool:
    return all(text.as_number(cell) is not None for cell in cells)


def _by_image(known: _ImageNames, rows: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Spellings of a group that differ only in letter case or blanks are one group."""
    spelling: dict[str, str] = {}
    groups: dict[str, str] = {}
    for name, cell in rows:
        if (words := " ".join(cell.split())) in _NO_GROUP:
            continue
        group = spelling.setdefault(folded(words), words)
        for image in known.find(name):
            if groups.setdefault(image, group) != group:
                raise AamError(
                    f"{image} is put in both {groups[image]!r} and {group!r}. Correct that, or if images "
                    "in different subfolders share a name, give each with its subfolder."
                )
    return groups
