"""Searches on the image on show: proposals, and the searches that the user asks for."""

from functools import partial
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.fit import Fit
from napari_aam.project import learning
from napari_aam.project.conforming import conformed
from napari_aam.project.entry import Entry, Key, proposal, with_alternative
from napari_aam.project.instances import merged, not_among
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.look_ahead import LookAhead
from napari_aam.viewer.controllers.replay import Replay, SearchRun, find
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.tracker import Tracker

FEW_EXAMPLES = 8  # up to here each example helps much and training is quick, so a proposal waits for it


class Searching:
    """`fits` is the last result, which the console can still ask for when its overlays are gone."""

    def __init__(
        self,
        editing: Editing,
        replay: Replay,
        training: Training,
        importing: AnnotationImport,
        tracker: Tracker,
    ) -> None:
        self.editing, self.session, self.replay = editing, editing.session, replay
        self._training, self._importing = training, importing.job
        self.ahead = LookAhead(editing)
        self.tracker, self.adds_object = tracker, False
        self.fits: tuple[Fit, ...] = ()
        self.job = self.session.job("Searching", needs_engine=True)
        self.proposing = self.session.job("Proposing", needs_engine=True)
        self._suggesting = self.session.job("Suggesting", needs_engine=True)
        importing.finished.connect(self.propose)
        self.session.opened.connect(self._on_open)
        self.session.shown.connect(self._on_shown)
        self.session.model_changed.connect(self.propose)
        self.session.edited.connect(self._on_edit)
        self.session.closed.connect(self.stop)

    def propose(self) -> None:
        """Fill an image that has no work on it, or only an earlier model's proposal."""
        session = self.session
        model, plane, project = session.model, session.plane, session.project
        if model is None or project is None or plane is None or (pixels := plane.pixels) is None:
            return
        is_early = self._training.is_learning and model.example_count < FEW_EXAMPLES
        if is_early or self.job.is_running or self.replay.is_playing or self._importing.is_running:
            return
        settings, every = project.search_settings, project.all_objects

        def work(progress: Progress) -> SearchRun:
            model.fetch_weights(progress)
            return SearchRun(model, find(model, pixels, settings, every, lambda _: progress(0, 0, "")))

        def show(search: SearchRun) -> None:
            if project.propose({plane.key: proposal(search.fits, search.model.fingerprint)}):
                self.fits = search.fits
                self.replay.show(search)

        def take(search: SearchRun) -> None:
            show(search)
            self.ahead.start()

        is_open = learning.is_open_to_proposals(project, plane.key)
        if (
            is_open
            and session.entry.model != model.fingerprint
            and (ready := self.ahead.take(plane.key, pixels))
        ):
            show(ready)
        if is_open and session.entry.model != model.fingerprint:
            self.ahead.job.cancel()
            self.proposing.start(work, take)
        else:
            self.ahead.start()

    def hold(self) -> None:
        """The user has taken hold of a point. No proposal replaces this one while it is on show."""
        self.session.need_project().in_hand = self.session.need_key()

    @property
    def alternative(self) -> Shape | None:
        """The selected object's other placement, until it is accepted."""
        specimen = self.editing.specimen
        is_offered = self.session.entry.status in ("proposed", "edited") and not specimen.drawn
        fits = len(specimen.alternative) == len(specimen.shape.points) > 0
        return with_alternative(specimen).shape if is_offered and fits else None

    def use_alternative(self) -> None:
        """As an edit, which can be undone and which no model replaces."""
        self.session.need_image()
        if self.alternative is None:
            raise AamError("The search found no other placement for this object.")
        self.editing.use("adjust")
        self.stop()
        self.editing.store(with_alternative(self.editing.specimen))

    def search(
        self, start: Shape | None = None, near: Any = None, within: Any = None, every: bool | None = None
    ) -> None:
        """A search that the user asked for. Its result is only shown if the image has work on it."""
        project, model = self.session.need_project(), self.session.need_model()
        (key, pixels), settings = self.session.need_image(), project.search_settings
        finds_all = project.all_objects and start is None and near is None if every is None else every
        is_automatic = not finds_all and start is None and near is None and within is None
        self.editing.use("adjust")
        self.stop()
        project.in_hand = None
        self.replay.run(
            self.job,
            model,
            lambda watch: find(model, pixels, settings, finds_all, watch, start, near, within),
            partial(self._take, key, is_automatic, finds_all),
        )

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

    def use_result(self) -> None:
        """Replace the user's work by the result on show, as an edit that can be undone."""
        if self.replay.last:
            self.session.need_project().edit(
                self.session.need_image()[0], proposal(self.replay.last.fits).specimens
            )

    def _take(self, key: Key, is_automatic: bool, found_all: bool, search: SearchRun) -> bool:
        """Store a result. Among many objects, a search for one of them leaves the others."""
        project, known = self.session.need_project(), self.session.entry.specimens
        found = proposal(search.fits, search.model.fingerprint if is_automatic else "")
        self.fits, is_added = search.fits, self.adds_object and bool(known)
        new = not_among(found.specimens, known) if is_added else found.specimens
        if not new:
            self.session.say("No further object was found." if is_added else "Nothing was found.")
        elif is_added:
            project.edit(key, known + new)
        if self.tracker.is_on and search.fits:
            self.tracker.start(key, search.fits)
        elif project.all_objects and not found_all and not is_automatic and not is_added:
            project.propose({key: Entry("proposed", merged(known, new))})
        elif not is_added:
            project.propose({key: found})
        return not is_added

    def stop(self) -> None:
        """The user takes over: no search changes the image on show, and the last one's overlays go."""
        self.proposing.cancel()
        self.job.cancel()
        if self.replay.last:
            self.replay.show(None)

    def _on_open(self) -> None:
        self.adds_object = False

    def _on_shown(self) -> None:
        self.stop()
        self.propose()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.plane and self.session.plane.key in keys:
            self.proposing.cancel()
            self.replay.put_away()
