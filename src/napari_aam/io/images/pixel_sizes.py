"""Pixel sizes that come from outside an image's header: typed, measured on a scale bar, or from a table."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.files import FileName, about, folded, grouped
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.reading import IMAGE_SUFFIXES, split_suffix
from napari_aam.io.images.units import PIXELS, UNNAMED, conversion_factor, convert, positive, unit_symbol
from napari_aam.io.tables.sheet import Sheet, read_sheet

TYPED, SCALE_BAR = "typed", "scale bar"

_REPEAT = 0.02  # share by which two measurements of one scale bar may differ
_IMAGE_TITLES = ("image", "image_name", "file", "filename", "file_name", "photo", "picture", "name", "id")
_LENGTH = r"(?P<unit>[cmnuμ]m|m|microns?|micromet(?:er|re)s?|in|inch(?:es)?|å)"
_PIXEL, _PER = r"(?:px|pix|pixels?)", r" ?(?:/|per|a) ?"
_PER_PIXEL = re.compile(rf"\b{_LENGTH}{_PER}{_PIXEL}\b")
_PIXELS_PER = re.compile(rf"\b{_PIXEL}{_PER}{_LENGTH}\b")
_SIZE = re.compile(rf"{_PIXEL} ?(?:size|width|height|spacing)(?: [xy])?(?: in)?(?: {_LENGTH})*(?: [xy])?")
_WITH_UNIT = re.compile(r"(?P<number>[\d.,]+) ?(?P<words>[^\d.,]+)")
_SIZES_IF_UNIT_SAYS = ("scale", "calibration", "resolution", "size")  # as in "scale (px/mm)"
_DOWN = re.compile(r"height|\by\b")


@dataclass(frozen=True)
class PixelSize:
    """`spacing` is (row, column) in `unit`. `source` tells the user where it came from."""

    spacing: tuple[float, float]
    unit: str
    source: str

    @classmethod
    def of(cls, size: Any, unit: str, source: str = TYPED) -> "PixelSize":
        """From what a user gave: one number, or (row, column)."""
        spacing = valid_spacing(*np.broadcast_to(size, 2)) if np.shape(size) in ((), (2,)) else None
        if spacing is None:
            raise AamError(f"The pixel size must be a number above 0, or two of them, not {size}.")
        if unit_symbol(unit) == PIXELS:
            raise AamError("A pixel size needs a unit of length, such as mm or µm.")
        return cls(spacing, unit_symbol(unit), source)

    @classmethod
    def of_scale_bar(cls, ends: Any, length: Any, unit: str, image: Image) -> "PixelSize":
        """From the (row, column) of a bar's two ends. Oblong pixels keep their proportions."""
        proportions = np.array(image.spacing or (1.0, 1.0))
        if np.shape(ends) != (2, 2) or not (span := np.linalg.norm(np.subtract(*ends) * proportions)) > 0:
            raise AamError("A scale bar needs two different ends, each a row and a column.")
        if positive(length) is None:
            raise AamError(f"The length of the scale bar must be above 0, not {length}.")
        return cls.of(proportions * length / span, unit, SCALE_BAR)

    @classmethod
    def of_image(cls, image: Image) -> "PixelSize | None":
        return cls(image.spacing, image.unit, image.spacing_source) if image.spacing else None

    def __str__(self) -> str:
        """Width before height, as people give it."""
        row, column = self.spacing
        return f"{column:.5g}{'' if row == column else f' × {row:.5g}'} {self.unit}"

    def equals(self, other: "PixelSize", share: float = 1e-6) -> bool:
        """Whether both are the same length, in whichever units."""
        factor = conversion_factor(other.unit, self.unit) or 0
        return np.allclose(np.multiply(other.spacing, factor), self.spacing, share, 0)

    def applied_to(self, image: Image) -> Image:
        return image.with_spacing(self.spacing, self.unit, self.source)


@dataclass(frozen=True)
class PixelSizes:
    """Sizes by the names of images, and one for the `rest`."""

    by_name: Mapping[str, PixelSize] = field(default_factory=dict)
    rest: PixelSize | None = None

    def of(self, name: str) -> PixelSize | None:
        return self.by_name.get(name, self.rest)

    def to_json(self) -> dict[str, Any] | None:
        def plain(size: PixelSize) -> dict[str, Any]:
            return asdict(size) | {"spacing": list(size.spacing)}

        stored = {
            "all": self.rest and plain(self.rest),
            "images": {n: plain(s) for n, s in self.by_name.items()},
        }
        return {key: value for key, value in stored.items() if value} or None

    @classmethod
    def from_json(cls, stored: Any) -> "PixelSizes":
        def size(fields: Any) -> PixelSize:
            return PixelSize.of(fields["spacing"], fields["unit"], fields["source"])

        try:
            stored = stored or {}
            by_name = {name: size(fields) for name, fields in stored.get("images", {}).items()}
            return cls(by_name, size(stored["all"]) if "all" in stored else None)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise AamError(f"its pixel sizes are damaged ({error}). Repair or delete that line.") from None


