"""Draws other raters' versions of the image on show, beside the one that counts."""

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.measure.agreement import matched
from napari_aam.viewer.controllers.teamwork import Teamwork
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.canvas import NapariCanvas

_RING = 5  # screen pixels: the radius of the ring at another rater's landmark


class RaterLayers:
    def __init__(self, canvas: NapariCanvas, teamwork: Teamwork) -> None:
        self.canvas, self.teamwork, session = canvas, teamwork, canvas.session
        changes = session.shown, session.edited, session.setting_changed
        session.jobs.delayed(self.redraw, *changes, canvas.zoomed, teamwork.shown_changed)

    def redraw(self) -> None:
        parts = [lines.NO_LINES]
        for rating in self.teamwork.versions.values():
            if rating.is_open or self.teamwork.shows_all_versions:
                theirs = rating.entry.shapes
                parts.append(lines.shape_lines(theirs, _RING * self.canvas.screen_pixel))
                parts += [_ties(*pair) for _, *pair in matched(self.canvas.session.entry.shapes, theirs)]
        self.canvas.draw_lines("other raters", np.concatenate(parts))


def _ties(ours: Shape, theirs: Shape) -> np.ndarray:
    """A line from each of our lone landmarks to the same one of theirs."""
    if ours.points.shape != theirs.points.shape:
        return lines.NO_LINES
    return lines.lines_between(ours.points[ours.lone], theirs.points[ours.lone])
