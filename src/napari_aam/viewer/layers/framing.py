"""Keeps the object in view from one image of a folder to the next, so that none is accepted unseen."""

import numpy as np

from napari_aam.viewer.layers.canvas import NapariCanvas

ROOM = 0.85  # of the view, the most that an object fills once it has been brought in


class Framing:
    """A view of the whole image stays one. A closer view keeps its zoom, if the object fits."""

    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self._corners: np.ndarray | None = None  # of the last image, in the world
        self._is_waiting = False  # for this image's first shapes; after those, the view is the user's
        self.session.opened.connect(self._forget)
        self.session.shown.connect(self._on_shown, priority=-2)
        self.session.edited.connect(self._on_edit)

    def _forget(self) -> None:
        self._corners = None

    def _on_shown(self) -> None:
        layer, self._is_waiting = self.canvas.image_layer, False
        if layer is None or layer is not self.canvas.existing("image"):
            return  # the view of the user's own layers is theirs
        before, corners = self._corners, self._in_world([(0, 0), np.subtract(layer.data.shape[:2], 1)])
        self._corners = corners
        centre = self.canvas.camera.center[-2:]
        if before is None or self._shows(before) or (centre > corners[1]).any():
            if before is None or not np.array_equal(before, corners):
                self._look_at(corners, self._zoom_to_fit(corners, 0.95))
        else:
            self._is_waiting = True
            self._show_objects()

    def _on_edit(self) -> None:
        if self._is_waiting and self.session.entry.status == "proposed":
            self._show_objects()

    def _show_objects(self) -> None:
        shapes = self.session.entry.shapes
        points = np.concatenate([np.empty((0, 2)), *(shape.points[shape.present] for shape in shapes)])
        if len(points) and self.canvas.image_layer is not None and self._corners is not None:
            self._is_waiting = False
            box = self._in_world([points.min(axis=0), points.max(axis=0)]).clip(*self._corners)
            if not self._shows(box):
                self._look_at(box, min(self.canvas.camera.zoom, self._zoom_to_fit(box, ROOM)))

    def _in_world(self, corners: list) -> np.ndarray:
        assert self.canvas.image_layer is not None
        return np.sort([self.canvas.image_layer.data_to_world(corner) for corner in corners], axis=0)

    def _shows(self, box: np.ndarray) -> bool:
        camera = self.canvas.camera
        return bool(
            (2 * camera.zoom * np.abs(box - camera.center[-2:]) <= self.canvas.viewer.canvas.size).all()
        )

    def _zoom_to_fit(self, box: np.ndarray, share: float) -> float:
        return float(share * np.min(self.canvas.viewer.canvas.size / np.maximum(box[1] - box[0], 1)))

    def _look_at(self, box: np.ndarray, zoom: float) -> None:
        self.canvas.camera.center, self.canvas.camera.zoom = tuple(box.mean(axis=0)), zoom
