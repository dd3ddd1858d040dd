"""Earlier results that a person has corrected. A run measures those, and does not search their images."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.inputs import Source
from napari_aam.batch.items import Item, measured_item
from napari_aam.batch.job import Result, Task
from napari_aam.engine.correspondence.outlines import correspond, layout
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import least_trusted
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.annotations.consistency import make_consistent
from napari_aam.io.annotations.pairs import Pair, conflict_message
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.io.annotations.volumes.label_volumes import read_labels
from napari_aam.io.annotations.volumes.landmark_files import read_sets
from napari_aam.io.files import about, grouped
from napari_aam.io.provenance.fingerprint import fingerprint, same_pixels, volume_fingerprint


def corrected_results(
    folder: OutputFolder, source: Source, digest: str, changed: list[str], model: Any
) -> list[Result]:
    """A result for each plane, with the shapes that the `changed` files of an image have now."""
    if source.is_volume:
        by_plane: dict[int, Any] = _volume_shapes(folder, source, digest, changed)
    else:
        by_plane = _plane_shapes(_only(folder, source, changed), source, model.mean_shape)
    searched = folder.fingerprints_in(changed[0])
    is_same_file = digest and folder.image_digest_of(changed[0]) == digest
    results = []
    for plane in range(source.stack.planes):
        shapes = by_plane.get(plane, [])
        if shapes and not is_same_file:
            now = (volume_fingerprint if source.is_volume else fingerprint)(source.image, plane)
            if not any(same_pixels(now, before) for before in searched):
                shapes = [shape.with_origin(replace(shape.origin, status="held")) for shape in shapes]
        result = measured_item(Task(source, plane), Item(source.image, shapes, plane), model)
        for row in result.rows:
            is_partly_corrected = source.is_volume and row.get("status") == "proposed" and len(shapes) == 1
            row["status"] = "edited" if is_partly_corrected else row.get("status", "accepted")
        results.append(result)
    return results


def _only(folder: OutputFolder, source: Source, names: list[str]) -> Path:
    files = [folder.path / name for name in names]
    if len(files) > 1:
        raise AamError(conflict_message(source.name, files))
    return files[0]


def _plane_shapes(file: Path, source: Source, reference: Shape) -> dict[int, list[Shape]]:
    by_plane = grouped(read_placed(file, source.image), lambda record: record.plane or 0)
    pairs = [Pair(source.image, plane, file, tuple(records)) for plane, records in by_plane.items()]
    if max(by_plane, default=0) >= source.image.planes:
        raise AamError(f"{file} names plane {max(by_plane)}, which {source.name} does not have.")
    if any(record.may_be_part for pair in pairs for record in pair.records):
        with suppress(AamError):
            pairs = make_consistent(pairs)
    return {
        pair.plane: [_following(one.shape, reference).with_origin(one.origin) for one in pair.records]
        for pair in pairs
    }


def _following(shape: Shape, reference: Shape) -> Shape:
    """With the model's points, so that it joins the shape statistics, or as it is if its parts differ."""
    if layout(shape) == layout(reference):
        return reference.with_points(shape.points)
    with suppress(AamError):
        return correspond(reference, shape)
    return shape


def _volume_shapes(
    folder: OutputFolder, source: Source, digest: str, changed: list[str]
) -> dict[int, list[VolumeShape]]:
    """An object's labels and landmarks lie in two files, of which only one may have been corrected."""
    by_place = grouped(folder.results_of(source, digest), lambda name: name.rpartition("/")[0])
    if "object-labels" in by_place:
        raise AamError(f"the labels of {source.name} do not tell its objects apart.")
    labels, landmarks = (
        _only(folder, source, [name for name in names if name in changed] or names[-1:]) if names else None
        for names in (by_place.get("labels"), by_place.get(""))
    )
    labelled = dict(read_labels(labels, source.image, lambda origin, _: origin)) if labels else {}
    sets = grouped(read_sets(landmarks) if landmarks else (), lambda one: one.time)
    marked = {
        time: [VolumeShape(None, one.points, one.names, origin=one.origin) for one in own]
        for time, own in sets.items()
    }
    with about(source.name):
        both = {time: list(_joined(labelled[time], marked[time])) for time in labelled.keys() & marked}
    return labelled | marked | both


def _joined(labelled: list[VolumeShape], marked: list[VolumeShape]) -> Iterator[VolumeShape]:
    if len(labelled) != len(marked):
        raise AamError(f"it has {len(labelled)} labelled objects, but {len(marked)} point lists.")
    for labels, points in zip(labelled, marked, strict=True):
        yield replace(points, crop=labels.crop, origin=least_trusted([labels.origin, points.origin]))
