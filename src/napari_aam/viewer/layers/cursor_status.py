"""Keeps napari's status bar from reading a layer while we are writing to it."""

from typing import Any

import napari
from napari.settings import get_settings

from napari_aam.viewer.controllers.jobs import timer

_EVERY_MS = 100  # between updates while the mouse moves, which is as fast as anyone reads them


class CursorStatus:
    """napari looks up the value under the cursor on a thread, without a lock.

    If a layer is half-way through an update, the user gets an error message. So until `close`, that thread
    hears nothing of the cursor, and the value is looked up on the GUI thread.
    """

    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, self._moved = viewer, viewer.cursor.events.position
        self._timer = timer(self._update, _EVERY_MS)
        thread: Any = getattr(viewer.window._qt_window, "status_thread", None)  # napari has no public name
        self._wake_thread = thread and thread.trigger_status_update
        if self._wake_thread:
            self._moved.block(self._wake_thread)
            self._moved.connect(self._on_move)

    def close(self) -> None:
        self._timer.stop()
        if self._wake_thread:
            self._moved.disconnect(self._on_move)
            self._moved.unblock(self._wake_thread)
            self._wake_thread = None

    def _on_move(self) -> None:
        if not self._timer.isActive() and get_settings().appearance.update_status_based_on_layer:
            self._timer.start()

    def _update(self) -> None:
        self._viewer.update_status_from_cursor()
