"""What the clicks of the drawing tools do to the selected object."""

from collections.abc import Sequence
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.project import drawing
from napari_aam.viewer.controllers.editing import PATH_TOOLS, Editing


class Outlining:
    """`anchor_point` is the template point that the anchor tool places."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.anchor_point = 0

    def add_strokes(self, strokes: Sequence[drawing.Stroke]) -> None:
        """Once an object has all its paths, a stroke replaces the one it runs along, or starts an object."""
        editing = self.editing
        template = editing.template
        for path, corners in strokes:
            specimen = editing.specimen
            if template and template.paths and len(specimen.shape.paths) >= len(template.paths):
                replaced = drawing.path_like(specimen.shape, corners)
                if replaced is None and editing.tool == "hole":
                    raise AamError("The template has no further hole, and every image must have its paths.")
                if replaced is None:
                    editing.active, specimen = len(editing.specimens), drawing.BLANK
                else:
                    specimen = drawing.without_path(specimen, replaced)
            editing.store(
                drawing.with_stroke(specimen, corners, path.closed, path.hole or editing.tool == "hole")
            )
        if editing.tool in PATH_TOOLS:
            editing.tool = "adjust"
        editing.changed.emit()

    def place_landmark(self, position: Sequence[float]) -> None:
        editing = self.editing
        template = editing.template
        place = drawing.next_landmark(editing.specimen.shape, template)
        if place is None:
            editing.changed.emit()
            raise AamError("All of the template's landmarks are placed. Drag one to move it.")
        editing.store(drawing.with_landmark(editing.specimen, place, position))
        following = drawing.next_landmark(editing.specimen.shape, template)
        if editing.tool == "landmarks" and (
            following is None or following <= place
        ):  # only skipped ones remain
            editing.use("adjust")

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
        editing.store(drawing.without_points(editing.specimen, indices, editing.template is not None))

    def anchor(self, position: Sequence[float]) -> None:
        editing = self.editing
        template = editing.template
        if template is None or not editing.specimen.shape.paths:
            raise AamError("An anchor ties an outline to the template. Accept one image, then draw this one.")
        if self.anchor_point >= len(template.points):
            raise AamError(f"The template has only {len(template.points)} points.")
        editing.store(drawing.with_anchor(editing.specimen, self.anchor_point, position))
        editing.use("adjust")

    def describe_path(self, index: int, **flags: Any) -> None:
        editing = self.editing
        self.session.need_project().describe_path(editing.specimen.shape, index, **flags)

    def remove_path(self, index: int) -> None:
        editing = self.editing
        if 0 <= index < len(editing.specimen.shape.paths):
            editing.store(drawing.without_path(editing.specimen, index))
