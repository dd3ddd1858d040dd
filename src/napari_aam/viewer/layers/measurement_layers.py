"""Draws the selected object's measurements on the image, and what was clicked for a new one."""

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template_parts import TemplatePart
from napari_aam.measure.measurements import Reading
from napari_aam.viewer.controllers.measurement_editing import Measuring, formatted
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.canvas import NapariCanvas

INK, SELECTED_INK = "#ff66d9", "#00c8ff"  # neither is the colour of a status
_MARK = 8  # screen pixels: the radius of the ring around a clicked point
_ARC = 26  # screen pixels from an angle's corner to its arc
_BAR = 90  # screen pixels: the width of the bar behind a value, which holds four digits and a unit
_LIFT = 14  # screen pixels from a line up to its value


class MeasurementLayers:
    def __init__(self, canvas: NapariCanvas, measuring: Measuring) -> None:
        self.canvas, self.measuring = canvas, measuring
        canvas.session.jobs.delayed(self._redraw, measuring.values_changed, canvas.zoomed)

    def _redraw(self) -> None:
        measuring, canvas = self.measuring, self.canvas
        if canvas.image_layer is None:
            return
        drawn, colours = [self._picked()], []
        colours += [SELECTED_INK] * len(drawn[0])
        places, texts, inks = [], [], []
        for name, (reading, unit) in measuring.values().items() if measuring.is_drawn else ():
            if len(reading.lines):
                ink = SELECTED_INK if name == measuring.selected else INK
                segments, place = self._angle(reading) if unit == "°" else self._line(reading)
                drawn.append(lines.lines_between(segments[:, 0], segments[:, 1]))
                colours += [ink] * len(drawn[-1])
                places.append(place)
                texts.append(formatted(reading.value, unit))
                inks.append(ink)
        canvas.draw_lines("measurements", np.concatenate(drawn), colours)
        text = {
            "string": {"array": texts, "default": ""},
            "color": {"array": inks, "default": INK},
            "size": 9,
        }
        # Each value lies on a dark bar, so that it reads on any image.
        canvas.draw(
            "values", np.reshape(places, (-1, 2)), symbol="hbar", size=_BAR * canvas.screen_pixel, text=text
        )

    def _line(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """A single line has its value at its middle. Several have it above them, clear of the outline."""
        ends = reading.lines.reshape(-1, 2)
        anchor = ends.mean(axis=0) if len(ends) == 2 else ends[ends[:, 0].argmin()]
        return reading.lines, anchor - (_LIFT * self.canvas.screen_pixel, 0)

    def _angle(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """The two arms and an arc where the first one starts, with the value just beyond the arc."""
        corner, radius = reading.lines[0, 0], _ARC * self.canvas.screen_pixel
        first, second = (complex(*(end - start)) for start, end in reading.lines)
        turns = np.angle(first) + np.linspace(0, np.angle(second * first.conjugate()), 9)
        rays = radius * np.column_stack([np.cos(turns), np.sin(turns)])
        arc = corner + np.stack([rays[:-1], rays[1:]], axis=1)
        return np.concatenate([reading.lines, arc]), corner + 2.7 * rays[len(rays) // 2]

    def _picked(self) -> np.ndarray:
        shape, marks = self.measuring.shape, [lines.NO_LINES]
        for one in self.measuring.picked if shape else ():
            assert shape is not None
            if isinstance(one, TemplatePart) and one.kind == "path":
                marks.append(lines.path_lines([Shape(shape.points, [one.as_path()])]))
            elif not isinstance(one, str):
                index = one if isinstance(one, int) else one.indices[0]
                marks.append(lines.rings(shape.points[[index]], _MARK * self.canvas.screen_pixel))
        return np.concatenate(marks)
