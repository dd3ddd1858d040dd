"""Shows the project's shapes in layers, and hands edits made with napari's own tools back to it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.project import drawing
from napari_aam.project.entry import Key, Specimen
from napari_aam.viewer.controllers.dragging import Dragging
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.canvas import assign
from napari_aam.viewer.layers.drawing_layer import DrawingLayer

STATUS_COLOURS = {
    "empty": "#ffd633",
    "proposed": "#ff9933",
    "edited": "#ffd633",
    "held": "#ff9933",
    "accepted": "#4ddb6b",
}
PINNED, SELECTED, DARK_INK = "#ff3355", "#ffffff", "#0b2fa8"
NO_POINTS = np.empty((0, 2), int)
LABEL_OFFSET = (-11, 11)  # screen pixels


class AnnotationLayers:
    def __init__(self, paths: DrawingLayer, dragging: Dragging) -> None:
        self.paths, self.dragging, self.outlining = paths, dragging, paths.outlining
        self.canvas, self.editing, self.session = paths.canvas, paths.editing, paths.canvas.session
        self.show_numbers, self.show_mesh = False, False
        self._owners = NO_POINTS  # the object and the point of each row of the Points layer
        self._key: Key | None = None  # whose shapes the layers hold
        self._look: tuple = ()  # what the points were last styled with
        # napari is still at work when it reports an edit, so the layers are rewritten a moment later.
        self.timer = self.session.jobs.delayed(self._redraw)
        for signal in (self.editing.changed, self.canvas.zoomed):
            signal.connect(self.redraw_soon)
        self.editing.dragged.connect(self.draw)
        self.session.setting_changed.connect(self._on_setting)
        self.session.shown.connect(lambda: self.session.jobs.call(self._redraw), priority=-1)
        self.canvas.created.connect(self._on_created)

    def redraw_soon(self) -> None:
        self.timer.start()

    def set(self, name: str, value: bool) -> None:
        setattr(self, name, value)
        self.redraw_soon()

    def draw(self, specimens: Sequence[Specimen]) -> None:
        """Points and lines only, which is all that a drag changes."""
        shapes = [specimen.shape for specimen in specimens]
        points = np.concatenate([np.empty((0, 2)), *(shape.points[shape.present] for shape in shapes)])
        arrows = lines.start_arrows(shapes, 14 * self.canvas.screen_pixel)
        with self.canvas.writing():
            self.canvas.draw_lines("outline", np.concatenate([lines.path_lines(shapes), arrows]))
            layer = self.canvas.layer("points")
            if not np.array_equal(layer.data, points):
                layer.data = points

    def _on_setting(self, name: str) -> None:
        if name == "train" and self.show_mesh:
            self.redraw_soon()

    def _redraw(self) -> None:
        self.timer.stop()
        plane = self.session.plane
        if self.editing.has_unfinished_path or (
            self.canvas.image_layer is None and self.canvas.existing("points") is None
        ):
            return
        is_shown = plane is not None and plane.pixels is not None and not self.editing.is_hidden
        specimens = self.editing.specimens if is_shown else ()
        self._key = plane.key if plane else None
        self._owners = self.editing.shown_points() if is_shown else NO_POINTS
        self.draw(specimens)
        with self.canvas.writing():
            self._style(specimens)
            self.paths.show(self.editing.specimen if specimens else drawing.BLANK)
        self.canvas.draw_lines("mesh", self._mesh(specimens) if self.show_mesh else lines.NO_LINES)

    def _style(self, specimens: Sequence[Specimen]) -> None:
        colour = STATUS_COLOURS[self.session.entry.status]
        labels, colours = [], []
        is_bright = self._is_bright_under(self.canvas.layer("points").data)
        for number, specimen in enumerate(specimens):
            marked = _marked_points(specimen, self.editing.reference if specimen.drawn else None)
            selected = self.editing.point if number == self.editing.active else None
            for index in np.flatnonzero(specimen.shape.present).tolist():
                numbered = self.show_numbers or index == selected
                labels.append(marked.get(index, str(index + 1) if numbered else ""))
                colours.append(
                    PINNED if index in specimen.pins else SELECTED if index == selected else colour
                )
        points, outline, pixel = (
            self.canvas.layer("points"),
            self.canvas.existing("outline"),
            self.canvas.screen_pixel,
        )
        look = (points, outline, outline and len(outline.data), labels, colours, pixel, is_bright)
        if look == self._look:
            return
        self._look = look
        if outline is not None and len(outline.data):
            outline.edge_color = colour
        points.selected_data = set()
        if colours:
            points.face_color = colours
            assign(points, size=np.full(len(colours), 7 * pixel))
        text = {
            "string": {"array": labels, "default": ""},
            "size": 9,
            "color": {"array": [DARK_INK if bright else colour for bright in is_bright], "default": colour},
            "visible": any(labels),
        }
        points.text = text | {"translation": np.multiply(LABEL_OFFSET, pixel)}

    def _is_bright_under(self, points: np.ndarray) -> list[bool]:
        """Where these points' labels lie on pixels too bright for light ink."""
        plane = self.session.plane
        if plane is None or plane.pixels is None or not len(points):
            return []
        around = np.add(LABEL_OFFSET, [(-4, -4), (-4, 4), (0, 0), (4, -4), (4, 4)])
        places = (points[:, None] + around * self.canvas.screen_pixel).reshape(-1, 2)
        rows, columns = places.clip(0, np.subtract(plane.pixels.shape[:2], 1)).astype(int).T
        under = plane.pixels[rows, columns].reshape(len(points), -1).mean(axis=1)
        return (under > np.interp(0.6, (0, 1), plane.limits)).tolist()

    def _mesh(self, specimens: Sequence[Specimen]) -> np.ndarray:
        from napari_aam.engine.geometry.mesh import build_mesh  # SciPy is slow to import

        settings, parts = self.session.need_project().train_settings, [lines.NO_LINES]
        for specimen in specimens:
            with suppress(AamError):  # too few points so far
                mesh = build_mesh(specimen.shape, settings.region, settings.region_width)
                parts.append(lines.mesh_lines(mesh.points, mesh.triangles))
        return np.concatenate(parts)

    # Edits made with napari's tools

    def _on_created(self, role: str, layer: Any) -> None:
        if role in ("points", "drawing"):
            read = self._read_points if role == "points" else self.paths.read
            layer.events.data.connect(lambda event: self._on_data(read, layer, event))

    def _on_data(self, read: Any, layer: Any, event: Any) -> None:
        action, plane = str(event.action), self.session.plane
        if self.canvas.is_writing or plane is None or plane.key != self._key or plane.pixels is None:
            return
        if layer is self.canvas.existing("drawing") and action in ("adding", "added"):
            self.editing.has_unfinished_path = action == "adding"
        if action.endswith("ed") and not self.editing.has_unfinished_path:
            if self.canvas.shows_planes:
                self.session.attempt(read, layer, action, event.data_indices)
            else:
                self.paths.forget()
            self._look = ()
            self.redraw_soon()

    def _read_points(self, layer: Any, action: str, rows: Sequence[int]) -> None:
        editing = self.editing
        if action == "added":
            self.outlining.place_landmark(layer.data[-1])
            return
        if action == "changed" and len(layer.data) != len(self._owners):
            return
        owners = self._owners[list(rows)]
        for number in sorted(set(owners[:, 0].tolist()), reverse=True):
            indices = owners[owners[:, 0] == number, 1].tolist()
            if action == "removed":
                self.outlining.remove_points(number, indices)
                continue
            editing.select(number)
            specimen = editing.specimen
            for index, position in zip(indices, layer.data[list(rows)][owners[:, 0] == number], strict=True):
                if not np.allclose(position, editing.specimen.shape.points[index]):
                    specimen = self.dragging.dragged(specimen, index, position)
            if specimen.pins:
                self.dragging.drop(specimen)


def _marked_points(specimen: Specimen, reference: Any) -> dict[int, str]:
    """The labels that always show: lone landmarks and anchors, numbered as in the template."""
    shape = specimen.shape
    lone = shape.lone.tolist()
    numbers = reference.lone.tolist() if reference is not None and len(lone) <= len(reference.lone) else lone
    marked = {index: str(number + 1) for index, number in zip(lone, numbers, strict=False)}
    for point, *position in specimen.anchors:
        marked[drawing.nearest_point(shape.points, position)] = f"={point + 1}"
    return marked
