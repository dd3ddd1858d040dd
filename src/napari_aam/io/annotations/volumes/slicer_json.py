"""3D Slicer's markups (.mrk.json), after its schema 1.0.3. Each point list is a specimen."""

import json
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.formats import documents
from napari_aam.io.annotations.volumes.landmark_set import RAS_TO_LPS, LandmarkSet, coordinate
from napari_aam.io.images.units import convert

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_WITHOUT_LANDMARKS = ("Plane", "ROI")


class _ControlPoint(BaseModel):
    label: str = ""
    description: str = ""
    position: tuple[float, float, float] | Literal[""] = ""  # Slicer writes "" for a point without one
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: str = "Fiducial"
    name: str = ""
    coordinateSystem: Literal["LPS", "RAS"] = "LPS"
    coordinateUnits: str | tuple[str, str, str] = "mm"
    controlPoints: list[_ControlPoint] = []


class _Markups(BaseModel):
    markups: list[_Markup]


def decode(data: bytes) -> list[LandmarkSet]:
    if b'"markups"' not in data:
        raise AamError("it holds no Slicer markups. Save the point list from Slicer again.")
    markups = documents.parse(data, _Markups, "Slicer markups").markups
    usable = [one for one in markups if one.controlPoints and one.type not in _WITHOUT_LANDMARKS]
    return [_landmarks(one) for one in [one for one in usable if one.type == "Fiducial"] or usable]


def encode(sets: Sequence[LandmarkSet]) -> bytes:
    markups = [
        {
            "type": "Fiducial",
            **({"name": one.label} if one.label else {}),
            "coordinateSystem": "LPS",
            "coordinateUnits": "mm",
            "controlPoints": [_control_point(one, at, name) for at, name in enumerate(one.point_names)],
        }
        for one in sets
    ]
    return json.dumps({"@schema": _SCHEMA, "markups": markups}, indent=1).encode() + b"\n"


def _landmarks(markup: _Markup) -> LandmarkSet:
    listed, unit = markup.controlPoints, markup.coordinateUnits
    points = np.array([(one.positionStatus == "defined" and one.position) or [np.nan] * 3 for one in listed])
    points = points * convert(1, unit if isinstance(unit, str) else unit[0], "mm")
    return LandmarkSet(
        points * RAS_TO_LPS if markup.coordinateSystem == "RAS" else points,
        tuple(one.label for one in listed),
        label=markup.name,
        note=" ".join(one.description for one in listed),
    )


def _control_point(landmarks: LandmarkSet, index: int, name: str) -> dict[str, object]:
    point = landmarks.points[index]
    return {
        "id": str(index + 1),
        "label": name,
        "description": "" if index else landmarks.note,
        "position": [float(coordinate(value)) for value in np.nan_to_num(point)],
        "positionStatus": "undefined" if np.isnan(point[0]) else "defined",
    }
