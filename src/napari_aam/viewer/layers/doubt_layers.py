"""Rings around the doubtful points, and the other placement in dashes."""

import numpy as np

from napari_aam.viewer.controllers.plane_searching import PlaneSearching
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.annotation_style import doubtful_points
from napari_aam.viewer.layers.canvas import NapariCanvas

RING, MARK = 7, 4  # screen pixels: the radius around a doubtful point, and at the other placement's landmarks
DASH = 0.6  # of each segment


class DoubtLayers:
    def __init__(self, canvas: NapariCanvas, searching: PlaneSearching) -> None:
        self.canvas, self.searching, self.editing = canvas, searching, searching.editing
        self._timer = canvas.session.jobs.delayed(self._redraw, self.editing.changed, canvas.zoomed)
        self.editing.dragged.connect(self._put_away)

    def _put_away(self) -> None:
        """Rings would be left behind by points that follow a drag."""
        self._timer.stop()
        self.canvas.draw_lines("doubtful", lines.NO_LINES)

    def _redraw(self) -> None:
        rings = dashes = lines.NO_LINES
        if self.canvas.image_layer is not None and not self.editing.is_hidden:
            specimen, pixel = self.editing.specimen, self.canvas.screen_pixel
            if doubtful := doubtful_points(self.editing, specimen):
                rings = lines.rings(specimen.shape.points[doubtful], RING * pixel)
            if (other := self.searching.alternative) is not None:
                dashes = lines.shape_lines([other], MARK * pixel) * np.array([[1], [DASH]])
        self.canvas.draw_lines("doubtful", rings)
        self.canvas.draw_lines("other placement", dashes)
