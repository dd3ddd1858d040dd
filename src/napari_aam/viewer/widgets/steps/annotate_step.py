"""Step 2: draw, correct and check."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, LineEdit, SpinBox

from napari_aam.engine.geometry.shape import Path
from napari_aam.project.drawing import next_landmark
from napari_aam.viewer.widgets.panel import Fold, Panel, offer, row, show_value, tooltip
from napari_aam.viewer.widgets.table_view import Table
from napari_aam.viewer.widgets.template_view import TemplateView

_FLAGS = {
    "closed": "The last point joins the first.",
    "outer": "The path bounds the object. An inner path lies within it.",
    "hole": "What the path encloses is no part of the object.",
}


class AnnotateStep(Panel):
    def build(self) -> None:
        work = self.work
        editing, layers = work.editing, work.layers
        self.template = TemplateView(self.session)
        self._names: list[tuple[str, int]] = []
        self.path = self.on_change(ComboBox(tooltip="The path to describe"), lambda _: None)
        self.checks = Table(
            ["Checks: click one to open it"], lambda one: self.session.attempt(editing.open_at, *one)
        )
        self.other_version = self.button(
            "Take the other window's version",
            "Two windows changed this image at once. Both versions were kept.",
            self._take_other_version,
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
            self.other_version,
            Fold("Paths", *self._path_widgets()),
            Fold("Objects and anchors", *self._object_widgets()),
            self.checks,
        )
        self.add(self.template, stretch=1)

    def refresh(self) -> None:
        super().refresh()
        editing, project, plane = self.work.editing, self.session.project, self.session.plane
        paths = editing.specimen.shape.paths
        names = [(f"{index + 1}. {path.name}".removesuffix(". "), index) for index, path in enumerate(paths)]
        if names != self._names:
            self._names = names
            offer(self.path, names)
        chosen = paths[self.path.value or 0] if paths else Path(())
        for name, widget in self.flags.items():
            widget.enabled = bool(paths)
            if not widget.native.hasFocus() or name != "name":
                show_value(widget, getattr(chosen, name))
        problems = self.work.training.problems
        self.checks.fill([((key, problem.point), problem.message) for key, problem in problems])
        self.checks.setVisible(bool(problems))
        self.other_version.visible = bool(project and plane and project.set_aside(plane.key))
        first = next(iter(project.accepted()), None) if project else None
        template = project[first].shapes[0] if project and first else editing.template
        self.template.show_shape(template, first, self._point_to_show(template))

    def _point_to_show(self, template: Any) -> int | None:
        editing = self.work.editing
        if editing.tool == "landmarks" and template is not None:
            place = next_landmark(editing.specimen.shape, template)
            return None if place is None or place >= len(template.lone) else template.lone[place]
        if editing.tool == "anchor":
            return self.work.outlining.anchor_point
        return None if editing.specimen.drawn else editing.point

    def _path_widgets(self) -> list[Any]:
        name = LineEdit(tooltip=tooltip("The path's name on every image, and in the results."))
        name.native.setPlaceholderText("name")
        name.native.editingFinished.connect(lambda: self.session.attempt(self._describe, "name", name.value))
        self.flags: dict[str, Any] = {"name": name}
        for flag, tip in _FLAGS.items():
            box = CheckBox(text=flag, tooltip=tooltip(tip))
            self.flags[flag] = self.on_change(box, lambda value, flag=flag: self._describe(flag, value))  # type: ignore[misc]
        delete = self.button(
            "Delete",
            "Remove this path from this image.",
            lambda: self.work.outlining.remove_path(self.path.value or 0),
        )
        return [row(self.path, name), row(*[self.flags[flag] for flag in _FLAGS], delete)]

    def _object_widgets(self) -> list[Any]:
        editing = self.work.editing
        point = SpinBox(value=1, min=1, max=100_000, tooltip="The number of the template's point")
        self.on_change(point, lambda number: setattr(self.work.outlining, "anchor_point", number - 1))
        return [
            row(
                self.button(
                    "New object", "What you draw next is another object on this image.", editing.new_object
                ),
                self.button(
                    "Delete object", "Remove the object that you touched last.", editing.remove_object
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

    def _describe(self, flag: str, value: Any) -> None:
        if self.path.value is not None:
            self.work.outlining.describe_path(self.path.value, **{flag: value})

    def _take_other_version(self) -> None:
        self.session.need_project().swap_set_aside(self.session.need_image()[0])
