"""A napari image layer as an Image, as it is now, and the transforms between layers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.io.images.arrays import from_array
from napari_aam.io.images.axes import CHANNEL, SLICE, TIME, Axis, Position
from napari_aam.io.images.headers import with_step
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import is_image, open_file
from napari_aam.io.images.units import PIXELS, UNNAMED, conversion_factor, unit_symbol

_AXIS_OF_LABEL = {
    **dict.fromkeys(["t", "time", "frame", "frames"], TIME),
    **dict.fromkeys(["z", "slice", "slices", "depth"], SLICE),
    **dict.fromkeys(["c", "ch", "channel", "channels"], CHANNEL),
}
_RIGHT_ANGLE = 1e-3  # cosine up to which rows and columns count as perpendicular


def image_of(layer: ImageLayer, files: Iterable[Image] = ()) -> Image:
    """The layer's data, still unread, with the pixel size of its scale and transform.

    napari's own reader drops a file's axes, pixel size and value calibration. They are taken from the
    layer's file, or else from the first of `files`, if that has the layer's shape.
    """
    finest, *reduced = layer.data if layer.multiscale else [layer.data]
    names = [_AXIS_OF_LABEL.get(str(label).strip().lower(), "") for label in layer.axis_labels[:-2]]
    names = [name if names.count(name) == 1 else "" for name in names]
    image = from_array(finest, layer.name, axes=names, rgb=layer.rgb, reduced=reduced)
    for file in (*_source_file(layer), *files):
        if (axes := _axes_like(file, image)) is not None:
            image = _with_header(image, file, axes)
            break
    return _with_layer_sizes(image, layer)


def plane_under_sliders(layer: ImageLayer, image: Image, point: Sequence[float]) -> int:
    """The plane of a layer's image that is nearest to a point in the world."""
    indices = np.round(layer.world_to_data(point)[:-2]).astype(int)
    inside = indices.clip(0, [axis.length - 1 for axis in image.axes]) if image.axes else indices
    return image.plane_at(Position(indices=tuple(inside.tolist())))


def world_matrix(layer: Layer, units: Sequence[Any] = ()) -> np.ndarray:
    """The homogeneous matrix from a layer's data to the world, its last axes in `units` if they convert."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1] = np.transpose([layer.data_to_world(step) - origin for step in np.eye(layer.ndim)])
    matrix[:-1, -1] = origin
    for row, own, wanted in zip(matrix[-2::-1], layer.units[::-1], units[::-1], strict=False):
        row *= conversion_factor(_symbol(own), _symbol(wanted)) or 1
    return matrix


def placement(layer: Layer, ndim: int = 2) -> dict[str, Any]:
    """The attributes that lay a layer over the last `ndim` axes of another. Overlays inherit nothing."""
    scale, translate = np.array(layer.scale[-ndim:]), np.array(layer.translate[-ndim:])
    plain = np.diag([*scale, 1.0])
    plain[:-1, -1] = translate
    rest = world_matrix(layer)[-ndim - 1 :, -ndim - 1 :] @ np.linalg.inv(plain)
    return {"scale": scale, "translate": translate, "affine": rest.round(9), "units": layer.units[-ndim:]}


def in_pixels(items: Iterable[np.ndarray], layer: Layer, image: ImageLayer) -> list[np.ndarray]:
    """A layer's points or shapes in an image layer's data. Axes that the image lacks stay as they are."""
    shared, items = min(layer.ndim, image.ndim), [np.atleast_2d(item) for item in items]
    corner = slice(-shared - 1, None)
    matrix = np.linalg.solve(
        world_matrix(image)[corner, corner], world_matrix(layer, image.units)[corner, corner]
    )
    if np.allclose(matrix, np.eye(shared + 1), rtol=0, atol=1e-9):
        return items
    return [
        np.hstack([one[:, :-shared], one[:, -shared:] @ matrix[:-1, :-1].T + matrix[:-1, -1]])
        for one in items
    ]


def _source_file(layer: ImageLayer) -> list[Image]:
    try:
        return [open_file(layer.source.path)] if layer.source.path and is_image(layer.source.path) else []
    except AamError:
        return []  # it may be gone by now, or be of a kind that only the layer's own reader knows


def _axes_like(file: Image, image: Image) -> tuple[Axis, ...] | None:
    """The file's axes if the image has their lengths. It may be one channel of the file."""
    lengths = [axis.length for axis in image.axes]
    for axes in (file.axes, tuple(axis for axis in file.axes if axis.name != CHANNEL)):
        if file.size == image.size and [axis.length for axis in axes] == lengths:
            return axes
    return None


def _with_header(image: Image, file: Image, axes: tuple[Axis, ...]) -> Image:
    kept = ("spacing", "unit", "spacing_source", "seconds", "depths", "affine")
    image = replace(image, axes=axes, **{name: getattr(file, name) for name in kept})
    if axes == file.axes:
        image = replace(image, channel_names=file.channel_names)
    if file.calibration and file.pixels:
        # Only while the layer holds the stored numbers: its reader or its user may have changed them.
        stored = replace(file, calibration=None, parts=()).read_values(0)
        first = image.read_values(0)[..., :1]
        if (stored == first).all(axis=(0, 1)).any():
            return replace(image, calibration=file.calibration)
    return image


def _with_layer_sizes(image: Image, layer: ImageLayer) -> Image:
    units = [_symbol(unit) for unit in layer.units]
    linear = world_matrix(layer, [layer.units[-1]] * 2)[:-1, :-1]
    sizes = [float(f"{size:.12g}") for size in np.linalg.norm(linear, axis=0)]
    for axis, size, unit in zip(image.axes, sizes, units, strict=False):
        if unit != PIXELS or size != 1:
            image = with_step(image, axis.name, size, UNNAMED if unit == PIXELS else unit)
    if units[-2:] == [PIXELS] * 2 and sizes[-2:] == [1, 1]:
        return image
    image = replace(image, affine=None, depths=())
    if abs(linear[:, -2] @ linear[:, -1]) > _RIGHT_ANGLE * sizes[-2] * sizes[-1]:
        return image.without_spacing("Its layer is sheared, so its pixels are no rectangles.")
    if conversion_factor(units[-2], units[-1]) is None:
        return image.without_spacing(f"Its layer has rows in {units[-2]} but columns in {units[-1]}.")
    return image.with_spacing(
        (sizes[-2], sizes[-1]), UNNAMED if units[-1] == PIXELS else units[-1], "layer scale"
    )


def _symbol(unit: Any) -> str:
    return unit_symbol(f"{unit:~}")
