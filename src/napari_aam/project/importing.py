"""Annotations made elsewhere come into a project with their origin, and never over the user's work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_aam.engine.correspondence.outlines import put_in_correspondence
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.consistency import make_consistent
from napari_aam.io.annotations.known_sizes import IMPORTED
from napari_aam.io.annotations.origins import left_out_message
from napari_aam.io.annotations.pairing import pair_annotations
from napari_aam.io.annotations.pairs import Pair, PairingResult
from napari_aam.io.files import PROJECT_FILE, FileName, grouped
from napari_aam.io.images.pixel_sizes import PixelSize, PixelSizes
from napari_aam.project.conforming import conformed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen, entry_with
from napari_aam.project.volume_import import volume_entries
from napari_aam.project.volume_work import project_in


@dataclass(frozen=True)
class Import:
    """Entries ready to be taken in, and a sentence about everything that was left out."""

    entries: dict[Key, Entry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    sizes: dict[str, PixelSize] = field(default_factory=dict)  # that the annotations give for their images


def y_up(project: Project) -> bool:
    """Whether the project's tables count y from the image's bottom."""
    return bool(project.setting("y_up", False))


def read_annotations(
    project: Project,
    annotations: FileName | None = None,
    masks: FileName | None = None,
    progress: Progress = silent,
    reference: Shape | None = None,
) -> Import:
    """From a file or folder of annotations, or from a folder of masks.

    They follow the project's reference shape, or `reference` if it has none.
    """
    if project.images.are_volumes:
        return _of_volumes(project, masks, annotations, progress)
    pairing = pair_annotations(
        _folder(project), masks, annotations=annotations, y_up=y_up(project), progress=progress
    )
    if pairing.left_out:
        pairing.problems.append(left_out_message(pairing.left_out))
    return _from_pairing(project, pairing, progress, reference)


def read_beside(project: Project, progress: Progress = silent) -> Import:
    """From the files beside the images, as far as the project takes them unasked."""
    if project.images.are_volumes:
        return _of_volumes(project, None, None, progress, is_beside=True)
    folder = _folder(project)
    found = pair_annotations(folder, y_up=y_up(project), progress=progress)
    new = [
        pair
        for pair in found.pairs
        if _takes_unasked(
            project,
            _key_of(project, pair),
            any(record.origin.is_users_work for record in pair.records),
        )
    ]
    # A subfolder's own project may have corrections that its annotation files lack.
    subfolders = {(folder / name).parent for name in project.images.planes} - {folder}
    projects = {place for place in subfolders if (place / PROJECT_FILE).exists()}
    new = [pair for pair in new if pair.image.path.parent not in projects]
    apart = {pair.file.parent for pair in new if pair.file.parent not in (folder, pair.image.path.parent)}
    hints = [f"{place} has annotations. To use them, import that folder." for place in sorted(apart)]
    hints += [
        f"{place} has a project of its own. To use its work, merge it in the Review step."
        for place in sorted(projects - {(folder / key.image).parent for key in project.accepted()})
    ]
    beside = [pair for pair in new if pair.file.parent in (folder, pair.image.path.parent)]
    return _from_pairing(project, PairingResult(beside, hints + found.problems, found.errors), progress)


def opened(project: Project | FileName, progress: Progress = silent, or_volumes: bool = False) -> Project:
    """A folder's project as the dock would open it, with the annotation files beside its images taken in.

    It is that of its planes, unless `or_volumes` allows that of its volumes.
    """
    if not isinstance(project, Project):
        project = project_in(project) if or_volumes else Project(project)
        take_in(project, read_beside(project, progress), asked=False)
    return project


def from_drawings(
    project: Project, shapes: Mapping[Key, Sequence[Shape]], progress: Progress = silent
) -> Import:
    """From outlines in other layers, with any vertex count, start and direction."""
    every = [shape for group in shapes.values() for shape in group]
    freehand = len(every) < 2 or project.reference() is not None
    if not freehand:
        images = [partial(project.images.read, key) for key, group in shapes.items() for _ in group]
        every = put_in_correspondence(every, images)
    alike = iter(every)
    entries = {
        key: _entry([next(alike) for _ in group], [shape.origin for shape in group], freehand)
        for key, group in shapes.items()
    }
    return prepared(project, entries, progress)


def take_in(project: Project, found: Import, asked: bool = True) -> list[Key]:
    """Returns the images that took their annotation."""
    taken = {
        key: entry
        for key, entry in found.entries.items()
        if (_may_replace(project, key, entry) if asked else _takes_unasked(project, key, entry.is_users_work))
    }
    project.put(taken, undoable=asked)
    remember_sizes(project, found)
    return list(taken)


def remember_sizes(project: Project, found: Import) -> None:
    if found.sizes:
        project.remember(
            IMPORTED, PixelSizes({**project.images.sizes.imported.by_name, **found.sizes}).to_json()
        )


def prepared(
    project: Project,
    entries: Mapping[Key, Entry],
    progress: Progress = silent,
    reference: Shape | None = None,
) -> Import:
    """The entries, following the template. A person's shape that cannot is kept as an edit."""
    found, reference = Import(), project.reference() or reference
    # People's work comes first, so that a proposal never becomes the reference for it.
    for done, key in enumerate(sorted(entries, key=lambda key: entries[key].status != "accepted")):
        progress(done, len(entries), "Matching annotations to the template")
        entry = entries[key]
        if entry.status == "accepted" and not entry.pixels:
            entry = replace(entry, pixels=project.checks.present(key))
        elif entry.status == "accepted" and project.checks.has_changed(key, entry.pixels):
            entry = replace(entry, status="held")
        try:
            if entry.status != "edited" or not any(one.drawn for one in entry.specimens):
                entry = replace(entry, specimens=conformed(entry.specimens, reference))
                reference = reference or next(iter(entry.shapes), None)
        except AamError as error:
            entry = replace(entry, status="edited") if entry.is_users_work else entry
            found.problems.append(f"{key}: {error}")
        found.entries[key] = entry
    return found