@dataclass(frozen=True)
class ListedSizes:
    """Sizes by the names that a table or an annotation gives, which may lack the folder or the suffix."""

    entries: tuple[tuple[str, PixelSize], ...] = ()

    def of(self, name: str) -> PixelSize | None:
        """For an image's path from the listing's folder. Entries that contradict each other are an error."""
        parts = PureWindowsPath(folded(name)).parts
        found = self._by_stem.get(_bare(parts[-1]), []) if parts else []
        # Those that spell out more of the image's path, and then its suffix, beat the others.
        ranked = grouped(found, lambda entry: _agreement(entry[0], parts))
        sizes = [size for _, size in ranked[max(ranked)]] if ranked and max(ranked)[0] >= 0 else []
        for other in sizes[1:]:
            if not sizes[0].equals(other, _REPEAT):
                raise AamError(
                    f"{name} has the pixel size {sizes[0]} ({sizes[0].source}) and also {other} "
                    f"({other.source}). Correct one of them, or type its size."
                )
        return sizes[0] if sizes else None

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[tuple[str, ...], PixelSize]]]:
        paths = [(PureWindowsPath(folded(name)).parts, size) for name, size in self.entries]
        return grouped((entry for entry in paths if entry[0]), lambda entry: _bare(entry[0][-1]))


def read_size_table(file: FileName, unit: str = UNNAMED) -> ListedSizes | None:
    """A table with a column of images and one of pixel sizes, or else None. `unit` holds if it names none."""
    headers = []

    def is_header(keys: list[str]) -> bool:
        has_sizes = any(key in _SIZES_IF_UNIT_SAYS or _is_size(_words(key)) for key in keys)
        headers.extend([keys] * (has_sizes and any(title in keys for title in _IMAGE_TITLES)))
        return bool(headers)

    try:
        sheet = read_sheet(file, is_header)
    except AamError:
        if headers or not Path(file).is_file():
            raise
        return None  # what is wrong with some other table is of no concern here
    # Our own results list pixel sizes too, which may have been typed for that run only.
    if sheet is None or "needs_review" in sheet.header or not (columns := _size_columns(sheet)):
        return None
    across = next((at for at, title in columns.items() if not _DOWN.search(title)), next(iter(columns)))
    down = next((at for at, title in columns.items() if _DOWN.search(title)), across)
    entries, row_units = [], sheet.texts("unit", "units")
    cell_units = {at: _take_units(sheet, at) for at in {down, across}}
    with about(file):
        sizes = sheet.numbers([down, across])
        for number, (name, size) in enumerate(zip(sheet.texts(*_IMAGE_TITLES), sizes, strict=True)):
            if np.isnan(size).all():
                continue
            if not (size > 0).all():
                raise AamError(
                    f"line {sheet.lines[number]} has a pixel size that is not above 0. Correct or empty it."
                )
            (row, row_length), (column, length) = (
                _per_pixel(cell_units[at][number] or columns[at], value, row_units[number] or unit)
                for at, value in zip((down, across), size, strict=True)
            )
            spacing = convert(row, row_length, length), column
            entries.append((name, PixelSize.of(spacing, length, Path(file).name)))
    return ListedSizes(tuple(entries))


def listed_sizes(file: FileName, unit: str) -> ListedSizes:
    """The sizes in a table that the user named as one of sizes."""
    if (table := read_size_table(file, unit)) is None:
        raise AamError(
            f'{file}: it needs a column "image", and one such as "pixel size (mm)" or "px per mm".'
        )
    return table


def _size_columns(sheet: Sheet) -> dict[int, str]:
    """Each column of pixel sizes with its title and any unit under it, in plain lower-case words."""
    units = (*sheet.units, *[""] * len(sheet.titles))
    titles = [_words(f"{title} {unit}") for title, unit in zip(sheet.titles, units, strict=False)]
    return {at: title for at, title in enumerate(titles) if _is_size(title)}


def _take_units(sheet: Sheet, column: int) -> list[str]:
    """Cut cells such as "0.05 mm" down to their number. Returns each one's unit as a title: "mm/px"."""
    titles = []
    for row in sheet.rows:
        found = _WITH_UNIT.fullmatch(folded(row[column]))
        unit = found["words"] if found else ""
        title = f"{unit}/px" if re.fullmatch(_LENGTH, unit) else unit
        is_known = bool(found) and _is_size(title)
        if found and is_known:
            row[column] = found["number"]
        titles.append(title if is_known else "")
    return titles


def _is_size(title: str) -> bool:
    return (
        bool(_PER_PIXEL.search(title) or _PIXELS_PER.search(title) or _SIZE.fullmatch(title))
        or title == "dpi"
    )


def _per_pixel(title: str, value: float, unit: str) -> tuple[float, str]:
    if title == "dpi":
        return 25.4 / value, "mm"
    if inverse := _PIXELS_PER.search(title):
        return 1 / value, inverse["unit"]
    direct = _PER_PIXEL.search(title) or _SIZE.fullmatch(title)
    return value, (direct and direct["unit"]) or unit


def _words(title: str) -> str:
    return " ".join(re.sub(r"[^\w/]|_", " ", folded(title)).split())


def _bare(name: str) -> str:
    """Without an image's suffix, nor the leading zeros that a spreadsheet drops."""
    stem, suffix = split_suffix(name)
    stem = stem.removesuffix(".ome") if suffix in IMAGE_SUFFIXES else name
    return stem.lstrip("0") if stem.isdecimal() else stem


def _agreement(listed: tuple[str, ...], image: tuple[str, ...]) -> tuple[int, bool]:
    """How many folders two paths share at their end, -1 if they name others, and whether the names match."""
    folders = list(zip(listed[-2::-1], image[-2::-1], strict=False))
    return len(folders) if all(one == other for one, other in folders) else -1, listed[-1] == image[-1]
