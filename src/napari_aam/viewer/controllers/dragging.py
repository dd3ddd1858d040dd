"""Dragging a point, while the model re-fits the others around it."""

from collections.abc import Callable, Sequence

from napari_aam.engine.correspondence.outlines import layout
from napari_aam.engine.geometry.adoption import new_indices
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.project import drawing
from napari_aam.project.entry import Specimen
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.jobs import DWELL


class Dragging:
    """The re-fit is prepared in the background whenever the selected object or the model changes."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.others_follow = True
        self._job = self.session.job(needs_engine=True)
        self._follow: Callable[[dict], Shape] | None = None
        self._is_dropping = False
        editing.specimen_changed.connect(self._prepare)
        self.session.model_changed.connect(self._on_model)

    def dragged(self, specimen: Specimen, point: int, position: Sequence[float]) -> Specimen:
        """`specimen` with a point pinned at `position`. The rest re-fit, if they are the model's work."""
        moved = drawing.with_point(specimen, point, position)
        return drawing.refitted(moved, self._follow) if self._follow and self.others_follow else moved

    def drop(self, specimen: Specimen) -> None:
        self._is_dropping = True
        try:
            self.editing.store(specimen)
        finally:
            self._is_dropping = False

    def _on_model(self) -> None:
        """Keep the old model once the user holds a point, or the others would jump during the drag."""
        if not (self._follow and self.session.model and self.session.need_project().in_hand):
            self._prepare()

    def _prepare(self) -> None:
        if self._is_dropping:
            return
        session, specimen, model = self.session, self.editing.specimen, self.session.model
        self._follow = None
        self._job.cancel()
        if model is None or session.plane is None or (pixels := session.plane.pixels) is None:
            return
        if specimen.confidence is None or session.entry.status == "accepted":
            return  # placed or approved by the user, so no point moves unasked
        moves = new_indices(Template.of(specimen.shape), model.template)
        if layout(specimen.shape) == layout(model.mean_shape) and list(moves) == list(moves.values()):
            self._job.start(
                lambda _: model.follow(pixels, specimen.shape), self._take, delay=DWELL * model.is_deep
            )

    def _take(self, follow: Callable[[dict], Shape]) -> None:
        self._follow = follow
