"""Annotating the image on show: the tool in hand, and what each edit does to the project."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from psygnal import Signal

from napari_aam.engine.correspondence.outlines import layout
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project import drawing
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.viewer.controllers.jobs import Job
from napari_aam.viewer.controllers.session import Session

Tool = Literal["adjust", "outline", "hole", "open path", "landmarks", "anchor", "weights", "click", "box"]
PATH_TOOLS = ("outline", "hole", "open path")


class Editing:
    """`active` is the object being worked on, maybe one yet to be drawn; `point` is its selected point."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool: Tool = "adjust"
        self.active = 0
        self.point: int | None = None
        self.anchor_point = 0
        self.others_follow = True
        self.review_order = False  # whether accepting moves to the least confident image, or to the next
        self.take_back_click: Callable[[], bool] = bool  # of an unfinished path; says whether there was one
        self._follow: Callable[[dict], Shape] | None = None
        self._is_dragging = False
        self._opening: dict[Any, int | None] = {}
        session.shown.connect(self._on_shown)
        session.edited.connect(self._on_edit)
        session.model_changed.connect(self._prepare_follow)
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
            self._prepare_follow()
        self.changed.emit()

    def open_at(self, key: Key, point: int | None) -> None:
        """Open an image with one of its points selected."""
        self._opening = {key: point}
        self.session.go_to(key)

    # Drawing

    def add_strokes(self, strokes: Sequence[drawing.Stroke]) -> None:
        """Once an object has all its paths, a stroke replaces the one it runs along, or starts an object."""
        template = self.template
        for path, corners in strokes:
            specimen = self.specimen
            if template and template.paths and len(specimen.shape.paths) >= len(template.paths):
                replaced = drawing.path_like(specimen.shape, corners)
                if replaced is None and self.tool == "hole":
                    raise AamError("The template has no further hole, and every image must have its paths.")
                if replaced is None:
                    self.active, specimen = len(self.specimens), drawing.BLANK
                else:
                    specimen = drawing.without_path(specimen, replaced)
            self.store(drawing.with_stroke(specimen, corners, path.closed, path.hole or self.tool == "hole"))
        if self.tool in PATH_TOOLS:
            self.tool = "adjust"
        self.changed.emit()

    def place_landmark(self, position: Sequence[float]) -> None:
        template = self.template
        place = drawing.next_landmark(self.specimen.shape, template)
        if place is None:
            self.changed.emit()
            raise AamError("All of the template's landmarks are placed. Drag one to move it.")
        self.store(drawing.with_landmark(self.specimen, place, position))
        following = drawing.next_landmark(self.specimen.shape, template)
        if self.tool == "landmarks" and (following is None or following <= place):  # only skipped ones remain
            self.use("adjust")

    def mark_missing(self) -> None:
        """Skips the landmark that is to be placed next, or else takes away the selected point."""
        if self.tool == "landmarks":
            self.place_landmark(drawing.MISSING)
        elif self.point is None or self.point >= len(self.specimen.shape.points):
            raise AamError("Click a point first, then mark it missing.")
        else:
            self.store(drawing.with_point(self.specimen, self.point, drawing.MISSING))
            self.select(self.active)

    def remove_points(self, active: int, indices: Sequence[int]) -> None:
        self.select(active)
        self.store(drawing.without_points(self.specimen, indices, self.template is not None))

    def anchor(self, position: Sequence[float]) -> None:
        template = self.template
        if template is None or not self.specimen.shape.paths:
            raise AamError("An anchor ties an outline to the template. Accept one image, then draw this one.")
        if self.anchor_point >= len(template.points):
            raise AamError(f"The template has only {len(template.points)} points.")
        self.store(drawing.with_anchor(self.specimen, self.anchor_point, position))
        self.use("adjust")

    def describe_path(self, index: int, **flags: Any) -> None:
        self.session.need_project().describe_path(self.specimen.shape, index, **flags)

    def remove_path(self, index: int) -> None:
        if 0 <= index < len(self.specimen.shape.paths):
            self.store(drawing.without_path(self.specimen, index))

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

    # Dragging

    def dragged(self, specimen: Specimen, point: int, position: Sequence[float]) -> Specimen:
        """`specimen` with a point pinned at `position`. The rest re-fit, if they are the model's work."""
        moved = drawing.with_point(specimen, point, position)
        return drawing.refitted(moved, self._follow) if self._follow and self.others_follow else moved

    def drop(self, specimen: Specimen) -> None:
        self._is_dragging = True
        try:
            self.store(specimen)
        finally:
            self._is_dragging = False

    def _prepare_follow(self) -> None:
        session, specimen, model = self.session, self.specimen, self.session.model
        self._follow = None
        session.jobs.cancel("follow")
        if model is None or session.plane is None or (pixels := session.plane.pixels) is None:
            return
        if specimen.confidence is None or session.entry.status == "accepted":
            return  # placed or approved by the user, so no point moves unasked
        if layout(specimen.shape) == layout(model.mean_shape):

            def work(job: Job) -> Callable[[dict], Shape]:
                session.wait_for_engine(job)
                return model.follow(pixels, specimen.shape)

            session.jobs.start("follow", work, lambda follow: setattr(self, "_follow", follow))

    # Accepting and undoing

    def accept(self, nothing_here: bool = False) -> None:
        """Accept the image on show and open the next one that waits."""
        project, (key, _) = self.session.need_project(), self.session.need_image()
        self.use("adjust")
        project.accept(key, [] if nothing_here else None, like=self.template)
        if waiting := project.first_waiting(key, self.review_order):
            self.session.go_to(waiting)

    def undo(self, redo: bool = False) -> None:
        """Opens the image that changes, so that nothing is undone unseen."""
        project = self.session.need_project()
        if not redo and self.take_back_click():
            return
        self.use(self.tool if self.tool in ("weights", "landmarks") else "adjust")
        keys = [key for key in (project.redo() if redo else project.undo()) if isinstance(key, Key)]
        if keys and self.session.wanted not in keys:
            self.session.go_to(keys[0])
        elif self.tool == "landmarks" and self.session.entry.status != "edited":
            self.use("adjust")

    def _on_shown(self) -> None:
        self.tool, self.active = "adjust", 0
        self.point = self._opening.pop(self.session.wanted, None)
        self._prepare_follow()
        self.changed.emit()

    def _on_edit(self, keys: list) -> None:
        if self.session.plane and self.session.plane.key in keys:
            self.active = min(self.active, max(0, len(self.specimens) - 1))
            if not self._is_dragging:
                self._prepare_follow()
            self.changed.emit()
