"""3D Slicer's older point lists (.fcsv). A file is one specimen, and its columns have a fixed order."""

import csv
import io
import re
from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.volumes.landmark_set import RAS_TO_LPS, LandmarkSet, coordinate
from napari_aam.io.tables import text

_HEADER = (
    "# Markups fiducial file version = 5.0\n"
    "# CoordinateSystem = LPS\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
)
_SYSTEM = re.compile(r'"?#\s*CoordinateSystem\s*=\s*(\w+)', re.IGNORECASE)
_IS_RAS = {"RAS": True, "0": True, "LPS": False, "1": False}  # older Slicers write the numbers
_LABEL, _DESCRIPTION, _STATUS = 11, 12, 14  # columns; Slicer 5 adds the status without a title
_PLACED, _NOT_PLACED = "2", "0"


def decode(data: bytes) -> list[LandmarkSet]:
    lines = text.filled_lines(data)
    # Slicer 3 names no system. Its files are RAS, with a point's name in the first column.
    system = next((match[1].upper() for line in lines if (match := _SYSTEM.match(line.text))), "RAS")
    if system not in _IS_RAS:
        raise AamError(f"its CoordinateSystem is {system}. Save it from Slicer as LPS or RAS.")
    rows = [_point(line) for line in lines if not line.text.lstrip('"').startswith("#")]
    if not rows:
        return []
    points, names, notes = zip(*rows, strict=True)
    return [
        LandmarkSet(np.array(points) * (RAS_TO_LPS if _IS_RAS[system] else 1), names, note=" ".join(notes))
    ]


def encode(sets: Sequence[LandmarkSet]) -> bytes:
    if len(sets) > 1:
        raise AamError(
            f"an .fcsv file holds one specimen, not {len(sets)}. Choose the format markups or tps."
        )
    [one], stream = sets, io.StringIO(_HEADER)
    stream.seek(len(_HEADER))
    writer = csv.writer(stream, lineterminator="\n")
    for at, (point, name) in enumerate(zip(one.points, one.point_names, strict=True)):
        place, status = map(coordinate, np.nan_to_num(point)), _NOT_PLACED if np.isnan(point[0]) else _PLACED
        note = "" if at else one.note
        writer.writerow([at + 1, *place, 0, 0, 0, 1, 1, 1, 0, text.one_line(name), note, "", status, 0])
    return stream.getvalue().encode(errors="replace")


def _point(line: text.Line) -> tuple[list[float], str, str]:
    """A row's place, name and description."""
    separator = max(",;\t", key=line.text.count)  # a spreadsheet may have saved it
    cells = next(csv.reader([line.text], delimiter=separator))
    name = cells[_LABEL] if len(cells) > _LABEL else cells[0]
    note = "".join(cells[_DESCRIPTION : _DESCRIPTION + 1])
    if len(cells) > _STATUS and cells[_STATUS].strip().isdecimal() and cells[_STATUS].strip() != _PLACED:
        return [np.nan] * 3, name, note
    place = [number for cell in cells[1:4] if (number := text.as_number(cell)) is not None]
    if len(place) < 3:
        raise line.error("should have an id and then x, y and z. Correct it.")
    return place, name, note
