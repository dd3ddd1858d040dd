"""Manual texture weighting: the user paints, on one accepted image, the pixels that should count less."""

from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.project.learning import Weights, set_weights, weights_of
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.layers.canvas import NapariCanvas


class WeightPainting:
    """The Labels layer exists only while the tool is in hand. Each stroke is saved with the project."""

    def __init__(self, canvas: NapariCanvas, editing: Editing) -> None:
        self.canvas, self.editing, self.session = canvas, editing, editing.session
        self.weight = 0.0
        self._is_saving = False
        editing.changed.connect(self._put_away)
        self.session.setting_changed.connect(self._on_setting)

    def start(self) -> None:
        project, (key, _) = self.session.need_project(), self.session.need_image()
        saved = weights_of(project)
        if saved and saved.key != key and saved.key in project.accepted():
            self.session.go_to(saved.key)
            raise AamError(f"The weights are painted on {saved.key}. Press again to go on there.")
        if key not in project.accepted():
            raise AamError("Weights are painted on an accepted image. Open one first.")
        self.editing.use("weights")
        self.weight = saved.weight if saved else self.weight
        layer = self.canvas.layer("weights")
        self._load()
        layer.events.paint.connect(self._save)
        layer.brush_size, layer.mode = max(3, round(diagonal(project[key].shapes[0].points) / 16)), "paint"
        self.canvas.activate(layer)

    def set_weight(self, weight: float) -> None:
        self.weight = weight
        if self.session.project and (saved := weights_of(self.session.project)):
            set_weights(self.session.project, Weights(saved.key, saved.painted, weight))

    def clear(self) -> None:
        set_weights(self.session.need_project(), None)

    def _load(self) -> None:
        saved, (key, pixels) = weights_of(self.session.need_project()), self.session.need_image()
        painted = saved.painted if saved and saved.key == key else np.zeros(pixels.shape[:2])
        self.canvas.layer("weights").data = painted.astype(np.uint8)

    def _save(self, event: Any) -> None:
        weights = Weights(self.session.need_image()[0], self.canvas.layer("weights").data > 0, self.weight)
        self._is_saving = True
        self.session.attempt(set_weights, self.session.need_project(), weights)
        self._is_saving = False

    def _on_setting(self, name: str) -> None:
        if name == "weights" and self.editing.tool == "weights" and not self._is_saving:
            self._load()

    def _put_away(self) -> None:
        if self.editing.tool != "weights":
            self.canvas.remove("weights")
