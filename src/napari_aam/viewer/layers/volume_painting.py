"""The Labels layer: it shows the project's labels, and each stroke on it goes into the project."""

from contextlib import suppress
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import painted
from napari_aam.engine.volume.voxels import Window
from napari_aam.viewer.controllers.volume_editing import VolumeEditing
from napari_aam.viewer.layers.updating import assign
from napari_aam.viewer.layers.volume_canvas import VolumeCanvas

_BRUSH = 0.05  # of a slice's shorter side: the brush's first size
_BRUSH_TOOLS = ("paint", "erase")


class VolumePainting:
    """The dock's tool and the layer's mode follow each other, so napari's own buttons and keys work too."""

    def __init__(self, canvas: VolumeCanvas, volumes: VolumeEditing) -> None:
        self.canvas, self.session = canvas, canvas.session
        self.volumes, self.editing = volumes, volumes.editing
        self._is_stroke = self._is_waiting = False
        self._has_brush = False
        self._unread: list[tuple[Labels, Any, Window]] = []
        self._timer = self.session.jobs.delayed(self._read_again)
        self.session.leaving.connect(self._read_again)
        canvas.canvas.created.connect(self._on_created)
        canvas.view_changed.connect(self._note_axis)
        self.session.shown.connect(self._on_shown, priority=1)  # before `entry_changed` redraws
        self.editing.entry_changed.connect(self._redraw)
        self.session.setting_changed.connect(self._on_setting)
        self.editing.changed.connect(self._follow_tool)

    @property
    def label(self) -> int:
        """The label that the brush paints."""
        layer = self.canvas.existing("labels")
        return int(layer.selected_label) if layer else 1

    @label.setter
    def label(self, value: int) -> None:
        self.session.need_volume()
        self._layer().selected_label = value

    def _layer(self) -> Labels:
        if self.canvas.existing("labels") is None:
            self._redraw()
        return self.canvas.layer("labels")

    def _on_created(self, role: str, layer: Layer) -> None:
        if role == "3D labels" and (volume := self.canvas.volume):
            layer.brush_size = max(2, round(_BRUSH * min(volume.size[1:])))
            # napari leaves an unseen box behind the brush's circle in the scene, and drawing it once the
            # layers are gone has crashed OpenGL.
            with suppress(AttributeError):
                self.canvas.viewer.canvas.overlays._brush_circle.box = False
            listen = self.canvas.canvas.listen
            listen(layer.events.paint, self._on_stroke)
            listen(layer.events.data, self._on_new_data)
            listen(layer.events.mode, self._follow_mode)
            listen(layer.events.selected_label, self._refresh_dock)

    def _on_shown(self) -> None:
        self._is_waiting = True

    def _on_setting(self, name: str) -> None:
        if name == "all_objects":
            self._redraw()

    def _redraw(self) -> None:
        volume, specimens, by_object = self.canvas.volume, self.volumes.specimens, self.volumes.shows_objects
        if volume is None or (self._is_stroke and not by_object and len(specimens) < 2):
            return
        shapes = [one.shape for one in specimens if not one.shape.crop or one.shape.crop.size == volume.size]
        with self.canvas.canvas.writing():
            self.canvas.layer("labels").data = painted(shapes, volume.size, by_object, np.uint16)
        if self._is_waiting and shapes:
            self._is_waiting = False
            self._bring_into_view(shapes[min(self.editing.active, len(shapes) - 1)])

    def _bring_into_view(self, shape: Any) -> None:
        """Go to the object's largest slice, so that no object is accepted unseen."""
        if self.editing.tool != "adjust" or not (volume := self.canvas.volume):
            return
        if shape.crop:
            areas = [np.count_nonzero(shape.crop.values, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
            self.canvas.go_to(shape.crop.corner + [area.argmax() for area in areas])
        else:
            self.canvas.go_to(volume.to_voxels(shape.landmarks[shape.present][0]))

    def _on_stroke(self, event: Any) -> None:
        """napari reports some edits before it makes them, so the layer is read again a moment later."""
        layer = event.source
        self._unread.append((layer, layer.data, _window_of(event.value, layer.data.shape)))
        self._read(*self._unread[-1])
        self._timer.start()

    def _read_again(self) -> None:
        unread, self._unread = self._unread, []
        for stroke in unread:
            self._read(*stroke)

    def _read(self, layer: Labels, data: Any, window: Window) -> None:
        if layer.data is not data:
            return  # it has been drawn anew from the project
        count, label = len(self.volumes.specimens), layer.selected_label
        self._is_stroke = True
        try:
            self.session.attempt(self.volumes.brush, LabelCrop(data[window], window, data.shape))
        finally:
            self._is_stroke = False
        if self.volumes.shows_objects and label > len(self.volumes.specimens) > count:
            layer.selected_label = len(self.volumes.specimens)  # the new object took the next number

    def _on_new_data(self, event: Any) -> None:
        """A script or another plugin gave the layer other labels."""
        if not self.canvas.canvas.is_writing:
            self.session.attempt(self.volumes.paint, event.source.data)

    def _follow_tool(self) -> None:
        has_brush = self.editing.tool in _BRUSH_TOOLS
        if self.canvas.volume is None or not (has_brush or self._has_brush):
            return
        layer, was_in_hand, self._has_brush = self._layer(), self._has_brush, has_brush
        with self.canvas.canvas.writing():
            if _tool_of(layer.mode) != (self.editing.tool if has_brush else "adjust"):
                layer.mode = self.editing.tool if has_brush else "pan_zoom"
            if has_brush and not was_in_hand:
                assign(layer, visible=True)
                self.canvas.canvas.activate(layer)

    def _follow_mode(self, event: Any) -> None:
        tool = _tool_of(event.source.mode)
        is_other = tool != self.editing.tool and (tool != "adjust" or self._has_brush)
        if is_other and not self.canvas.canvas.is_writing:
            self.session.attempt(self.editing.use, tool)

    def _note_axis(self) -> None:
        if cut := self.canvas.cut:
            self.volumes.axis = cut[0]

    def _refresh_dock(self) -> None:
        self.session.changed.emit()


def _tool_of(mode: str) -> str:
    """The bucket, the polygon and the picker go with the brush."""
    return {"erase": "erase", "pan_zoom": "adjust", "transform": "adjust"}.get(str(mode), "paint")


def _window_of(history: list[Any], size: tuple[int, ...]) -> Window:
    """What one stroke touched. Each item of napari's history starts with a slice or indices for each axis."""
    low, high = np.array(size), np.zeros(3, int)
    for item in history:
        for axis, where in enumerate(item[0]):
            if len(touched := np.atleast_1d(np.arange(size[axis])[where])):
                low[axis], high[axis] = min(low[axis], touched.min()), max(high[axis], touched.max() + 1)
    return tuple(map(slice, np.minimum(low, high).tolist(), high.tolist()))
