"""The volume on show as a layer, and the layers over it. Their data are in (slice, row, column)."""

from typing import Any

import numpy as np
from napari.layers import Image
from napari.utils import Colormap
from psygnal import Signal

from napari_aam.engine.volume.voxels import Volume
from napari_aam.viewer.controllers.shown_plane import ShownPlane, contrast_limits
from napari_aam.viewer.layers.canvas import OVERLAYS
from napari_aam.viewer.layers.image_display import COLORMAPS, ImageDisplay
from napari_aam.viewer.layers.layer_data import OURS
from napari_aam.viewer.layers.layer_images import placement, world_matrix
from napari_aam.viewer.layers.updating import assign, fill, set_contrast

_LINE = 2.0  # screen pixels
_DIMMED = 0.35  # the opacity of our own image layers in the 3D view
NO_VOXELS = np.zeros((1, 1, 1), np.uint8)
NO_MESH = (np.zeros((3, 3)), np.array([[0, 1, 2]]), np.zeros(3))


def _picture(name: str, *colours: Any) -> dict[str, Any]:
    """For values from 1 to 255, where 0 is clear."""
    stops = [0, *np.linspace(1 / 255, 1, len(colours))]
    colormap = Colormap([(0, 0, 0, 0), *colours], controls=stops, name=f"AAM {name}")
    return {
        "data": NO_VOXELS,
        "colormap": colormap,
        "contrast_limits": (0, 255),
        "blending": "translucent_no_depth",
    }


_DOTS = {"data": np.empty((0, 3)), "canvas_size_limits": (3, 14), "blending": "translucent_no_depth"}
# Each layer's type and first attributes, from the bottom up.
_LAYERS: dict[str, tuple[str, dict[str, Any]]] = {
    "texture": ("image", _picture("texture", (0, 0, 0, 1), (1, 1, 1, 1))),
    "residual": ("image", _picture("residual", (0.1, 0.3, 1, 1), (0, 0, 0, 1), (1, 0.3, 0.1, 1))),
    "labels": ("labels", {"data": NO_VOXELS, "opacity": 0.35, "blending": "translucent_no_depth"}),
    "surface": ("surface", {"data": NO_MESH, "shading": "smooth", "opacity": 1.0}),
    "outline": (
        "vectors",
        {"data": np.empty((0, 2, 3)), "vector_style": "line", "opacity": 1.0, "edge_color": "#00e5ff"},
    ),
    "candidates": ("points", _DOTS | {"border_width": 0}),
    "points": ("points", _DOTS | {"border_color": "black"}),
}


