"""The .pts files of menpo, iBUG and Cootes' tools: a count, then "x y" rows in braces.

Other programs' files do not say whether their first pixel is 0 or 1, so the caller does.
"""

import re
from collections.abc import Sequence

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.shape_record import CoordinateSystem, NotAnnotation, ShapeRecord
from napari_aam.io.tables import text

_COUNT = re.compile(r'"?n_points\s*:[\s,;]*(.*)', re.IGNORECASE)
_VARIANTS: dict[str, tuple[int, CoordinateSystem]] = {
    "// napari-aam: the first pixel is 0": (0, "pixels"),
    "// napari-aam: millimetres": (0, "physical"),
}


def decode(data: bytes, first_pixel: int = 1, coordinates: CoordinateSystem = "pixels") -> list[ShapeRecord]:
    lines = text.filled_lines(data) if b"n_points" in text.opening(data).lower() else []
    counts = [(at, match[1]) for at, line in enumerate(lines) if (match := _COUNT.match(line.text))]
    if not counts:
        raise NotAnnotation("it has no n_points line, so it is no .pts file.")
    if len(counts) > 1:
        raise lines[counts[1][0]].error("starts a second set of points. Save each in a file of its own.")
    at, value = counts[0]
    count = text.count_in(lines[at], value)
    rows = [
        text.Line(line.number, inside)
        for line in lines[at + 1 :]
        if (inside := line.text.strip('{} \t,;"')) and not inside.startswith(("//", "#", "image_size"))
    ]
    points = np.array([text.row_and_column(row) for row in rows]).reshape(-1, 2)
    if len(rows) != count:
        raise lines[at].error(f"announces {count} points, but {len(rows)} rows follow. Correct the count.")
    stated = (_VARIANTS[line.text] for line in lines[:at] if line.text in _VARIANTS)
    first_pixel, coordinates = next(stated, (first_pixel, coordinates))
    record = ShapeRecord(Shape(points - first_pixel), coordinates=coordinates)
    return notes.split_by_comments(record, (line.text for line in lines[:at]))


def encode(
    records: Sequence[ShapeRecord], first_pixel: int = 1, coordinates: CoordinateSystem = "pixels"
) -> bytes:
    rows = [text.xy_row(point + first_pixel) for record in records for point in record.shape.points]
    # Some readers skip exactly three lines, so the header grows only where a note is needed.
    noted = [f"// {comment}" for comment in notes.comments_if_needed(records)]
    noted += [comment for comment, variant in _VARIANTS.items() if variant == (first_pixel, coordinates)]
    return text.to_bytes([*noted, "version: 1", f"n_points: {len(rows)}", "{", *rows, "}"])
