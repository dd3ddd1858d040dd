"""A 3D object's shape as the fields of its record.

Points are stored as (slice, row, column), so that they stay on their voxels when a voxel size is set later.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from napari_aam.engine.geometry.template import Template
from napari_aam.engine.volume.volume_shape import VolumeShape, no_points
from napari_aam.engine.volume.voxels import transform
from napari_aam.io.annotations.volumes.packing import packed, unpacked
from napari_aam.project.entry import Entry, volume_specimens
from napari_aam.project.label_store import FILED, LABELS_FOLDER, PACKED

_unpacked = lru_cache(maxsize=512)(unpacked)  # the dock asks for the objects on show at every refresh


def encode_volume_shape(shape: VolumeShape, template: Template | None) -> dict[str, Any]:
    """Landmarks are stored with their ids, so that they follow later changes of the template."""
    own = shape.template or Template.of_landmarks(shape.names or ("",) * len(shape.landmarks))
    if template and template.point_count == own.point_count and not set(_ids(own)) & set(_ids(template)):
        own = template
    stored: dict[str, Any] = {
        "volume": True,
        "points": "; ".join(" ".join(f"{value:.9g}" for value in point) for point in shape.landmarks),
    }
    if len(shape.landmarks):
        stored |= {"ids": " ".join(_ids(own))} | ({"names": list(own.point_names)} if own.point_names else {})
    return stored | (
        {PACKED: packed(shape.crop, shape.surface.astype(np.float32))}
        if shape.crop or len(shape.surface)
        else {}
    )


def decode_volume_shape(stored: dict[str, Any], template: Template | None) -> VolumeShape:
    if FILED in stored:
        raise ValueError(f"its labels are in {LABELS_FOLDER}/{stored[FILED]}, which is missing")
    crop, surface = _unpacked(stored[PACKED]) if PACKED in stored else (None, no_points())
    points = np.array(stored["points"].replace(";", " ").split(), float).reshape(-1, 3)
    shape = VolumeShape(crop, points, tuple(stored.get("names", ())), surface)
    by_id = dict(zip(stored.get("ids", "").split(), points, strict=True))
    if template is None or (by_id and template.parts and not by_id.keys() & _ids(template)):
        return shape
    points = np.reshape([by_id.get(id, [np.nan] * 3) for id in _ids(template)], (-1, 3))
    return replace(shape, landmarks=points, names=template.point_names, template=template)


def transformed(entry: Entry, affine: Callable[[], np.ndarray]) -> Entry:
    """With its 3D points taken through a 4 x 4 matrix, which is only asked for if it has any."""
    if not any(len(one.shape.points) for one in volume_specimens(entry)):
        return entry
    move = partial(transform, affine())
    specimens = (
        replace(
            one,
            shape=replace(one.shape, landmarks=move(one.shape.landmarks), surface=move(one.shape.surface)),
        )
        for one in volume_specimens(entry)
    )
    return replace(entry, specimens=tuple(specimens))


def _ids(template: Template) -> list[str]:
    return [part.id for part in template.landmarks]
