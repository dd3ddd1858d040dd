"""Changing the template from the dock, and proposing its new parts on the image on show."""

from collections.abc import Callable
from dataclasses import replace

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.engine.geometry.template_parts import TemplatePart
from napari_aam.project import drawing, placing
from napari_aam.project.conforming import as_first
from napari_aam.project.entry import Specimen
from napari_aam.project.pending import completed
from napari_aam.viewer.controllers.editing import NEW_PART, Editing, Tool


class TemplateEditing:
    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.job = self.session.job("Proposing", needs_engine=True)
        for signal in (editing.entry_changed, self.session.model_changed):
            signal.connect(self._propose)

    @property
    def selected(self) -> TemplatePart | None:
        parts = self.editing.template.parts
        return next((part for part in parts if part.id == self.editing.selected_part), None)

    def select(self, part: str) -> None:
        self.editing.selected_part = part
        self.editing.changed.emit()

    def editor(self) -> TemplateEditor:
        """Before anything is accepted, the shape on show becomes the template with the first change."""
        editing, project = self.editing, self.session.need_project()
        if project.template or editing.specimen is drawing.BLANK:
            return project.edit_template()
        if not editing.specimen.drawn:  # such as a loaded model's proposal, which stays one
            return TemplateEditor(editing.template, lambda changed: project.put({}, template=changed))
        first = as_first(editing.specimen)
        self._keep_selection(editing.template, Template.of(first.shape))
        return TemplateEditor(Template.of(first.shape), lambda changed: editing.store(first, changed))

    def settle(self) -> None:
        """Make a first drawing the template now, so that its points and ids stay as they are."""
        self._need_shape()
        if self._is_first_drawing:
            template = self.editor().template
            self.editing.store(as_first(self.editing.specimen), template)

    def change(self, action: Callable[..., None], *arguments: object, **keywords: object) -> None:
        """Call a method of `TemplateEditor` on the selected part."""
        self._need_selected()
        editing = self.editing
        if self._is_first_drawing and action is not TemplateEditor.set_point_count:
            editor = TemplateEditor(editing.template, self._change_drawing)
        else:
            editor = self.editor()
        before = {each.name for each in editor.template.measurements}
        action(editor, editing.selected_part, *arguments, **keywords)
        if gone := sorted(before - {each.name for each in editor.template.measurements}):
            self.session.say(f"These measurements went with it: {', '.join(gone)}. Undo brings all back.")

    def move(self, by: int) -> None:
        part = self._need_selected()
        alike = [other for other in self.editing.template.parts if other.kind == part.kind]
        if 0 <= (place := alike.index(part) + by) < len(alike):
            self.change(TemplateEditor.move, place + 1)

    def add(self, tool: Tool) -> None:
        """Pick up a tool whose next landmark or path joins the template."""
        self._need_shape()
        self.editing.use(tool, NEW_PART)

    def place(self) -> None:
        """Pick up the tool that places the selected part on this image, anew or for the first time."""
        part = self._need_selected()
        tool: Tool = "landmarks" if part.kind == "landmark" else "outline" if part.closed else "open path"
        self.settle()
        self.editing.use(tool, self.editing.selected_part)

    def leave_out(self) -> None:
        """Mark the selected part as missing on this object alone."""
        part, specimen = self._need_selected(), self._need_shape()
        if specimen.drawn:
            raise AamError("This is still a drawing. Delete its points on the image, or accept it first.")
        self.editing.store(placing.without_part(specimen, Template.of(specimen.shape).part(part.id)))

    @property
    def _is_first_drawing(self) -> bool:
        return self.editing.specimen.drawn and self.session.need_project().template is None

    def _change_drawing(self, changed: Template) -> None:
        """The drawing stays as it was clicked, so that more can be drawn and its vertices edited."""
        specimen = self.editing.specimen
        shape = replace(adopted(specimen.shape, changed) or drawing.BLANK.shape, template=None)
        self._keep_selection(changed, Template.of(shape))
        self.editing.store(Specimen(shape, drawn=True))

    def _keep_selection(self, old: Template, new: Template) -> None:
        """A drawing's ids change with its layout, while its parts keep their order."""
        ids = dict(zip(old.labels, new.labels, strict=True))
        self.editing.selected_part = ids.get(self.editing.selected_part or "")

    def _need_selected(self) -> TemplatePart:
        if (part := self.selected) is None:
            raise AamError("Click a landmark or path in the list first.")
        return part

    def _need_shape(self) -> Specimen:
        self.session.need_image()
        self.editing.use("adjust")
        if (specimen := self.editing.specimen) is drawing.BLANK:
            raise AamError("This image has no shape yet. Draw one first, or open an image that has one.")
        return specimen

    def _propose(self) -> None:
        session, editing = self.session, self.editing
        self.job.cancel()
        model, specimens = session.model, session.entry.specimens
        if model is None or session.plane is None or not any(one.pending for one in specimens):
            return
        pixels, settings = session.plane.pixels, session.need_project().search_settings
        if pixels is not None:
            self.job.start(
                lambda _: tuple(completed(one, model, pixels, settings) for one in specimens),
                editing.propose_parts,
            )
