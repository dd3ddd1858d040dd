"""What the titles of a table's columns mean. They come as `column_key` spells them: "landmark_no"."""

import re
from collections.abc import Iterable, Sequence

from napari_aam.engine.errors import AamError
from napari_aam.io.images.units import unit_symbol
from napari_aam.io.tables.sheet import Sheet

IMAGE = ("image", "img", "imagename", "file", "filename", "filepath", "photo", "photograph", "picture")
SPECIMEN = ("specimen", "object", "individual", "sample", "animal", "subject")
POINT = ("point", "landmark", "lm", "lmk", "keypoint", "bodypart", "marker", "node", "vertex", "pt")
NUMBER = ("number", "no", "nr", "num", "n", "id", "index", "idx", "code")
NAME = ("name", "label", "file", "path")

_AXIS_OF = {"x": "x", "y": "y", "z": "z", "col": "x", "column": "x", "row": "y"}
_LENGTHS = {"nm", "um", "μm", "mm", "cm", "micron", "microns", "inch", "inches"}
_FILLERS = {
    "px",
    "pixel",
    "pixels",
    "coord",
    "coords",
    "coordinate",
    "coordinates",
    "pos",
    "position",
    *_LENGTHS,
}
_UNITS = {unit_symbol(unit) for unit in (*_LENGTHS, "m", "in", "Å")}
_WORD = re.compile(r"[^\W\d_]+|\d+")
_JOINED = re.compile(r"([xyz])(coord|coordinate|pos)|(coord|pos)([xyz])")
_IN_BRACKETS = re.compile(r".*[(\[]\s*(?:in\s+)?([^()\[\]]*?)\s*[)\]]?")


def find_column(
    header: Sequence[str], nouns: Sequence[str], kinds: Iterable[str] = (*NUMBER, *NAME)
) -> int | None:
    """The column of the first of `nouns` that the header has, alone or with one of `kinds`: "Point no."."""
    keys = [title.replace("_", "") for title in header]
    wanted = (title for noun in nouns for kind in ("", *kinds) for title in (noun + kind, kind + noun))
    return next((keys.index(title) for title in wanted if title in keys), None)


def axis_and_landmark(title: str) -> tuple[str, str] | None:
    """The axis, and the landmark if any, in a title such as tip_x, x1, row or y_coordinate."""
    if joined := _JOINED.fullmatch(title):
        return joined[1] or joined[4], ""
    words = list(_WORD.finditer(title))
    while len(words) > 1 and words[-1][0] in _FILLERS:
        words.pop()
    for axis, rest in ((words[:1], words[1:]), (words[-1:], words[:-1])):
        if axis and axis[0][0] in _AXIS_OF and (len(axis[0][0]) == 1 or not _has_letter_axis(rest)):
            is_bare = all(word[0] in _FILLERS for word in rest)
            return _AXIS_OF[axis[0][0]], "" if is_bare else title[rest[0].start() : rest[-1].end()]
    return None


def length_unit(sheet: Sheet, columns: Sequence[int]) -> str:
    """The unit of length that the titles of these coordinates give, or the row under them. Else none."""
    found = set()
    for column in columns:
        title, below = ("".join(cells[column : column + 1]) for cells in (sheet.titles, sheet.units))
        stated = [match[1] for match in map(_IN_BRACKETS.fullmatch, (title, below)) if match]
        stated += [below, *(word for word in sheet.header[column].split("_")[-1:] if word in _LENGTHS)]
        found |= {unit for unit in map(unit_symbol, filter(None, stated)) if unit in _UNITS}
    if len(found) > 1:
        raise AamError(f"its coordinates are in both {' and '.join(sorted(found))}. Give them one unit.")
    return "".join(found)


def _has_letter_axis(words: Sequence[re.Match[str]]) -> bool:
    """In "column_x", x is the axis and "column" the landmark."""
    return bool(words) and bool({words[0][0], words[-1][0]} & set("xyz"))
