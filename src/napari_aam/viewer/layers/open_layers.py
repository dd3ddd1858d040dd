"""Layers that the user already has open, as a project's images and annotations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.images.axes import Position
from napari_aam.io.images.image import Image
from napari_aam.project.drawing import assembled, strokes_of
from napari_aam.project.entry import Key
from napari_aam.viewer.layers.layer_data import OURS, RESULT, LayerData, on_plane, shapes_by_plane
from napari_aam.viewer.layers.layer_images import in_pixels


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


def drawn_on(
    image: ImageLayer,
    stack: Image,
    shown: Key,
    layers: Sequence[Layer],
    separate: bool = False,
    key_at: Callable[[Sequence[float]], Key] | None = None,
) -> dict[Key, list[Shape]]:
    """What Shapes and Points layers hold, in the pixels of `image`, for each plane of its `stack`.

    Layers without the stack's axes count for the plane on show. If `separate`, each path is an object.
    `key_at` gives the plane under the sliders, where `image` holds only one plane of a folder's stack.
    """
    found: dict[Key, list[Shape]] = defaultdict(list)
    axes = stack.axes if image.ndim > 2 else ()
    position = stack.stored_indices(shown.plane)[0] if axes else ()
    moved = [_on_image(layer, image, position, key_at is not None) for layer in layers]
    for place, shapes in shapes_by_plane(moved).items():
        if any(not 0 <= index < axis.length for index, axis in zip(place, axes, strict=False)):
            raise AamError(f"A shape lies at {place}, outside the planes of {image.name!r}.")
        key = shown
        if place:
            key = key_at(place) if key_at else Key(shown.image, stack.plane_at(Position(indices=place)))
        for shape in shapes:
            found[key] += _separated(shape) if separate else [shape]
    if not found:
        raise AamError("The chosen layers are empty.")
    return dict(found)


def _separated(shape: Shape) -> list[Shape]:
    pieces = (assembled([(replace(path, outer=True), points)], []) for path, points in strokes_of(shape))
    return [piece.with_origin(shape.origin) for piece in pieces]


def _on_image(layer: Layer, image: ImageLayer, position: tuple[int, ...], keep_axes: bool) -> LayerData:
    """In the image's pixels, at `position` along the axes that the layer lacks."""
    data, attributes, kind = layer.as_layer_data_tuple()
    lacking = position[: max(image.ndim - layer.ndim, 0)]
    moved = [on_plane(points, lacking) for points in in_pixels(data, layer, image)]
    return [one if keep_axes else one[:, -image.ndim :] for one in moved], dict(attributes), kind
