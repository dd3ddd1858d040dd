"""The dock's overlay layers, which follow the scale and place of the image under them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer
from psygnal import Signal

from napari_aam.viewer.controllers.jobs import timer
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.layers.cursor_status import CursorStatus
from napari_aam.viewer.layers.layer_data import OURS
from napari_aam.viewer.layers.layer_images import placement
from napari_aam.viewer.layers.updating import assign, fill

_LINES = {"data": np.empty((0, 2, 2)), "vector_style": "line", "opacity": 1.0}
_NO_PIXELS = np.zeros((2, 2, 4), np.uint8)
_PICTURE = {"data": _NO_PIXELS, "rgb": True, "interpolation2d": "linear"}

# Each overlay's layer type and first attributes, from the bottom up.
OVERLAYS: dict[str, tuple[str, dict[str, Any]]] = {
    "texture": ("image", _PICTURE),
    "residual": ("image", _PICTURE),
    "weights": ("labels", {"data": np.zeros((2, 2), np.uint8), "opacity": 0.5}),
    "mesh": ("vectors", _LINES | {"edge_color": "white", "opacity": 0.5}),
    "candidates": ("vectors", _LINES | {"opacity": 0.8}),
    "uncertainty": ("vectors", _LINES | {"edge_color": "#ff66ff"}),
    "search": ("vectors", _LINES | {"edge_color": "#00e5ff"}),
    "shadow": ("vectors", _LINES),
    "others": ("vectors", _LINES),
    "other raters": ("vectors", _LINES | {"edge_color": "#8f6bff"}),
    "other placement": ("vectors", _LINES | {"edge_color": "#33ddff"}),
    "doubtful": ("vectors", _LINES | {"edge_color": "#ff33cc"}),
    "outline": ("vectors", _LINES),
    "measurements": ("vectors", _LINES),
    "values": ("points", {"data": np.empty((0, 2)), "face_color": "#000000c0", "border_width": 0}),
    "scale bar": ("vectors", _LINES | {"edge_color": "#8f6bff"}),
    "drawing": ("shapes", {"data": None, "ndim": 2, "face_color": "transparent", "edge_color": "#ffd633"}),
    "numbers": ("points", {"data": np.empty((0, 2)), "face_color": "#000000b0", "border_width": 0}),
    "points": ("points", {"data": np.empty((0, 2)), "border_color": "black", "canvas_size_limits": (3, 16)}),
}
LINE_WIDTHS = {  # screen pixels
    "mesh": 1.0,
    "candidates": 1.6,
    "uncertainty": 1.2,
    "search": 2.0,
    "shadow": 4.0,
    "others": 1.0,
    "other raters": 1.6,
    "other placement": 2.0,
    "doubtful": 1.6,
    "outline": 1.6,
    "measurements": 1.6,
    "scale bar": 2.0,
}
OWNER = "napari_aam_owner"  # the key in a layer's metadata that tells the dock's layers from a widget's


class NapariCanvas:
    """Overlays only display the project. They are made on first use, and again if deleted."""

    created = Signal(str, Layer)  # an overlay's role, and its new layer
    zoomed = Signal()

    def __init__(self, viewer: napari.Viewer, session: Session, prefix: str = "AAM") -> None:
        self.viewer, self.session, self.prefix = viewer, session, prefix
        self.image_layer: Image | None = None
        self._layers: dict[str, Layer] = {}
        self._placement: dict[str, Any] = {}
        self.is_writing = False
        self._zoom_timer = timer(self._fit_widths, 120)
        self._status = CursorStatus(viewer)
        self._presses: list[Callable[..., Iterator[None]]] = []
        self._links: list[tuple[Any, Callable[..., None]]] = []
        self.listen(self.camera.events.zoom, self._on_zoom)
        self.listen(viewer.layers.events.inserted, self._on_new_order)
        self.listen(viewer.layers.events.reordered, self._on_new_order)
        self.listen(viewer.layers.events.removing, self._before_removal)
        self.listen(viewer.layers.events.removed, self._on_removal)
        for layer in viewer.layers:  # those of a dock that was closed would show stale shapes
            if layer.metadata.get(OWNER) == prefix:
                session.jobs.post(lambda layer=layer: layer in viewer.layers and viewer.layers.remove(layer))  # type: ignore[misc]
        session.closed.connect(self._close)

    @property
    def camera(self) -> Any:
        return self.viewer.scene.camera

    @property
    def screen_pixel(self) -> float:
        """The size of a screen pixel, in image pixels."""
        linear = (
            self._placement["affine"][:2, :2] * self._placement["scale"] if self._placement else np.eye(2)
        )
        return float(1 / (self.camera.zoom * np.sqrt(abs(np.linalg.det(linear)))))

    @property
    def shows_planes(self) -> bool:
        """Whether the view is of rows and columns, and neither 3D nor rolled to other axes."""
        dims = self.viewer.dims
        return sorted(dims.displayed) == [dims.ndim - 2, dims.ndim - 1]

    def listen(self, event: Any, callback: Callable[..., None]) -> None:
        """Connect to one of napari's events until the dock closes."""
        event.connect(callback)
        self._links.append((event, callback))

    def listen_to_mouse(self, on_press: Callable[..., Iterator[None]]) -> None:
        """Hear of presses on the canvas until the dock closes."""
        self.viewer.mouse_drag_callbacks.append(on_press)
        self._presses.append(on_press)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Changes that the layers report meanwhile are ours, and not the user's edits."""
        before, self.is_writing = self.is_writing, True
        try:
            yield
        finally:
            self.is_writing = before

    def to_pixels(self, world: tuple[float, ...]) -> np.ndarray:
        assert self.image_layer is not None
        return np.array(self.image_layer.world_to_data(world)[-2:], float)

    def existing(self, role: str) -> Any:
        return self._layers.get(role)

    def layer(self, role: str) -> Any:
        if role not in self._layers:
            kind, attributes = OVERLAYS[role]
            if role in LINE_WIDTHS:
                attributes = attributes | {"edge_width": LINE_WIDTHS[role] * self.screen_pixel}
            self.create(role, role, kind, attributes | self._placement)
        return self._layers[role]

    def create(self, role: str, title: str, kind: str, attributes: dict[str, Any]) -> None:
        """Make an overlay. Its `attributes` include its data."""
        attributes = attributes | {"name": f"{self.prefix} {title}", "metadata": {OURS: title}}
        self.insert(role, layer := Layer.create(attributes.pop("data"), attributes, kind))
        self.created.emit(role, layer)

    def draw_lines(self, role: str, lines: np.ndarray, colours: Any = None) -> None:
        self.draw(role, lines, **{} if colours is None else {"edge_color": colours})

    def draw(self, role: str, data: np.ndarray, **look: Any) -> None:
        """Overlays are emptied, not hidden, since only the user is to hide or show a layer."""
        if len(data) or role in self._layers:
            fill(self.layer(role), data, **look)

    def draw_picture(
        self, role: str, pixels: np.ndarray | None, origin: Any = (0, 0), step: float = 1
    ) -> None:
        if pixels is None and (role not in self._layers or self._layers[role].data is _NO_PIXELS):
            return
        layer, scale = self.layer(role), self._placement["scale"]
        layer.data = _NO_PIXELS if pixels is None else pixels
        assign(layer, scale=scale * step, translate=self._placement["translate"] + scale * origin)

    def activate(self, layer: Layer) -> None:
        if self.viewer.layers.selection.active is not layer:
            self.viewer.layers.selection.active = layer

    def remove(self, role: str) -> None:
        if layer := self._layers.pop(role, None):
            self.viewer.layers.remove(layer)

    def insert(self, role: str, layer: Layer) -> None:
        """Add a layer under those that follow it in `OVERLAYS`. Any other role goes under them all."""
        layers, active, roles = self.viewer.layers, self.viewer.layers.selection.active, list(OVERLAYS)
        later = roles[roles.index(role) :] if role in roles else roles
        above = [layers.index(self._layers[other]) for other in later if other in self._layers]
        index = min(above, default=len(layers))
        layer.metadata[OWNER] = self.prefix
        layers.append(layer)  # inserted lower down, it would upset napari's layer list
        layers.move(len(layers) - 1, index)
        self._layers[role] = layer
        if active is not None:  # napari selects the new layer, which would take the tool out of hand
            self.activate(active)

    def lay_over(self, layer: Image | None) -> None:
        """From now on, the overlays follow this image layer."""
        for image, act in ((self.image_layer, "disconnect"), (layer, "connect")):
            for name in ("scale", "translate", "rotate", "shear", "affine", "units") if image else ():
                getattr(getattr(image.events, name), act)(self._place)  # type: ignore[union-attr]
        self.image_layer = layer
        self._place()
        self._raise_overlays()

    def _on_new_order(self) -> None:
        self.session.jobs.post(self._raise_overlays)

    def _raise_overlays(self) -> None:
        """Keep the overlays above every image that is not one of them, where they can be seen."""
        layers = self.viewer.layers
        ours = [self._layers[role] for role in OVERLAYS if role in self._layers]
        images = [one for one in layers if isinstance(one, Image) and one.metadata.get(OURS) not in OVERLAYS]
        hidden = [one for one in ours if images and layers.index(one) < layers.index(images[-1])]
        if hidden and self.image_layer is not None:
            selected = list(layers.selection)
            for layer in reversed(hidden):
                layers.move(layers.index(layer), layers.index(images[-1]) + 1)
            layers.selection = selected

    def _close(self) -> None:
        self._zoom_timer.stop()
        self._status.close()
        for event, callback in self._links:
            event.disconnect(callback)
        while self._presses:
            self.viewer.mouse_drag_callbacks.remove(self._presses.pop())
        self.lay_over(None)

    def _place(self) -> None:
        if self.image_layer is None:
            return
        new = placement(self.image_layer)
        if not self._placement or any(not np.array_equal(new[name], self._placement[name]) for name in new):
            self._placement = new
            for role, layer in self._layers.items():
                for name, value in new.items() if role in OVERLAYS else ():
                    setattr(layer, name, value)
            self._fit_widths()

    def _on_zoom(self) -> None:
        self._zoom_timer.start()

    def _fit_widths(self) -> None:
        for role, width in LINE_WIDTHS.items():
            if role in self._layers:
                assign(self._layers[role], edge_width=width * self.screen_pixel)
        self.zoomed.emit()

    def _before_removal(self, event: Any) -> None:
        if self.viewer.layers[event.index] is self._layers.get("drawing"):
            self.session.leaving.emit()

    def _on_removal(self, event: Any) -> None:
        for role in [role for role, layer in self._layers.items() if layer is event.value]:
            del self._layers[role]
            self.session.say("A layer was deleted, but no annotation: open any image to see it again.")
        if event.value is self.image_layer:
            self.lay_over(None)
