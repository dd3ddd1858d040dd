"""Searches the images that Accept will open next, while the user still works on this one."""

from contextlib import suppress
from dataclasses import dataclass

from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.engine.settings import SearchSettings
from napari_aam.project import learning
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.replay import SearchRun, find_unseen

DEPTH = 3  # images, so that a few presses of Accept in a row all find their proposal ready


@dataclass(frozen=True, eq=False)
class _Prepared:
    """`search` is None if it failed. The reason is reported when the image is opened."""

    asked: tuple[SearchSettings, bool]  # the settings, and whether for all objects
    pixels: str = ""  # their fingerprint
    search: SearchRun | None = None


class LookAhead:
    """Only for deep models, since the others' searches are quick. The project is not changed."""

    finished = Signal()  # one image's search

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.job = self.session.job(needs_engine=True)
        self._key: Key | None = None  # of the latest run
        self._prepared: dict[Key, _Prepared] = {}
        self.session.opened.connect(lambda: self._prepared.clear())

    def is_searching(self, key: Key | None) -> bool:
        return self.job.is_running and key == self._key

    def start(self) -> None:
        """Search the first of the coming images that has no result, or else renew the very next one's."""
        project, model = self.session.need_project(), self.session.model
        if not (model and model.is_deep):
            return
        asked, coming = (project.search_settings, project.all_objects), self._coming()
        self._prepared = {
            key: one
            for key, one in self._prepared.items()
            if key in (*coming, self.session.wanted) and one.asked == asked
        }
        due = [key for key in coming if key not in self._prepared and project.status(key) == "empty"]
        for key in coming[:1]:
            known = self._prepared.get(key)
            if known is None or (known.search and known.search.model is not model):
                due += [key] * (project[key].model != model.fingerprint)
        if not due or self.is_searching(key := due[0]) or self.is_searching(self.session.wanted):
            return

        def work(progress: Progress) -> _Prepared:
            with suppress(AamError):
                pixels = project.checks.present(key)
                return _Prepared(
                    asked, pixels, find_unseen(model, project.images.read(key), *asked, progress)
                )
            return _Prepared(asked)

        def keep(prepared: _Prepared) -> None:
            self._prepared[key] = prepared
            self.finished.emit()

        self._key = key
        self.job.start(work, keep)

    def take(self, key: Key) -> SearchRun | None:
        """The search of the image on show, if there is one. Its model may be an earlier one."""
        project, known = self.session.need_project(), self._prepared.pop(key, None)
        if known is None or known.asked != (project.search_settings, project.all_objects):
            return None
        return known.search if known.pixels == project.checks.as_shown(key) else None

    def _coming(self) -> list[Key]:
        project, keys = self.session.need_project(), [self.session.wanted]
        by_confidence = self.editing.review_order
        for _ in range(1 if by_confidence else DEPTH):
            if (key := project.first_waiting(keys[-1], by_confidence, besides=keys[-1])) not in keys:
                keys.append(key)
        return [key for key in keys[1:] if key and learning.is_open_to_proposals(project, key)]