def _may_replace(project: Project, key: Key, entry: Entry) -> bool:
    """The user's work stays, unless it is just this annotation, imported earlier with y the other way."""
    old, new = project[key].shapes, entry.shapes
    if not project.is_users_work(key):
        return True
    if (
        project.images.are_volumes
        or not old
        or [shape.points.shape for shape in old] != [shape.points.shape for shape in new]
    ):
        return False
    before, after = (np.vstack([shape.points for shape in shapes]) for shapes in (old, new))
    flipped = after * (-1, 1) + (np.nanmean(before[:, 0] + after[:, 0]), 0)
    return np.allclose(before, flipped, atol=0.01, equal_nan=True)


def _takes_unasked(project: Project, key: Key, is_users_work: bool) -> bool:
    """A new image takes any file, and a result that was read from a file takes a person's correction of it.

    Other images take none, or shapes that the user deleted would come back.
    """
    return project.is_new(key) or (
        is_users_work and project.status(key) == "proposed" and not project[key].model
    )


def _folder(project: Project) -> Path:
    if project.images.folder is None:
        raise AamError("Annotation files pair with a folder. For layers, drag the file onto napari instead.")
    return project.images.folder


def _of_volumes(
    project: Project,
    masks: FileName | None,
    annotations: FileName | None,
    progress: Progress,
    is_beside: bool = False,
) -> Import:
    entries, problems = volume_entries(project, _folder(project), masks, annotations, progress)
    if is_beside:
        entries = {
            key: one for key, one in entries.items() if _takes_unasked(project, key, one.is_users_work)
        }
    found = prepared(project, entries, progress)
    return Import(found.entries, problems + found.problems)


def _key_of(project: Project, pair: Pair) -> Key:
    return Key(pair.image.path.relative_to(_folder(project)).as_posix(), pair.plane)


def _from_pairing(
    project: Project, pairing: PairingResult, progress: Progress, reference: Shape | None = None
) -> Import:
    problems, entries, sizes = [*pairing.errors, *pairing.problems], {}, {}
    progress(0, 0, "Putting annotations in correspondence")
    # Proposals follow their model and need not match people's files, so each kind is made consistent alone.
    by_kind = grouped(pairing.pairs, lambda pair: bool(pair.accepted))
    for pair in (pair for pairs in by_kind.values() for pair in make_consistent(pairs)):
        if (key := _key_of(project, pair)).image in project.images.planes:
            origins = [record.origin for record in pair.records]
            entries[key] = _entry(pair.shapes, origins)
            stated = PixelSize.of_image(pair.records[0].image)
            if stated and stated != PixelSize.of_image(pair.image.part_at(pair.plane)):
                sizes[key.image] = stated
        else:
            problems.append(f"{pair.image.path} is not among the project's images.")
    found = prepared(project, entries, progress, reference)
    return Import(found.entries, problems + found.problems, sizes)


def _entry(shapes: Sequence[Shape], origins: Sequence[Origin], freehand: bool = False) -> Entry:
    specimens = tuple(
        Specimen(
            shape, freehand and origin.trains, confidence=origin.confidence, needs_review=origin.needs_review
        )
        for shape, origin in zip(shapes, origins, strict=True)
    )
    return entry_with(specimens, origins)
