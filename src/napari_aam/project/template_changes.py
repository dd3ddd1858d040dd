"""What a change of the template means for a project's shapes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import adopted, relabelled, shared_parts
from napari_aam.engine.geometry.template import Template
from napari_aam.project.conforming import adapted_drawing
from napari_aam.project.entry import Entry, Key, volume_specimens

if TYPE_CHECKING:
    from napari_aam.project.document import Project


def entries_to_rewrite(project: "Project", new: Template) -> dict[Key, Entry]:
    """The unfinished drawings, fitted to a new template. Other shapes follow it by their parts' ids.

    Raises an error if the change would leave an accepted shape unusable.
    """
    old = project.template
    if project.images.are_volumes and new.paths:
        raise AamError("Volumes have labels and landmarks, but no paths.")
    if old is None or old.parts == new.parts or project.images.are_volumes:
        return {}
    if len(shared_parts(old, new)) < len(old.parts) or new.point_count < 3:
        _check_accepted(project, old, new)
    entries = {
        key: project[key] for missing in (False, True) for key in project.having("edited", missing=missing)
    }
    return {
        key: replace(
            entry,
            specimens=tuple(adapted_drawing(one, old, new) if one.drawn else one for one in entry.specimens),
        )
        for key, entry in entries.items()
        if any(specimen.drawn for specimen in entry.specimens)
    }


def first_landmarks(entries: Iterable[Entry]) -> Template | None:
    """The template that the first 3D landmarks give to a project that has none."""
    shapes = (one.shape for entry in entries for one in volume_specimens(entry) if len(one.shape.landmarks))
    if (first := next(shapes, None)) is None:
        return None
    return first.template or Template.of_landmarks(first.names or ("",) * len(first.landmarks))


def take_measurements(project: "Project", loaded: Template) -> None:
    """A project whose template was never edited takes on the measurements of a model that is loaded."""
    if project.images.are_volumes and project.template is None and loaded.parts:
        project.put({}, template=loaded)
    if not loaded.measurements or project.setting("template"):
        return
    own = project.template or loaded
    if usable := relabelled(own, loaded).measurements:
        project.put({}, template=Template(parts=own.parts, measurements=usable))


def _check_accepted(project: "Project", old: Template, new: Template) -> None:
    for key in project.accepted():
        for shape in filter(old.fits, project[key].shapes):
            if (left := adopted(shape, new)) is None or left.present.sum() < 3:
                raise AamError(
                    f"That would leave {key} with fewer than three points. Place other parts on it first, "
                    "or clear the accepted images to start again."
                )
