"""A result as JSON, for the journal.

Every field of a fit is stored under its own name, so a new field needs no code here. No format is
promised: a stored result is only taken up by the version of napari-aam that made it.
"""

import base64
import json
from dataclasses import fields, replace
from typing import Any

import numpy as np

from napari_aam.batch.job import Result
from napari_aam.engine.geometry.pose import Pose, Pose3D
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.origin import Origin
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.volume.volume_fit import LabelCrop, VolumeFit
from napari_aam.engine.volume.volume_shape import VolumeShape, no_points
from napari_aam.io.annotations.volumes.packing import packed, unpacked

# The dataclasses that a result may hold. Nothing else is built from a journal, which anyone may have written.
_TYPES = {
    kind.__name__: kind for kind in (Result, Fit, Shape, Path, Pose, Origin, VolumeFit, VolumeShape, Pose3D)
}
_TAG = "@"


def result_to_json(result: Result) -> str:
    """The image's path is left out."""
    return json.dumps(replace(result, source=""), default=_encoded, separators=(",", ":"))


def result_from_json(text: str) -> Result:
    return json.loads(text, object_hook=_decoded)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {_TAG: "array", "type": value.dtype.str, "shape": value.shape, "bytes": data}
    if isinstance(value, LabelCrop):
        return {_TAG: "labels", "packed": packed(value, no_points())}
    if isinstance(value, complex):
        return {_TAG: "complex", "real": value.real, "imag": value.imag}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Template):
        return None  # a shape has its own paths and names, and its row has the measurements
    if type(value).__name__ not in _TYPES:
        raise TypeError(f"a {type(value).__name__} cannot be kept in the journal")
    stored = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    return {_TAG: type(value).__name__} | stored | ({"origin": value.origin} if type(value) is Shape else {})


def _decoded(stored: dict[str, Any]) -> Any:
    tag = stored.pop(_TAG, None)
    if tag is None:
        return stored
    if tag == "array":
        return (
            np.frombuffer(base64.b64decode(stored["bytes"]), stored["type"]).reshape(stored["shape"]).copy()
        )
    if tag == "labels":
        return unpacked(stored["packed"])[0]
    kind: Any = complex if tag == "complex" else _TYPES[tag]
    origin = stored.pop("origin", None)
    made = kind(**{name: tuple(one) if isinstance(one, list) else one for name, one in stored.items()})
    return made.with_origin(origin) if origin else made
