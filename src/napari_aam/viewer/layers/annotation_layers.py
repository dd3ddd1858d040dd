"""Shows the project's shapes in layers, and hands edits made with napari's own tools back to it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.engine.settings import TrainSettings
from napari_aam.project import drawing
from napari_aam.project.entry import Key, Specimen
from napari_aam.viewer.controllers.dragging import Dragging
from napari_aam.viewer.layers import annotation_style as style
from napari_aam.viewer.layers import lines
from napari_aam.viewer.layers.drawing_layer import DrawingLayer
from napari_aam.viewer.layers.updating import forget_look

SMALLEST_POINT, POINT_SIZE, ARROW_SIZE = 4, 7, 14  # screen pixels
LABEL_SIZE = 9, 6  # screen pixels: the width of a number's dark disc, and what each character adds


class AnnotationLayers:
    def __init__(self, paths: DrawingLayer, dragging: Dragging) -> None:
        self.paths, self.dragging, self.outlining = paths, dragging, paths.outlining
        self.canvas, self.editing, self.session = paths.canvas, paths.editing, paths.canvas.session
        self.show_numbers, self.show_mesh = False, False
        self._key: Key | None = None  # whose shapes the layers hold
        self._rows: list[int] = []  # the selected object's point in each row of the Points layer
        self._others: tuple[object, list[Shape], np.ndarray] = None, [], lines.NO_LINES
        self._meshing = self.session.job()
        # napari is still at work when it reports an edit, so the layers are rewritten a moment later.
        self.timer = self.session.jobs.delayed(self._redraw, self.editing.changed, self.canvas.zoomed)
        self.editing.dragged.connect(lambda specimens: self.draw(specimens, is_dragged=True))
        self.session.setting_changed.connect(self._on_setting)
        self.session.shown.connect(lambda: self.session.jobs.call(self._redraw), priority=-1)
        self.canvas.created.connect(self._on_created)

    def redraw_soon(self) -> None:
        self.timer.start()

    def set(self, name: str, value: bool) -> None:
        setattr(self, name, value)
        self.redraw_soon()

    def draw(self, specimens: Sequence[Specimen], is_dragged: bool = False) -> None:
        """The selected object with its points. The others are thin lines, with rings for landmarks.

        A dragged object goes without its dark edge and numbers, which halves the layers to redraw.
        """
        editing, pixel = self.editing, self.canvas.screen_pixel
        specimen = specimens[editing.active] if editing.active < len(specimens) else drawing.BLANK
        shape, colour = specimen.shape, style.STATUS_COLOURS[self.session.entry.status]
        arrow = min(ARROW_SIZE * pixel, diagonal(shape.points) / 8) if shape.present.any() else 0
        outline = np.concatenate([lines.path_lines([shape]), lines.start_arrows([shape], arrow)])
        others = self._other_lines([one.shape for one in specimens if one is not specimen], 2.5 * pixel)
        selected = style.path_lines(shape, style.selected_path(editing, specimen))
        edged = [others] if is_dragged else [others, outline, selected]
        shades = style.repeated([style.SHADOW, style.SHADOW, style.HIGHLIGHT][: len(edged)], edged)
        inks = style.repeated(
            [colour, style.HIGHLIGHT if is_dragged else style.SELECTED], [outline, selected]
        )
        self._rows = np.flatnonzero(shape.present).tolist()
        with self.canvas.writing():
            self.canvas.draw("shadow", np.concatenate(edged), edge_color=shades)
            self.canvas.draw("others", others, edge_color=colour)
            self.canvas.draw("outline", np.concatenate([outline, selected]), edge_color=inks)
            self.canvas.layer("points")  # which holds the keys and the landmark tool, even while empty
            colours = style.point_colours(editing, specimen)
            self.canvas.draw(
                "points", shape.points[self._rows], face_color=colours, size=_point_size(shape, pixel)
            )
            if is_dragged:
                self.canvas.draw("numbers", np.empty((0, 2)))
            else:
                self._draw_numbers(specimens, specimen)

    def _other_lines(self, shapes: list[Shape], mark: float) -> np.ndarray:
        """Kept, so that a drag costs the same among hundreds of objects."""
        if (state := (mark, [id(shape) for shape in shapes])) != self._others[0]:
            self._others = state, shapes, lines.shape_lines(shapes, mark)  # the shapes keep their ids in use
        return self._others[2]

    def _draw_numbers(self, specimens: Sequence[Specimen], selected: Specimen) -> None:
        """Light text on dark discs, which reads on any image."""
        pixel, points = self.canvas.screen_pixel, selected.shape.points
        offset, always = np.multiply(style.LABEL_OFFSET, pixel), style.point_labels(self.editing, selected)
        objects = style.object_labels([specimen.shape for specimen in specimens], self.editing.active)
        labels = [(points[index] + offset, text) for index, text in sorted(always.items())]
        labels += [(place + offset * (1, 0), text) for place, text in objects]
        if self.show_numbers:
            labels += [
                (points[index] + offset, str(index + 1)) for index in self._rows if index not in always
            ]
        places = np.reshape([place for place, _ in labels], (-1, 2))
        widths = np.array([LABEL_SIZE[0] + LABEL_SIZE[1] * len(text) for _, text in labels]) * pixel
        shown = style.uncrowded(places, widths, len(always) + bool(objects))
        text = {
            "string": {"array": [labels[n][1] for n in shown], "default": ""},
            "size": 8,
            "color": "white",
        }
        self.canvas.draw("numbers", places[shown], size=widths[shown], text=text)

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
        self.draw(specimens)
        with self.canvas.writing():
            self.paths.show(self.editing.specimen if specimens else drawing.BLANK)
        self._meshing.cancel()
        self.canvas.draw_lines("mesh", lines.NO_LINES)
        if self.show_mesh and specimens:
            settings = self.session.need_project().train_settings
            self._meshing.start(
                partial(_mesh_lines, specimens, settings), partial(self.canvas.draw_lines, "mesh")
            )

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
            forget_look(layer)
            self.redraw_soon()

    def _read_points(self, layer: Any, action: str, rows: Sequence[int]) -> None:
        editing = self.editing
        if action == "added":
            self.outlining.place_landmark(layer.data[-1])
            return
        if action == "removed":
            self.outlining.remove_points(editing.active, [self._rows[row] for row in rows])
        elif len(layer.data) == len(self._rows):
            specimen = before = editing.specimen
            for row in rows:
                if not np.allclose(layer.data[row], before.shape.points[self._rows[row]]):
                    specimen = self.dragging.dragged(specimen, self._rows[row], layer.data[row])
            if specimen is not before:
                self.dragging.drop(specimen)


def _point_size(shape: Shape, pixel: float) -> float:
    """Points that lie close together are drawn smaller, so that they leave the image's edge in sight."""
    gaps = np.linalg.norm(lines.path_lines([shape])[:, 1], axis=1) / pixel
    return pixel * (round(np.clip(np.median(gaps), SMALLEST_POINT, POINT_SIZE)) if len(gaps) else POINT_SIZE)


def _mesh_lines(specimens: Sequence[Specimen], settings: TrainSettings, progress: Progress) -> np.ndarray:
    from napari_aam.engine.geometry.mesh import build_mesh  # SciPy is slow to import

    parts = [lines.NO_LINES]
    for done, specimen in enumerate(specimens):
        progress(done, len(specimens), "")
        with suppress(AamError):  # too few points so far
            mesh = build_mesh(specimen.shape, settings.region, settings.region_width)
            parts.append(lines.mesh_lines(mesh.points, mesh.triangles))
    return np.concatenate(parts)
