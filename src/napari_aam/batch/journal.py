"""The output folder's memory: finished results, and which files we wrote.

It is a file of JSON lines that is only added to, so a killed run loses at most the line it was writing.
Results stay on disk; only their offsets are held in memory.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.batch.job import Result, Task
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry import shape as shapes
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.fit import Fit
from napari_aam.io.files import JOURNAL, about

VERSION = 1
_FIT_ARRAYS = ("uncertainty", "parameters", "shape_scores")


class Journal:
    """`files` maps a name within the folder to the notes made each time before it was written."""

    def __init__(self, folder: Path) -> None:
        self.files: dict[str, list[dict[str, str]]] = {}
        self._path = folder / JOURNAL
        self._offsets: dict[str, int] = {}
        self._layouts: dict[tuple, int] = {}
        self._templates: dict[int, shapes.Shape] = {}
        if self._path.exists():
            with about(self._path), self._path.open("rb") as stream:
                while line := stream.readline():
                    self._take_in(line, stream.tell() - len(line))
        self._stream: Any = None

    def open(self) -> None:
        with about(self._path.parent):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._stream = self._path.open("a+b")
        self._append({"version": VERSION})

    def close(self) -> None:
        if self._stream:
            with suppress(OSError):  # a full disk has been reported already
                self._stream.close()

    def note_file(self, name: str, note: dict[str, str]) -> None:
        if note not in self.files.get(name, [])[-1:]:
            self._append({"file": name, "note": note})
            self.files.setdefault(name, []).append(note)

    def find(self, key: str) -> int | None:
        return self._offsets.get(key)

    def add(self, key: str, result: Result) -> int:
        """Returns the offset to `load` it from. Without a key, or with an error, it is never reused."""
        entry = {
            "key": "" if result.error else key,
            "size": result.size,
            "error": result.error,
            "rows": result.rows,
            "shapes": [[self._layout_of(shape), shape.points.tolist()] for shape in result.shapes],
            "fits": [_encoded(fit) for fit in result.fits],
        }
        return self._append(entry)

    def load(self, offset: int, task: Task) -> Result:
        entry = self._read(offset)
        found = tuple(self._template(layout).with_points(points) for layout, points in entry["shapes"])
        fits = tuple(map(_decoded, entry["fits"], found, entry["rows"]))
        size = entry["size"] and tuple(entry["size"])
        return Result(task.origin, task.plane, size, found, tuple(entry["rows"]), fits, entry["error"])

    def _take_in(self, line: bytes, offset: int) -> None:
        try:
            entry = dict(json.loads(line))
            newer = entry.get("version", VERSION) > VERSION
            if "file" in entry:
                self.files.setdefault(entry["file"], []).append(dict(entry["note"]))
            elif entry.get("key"):
                self._offsets[entry["key"]] = offset
        except (ValueError, TypeError, KeyError):
            return  # cut short by a crash; that image is done again
        if newer:
            raise AamError("a newer napari-aam wrote this folder. Update, or choose another folder.")

    def _layout_of(self, shape: shapes.Shape) -> int:
        """Paths and names are stored once, not with every shape."""
        layout = len(shape.points), shape.paths, shape.names
        if layout not in self._layouts:
            paths = [asdict(path) for path in shape.paths]
            self._layouts[layout] = self._append({"count": layout[0], "paths": paths, "names": shape.names})
        return self._layouts[layout]

    def _template(self, offset: int) -> shapes.Shape:
        if offset not in self._templates:
            entry = self._read(offset)
            paths = tuple(shapes.Path(**path) for path in entry["paths"])
            self._templates[offset] = shapes.Shape(np.zeros((entry["count"], 2)), paths, entry["names"])
        return self._templates[offset]

    def _append(self, entry: dict[str, Any]) -> int:
        # The first line break ends whatever a crash left unfinished.
        line = json.dumps(entry, separators=(",", ":")).encode() + b"\n"
        with about(self._path):
            self._stream.seek(0, os.SEEK_END)
            self._stream.write(b"\n" + line)
            self._stream.flush()
            return os.lseek(self._stream.fileno(), 0, os.SEEK_CUR) - len(line)

    def _read(self, offset: int) -> dict[str, Any]:
        self._stream.seek(offset)
        try:
            return json.loads(self._stream.readline())
        except ValueError:
            raise AamError(f"{self._path} is damaged. Choose another folder for the results.") from None


def _encoded(fit: Fit) -> dict[str, Any]:
    factor, shift = complex(fit.pose.factor), complex(fit.pose.shift)
    return {
        "pose": [factor.real, factor.imag, shift.real, shift.imag, bool(fit.mirrored)],
        "intensity_deviation": float(fit.intensity_deviation),
        **{name: getattr(fit, name).tolist() for name in _FIT_ARRAYS},
    }


def _decoded(entry: dict[str, Any], shape: shapes.Shape, row: dict[str, Any]) -> Fit:
    numbers = entry["pose"]
    arrays: dict[str, Any] = {name: np.array(entry[name]) for name in _FIT_ARRAYS}
    return Fit(
        shape,
        row["confidence"],
        row["needs_review"],
        pose=Pose(complex(*numbers[:2]), complex(*numbers[2:4]), numbers[4]),
        intensity_deviation=entry["intensity_deviation"],
        **arrays,
    )
