"""The objects in one volume, found or given, each with its row of the table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.volume.volume_example import example_of
from napari_aam.engine.volume.volume_fit import VolumeFit
from napari_aam.engine.volume.volume_shape import VolumeShape, placed, shape_of
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import grid_of, volume_of
from napari_aam.io.provenance.fingerprint import volume_fingerprint
from napari_aam.measure.sizes import Row
from napari_aam.measure.volume_sizes import measure_volume

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel


def search_volume(
    model: "VolumeModel", image: Image, time: int, settings: SearchSettings, all_objects: bool
) -> tuple[tuple[VolumeShape, ...], tuple[Row, ...], tuple[VolumeFit, ...]]:
    """The shapes, their rows, and the fits without their candidates."""
    volume, seen = volume_of(image, time), volume_fingerprint(image, time)
    fits = (
        model.search_all(volume, settings=settings)
        if all_objects
        else [model.search(volume, settings=settings)]
    )
    found = [(fit, shape) for fit in fits if not (shape := shape_of(fit, model.landmark_names)).is_empty]
    rows = []
    for fit, shape in found:
        rows.append(
            {
                "confidence": float(fit.confidence),
                "needs_review": bool(fit.needs_review),
                "reasons": " ".join(fit.reasons),
                **measure_volume(shape, volume, image, model.template),
                "mirrored": fit.mirrored,
            }
        )
    return (
        tuple(shape.with_origin(replace(shape.origin, pixels=seen)) for _, shape in found),
        tuple(rows),
        tuple(replace(fit, candidates=()) for fit, _ in found),
    )


def with_surface(shape: VolumeShape, image: Image, model: "VolumeModel | None") -> VolumeShape:
    """With the model's points laid on its labels, for meshes and shape statistics, if they can be."""
    if model is None or shape.crop is None or len(shape.surface):
        return shape
    count = len(model.landmark_names)
    start = shape.landmarks if len(shape.landmarks) == count and shape.present.sum() > 3 else None
    with suppress(AamError):  # it has other labels than the model, and is then named as left out
        return replace(shape, surface=model.points_on(placed(shape.crop, grid_of(image)), start)[count:])
    return shape


def reference_model(objects: Sequence[tuple[Image, int, VolumeShape]]) -> "VolumeModel | None":
    """A model of the first labelled object, whose points can then be laid on all of them."""
    from napari_aam.engine.training import train  # numba is slow to import

    labelled = sorted((one for one in objects if one[2].crop), key=lambda one: one[2].is_cut)
    if not labelled:
        return None
    image, time, shape = labelled[0]
    usable = shape if shape.present.all() else VolumeShape(shape.crop)
    return train([example_of(usable, image.name, volume_of(image, time))])
