"""What the table formats share: cells for numbers, and the columns that say which path a point lies on."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.files import csv_text, folded, grouped
from napari_aam.io.tables import text
from napari_aam.io.tables.sheet import Sheet

STRUCTURE = ("path", "kind", "path_name", "name")
_MISSING = 9999  # MorphoJ's mark, in both x and y


def points_in(sheet: Sheet, columns: Sequence[int]) -> np.ndarray:
    """(n, 2) from the columns of y and x of one or more points, row after row."""
    points = sheet.numbers(columns).reshape(-1, 2)
    points[(np.abs(points) == _MISSING).all(axis=1)] = np.nan
    return points


def with_marks(rows: list[list[object]], records: Sequence[ShapeRecord]) -> list[list[object]]:
    """A header and a row for each point, with a last column that has each specimen's origin, if any."""
    if not any(record.mark for record in records):
        return rows
    cells = [cell for one in records for cell in [one.mark, *[""] * (len(one.shape.points) - 1)]]
    return [[*row, cell] for row, cell in zip(rows, ["origin", *cells], strict=True)]


def structure_cells(shape: Shape) -> list[list[object]]:
    """The STRUCTURE columns for each point."""
    cells: list[list[object]] = [["", "", ""]] * len(shape.points)
    for number, path in enumerate(shape.paths, 1):
        words = ["closed" if path.closed else "open", *["inner"] * (not path.outer), *["hole"] * path.hole]
        for index in path.indices:
            cells[index] = [number, " ".join(words + ["artificial"] * path.artificial), path.name]
    return [[*row, name] for row, name in zip(cells, shape.names or [""] * len(cells), strict=True)]


def shapes_of(sheet: Sheet, points: np.ndarray, names: list[str], groups: Iterable[list[int]]) -> list[Shape]:
    """A shape for each group of rows, with the paths that STRUCTURE columns give."""
    numbers, kinds, path_names = (sheet.texts(name) for name in STRUCTURE[:3])
    shapes = []
    for rows in groups:
        paths = []
        on_path = [numbers[row] for row in rows]
        for number, indices in grouped(range(len(rows)), on_path.__getitem__).items():
            words, name = re.findall(r"\w+", folded(kinds[rows[indices[0]]])), path_names[rows[indices[0]]]
            if number and ("closed" in words or "open" in words):
                flags = "closed" in words, "inner" not in words, "hole" in words, "artificial" in words
                paths.append(Path(tuple(indices), *flags, name))
        named = tuple(names[row] for row in rows)
        shapes.append(Shape(points[rows], tuple(paths), named if any(named) else ()))
    return shapes


def cell(value: float) -> str:
    return "" if math.isnan(value) else text.decimal(value)


def to_bytes(rows: Iterable[Iterable[object]], separator: str = ",") -> bytes:
    return csv_text(rows, separator).encode(errors="replace")
