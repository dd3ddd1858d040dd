"""napari's slider and play button for a folder's stack, whose planes are read one at a time."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Points

from napari_aam.io.images.axes import Axis, plane_axes
from napari_aam.project import tracking
from napari_aam.project.entry import Key
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import OURS


class FolderSlider:
    """napari makes sliders for the extent of its layers, so a hidden layer of two points spans the stack.

    `keys` has the key at each place of the sliders, in row-major order.
    """

    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session, self.dims = canvas, canvas.session, canvas.viewer.dims
        self.axes: list[Axis] = []
        self.keys: list[Key] = []
        self._is_moving = self._is_ahead = False
        canvas.listen(self.dims.events.point, self._follow_slider)
        canvas.listen(self.dims.events.last_used, self._note_axis)
        self.session.shown.connect(self._on_shown, priority=1)
        self.session.setting_changed.connect(self._on_setting)

    def key_at(self, leading: Sequence[float]) -> Key:
        """The plane at these coordinates of the world, which are those before the row and column."""
        place = np.round(leading[-len(self.axes) :]).astype(int)
        return self.keys[np.ravel_multi_index(place, self._lengths, mode="clip")]

    @property
    def _lengths(self) -> list[int]:
        return [axis.length for axis in self.axes]

    def _series(self) -> tuple[list[Axis], list[Key]]:
        """A stack's planes, or the folder's images if they have times or were tracked."""
        project, plane = self.session.project, self.session.plane
        if project is None or plane is None or project.images.folder is None or project.images.are_volumes:
            return [], []
        if (count := project.images.planes.get(plane.key.image, 1)) > 1:
            axes = [] if plane.info.parts else plane_axes(plane.info.axes)
            return axes or [Axis("plane", count)], [Key(plane.key.image, number) for number in range(count)]
        if plane.pixels is None:
            return (self.axes, self.keys) if plane.key in self.keys else ([], [])
        if plane.info.seconds_at(0) is not None or tracking.series_axis(project, plane.key) is not None:
            keys = project.images.series(plane.key)
            return ([Axis("image", len(keys))], keys) if len(keys) > 1 else ([], [])
        return [], []

    def _on_setting(self, name: str) -> None:
        if name == "series":
            self._on_shown()

    def _on_shown(self) -> None:
        (axes, keys), plane = self._series(), self.session.plane
        is_ahead, self._is_ahead = self._is_ahead and keys == self.keys, False
        self._is_moving = True
        try:
            if keys != self.keys or (keys and self.canvas.existing("slider") is None):
                self._span(axes, keys)
            if keys and plane and not is_ahead:
                first = self.dims.ndim - 2 - len(axes)
                place = np.unravel_index(keys.index(plane.key), self._lengths)
                self.dims.set_point(range(first, first + len(axes)), list(map(float, place)))
        finally:
            self._is_moving = False
        self._note_axis()
        if is_ahead:
            self.session.jobs.post(self._follow_slider)

    def _span(self, axes: list[Axis], keys: list[Key]) -> None:
        is_same, self.axes, self.keys = axes == self.axes, axes, keys
        if is_same and self.canvas.existing("slider") is not None:
            return
        self.canvas.remove("slider")
        if axes:
            ends = np.array([[0] * (len(axes) + 2), [*np.subtract(self._lengths, 1), 0, 0]])
            names = [*(axis.name for axis in axes), "row", "column"]
            layer = Points(
                ends, name="AAM slider", visible=False, metadata={OURS: "slider"}, axis_labels=names
            )
            self.canvas.insert("slider", layer)
            self.dims.set_axis_label(range(self.dims.ndim - len(names), self.dims.ndim), names)

    def _note_axis(self) -> None:
        """Tracking runs along the axis whose slider was used last."""
        place, plane = self.dims.last_used - (self.dims.ndim - 2 - len(self.axes)), self.session.plane
        if plane and 0 <= place < len(self.axes) and self.axes[place] in plane.info.axes:
            self.session.series_axis = plane.info.axes.index(self.axes[place])

    def _follow_slider(self) -> None:
        """Playing skips the planes that pass while one is being read, and so never falls behind."""
        if self._is_moving or self.canvas.existing("slider") is None or self.dims.ndim < len(self.axes) + 2:
            return
        if self.session.loading.is_running:
            self._is_ahead = True
        elif (key := self.key_at(self.dims.point[:-2])) != self.session.wanted:
            self.session.go_to(key)
