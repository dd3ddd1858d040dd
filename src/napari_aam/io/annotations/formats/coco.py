"""COCO keypoints: for each specimen, x, y and visibility of its category's named points.

Coordinates are indices of pixels, so they need no shift. Visibility 0 marks a point that was not placed,
and 1 one that is placed but hidden.
"""

import numpy as np
from pydantic import BaseModel

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import documents, notes
from napari_aam.io.annotations.shape_record import OtherProgram, ShapeRecord
from napari_aam.io.images.image import Image


class _Picture(BaseModel):
    id: int | str
    file_name: str
    height: notes.Index | None = None
    width: notes.Index | None = None


class _Instance(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    keypoints: list[float | None] | list[list[float | None]] | None = None
    iscrowd: int | None = 0


class _Category(BaseModel):
    id: int | str
    keypoints: list[str | int] | None = None


class _Dataset(BaseModel):
    images: list[_Picture]
    annotations: list[_Instance]
    categories: list[_Category] = []


def decode(data: bytes) -> list[ShapeRecord]:
    dataset = documents.parse(data, _Dataset, "COCO JSON", "images", "annotations", "image_id")
    images = {
        str(one.id): Image(one.file_name, (one.height, one.width) if one.height and one.width else None)
        for one in dataset.images
    }
    names = {str(one.id): tuple(map(str, one.keypoints or ())) for one in dataset.categories}
    instances = [one for one in dataset.annotations if one.keypoints and not one.iscrowd]
    if not instances:
        raise OtherProgram("it is a COCO file without keypoints. Export the outlines as masks or as LabelMe.")
    limits.check_limit(len(instances), limits.PARTS, "specimens", "Split the annotation file.")
    records = []
    for instance in instances:
        if str(instance.image_id) not in images:
            raise AamError(
                f"it annotates image {instance.image_id}, which it does not list. Export it again."
            )
        image = images[str(instance.image_id)]
        shape = _shape(instance, names.get(str(instance.category_id), ()), image.name)
        if shape.present.any():
            records.append(ShapeRecord(shape, image))
    return records


def _shape(instance: _Instance, names: tuple[str, ...], image: str) -> Shape:
    nested = (one if isinstance(one, list) else [one] for one in instance.keypoints or ())
    values = np.array([value for one in nested for value in one], float)
    if len(values) % 3 or (names and len(values) != 3 * len(names)):
        raise AamError(
            f"a specimen on {image} has {len(values)} numbers, not x, y and visibility for each keypoint "
            "of its category. Export it again."
        )
    x, y, visibility = values.reshape(-1, 3).T
    return Shape(np.where(visibility > 0, [y, x], np.nan).T, names=names)
