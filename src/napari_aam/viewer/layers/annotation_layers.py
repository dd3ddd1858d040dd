"""Shows the project's shapes in layers, and hands edits made with napari's own tools back to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.project import drawing
from napari_aam.project.entry import Key, Specimen
from napari_aam.viewer.controllers.editing import PATH_TOOLS, Editing
from napari_aam.viewer.controllers.jobs import timer
from napari_aam.viewer.layers import lines, unfinished_path
from napari_aam.viewer.layers.canvas import Canvas, assign
from napari_aam.viewer.layers.layer_data import from_layer_data, path_layer_data

STATUS_COLOURS = {"empty": "#ffd633", "proposed": "#ff9933", "edited": "#ffd633", "accepted": "#4ddb6b"}
PINNED, SELECTED, DARK_INK = "#ff3355", "#ffffff", "#0b2fa8"
LABEL_OFFSET = (-11, 11)  # screen pixels
_MODES = {"outline": "add_polygon", "hole": "add_polygon", "open path": "add_polyline", "landmarks": "add"}


class AnnotationLayers:
    def __init__(self, canvas: Canvas, editing: Editing) -> None:
        self.canvas, self.editing, self.session = canvas, editing, editing.session
        self.show_numbers, self.show_mesh, self.is_hidden = False, False, False
        self.owners = np.empty((0, 2), int)  # the object and the point of each row of the Points layer
        self._key: Key | None = None  # whose shapes the layers hold
        self._tool = ""
        self._mirrored: Any = None
        self._look: tuple = ()
        self._is_writing = self._is_drawing = False
        # napari is still at work when it reports an edit, so the layers are rewritten a moment later.
        self.timer = timer(self._redraw_or_report)
        for signal in (editing.changed, canvas.zoomed):
            signal.connect(self.redraw_soon)
        self.session.edited.connect(self._on_edit)
        self.session.shown.connect(self._redraw_or_report, priority=-1)
        self.session.leaving.connect(self._finish_drawing)
        canvas.created.connect(self._on_created)
        editing.take_back_click = self._take_back_click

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
        with self.writing():
            self.canvas.draw_lines("outline", np.concatenate([lines.path_lines(shapes), arrows]))
            layer = self.canvas.layer("points")
            if not np.array_equal(layer.data, points):
                layer.data = points

    def _on_edit(self, keys: list) -> None:
        if "train" in keys and self.show_mesh:
            self.redraw_soon()

    def _redraw_or_report(self) -> None:
        try:
            self._redraw()
        except AamError as error:
            self.session.report(error)

    def _redraw(self) -> None:
        self.timer.stop()
        plane = self.session.plane
        if self._is_drawing or (self.canvas.image_layer is None and self.canvas.existing("points") is None):
            return
        is_shown = plane is not None and plane.pixels is not None and not self.is_hidden
        specimens = self.editing.specimens if is_shown else ()
        self._key = plane.key if plane else None
        owners = [(n, i) for n, one in enumerate(specimens) for i in np.flatnonzero(one.shape.present)]
        self.owners = np.array(owners, int).reshape(-1, 2)
        self.draw(specimens)
        with self.writing():
            self._style(specimens)
            self._mirror(self.editing.specimen if specimens else drawing.BLANK)
            self._hand_over_tool()
        self.canvas.draw_lines("mesh", self._mesh(specimens) if self.show_mesh else lines.NO_LINES)

    def _style(self, specimens: Sequence[Specimen]) -> None:
        colour = STATUS_COLOURS[self.session.entry.status]
        labels, colours = [], []
        is_bright = self._is_bright_under(self.canvas.layer("points").data)
        for number, specimen in enumerate(specimens):
            marked = _marked_points(specimen, self.editing.template if specimen.drawn else None)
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

    def _mirror(self, specimen: Specimen) -> None:
        """The Shapes layer holds the active object's paths while they are a drawing."""
        shapes = [specimen.shape] if specimen.drawn and specimen.shape.paths else []
        if not shapes and self.canvas.existing("drawing") is None and self.editing.tool not in PATH_TOOLS:
            return
        layer, (data, attributes, _) = self.canvas.layer("drawing"), path_layer_data(shapes, "")
        width = 1.6 * self.canvas.screen_pixel
        mirrored = (layer, [corners.tolist() for corners in data], [shape.paths for shape in shapes], width)
        if mirrored != self._mirrored or len(layer.data) != len(data):
            self._mirrored = mirrored
            layer.selected_data = set()
            layer.data = []
            layer.current_edge_width = width
            if data:
                layer.add(data, shape_type=attributes["shape_type"], edge_width=width)
                layer.features = attributes["features"]

    def _hand_over_tool(self) -> None:
        tool, before = self.editing.tool, self._tool
        if tool == before or tool == "weights":
            self._tool = tool
            return
        self._tool = tool
        wanted = self.canvas.layer("drawing" if tool in PATH_TOOLS else "points")
        assign(wanted, visible=True)  # first, since it resets the mode
        for layer in filter(None, map(self.canvas.existing, ("drawing", "points"))):
            layer.mode = _MODES.get(tool, "pan_zoom") if layer is wanted else "pan_zoom"
        self.canvas.activate(wanted)

    def _mesh(self, specimens: Sequence[Specimen]) -> np.ndarray:
        from napari_aam.engine.geometry.mesh import build_mesh  # SciPy is slow to import

        settings, parts = self.session.need_project().train_settings, [lines.NO_LINES]
        for specimen in specimens:
            with suppress(AamError):  # too few points so far
                mesh = build_mesh(specimen.shape, settings.region, settings.region_width)
                parts.append(lines.mesh_lines(mesh.points, mesh.triangles))
        return np.concatenate(parts)

    # Edits made with napari's tools

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What the layers report meanwhile is not the user's doing."""
        before, self._is_writing = self._is_writing, True
        try:
            yield
        finally:
            self._is_writing = before

    def _on_created(self, role: str, layer: Any) -> None:
        if role in ("points", "drawing"):
            self._tool = ""
            read = self._read_points if role == "points" else self._read_drawing
            layer.events.data.connect(lambda event: self._on_data(read, layer, event))

    def _on_data(self, read: Any, layer: Any, event: Any) -> None:
        action, plane = str(event.action), self.session.plane
        if self._is_writing or plane is None or plane.key != self._key or plane.pixels is None:
            return
        if layer is self.canvas.existing("drawing") and action in ("adding", "added"):
            self._is_drawing = action == "adding"
        if action.endswith("ed") and not self._is_drawing:
            if self.canvas.shows_planes:
                self.session.attempt(read, layer, action, event.data_indices)
            else:
                self._mirrored = None
            self._look = ()
            self.redraw_soon()

    def _finish_drawing(self) -> None:
        """An outline that is still being clicked is kept when the user moves on."""
        if self._is_drawing and (layer := self.canvas.existing("drawing")) is not None:
            unfinished_path.finish(layer)
            self._tool = ""
        self._is_drawing = False

    def _take_back_click(self) -> bool:
        if was_drawing := self._is_drawing:
            unfinished_path.take_back_click(self.canvas.layer("drawing"))
        return was_drawing

    def _read_drawing(self, layer: Any, action: str, _: Any) -> None:
        known = len(self._mirrored[1]) if action == "added" else 0
        features = {} if action == "added" else layer.features
        shown = (layer.data[known:], {"shape_type": layer.shape_type[known:], "features": features}, "shapes")
        strokes = [stroke for shape in from_layer_data([shown]) for stroke in drawing.strokes_of(shape)]
        if action == "added" and strokes:
            self.editing.add_strokes(strokes)
        elif action != "added" and self.editing.specimen.drawn and self._mirrored[1]:
            self.editing.store(drawing.redrawn(self.editing.specimen, strokes))

    def _read_points(self, layer: Any, action: str, rows: Sequence[int]) -> None:
        editing = self.editing
        if action == "added":
            editing.place_landmark(layer.data[-1])
            return
        if action == "changed" and len(layer.data) != len(self.owners):
            return
        owners = self.owners[list(rows)]
        for number in sorted(set(owners[:, 0].tolist()), reverse=True):
            indices = owners[owners[:, 0] == number, 1].tolist()
            if action == "removed":
                editing.remove_points(number, indices)
                continue
            editing.select(number)
            specimen = editing.specimen
            for index, position in zip(indices, layer.data[list(rows)][owners[:, 0] == number], strict=True):
                if not np.allclose(position, editing.specimen.shape.points[index]):
                    specimen = editing.dragged(specimen, index, position)
            if specimen.pins:
                editing.drop(specimen)


def _marked_points(specimen: Specimen, template: Any) -> dict[int, str]:
    """The labels that always show: lone landmarks and anchors, numbered as in the template."""
    shape = specimen.shape
    lone = shape.lone.tolist()
    numbers = template.lone.tolist() if template is not None and len(lone) <= len(template.lone) else lone
    marked = {index: str(number + 1) for index, number in zip(lone, numbers, strict=False)}
    for point, *position in specimen.anchors:
        marked[drawing.nearest_point(shape.points, position)] = f"={point + 1}"
    return marked
