"""Tables with a row for each specimen: its name, then x1, y1, x2, y2 and so on, or MorphoJ's RawCoord1 ..."""

import re
from collections.abc import Sequence
from dataclasses import replace

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats import columns, notes, titles
from napari_aam.io.annotations.formats.landmarks import FEWEST_LANDMARKS
from napari_aam.io.annotations.formats.other_programs import refuse_by_content
from napari_aam.io.annotations.shape_record import NotAnnotation, OtherProgram, ShapeRecord
from napari_aam.io.files import natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import IMAGE_SUFFIXES
from napari_aam.io.tables import text
from napari_aam.io.tables.sheet import Sheet, find_sheet, headless_sheet

_MORPHOJ = re.compile(r"(raw|proc)_?coord_?([1-9]\d{0,6})")


def decode(data: bytes) -> list[ShapeRecord]:
    refuse_by_content(data)  # YOLO's rows and SLEAP's tables would pass for specimens
    sheet = find_sheet(data, _is_header) or _without_header(data)
    found, landmarks = _columns(sheet.header), _landmarks(sheet.header)
    if not landmarks:
        raise OtherProgram("it holds MorphoJ's Procrustes coordinates. Export the raw coordinates too.")
    if halves := [name for name in found if name.isdecimal() and name not in landmarks]:
        raise AamError(f"it lacks the column of x or of y for point {halves[0]}. Add it.")
    if any("z" in axes for axes in landmarks.values()):
        raise AamError(f"it has columns for z. {text.ONLY_2D}")
    numbered = all(name.isdecimal() for name in landmarks)
    order = sorted(landmarks, key=natural_key) if numbered else list(landmarks)
    places = [landmarks[name][axis] for name in order for axis in "yx"]
    points = columns.points_in(sheet, places).reshape(len(sheet.rows), len(order), 2)
    unit = titles.length_unit(sheet, places)
    labels, are_images = _labels(sheet, places)
    records = []
    for label, specimen, note in zip(labels, points, sheet.texts("note"), strict=True):
        shape, image = Shape(specimen, names=() if numbered else tuple(order)), Image(label * are_images)
        record = ShapeRecord(
            shape, image, coordinates="physical" if unit else "pixels", label=label, unit=unit
        )
        records.append(notes.restored(record, note))
    return records


def encode(records: Sequence[ShapeRecord]) -> bytes:
    counts = {len(record.shape.points) for record in records} or {FEWEST_LANDMARKS}
    if len(counts) > 1 or min(counts) < FEWEST_LANDMARKS:
        raise AamError(
            f"one row for each specimen needs the same number of points in all, at least {FEWEST_LANDMARKS}, "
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


def _is_header(header: list[str]) -> bool:
    return len(_landmarks(header)) >= FEWEST_LANDMARKS or "proccoord1" in header


def _landmarks(header: list[str]) -> dict[str, dict[str, int]]:
    """For each landmark that has both, the columns of its x and y."""
    return {name: axes for name, axes in _columns(header).items() if "x" in axes and "y" in axes}


def _columns(header: list[str]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    unnamed = dict.fromkeys("xyz", 0)
    for column, title in enumerate(header):
        if match := _MORPHOJ.fullmatch(title):
            point, axis = divmod(int(match[2]) + 1, 2)
            if match[1] == "raw":
                found.setdefault(str(point), {})["xy"[axis]] = column
        elif title in unnamed:  # x, y, x, y and so on
            unnamed[title] += 1
            found.setdefault(str(unnamed[title] - 1), {})[title] = column
        elif len(title) < 100 and (parts := titles.axis_and_landmark(title)) and parts[1]:
            found.setdefault(parts[1], {})[parts[0]] = column
    return found


def _labels(sheet: Sheet, coordinates: list[int]) -> tuple[list[str], bool]:
    """Each row's name, and whether these are surely the names of images."""
    others = sorted(set(range(len(sheet.header))) - set(coordinates))
    files = (at for at in others if any(row[at].lower().endswith(IMAGE_SUFFIXES) for row in sheet.rows[:1]))
    if (column := next(files, titles.find_column(sheet.header, titles.IMAGE))) is not None:
        return sheet.cells(column), True
    column = titles.find_column(sheet.header, ("id", *titles.SPECIMEN, "name"))
    if column is None:  # the first, unless that is R's or pandas' row number under no title
        leading = [at for at in others if at < min(coordinates)]
        column = min(leading, key=lambda at: not sheet.header[at], default=None)
    return sheet.cells(column), False


def _without_header(data: bytes) -> Sheet:
    """Rows of equal length that end in x, y pairs. Text before them, or one number too many, is a name."""
    sheet = headless_sheet(data)
    if sheet is None or len(sheet.header) < 2 * FEWEST_LANDMARKS:
        raise NotAnnotation("it has no columns x1, y1, x2, y2 and so on.")
    worded = [at for at, cell in enumerate(sheet.rows[0]) if text.as_number(cell) is None]
    first = max(worded) + 1 if worded else len(sheet.header) % 2
    count, odd = divmod(len(sheet.header) - first, 2)
    if odd or count < FEWEST_LANDMARKS:
        raise NotAnnotation("its rows do not all hold a name and the same number of x, y pairs.")
    leading = sheet.cells(0)
    are_ids = all(cell.isdecimal() for cell in leading) and len(set(leading)) == len(leading)
    if not worded and len(sheet.titles) > len(sheet.header) and are_ids != bool(first):
        raise AamError(
            "its last column is empty, so its first may hold names or x. Add a header, such as id, x1, y1."
        )
    if not first and len(sheet.rows) == 2:
        raise AamError("its two rows may be two specimens, or x and y. Give it a header, such as x1, y1, x2.")
    return replace(sheet, header=[*[""] * first, *(f"{axis}{n + 1}" for n in range(count) for axis in "xy")])
