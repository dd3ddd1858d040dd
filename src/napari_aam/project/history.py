"""Undo and redo of one window's changes to a project."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from napari_aam.engine.origin import USERS_WORK
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Key
from napari_aam.project.merging import content
from napari_aam.project.store import Store

UNDO_STEPS = 500  # changes; a long day's annotating

Change = dict[Key | str, tuple[Stored, Stored]]
"""The content of each record before and after one step."""


class History:
    """Applies changes to a store, and remembers them. Each method returns the keys that it changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.done: deque[Change] = deque(maxlen=UNDO_STEPS)
        self.undone: deque[Change] = deque()

    def apply(self, contents: Mapping[Any, Stored], step: Change | None) -> list[Key | str]:
        """A `step` that can still be undone grows, any other becomes the newest, and None is not kept."""
        with self._store.lock:
            pairs = {key: (content(self._store[key]), new) for key, new in contents.items()}
            change = {key: (old, new) for key, (old, new) in pairs.items() if old != new}
            self._store.put({key: new for key, (_, new) in change.items()})
            if change and step is not None:
                if not any(step is earlier for earlier in reversed(self.done)):
                    step.clear()
                    self.done.append(step)
                    self.undone.clear()
                step.update({key: (step.get(key, pair)[0], pair[1]) for key, pair in change.items()})
        return list(change)

    def undo(self) -> list[Key | str]:
        return self._revert(self.done, self.undone)

    def redo(self) -> list[Key | str]:
        return self._revert(self.undone, self.done)

    def _revert(self, source: deque[Change], target: deque[Change]) -> list[Key | str]:
        """Take back the last step of `source`, except where another window's user has worked since."""
        if not source:
            return []
        back: Change = {}
        with self._store.lock:
            for key, (before, after) in source.pop().items():
                present = content(self._store[key])
                if present == after or present.get("status") not in USERS_WORK:
                    back[key] = present, before
            self._store.put({key: before for key, (_, before) in back.items()})
            target.append(back)
        return list(back)
