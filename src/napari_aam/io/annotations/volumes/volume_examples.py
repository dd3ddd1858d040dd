"""Training examples from a folder of annotated volumes."""

from collections.abc import Sequence
from dataclasses import replace

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.slice_filling import filled, sparse_axis
from napari_aam.engine.volume.volume_example import VolumeExample, example_of
from napari_aam.engine.volume.volume_shape import VolumeShape, whole_objects
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.annotations.image_index import distinct_names
from napari_aam.io.annotations.origins import left_out_message
from napari_aam.io.annotations.volumes.volume_pairing import VolumePairing
from napari_aam.io.files import FileName, about, summary
from napari_aam.io.images.volume_images import volume_of, voxel_size_doubt
from napari_aam.io.images.volumes import time_points


def accepted_examples(pairing: VolumePairing, folder: FileName) -> list[VolumeExample]:
    """An example for each object that a person vouches for. What is left out joins `pairing.problems`."""
    if pairing.errors:
        raise AamError(summary(pairing.errors))
    shapes = [shape for one in pairing.volumes for shape in one.shapes]
    if unaccepted := [shape.origin for shape in shapes if not shape.origin.trains]:
        pairing.problems.append(f"{folder}: {left_out_message(unaccepted)}")
        if len(unaccepted) == len(shapes):
            raise AamError(pairing.problems[-1])
    if not shapes:
        advice = "Give each label volume or landmark file the name of its volume."
        raise AamError(summary([f"{folder}: no annotated volume was found. {advice}", *pairing.problems]))
    names, examples = distinct_names(one.image.path for one in pairing.volumes), []
    for one in pairing.volumes:
        if accepted := [shape for shape in one.shapes if shape.origin.trains]:
            name = names[one.image.path] + f" [{one.time}]" * (time_points(one.image) > 1)
            with about(one.image.path):
                volume = volume_of(one.image, one.time)
                whole = [_filled(shape, volume) for shape in accepted]
                examples += examples_on(name, volume, whole)
            if whole != accepted:
                pairing.problems.append(
                    f"{one.file}: it is painted on some slices, so the others were filled in."
                )
            if (doubt := voxel_size_doubt(one.image)) and one.time == 0:
                pairing.problems.append(f"{one.image.path}: {doubt}")
    return examples


def examples_on(name: str, volume: Volume, shapes: Sequence[VolumeShape]) -> list[VolumeExample]:
    """Of one volume's objects. Among many, slips of the brush and objects that are cut off are left out."""
    if len(shapes) == 1:
        return [example_of(shapes[0], name, volume)]
    kept = set(whole_objects(shapes))
    return [example_of(shape, f"{name} #{n}", volume) for n, shape in enumerate(shapes, 1) if shape in kept]


def _filled(shape: VolumeShape, volume: Volume) -> VolumeShape:
    if shape.crop is None or (axis := sparse_axis(shape.crop)) is None:
        return shape
    return replace(shape, crop=filled(shape.crop, axis, volume.spacing))
