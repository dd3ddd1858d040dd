"""What searching a volume adds: starting from painted labels, and tracking in time."""

from functools import partial
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.engine.volume.volume_shape import VolumeShape, placed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, volume_proposal
from napari_aam.project.history import Change
from napari_aam.project.volume_edits import elsewhere
from napari_aam.project.volume_work import read_volume_at
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.replay import SearchRun
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.searching import Searching, Specimens
from napari_aam.viewer.controllers.volume_editing import VolumeEditing


class VolumeSearching(Searching):
    def __init__(self, volumes: VolumeEditing, training: Training, importing: AnnotationImport) -> None:
        super().__init__(volumes.editing, training, importing)
        self.volumes = volumes
        self._tracking = self.session.job("Tracking", needs_engine=True)

    @property
    def model(self) -> Any:
        return self.session.volume_model

    def search(
        self, start: Any = None, near: Any = None, within: Any = None, every: bool | None = None
    ) -> None:
        (_, volume), model = self.session.need_volume(), self.session.need_any_model()
        if isinstance(start, VolumeShape):
            crop = start.crop if model.label_values else None
            start = partial(model.points_on, placed(crop, volume)) if crop else start.landmarks
        super().search(start, near, within, every)

    def search_from_shape(self) -> None:
        if (shape := self.volumes.specimen.shape).is_empty:
            raise AamError(
                "This volume has no shape to start from. Paint a rough one, or search automatically."
            )
        self.search(shape)

    def _show_proposal(self, key: Key, search: SearchRun) -> None:
        if self.editing.tool == "adjust":  # nothing is to change under a brush
            super()._show_proposal(key, search)

    def _on_shown(self) -> None:
        self.fits = ()
        super()._on_shown()

    def _entry(self, search: Any, is_automatic: bool) -> Entry:
        return volume_proposal(search.fits, search.model, is_automatic)

    def _new_among(self, found: Any, known: Any) -> Specimens:
        return elsewhere(found, known)

    def _merged(self, known: Any, found: Any) -> Specimens:
        return elsewhere(known, found) + found

    def _propose_and_track(self, key: Key, entry: Entry, search: SearchRun) -> None:
        project = self.session.need_project()
        project.propose({key: entry})
        self._tracking.start(partial(_track, project, search.model, key, search.fits), self.session.say)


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
