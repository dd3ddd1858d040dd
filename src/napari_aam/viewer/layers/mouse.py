"""Clicks and drags on the canvas. A drag that starts on no point pans, as usual."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from napari_aam.project.drawing import nearest_point
from napari_aam.project.instances import object_at
from napari_aam.viewer.controllers.dragging import Dragging
from napari_aam.viewer.controllers.measurement_editing import Measuring
from napari_aam.viewer.controllers.outlining import Outlining
from napari_aam.viewer.controllers.searching import Searching
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.gestures import REACH, await_click, follow_drag
from napari_aam.viewer.layers.scale_bar import ScaleBar


class Mouse:
    def __init__(
        self,
        canvas: NapariCanvas,
        outlining: Outlining,
        dragging: Dragging,
        searching: Searching,
        measuring: Measuring,
        scale_bar: ScaleBar,
    ) -> None:
        self.canvas, self.editing, self.session = canvas, outlining.editing, canvas.session
        self.outlining, self.dragging, self.searching = outlining, dragging, searching
        self.measuring, self.scale_bar = measuring, scale_bar
        canvas.listen_to_mouse(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        plane, active = self.session.plane, viewer.layers.selection.active
        if event.button != 1 or not self.canvas.shows_planes or self.canvas.image_layer is None:
            return
        if active is self.canvas.existing("drawing") and getattr(active, "mode", "").startswith("add_poly"):
            # napari puts a vertex where it last saw the mouse move, and it misses moves when it is busy.
            for on_move in active.mouse_move_callbacks:
                on_move(active, event)
        if plane is None or plane.key != self.session.wanted:
            return
        if getattr(active, "mode", "pan_zoom") != "pan_zoom":
            if plane.pixels is not None and active is self.canvas.existing("points"):
                self.searching.hold()  # napari's own tool moves the points
            return
        start = self.canvas.to_pixels(event.position)
        if self.editing.tool == "box":
            yield from self._drag_box(event, start)
        elif self.editing.tool == "scale bar":
            yield from self.scale_bar.drag(event, start)
        elif self.editing.tool == "adjust" and (held := self._point_at(start)):
            yield from self._drag_point(event, start, *held)
        elif (yield from await_click(event)):
            self._click(start)

    def _point_at(self, position: np.ndarray) -> tuple[int, int] | None:
        """The selected object's number and its point there. Only that object's points are drawn."""
        layer, shape = self.canvas.existing("points"), self.editing.specimen.shape
        if layer is None or not layer.visible or not len(layer.data) or not shape.present.any():
            return None
        point = nearest_point(shape.points, position)
        near = np.linalg.norm(shape.points[point] - position) <= REACH * self.canvas.screen_pixel
        return (self.editing.active, point) if near else None

    def _drag_point(self, event: Any, start: np.ndarray, number: int, point: int) -> Iterator[None]:
        editing, plane = self.editing, self.session.plane
        self.searching.hold()
        editing.select(number, point)
        specimens = list(editing.specimens)
        held = specimens[number]

        def move() -> None:
            if self.session.plane is plane:
                self.searching.stop()
                position = held.shape.points[point] + self.canvas.to_pixels(event.position) - start
                specimens[number] = self.dragging.dragged(held, point, position)
                editing.dragged.emit(specimens)

        if (yield from follow_drag(event, move)) and self.session.plane is plane:
            self.session.attempt(self.dragging.drop, specimens[number])
            editing.changed.emit()  # to redraw, even if the point came back to where it was

    def _drag_box(self, event: Any, start: np.ndarray) -> Iterator[None]:
        def draw() -> None:
            self.canvas.draw_lines("search", lines.box_lines(start, self.canvas.to_pixels(event.position)))

        yield from follow_drag(event, draw)
        self.canvas.draw_lines("search", lines.NO_LINES)
        corners = np.sort([start, self.canvas.to_pixels(event.position)], axis=0)
        if np.ptp(corners, axis=0).min() > REACH * self.canvas.screen_pixel:
            self.session.attempt(lambda: self.searching.search(within=tuple(corners.ravel().tolist())))

    def _click(self, position: np.ndarray) -> None:
        attempt, tool = self.session.attempt, self.editing.tool
        if tool == "click":
            attempt(lambda: self.searching.search(near=tuple(position.tolist())))
        elif tool == "measure":
            attempt(self.measuring.click, position)
        elif tool == "anchor":
            attempt(self.outlining.anchor, position)
        elif tool == "adjust":
            attempt(self._pick, shapely.Point(position))

    def _pick(self, place: shapely.Point) -> None:
        """A click on another object selects it, and one on a candidate searches on from there."""
        reach, editing = REACH * self.canvas.screen_pixel, self.editing
        number = object_at([specimen.shape for specimen in editing.specimens], place, reach)
        candidates = [candidate.shape for candidate in self.searching.replay.visible_candidates]
        gaps = [shapely.distance(place, _traces(shape)) for shape in candidates]
        if number is not None and number != editing.active:
            editing.select(number)
        elif gaps and min(gaps) <= reach:
            self.searching.search(start=candidates[int(np.argmin(gaps))])
        elif editing.point is not None:
            editing.select(editing.active)


def _traces(shape: Any) -> shapely.Geometry:
    parts = [*shapely.linestrings(shape.segments()), *shapely.points(shape.points[shape.lone])]
    return shapely.GeometryCollection(parts)
