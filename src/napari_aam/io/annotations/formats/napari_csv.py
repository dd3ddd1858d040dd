"""The CSV files that napari saves from a Points or a Shapes layer. The last two axes are row and column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import columns
from napari_aam.io.annotations.formats.parts import Part, put_together
from napari_aam.io.annotations.formats.rings import ellipse, split_rings
from napari_aam.io.annotations.shape_record import EMPTY_RECORD, NotAnnotation, ShapeRecord
from napari_aam.io.files import grouped
from napari_aam.io.images.axes import Position
from napari_aam.io.tables import sheet as sheets
from napari_aam.io.tables import text


def decode(data: bytes) -> list[ShapeRecord]:
    sheet = sheets.find_sheet(data, lambda header: "axis_0" in header)
    if sheet is None:
        raise NotAnnotation("it has no columns axis-0 and axis-1, so it is no napari CSV.")
    axes = [sheet.header.index(name) for name in sorted(set(sheet.header)) if name.startswith("axis_")]
    if len(axes) < 2:
        raise AamError("it lacks the column axis-1. Save it again from napari.")
    points = sheet.numbers(axes[-2:])
    if (sheet.numbers(axes[:-2]) % 1 > 0).any():
        raise AamError(f"its points lie between the planes of a stack. {text.ONLY_2D}")
    leading = [sheet.indices(axis, 0) for axis in axes[:-2]]
    positions = [Position(indices=tuple(axis[row] for axis in leading)) for row in range(len(points))]
    is_shapes = "shape_type" in sheet.header
    if "vertex_index" in sheet.header and "specimen" not in sheet.header:
        return put_together(_parts(sheet, points, positions), EMPTY_RECORD["stored"])
    specimens = sheet.texts("specimen", "object")
    groups = grouped(range(len(points)), lambda row: (positions[row], specimens[row]))
    if len(groups) > 2 and len(groups) == len(points) and len(set(specimens)) == 1:
        raise AamError(f"each of its points lies on another plane. {text.ONLY_2D}")
    shapes = columns.shapes_of(sheet, points, sheet.texts("name", "label"), groups.values())
    return [
        replace(EMPTY_RECORD["stored"], shape=shape, position=position, freehand=is_shapes)
        for (position, _), shape in zip(groups, shapes, strict=True)
    ]


def encode(records: Sequence[ShapeRecord]) -> bytes:
    """A Shapes file where that can hold every point in order, and otherwise a Points file."""
    depth = max((len(_leading(record.position)) for record in records), default=0)
    as_shapes = bool(records) and all(_is_only_paths(record.shape) for record in records)
    header = [
        "index",
        *["shape-type", "vertex-index"] * as_shapes,
        *(f"axis-{at}" for at in range(depth + 2)),
    ]
    rows: list[list[object]] = []
    path_count = 0
    for number, record in enumerate(records, 1):
        shape = record.shape
        starts: list[list[object]] = [[len(rows) + at] for at in range(len(shape.points))]
        if as_shapes:
            starts = [
                [path_count + at, "polygon" if path.closed else "path", vertex]
                for at, path in enumerate(shape.paths)
                for vertex in range(len(path))
            ]
            path_count += len(shape.paths)
        position = (*(0,) * depth, *_leading(record.position))[len(_leading(record.position)) :]
        for start, point, cells in zip(
            starts, shape.points.tolist(), columns.structure_cells(shape), strict=True
        ):
            rows.append([*start, *position, *map(text.decimal, point), number, *cells])
    return columns.to_bytes(columns.with_marks([[*header, "specimen", *columns.STRUCTURE], *rows], records))


def _leading(position: Position) -> tuple[int, ...]:
    """napari's coordinates before the row and column."""
    if position.indices or not position:
        return position.indices
    return (position.time or 0, position.slice or 0) if position.page is None else (position.page,)


def _is_only_paths(shape: Shape) -> bool:
    in_order = [index for path in shape.paths for index in path.indices] == list(range(len(shape.points)))
    return in_order and bool(shape.present.all()) and all(len(path) > 1 + path.closed for path in shape.paths)


def _parts(sheet: sheets.Sheet, points: np.ndarray, positions: list[Position]) -> list[Part]:
    limits.check_coordinates(points, complete=True)
    index, vertex = sheet.find("index"), sheet.find("vertex_index")
    if index is None or vertex is None or "shape_type" not in sheet.header:
        raise AamError("it lacks the column index or shape-type. Save it again from napari.")
    numbers, vertices = np.nan_to_num(sheet.numbers([index, vertex])).T
    types = sheet.texts("shape_type")
    parts = []
    for number, rows in grouped(np.lexsort([vertices, numbers]).tolist(), numbers.__getitem__).items():
        kind, position, corners = types[rows[0]].lower(), positions[rows[0]], points[rows]
        if any(positions[row] != position for row in rows):
            raise AamError(f"shape {number:g} spans several planes. {text.ONLY_2D}")
        if kind in ("path", "line"):
            parts.append(Part(corners, "open", position=position))
        elif kind in ("polygon", "rectangle") or (kind, len(rows)) == ("ellipse", 4):
            rings = [ellipse(corners)] if kind == "ellipse" else split_rings(corners)
            parts += [Part(ring, "closed", "", at > 0, number, position) for at, ring in enumerate(rings)]
        else:
            raise AamError(
                f"line {sheet.lines[rows[0]]} starts a shape of the unknown type {kind!r}. Correct it."
            )
    return parts
