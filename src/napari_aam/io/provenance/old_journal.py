"""Reads the journal that napari-aam 0.1.0 left in its output folders: JSON, one object a line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import USERS_WORK, Origin, least_trusted
from napari_aam.io.files import JOURNAL, about
from napari_aam.io.provenance.marks import Mark, mark_points

OLD_JOURNAL = f"{JOURNAL}-0.1"  # its name once a later version has written to the folder
NEWER = "a newer napari-aam wrote this folder. Update, or choose another folder."
_SQLITE = b"SQLite format 3\0"


@dataclass(frozen=True)
class OldJournal:
    """`files` maps a name to the notes made when it was written.

    `shapes` has the origin and upright points of every result. `origins` says, by a file's name and digest,
    whose work it holds.
    """

    files: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    shapes: list[tuple[Origin, np.ndarray]] = field(default_factory=list)
    origins: dict[tuple[str, str], Origin] = field(default_factory=dict)

    def marks(self) -> list[Mark]:
        """Two for each shape, since one format rounds to whole pixels."""
        return [
            mark_points(origin, each) for origin, points in self.shapes for each in (points, points.round())
        ]

    def written_files(self) -> Iterator[tuple[str, str, str, list[Mark]]]:
        """The fields of a ledger line for each. A mark without a signature stands for the whole file."""
        for (name, digest), origin in self.origins.items():
            is_annotation = "place" in self.files[name][-1]
            role = "shapes" if is_annotation else "labels" if name.endswith(".tif") else "report"
            yield name, digest, role, [Mark(origin, ())]


def find_old_journal(folder: Path) -> Path | None:
    for file in (folder / OLD_JOURNAL, folder / JOURNAL):
        if file.is_file():
            with about(file), file.open("rb") as stream:
                if stream.read(len(_SQLITE)) not in (_SQLITE, b""):
                    return file
    return None


def read_old_journal(file: Path) -> OldJournal:
    journal, first, after_files = OldJournal(), 0, False
    with about(file), file.open("rb") as stream:
        for line in stream:
            try:
                entry = dict(json.loads(line))
                is_newer = entry.get("version", 1) > 1
                if "shapes" in entry:
                    # An export wrote each image's files right after that image's shapes.
                    first, after_files = len(journal.shapes) if after_files else first, False
                    journal.shapes.extend(_shapes(entry))
                elif "file" in entry:
                    name, note, after_files = str(entry["file"]), dict(entry["note"]), True
                    origins = [origin for origin, _ in journal.shapes[first:]] or [Origin()]
                    origin = Origin("proposed") if note["author"] == "segment" else least_trusted(origins)
                    journal.origins[name, note["digest"]] = origin
                    journal.files.setdefault(name, []).append(note)
            except (ValueError, TypeError, LookupError):
                continue  # an empty line, or one that a crash cut short
            if is_newer:
                raise AamError(NEWER)
    return journal


def _shapes(result: dict[str, Any]) -> Iterator[tuple[Origin, np.ndarray]]:
    """A search's results have fits. An export's have the dock's status, or none if a script gave them."""
    for (_, points), row in zip(result["shapes"], result["rows"], strict=True):
        status = "proposed" if result["fits"] else row.get("status")
        status = status if status in ("proposed", *USERS_WORK) else "accepted"
        origin = Origin(status, confidence=row["confidence"], needs_review=row["needs_review"])
        yield origin, np.array(points, float).reshape(-1, 2)
