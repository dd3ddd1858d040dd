"""The one place where shapes become napari layer data, and layer data becomes shapes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.formats.rings import ellipse, split_rings
from napari_aam.project.drawing import assembled

LayerData = tuple[Any, dict[str, Any], str]

OURS = "napari_aam_overlay"  # the key in the metadata of layers that the plugin draws in
RESULT = "napari_aam_result"  # and in that of the results that it hands to the user
# Layers hold neither missing points nor float64, so the shapes they came from ride in their metadata.
ORIGINALS = "napari_aam_shapes"
MARKS = "napari_aam_marks"  # in a Labels layer's metadata: the origins of its objects
PATH_DEFAULTS = {"object": 0, "path": -1, "name": "", "outer": True, "hole": False}
POINT_DEFAULTS = {"object": 0, "point": -1, "name": ""}


def to_layer_data(
    shapes: Sequence[Shape], name: str = "AAM", planes: Sequence[tuple[int, ...]] | None = None
) -> list[LayerData]:
    """A Shapes layer of the paths and a Points layer of the lone landmarks, each if it has any.

    `planes` gives each shape's leading coordinates in a stack.
    """
    layers = [path_layer_data(shapes, name, planes), point_layer_data(shapes, f"{name} landmarks", planes)]
    return [layer for layer in layers if len(layer[0])]


def path_layer_data(
    shapes: Sequence[Shape], name: str, planes: Sequence[tuple[int, ...]] | None = None
) -> LayerData:
    data, kinds, rows = [], [], []
    for number, shape in enumerate(shapes):
        for index, path in enumerate(shape.paths):
            if len(corners := shape.along(path)) > 1:
                data.append(on_plane(corners, planes[number] if planes else ()))
                kinds.append("polygon" if path.closed and len(corners) > 2 else "path")
                rows.append((number, index, path.name, path.outer, path.hole))
    style = {"shape_type": kinds, "face_color": "transparent", "edge_color": "yellow", "edge_width": 1}
    return data, _described(name, shapes, rows, PATH_DEFAULTS) | style, "shapes"


def point_layer_data(
    shapes: Sequence[Shape], name: str, planes: Sequence[tuple[int, ...]] | None = None
) -> LayerData:
    data, rows = [np.empty((0, 2 + (len(planes[0]) if planes else 0)))], []
    for number, shape in enumerate(shapes):
        shown = np.setdiff1d(np.flatnonzero(shape.present), _on_drawn_paths(shape)).astype(int)
        data.append(on_plane(shape.points[shown], planes[number] if planes else ()))
        rows += [(number, index, shape.names[index] if shape.names else "") for index in shown]
    style = {"face_color": "yellow", "size": 5}
    return np.concatenate(data), _described(name, shapes, rows, POINT_DEFAULTS) | style, "points"


def on_plane(points: np.ndarray, plane: tuple[int, ...]) -> np.ndarray:
    return np.hstack([np.broadcast_to(np.array(plane, float), (len(points), len(plane))), points])


def _on_drawn_paths(shape: Shape) -> list[int]:
    return [index for path in shape.paths if len(shape.along(path)) > 1 for index in path.indices]


def _described(name: str, shapes: Sequence[Shape], rows: list, defaults: dict[str, Any]) -> dict[str, Any]:
    features = {
        column: np.array([row[place] for row in rows], object if default == "" else type(default))
        for place, (column, default) in enumerate(defaults.items())
    }
    return {
        "name": name,
        "features": features,
        "feature_defaults": dict(defaults),
        "metadata": {ORIGINALS: tuple(shapes)},
    }


@dataclass
class _Parts:
    """What the layers hold of one object. Each part has the number it had in `original`, or -1."""

    paths: list[tuple[int, np.ndarray, Path]] = field(default_factory=list)
    points: list[tuple[int, np.ndarray, str]] = field(default_factory=list)
    original: Shape | None = None


def from_layer_data(layers: Sequence[LayerData]) -> list[Shape]:
    """The shapes in some Shapes and Points layers that lie on one plane.

    Rows with the same "object" feature make one shape; without that feature, all of them do.
    """
    planes = shapes_by_plane(layers)
    if len(planes) > 1:
        raise AamError(f"These layers have shapes on {len(planes)} planes. Save one plane at a time.")
    return next(iter(planes.values()), [])


def shapes_by_plane(layers: Sequence[LayerData]) -> dict[tuple[int, ...], list[Shape]]:
    """Like `from_layer_data`, for stacks: the shapes at each tuple of leading coordinates."""
    objects: dict[tuple[tuple[int, ...], Any], _Parts] = defaultdict(_Parts)
    for data, attributes, kind in layers:
        rows = _feature_rows(attributes, len(data), PATH_DEFAULTS if kind == "shapes" else POINT_DEFAULTS)
        originals = dict(enumerate((attributes.get("metadata") or {}).get(ORIGINALS, ())))
        types = np.broadcast_to(attributes.get("shape_type", "polygon"), len(data))
        for item, row, shape_type in zip(data, rows, types, strict=True):
            corners = np.atleast_2d(np.asarray(item, float))
            if np.ptp(np.round(corners[:, :-2]), axis=0).any():
                raise AamError(f"A shape in {attributes.get('name')!r} spans several planes. Draw it in 2D.")
            parts = objects[tuple(np.round(corners[0, :-2]).astype(int).tolist()), row["object"]]
            parts.original = originals.get(row["object"], parts.original)
            if kind == "shapes":
                parts.paths += _paths_of(corners[:, -2:], shape_type, row)
            else:
                parts.points.append((row["point"], corners[0, -2:], str(row["name"])))
    planes = defaultdict(list)
    for (plane, _), parts in sorted(objects.items(), key=lambda item: item[0]):
        planes[plane].append(_with_origin(_as_original(parts), parts) or _joined(parts))
    return dict(planes)


def _feature_rows(attributes: Mapping[str, Any], count: int, defaults: dict[str, Any]) -> list[dict]:
    """A row of features for each item. Columns of other programs, and blank cells, give the default."""
    features = attributes.get("features")
    rows = [dict(defaults) for _ in range(count)]
    for column, default in defaults.items():
        if features is not None and column in features:
            for row, value in zip(rows, np.asarray(features[column]).tolist(), strict=False):
                if isinstance(value, type(default)):
                    row[column] = value
    return rows


def _paths_of(corners: np.ndarray, shape_type: str, row: dict) -> list[tuple[int, np.ndarray, Path]]:
    path = Path((), shape_type not in ("path", "line"), row["outer"], row["hole"], name=row["name"])
    if shape_type == "ellipse":
        corners = ellipse(corners)
    if not path.closed:
        return [(row["path"], corners, path)]
    outline, *holes = split_rings(corners)
    hole = Path((), outer=False, hole=True)
    return [(row["path"], outline, path), *[(-1, ring, hole) for ring in holes]]


def _as_original(parts: _Parts) -> Shape | None:
    """The original shape with the layers' positions, unless vertices or paths were added or removed."""
    original = parts.original
    if original is None:
        return None
    drawn = [index for index, path in enumerate(original.paths) if len(original.along(path)) > 1]
    numbers = [number for number, _, _ in parts.points]
    free = set(range(len(original.points))) - set(_on_drawn_paths(original))
    if sorted(number for number, _, _ in parts.paths) != drawn:
        return None
    if len(set(numbers)) < len(numbers) or not free.issuperset(numbers):
        return None
    points, paths = original.points.copy(), list(original.paths)
    points[list(free)] = np.nan
    for number, corners, path in parts.paths:
        indices = np.array([index for index in paths[number].indices if original.present[index]])
        if len(indices) != len(corners):
            return None
        moved = (original.points[indices].astype(np.float32) != corners.astype(np.float32)).any(axis=1)
        points[indices[moved]] = corners[moved]
        paths[number] = replace(paths[number], outer=path.outer, hole=path.hole, name=path.name)
    for number, position, _ in parts.points:
        points[number] = position
    return Shape(points, tuple(paths), original.names)


def _with_origin(shape: Shape | None, parts: _Parts) -> Shape | None:
    """A proposal stays one until a point is moved or deleted. Leaving out the landmarks' layer is neither."""
    if shape is None or parts.original is None:
        return shape
    given = slice(None) if parts.points else shape.present
    is_same = np.allclose(shape.points[given], parts.original.points[given], atol=0.01, equal_nan=True)
    return shape.with_origin(parts.original.origin) if is_same else shape


def _joined(parts: _Parts) -> Shape:
    """A new shape: the paths' points in order, then the lone landmarks."""
    shape = assembled([(path, corners) for _, corners, path in parts.paths], [])
    points = np.vstack([shape.points, *(point for _, point, _ in parts.points)])
    names = [""] * len(shape.points) + [name for _, _, name in parts.points]
    return Shape(points, shape.paths, names if any(names) else ())
