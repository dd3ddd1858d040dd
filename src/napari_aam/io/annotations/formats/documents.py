"""What the JSON formats share."""

import json
import re
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.shape_record import NotAnnotation
from napari_aam.io.tables import text

_Model = TypeVar("_Model", bound=BaseModel)


def parse(data: bytes, model: type[_Model], title: str, *required_keys: str) -> _Model:
    """The document as `model`. Without all of `required_keys`, it is taken to be of another kind."""
    document = text.to_text(data)
    if not all(f'"{key}"' in document for key in required_keys):
        raise NotAnnotation("it is no COCO, GeoJSON, LabelMe or LJSON annotation.")
    limits.check_points(document.count("["))
    try:
        return model.model_validate_json(document)
    except ValidationError as error:
        raise invalid(error, title) from error


def invalid(error: ValidationError, title: str) -> AamError:
    # Of the alternatives that were tried, the one that got deepest is the one that was meant.
    fault = max(error.errors(include_input=False)[:100], key=lambda fault: len(fault["loc"]))
    place = ".".join(str(step) for step in fault["loc"] if not re.match(r"_|.*\[", str(step)))
    return AamError(f"it is not valid {title} ({place or 'text'}: {fault['msg']}). Export it again.")


def pairs(points: list[list[Any]]) -> np.ndarray:
    """(n, 2) floats, NaN for null."""
    if any(len(point) == 3 for point in points):
        raise AamError(f"its points have three coordinates. {text.ONLY_2D}")
    if any(len(point) != 2 for point in points):
        raise AamError("one of its points is not a pair of numbers. Export it again.")
    return np.array(points, float).reshape(-1, 2)


def listed(points: np.ndarray) -> list[list[float | None]]:
    return [[None, None] if a != a else [a, b] for a, b in points.round(5).tolist()]


def to_bytes(document: object) -> bytes:
    return json.dumps(document, allow_nan=False).encode() + b"\n"
