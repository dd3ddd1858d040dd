"""Opening annotation files by drag and drop, and saving Shapes and Points layers as annotations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Layer, Points

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.formats.catalogue import is_surely_annotation
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.annotations.shapes import as_image, read_placed, read_records, write_records
from napari_aam.io.files import PROJECT_FILES, about, natural_key
from napari_aam.io.images.axes import NO_POSITION, Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import list_images, read_image
from napari_aam.viewer.layers.layer_data import LayerData, shapes_by_plane, to_layer_data
from napari_aam.viewer.layers.layer_images import image_of, in_pixels

# The images that a layer's file was about, so that it can be saved again without them.
IMAGES = "napari_aam_images"
_TRANSFORM = ("scale", "translate", "rotate", "shear", "affine", "units")


def get_reader(path: str | Sequence[str]) -> Callable[[str | Sequence[str]], list[LayerData]] | None:
    """Our reader, if every file is an annotation. A damaged one is taken, to say what is wrong with it."""
    files = _files(path)
    return read_layers if files and all(map(_is_ours, files)) else None


def read_layers(path: str | Sequence[str]) -> list[LayerData]:
    return [layer for file in _files(path) for layer in _layers_of(file)]


def write_layers(path: str, layers: list[LayerData]) -> list[str]:
    """Save in the format of the suffix. An image among the layers gives the size and the pixel grid."""
    drawings = [layer for layer in layers if layer[2] != "image"]
    picture = next((_as_layer(layer) for layer in layers if layer[2] == "image"), None)
    planes = shapes_by_plane([_on_grid(layer, picture) if picture else layer for layer in drawings])
    if not planes:
        raise AamError(f"{path}: the selected layers hold no shapes or points, so nothing was saved.")
    known = next(filter(None, (layer[1].get("metadata", {}).get(IMAGES) for layer in drawings)), ())
    single = (
        _described(picture, known, Path(path)) if picture else known[0] if known else _namesake(Path(path))
    )
    records = []
    for indices, shapes in planes.items():
        image, position = single, Position(indices=indices)
        if len(known) > 1 and indices and 0 <= indices[0] < len(known):
            image, position = known[indices[0]], NO_POSITION
        elif len(indices) > 1 and not image.axes:
            raise AamError(f"{path}: only the image tells which plane {indices} is. Select its layer too.")
        with about(path):
            plane = image.plane_at(position) if position else None
        records += [ShapeRecord(shape, image, plane, "upright", origin=shape.origin) for shape in shapes]
    write_records(path, records)
    return [path]


def _files(path: str | Sequence[str]) -> list[Path]:
    return [Path(one) for one in ([path] if isinstance(path, str | Path) else path)]


def _is_ours(file: Path) -> bool:
    if not file.is_file() or file.name in PROJECT_FILES:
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


def _as_layer(picture: LayerData) -> ImageLayer:
    """A writer is not told a layer's file, so the layer itself is looked for first."""
    viewer, (data, attributes, _) = napari.current_viewer(), picture
    same = (
        one
        for one in (viewer.layers if viewer else ())
        if one.name == attributes.get("name") and one.data is data
    )
    return next(same, None) or Layer.create(*picture)


def _described(picture: ImageLayer, known: Sequence[Image], file: Path) -> Image:
    """The image of a layer, with the name and the axes of its file if that is known."""
    beside = _images_named(file.with_name(f"{Path(picture.name).name}{file.suffix}")) or _images_named(file)
    image = image_of(picture, [*known[:1], *beside])
    if len(known) != 1:
        return image
    image = replace(image, name=known[0].name)
    if known[0].size == image.size:
        image = replace(image, orientation=known[0].orientation, file=known[0].file)
    return image.completed_by(known[0])


def _images_named(file: Path) -> list[Image]:
    """The image beside a file that has its name, if there is just one."""
    found = ImageIndex(list_images(file.parent) if file.parent.is_dir() else []).similarly_named(file)
    return [as_image(found[0])] if len(found) == 1 else []


def _namesake(file: Path) -> Image:
    [image] = _images_named(file) or [Image()]
    if image.orientation != 1:
        raise AamError(
            f"{file}: {image.name} is turned by its EXIF tag. Select its layer too, and save again."
        )
    return image


def _on_grid(layer: LayerData, picture: ImageLayer) -> LayerData:
    """A layer in the pixels of an image that may have another transform or other units."""
    data, attributes, kind = layer
    transform = {name: attributes[name] for name in _TRANSFORM if name in attributes}
    placed = Points(ndim=len(attributes["scale"]), **transform)
    return in_pixels(data, placed, picture), attributes, kind