class VolumeCanvas:
    """What the mouse can take hold of is noted as it is drawn.

    `handles` are the indices and the voxels of the points to drag. `candidates` have each one's points in
    the world, and the voxels of its dots.
    """

    view_changed = Signal()  # another slice, another axis, or between slices and 3D

    def __init__(self, display: ImageDisplay) -> None:
        self.display, self.canvas, self.session = display, display.canvas, display.session
        self.viewer = self.canvas.viewer
        self.image_layer: Image | None = None
        self.handles = np.empty(0, int), np.empty((0, 3))
        self.candidates: list[tuple[np.ndarray, np.ndarray]] = []
        self._channels = 0  # of our own image layers
        events = self.viewer.dims.events
        self.canvas.listen(events.ndisplay, self._dim_image)
        for event in (events.point, events.order, events.ndisplay):
            self.canvas.listen(event, self._on_view)
        self.session.shown.connect(self._show, priority=1)

    @property
    def volume(self) -> Volume | None:
        """The volume on show, as long as it has a layer."""
        plane = self.session.plane
        return plane.volume if plane and self.image_layer in self.viewer.layers else None

    @property
    def cut(self) -> tuple[int, int] | None:
        """The axis that the slice on show crosses, and its index there. None in the 3D view."""
        dims, volume = self.viewer.dims, self.volume
        hidden = [axis for axis in range(3) if dims.ndim - 3 + axis not in dims.displayed]
        if volume is None or len(hidden) != 1:
            return None
        return hidden[0], int(
            np.clip(round(self.to_voxels(dims.point)[hidden[0]]), 0, volume.size[hidden[0]] - 1)
        )

    @property
    def screen_pixel(self) -> float:
        """The size of a screen pixel, in the smallest side of a voxel."""
        assert self.image_layer is not None
        return float(1 / (self.canvas.camera.zoom * np.abs(self.image_layer.scale).min()))

    def to_voxels(self, position: Any) -> np.ndarray:
        """A position in napari's world, as (slice, row, column)."""
        assert self.image_layer is not None
        return np.array(self.image_layer.world_to_data(position), float)

    def to_world(self, voxels: np.ndarray) -> np.ndarray:
        """(n, 3) in napari's world."""
        assert self.image_layer is not None
        matrix = world_matrix(self.image_layer)
        return voxels @ matrix[:3, :3].T + matrix[:3, 3]

    def go_to(self, voxel: Any) -> None:
        """Move the sliders to this (slice, row, column)."""
        if self.image_layer is not None:
            dims = self.viewer.dims
            dims.set_point(range(dims.ndim - 3, dims.ndim), self.image_layer.data_to_world(np.rint(voxel)))

    def existing(self, role: str) -> Any:
        return self.canvas.existing(f"3D {role}")

    def layer(self, role: str) -> Any:
        if self.existing(role) is None:
            kind, attributes = _LAYERS[role]
            self.canvas.create(f"3D {role}", role, kind, attributes | self.placement())
            self._restack()
        return self.existing(role)

    def draw(self, role: str, data: np.ndarray, **look: Any) -> None:
        if len(data) or self.existing(role) is not None:
            fill(self.layer(role), data, **look)

    def draw_lines(self, lines: list[np.ndarray]) -> None:
        """Each array is (k, 2, 3), as the start and the run of its lines."""
        self.draw("outline", np.concatenate([np.empty((0, 2, 3)), *lines]))
        if layer := self.existing("outline"):
            assign(layer, edge_width=_LINE * self.screen_pixel)

    def placement(self) -> dict[str, Any]:
        assert self.image_layer is not None
        return placement(self.image_layer, 3)

    def _show(self) -> None:
        plane, before = self.session.plane, self.image_layer
        if plane is None and self.session.are_volumes and self.session.wanted:
            return  # one is on its way
        if plane is None or plane.volume is None:
            self.image_layer = None
            self._keep(0)
            for role in _LAYERS:
                self.canvas.remove(f"3D {role}")
            if before is not None and not self.session.are_volumes:
                self.viewer.dims.ndisplay, self.viewer.dims.order = 2, tuple(range(self.viewer.dims.ndim))
            return
        for role in OVERLAYS:
            self.canvas.remove(role)
        size = before and before.level_shapes[0][:3].tolist()
        self.image_layer = self._image(plane, plane.volume)
        for layer in filter(None, map(self.existing, _LAYERS)):
            assign(layer, **self.placement())
        self._restack()
        if before is None or (size != list(plane.volume.size) and self.image_layer is before):
            self.session.jobs.post(self._fit_view)
        if before is None:
            self.go_to(np.floor_divide(plane.volume.size, 2))

    def _fit_view(self) -> None:
        self.viewer.fit_to_view()

    def _image(self, plane: ShownPlane, volume: Volume) -> Image:
        """The user's own layer if it has just the volume's axes, or else one of ours for each channel."""
        sources = self.display.sources_by_image()
        source = sources.get(plane.key.image)
        source = source if source is not None and source.ndim == 3 else None
        for layer in sources.values():
            assign(layer, visible=layer is source)
        self._keep(0 if source else volume.channels)
        for channel in range(self._channels):
            data = volume.data[..., channel] if volume.channels > 1 else volume.data
            if (layer := self.existing(f"channel {channel}")) is None:
                blending = "additive" if channel else "translucent_no_depth"
                colormap = COLORMAPS[channel % len(COLORMAPS)]
                names = ("slice", "row", "column")
                layer = Image(
                    data,
                    rgb=False,
                    contrast_limits=(0, 1),
                    colormap=colormap,
                    blending=blending,
                    axis_labels=names,
                    metadata={OURS: "image"},
                )
                self.canvas.insert(f"3D channel {channel}", layer)
                self.canvas.created.emit(f"3D channel {channel}", layer)
            else:
                layer.data = data
            set_contrast(layer, contrast_limits(np.hstack(list(data[:: len(data) // 5 + 1]))))
            name = self.session.need_project().label(plane.key)
            name = f"{plane.info.channel_name(channel)} of {name}" if volume.channels > 1 else name
            assign(layer, name=name, scale=volume.spacing / volume.spacing.min())
        return source or self.existing("channel 0")

    def _keep(self, count: int) -> None:
        for channel in range(count, self._channels):
            self.canvas.remove(f"3D channel {channel}")
        self._channels = count

    def _restack(self) -> None:
        """Keep our layers above all others, in the order of `_LAYERS`."""
        layers = self.viewer.layers
        ours = [one for one in map(self.existing, _LAYERS) if one is not None]
        selected = list(layers.selection)
        if list(layers)[len(layers) - len(ours) :] != ours:
            for layer in ours:
                layers.move(layers.index(layer), len(layers))
            layers.selection = selected

    def _dim_image(self) -> None:
        """In 3D a volume's brightest voxels would outshine what is drawn over it."""
        for channel in range(self._channels):
            if layer := self.existing(f"channel {channel}"):
                layer.opacity = _DIMMED if self.viewer.dims.ndisplay == 3 else 1

    def _on_view(self) -> None:
        if self.volume:
            self.view_changed.emit()
