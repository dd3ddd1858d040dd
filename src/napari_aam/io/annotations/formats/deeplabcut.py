"""DeepLabCut's CollectedData CSV: a row for each image, under three or four rows of titles.

The title rows are scorer, individuals (only in multi-animal projects), bodyparts and coords. The
image's path fills one column in older projects, and three in newer ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats import columns, notes
from napari_aam.io.annotations.shape_record import NotAnnotation, OtherProgram, ShapeRecord
from napari_aam.io.files import from_spreadsheet_safe, grouped, numbered
from napari_aam.io.images.image import Image
from napari_aam.io.tables import sheet as sheets
from napari_aam.io.tables import text

_SCENERY = "single"  # the individual that holds a project's unique body parts, such as the arena's corners


def decode(data: bytes) -> list[ShapeRecord]:
    sheet = sheets.find_sheet(data, lambda header: "bodyparts" in header and len(header) > 2)
    if sheet and sheet.header[0] != "bodyparts" and sheet.texts("bodyparts")[:1] == ["coords"]:
        raise AamError(
            "it is a DeepLabCut table with its columns moved. Put the images' columns first again."
        )
    if sheet is None or not sheet.rows or sheet.rows[0][0].lower() != "coords":
        raise NotAnnotation("it has no rows bodyparts and coords, so it is no DeepLabCut table.")
    axes = [cell.lower() for cell in sheet.rows[0]]
    if "likelihood" in axes:
        raise OtherProgram("it holds DeepLabCut's predictions, not labels. Use its CollectedData CSV.")
    if "z" in axes:
        raise AamError(f"it has columns for z. {text.ONLY_2D}")
    owners = next((row for row in sheet.above if row[0].lower() == "individuals"), [])
    individuals = _columns(owners, sheet.titles, axes)
    sheet = replace(sheet, rows=sheet.rows[1:], lines=sheet.lines[1:])
    first = min((axes.index(axis) for axis in "xy" if axis in axes), default=1)
    images = ["/".join(from_spreadsheet_safe(cell) for cell in row[:first] if cell) for row in sheet.rows]
    points = {
        name: sheet.numbers([part[axis] for part in parts.values() for axis in "yx"])
        for name, parts in individuals.items()
    }
    records = [
        ShapeRecord(
            Shape(points[name][row].reshape(-1, 2), names=tuple(parts)), Image(image), individual=name
        )
        for row, image in enumerate(images)
        for name, parts in individuals.items()
    ]
    return [record for record in records if record.shape.present.any()]


def encode(records: Sequence[ShapeRecord]) -> bytes:
    if any(record.plane for record in records):
        raise AamError("a DeepLabCut table has no planes. Choose another format for a stack.")
    by_image = grouped(records, lambda record: record.image.name)
    specimens = [dict(zip(_individuals(here), here, strict=True)) for here in by_image.values()]
    individuals = list(dict.fromkeys(name for here in specimens for name in here))
    parts = list(dict.fromkeys(name for record in records for name in _body_parts(record.shape))) or ["1"]
    titles = [(one, part, axis) for one in individuals or [""] for part in parts for axis in "xy"]
    rows: list[list[object]] = [["scorer", "", "", *[notes.MARK] * len(titles)]]
    for level, name in list(enumerate(("individuals", "bodyparts", "coords")))[len(individuals) < 2 :]:
        rows.append([name, "", "", *(title[level] for title in titles)])
    for here in specimens:
        cells = {
            (one, part, axis): columns.cell(value)
            for one, record in here.items()
            for part, point in zip(_body_parts(record.shape), record.shape.points.tolist(), strict=True)
            for axis, value in zip("yx", point, strict=True)
        }
        rows.append([*_place(next(iter(here.values())).image), *(cells.get(title, "") for title in titles)])
    return columns.to_bytes(rows)


def _columns(
    owners: list[str], parts: Sequence[str], axes: list[str]
) -> dict[str, dict[str, dict[str, int]]]:
    """By individual and body part, the columns of x and y. A blank title repeats the one before it."""
    found: dict[str, dict[str, dict[str, int]]] = {}
    owner = part = ""
    for column, axis in enumerate(axes):
        if axis in ("x", "y"):
            owner = from_spreadsheet_safe("".join(owners[column : column + 1])) or owner
            part = from_spreadsheet_safe("".join(parts[column : column + 1])) or part
            if found.setdefault(owner, {}).setdefault(part, {}).setdefault(axis, column) != column:
                raise AamError(f"it has two columns for {axis} of {part!r}. Rename or remove one.")
    if halves := [part for own in found.values() for part, both in own.items() if len(both) < 2]:
        raise AamError(f"it lacks the column of x or of y for {halves[0]!r}. Add it.")
    return {name: own for name, own in found.items() if name != _SCENERY or len(found) == 1}


def _individuals(records: Sequence[ShapeRecord]) -> list[str]:
    names = [record.individual for record in records]
    is_named = len(set(names) - {""}) == len(names)
    return names if is_named else [f"individual{number}" for number in range(1, len(names) + 1)]


def _body_parts(shape: Shape) -> list[str]:
    """A different name for each point: its own, or else its number."""
    taken: dict[str, None] = {}
    for number, name in enumerate(shape.names or [""] * len(shape.points), 1):
        taken[next(one for one in numbered(name or str(number)) if one not in taken)] = None
    return list(taken)


def _place(image: Image) -> tuple[str, str, str]:
    """DeepLabCut looks for an image in labeled-data/<video>/."""
    path = PureWindowsPath(image.file or image.name)
    return "labeled-data", path.parent.name or "images", path.name
