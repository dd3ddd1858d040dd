"""Annotating the image on show: the tool in hand, the selected object, accepting and undoing."""

from typing import Literal

import numpy as np
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import USERS_WORK
from napari_aam.project import drawing
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.viewer.controllers.session import Session

Tool = Literal["adjust", "outline", "hole", "open path", "landmarks", "anchor", "weights", "click", "box"]
PATH_TOOLS = ("outline", "hole", "open path")


class Editing:
    """`active` is the object being worked on, maybe one yet to be drawn; `point` is its selected point."""

    changed = Signal()
    specimen_changed = Signal()  # another object is selected, or the selected one was edited
    click_undone = Signal()  # the last click of an unfinished path is to be taken back
    dragged = Signal(list)  # the specimens as they are in the middle of a drag

    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool: Tool = "adjust"
        self.active = 0
        self.point: int | None = None
        self.review_order = False  # whether accepting moves to the least confident image, or to the next
        self.has_unfinished_path = False
        self.is_hidden = False  # while a search's steps or the model's modes are drawn in the shapes' place
        self._point_to_select: dict[Key | None, int | None] = {}
        session.shown.connect(self._on_shown)
        session.edited.connect(self._on_edit)
        self.changed.connect(session.changed.emit)

    @property
    def specimens(self) -> tuple[Specimen, ...]:
        """Those on show. Drawing starts afresh on an image that has only a proposal."""
        entry = self.session.entry
        return (
            () if entry.status == "proposed" and self.tool in (*PATH_TOOLS, "landmarks") else entry.specimens
        )

    @property
    def specimen(self) -> Specimen:
        specimens = self.specimens
        return specimens[self.active] if self.active < len(specimens) else drawing.BLANK

    @property
    def template(self) -> Shape | None:
        """What this image's shapes must follow: another image's, or else a loaded model's."""
        project, plane, model = self.session.project, self.session.plane, self.session.model
        if project is None or plane is None:
            return None
        loaded = model.mean_shape if model and project.setting("model") else None
        return project.template(besides=plane.key) or loaded

    def shown_points(self) -> np.ndarray:
        """(k, 2): the object's number and the point's, for each point that is drawn and can be dragged."""
        shapes = [] if self.is_hidden else [specimen.shape for specimen in self.specimens]
        owners = [(n, point) for n, shape in enumerate(shapes) for point in np.flatnonzero(shape.present)]
        return np.array(owners, int).reshape(-1, 2)

    def use(self, tool: Tool) -> None:
        if tool != "adjust":
            self.session.need_image()
        self.session.leaving.emit()
        self.tool = tool
        self.active = min(self.active, len(self.specimens))
        self.changed.emit()

    def select(self, active: int, point: int | None = None) -> None:
        moved_on, self.active, self.point = active != self.active, active, point
        if moved_on:
            self.specimen_changed.emit()
        self.changed.emit()

    def hide(self, hidden: bool) -> None:
        if hidden != self.is_hidden:
            self.is_hidden = hidden
            self.changed.emit()

    def open_at(self, key: Key, point: int | None) -> None:
        """Open an image with one of its points selected."""
        self._point_to_select = {key: point}
        self.session.go_to(key)

    # Objects

    def new_object(self) -> None:
        """What is drawn next is another object. A proposal on show becomes the user's, and so stays."""
        project, (key, _) = self.session.need_project(), self.session.need_image()
        if project.status(key) == "proposed":
            project.edit(key, self.session.entry.specimens)
        self.select(len(self.specimens))
        self.use("landmarks" if self.template and not self.template.paths else "outline")

    def remove_object(self) -> None:
        self.store(drawing.BLANK)
        self.select(0)

    def clear(self) -> None:
        self.use("adjust")
        self.session.need_project().edit(self.session.need_image()[0], [])

    def store(self, specimen: Specimen) -> None:
        """Replace the active object. An accepted image stays accepted while its paths stay the same."""
        project, plane = self.session.need_project(), self.session.plane
        if plane is None or plane.pixels is None:
            raise AamError("This image cannot be shown, so its shapes are left as they are.")
        specimens = list(self.specimens)
        specimens[self.active : self.active + 1] = [specimen] if len(specimen.shape.points) else []
        usable = all(not one.drawn and one.shape.present.sum() > 2 for one in specimens)
        if project.status(plane.key) == "accepted" and specimens and usable:
            project.put({plane.key: Entry("accepted", tuple(specimens))})
        else:
            project.edit(plane.key, specimens)

    # Accepting and undoing

    def accept(self, nothing_here: bool = False) -> None:
        """Accept the image on show and open the next one that waits."""
        project, (key, _) = self.session.need_project(), self.session.need_image()
        self.use("adjust")
        project.accept(key, [] if nothing_here else None, like=self.template)
        if waiting := project.first_waiting(key, self.review_order):
            self.session.go_to(waiting)

    def undo(self, redo: bool = False) -> None:
        """Opens the image that changes, so that no edit is undone unseen. A run of proposals is counted."""
        project = self.session.need_project()
        if not redo and self.has_unfinished_path:
            self.click_undone.emit()
            return
        self.use(self.tool if self.tool in ("weights", "landmarks") else "adjust")
        keys = [key for key in (project.redo() if redo else project.undo()) if isinstance(key, Key)]
        if len(keys) > 1:
            self.session.say(f"{'Restored' if redo else 'Took back'} the changes to {len(keys)} images.")
        is_run = len(keys) > 1 and not any(project.status(key) in USERS_WORK for key in keys)
        if keys and self.session.wanted not in keys and not is_run:
            self.session.go_to(keys[0])
        elif self.tool == "landmarks" and self.session.entry.status != "edited":
            self.use("adjust")

    def _on_shown(self) -> None:
        self.tool, self.active = "adjust", 0
        self.point = self._point_to_select.pop(self.session.wanted, None)
        self.specimen_changed.emit()
        self.changed.emit()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.plane and self.session.plane.key in keys:
            self.active = min(self.active, max(0, len(self.specimens) - 1))
            self.specimen_changed.emit()
            self.changed.emit()
