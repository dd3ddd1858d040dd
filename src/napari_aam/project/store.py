"""A project's records, kept in step with its file while other windows write to it too."""

import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.io.places import SpareFolder, is_writable
from napari_aam.project.encoding import EMPTY, Stored, StoredByKey
from napari_aam.project.entry import Key
from napari_aam.project.merging import merged, next_version
from napari_aam.project.project_file import ProjectFile


class Store:
    """Saves beside the images if it can, and else in the spare folder. Opening merges both.

    `name` is the file's. `on_merge` is told, on the saving thread, which records another window has changed.
    """

    def __init__(
        self, folder: Path | None, spare: SpareFolder, name: str, on_merge: Callable[[list], None]
    ) -> None:
        self.records: StoredByKey = {}
        self.lock = threading.RLock()
        self.problem = ""
        self.revision = 0
        self._folder, self._spare, self._on_merge = folder, spare, on_merge
        self._spare_file = ProjectFile(spare.directory / name)
        self._own_file = ProjectFile(folder / name) if folder else None
        self._window = uuid.uuid4().hex[:8]
        self._saver = ThreadPoolExecutor(1, "aam-save")
        self._merge(self._own_file.read_if_changed() if self._own_file else {})
        self._unsaved = False
        # Whether some records are only in the spare folder, and should go beside the images when they can.
        self._only_in_spare = bool(self._merge(self._spare_file.read_if_changed()))
        if self._only_in_spare:
            with suppress(OSError, AamError):
                spare.create()  # notes where the images are now

    def __getitem__(self, key: Key | str) -> Stored:
        """The record of an image or a setting, or a blank one."""
        return self.records.get(key) or (EMPTY if isinstance(key, Key) else {"value": None})

    @property
    def file(self) -> Path:
        return (self._own_file if self._own_file and self._can_save_beside() else self._spare_file).path

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    def put(self, contents: Mapping[Any, Stored]) -> None:
        with self.lock:
            for key, new in contents.items():
                self.records[key] = next_version(self.records.get(key, {}), new, self._window)
            self._unsaved |= bool(contents)
            self.revision += bool(contents)

    def amend(self, key: Key, record: Stored, fields: Stored) -> None:
        """Add to a record that is still current. This counts as no edit, and is saved with the next one."""
        with self.lock:
            if self.records.get(key) is record:
                self.records[key] = record | fields

    def synchronize(self) -> Future:
        """Take in other windows' changes and write ours, on the saving thread."""
        return self._saver.submit(self._synchronize)

    def _synchronize(self) -> None:
        failure = ""
        try:
            if self._own_file and self._can_save_beside():
                deleted = bool(self.records) and self._own_file.is_gone
                self._merge_and_write(self._own_file, self._unsaved or self._only_in_spare or deleted)
                self.problem, self._only_in_spare = "", False
                return
        except (OSError, AamError) as error:
            failure = f"{error} "
        try:
            if unsaved := self._unsaved:
                self._only_in_spare = True
                self._spare.create()
            self._merge_and_write(self._spare_file, unsaved)
            self.problem = failure and f"{failure}Meanwhile your work is safe in {self._spare_file.path}."
        except (OSError, AamError) as error:
            self.problem = f"Not saved! {failure or f'{error} '}Keep this window open: it will try again."

    def _can_save_beside(self) -> bool:
        return self._folder is not None and is_writable(self._folder)

    def _merge_and_write(self, file: ProjectFile, write: bool) -> None:
        if not write:
            self._merge_file(file)
            return
        with file.locked():
            self._merge_file(file)
            with self.lock:
                snapshot = dict(self.records)
            file.write(snapshot)
        with self.lock:
            self._unsaved = any(snapshot.get(key) is not record for key, record in self.records.items())

    def _merge_file(self, file: ProjectFile) -> None:
        if changed := self._merge(file.read_if_changed()):
            self._on_merge(changed)

    def _merge(self, theirs: StoredByKey) -> list[Key | str]:
        changed = []
        with self.lock:
            for key, record in theirs.items():
                ours = self.records.get(key)
                self.records[key] = record if ours is None else merged(ours, record)
                if self.records[key] is not ours:
                    changed.append(key)
            self.revision += bool(changed)
        return changed
