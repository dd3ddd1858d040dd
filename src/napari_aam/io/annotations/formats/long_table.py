"""Tables with a row for each point and columns X and Y, such as Fiji's Results."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import columns, titles
from napari_aam.io.annotations.formats.landmarks import FEWEST_LANDMARKS, split_at_repeats
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import grouped
from napari_aam.io.images.axes import NO_POSITION, Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import IMAGE_SUFFIXES
from napari_aam.io.tables import text
from napari_aam.io.tables.sheet import Sheet, find_sheet, headless_sheet

_SUFFIX = re.compile("|".join(re.escape(suffix) + "(?=:|$)" for suffix in IMAGE_SUFFIXES), re.IGNORECASE)
_Y_AXIS = "y_axis"  # our own column, which says "up" where rows could not be counted from the top


def decode(data: bytes, separator: str = ",") -> list[ShapeRecord]:
    """Any separator is read."""
    sheet = find_sheet(data, lambda header: bool(_axes(header))) or _without_header(data)
    axes = _axes(sheet.header)
    if sheet.header[axes["y"]] == "row" and all(row[axes["y"]].isalpha() for row in sheet.rows[:1]):
        raise NotAnnotation("its rows and columns are the wells of a plate, not coordinates.")
    points = columns.points_in(sheet, [axes["y"], axes["x"]])
    if "z" in axes and len(np.unique(sheet.numbers([axes["z"]]))) > 1:
        raise AamError(f"it has a column Z. {text.ONLY_2D}")
    from_fiji, unit = _is_from_fiji(sheet, data), titles.length_unit(sheet, [axes["x"], axes["y"]])
    images, names = _images_and_names(sheet, from_fiji)
    specimens, numbers = _specimens_and_numbers(sheet, images)
    positions = _positions(sheet)
    groups = grouped(range(len(points)), lambda row: (images[row], specimens[row], positions[row]))
    if not (any(names) or any(numbers)):
        numbers = _numbers_by_content(sheet, list(groups.values()), axes) or numbers
    rows, shapes = _shapes(sheet, points, names, numbers, list(groups.values()))
    blank = ShapeRecord(
        Shape(points[:0]), coordinates="physical" if unit else "imagej" if from_fiji else "pixels"
    )
    y_axes = sheet.texts(_Y_AXIS)
    records = [
        replace(
            blank,
            shape=shape,
            image=Image(images[row]),
            position=positions[row],
            label=specimens[row],
            unit=unit,
        )
        for row, shape in zip(rows, shapes, strict=True)
    ]
    return [one.with_y_up() if y_axes[row] == "up" else one for row, one in zip(rows, records, strict=True)]


def encode(records: Sequence[ShapeRecord], separator: str = ",") -> bytes:
    y_up = any(record.coordinates == "y-up" for record in records)
    header = ["image", "specimen", "plane", "point", "x", "y", *columns.STRUCTURE, *[_Y_AXIS] * y_up]
    rows: list[list[object]] = [list(header)]
    for number, record in enumerate(records, 1):
        about = [record.image.name, number, record.plane or 0]
        cells = columns.structure_cells(record.shape)
        for at, (y, x) in enumerate(record.shape.points.tolist()):
            rows.append([*about, at + 1, columns.cell(x), columns.cell(y), *cells[at], *["up"] * y_up])
    rows = columns.with_marks(rows, records)
    in_stack = any(record.plane is not None for record in records)
    return columns.to_bytes((row if in_stack else row[:2] + row[3:] for row in rows), separator)


def _axes(header: list[str]) -> dict[str, int]:
    """The columns of x, y and perhaps z. Of several pairs, the plainest titles and then pixels win."""
    pairs: dict[str, dict[str, list[int]]] = {}
    for column, title in enumerate(header):
        if len(title) < 30 and (found := titles.axis_and_landmark(title)) and not found[1]:
            kind = re.sub(r"[xyz]|row|col(umn)?", lambda axis: "*" * min(len(axis[0]), 2), title)
            pairs.setdefault(kind, {}).setdefault(found[0], []).append(column)
    whole = [kind for kind, axes in pairs.items() if len(axes.get("x", ())) == len(axes.get("y", ())) == 1]
    best = min(whole, key=lambda kind: (not re.search(r"^\*$|p\*|pi\*el", kind), "**" in kind), default=None)
    return {} if best is None else {axis: found[0] for axis, found in pairs[best].items()}


def _without_header(data: bytes) -> Sheet:
    """Rows that end in x and y, after the specimen's name, the point's name or number, or both."""
    sheet = headless_sheet(data)
    if sheet and len(sheet.header) in (3, 4) and len(sheet.rows) >= FEWEST_LANDMARKS:
        first, second = ([row[at] for row in sheet.rows] for at in (0, 1))
        runs = grouped(first, str).values()
        repeats = min(map(len, runs)) >= FEWEST_LANDMARKS
        is_text = all(text.as_number(cell) is None for cell in first if cell)
        if len(sheet.header) == 3 and repeats and (is_text or all(cell.isdecimal() for cell in first)):
            return replace(sheet, header=["id" if len(runs) > 1 else "label", "x", "y"])
        if len(sheet.header) == 3 and is_text:
            return replace(sheet, header=["name" if all(first) else "id", "x", "y"])
        if repeats and len(set(zip(first, second, strict=True))) == len(first) > len(set(second)) * (
            len(runs) > 1
        ):
            return replace(sheet, header=["id", "point", "x", "y"])
    raise NotAnnotation("it has no columns X and Y.")


def _is_from_fiji(sheet: Sheet, data: bytes) -> bool:
    """Fiji numbers its rows under a blank title, unless told not to, and measures area and mean unasked."""
    untitled = sheet.find("")
    numbered = untitled is not None and all(row[untitled] for row in sheet.rows[:1])
    measured = sheet.find("area", "mean", "slice", "label", "counter") is not None
    return (numbered and (measured or data.startswith(b" "))) or {"Area", "Mean", "X"} <= set(sheet.titles)


def _images_and_names(sheet: Sheet, from_fiji: bool) -> tuple[list[str], list[str]]:
    """A column Label holds the image's title, before any ROI or slice, or else the point's name."""
    images = _filled_down(sheet.cells(titles.find_column(sheet.header, titles.IMAGE)))
    named = titles.find_column(sheet.header, [f"{noun}name" for noun in titles.POINT] + ["name"], ())
    names, labels = sheet.cells(named), sheet.texts("label")
    if any(images):
        return images, names if any(names) else labels
    if any(names) and all(_SUFFIX.search(name) for name in _filled_down(names)):
        return _filled_down(names), labels
    ends = [_SUFFIX.search(label) for label in _filled_down(labels)]
    if not (from_fiji or all(ends)):
        return _images_by_content(sheet) or images, names if any(names) else labels
    found = [
        label[: end.end()] if end else label for label, end in zip(_filled_down(labels), ends, strict=True)
    ]
    # In a stack made from a folder, the title is followed by the name of the slice's own file.
    return [title.rpartition(":")[2] for title in found], names


def _images_by_content(sheet: Sheet) -> list[str]:
    """The first column of images' file names, whatever its title."""
    filled = (_filled_down(sheet.cells(column)) for column in range(len(sheet.header)))
    return next((cells for cells in filled if all(map(_SUFFIX.search, cells))), [])


