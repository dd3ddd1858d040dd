"""Annotating the image on show: the tool in hand, the selected object, accepting and undoing."""

from typing import Literal

from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.origin import USERS_WORK, Status
from napari_aam.project import drawing
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.pending import with_proposal
from napari_aam.project.placing import with_landmarks_pending
from napari_aam.viewer.controllers.session import Session

Tool = Literal[
    "adjust",
    "outline",
    "hole",
    "open path",
    "landmarks",
    "anchor",
    "weights",
    "click",
    "box",
    "scale bar",
    "measure",
    "paint",
    "erase",
    "place",
]
PATH_TOOLS = ("outline", "hole", "open path")
NEW_PART = "new"  # in place of a part's id


class Editing:
    """`active` is the object being worked on, maybe one yet to be drawn; `point` is its selected point."""

    changed = Signal()
    entry_changed = Signal()  # the stored shapes on show are others, or were changed
    specimen_changed = Signal()  # another object is selected, or the selected one was edited
    click_undone = Signal()  # the last click of an unfinished path is to be taken back
    dragged = Signal(list)  # the specimens as they are in the middle of a drag

    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool: Tool = "adjust"
        self.placing: str | None = None
        self.selected_part: str | None = None  # the id of a landmark or path of the template
        self._completed: tuple[Specimen, ...] = ()  # the specimens with proposals for their pending parts
        self.active = 0
        self.point: int | None = None
        self.review_order = False  # whether accepting moves to the least confident image, or to the next
        self.has_unfinished_path = False
        self.is_hidden = False  # while a search's steps or the model's modes are drawn in the shapes' place
        self._to_select: dict[Key | None, tuple[int, int | None]] = {}
        session.shown.connect(self._on_shown)
        session.edited.connect(self._on_edit)
        session.setting_changed.connect(self._on_setting)
        self.changed.connect(session.changed.emit)

    @property
    def specimens(self) -> tuple[Specimen, ...]:
        """The objects on show, with any proposed parts. A tool in hand hides what it is about to replace."""
        entry = self.session.entry
        is_drawing = self.tool in (*PATH_TOOLS, "landmarks") and not self.placing
        specimens = tuple(
            map(with_proposal, entry.specimens if is_drawing else self._completed or entry.specimens)
        )
        if not is_drawing or entry.status != "proposed" or not specimens:
            return specimens
        shape = specimens[0].shape
        if self.tool != "landmarks":
            return () if len(specimens) == len(shape.paths) + len(shape.lone) == 1 else specimens
        if specimens[0].pending:
            return specimens
        if not shape.paths:
            return ()
        return tuple(
            with_landmarks_pending(one) if n == self.active else one for n, one in enumerate(specimens)
        )

    @property
    def specimen(self) -> Specimen:
        specimens = self.specimens
        return specimens[self.active] if self.active < len(specimens) else drawing.BLANK

    @property
    def template(self) -> Template:
        """The project's template or, before it has one, that of the shape on show."""
        project = self.session.project
        return (project and project.template) or Template.of(self.specimen.shape)

    @property
    def reference(self) -> Shape | None:
        """The shape that this image's are matched to: another image's, or else a loaded model's."""
        project, plane, model = self.session.project, self.session.plane, self.session.model
        if project is None or plane is None:
            return None
        loaded = model.mean_shape if model and project.setting("model") else None
        return project.reference(besides=plane.key) or loaded

    def use(self, tool: Tool, placing: str | None = None) -> None:
        """Pick up a tool. With `placing`, it places that one part of the template, or a NEW_PART."""
        if tool != "adjust":
            self.session.need_key()
        self.session.leaving.emit()
        self.tool, self.placing = tool, placing
        self.active = min(self.active, self._count)
        self.changed.emit()

    def select(self, active: int, point: int | None = None) -> None:
        moved_on, self.active, self.point = active != self.active, active, point
        if moved_on:
            self.specimen_changed.emit()
        self.changed.emit()

    def propose_parts(self, completed: tuple[Specimen, ...]) -> None:
        """Show proposals for the pending parts. They are stored only with an edit, or on accepting."""
        self._completed = completed
        self.changed.emit()

    def hide(self, hidden: bool) -> None:
        if hidden != self.is_hidden:
            self.is_hidden = hidden
            self.changed.emit()

    def open_at(self, key: Key, point: int | None = None, active: int = 0) -> None:
        """Open an image with one of its objects, and maybe one of that object's points, selected."""
        self._to_select = {key: (active, point)}
        self.session.go_to(key)

    # Objects

    def new_object(self) -> None:
        """What is drawn next is another object. A proposal on show becomes the user's, and so stays."""
        project, (key, _) = self.session.need_project(), self.session.need_image()
        if project.status(key) == "proposed":
            project.edit(key, self.session.entry.specimens)
        self.select(len(self.specimens))
        self.use("landmarks" if self.reference and not self.reference.paths else "outline")

    def remove_object(self) -> None:
        self.store(drawing.BLANK)
        self.select(0)

    def clear(self) -> None:
        self.use("adjust")
        self.session.need_project().edit(self.session.need_key(), [])

    def store(self, specimen: Specimen, template: Template | None = None) -> None:
        """Replace the active object. An accepted image stays accepted while its paths stay the same."""
        plane = self.session.plane
        if plane is None or plane.pixels is None:
            raise AamError("This image cannot be shown, so its shapes are left as they are.")
        specimens = list(self.specimens)
        specimens[self.active : self.active + 1] = [specimen] if len(specimen.shape.points) else []
        usable = all(not one.drawn and one.shape.present.sum() > 2 for one in specimens)
        self.put(plane.key, tuple(specimens), usable, template)

    def put(
        self, key: Key, specimens: tuple[Specimen, ...], is_usable: bool, template: Template | None
    ) -> None:
        """Store the user's edit of a plane or a volume. It stays accepted only if it `is_usable`."""
        project = self.session.need_project()
        status: Status = "accepted" if project.status(key) == "accepted" and is_usable else "edited"
        entry = Entry(status, specimens, rater=project.rater) if specimens else Entry()
        project.put({key: entry}, template=template)

    @property
    def has_other_version(self) -> bool:
        """Whether another window changed the image on show at the same time as this one."""
        project, plane = self.session.project, self.session.plane
        return bool(project and plane and plane.data is not None and project.set_aside(plane.key))

    def take_other_version(self) -> None:
        self.session.need_project().swap_set_aside(self.session.need_key())

    # Accepting and undoing

    def accept(self, nothing_here: bool = False) -> None:
        """Accept the image on show and open the next one that waits."""
        project, key = self.session.need_project(), self.session.need_key()
        self.use("adjust")
        project.accept(key, [] if nothing_here else self._completed or None, like=self.reference)
        if waiting := project.first_waiting(key, self.review_order):
            self.session.go_to(waiting)

    def undo(self, redo: bool = False) -> None:
        """Opens the image that changes, so that no edit is undone unseen. Undoing Run all opens none."""
        project = self.session.need_project()
        if not redo and self.has_unfinished_path:
            self.click_undone.emit()
            return
        self.use(self.tool if self.tool in ("weights", "landmarks", "paint", "erase", "place") else "adjust")
        keys = [key for key in (project.redo() if redo else project.undo()) if isinstance(key, Key)]
        if len(keys) > 1:
            self.session.say(f"{'Restored' if redo else 'Took back'} the changes to {len(keys)} images.")
        is_run = len(keys) > 1 and not any(project.status(key) in USERS_WORK for key in keys)
        if keys and self.session.wanted not in keys and not is_run:
            self.session.go_to(keys[0])
        elif self.tool == "landmarks" and self.session.entry.status != "edited":
            self.use("adjust")

    @property
    def _count(self) -> int:
        return len(self.specimens or self.session.volume_entry.specimens)

    def _on_shown(self) -> None:
        self.tool, self.placing, self._completed = "adjust", None, ()
        self.active, self.point = self._to_select.pop(self.session.wanted, (0, None))
        self.entry_changed.emit()
        self.specimen_changed.emit()
        self.changed.emit()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.plane and self.session.plane.key in keys:
            self._read_again()

    def _on_setting(self, name: str) -> None:
        if name == "template":
            self.point = None
            self._read_again()

    def _read_again(self) -> None:
        self._completed = ()
        self.active = min(self.active, max(0, self._count - 1))
        self.entry_changed.emit()
        self.specimen_changed.emit()
        self.changed.emit()
