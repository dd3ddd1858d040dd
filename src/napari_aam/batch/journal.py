"""An output folder's journal: an SQLite database of finished results, and of the files that we wrote."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from napari_aam.batch.job import Result, Task
from napari_aam.batch.result_json import result_from_json, result_to_json
from napari_aam.engine.errors import AamError
from napari_aam.io.files import JOURNAL, about
from napari_aam.io.provenance.old_journal import NEWER, OLD_JOURNAL, find_old_journal, read_old_journal

VERSION = 2
_LOCK_SECONDS = 60  # to wait while another run writes to the same folder
_KEPT_BYTES = 1 << 24  # of results that stay in memory; those of a few thousand images
_TABLES = f"""
CREATE TABLE IF NOT EXISTS results (id INTEGER PRIMARY KEY, key TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS results_by_key ON results (key);
CREATE TABLE IF NOT EXISTS files (json TEXT);
PRAGMA user_version = {VERSION};
"""


class Journal:
    """`files` maps a name within the folder to the notes made each time before it was written.

    Nothing is written before `open`. Each change is its own transaction, so a killed run loses none.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / JOURNAL
        self._database: sqlite3.Connection | None = None
        # SQLite's own locks fail on Windows shares that are mounted on Linux, so a lock file stands in.
        self._lock = FileLock(folder / f"{JOURNAL}.lock", timeout=_LOCK_SECONDS)
        self._ids: dict[str, int] = {}
        self._results: dict[int, Result] = {}
        self._room = _KEPT_BYTES
        old = find_old_journal(folder)
        self._is_old = old == self._path
        self.files = read_old_journal(old).files if old else {}
        if self._path.exists() and not self._is_old:
            try:
                self._read_files()
            finally:
                self.close()

    def open(self) -> None:
        """A journal of 0.1.0 is kept under another name, and still read."""
        with about(self._path.parent):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._is_old:
                self._path.replace(self._path.with_name(OLD_JOURNAL))
        with self._connection() as database:
            database.executescript(_TABLES)
            self._ids = dict(
                database.execute("SELECT key, max(id) FROM results WHERE key NOT NULL GROUP BY key")
            )

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def note_file(self, name: str, note: dict[str, str]) -> None:
        if note not in self.files.get(name, [])[-1:]:
            with self._connection() as database:
                database.execute("INSERT INTO files VALUES (?)", [json.dumps([name, note])])
            self.files.setdefault(name, []).append(note)

    def find(self, key: str) -> int | None:
        """The id of the latest result with this key."""
        return self._ids.get(key)

    def add(self, key: str, result: Result) -> int:
        """Returns the id to `load` it by. Without a key, or with an error, it is never found again."""
        text, findable = result_to_json(result), key if key and not result.error else None
        with self._connection() as database:
            row = database.execute("INSERT INTO results (key, json) VALUES (?, ?)", (findable, text))
        result_id = row.lastrowid or 0
        if findable:
            self._ids[findable] = result_id
        self._decoded(result_id, text)
        return result_id

    def load(self, result_id: int, task: Task) -> Result:
        if (result := self._results.get(result_id)) is None:
            with self._connection() as database:
                [text] = database.execute("SELECT json FROM results WHERE id = ?", [result_id]).fetchone()
                result = self._decoded(result_id, text)
        return replace(result, source=task.file_or_name, plane=task.plane)

    def _decoded(self, result_id: int, text: str) -> Result:
        """Each result is read several times, so it stays in memory while there is room."""
        result = result_from_json(text)
        if self._room >= len(text):
            self._results[result_id], self._room = result, self._room - len(text)
        return result

    def _read_files(self) -> None:
        with self._connection() as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise AamError(NEWER)
            for [text] in database.execute("SELECT json FROM files ORDER BY rowid") if version else ():
                name, note = json.loads(text)
                self.files.setdefault(name, []).append(note)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with about(self._path), self._lock:
            try:
                if self._database is None:
                    address = f"file:{quote(os.fsencode(self._path))}?nolock=1"
                    self._database = sqlite3.connect(address, uri=True, isolation_level=None)
                    self._database.execute("PRAGMA synchronous = OFF")  # a flush costs more than a search
                yield self._database
            except (sqlite3.Error, ValueError, TypeError, LookupError) as error:
                raise AamError(
                    f"{error}. Free some space, or choose another folder for the results."
                ) from error
