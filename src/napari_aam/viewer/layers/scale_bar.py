"""The line that the user draws along a scale bar: by dragging, or by a click on each end."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_aam.viewer.controllers.calibrating import Calibrating
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.gestures import follow_drag

_TICK = 8  # screen pixels that the mark on each end reaches to either side
_SHORTEST_DRAG = 5  # screen pixels; anything shorter is a click


class ScaleBar:
    def __init__(self, canvas: NapariCanvas, calibrating: Calibrating) -> None:
        self.canvas, self.calibrating = canvas, calibrating
        calibrating.line_changed.connect(self._redraw)
        canvas.zoomed.connect(self._redraw)

    def drag(self, event: Any, start: np.ndarray) -> Iterator[None]:
        yield from follow_drag(
            event, lambda: self._draw(np.array([start, self.canvas.to_pixels(event.position)]))
        )
        end = self.canvas.to_pixels(event.position)
        is_drag = np.linalg.norm(end - start) > _SHORTEST_DRAG * self.canvas.screen_pixel
        self.canvas.session.attempt(self.calibrating.place, *([start, end] if is_drag else [start]))

    def _redraw(self) -> None:
        self._draw(self.calibrating.ends)

    def _draw(self, ends: np.ndarray) -> None:
        """As vectors of (start, direction), with a mark across each end."""
        lines = np.empty((0, 2, 2))
        if len(ends):
            along = ends[-1] - ends[0]
            across = along[::-1] * (1, -1) / np.linalg.norm(along) if along.any() else np.array([1.0, 0])
            across = across * _TICK * self.canvas.screen_pixel
            lines = np.array([(ends[0], along), *((end - across, 2 * across) for end in ends)])
        self.canvas.draw_lines("scale bar", lines)