def _numbers_by_content(sheet: Sheet, groups: list[list[int]], axes: dict[str, int]) -> list[str]:
    """A column that gives the specimens' points the same numbers or names in differing orders."""
    for column in (at for at, title in enumerate(sheet.header) if title and at not in axes.values()):
        cells = sheet.cells(column)
        own = [[cells[row] for row in rows] for rows in groups]
        fullest = max(own, key=len, default=[])
        known = set(fullest) - {""}
        if all(len(known.intersection(one)) == len(one) for one in own) and any(
            one != fullest[: len(one)] for one in own
        ):
            return cells
    return []


def _specimens_and_numbers(sheet: Sheet, images: list[str]) -> tuple[list[str], list[str]]:
    """Each row's specimen, and its point's number or name. A column ID may be either."""
    column = titles.find_column(sheet.header, titles.SPECIMEN)
    specimens = sheet.texts("id") if column is None else sheet.cells(column)
    numbers = sheet.cells(titles.find_column(sheet.header, titles.POINT))
    if not any(numbers):
        numbers = sheet.texts("number", "no", "nr")
    if all(specimens) and len(set(zip(images, specimens, strict=True))) == len(specimens):
        return [""] * len(specimens), numbers if any(numbers) or column is not None else specimens
    return _filled_down(specimens), numbers


def _filled_down(cells: list[str]) -> list[str]:
    """People often write a name only on a specimen's first row, or merge its cells."""
    above = ""
    return [above := cell or above for cell in cells]


def _shapes(
    sheet: Sheet, points: np.ndarray, names: list[str], numbers: list[str], groups: list[list[int]]
) -> tuple[list[int], list[Shape]]:
    """Each specimen's first row, and its shape with the points in the order of their numbers."""
    values = [text.as_number(number) for number in numbers]
    places = np.array([np.nan if value is None else value for value in values])
    if np.isnan(places).any():
        names = names if any(names) else numbers
    keys = names if np.isnan(places).any() else places.tolist()
    groups = [
        [rows[at] for at in piece] for rows in groups for piece in split_at_repeats([keys[r] for r in rows])
    ]
    firsts = [rows[0] for rows in groups]
    if np.isnan(places).any() or any(len(set(places[rows])) < len(rows) for rows in groups):
        return firsts, columns.shapes_of(sheet, points, names, groups)
    groups = [sorted(rows, key=places.__getitem__) for rows in groups]
    shapes = columns.shapes_of(sheet, points, names, groups)
    every = np.unique(places)
    if any(names) or any(shape.paths for shape in shapes) or (len(groups) > 1 and len(every) == len(places)):
        return firsts, shapes
    # A number that a specimen lacks is a missing point. Numbers other than 1, 2, 3 are kept as names,
    # so that they can be matched with those of other files.
    limits.check_points(len(every) * len(groups))
    named = () if (every == np.arange(len(every)) + 1).all() else tuple(map(text.decimal, every))
    complete = np.full((len(groups), len(every), 2), np.nan)
    for specimen, rows in zip(complete, groups, strict=True):
        specimen[np.searchsorted(every, places[rows])] = points[rows]
    return firsts, [Shape(specimen, names=named) for specimen in complete]


def _positions(sheet: Sheet) -> list[Position]:
    if (plane := sheet.find("plane")) is not None:
        return [Position(indices=(index,)) for index in sheet.indices(plane, 0)]
    times, slices = (
        None
        if (column := sheet.find(title)) is None
        else sheet.indices(column, int(sheet.numbers([column]).all()))
        for title in ("frame", "slice")
    )
    if times is not None and slices is not None:
        return list(map(Position, times, slices))
    # Without a column Ch, Fiji's Slice is the index in the stack, which counts the channels too.
    if slices is not None and "ch" not in sheet.header and "Slice" in sheet.titles and sheet.header[0] == "":
        return [Position(page=index) for index in slices]
    return [Position(indices=(index,)) for index in times or slices or ()] or [NO_POSITION] * len(sheet.rows)
