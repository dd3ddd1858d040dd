"""Tracks a search's result through its series, and keeps proposed frames in step with corrections."""

from collections.abc import Sequence
from functools import partial

from napari_aam.engine.search.fit import Fit
from napari_aam.project import tracking
from napari_aam.project.entry import Key, proposal
from napari_aam.project.history import Change
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.retraining import Training


class Tracker:
    """Both jobs go on while the user browses."""

    def __init__(self, editing: Editing, training: Training) -> None:
        self.session, self._training = editing.session, training.job
        self.job = self.session.job("Tracking", needs_engine=True)
        self._updating = self.session.job("Updating the neighbouring frames", needs_engine=True)
        self._corrections: dict[Key, Change | None] = {}  # frames that wait, each with its undo step
        self.session.opened.connect(self._on_open)
        self.session.edited.connect(self._on_edit, priority=-1)
        editing.dragged.connect(self._updating.cancel)  # no shape may move under the user's hand
        training.job.ended.connect(lambda: self.session.jobs.post(self._update_next))

    def start(self, key: Key, fits: Sequence[Fit]) -> None:
        """Propose `fits` on `key` and follow them from there. One undo takes all of it back."""
        project, axis = self.session.need_project(), self.session.series_axis
        step: Change = {}
        tracking.store(project, {key: proposal(fits).specimens}, step)

        def take(tracks: tracking.Tracks) -> None:
            tracking.store(project, tracks, step)
            tracking.mark_as_series(project, key, axis, step)
            self.session.say(tracking.describe(project, tracks))

        starts = [fit.shape for fit in fits]
        self.job.start(partial(tracking.track, project, self.session.need_model(), key, starts, axis), take)

    def _on_open(self) -> None:
        self._corrections = {}

    def _on_edit(self, keys: frozenset[Key]) -> None:
        project = self.session.need_project()
        if undone := project.can_redo and keys & self._corrections.keys():
            self._corrections = {key: step for key, step in self._corrections.items() if key not in undone}
            self._updating.cancel()
        elif len(keys) == 1 and not project.can_redo:  # an undo takes back the neighbours by itself
            [key] = keys
            if tracking.series_axis(project, key) is not None and tracking.corrected(project[key]):
                self._corrections[key] = project.last_step
                self._update_next()

    def _update_next(self) -> None:
        """Waits for a training, which learns from the correction too."""
        self._updating.cancel()
        project, model = self.session.project, self.session.model
        if not self._corrections or project is None or model is None or self._training.is_running:
            return
        key = next(reversed(self._corrections))
        axis = tracking.series_axis(project, key) or 0

        def take(tracks: tracking.Tracks) -> None:
            tracking.store(project, tracks, self._corrections.pop(key))
            self._update_next()

        self._updating.start(partial(tracking.update_neighbours, project, model, key, axis), take)
