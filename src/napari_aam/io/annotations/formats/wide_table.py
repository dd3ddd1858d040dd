"""Tables with a row for each specimen: its name, then x1, y1, x2, y2 and so on."""

import re
from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats import columns, notes
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import from_spreadsheet_safe, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import IMAGE_SUFFIXES
from napari_aam.io.tables import sheet as sheets
from napari_aam.io.tables import text

_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?:_?(?P<number>\d+)|_(?P<name>.+))?")
_AXIS_LAST = re.compile(r"(?:(?P<number>.*\d)_?|(?P<name>.+)_)(?P<axis>[xyz])")
_NAME = ("image", "image_name", "file", "filename", "file_name", "id", "specimen", "name")
_FEWEST_POINTS = 3


def decode(data: bytes) -> list[ShapeRecord]:
    sheet = sheets.find_sheet(data, lambda header: len(_landmarks(header)) >= _FEWEST_POINTS)
    sheet = sheet or _without_header(data)
    landmarks = _landmarks(sheet.header)
    if halves := [name for name in _columns(sheet.header) if name.isdecimal() and name not in landmarks]:
        raise AamError(f"it lacks the column of x or of y for point {halves[0]}. Add it.")
    if any("z" in axes for axes in landmarks.values()):
        raise AamError(f"it has columns for z. {text.ONLY_2D}")
    numbered = all(name.isdecimal() for name in landmarks)
    order = sorted(landmarks, key=natural_key) if numbered else list(landmarks)
    names = () if numbered else tuple(order)
    places = [landmarks[name][axis] for name in order for axis in "yx"]
    points = sheet.numbers(places).reshape(len(sheet.rows), len(order), 2)
    named = sheet.find(*_NAME) or 0
    records = []
    for row, specimen, note in zip(sheet.rows, points, sheet.texts("note"), strict=True):
        name = "" if named in places else from_spreadsheet_safe(row[named])
        is_file = name.lower().endswith(IMAGE_SUFFIXES) or sheet.header[named] in _NAME[:5]
        record = ShapeRecord(Shape(specimen, names=names), Image(name if is_file else ""), label=name)
        records.append(notes.restored(record, note))
    return records


def encode(records: Sequence[ShapeRecord]) -> bytes:
    counts = {len(record.shape.points) for record in records} or {_FEWEST_POINTS}
    if len(counts) > 1 or min(counts) < _FEWEST_POINTS:
        raise AamError(
            f"one row for each specimen needs the same number of points in all, at least {_FEWEST_POINTS}, "
            f"but these have {', '.join(map(str, sorted(counts)[:5]))}. Choose the format table."
        )
    header = ["image", *(f"{axis}{number}" for number in range(1, min(counts) + 1) for axis in "xy"), "note"]
    rows = [
        [
            record.image.name,
            *map(columns.cell, record.shape.points[:, ::-1].ravel().tolist()),
            notes.as_comment(notes.note_of(record)),
        ]
        for record in records
    ]
    return columns.to_bytes([header, *rows])


def _landmarks(header: list[str]) -> dict[str, dict[str, int]]:
    """For each landmark that has both, the columns of its x and y."""
    return {name: axes for name, axes in _columns(header).items() if "x" in axes and "y" in axes}


def _columns(header: list[str]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    bare = dict.fromkeys("xyz", 0)
    for column, title in enumerate(header):
        if len(title) < 100 and (match := _AXIS_FIRST.fullmatch(title) or _AXIS_LAST.fullmatch(title)):
            name = match["number"] or match["name"] or str(bare[match["axis"]])
            bare[match["axis"]] += len(title) == 1
            found.setdefault(name, {})[match["axis"]] = column
    return found


def _without_header(data: bytes) -> sheets.Sheet:
    """Without a header, only rows that start with an image's name are known to be specimens."""
    names_images = any(suffix.encode() in text.opening(data)[:5000].lower() for suffix in IMAGE_SUFFIXES)
    rows = [row for row in (sheets.headless_rows(data) if names_images else []) if len(row[1]) > 1]
    width = max((at + 1 for _, cells in rows for at, cell in enumerate(cells) if cell), default=0)
    rows = [(line, cells[:width]) for line, cells in rows]
    first = next(
        (at for at, (_, cells) in enumerate(rows) if cells[0].lower().endswith(IMAGE_SUFFIXES)), None
    )
    if first is None or any(any(cells[1:]) for _, cells in rows[:first]):
        raise NotAnnotation("it has no columns x1, y1, x2, y2 and so on.")
    count, odd = divmod(len(rows[first][1]) - 1, 2)
    if odd or count < _FEWEST_POINTS or np.ptp([len(cells) for _, cells in rows[first:]]):
        raise NotAnnotation("its rows do not all hold a name and the same number of x, y pairs.")
    header = ["image", *(f"{axis}{number}" for number in range(1, count + 1) for axis in "xy")]
    return sheets.Sheet(header, [cells for _, cells in rows[first:]], [line for line, _ in rows[first:]])
