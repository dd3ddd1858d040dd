"""The Shapes layer in which paths are clicked, and edited with napari's own tools until they are accepted."""

from typing import Any

from napari_aam.project import drawing
from napari_aam.project.entry import Specimen
from napari_aam.viewer.controllers.editing import PATH_TOOLS
from napari_aam.viewer.controllers.outlining import Outlining
from napari_aam.viewer.layers import unfinished_path
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import from_layer_data, path_layer_data
from napari_aam.viewer.layers.updating import assign

_MODES = {"outline": "add_polygon", "hole": "add_polygon", "open path": "add_polyline", "landmarks": "add"}


class DrawingLayer:
    def __init__(self, canvas: NapariCanvas, outlining: Outlining) -> None:
        self.canvas, self.outlining, self.editing = canvas, outlining, outlining.editing
        self._tool = ""  # the one that napari's layers were last set up for
        self._contents: Any = None
        canvas.session.leaving.connect(self._finish_path)
        canvas.created.connect(self._on_created)
        self.editing.click_undone.connect(self._take_back_click)

    def show(self, specimen: Specimen) -> None:
        """Hold the specimen's paths if they are still as clicked, and set the layers' modes for the tool."""
        self._fill(specimen)
        self._set_modes()

    def forget(self) -> None:
        """The layer no longer holds what it was given, so the next `show` fills it again."""
        self._contents = None

    def read(self, layer: Any, action: str, _: Any) -> None:
        """Hand the paths that the user added, changed or removed to the project."""
        known = len(self._contents[1]) if action == "added" else 0
        features = {} if action == "added" else layer.features
        shown = (layer.data[known:], {"shape_type": layer.shape_type[known:], "features": features}, "shapes")
        strokes = [stroke for shape in from_layer_data([shown]) for stroke in drawing.strokes_of(shape)]
        if action == "added" and strokes:
            self.outlining.add_strokes(strokes)
        elif action != "added" and self.editing.specimen.drawn and self._contents[1]:
            self.editing.store(drawing.redrawn(self.editing.specimen, strokes))

    def _fill(self, specimen: Specimen) -> None:
        shapes = [specimen.shape] if specimen.drawn and specimen.shape.paths else []
        if not shapes and self.canvas.existing("drawing") is None and self.editing.tool not in PATH_TOOLS:
            return
        layer, (data, attributes, _) = self.canvas.layer("drawing"), path_layer_data(shapes, "")
        width = 1.6 * self.canvas.screen_pixel
        contents = (layer, [corners.tolist() for corners in data], [shape.paths for shape in shapes], width)
        if contents != self._contents or len(layer.data) != len(data):
            self._contents = contents
            layer.selected_data = set()
            layer.data = []
            layer.current_edge_width = width
            if data:
                layer.add(data, shape_type=attributes["shape_type"], edge_width=width)
                layer.features = attributes["features"]

    def _set_modes(self) -> None:
        tool, before, self._tool = self.editing.tool, self._tool, self.editing.tool
        if tool in (before, "weights"):
            return
        wanted = self.canvas.layer("drawing" if tool in PATH_TOOLS else "points")
        assign(wanted, visible=True)  # first, since it resets the mode
        for layer in filter(None, map(self.canvas.existing, ("drawing", "points"))):
            layer.mode = _MODES.get(tool, "pan_zoom") if layer is wanted else "pan_zoom"
        self.canvas.activate(wanted)

    def _on_created(self, role: str) -> None:
        if role in ("points", "drawing"):
            self._tool = ""

    def _finish_path(self) -> None:
        """An outline that is still being clicked is kept when the user moves on."""
        if self.editing.has_unfinished_path and (layer := self.canvas.existing("drawing")) is not None:
            unfinished_path.finish(layer)
            self._tool = ""
        self.editing.has_unfinished_path = False

    def _take_back_click(self) -> None:
        unfinished_path.take_back_click(self.canvas.layer("drawing"))
