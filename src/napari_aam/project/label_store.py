"""Keeps each 3D object's labels in a file of their own, so that a stroke rewrites no other volume's.

In memory, and in a copy of the project, they stand in the object's record as text.
"""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from napari_aam.io.files import write_atomically

LABELS_FOLDER = "aam-project-labels"
PACKED, FILED = "packed", "packed_file"  # an object's field in memory, and in the project file
_NAME = re.compile(r"[0-9a-f]{24}\.npz")


class LabelStore:
    """A file is named by its content, and so is never changed."""

    def __init__(self, project_file: Path) -> None:
        self._folder = project_file.with_name(LABELS_FOLDER)
        self._written: set[str] = set()

    def write(self, wanted: Mapping[str, str]) -> None:
        """Write those of the texts, by file name, that the folder lacks."""
        present = set(os.listdir(self._folder)) if wanted and self._folder.is_dir() else set()
        for name in wanted.keys() - present:
            write_atomically(self._folder / name, base64.b64decode(wanted[name]))
            self._written.add(name)

    def tidy(self, wanted: Mapping[str, str]) -> None:
        """Remove this window's earlier strokes. Older files stay, since a backup may name them."""
        for name in self._written - wanted.keys():
            with suppress(OSError):
                (self._folder / name).unlink()
            self._written.remove(name)

    def unfiled(self, stored: dict[str, Any]) -> dict[str, Any]:
        """An object with its file's content in place of the name. If that is gone, it keeps the name."""
        if _NAME.fullmatch(str(name := stored.get(FILED))):
            with suppress(OSError):
                stored[PACKED] = base64.b64encode((self._folder / str(name)).read_bytes()).decode()
                del stored[FILED]
        return stored


def filed(value: Any, texts: dict[str, str]) -> Any:
    """A record with a file's name in place of each text, which goes into `texts` under that name."""
    if isinstance(value, list):
        return [filed(item, texts) for item in value]
    if not isinstance(value, dict):
        return value
    rest = {name: filed(item, texts) for name, item in value.items()}
    if isinstance(text := rest.get(PACKED), str):
        rest[FILED] = f"{sha256(text.encode()).hexdigest()[:24]}.npz"
        texts[rest[FILED]] = rest.pop(PACKED)
    return rest
