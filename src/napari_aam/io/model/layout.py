"""The sizes of a model's arrays. The kernels check no bounds, so a loaded model is held to these."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.model import Model
from napari_aam.engine.search.refined.searcher import RefinedSearcher

# Each array's number type, then its axes. A name must be one length throughout the model, or, with a
# leading dot, throughout one level. "<name" is an index along that axis.
_LAYOUT = {
    "Shape": {"points": "f8 points 2"},
    "PoseRanges": {
        "angles": "f8 examples",
        "scales": "f8 examples",
        "mirrored": "b1 examples",
        "places": "f8 examples 2",
        "image_sizes": "i8 examples 2",
    },
    "Mesh": {
        "points": "f8 corners 2",
        "triangles": "i8 triangles 3 <corners",
        "extension": "c16 added points",
    },
    "CombinedModel": {
        "mesh_modes": "f8 modes corners 2",
        "shape_modes": "f8 shape_modes points 2",
        "shape_shares": "f8 shape_modes",
        "texture_shares": "f8 texture_modes",
        "combined_shares": "f8 modes",
    },
    "Frame": {"corners": "u4 .pixels 3 <corners", "weights": "f4 .pixels 3"},
    "TextureLevel": {"mean": "f4 .values", "modes": "f4 modes .values", "weights": "f4 .values"},
    "ElasticPrior": {"mean": "f8 points 2", "basis": "f8 points 2 freedoms"},
    "ClassicSearcher": {"regressions": "f4 changes .values", "landmark_errors": "f8 points"},
    "Template": {"features": "f4 .side .side 9", "weights": "f4 .side .side"},
    "Surroundings": {"pattern": "f4 3600"},
    "FeatureAAM": {
        "landmarks": "f8 points 2",
        "samples": "i8 samples",
        "mean": "f4 samples",
        "pattern": "f4 samples",
        "weights": "f4 samples",
        "slopes": "f4 slopes samples",
        "information": "f8 slopes slopes",
    },
    "Detectors": {
        "landmarks": "f8 points 2",
        "chosen": "i8 .detectors <points",
        "filters": "f4 .detectors 9 7 7",
        "strength": "f8 .detectors",
    },
    "Calibration": {"expected": "f8 levels", "overconfidence": "f8 points"},
}
_STEPS = ("spacing", "cell")
_MOST_STEPS = 20_000  # across the shape, which bounds the memory of a search


def check_layout(model: Model) -> None:
    """Raise ValueError unless all parts of the model fit together."""
    sizes: dict[str, int] = {}
    size = diagonal(model.mean_shape.points)
    for owner, name, value, level in _leaves(model, ""):
        if isinstance(value, np.ndarray):
            fits = _fits(value, _LAYOUT[owner][name], level, sizes)
        else:
            fits = math.isfinite(value) and (name not in _STEPS or size / _MOST_STEPS < value < 10 * size)
        if not fits:
            raise ValueError(f"{owner}.{name} does not fit")
    if isinstance(model.searcher, RefinedSearcher) and not 0 <= model.searcher.landscape.slack < 100:
        raise ValueError("the landscape's slack is out of range")
    textures = model.appearance.levels
    if not textures or any(len(level.mean) / len(level.frame) not in (1, 3) for level in textures):
        raise ValueError("a texture does not fit its frame")


def _fits(array: np.ndarray, layout: str, level: str, sizes: dict[str, int]) -> bool:
    kind, *axes = layout.replace(".", f"{level}.").split()
    if axes[-1].startswith("<") and not ((array >= 0) & (array < sizes[axes.pop()[1:]])).all():
        return False
    wanted = [
        int(axis) if axis.isdigit() else sizes.setdefault(axis, length)
        for axis, length in zip(axes, array.shape, strict=True)
    ]
    return array.dtype == kind and array.shape == tuple(wanted) and bool(np.isfinite(array).all())


def _leaves(part: Any, level: str) -> Iterator[tuple[str, str, np.ndarray | float, str]]:
    """Each array and real number, with its owner's type, its field, and the level that it belongs to."""
    for field in dataclasses.fields(part):
        value = getattr(part, field.name)
        for index, item in enumerate(value) if isinstance(value, tuple) else [(level, value)]:
            if dataclasses.is_dataclass(item):
                yield from _leaves(item, "landscape" if field.name == "landscape" else str(index))
            elif isinstance(item, np.ndarray | float):
                yield type(part).__name__, field.name, item, str(index)
