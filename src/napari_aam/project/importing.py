"""Annotations made elsewhere come into a project as accepted shapes, never over the user's work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_aam.engine.correspondence.outlines import put_in_correspondence
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import USERS_WORK
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.consistency import make_consistent
from napari_aam.io.annotations.pairing import pair_annotations
from napari_aam.io.annotations.pairs import PairingResult
from napari_aam.io.files import JOURNAL, FileName
from napari_aam.project.conforming import conformed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen


@dataclass(frozen=True)
class Import:
    """Entries ready to be taken in, and a sentence about everything that was left out."""

    entries: dict[Key, Entry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def y_up(project: Project) -> bool:
    """Whether the project's tables count y from the image's bottom."""
    return bool(project.setting("y_up", False))


def read_annotations(
    project: Project,
    annotations: FileName | None = None,
    masks: FileName | None = None,
    progress: Progress = silent,
) -> Import:
    """From a file or folder of annotations, or from a folder of masks."""
    return _from_pairing(
        project,
        pair_annotations(
            _folder(project), masks, annotations=annotations, y_up=y_up(project), progress=progress
        ),
        progress,
    )


def read_beside(project: Project, progress: Progress = silent) -> Import:
    """From the files beside images that are new to the project. Results of a search are not accepted."""
    folder = _folder(project)
    found = pair_annotations(folder, y_up=y_up(project), progress=progress)
    new = [pair for pair in found.pairs if project.is_new(Key(pair.image.path.name, pair.plane))]
    hints = [
        f"{place} has annotations. To use them, import that folder."
        for place in dict.fromkeys(pair.file.parent for pair in new)
        if place != folder
    ]
    beside = [pair for pair in new if pair.file.parent == folder]
    read = _from_pairing(project, PairingResult(beside, hints + found.problems, found.errors), progress)
    if (folder / JOURNAL).exists():
        read.entries.update({key: replace(entry, status="proposed") for key, entry in read.entries.items()})
    return read


def from_drawings(
    project: Project, shapes: Mapping[Key, Sequence[Shape]], progress: Progress = silent
) -> Import:
    """From outlines that the user drew in other layers, with any vertex count, start and direction."""
    every = [shape for group in shapes.values() for shape in group]
    if len(every) < 2 or project.reference() is not None:
        return _prepared(project, shapes, True, progress)
    images = [partial(project.images.read, key) for key, group in shapes.items() for _ in group]
    alike = iter(put_in_correspondence(every, images))
    return _prepared(project, {key: [next(alike) for _ in group] for key, group in shapes.items()}, False)


def take_in(project: Project, found: Import, asked: bool = True) -> list[Key]:
    """Returns the images that took their annotation. Unless `asked`, only new images do."""
    taken = {
        key: entry
        for key, entry in found.entries.items()
        if (_may_replace(project, key, entry) if asked else project.is_new(key))
    }
    project.put(taken, undoable=asked)
    return list(taken)


def _may_replace(project: Project, key: Key, entry: Entry) -> bool:
    """The user's work stays, unless it is just this annotation, imported earlier with y the other way."""
    old, new = project[key].shapes, entry.shapes
    if project.status(key) not in USERS_WORK:
        return True
    if not old or [shape.points.shape for shape in old] != [shape.points.shape for shape in new]:
        return False
    before, after = (np.vstack([shape.points for shape in shapes]) for shapes in (old, new))
    flipped = after * (-1, 1) + (np.nanmean(before[:, 0] + after[:, 0]), 0)
    return np.allclose(before, flipped, atol=0.01, equal_nan=True)


def _folder(project: Project) -> Path:
    if project.images.folder is None:
        raise AamError("Annotation files pair with a folder. For layers, drag the file onto napari instead.")
    return project.images.folder


def _from_pairing(project: Project, pairing: PairingResult, progress: Progress) -> Import:
    problems, shapes = [*pairing.errors, *pairing.problems], {}
    progress(0, 0, "Putting annotations in correspondence")
    for pair in make_consistent(pairing.pairs) if pairing.pairs else ():
        if pair.image.path.parent == project.images.folder:
            shapes[Key(pair.image.path.name, pair.plane)] = pair.shapes
        else:
            problems.append(f"{pair.image.path} is not directly in {project.images.folder}.")
    prepared = _prepared(project, shapes, False, progress)
    return Import(prepared.entries, problems + prepared.problems)


def _prepared(
    project: Project, shapes: Mapping[Key, Sequence[Shape]], freehand: bool, progress: Progress = silent
) -> Import:
    """A shape that cannot follow the template is kept as an edit, for the user to finish."""
    found, reference = Import(), project.reference()
    for done, (key, group) in enumerate(shapes.items()):
        progress(done, len(shapes), "Matching annotations to the template")
        specimens = tuple(Specimen(shape, freehand) for shape in group)
        try:
            found.entries[key] = Entry("accepted", conformed(specimens, reference))
            reference = reference or found.entries[key].shapes[0]
        except AamError as error:
            found.entries[key] = Entry("edited", specimens)
            found.problems.append(f"{key}: {error}")
    return found
