"""Shapes as label images."""

import io
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import shapely

from napari_aam.engine.geometry.shape import Shape, pixels_inside
from napari_aam.io.images.image import Image

Painting = Callable[[Sequence[Shape], tuple[int, int]], np.ndarray]


def object_labels(shapes: Sequence[Shape], size: tuple[int, int]) -> np.ndarray:
    """Each object's pixels hold its number in the table. Where objects overlap, the first wins."""
    return _painted([(number, shape.surface()) for number, shape in enumerate(shapes, 1)][::-1], size)


def path_labels(shapes: Sequence[Shape], size: tuple[int, int]) -> np.ndarray:
    """Each path's inside holds the path's number, a hole's too. Smaller paths lie on top."""
    areas = [(number, shape.polygon(path)) for shape in shapes for number, path in enumerate(shape.paths, 1)]
    return _painted(sorted(areas, key=lambda item: -item[1].area), size)


def label_tiff(planes: Sequence[Sequence[Shape]], info: Image, painting: Painting) -> bytes:
    """A compressed 16-bit TIFF with the image's planes and pixel size, painted one plane at a time."""
    import tifffile  # slow to import

    assert info.size
    size, buffer = info.size, io.BytesIO()
    tifffile.imwrite(
        buffer,
        (painting(shapes, size) for shapes in planes),
        shape=(len(planes), *size) if len(planes) > 1 else size,
        dtype=np.uint16,
        compression="zlib",
        imagej=True,
        resolution=(1 / info.spacing[1], 1 / info.spacing[0]) if info.spacing else None,
        metadata={"axes": "ZYX" if len(planes) > 1 else "YX"} | _unit(info),
    )
    return buffer.getvalue()


def _unit(info: Image) -> dict[str, str]:
    plain = info.unit.replace("µ", "u").replace("μ", "u").encode("ascii", "replace").decode()
    return {"unit": plain} if info.spacing else {}


def _painted(areas: Iterable[tuple[int, shapely.Geometry]], size: tuple[int, int]) -> np.ndarray:
    labels = np.zeros(size, np.uint16)
    for number, area in areas:
        window, inside = pixels_inside(area, size)
        labels[window][inside] = number
    return labels
