"""Step 2: draw, correct and check."""

from typing import Any

from magicgui.widgets import SpinBox

from napari_aam.engine.geometry.shape import Shape
from napari_aam.project.drawing import next_landmark
from napari_aam.viewer.widgets.folds.template_fold import TemplateFold
from napari_aam.viewer.widgets.panel import Fold, Panel, row
from napari_aam.viewer.widgets.table_view import Table
from napari_aam.viewer.widgets.template_view import TemplateView


class AnnotateStep(Panel):
    def build(self) -> None:
        work = self.work
        editing, layers = work.editing, work.layers
        self.template = TemplateView(self.session)
        self.checks = Table(
            ["Checks: click one to open it"], lambda one: self.session.attempt(editing.open_at, *one)
        )
        self.other_version = self.button(
            "Take the other window's version",
            "Two windows changed this image at once. Both versions were kept.",
            editing.take_other_version,
        )
        self.one_object = self.toggle(
            "These outlines are one object",
            "Tick it for parts that belong together, such as two lungs. Untick it for separate cells.",
            lambda: len(editing.specimens) == 1,
            work.outlining.regroup,
        )
        self.add(
            row(
                self.tool(
                    "Outline", "Draw a closed path. Any start, direction and number of clicks.", "outline"
                ),
                self.tool("Hole", "Draw a closed path whose inside is left out.", "hole"),
                self.tool("Open path", "Draw a path with two ends.", "open path"),
                self.tool("Landmarks", "Click lone points, in the same order on every image.", "landmarks"),
            ),
            row(
                self.button(
                    "Missing (M)",
                    "Skip the next landmark, or drop the selected point.",
                    work.outlining.mark_missing,
                ),
                self.button(
                    "Clear", "Remove everything from this image. Undo brings it back.", editing.clear
                ),
                self.button(
                    "Suggest image", "Open the image that would teach the model most.", work.searching.suggest
                ),
            ),
            row(
                self.option(
                    "Others follow",
                    "A drag on a proposal re-fits all but the pinned (red) points.",
                    work.dragging,
                    "others_follow",
                ),
                self.toggle(
                    "Numbers",
                    "Number every point. An arrow marks each path's start and direction.",
                    lambda: layers.show_numbers,
                    lambda value: layers.set("show_numbers", value),
                ),
                self.toggle(
                    "Mesh",
                    "The triangles whose pixels are modelled, for the region chosen in Train.",
                    lambda: layers.show_mesh,
                    lambda value: layers.set("show_mesh", value),
                ),
            ),
            self.one_object,
            self.other_version,
        )
        self.parts = self.add_fold("Template", TemplateFold)
        self.add(
            Fold("Objects and anchors", *self._object_widgets()),
            self.checks,
        )
        self.add(self.template, stretch=1)

    def refresh(self) -> None:
        super().refresh()
        editing, project = self.work.editing, self.session.project
        problems = self.work.training.problems
        self.checks.fill([((key, problem.point), problem.message) for key, problem in problems])
        self.checks.setVisible(bool(problems))
        self.one_object.visible = self.work.outlining.may_regroup
        self.other_version.visible = editing.has_other_version
        first = next(iter(project.accepted()), None) if project else None
        reference = (project and project.reference()) or editing.reference
        self.template.show_shape(reference, first, self._point_to_show(reference))

    def _point_to_show(self, reference: Shape | None) -> int | None:
        editing, part = self.work.editing, self.work.templating.selected
        if editing.placing:
            return part.indices[0] if part and part.id == editing.placing else None
        if editing.tool == "landmarks" and reference is not None:
            place = next_landmark(editing.specimen, reference)
            return None if place is None or place >= len(reference.lone) else reference.lone[place]
        if editing.tool == "anchor":
            return self.work.outlining.anchor_point
        return None if editing.specimen.drawn else editing.point

    def _object_widgets(self) -> list[Any]:
        editing = self.work.editing
        point = SpinBox(value=1, min=1, max=100_000, tooltip="The number of the template's point")
        point.max_width = 100  # screen pixels
        self.on_change(point, lambda number: setattr(self.work.outlining, "anchor_point", number - 1))
        return [
            row(
                self.button(
                    "New object", "What you draw next is another object on this image.", editing.new_object
                ),
                self.button(
                    "Delete object",
                    "Remove the selected object, which shows its points.",
                    editing.remove_object,
                ),
                self.button(
                    "None here", "Accept that this image has no object.", lambda: editing.accept(True)
                ),
            ),
            row(
                self.tool("Anchor template point:", "Say where on your outline a point belongs.", "anchor"),
                point,
            ),
        ]
