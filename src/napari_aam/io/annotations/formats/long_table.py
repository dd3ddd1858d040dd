"""Tables with a row for each point and columns X and Y, such as Fiji's Results."""

import re
from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.formats import columns
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import grouped
from napari_aam.io.images.axes import NO_POSITION, Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import IMAGE_SUFFIXES
from napari_aam.io.tables import sheet as sheets
from napari_aam.io.tables import text

_AXES = (("x", "y"), ("x_px", "y_px"), ("x_coord", "y_coord"), ("x_coordinate", "y_coordinate"))
_IMAGE = ("image", "image_name", "file", "filename", "file_name", "photo", "picture")
_SPECIMEN = ("specimen", "specimen_id", "object", "individual", "sample")
_POINT = ("point", "landmark", "lm", "landmark_id", "point_id")
_SUFFIX = re.compile("|".join(re.escape(suffix) + "(?=:|$)" for suffix in IMAGE_SUFFIXES), re.IGNORECASE)


def decode(data: bytes, separator: str = ",") -> list[ShapeRecord]:
    """Any separator is read."""
    sheet = sheets.find_sheet(data, lambda header: bool(_axes(header)))
    if sheet is None:
        raise NotAnnotation("it has no columns X and Y.")
    x, y = _axes(sheet.header)
    points = sheet.numbers([y, x])
    if (z := sheet.find("z")) is not None and len(np.unique(sheet.numbers([z]))) > 1:
        raise AamError(f"it has a column Z. {text.ONLY_2D}")
    # Fiji numbers its rows under an empty title, and always measures something else as well.
    untitled = sheet.find("")
    numbered = untitled is not None and all(row[untitled] for row in sheet.rows[:1])
    from_fiji = numbered and sheet.find("area", "mean", "slice", "label", "counter") is not None
    images, names = _images_and_names(sheet, from_fiji)
    specimens, numbers = _specimen_ids(sheet.texts(*_SPECIMEN, "id")), sheet.texts(*_POINT)
    positions = _positions(sheet)
    groups = grouped(range(len(points)), lambda row: (images[row], specimens[row], positions[row]))
    places = [text.as_number(number) for number in numbers]
    if None not in places:
        groups = {key: sorted(rows, key=lambda row: places[row] or 0) for key, rows in groups.items()}
    elif not any(names):
        names = numbers
    return [
        ShapeRecord(
            shape,
            Image(image),
            coordinates="calibrated" if from_fiji or sheet.names_a_length else "pixels",
            position=position,
            label=label,
        )
        for (image, label, position), shape in zip(
            groups, columns.shapes_of(sheet, points, names, groups.values()), strict=True
        )
    ]


def encode(records: Sequence[ShapeRecord], separator: str = ",") -> bytes:
    rows: list[list[object]] = [["image", "specimen", "plane", "point", "x", "y", *columns.STRUCTURE]]
    for number, record in enumerate(records, 1):
        about = [record.image.name, number, record.plane or 0]
        cells = columns.structure_cells(record.shape)
        for at, (y, x) in enumerate(record.shape.points.tolist()):
            rows.append([*about, at + 1, columns.cell(x), columns.cell(y), *cells[at]])
    rows = columns.with_marks(rows, records)
    in_stack = any(record.plane is not None for record in records)
    return columns.to_bytes((row if in_stack else row[:2] + row[3:] for row in rows), separator)


def _axes(header: list[str]) -> tuple[int, ...]:
    for pair in _AXES:
        if all(header.count(name) == 1 for name in pair):
            return tuple(map(header.index, pair))
    return ()


def _images_and_names(sheet: sheets.Sheet, from_fiji: bool) -> tuple[list[str], list[str]]:
    """A column Label holds the image's title, before any ROI or slice, or else the point's name."""
    images, names, labels = sheet.texts(*_IMAGE), sheet.texts("name"), sheet.texts("label")
    ends = [_SUFFIX.search(label) for label in labels]
    if any(images) or not (from_fiji or all(ends)):
        return images, names if any(names) else labels
    titles = [label[: end.end()] if end else label for label, end in zip(labels, ends, strict=True)]
    # In a stack made from a folder, the title is followed by the name of the slice's own file.
    return [title.rpartition(":")[2] for title in titles], names


def _specimen_ids(cells: list[str]) -> list[str]:
    """Cells that name specimens. A column in which every row differs only numbers the rows."""
    return [""] * len(cells) if len(set(cells)) == len(cells) else cells


def _positions(sheet: sheets.Sheet) -> list[Position]:
    if (plane := sheet.find("plane")) is not None:
        return [Position(indices=(index,)) for index in sheet.indices(plane, 0)]
    axes = {
        axis: sheet.indices(column, int(sheet.numbers([column]).all()))
        for axis, title in (("time", "frame"), ("slice", "slice"))
        if (column := sheet.find(title)) is not None
    }
    if len(axes) == 2:
        return [Position(time, depth) for time, depth in zip(axes["time"], axes["slice"], strict=True)]
    return [Position(indices=(index,)) for indices in axes.values() for index in indices] or [
        NO_POSITION
    ] * len(sheet.rows)
