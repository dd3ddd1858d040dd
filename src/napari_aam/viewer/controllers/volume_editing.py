"""Annotating the volume on show: strokes of the brush, filling between slices, and landmarks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import VolumeShape, cropped
from napari_aam.measure.series import SeriesSteps
from napari_aam.project import volume_edits
from napari_aam.project.entry import Entry, Key, VolumeSpecimen, volume_specimens
from napari_aam.project.measuring import set_series_steps
from napari_aam.project.volume_edits import Specimens
from napari_aam.project.volume_work import from_planes
from napari_aam.viewer.controllers.editing import Editing

_NOWHERE = np.full(3, np.nan)


class VolumeEditing:
    """The tool, the selection and undo are `editing`'s. `axis` is the one that the slices on show cross."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.axis = 0
        self.job = self.session.job("Changing the labels")

    @property
    def specimens(self) -> Specimens:
        return volume_specimens(self.session.volume_entry)

    @property
    def specimen(self) -> VolumeSpecimen:
        """The selected object, which may be yet to be painted."""
        specimens, active = self.specimens, self.editing.active
        return specimens[active] if active < len(specimens) else VolumeSpecimen(VolumeShape())

    @property
    def shows_objects(self) -> bool:
        """Whether a label's number stands for an object, and not for a part of one."""
        project = self.session.project
        return bool(project and volume_edits.shows_objects(self.specimens, project.all_objects))

    @property
    def template(self) -> Template:
        project = self.session.project
        return (project and project.template) or Template()

    @property
    def next_landmark(self) -> int | None:
        """The selected landmark, or else the first that is not placed. None if a click would add one."""
        present, count, point = self.specimen.shape.present, self.template.point_count, self.editing.point
        if point is not None and point < count:
            return point
        return next((at for at in range(count) if at >= len(present) or not present[at]), None)

    # Labels

    def brush(self, labels: LabelCrop) -> None:
        """Take over how the labels now look within a window."""
        before = self.specimens
        after = volume_edits.brushed(before, labels, self.shows_objects, self.editing.active)
        if after is not before:
            self.store(after)

    def paint(self, labels: Any) -> None:
        """Replace all labels by an array of the volume's shape."""
        (_, volume), labels = self.session.need_volume(), np.asarray(labels)
        if labels.shape != volume.size:
            raise AamError(f"The labels are {labels.shape}, but the volume is {volume.size}.")
        self.editing.use("adjust")
        by_object, active = self.shows_objects, self.editing.active

        def change(specimens: Specimens) -> Specimens:
            crop = cropped(labels)
            whole = LabelCrop(
                crop.whole() if crop else np.zeros(volume.size, np.uint8), volume.whole, volume.size
            )
            return volume_edits.brushed(specimens, whole, by_object, active)

        self._rework("Taking in the labels", change)

    def fill(self) -> None:
        _, volume = self.session.need_volume()
        self._rework(
            "Filling in",
            partial(volume_edits.with_gaps_filled, axis=self.axis, spacing=volume.spacing),
            done="The slices between are filled in. Look through them, then Accept (Y).",
            idle="There is nothing to fill in. Paint at least two slices, with others between.",
        )

    def take_outlines(self) -> None:
        """Make labels of the outlines that are accepted on this stack's planes."""
        project, (key, _) = self.session.need_project(), self.session.need_volume()
        self.job.start(
            lambda progress: from_planes(project, key, progress),
            lambda specimens: project.edit(key, specimens),
            "Reading the outlines",
        )

    def set_separate(self, separate: bool) -> None:
        """Whether labels mark many objects of a kind, or the parts of one."""
        self.session.need_project().all_objects = separate
        if self.session.volume_entry.is_users_work:
            self._rework("Regrouping the labels", partial(volume_edits.regrouped, separate=separate))

    def _rework(
        self, title: str, change: Callable[[Specimens], Specimens], done: str = "", idle: str = ""
    ) -> None:
        """Make a slow `change` on a worker, and again if the user has edited the volume meanwhile.

        The message is `idle` if it changed nothing, and otherwise `done`.
        """
        project, key = self.session.need_project(), self.session.need_key()

        def start(before: Entry) -> None:
            self.job.start(lambda _: change(volume_specimens(before)), partial(take, before), title)

        def take(before: Entry, after: Specimens) -> None:
            if not (now := project[key]).is_like(before):
                start(now)
            elif list(map(id, after)) == list(map(id, before.specimens)):
                self.session.say(idle)
            else:
                self.store(after, key)
                self.session.say(done)

        start(self.session.volume_entry)

    # Landmarks

    def place(self, point: Any) -> None:
        """Put the next landmark at (x, y, z). While no other volume is accepted, it may be a new one."""
        project, (key, _) = self.session.need_project(), self.session.need_volume()
        index, template = self.next_landmark, self.template
        if index is None:
            if template.parts and set(project.accepted()) - {key}:
                raise AamError(
                    "All landmarks are placed. To move one, drag it. For more, press New landmark."
                )
            editor = TemplateEditor(template)
            editor.add_landmark()
            index, template = template.point_count, editor.template
        self.editing.select(self.editing.active)
        self._store_active(volume_edits.with_landmark(self._following(template), index, point), template)

    def set_landmarks(self, points: Any) -> None:
        """Replace the selected object's landmarks by (n, 3) points."""
        points, template = VolumeShape.of(landmarks=points).landmarks, self.template
        template = template if template.parts else Template.of_landmarks([""] * len(points))
        if len(points) != template.point_count:
            raise AamError(
                f"There are {len(points)} points, but the project has {template.point_count} landmarks."
            )
        specimen = self._following(template)
        shape = replace(specimen.shape, landmarks=points)
        self._store_active(
            replace(specimen, shape=shape, pins=tuple(np.flatnonzero(shape.present))), template
        )

    def add_landmark(self) -> None:
        editor = TemplateEditor(self.template)
        editor.add_landmark()
        self.session.need_project().put({}, template=editor.template)
        self.editing.select(self.editing.active, editor.template.point_count - 1)
        self.editing.use("place")

    def mark_missing(self) -> None:
        """Drop the selected landmark, or pass over the one that is to be clicked."""
        if (index := self.next_landmark) is None:
            raise AamError("Select a landmark first.")
        if self.specimen.shape.present[index : index + 1].any():
            self._store_active(volume_edits.with_landmark(self.specimen, index, _NOWHERE))
        elif index + 1 < self.template.point_count:
            self.editing.select(self.editing.active, index + 1)
        else:
            self.editing.use("adjust")

    # The whole volume

    def accept(self) -> None:
        """Labels on every few slices are filled in first, and accepted only once they have been seen."""
        self.editing.use("adjust")
        if volume_edits.has_gaps(self.specimens):
            self.fill()
        else:
            self.editing.accept()

    def set_slice_spacing(self, distance: float | None) -> None:
        set_series_steps(self.session.need_project(), SeriesSteps(slice_spacing=distance))

    def remove_object(self) -> None:
        self._store_active(VolumeSpecimen(VolumeShape()))
        self.editing.select(0)

    def store(
        self, specimens: Sequence[VolumeSpecimen], key: Key | None = None, template: Template | None = None
    ) -> None:
        """An accepted volume stays accepted, unless it would no longer do as an example."""
        project, plane = self.session.need_project(), self.session.plane
        # A stroke counts for the volume on show, even while the next is being read.
        key = key or (plane.key if plane and plane.volume else self.session.need_key())
        kept = tuple(one for one in specimens if not one.shape.is_empty)
        is_usable = all(one.shape.crop or one.shape.present.sum() > 2 for one in kept)
        is_usable = is_usable and not (project.status(key) == "accepted" and volume_edits.has_gaps(kept))
        self.editing.put(key, kept, is_usable, None if template == project.template else template)

    def _store_active(self, specimen: VolumeSpecimen, template: Template | None = None) -> None:
        specimens, active = list(self.specimens), self.editing.active
        specimens[active : active + 1] = [specimen]
        self.store(specimens, template=template)

    def _following(self, template: Template) -> VolumeSpecimen:
        """The selected object with a row for each of the template's landmarks. New ones come last."""
        specimen, points = self.specimen, np.tile(_NOWHERE, (template.point_count, 1))
        known = specimen.shape.landmarks[: len(points)]
        points[: len(known)] = known
        return replace(specimen, shape=replace(specimen.shape, landmarks=points, template=template))
