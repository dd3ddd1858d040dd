"""Reads the journal that napari-aam 0.1.0 left in its output folders: JSON, one object a line."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.io.files import JOURNAL, about

OLD_JOURNAL = f"{JOURNAL}-0.1"  # its name once a later version has written to the folder
NEWER = "a newer napari-aam wrote this folder. Update, or choose another folder."
_SQLITE = b"SQLite format 3\0"


@dataclass(frozen=True)
class OldJournal:
    """`files` maps a name to the notes made when it was written. `results` has an object for each plane."""

    files: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    results: list[dict[str, Any]] = field(default_factory=list)


def find_old_journal(folder: Path) -> Path | None:
    for file in (folder / OLD_JOURNAL, folder / JOURNAL):
        if file.is_file():
            with about(file), file.open("rb") as stream:
                if stream.read(len(_SQLITE)) not in (_SQLITE, b""):
                    return file
    return None


def read_old_journal(file: Path) -> OldJournal:
    journal = OldJournal()
    with about(file), file.open("rb") as stream:
        for line in stream:
            try:
                entry = dict(json.loads(line))
                is_newer = entry.get("version", 1) > 1
                if "file" in entry:
                    journal.files.setdefault(entry["file"], []).append(dict(entry["note"]))
                elif "shapes" in entry:
                    journal.results.append(entry)
            except (ValueError, TypeError, KeyError):
                continue  # an empty line, or one that a crash cut short
            if is_newer:
                raise AamError(NEWER)
    return journal
