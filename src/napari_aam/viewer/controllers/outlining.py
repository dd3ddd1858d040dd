"""What the clicks of the drawing tools do to the selected object."""

from collections.abc import Sequence

import numpy as np
import shapely

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path
from napari_aam.engine.geometry.template import Template
from napari_aam.project import drawing, instances, placing
from napari_aam.project.conforming import as_first, conformed
from napari_aam.project.entry import Specimen
from napari_aam.viewer.controllers.editing import NEW_PART, PATH_TOOLS, Editing


class Outlining:
    """`anchor_point` is the template point that the anchor tool places."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.anchor_point = 0

    def add_strokes(self, strokes: Sequence[drawing.Stroke]) -> None:
        editing = self.editing
        for path, corners in strokes:
            hole = path.hole or editing.tool == "hole"
            if not editing.placing:
                self._select_under(corners)
            if editing.placing == NEW_PART:
                self._extend(placing.with_new_path(self._conformed(), corners, path.closed, hole))
            elif editing.placing:
                self._place(corners)
            elif self._starts_object(corners, path.closed and not hole):
                editing.active = len(editing.specimens)
                editing.store(drawing.with_stroke(drawing.BLANK, corners, True))
            elif not self._redraw_path(corners, path.closed, hole):
                self._draw(Path((), path.closed, hole=hole), corners)
        if editing.tool in PATH_TOOLS:
            editing.tool, editing.placing = "adjust", None
        editing.changed.emit()

    def place_landmark(self, position: Sequence[float]) -> None:
        editing = self.editing
        if editing.placing:
            if editing.placing == NEW_PART:
                self._extend(placing.with_new_landmark(self._conformed(), position))
            else:
                self._place(np.array(position))
            editing.use("adjust")
            return
        reference, specimen = editing.reference, editing.specimen
        place = drawing.next_landmark(specimen, reference)
        if place is None:
            editing.changed.emit()
            raise AamError("All of the landmarks are placed. Drag one to move it, or add one under Template.")
        if place == len(specimen.shape.lone) and self._defines_template(specimen):
            self._extend(placing.with_new_landmark(specimen, position))
            return
        editing.store(drawing.with_landmark(specimen, place, position))
        following = drawing.next_landmark(editing.specimen, reference)
        if editing.tool == "landmarks" and (following is None or following <= place):
            editing.use("adjust")  # only skipped ones remain

    def mark_missing(self) -> None:
        """Skips the landmark that is to be placed next, or else takes away the selected point."""
        editing = self.editing
        if editing.tool == "landmarks":
            self.place_landmark(drawing.MISSING)
        elif editing.point is None or editing.point >= len(editing.specimen.shape.points):
            raise AamError("Click a point first, then mark it missing.")
        else:
            editing.store(drawing.with_point(editing.specimen, editing.point, drawing.MISSING))
            editing.select(editing.active)

    def remove_points(self, active: int, indices: Sequence[int]) -> None:
        editing = self.editing
        editing.select(active)
        editing.store(drawing.without_points(editing.specimen, indices, editing.reference is not None))

    def anchor(self, position: Sequence[float]) -> None:
        editing = self.editing
        reference = editing.reference
        if reference is None or not editing.specimen.shape.paths:
            raise AamError("An anchor ties an outline to the template. Accept one image, then draw this one.")
        if self.anchor_point >= len(reference.points):
            raise AamError(f"The template has only {len(reference.points)} points.")
        editing.store(drawing.with_anchor(editing.specimen, self.anchor_point, position))
        editing.use("adjust")

    @property
    def may_regroup(self) -> bool:
        """Whether the first image's outlines could be one object or several, as the user decides."""
        editing = self.editing
        outlines = [
            path for one in editing.specimens for path in one.shape.paths if path.outer and path.closed
        ]
        return len(outlines) > 1 and self.session.entry.status == "edited" and editing.reference is None

    def regroup(self, as_one: bool) -> None:
        """Make the outlines on show the parts of one object, or an object each."""
        whole = instances.as_one_object(self.editing.specimens)
        self.editing.active = 0
        self.session.need_project().edit(
            self.session.need_image()[0], [whole] if as_one else instances.as_separate_objects(whole)
        )

    def _select_under(self, corners: np.ndarray) -> None:
        """A stroke within an object belongs to that one, unless New object was pressed."""
        editing, middle = self.editing, shapely.MultiPoint(corners).centroid
        number = instances.object_at([specimen.shape for specimen in editing.specimens], middle)
        if number is not None and editing.active < len(editing.specimens):
            editing.active = number

    def _starts_object(self, corners: np.ndarray, is_outline: bool) -> bool:
        """Whether a stroke on the first image is a second object: an outline beside a similar one."""
        editing = self.editing
        is_first = editing.reference is None and self.session.entry.is_users_work
        return is_outline and is_first and instances.is_another_object(editing.specimen.shape, corners)

    def _redraw_path(self, corners: np.ndarray, closed: bool, hole: bool) -> bool:
        """On a finished object, a stroke replaces one path and keeps the others. Says whether it did."""
        editing = self.editing
        if editing.active >= len(editing.specimens) or editing.specimen.drawn:
            return False
        may_add = self._defines_template(editing.specimen)
        for number, specimen in sorted(
            enumerate(editing.specimens), key=lambda one: one[0] != editing.active
        ):
            if not specimen.drawn and (path := placing.path_to_replace(specimen, corners, hole, may_add)):
                editing.active = number
                editing.store(placing.with_part(specimen, path, corners, editing.reference))
                return True
        if may_add:
            self._extend(placing.with_new_path(editing.specimen, corners, closed, hole))
        return may_add

    def _draw(self, path: Path, corners: np.ndarray) -> None:
        """Once a drawing has all its paths, a stroke replaces the one it runs along, or starts an object."""
        editing = self.editing
        specimen, reference = editing.specimen, editing.reference
        if self.session.entry.status == "proposed" and len(editing.specimens) == 1:
            specimen = drawing.BLANK  # the proposal is somewhere else altogether
        elif reference and not reference.paths:
            raise AamError("The template has no paths. To add one to every image, use Template.")
        elif reference and len(specimen.shape.paths) >= len(reference.paths):
            replaced = drawing.path_like(specimen.shape, corners) if specimen.drawn else None
            if replaced is None and path.hole:
                raise AamError("The template has no further hole. To add one to every image, use Template.")
            if replaced is None:
                editing.active, specimen = len(editing.specimens), drawing.BLANK
            else:
                specimen = drawing.without_path(specimen, replaced)
        editing.store(drawing.with_stroke(specimen, corners, path.closed, path.hole))

    def _defines_template(self, specimen: Specimen) -> bool:
        """Whether this is the only finished shape, so that whatever is drawn on it joins the template."""
        editing = self.editing
        is_finished = not specimen.drawn and self.session.entry.is_users_work
        return is_finished and editing.reference is None and editing.template == Template.of(specimen.shape)

    def _conformed(self) -> Specimen:
        """The selected object with the template's points, which a drawing has yet to get."""
        editing = self.editing
        specimen, template = editing.specimen, editing.template
        if not specimen.drawn and Template.of(specimen.shape) == template:
            return specimen
        if editing.reference is None:
            return as_first(specimen, self.session.need_project().template)
        return conformed([specimen], editing.reference)[0]

    def _place(self, clicks: np.ndarray) -> None:
        editing, specimen = self.editing, self._conformed()
        part = Template.of(specimen.shape).part(editing.placing or "")
        editing.store(placing.with_part(specimen, part, clicks, editing.reference))

    def _extend(self, specimen: Specimen) -> None:
        """Store a specimen that has one more part, and its template, as one step."""
        editing, template = self.editing, Template.of(specimen.shape)
        before = Template.of(self._conformed().shape).labels
        editing.store(specimen, template)
        editing.selected_part = next(part.id for part in template.parts if part.id not in before)
        editing.changed.emit()
