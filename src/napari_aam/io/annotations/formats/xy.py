"""Plain text with a row "x y" for each point: landmarks, or the many points of a traced contour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.formats.landmarks import FEWEST_LANDMARKS
from napari_aam.io.annotations.formats.rings import without_repeat
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.tables import text

_TITLE_ROWS = 5
# A contour has many points, each close to the last: about a pixel, or a small share of its size.
_DENSE = ((20, 1.5, 0.0), (100, 0.0, 0.03))  # fewest points; typical step in pixels; or as a share
_LONGEST_STEP = 0.15
_ENOUGH_TO_JUDGE, _CLEARLY_LESS = 20, 0.7  # numbers; and a ratio that is 0.5 along a smooth outline


def decode(data: bytes) -> list[ShapeRecord]:
    titles = _title_rows(_uncommented(text.filled_lines(text.opening(data))))
    lines = text.filled_lines(data)
    rows = _uncommented(lines)[titles:]
    if len(rows) > 1 and all(len(text.split_numbers(line.text)) == 1 for line in rows):
        rows = _paired(rows)
    if len(rows) > 1 and text.numbers(rows[0]) == [len(rows) - 1]:  # a count comes first
        rows = rows[1:]
    if len(rows) > 2 and all(_is_numbered(line, at) for at, line in enumerate(rows, _first_number(rows[0]))):
        rows = [text.Line(line.number, " ".join(text.split_numbers(line.text)[1:])) for line in rows]
    record = ShapeRecord(Shape(np.array([text.row_and_column(line) for line in rows])))
    limits.check_coordinates(record.shape.points)
    found = notes.split_by_comments(record, (line.text for line in lines if line.text.startswith("#")))
    return [_as_contour(record)] if found[0] is record else found


def encode(records: Sequence[ShapeRecord]) -> bytes:
    rows = [text.xy_row(point) for record in records for point in record.shape.points]
    mistakable = any(_as_contour(record) is not record for record in records)
    return text.to_bytes([*(f"# {note}" for note in notes.comments_if_needed(records, mistakable)), *rows])


def _uncommented(lines: list[text.Line]) -> list[text.Line]:
    return [line for line in lines if not text.is_comment(line.text)]


def _paired(lines: list[text.Line]) -> list[text.Line]:
    """A number a line, x and y in turn, perhaps after their count."""
    if len(lines) % 2 and text.numbers(lines[0])[0] in (len(lines) - 1, len(lines) // 2):
        lines = lines[1:]
    if len(lines) % 2 or len(lines) < 2 * FEWEST_LANDMARKS:
        raise NotAnnotation(f"its {len(lines)} lines of one number are not the x and y of several points.")
    # With x and y in turn, a number is more like the one after next than like the next.
    values = np.array([text.numbers(line)[0] for line in lines])
    to_next, to_second = (np.median(np.abs(values[step:] - values[:-step])) for step in (1, 2))
    if len(values) >= _ENOUGH_TO_JUDGE and to_next < _CLEARLY_LESS * to_second:
        raise AamError("it seems to list every x and then every y. Put them side by side, in two columns.")
    numbers = [text.split_numbers(line.text)[0] for line in lines]
    return [text.Line(lines[at].number, f"{numbers[at]} {numbers[at + 1]}") for at in range(0, len(lines), 2)]


def _title_rows(rows: list[text.Line]) -> int:
    first = next((at for at, line in enumerate(rows[: _TITLE_ROWS + 1]) if text.is_numbers(line.text)), None)
    if first is None or (len(rows) > first + 1 and len(text.split_numbers(rows[first + 1].text)) > 4):
        raise NotAnnotation(
            "it holds no coordinates that are known: columns X and Y, columns x1, y1, x2, y2, "
            "rows of two numbers, a napari CSV, TPS or .pts."
        )
    if first and _looks_like_a_point(rows[first - 1]):
        raise rows[first - 1].error("is neither a title nor two numbers. Correct or remove it.")
    return first


def _looks_like_a_point(line: text.Line) -> bool:
    cells = [cell for piece in text.split_numbers(line.text) for cell in piece.split(",")]
    return len(cells) <= 4 and any("." in cell and text.as_number(cell) is not None for cell in cells)


def _first_number(line: text.Line) -> int:
    return int(text.split_numbers(line.text)[0] != "0")


def _is_numbered(line: text.Line, number: int) -> bool:
    cells = text.split_numbers(line.text)
    return len(cells) == 3 and cells[0] == str(number)


def _as_contour(record: ShapeRecord) -> ShapeRecord:
    """The record with a drawn path through its points, if they are a contour."""
    points = record.shape.points
    ring = without_repeat(points)
    if len(points) < 4 or not record.shape.present.all():
        return record
    steps = np.linalg.norm(np.diff(points, axis=0, append=points[:1]), axis=1)
    size, typical = np.hypot(*np.ptp(points, axis=0)), np.median(steps)
    dense = any(len(points) >= count and typical <= max(px, share * size) for count, px, share in _DENSE)
    if len(ring) == len(points) and not (dense and steps[:-1].max() <= _LONGEST_STEP * size):
        return record
    path = Path(tuple(range(len(ring))), closed=bool(steps[-1] <= _LONGEST_STEP * size))
    return replace(record, shape=Shape(ring, (path,)), freehand=True)
