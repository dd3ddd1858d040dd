"""Migrates a model file of version 1 to the keys of version 2."""

import hashlib
import json
import math
from typing import Any

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.io.model.fields import Arrays

_RENAMED = {"spacing": "step", "template": "pattern"}
_NUMBER_TYPES = {"|b1", "<i4", "<u4", "<i8", "<f4", "<f8", "<c16"}


def migrate(sha256: str, text: bytes, block: bytes) -> tuple[dict[str, Any], Arrays]:
    """From the file's checksum and its members model.json and arrays.bin, a tree and arrays to unpack."""
    if hashlib.sha256(text + block).hexdigest() != sha256:
        raise ValueError("the checksum differs")
    arrays: Arrays = {}

    def converted(fields: dict[str, Any]) -> Any:
        if fields.keys() != {"type", "shape", "offset"}:
            return {_RENAMED.get(key, key): value for key, value in fields.items()}
        if fields["type"] not in _NUMBER_TYPES:
            raise ValueError("unknown type of array")
        flat = np.frombuffer(block, fields["type"], math.prod(fields["shape"]), fields["offset"])
        arrays[name := str(len(arrays))] = flat.reshape(fields["shape"]).copy()
        return name

    model = json.loads(text, object_hook=converted)
    mean = model["mean_shape"]
    shape = Shape(arrays[mean["points"]], [Path(**path) for path in mean.pop("paths")], mean.pop("names"))
    mean["template"] = Template.of(shape).model_dump(mode="json")
    return {"method": model["settings"]["method"], "model": model}, arrays
