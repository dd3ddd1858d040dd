"""QuPath's GeoJSON. Coordinates count from the image's corner, and a polygon's later rings are holes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, RootModel, TypeAdapter, ValidationError

from napari_aam.io.annotations.formats import documents, notes
from napari_aam.io.annotations.formats.parts import Kind, Part, put_together, take_apart
from napari_aam.io.annotations.formats.rings import containers, without_repeat
from napari_aam.io.annotations.shape_record import EMPTY_RECORD, ShapeRecord
from napari_aam.io.files import grouped
from napari_aam.io.images.axes import NO_POSITION, Position

# Each type's kind of part, and how many lists short of a MultiPolygon's nesting it is.
_GEOMETRIES: dict[str, tuple[Kind, int]] = {
    "Point": ("points", 3),
    "MultiPoint": ("points", 2),
    "LineString": ("open", 2),
    "MultiLineString": ("open", 1),
    "Polygon": ("closed", 1),
    "MultiPolygon": ("closed", 0),
}
_NESTED = TypeAdapter(list[list[list[list[float]]]])


class _Plane(BaseModel):
    t: notes.Index = 0
    z: notes.Index = 0


class _Object(BaseModel):
    """A collection, a feature or a geometry."""

    type: Literal["FeatureCollection", "Feature", "GeometryCollection", *_GEOMETRIES]  # type: ignore[valid-type]
    features: list["_Object"] = []
    geometries: list["_Object"] = []
    geometry: "_Object | None" = None
    nucleus: "_Object | None" = Field(None, alias="nucleusGeometry")
    properties: dict[str, Any] | None = None
    coordinates: list[Any] = []
    plane: _Plane | None = None


class _GeojsonDocument(RootModel[_Object | list[_Object]]):
    pass


def decode(data: bytes) -> list[ShapeRecord]:
    key = "FeatureCollection" if b'"FeatureCollection"' in data else "coordinates"
    root = documents.parse(data, _GeojsonDocument, "GeoJSON", "type", key).root
    features = root if isinstance(root, list) else root.features or [root]
    parts = [
        part for at, feature in enumerate(features) for part in _parts(feature, feature.properties or {}, at)
    ]
    # QuPath leaves out the plane where both z and t are 0.
    if any(part.position for part in parts):
        parts = [replace(part, position=part.position or Position(0, 0)) for part in parts]
    return put_together(parts, replace(EMPTY_RECORD["stored"], omits_first_plane=True))


def encode(records: Sequence[ShapeRecord]) -> bytes:
    features = []
    for parts in grouped(take_apart(records), lambda part: part.group).values():
        closed = [at for at, part in enumerate(parts) if part.kind == "closed"]
        polygon_of = {
            at: closed[holder]
            for at, holder in zip(closed, containers([parts[at].points for at in closed]), strict=True)
            if parts[at].hole and holder is not None and not parts[closed[holder]].hole
        }
        owners = [polygon_of.get(at, at) for at in range(len(parts))]
        for members in grouped(range(len(parts)), owners.__getitem__).values():
            features.append(_feature(sorted((parts[at] for at in members), key=lambda part: part.hole)))
    return documents.to_bytes({"type": "FeatureCollection", "features": features})


def _parts(item: _Object, properties: dict[str, Any], group: int) -> Iterator[Part]:
    for child in filter(None, [item.geometry, item.nucleus, *item.geometries]):
        yield from _parts(child, properties, group)
    if item.type not in _GEOMETRIES or not item.coordinates:
        return
    kind, depth = _GEOMETRIES[item.type]
    nested = item.coordinates
    for _ in range(depth):
        nested = [nested]
    try:
        polygons = _NESTED.validate_python(nested)
    except ValidationError as error:
        raise documents.invalid(error, f"GeoJSON in the coordinates of feature {group + 1}") from error
    category = properties.get("classification")
    category = category.get("name") if isinstance(category, dict) else category
    # Landmarks are told apart by their names, and often share a class. An outline's class says what it is.
    name = (properties.get("name") or category) if kind == "points" else (category or properties.get("name"))
    tags = properties.get(notes.MARK)
    position = Position(item.plane.t, item.plane.z) if item.plane else NO_POSITION
    for rings in polygons:
        for at, ring in enumerate(rings):
            points = documents.pairs(ring)[:, ::-1] - 0.5
            points = without_repeat(points) if kind == "closed" else points
            tag = tags[at] if isinstance(tags, list) and at < len(tags) else None
            hole = kind == "closed" and at > 0
            yield Part(points, kind, str(name or ""), hole, group, position, tag)


def _feature(parts: list[Part]) -> dict[str, Any]:
    """One line or set of points, or a polygon and its holes."""
    first = parts[0]
    xy = [part.points[:, ::-1] + 0.5 for part in parts]
    geometry: dict[str, Any]
    if first.kind == "closed":
        geometry = {"type": "Polygon", "coordinates": [documents.listed(np.vstack([r, r[0]])) for r in xy]}
    else:
        kind = "LineString" if first.kind == "open" else "MultiPoint"
        geometry = {"type": kind, "coordinates": documents.listed(xy[0])}
    if first.position:
        time, depth = first.position.time or 0, first.position.slice
        depth = first.position.number or 0 if depth is None else depth
        geometry["plane"] = {"c": -1, "t": time, "z": depth}
    properties = {"objectType": "annotation", "name": first.name, notes.MARK: [part.tag for part in parts]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
