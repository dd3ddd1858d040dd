"""A project's settings, its undo, and saving it."""

from collections.abc import Iterable, Mapping
from concurrent.futures import wait
from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.settings import SearchSettings, Settings, TrainSettings
from napari_aam.io.files import FileName
from napari_aam.project.contents import ProjectContents
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Key
from napari_aam.project.history import Change
from napari_aam.project.project_file import ProjectFile


class SavedProject(ProjectContents):
    """The part of `Project` that every change goes through."""

    # Settings

    def remember(self, name: str, value: Any, undoable: bool = False, step: Change | None = None) -> None:
        """Store a setting. It is undone as a step of its own if `undoable`, or else with `step`."""
        self._announce(self._history.apply({name: {"value": value}}, {} if undoable else step))

    @property
    def train_settings(self) -> TrainSettings:
        return TrainSettings().updated(**self.setting("train", {}))

    @train_settings.setter
    def train_settings(self, settings: TrainSettings) -> None:
        self.remember("train", changes_in(settings) or None)

    @property
    def search_settings(self) -> SearchSettings:
        return SearchSettings().updated(**self.setting("search", {}))

    @search_settings.setter
    def search_settings(self, settings: SearchSettings) -> None:
        self.remember("search", changes_in(settings) or None)

    @property
    def all_objects(self) -> bool:
        """Whether searches look for every object: as set, or else if an accepted image has several."""
        if (chosen := self.setting("all_objects")) is not None:
            return chosen
        return any(len(self._store[key]["objects"]) > 1 for key in self.having("accepted"))

    @all_objects.setter
    def all_objects(self, chosen: bool) -> None:
        self.remember("all_objects", chosen)

    # Undo

    @property
    def can_undo(self) -> bool:
        return bool(self._history.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.undone)

    @property
    def last_step(self) -> Change | None:
        """What `undo` would take back."""
        return self._history.done[-1] if self.can_undo else None

    def undo(self) -> list[Key | str]:
        """Take back this window's last change. Returns what changed."""
        return self._announce(self._history.undo())

    def redo(self) -> list[Key | str]:
        return self._announce(self._history.redo())

    # Saving

    @property
    def is_saved(self) -> bool:
        return self._store.is_saved

    @property
    def save_problem(self) -> str:
        """Why the last save did not go as it should, or nothing."""
        return self._store.problem

    def synchronize(self, patience: float | None = None) -> None:
        """Save whatever is unsaved, and take in what other windows have saved."""
        for finished in wait([self._store.synchronize()], patience).done:
            finished.result()

    def save_copy(self, file: FileName) -> None:
        """Write the project to another file. Named aam-project.json beside the images, it opens again."""
        with self._store.lock:
            snapshot = dict(self._store.records)
        ProjectFile(Path(file), is_copy=True).write(snapshot)

    def _change(self, contents: Mapping[Any, Stored], undoable: bool = True) -> None:
        self._announce(self._history.apply(contents, {} if undoable else None))

    def _announce(self, keys: Iterable[Key | str]) -> list[Key | str]:
        if changed := list(keys):
            self.synchronize(self.patience)
            self.changed.emit(changed)
            if self.patience is None and not self.is_saved and self.save_problem:
                raise AamError(self.save_problem)  # a script has no other way to hear of it
        return changed


def changes_in(settings: Settings) -> dict[str, Any]:
    """The values that differ from the defaults, as the project file holds them."""
    return settings.model_dump(mode="json", exclude_defaults=True)
