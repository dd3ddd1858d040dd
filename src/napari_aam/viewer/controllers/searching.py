"""Searches on the image on show: proposals, and the searches that the user asks for."""

from functools import partial
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.fit import Fit, Step
from napari_aam.project import learning, tracking
from napari_aam.project.entry import Entry, Key, proposal
from napari_aam.project.template import conformed
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import Replay, SearchRun
from napari_aam.viewer.controllers.retraining import Training

FEW_EXAMPLES = 8  # up to here each example helps much and training is quick, so a proposal waits for it


class Searching:
    """`fit` is the last result, which the console can still ask for when its overlays are gone."""

    def __init__(
        self, editing: Editing, replay: Replay, training: Training, importing: AnnotationImport
    ) -> None:
        self.editing, self.session, self.replay = editing, editing.session, replay
        self._training, self._importing = training.job, importing.job
        self.all_objects = self.through_stack = self.adds_object = False
        self.fit: Fit | None = None
        self.job = self.session.job("Searching", needs_engine=True)
        self.proposing = self.session.job("Proposing", needs_engine=True)
        self._suggesting = self.session.job("Suggesting", needs_engine=True)
        self._is_storing = False
        self.job.ended.connect(self._drop_unfinished)
        importing.finished.connect(self.propose)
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
        if self._training.is_running and model.example_count < FEW_EXAMPLES:
            return
        entry, settings = session.entry, project.search_settings
        is_busy = self.job.is_running or self._importing.is_running
        if is_busy or not learning.is_open_to_proposals(project, plane.key):
            return

        def work(progress: Progress) -> Fit:
            return model.search(pixels, settings=settings, watch=lambda _: progress(0, 0, ""))

        def take(fit: Fit) -> None:
            self._store(plane.key, proposal([fit], model.fingerprint))
            self._show(SearchRun(model, (fit,)))

        if entry.model != model.fingerprint:
            self.proposing.start(work, take)

    def search(
        self, start: Shape | None = None, near: Any = None, within: Any = None, every: bool | None = None
    ) -> None:
        """A search that the user asked for. Its result is only shown if the image has work on it."""
        session, project, model = self.session, self.session.need_project(), self.session.need_model()
        (key, pixels), settings, axis = session.need_image(), project.search_settings, session.series_axis
        if every is None:
            every = self.all_objects and start is None and near is None
        tracked = self.through_stack
        self.editing.use("adjust")
        self.stop()
        steps: list[Step] = []

        def work(progress: Progress) -> tuple[SearchRun, dict[Key, list[Fit]]]:
            def watch(step: Step) -> None:
                progress(0, 0, step.stage)
                if not steps or not _repeats(step, steps[-1]):
                    steps.append(step)

            if every:
                fits = model.search_all(pixels, within=within, settings=settings, watch=watch)
            else:
                fits = [model.search(pixels, start, near=near, within=within, settings=settings, watch=watch)]
            starts = [fit.shape for fit in fits] if tracked else []
            others = tracking.track(project, model, key, starts, axis, progress) if starts else {}
            return SearchRun(model, tuple(fits), tuple(steps)), others

        def take(result: tuple[SearchRun, dict[Key, list[Fit]]]) -> None:
            search, others = result
            project.propose({other: proposal(fits) for other, fits in others.items()})
            automatic = not every and start is None and near is None and within is None
            self._take(key, search, model.fingerprint if automatic else "")

        self.job.start(work, take, "Tracking" if tracked else "")
        self._show(SearchRun(model, (), steps, is_running=True))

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

    def _take(self, key: Key, search: SearchRun, fingerprint: str) -> None:
        found, entry = proposal(search.fits, fingerprint), self.session.entry
        if self.adds_object and entry.specimens:
            self.session.need_project().edit(key, entry.specimens + found.specimens)
            self.fit = next(iter(search.fits), self.fit)
            return
        self._store(key, found)
        if not search.fits:
            self.session.say("Nothing was found.")
        position = self.replay.position
        self._show(search)
        self.replay.play(position)

    def _store(self, key: Key, entry: Entry) -> None:
        self._is_storing = True
        try:
            self.session.need_project().propose({key: entry})
        finally:
            self._is_storing = False

    def stop(self) -> None:
        """The user takes over: no search changes the image on show, and the last one's overlays go."""
        self.proposing.cancel()
        self.job.cancel()
        if self.replay.last:
            self._show(None)

    def _show(self, search: SearchRun | None) -> None:
        self.fit = search.fits[0] if search and search.fits else self.fit
        self.replay.show(search)

    def _drop_unfinished(self) -> None:
        """The steps of a search that failed or was cancelled are not left on show."""
        if self.replay.last and self.replay.last.is_running:
            self._show(None)

    def _on_shown(self) -> None:
        self.stop()
        self.propose()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.plane and self.session.plane.key in keys and not self._is_storing:
            self.proposing.cancel()
            self._show(None)


def _repeats(step: Step, last: Step) -> bool:
    """A slow stage reports its last step again and again, to give the user a chance to cancel."""
    return step.stage == last.stage and bool((step.shape.points == last.shape.points).all())
