"""What searching a plane adds: proposals that are made ahead, the other placement, and suggestions."""

from functools import partial
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project import learning
from napari_aam.project.conforming import conformed
from napari_aam.project.entry import Entry, Key, proposal, with_alternative
from napari_aam.project.instances import merged, not_among
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.jobs import DWELL
from napari_aam.viewer.controllers.look_ahead import LookAhead
from napari_aam.viewer.controllers.replay import SearchRun
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.searching import Searching, Specimens
from napari_aam.viewer.controllers.tracker import Tracker


class PlaneSearching(Searching):
    def __init__(self, editing: Editing, training: Training, importing: AnnotationImport) -> None:
        super().__init__(editing, training, importing)
        self.ahead, self._tracker = LookAhead(editing), Tracker(editing, training)
        self._suggesting = self.session.job("Suggesting", needs_engine=True)
        self._awaits_ahead = False  # the image on show was opened before its search was done
        self.ahead.finished.connect(self._on_prepared)
        training.urgent.append(self.ahead.job)

    @property
    def model(self) -> Any:
        return self.session.model

    @property
    def is_proposing(self) -> bool:
        return self.proposing.is_running or self._awaits_ahead

    @property
    def alternative(self) -> Shape | None:
        """The selected object's other placement, until it is accepted."""
        specimen = self.editing.specimen
        is_offered = self.session.entry.status in ("proposed", "edited") and not specimen.drawn
        fits = len(specimen.alternative) == len(specimen.shape.points) > 0
        return with_alternative(specimen).shape if is_offered and fits else None

    def use_alternative(self) -> None:
        """Take the other placement as an edit, which can be undone and which no model replaces."""
        self.session.need_image()
        if self.alternative is None:
            raise AamError("The search found no other placement for this object.")
        self.editing.use("adjust")
        self.stop()
        self.editing.store(with_alternative(self.editing.specimen))

    def search_from_shape(self) -> None:
        if not len(self.editing.specimen.shape.points):
            raise AamError(
                "This image has no shape to start from. Draw a rough one, or search automatically."
            )
        self.search(start=conformed([self.editing.specimen], self.session.need_model().mean_shape)[0].shape)

    def suggest(self) -> None:
        """Open the image that would teach the model most."""
        session, project, model = self.session, self.session.need_project(), self.session.need_model()
        self._suggesting.start(partial(learning.most_instructive, project, model), session.go_to)

    def _propose(self, key: Key, data: Any, delay: float = 0) -> None:
        """A prepared result is shown at once. If a newer model is there, its own search follows."""
        if self._wants_proposal(key) and (ready := self.ahead.take(key)):
            super()._show_proposal(key, ready)
        if not self._wants_proposal(key):
            self.ahead.start()
        elif self.ahead.is_searching(key):
            self._awaits_ahead = True
        elif self.model.is_deep and self.session.entry.status == "proposed":
            self.ahead.start()
            super()._propose(key, data, DWELL)
        else:
            self.ahead.job.cancel()
            super()._propose(key, data)

    def _show_proposal(self, key: Key, search: SearchRun) -> None:
        super()._show_proposal(key, search)
        self.ahead.start()

    def _on_prepared(self) -> None:
        is_awaited, self._awaits_ahead = self._awaits_ahead, False
        if is_awaited:
            self.propose()
        else:
            self.ahead.start()

    def _stop_proposing(self) -> None:
        super()._stop_proposing()
        self._awaits_ahead = False

    def _entry(self, search: SearchRun, is_automatic: bool) -> Entry:
        return proposal(search.fits, search.model.fingerprint if is_automatic else "")

    def _new_among(self, found: Specimens, known: Specimens) -> Specimens:
        return not_among(found, known)

    def _merged(self, known: Specimens, found: Specimens) -> Specimens:
        return merged(known, found)

    def _propose_and_track(self, key: Key, entry: Entry, search: SearchRun) -> None:
        self._tracker.start(key, search.fits)
