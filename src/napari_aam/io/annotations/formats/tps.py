"""tpsDig files: many specimens, each with landmarks, curves and its image's name. y points up."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.formats.rings import without_repeat
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.units import UNNAMED
from napari_aam.io.tables import text

_FIELD = re.compile(r'"?([A-Za-z][A-Za-z0-9_]{0,20})\s*=(.*)')
_START = re.compile(rb"LM3?\s*=", re.IGNORECASE)
_MISSING, _MISSING_ROW = -1.0, "-1.00000 -1.00000"

Field = tuple[str, str, text.Line, list[text.Line]]
"""A KEY=value line: its key, its value, the line itself, and the rows under it."""


def decode(data: bytes) -> list[ShapeRecord]:
    return [_specimen(fields) for fields in specimen_fields(data)]


def specimen_fields(data: bytes) -> list[list[Field]]:
    """Each specimen's fields, from its LM= or LM3= on."""
    specimens: list[list[Field]] = []
    for line in text.filled_lines(data) if _START.search(text.opening(data)) else []:
        if match := _FIELD.fullmatch(line.text):
            key = match[1].upper()
            if key in ("LM", "LM3"):
                specimens.append([])
            if specimens:
                specimens[-1].append((key, match[2].strip(' \t,;"'), line, []))
        elif specimens and not line.text.startswith("#"):
            specimens[-1][-1][3].append(line)
    if not specimens:
        raise NotAnnotation("it has no line that starts with LM=, so it is no TPS file.")
    return specimens


def encode(records: Sequence[ShapeRecord]) -> bytes:
    lines = []
    for record, id in zip(records, specimen_ids(records), strict=True):
        rows = [_MISSING_ROW if np.isnan(y) else point_row(y, x) for y, x in record.shape.points]
        curves = _curves(record.shape)
        count = len(rows) - sum(map(len, curves))
        lines += [f"LM={count}", *rows[:count], *[f"CURVES={len(curves)}"] * bool(curves)]
        for curve in curves:
            lines += [f"POINTS={len(curve)}", *(rows[index] for index in curve.indices)]
        if record.image.name:
            lines.append(f"IMAGE={text.one_line(record.image.name)}")
        lines.append(f"ID={id}")
        if (spacing := record.image.spacing) and np.isclose(*spacing, rtol=1e-6, atol=0):
            lines.append(f"SCALE={spacing[0]:.10g}")
        lines.append(f"COMMENT={notes.as_comment(notes.note_of(record))}")
    return text.to_bytes(lines)


def specimen_ids(records: Sequence[ShapeRecord]) -> list[str]:
    """Each specimen's own name, or else its image's and its individual's, or else its number."""
    names = (one.label or f"{PurePath(one.image.name).stem} {one.individual}".strip() for one in records)
    return [text.one_line(name or str(number)) for number, name in enumerate(names)]


def point_row(y: float, x: float) -> str:
    row = f"{x:.5f} {y:.5f}"
    return "-1.00001 -1.00000" if row == _MISSING_ROW else row


def _specimen(fields: list[Field]) -> ShapeRecord:
    if fields[0][0] == "LM3":
        raise fields[0][2].error(f"starts a 3D specimen. {text.ONLY_2D}")
    blocks: list[np.ndarray] = []
    paths, values, count, closed = [], {}, 0, False
    for key, value, line, rows in fields:
        if key in ("LM", "POINTS"):
            points = _block(line, value, rows)
            if key == "POINTS" and len(points):
                points = without_repeat(points) if closed else points
                paths.append(Path(tuple(range(count, count + len(points))), closed))
            blocks.append(points)
            count += len(points)
        elif stray := [row for row in rows if text.is_numbers(row.text) and key != "VARIABLES"]:
            raise stray[0].error("holds numbers, but no LM= or POINTS= line announces them. Add one.")
        elif key in values and key in ("IMAGE", "ID"):
            raise line.error("is the second of its kind in one specimen. An LM= line is missing above it.")
        closed = {"OUTLINES": True, "CURVES": False}.get(key, closed)
        values[key] = value
    announced = sum(
        text.count_in(line, value) for key, value, line, _ in fields if key in ("CURVES", "OUTLINES")
    )
    if announced > len(blocks) - 1:
        raise fields[0][2].error(
            f"starts a specimen that announces {announced} curves but has {len(blocks) - 1}."
        )
    points = np.concatenate(blocks)
    # geomorph fills a specimen that is not yet digitised with zeros.
    points[(points == _MISSING).all(axis=1) | (len(points) > 1 and not points.any())] = np.nan
    scale = text.as_number(values.get("SCALE", ""))
    spacing = valid_spacing(scale, scale)
    image = Image(values.get("IMAGE", "")).with_spacing(spacing, UNNAMED, "TPS SCALE")
    label = values.get("ID") or "".join(values["LM"].split(None, 1)[1:])
    freehand = any(path.closed for path in paths)
    record = ShapeRecord(
        Shape(points, tuple(paths)), image, coordinates="y-up", freehand=freehand, label=label
    )
    return notes.restored(record, values.get("COMMENT", ""))


def _block(line: text.Line, value: str, rows: list[text.Line]) -> np.ndarray:
    count = text.count_in(line, value)
    points = np.array([text.row_and_column(row) for row in rows]).reshape(-1, 2)
    if len(rows) != count:
        raise line.error(
            f"announces {count} points, but {len(rows)} rows follow. "
            "Correct the count, or add the missing CURVES= and POINTS= lines."
        )
    return points


def _curves(shape: Shape) -> tuple[Path, ...]:
    """The paths, if they can be written as curves: open, and in order after the landmarks."""
    on_paths = [index for path in shape.paths for index in path.indices]
    in_order = on_paths == list(range(len(shape.points) - len(on_paths), len(shape.points)))
    return shape.paths if in_order and not any(path.closed for path in shape.paths) else ()
