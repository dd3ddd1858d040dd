"""Searches in the volume on show: proposals, the searches that the user asks for, and tracking in time."""

from functools import partial
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.engine.volume.volume_shape import VolumeShape, placed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, volume_proposal
from napari_aam.project.history import Change
from napari_aam.project.learning import is_open_to_proposals
from napari_aam.project.volume_edits import elsewhere
from napari_aam.project.volume_work import read_volume_at
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.replay import Replay, SearchRun, find
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.searching import FEW_EXAMPLES
from napari_aam.viewer.controllers.volume_editing import VolumeEditing


class VolumeSearching:
    """`fits` is the last result. Its `replay` is its own, since it holds the steps of 3D searches."""

    def __init__(self, volumes: VolumeEditing, training: Training, importing: AnnotationImport) -> None:
        self.volumes, self.editing, self.session = volumes, volumes.editing, volumes.session
        self.replay = Replay(self.session)
        self.tracks = self.adds_object = False
        self.fits: tuple[Any, ...] = ()
        self._training, self._importing = training.job, importing.job
        self.job = self.session.job("Searching", needs_engine=True)
        self.proposing = self.session.job("Proposing", needs_engine=True)
        self._tracking = self.session.job("Tracking", needs_engine=True)
        importing.finished.connect(self.propose)
        self.session.opened.connect(self._on_open)
        self.session.shown.connect(self._on_shown)
        self.session.model_changed.connect(self.propose)
        self.session.edited.connect(self._on_edit)
        self.session.closed.connect(self.stop)

    def propose(self) -> None:
        """Fill a volume that has no work on it, or only an earlier model's proposal."""
        session = self.session
        model: Any = session.volume_model
        plane, project = session.plane, session.project
        if model is None or project is None or plane is None or (volume := plane.volume) is None:
            return
        is_learning = self._training.is_running and model.example_count < FEW_EXAMPLES
        is_busy = is_learning or self.job.is_running or self._importing.is_running
        if (
            is_busy
            or not is_open_to_proposals(project, plane.key)
            or project[plane.key].model == model.fingerprint
        ):
            return
        search = partial(find, model, volume, project.search_settings, project.all_objects)

        def take(fits: tuple[Any, ...]) -> None:
            if self.editing.tool == "adjust":  # nothing is to change under a brush
                project.propose({plane.key: volume_proposal(fits, model, is_unasked=True)})
                self.fits = fits
                self.replay.show(SearchRun(model, fits))

        self.proposing.start(lambda progress: search(lambda _: progress(0, 0, "")), take)

    def search(
        self, start: Any = None, near: Any = None, within: Any = None, every: bool | None = None
    ) -> None:
        """A search that the user asked for. Its result is only shown if the volume has work on it."""
        project, (key, volume) = self.session.need_project(), self.session.need_volume()
        model, settings = self.session.need_any_model(), project.search_settings
        finds_all = project.all_objects and start is None and near is None if every is None else every
        if isinstance(start, VolumeShape):
            crop = start.crop if model.label_values else None
            start = partial(model.points_on, placed(crop, volume)) if crop else start.landmarks
        is_automatic = start is None and near is None and within is None

        def run(watch: Any) -> tuple[Any, ...]:
            return find(
                model, volume, settings, finds_all, watch, start() if callable(start) else start, near, within
            )

        self.editing.use("adjust")
        self.stop()
        self.replay.run(self.job, model, run, partial(self._take, key, is_automatic, finds_all))

    def search_from_shape(self) -> None:
        if (shape := self.volumes.specimen.shape).is_empty:
            raise AamError(
                "This volume has no shape to start from. Paint a rough one, or search automatically."
            )
        self.search(shape)

    def use_result(self) -> None:
        """Replace the user's work by the result on show, as an edit that can be undone."""
        found = volume_proposal(self.fits, self.session.need_any_model())
        self.session.need_project().edit(self.session.need_volume()[0], found.specimens)

    def stop(self) -> None:
        self.job.cancel()
        self.proposing.cancel()
        self.replay.show(None)

    def _take(self, key: Key, is_automatic: bool, found_all: bool, search: SearchRun) -> bool:
        """Store a result. Among many objects, a search for one of them leaves the others."""
        project, known, model = self.session.need_project(), self.volumes.specimens, search.model
        self.fits = search.fits
        found = volume_proposal(self.fits, model, is_automatic)  # type: ignore[arg-type]
        new = elsewhere(found.specimens, known)
        if not found.specimens or (self.adds_object and not new):
            self.session.say("No further object was found." if known else "Nothing was found.")
        elif known and self.adds_object:
            project.edit(key, known + new)
        elif project.all_objects and not found_all:
            kept = elsewhere(known, found.specimens)
            project.propose({key: Entry("proposed", kept + found.specimens)})
        else:
            project.propose({key: found})
        if self.tracks and self.fits:
            self._tracking.start(partial(_track, project, model, key, self.fits), self.session.say)
        return True

    def _on_open(self) -> None:
        self.tracks = self.adds_object = False

    def _on_shown(self) -> None:
        self.stop()
        self.fits = ()
        self.propose()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        if self.session.wanted in keys and not self.job.is_running:
            self.replay.put_away()
            if self.session.volume_entry.is_users_work:
                self.proposing.cancel()


def _track(project: Project, model: Any, first: Key, fits: tuple[Any, ...], progress: Progress) -> str:
    """Follow the objects both ways through the time points, as one step to undo. Returns what to say."""
    count, taken = project.images.planes[first.image], 0
    step: Change = {}
    for times in (range(first.plane + 1, count), range(first.plane - 1, -1, -1)):
        found = list(fits)
        for key in (Key(first.image, time) for time in times):
            progress(taken, count - 1, "Tracking")
            volume = read_volume_at(project, key)
            found = [model.track([volume], fit, settings=project.search_settings)[0] for fit in found]
            taken += len(project.propose({key: volume_proposal(found, model)}, step))
    return f"Followed it through {taken} more time points."
