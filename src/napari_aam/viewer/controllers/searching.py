"""Searches of what is on show, be it a plane or a volume: proposals, and those that the user asks for."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.learning import is_open_to_proposals
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import Replay, SearchRun, find, find_unseen
from napari_aam.viewer.controllers.retraining import Training

Specimens = tuple[Specimen, ...]


class Searching(ABC):
    """`fits` is the last result, which the console can still ask for when its overlays are gone.

    While it `tracks`, each result is followed through the series. With `adds_object`, it joins the others.
    """

    def __init__(self, editing: Editing, training: Training, importing: AnnotationImport) -> None:
        self.editing, self.session, self.replay = editing, editing.session, Replay(editing.session)
        self._training, self._importing = training, importing.job
        self.tracks = self.adds_object = False
        self.fits: tuple[Any, ...] = ()
        self.job = self.session.job("Searching", needs_engine=True)
        self.proposing = self.session.job("Proposing", needs_engine=True)
        training.urgent += [self.job, self.proposing]
        importing.finished.connect(self.propose)
        self.session.opened.connect(self._on_open)
        self.session.shown.connect(self._on_shown)
        self.session.model_changed.connect(self.propose)
        self.session.edited.connect(self._on_edit)
        self.session.closed.connect(self.stop)

    @property
    @abstractmethod
    def model(self) -> Any:
        """The session's model, if it is of the kind that this class searches with."""

    @abstractmethod
    def _entry(self, search: SearchRun, is_automatic: bool) -> Entry:
        """A later model may replace the entry of an automatic search."""

    @abstractmethod
    def _new_among(self, found: Specimens, known: Specimens) -> Specimens:
        """Those that are none of the known objects."""

    @abstractmethod
    def _merged(self, known: Specimens, found: Specimens) -> Specimens:
        """All objects, with a found one in the place of its earlier version."""

    @abstractmethod
    def _propose_and_track(self, key: Key, entry: Entry, search: SearchRun) -> None: ...

    def propose(self) -> None:
        """Fill an image that has no work on it, or only an earlier model's proposal."""
        plane, project = self.session.plane, self.session.project
        if self.model is None or project is None or plane is None or plane.data is None:
            return
        is_busy = self.job.is_running or self.replay.is_playing or self._importing.is_running
        if not (is_busy or self._training.is_worth_waiting_for):
            self._propose(plane.key, plane.data)

    def search(
        self, start: Any = None, near: Any = None, within: Any = None, every: bool | None = None
    ) -> None:
        """A search that the user asked for. Its result is only shown if the image has work on it.

        A `start` that is slow to make can be given as a function.
        """
        project, model, key = (
            self.session.need_project(),
            self.session.need_any_model(),
            self.session.need_key(),
        )
        data, settings = self.session.plane and self.session.plane.data, project.search_settings
        finds_all = project.all_objects and start is None and near is None if every is None else every
        is_automatic = not finds_all and start is None and near is None and within is None

        def run(watch: Any) -> tuple[Any, ...]:
            return find(
                model, data, settings, finds_all, watch, start() if callable(start) else start, near, within
            )

        self.editing.use("adjust")
        self.stop()
        project.in_hand = None
        self.replay.run(self.job, model, run, partial(self._take, key, is_automatic, finds_all))

    def use_result(self) -> None:
        """Replace the user's work by the result on show, as an edit that can be undone."""
        if search := self.replay.last:
            self.session.need_project().edit(self.session.need_key(), self._entry(search, False).specimens)

    def hold(self) -> None:
        """The user has taken hold of a point. No proposal replaces this one while it is on show."""
        self.session.need_project().in_hand = self.session.need_key()

    def stop(self) -> None:
        """The user takes over: no search changes the image on show, and the last one's overlays go."""
        self._stop_proposing()
        self.job.cancel()
        if self.replay.last:
            self.replay.show(None)

    def _propose(self, key: Key, data: Any, delay: float = 0) -> None:
        if self._wants_proposal(key):
            project = self.session.need_project()
            work = partial(find_unseen, self.model, data, project.search_settings, project.all_objects)
            self.proposing.start(work, partial(self._show_proposal, key), delay=delay)

    def _wants_proposal(self, key: Key) -> bool:
        project = self.session.need_project()
        return is_open_to_proposals(project, key) and project[key].model != self.model.fingerprint

    def _show_proposal(self, key: Key, search: SearchRun) -> None:
        if self.session.need_project().propose({key: self._entry(search, True)}):
            self.fits = search.fits
            self.replay.show(search)

    def _stop_proposing(self) -> None:
        self.proposing.cancel()

    def _take(self, key: Key, is_automatic: bool, found_all: bool, search: SearchRun) -> bool:
        """Store a result, and say whether to replay it. A search for one object leaves any others."""
        project, known = self.session.need_project(), self.session.any_entry.specimens
        found, is_added = self._entry(search, is_automatic), self.adds_object and bool(known)
        self.fits = search.fits
        new = self._new_among(found.specimens, known) if is_added else found.specimens
        if not new:
            self.session.say("No further object was found." if is_added else "Nothing was found.")
        elif is_added:
            project.edit(key, known + new)
        if project.all_objects and not found_all and not is_automatic:
            found = Entry("proposed", self._merged(known, new))
        if self.tracks and search.fits:
            self._propose_and_track(key, found, search)
        elif not is_added:
            project.propose({key: found})
        return not is_added

    def _on_open(self) -> None:
        self.tracks = self.adds_object = False

    def _on_shown(self) -> None:
        self.stop()
        self.propose()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.plane and self.session.plane.key in keys:
            self._stop_proposing()
            self.replay.put_away()
