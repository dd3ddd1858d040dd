"""Searches the image that Accept will open next, while the user still works on this one."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.engine.settings import SearchSettings
from napari_aam.project import learning
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import SearchRun, find


@dataclass(frozen=True, eq=False)
class _Prepared:
    key: Key
    asked: tuple[SearchSettings, bool]  # the settings, and whether for all objects
    pixels: np.ndarray
    search: SearchRun


class LookAhead:
    """Only for deep models, since the others' searches are quick. The project is not changed."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.job = self.session.job(needs_engine=True)
        self._prepared: _Prepared | None = None
        self.session.opened.connect(self._forget)

    def start(self) -> None:
        session, project, model = self.session, self.session.need_project(), self.session.model
        key = project.first_waiting(session.wanted, self.editing.review_order, besides=session.wanted)
        if not (model and model.is_deep and key and learning.is_open_to_proposals(project, key)):
            return
        asked, known = (project.search_settings, project.all_objects), self._prepared
        is_known = known and (known.key, known.asked) == (key, asked) and known.search.model is model
        if is_known or project[key].model == model.fingerprint:
            return

        def work(progress: Progress) -> _Prepared | None:
            with suppress(AamError):  # it is reported when the image is opened
                pixels = project.images.read(key)
                model.fetch_weights(progress)
                fits = find(model, pixels, *asked, lambda _: progress(0, 0, ""))
                return _Prepared(key, asked, pixels, SearchRun(model, fits))
            return None

        self.job.start(work, self._keep)

    def take(self, key: Key, pixels: np.ndarray) -> SearchRun | None:
        """The search of just this image, if there is one. Its model may be the one before the present."""
        project, known = self.session.need_project(), self._prepared
        if known is None or known.key != key:
            return None
        self._forget()
        is_current = known.asked == (project.search_settings, project.all_objects)
        return known.search if is_current and np.array_equal(known.pixels, pixels, equal_nan=True) else None

    def _keep(self, prepared: _Prepared | None) -> None:
        self._prepared = prepared

    def _forget(self) -> None:
        self._prepared = None
