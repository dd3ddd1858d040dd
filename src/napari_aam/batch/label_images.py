"""Shapes as label images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from napari_aam.engine.geometry.shape import Shape, pixels_inside
from napari_aam.engine.origin import Origin
from napari_aam.io.images.axes import Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.label_files import label_tiff
from napari_aam.io.provenance.labels import mark_objects, mark_parts
from napari_aam.io.provenance.marks import Mark
from napari_aam.measure.sizes import labelled_surface


def object_labels(shapes: Sequence[Shape], size: tuple[int, int]) -> np.ndarray:
    """Each object's pixels hold its number in the table. Where objects overlap, the first wins."""
    return _painted([(number, labelled_surface(shape)) for number, shape in enumerate(shapes, 1)][::-1], size)


def path_labels(shapes: Sequence[Shape], size: tuple[int, int]) -> np.ndarray:
    """Each path's inside holds the path's number, a hole's too. Smaller paths lie on top."""
    areas = [(number, shape.polygon(path)) for shape in shapes for number, path in enumerate(shape.paths, 1)]
    return _painted(sorted(areas, key=lambda item: -item[1].area), size)


def label_files(
    stem: str, image: Image, planes: Sequence[Sequence[Shape]], was_read: bool
) -> Iterator[tuple[str, bytes, list[Mark]]]:
    """The name, content and marks of each label file. One without content should not exist."""
    several_paths = any(len(shape.paths) > 1 for shapes in planes for shape in shapes)
    for place, painting, marking, wanted in (
        ("labels", object_labels, mark_objects, was_read),
        ("path-labels", path_labels, mark_parts, several_paths),
    ):
        for ending, part, stack in _stacks(image, planes):
            name, size = f"{place}/{stem}{ending}.tif", part.size
            if not (wanted and size):
                yield name, b"", []
                continue
            origins = [[shape.origin for shape in shapes] for shapes in stack]
            marks = [
                mark
                for shapes, here in zip(stack, origins, strict=True)
                if any(origin != Origin() for origin in here)
                for mark in marking(painting(shapes, size), here)
            ]
            painted = (painting(shapes, size) for shapes in stack)
            yield name, label_tiff(painted, part, comment="\n".join(map(str, marks))), marks


def _stacks(
    image: Image, planes: Sequence[Sequence[Shape]]
) -> Iterator[tuple[str, Image, Sequence[Sequence[Shape]]]]:
    """For each label file: the end of its name, its grid, and its planes' shapes.

    The images of one file share a label file, unless they differ in size or pixel size.
    """
    if len({(part.size, part.spacing, part.unit) for part in image.parts}) < 2:
        yield "", replace(image, axes=(Axis("plane", image.planes),)) if image.parts else image, planes
        return
    for number, part in enumerate(image.parts):
        yield f"-series{number}", part, planes[: part.planes]
        planes = planes[part.planes :]


def _painted(areas: Iterable[tuple[int, shapely.Geometry]], size: tuple[int, int]) -> np.ndarray:
    labels = np.zeros(size, np.uint16)
    for number, area in areas:
        window, inside = pixels_inside(area, size)
        labels[window][inside] = number
    return labels
