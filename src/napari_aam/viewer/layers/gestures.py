"""Telling a click from a drag, for napari's mouse callbacks, which yield until the next event."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np

REACH = 9  # screen pixels within which a press takes hold of a point or a candidate
WOBBLE = 2  # screen pixels that the mouse may move before a drag begins


def follow_drag(event: Any, on_move: Callable[[], object]) -> Generator[None, None, bool]:
    """Call `on_move` at each place of a drag, while the view stays still. Returns whether it was a drag.

    The place of the release counts too, since napari misses moves when it is busy.
    """
    pressed, has_moved = np.array(event.pos), False
    while event.type != "mouse_release":
        event.handled = True
        yield
        has_moved = has_moved or bool(np.linalg.norm(event.pos - pressed) >= WOBBLE)
        if has_moved:
            on_move()
    return has_moved


def await_click(event: Any) -> Generator[None, None, bool]:
    """Leave a drag to napari, which moves the view. Returns whether it was only a click."""
    pressed = np.array(event.pos)
    while event.type != "mouse_release":
        yield
    return bool(np.linalg.norm(event.pos - pressed) <= 2 * WOBBLE)
