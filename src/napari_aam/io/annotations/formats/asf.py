"""AAM-API shape files: a count, a row for each point in fractions of the image, and the image's name."""

from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.images.image import Image
from napari_aam.io.tables import text

_INNER, _ARTIFICIAL, _OPEN, _HOLE = 1, 2, 4, 8
_FARTHEST_FRACTION = 5  # an object may stick out of its image, but values past this are pixels


def decode(data: bytes) -> list[ShapeRecord]:
    lines = text.filled_lines(data)
    content = [line for line in lines if not line.text.startswith("#")]
    if not content:
        raise AamError("it holds no points. Export it again.")
    count = text.count_in(content[0], content[0].text)
    rows = content[1:]
    host = rows.pop().text if rows and not _is_row(rows[-1]) else _commented_host(lines, count)
    if len(rows) != count:
        raise content[0].error(f"announces {count} points, but {len(rows)} rows follow. Correct the count.")
    table = np.array([_row(line) for line in rows]).reshape(-1, 4)
    if count and (np.abs(table[:, 2:]) > _FARTHEST_FRACTION).mean() > 0.9:
        raise AamError("its coordinates are not fractions of the image. Divide them by its width and height.")
    record = ShapeRecord(
        Shape(table[:, :1:-1], _paths(table)), Image(host.strip('",;')), coordinates="fractions"
    )
    return notes.split_by_comments(record, (line.text for line in lines if line.text.startswith("#")))


def encode(records: Sequence[ShapeRecord]) -> bytes:
    rows: list[str] = []
    path_count = 0
    for record in records:
        first = len(rows)
        links = _links(record.shape)
        for index, (y, x) in enumerate(record.shape.points):
            path, kind, before, after = links[index]
            place = f"{x:.10f}\t{y:.10f}\t{first + index}\t{first + before}\t{first + after}"
            rows.append(f"{path_count + path}\t{kind}\t{place}")
        path_count += len({link[0] for link in links})
    comments = [f"# {notes.as_comment(notes.note_of(record))}" for record in records]
    columns = "# <path> <type> <x rel.> <y rel.> <point> <connects from> <connects to>"
    host = [text.one_line(record.image.name) for record in records[:1] if record.image.name]
    return text.to_bytes(["# AAM Shape File", *comments, str(len(rows)), columns, *rows, *host])


def _is_row(line: text.Line) -> bool:
    return len(text.split_numbers(line.text)) >= 4 and text.is_numbers(line.text)


def _commented_host(lines: list[text.Line], count: int) -> str:
    """An image's name that starts with # looks like a comment."""
    return lines[-1].text if count and lines[-1].text.startswith("#") and "." in lines[-1].text[-6:] else ""


def _row(line: text.Line) -> list[float]:
    values = text.numbers(line)
    if len(values) < 4 or not (values[0].is_integer() and values[1].is_integer()):
        raise line.error("should start with path number, type, x and y. Correct it.")
    return values[:4]


def _paths(table: np.ndarray) -> tuple[Path, ...]:
    # Rows give the order. The from and to columns are not used, since some writers fill them with junk.
    members: dict[float, list[int]] = {}
    for index, path in enumerate(table[:, 0].tolist()):
        members.setdefault(path, []).append(index)
    paths = []
    for indices in members.values():
        kind = int(table[indices[0], 1])
        if len(indices) > 1:
            closed, outer = not kind & _OPEN, not kind & _INNER
            paths.append(Path(tuple(indices), closed, outer, bool(kind & _HOLE), bool(kind & _ARTIFICIAL)))
    return tuple(paths)


def _links(shape: Shape) -> list[tuple[int, int, int, int]]:
    """For each point: its path's number, the type bits, and the points before and after it."""
    links = [(-1 - index, _OPEN, index, index) for index in range(len(shape.points))]
    for number, path in enumerate(shape.paths):
        kind = _INNER * (not path.outer) + _ARTIFICIAL * path.artificial
        kind += _OPEN * (not path.closed) + _HOLE * path.hole
        first, last = path.indices[0], path.indices[-1]
        ring = [last, *path.indices, first] if path.closed else [first, *path.indices, last]
        for before, index, after in zip(ring, ring[1:], ring[2:], strict=False):
            links[index] = (number, kind, before, after)
    numbers: dict[int, int] = {}
    return [(numbers.setdefault(path, len(numbers)), *rest) for path, *rest in links]  # type: ignore[misc]
