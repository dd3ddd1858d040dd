"""The files of one volume's objects beyond their landmarks: label volumes, meshes and a picture."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.annotations.volumes.label_volumes import encode_labels
from napari_aam.io.images.image import Image
from napari_aam.io.images.volumes import label_suffix
from napari_aam.io.meshes import mesh_bytes
from napari_aam.io.provenance.marks import Mark

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

ByTime = Sequence[Sequence[VolumeShape]]


def label_volume_files(stem: str, image: Image, times: ByTime) -> Iterator[tuple[str, bytes, list[Mark]]]:
    """The name, content and marks of each label file. One without content should not exist.

    `labels/` holds the parts' numbers or, where each object is one part, the objects' numbers.
    """
    shapes = [shape for own in times for shape in own if shape.crop]
    are_several = any(len(own) > 1 for own in times)
    have_parts = any(len(shape.label_values) > 1 for shape in shapes)
    for place, is_wanted, by_object in (
        ("labels", bool(shapes), are_several and not have_parts),
        ("object-labels", are_several and have_parts, True),
    ):
        data, marks = encode_labels(times, image, by_object) if is_wanted else (b"", [])
        yield f"{place}/{stem}{label_suffix(image)}", data, marks


def mesh_files(stem: str, times: ByTime, model: "VolumeModel", format: str) -> Iterator[tuple[str, bytes]]:
    """A file for each label of each object, named with whatever tells it from the volume's others."""
    count = len(model.landmark_names)
    for time, shapes in enumerate(times):
        for number, shape in enumerate(shapes, 1):
            if len(shape.surface) + count == len(model.mean_points):
                name = stem + f".time{time}" * (len(times) > 1) + f".object{number}" * (len(shapes) > 1)
                for mesh in model.surfaces(np.vstack([np.full((count, 3), np.nan), shape.surface])):
                    yield f"meshes/{name}.label{mesh.label}.{format}", mesh_bytes(mesh, format)


def picture_of(volume: Volume, shape: VolumeShape | None) -> tuple[np.ndarray, Shape | None]:
    """The slice with most of the labels, outlined; or for landmarks alone, a projection along the slices."""
    from skimage.measure import find_contours  # slow to import

    if shape is None or shape.crop is None:
        seen = None if shape is None else Shape(volume.to_voxels(shape.landmarks)[:, 1:])
        return np.asarray(volume.data).max(axis=0), seen
    corner, at = shape.crop.corner, int(np.count_nonzero(shape.crop.values, axis=(1, 2)).argmax())
    labels = np.pad(shape.crop.values[at], 1)
    rings = [ring[:-1] for label in shape.label_values for ring in find_contours(labels == label, 0.5)]
    ends = np.cumsum([len(ring) for ring in rings]).tolist()
    paths = [Path(tuple(range(end - len(ring), end)), True) for ring, end in zip(rings, ends, strict=True)]
    return np.asarray(volume.data[corner[0] + at]), Shape(np.vstack(rings) + corner[1:] - 1, paths)
