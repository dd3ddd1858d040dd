"""Opening annotation files by drag and drop, and saving Shapes and Points layers as annotations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.formats.catalogue import is_surely_annotation
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.annotations.shapes import as_image, encode_records, read_placed, read_records
from napari_aam.io.files import PROJECT_FILE, natural_key, write_atomically
from napari_aam.io.images.axes import Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import list_images, read_image
from napari_aam.viewer.layers.layer_data import LayerData, shapes_by_plane, to_layer_data

# The images that a layer's file was about, so that it can be saved again without them.
IMAGES = "napari_aam_images"


def get_reader(path: str | Sequence[str]) -> Callable[[str | Sequence[str]], list[LayerData]] | None:
    """Our reader, if every file is an annotation. A damaged one is taken, to say what is wrong with it."""
    files = _files(path)
    return read_layers if files and all(map(_is_ours, files)) else None


def read_layers(path: str | Sequence[str]) -> list[LayerData]:
    return [layer for file in _files(path) for layer in _layers_of(file)]


def write_layers(path: str, layers: list[LayerData]) -> list[str]:
    """Save in the format of the suffix. An image among the layers gives the size and the pixel grid."""
    picture = next((layer for layer in layers if layer[2] == "image"), None)
    drawings = [layer for layer in layers if layer[2] != "image"]
    planes = shapes_by_plane([_on_grid(layer, picture[1]) if picture else layer for layer in drawings])
    if not planes:
        raise AamError(f"{path}: the selected layers hold no shapes or points, so nothing was saved.")
    known = next(filter(None, (layer[1].get("metadata", {}).get(IMAGES) for layer in drawings)), ())
    single = _described(picture, known) if picture else known[0] if known else _namesake(Path(path))
    records = []
    for position, shapes in planes.items():
        image, plane = single, single.plane_at(Position(indices=position)) if position else None
        if len(known) > 1 and plane is not None and 0 <= plane < len(known):
            image, plane = known[plane], None
        records += [ShapeRecord(shape, image, plane, "upright") for shape in shapes]
    write_atomically(path, encode_records(path, records))
    return [path]


def _files(path: str | Sequence[str]) -> list[Path]:
    return [Path(one) for one in ([path] if isinstance(path, str | Path) else path)]


def _is_ours(file: Path) -> bool:
    if not file.is_file() or file.name == PROJECT_FILE:
        return False
    try:
        return bool(read_records(file)) and not _is_napari_csv(file)
    except AamError as error:
        is_marked = is_surely_annotation(file) or file.suffix.lower() in (".json", ".xml")  # by their keys
        return is_marked and not isinstance(error, NotAnnotation)


def _is_napari_csv(file: Path) -> bool:
    """napari reads these itself."""
    with file.open("rb") as stream:
        return b"axis-0" in stream.readline(1000)


def _layers_of(file: Path) -> list[LayerData]:
    records = read_placed(file)
    by_name = {record.image.name: record.image for record in records}
    names = sorted(by_name, key=natural_key)
    planes: list[tuple[int, ...]] | None = None
    if len(names) > 1:  # a slider steps through the images, as in a folder that napari opens as a stack
        beside = [image.name for image in list_images(file.parent)]
        names = beside if set(names) <= set(beside) else names
        number_of = {name: number for number, name in enumerate(names)}
        planes = [(number_of[record.image.name],) for record in records]
    elif any(record.plane or (record.plane is not None and record.image.planes > 1) for record in records):
        planes = [record.image.position_of(record.plane or 0).indices for record in records]
    layers = to_layer_data([record.shape for record in records], file.stem, planes)
    if not layers:
        raise AamError(f"{file}: it has no points to show; they are all missing.")
    images = tuple(by_name.get(name, Image(name)) for name in names)
    for _, attributes, _ in layers:
        attributes["metadata"][IMAGES] = images
    if len(images) == 1 and images[0].orientation != 1:
        # napari's own reader ignores the EXIF turn, so the shapes would not lie on its picture.
        layers.insert(0, (read_image(file.parent / names[0]), {"name": f"{names[0]} upright"}, "image"))
    return layers


def _described(picture: LayerData, known: Sequence[Image]) -> Image:
    data, attributes, _ = picture
    shape = (data[0] if attributes.get("multiscale") else data).shape
    info = as_image(tuple(shape) if attributes.get("rgb") else (*shape, 1))
    if len(known) == 1 and known[0].size == info.size:
        return known[0]
    return replace(info, name=known[0].name if len(known) == 1 else attributes.get("name", ""))


def _namesake(file: Path) -> Image:
    """The image beside the file that has its name, if any."""
    found = ImageIndex(list_images(file.parent) if file.parent.is_dir() else []).similarly_named(file)
    image = as_image(found[0]) if len(found) == 1 else Image()
    if image.orientation != 1:
        raise AamError(
            f"{file}: {image.name} is turned by its EXIF tag. Select its layer too, and save again."
        )
    return image


def _on_grid(layer: LayerData, image: dict[str, Any]) -> LayerData:
    """A layer in the pixels of an image that may have another scale or translation."""
    data, attributes, kind = layer
    scale, shift = (np.array(attributes[key][-2:], float) for key in ("scale", "translate"))
    step, origin = (np.array(image[key][-2:], float) for key in ("scale", "translate"))
    if (scale == step).all() and (shift == origin).all():
        return layer
    moved = [np.array(item, float) for item in data]
    for item in moved:
        item[..., -2:] = (item[..., -2:] * scale + shift - origin) / step
    return moved, attributes, kind
