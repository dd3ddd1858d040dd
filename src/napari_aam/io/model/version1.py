"""Migrates a model file of version 1 to the keys of version 2."""

import hashlib
import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.image.channels import ChannelChoice
from napari_aam.engine.search.refined.score import default_calibration
from napari_aam.io.model.fields import Arrays

_RENAMED = {"spacing": "step"}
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
    texture = model["appearance"]["levels"][0]
    model["channels"] = asdict(
        ChannelChoice.of(len(arrays[texture["mean"]]) // len(arrays[texture["frame"]["corners"]]))
    )
    if model["settings"]["method"] == "refined":
        model["settings"]["features"] = "edges"
        model["searcher"] = _refined(model["searcher"], len(arrays[model["ranges"]["scales"]]), shape, arrays)
    return {"method": model["settings"]["method"], "model": model}, arrays


def _refined(old: dict[str, Any], examples: int, mean_shape: Shape, arrays: Arrays) -> dict[str, Any]:
    """The patterns and the edge detectors carry over. What only the images could tell is a default."""
    default = default_calibration(examples, mean_shape.points)
    arrays["cues"] = default.cues
    arrays["supports"] = np.full(len(mean_shape.points), arrays[old["calibration"]["expected"]].mean())
    wide = old["landscape"]
    learned = {
        "pattern": old["template"],
        "levels": old["refiner"]["levels"],
        "weights": {"sharpness": old["refiner"]["sharpness"], "outline": 0, "carries": 0},
        "calibration": {
            "level_scores": old["calibration"]["expected"],
            "cues": "cues",
            "evenness": default.evenness,
            "supports": "supports",
            "error_ratios": old["calibration"]["overconfidence"],
        },
        "close": None,
        "wide": None,
        "wide_step": None,
        "edges_alone": None,
        "surroundings": {"pattern": wide["picture"], "trust": wide["trust"]} if wide["trust"] > 0 else None,
    }
    return {"learned": learned, "validation": None}
