"""Layers that the user already has open, as a project's images and annotations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.images.arrays import from_array
from napari_aam.io.images.axes import Position
from napari_aam.io.images.image import Image
from napari_aam.project.drawing import assembled, strokes_of
from napari_aam.project.entry import Key
from napari_aam.viewer.layers.layer_data import OURS, RESULT, LayerData, shapes_by_plane


def layer_choices(viewer: napari.Viewer, kind: type[Layer], nothing: str = "") -> list[tuple[str, Any]]:
    """The user's layers of one kind for a drop-down box, each as a tuple, and `nothing` as a false value.

    A box keeps its value while it can, and else takes the first. So the user's first layer of a kind is
    chosen by itself, whereas a layer of our own results, which no person has checked, never is.
    """
    layers = [layer for layer in viewer.layers if isinstance(layer, kind) and OURS not in layer.metadata]
    own, results = (
        [(layer.name, (layer,)) for layer in layers if (RESULT in layer.metadata) == is_result]
        for is_result in (False, True)
    )
    return [*own, *([(nothing, () if own else False)] if nothing else []), *results]


def image_of(layer: ImageLayer) -> Image:
    """The layer's data at full resolution, still unread, with its pixel size."""
    row, column = np.abs(layer.scale[-2:]).tolist()
    unit = f"{layer.units[-1]:~}"
    unitless = unit in ("px", "pixel", "")
    spacing = None if unitless and row == column == 1 else (row, column)
    data = layer.data[0] if layer.multiscale else layer.data
    return from_array(data, layer.name, spacing, "px" if unitless else unit, rgb=layer.rgb)


def plane_under_sliders(layer: ImageLayer, image: Image, point: Sequence[float]) -> int:
    """The plane of a layer's image that is nearest to a point in the world."""
    indices = np.round(layer.world_to_data(point)[:-2]).astype(int)
    inside = indices.clip(0, [axis.length - 1 for axis in image.axes]) if image.axes else indices
    return image.plane_at(Position(indices=tuple(inside.tolist())))


def world_matrix(layer: Layer) -> np.ndarray:
    """The homogeneous matrix from a layer's data to the world."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1] = np.transpose([layer.data_to_world(unit) - origin for unit in np.eye(layer.ndim)])
    matrix[:-1, -1] = origin
    return matrix


def placement(layer: Layer, ndim: int = 2) -> dict[str, Any]:
    """The attributes that lay a layer over the last `ndim` axes of another. Overlays inherit nothing."""
    scale, translate = np.array(layer.scale[-ndim:]), np.array(layer.translate[-ndim:])
    plain = np.diag([*scale, 1.0])
    plain[:-1, -1] = translate
    rest = world_matrix(layer)[-ndim - 1 :, -ndim - 1 :] @ np.linalg.inv(plain)
    return {"scale": scale, "translate": translate, "affine": rest.round(9), "units": layer.units[-ndim:]}


def drawn_on(
    image: ImageLayer,
    shown: Key,
    layers: Sequence[Layer],
    separate: bool = False,
    key_at: Callable[[Sequence[float]], Key] | None = None,
) -> dict[Key, list[Shape]]:
    """What Shapes and Points layers hold, in the pixels of `image`, for each of its planes.

    Layers without the stack's axes count for the plane on show. If `separate`, each path is an object.
    `key_at` gives the plane under the sliders, where `image` holds only one plane of a folder's stack.
    """
    stack = image_of(image)
    found: dict[Key, list[Shape]] = defaultdict(list)
    position = stack.stored_indices(shown.plane)[0] if stack.axes else ()
    moved = [_in_pixels(layer, image, position, key_at is not None) for layer in layers]
    for place, shapes in shapes_by_plane(moved).items():
        if any(not 0 <= index < axis.length for index, axis in zip(place, stack.axes, strict=False)):
            raise AamError(f"A shape lies at {place}, outside the planes of {image.name!r}.")
        key = key_at(place) if key_at and place else Key(shown.image, stack.plane_at(Position(indices=place)))
        for shape in shapes:
            found[key if place else shown] += _separated(shape) if separate else [shape]
    if not found:
        raise AamError("The chosen layers are empty.")
    return dict(found)


def _separated(shape: Shape) -> list[Shape]:
    return [assembled([(replace(path, outer=True), points)], []) for path, points in strokes_of(shape)]


def _in_pixels(layer: Layer, image: ImageLayer, position: tuple[int, ...], keep_axes: bool) -> LayerData:
    data, attributes, kind = layer.as_layer_data_tuple()
    shared = min(layer.ndim, image.ndim)
    corner = slice(-shared - 1, None)
    matrix = np.linalg.inv(world_matrix(image)[corner, corner]) @ world_matrix(layer)[corner, corner]

    def moved(points: np.ndarray) -> np.ndarray:
        extra = np.atleast_2d(points)[:, : -shared if keep_axes else 0]
        points = np.atleast_2d(points)[:, -shared:] @ matrix[:-1, :-1].T + matrix[:-1, -1]
        leading = np.broadcast_to(position[: image.ndim - shared], (len(points), image.ndim - shared))
        return np.hstack([extra, leading, points])

    return [moved(item) for item in data], dict(attributes), kind
