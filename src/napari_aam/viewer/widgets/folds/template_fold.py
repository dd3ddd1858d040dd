"""The template's landmarks and paths, to name, add, remove and reorder."""

from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, LineEdit, SpinBox

from napari_aam.engine.geometry.adoption import absent_parts
from napari_aam.engine.geometry.shape import MAX_POINTS
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.viewer.controllers.editing import NEW_PART, Tool
from napari_aam.viewer.widgets.panel import Panel, row, show_value, tooltip
from napari_aam.viewer.widgets.table_view import Table, TableRow

_FLAGS = {
    "closed": "The last point joins the first.",
    "outer": "The path bounds the object. An inner path lies within it.",
    "hole": "What the path encloses is no part of the object.",
}
_LIST_HEIGHT = 130  # screen pixels, about five rows


class TemplateFold(Panel):
    def build(self) -> None:
        templating = self.work.templating
        self._shown_part: str | None = None
        self.parts = Table(["Part", "Points", "Here"], lambda id: self.session.attempt(templating.select, id))
        self.parts.setSortingEnabled(False)
        self.parts.setFixedHeight(_LIST_HEIGHT)
        self.name = LineEdit(tooltip=tooltip("The part's name on every image, and in the results."))
        self.name.native.setPlaceholderText("name")
        self.name.native.editingFinished.connect(lambda: self.session.attempt(self._rename))
        self.count = SpinBox(min=1, max=MAX_POINTS, tooltip=tooltip("The path's number of points."))
        self.count.native.setKeyboardTracking(False)
        self.on_change(self.count, partial(templating.change, TemplateEditor.set_point_count))
        self.flags = {flag: self._flag(flag, tip) for flag, tip in _FLAGS.items()}
        self.of_path = row(self.count, *self.flags.values())
        self.of_part = row(
            self.button("Up", "Give it an earlier number.", lambda: templating.move(-1)),
            self.button("Down", "Give it a later number.", lambda: templating.move(1)),
            self.button(
                "Place", "Click or draw it anew on this image. The other parts stay.", templating.place
            ),
            self.button("Absent", "This specimen does not have it.", templating.leave_out),
            self.button(
                "Remove", "Remove it from every image.", lambda: templating.change(TemplateEditor.remove)
            ),
        )
        self.add(
            row(
                self._adder("Add landmark", "Click a new landmark", "landmarks"),
                self._adder("Add outline", "Draw a new closed path", "outline"),
                self._adder("Add curve", "Draw a new open path", "open path"),
            ),
            self.parts,
            self.name,
            self.of_path,
            self.of_part,
        )

    def refresh(self) -> None:
        super().refresh()
        part = self.work.templating.selected
        self.parts.fill(self._rows(), part and part.id)
        self.name.visible = part is not None
        self.of_part.setVisible(part is not None)
        self.of_path.setVisible(part is not None and part.kind == "path")
        if part is None:
            return
        if not self.name.native.hasFocus() or part.id != self._shown_part:
            show_value(self.name, part.name)
        if part.id != self._shown_part:
            self.parts.executeDelayedItemsLayout()  # so that a row that was just added can be scrolled to
            self.parts.scrollTo(self.parts.currentIndex())
        self._shown_part = part.id
        if not self.count.native.hasFocus():
            show_value(self.count, min(len(part.indices), MAX_POINTS))
        for flag, box in self.flags.items():
            show_value(box, getattr(part, flag))

    def _rows(self) -> list[TableRow]:
        template, specimen = self.work.editing.template, self.work.editing.specimen
        absent = set() if specimen.drawn else absent_parts(specimen.shape)
        rows: list[TableRow] = []
        for part, label in zip(template.parts, template.labels.values(), strict=True):
            states = ("to place", "proposed") if part.id in specimen.pending else ("absent", "")
            rows.append((part.id, label, part.numbers, states[part.id not in absent]))
        return rows

    def _rename(self) -> None:
        part = self.work.templating.selected
        if part and part.id == self._shown_part and self.name.value.strip() != part.name:
            self.work.templating.change(TemplateEditor.rename, self.name.value)

    def _flag(self, flag: str, tip: str) -> CheckBox:
        box = CheckBox(text=flag, tooltip=tooltip(tip))
        return self.on_change(
            box, lambda value: self.work.templating.change(TemplateEditor.set_flags, **{flag: value})
        )

    def _adder(self, text: str, action: str, tool: Tool) -> Any:
        editing = self.work.editing

        def is_in_hand() -> bool:
            return (editing.tool, editing.placing) == (tool, NEW_PART)

        tip = f"{action} on this image. It is then proposed on the others."
        return self.tool_button(text, tip, is_in_hand, partial(self.work.templating.add, tool))
