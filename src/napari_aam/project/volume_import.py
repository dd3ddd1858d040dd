"""Label volumes, 3D landmarks and layers as the entries of a project of volumes."""

from collections.abc import Sequence
from pathlib import Path

from napari_aam.engine.progress import Progress
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.annotations.volumes.volume_pairing import pair_volumes
from napari_aam.io.files import FileName
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, VolumeSpecimen, entry_with


def volume_entries(
    project: Project, folder: Path, masks: FileName | None, annotations: FileName | None, progress: Progress
) -> tuple[dict[Key, Entry], list[str]]:
    """The entries, and a sentence about everything that was left out."""
    pairing = pair_volumes(folder, masks, annotations, separate=project.all_objects, progress=progress)
    entries, problems = {}, pairing.errors + pairing.problems
    count = project.template.point_count if project.template else 0
    for one in pairing.volumes:
        key = Key(one.image.path.relative_to(folder).as_posix(), one.time)
        counts = {len(shape.landmarks) for shape in one.shapes} - {0}
        count = count or max(counts, default=0)
        if key.image not in project.images.planes:
            problems.append(f"{one.image.path} is not among the project's volumes.")
        elif counts - {count}:
            problems.append(f"{one.file} has {max(counts - {count})} landmarks, but the others have {count}.")
        elif one.shapes:
            entries[key] = entry_of(one.shapes)
    return entries, problems


def entry_of(shapes: Sequence[VolumeShape]) -> Entry:
    origins = [shape.origin for shape in shapes]
    specimens = tuple(
        VolumeSpecimen(shape, confidence=origin.confidence, needs_review=origin.needs_review)
        for shape, origin in zip(shapes, origins, strict=True)
    )
    return entry_with(specimens, origins)
