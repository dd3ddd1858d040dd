"""TPS files of 3D specimens (LM3=), as geomorph's readland.tps reads them.

TPS names no coordinate system. Its points, times any SCALE, are taken for LPS millimetres.
"""

from collections.abc import Sequence

import numpy as np

from napari_aam.io.annotations.formats.tps import Field, specimen_fields
from napari_aam.io.annotations.volumes.landmark_set import LandmarkSet, coordinate
from napari_aam.io.images.units import positive
from napari_aam.io.tables import text

_MISSING = -1.0  # in all three coordinates


def decode(data: bytes) -> list[LandmarkSet]:
    return [_specimen(fields) for fields in specimen_fields(data)]


def encode(sets: Sequence[LandmarkSet]) -> bytes:
    lines = []
    for number, one in enumerate(sets, 1):
        lines.append(f"LM3={len(one.points)}")
        lines += [" ".join(map(coordinate, point)).replace("nan", "NA") for point in one.points]
        lines += [f"IMAGE={text.one_line(one.image)}"] * bool(one.image)
        lines.append(f"ID={text.one_line(one.label) or number}")
        lines += [f"COMMENT={one.note}"] * bool(one.note)
    return text.to_bytes(lines)


def _specimen(fields: list[Field]) -> LandmarkSet:
    """The points of any curves follow the landmarks."""
    if fields[0][0] != "LM3":
        raise fields[0][2].error("starts a 2D specimen, and volumes need 3D ones (LM3=).")
    values = {key: value for key, value, _, _ in fields}
    points: list = []
    for key, value, line, rows in fields:
        if key in ("LM3", "POINTS"):
            if len(rows) != (count := text.count_in(line, value)):
                raise line.error(f"announces {count} points, but {len(rows)} rows follow. Correct the count.")
            points += map(_point, rows)
    array = np.reshape(points, (-1, 3))
    # geomorph fills a specimen that is not yet digitised with zeros.
    array[(array == _MISSING).all(axis=1) | (not array.any())] = np.nan
    return LandmarkSet(
        array * (positive(text.as_number(values.get("SCALE", ""))) or 1),
        image=values.get("IMAGE", ""),
        label=values.get("ID", ""),
        note=values.get("COMMENT", ""),
    )


def _point(row: text.Line) -> list[float]:
    if len(numbers := text.numbers(row)) != 3:
        raise row.error("should hold three numbers, x, y and z. Correct it.")
    return numbers
