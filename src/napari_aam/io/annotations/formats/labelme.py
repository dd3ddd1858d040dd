"""LabelMe's JSON: labelled shapes on one upright image, counted from its corner."""

import base64
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import PIL.Image
from pydantic import BaseModel, Field

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.formats import documents, notes
from napari_aam.io.annotations.formats.parts import Kind, Part, put_together, take_apart
from napari_aam.io.annotations.formats.rings import ellipse, even_odd_holes, rectangle
from napari_aam.io.annotations.shape_record import EMPTY_RECORD, ShapeRecord
from napari_aam.io.images.image import Image

_KINDS: dict[str | None, Kind] = {"point": "points", "points": "points", "line": "open", "linestrip": "open"}
_TYPES = {"points": "point", "open": "linestrip", "closed": "polygon"}
_FROM_TWO_POINTS = ("rectangle", "circle", "mask")


class _Drawing(BaseModel):
    label: str | int | None = None
    points: list[list[float]]
    group_id: int | str | None = None
    shape_type: Literal[*_KINDS, *_FROM_TWO_POINTS, "polygon", "oriented_rectangle", None] = None  # type: ignore[valid-type]
    mask: str | None = None
    tag: Any = Field(None, validation_alias=notes.MARK)


class _LabelmeDocument(BaseModel):
    shapes: list[_Drawing]
    path: str | None = Field(None, alias="imagePath")
    rows: notes.Index | None = Field(None, alias="imageHeight")
    columns: notes.Index | None = Field(None, alias="imageWidth")


def decode(data: bytes) -> list[ShapeRecord]:
    document = documents.parse(data, _LabelmeDocument, "LabelMe JSON", "shapes", "imagePath")
    size = (document.rows, document.columns) if document.rows and document.columns else None
    parts = [part for at, drawing in enumerate(document.shapes) for part in _parts(drawing, at)]
    return put_together(parts, replace(EMPTY_RECORD["displayed"], image=Image(document.path or "", size)))


def encode(records: Sequence[ShapeRecord]) -> bytes:
    image = records[0].image if records else Image()
    drawings = [
        {
            "label": part.name,
            "points": documents.listed(part.points[:, ::-1] + 0.5),
            "group_id": part.group if len(records) > 1 else None,
            "shape_type": _TYPES[part.kind],
            "flags": {},
            notes.MARK: part.tag,
        }
        for part in take_apart(records, single_points=True)
    ]
    rows, columns = image.size or (None, None)
    about_image = {"imagePath": image.name, "imageData": None, "imageHeight": rows, "imageWidth": columns}
    return documents.to_bytes({"version": "5.0.0", "flags": {}, "shapes": drawings, **about_image})


def _parts(drawing: _Drawing, number: int) -> list[Part]:
    points = documents.pairs(drawing.points)[:, ::-1] - 0.5
    limits.check_coordinates(points, complete=True)
    name = "" if drawing.label is None else str(drawing.label)
    if (
        drawing.shape_type in _FROM_TWO_POINTS
        and len(points) != 2
        and (drawing.shape_type, len(points)) != ("rectangle", 4)
    ):
        raise AamError(f"its {drawing.shape_type} {name!r} has {len(points)} points, not two. Draw it again.")
    if drawing.shape_type == "mask":
        rings = [ring + points.min(axis=0) + 0.5 for ring in _outlines(drawing.mask or "", name)]
        group = ("mask", number) if drawing.group_id is None else drawing.group_id
        return [
            Part(r, "closed", name, hole, group) for r, hole in zip(rings, even_odd_holes(rings), strict=True)
        ]
    if drawing.shape_type == "circle":
        radius = np.linalg.norm(points[1] - points[0])
        points = ellipse(rectangle(points[0] - radius, points[0] + radius))
    elif drawing.shape_type == "rectangle" and len(points) == 2:
        points = rectangle(*points)
    return [
        Part(points, _KINDS.get(drawing.shape_type, "closed"), name, group=drawing.group_id, tag=drawing.tag)
    ]


def _outlines(encoded: str, name: str) -> list[np.ndarray]:
    from skimage.measure import find_contours

    try:
        with PIL.Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
            limits.check_limit(image.width * image.height, limits.PLANE_PIXELS, "pixels", "Reduce the mask.")
            mask = np.array(image.convert("L")) > 0
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise AamError(f"its mask {name!r} cannot be read ({error}). Draw it again.") from error
    return [ring - 1 for ring in find_contours(np.pad(mask, 1), 0.5)]
