"""The dock's keys."""

from collections.abc import Callable
from typing import Any

from napari_aam.viewer.controllers.outlining import Outlining
from napari_aam.viewer.controllers.plane_searching import PlaneSearching
from napari_aam.viewer.controllers.volume_editing import VolumeEditing
from napari_aam.viewer.layers.canvas import NapariCanvas


class Keys:
    """They are bound to our layers as well as the viewer, since the selected layer's own keys would win."""

    def __init__(
        self, canvas: NapariCanvas, outlining: Outlining, volumes: VolumeEditing, searching: PlaneSearching
    ) -> None:
        editing = outlining.editing
        self.session = session = editing.session
        self.actions: dict[str, Callable[[], Any]] = {
            "Y": lambda: (volumes if session.are_volumes else editing).accept(),
            "N": lambda: session.step(1),
            "B": lambda: session.step(-1),
            "PageDown": lambda: session.step(1),
            "PageUp": lambda: session.step(-1),
            "M": lambda: (volumes if session.are_volumes else outlining).mark_missing(),
            "O": searching.use_alternative,
            "Escape": lambda: editing.use("adjust"),
            "Control-Z": editing.undo,
            "Control-Shift-Z": lambda: editing.undo(redo=True),
        }
        self._canvas = canvas
        self._image: Any = None
        self._bind(canvas.viewer)
        canvas.created.connect(lambda _, layer: self._bind(layer))
        session.shown.connect(self._follow_image)
        session.closed.connect(self._close)

    def _close(self) -> None:
        self._bind(self._canvas.viewer, False)
        self._bind(self._image, False)

    def _follow_image(self) -> None:
        if self._canvas.image_layer is not self._image:
            self._bind(self._image, False)
            self._image = self._canvas.image_layer
            self._bind(self._image)

    def _bind(self, owner: Any, bound: bool = True) -> None:
        for key, action in self.actions.items() if owner is not None else ():
            owner.bind_key(key, self._on_key(action) if bound else None, overwrite=True)

    def _on_key(self, action: Callable[[], Any]) -> Callable[[Any], None]:
        return lambda _: self.session.attempt(action) if self.session.plane else None
