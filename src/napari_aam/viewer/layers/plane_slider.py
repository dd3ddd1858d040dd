"""Makes napari's sliders and the dock follow each other through the planes of a stack."""

from napari.layers import Image

from napari_aam.io.images.axes import CHANNEL
from napari_aam.project.entry import Key
from napari_aam.viewer.layers.image_display import ImageDisplay
from napari_aam.viewer.layers.layer_images import plane_under_sliders


class PlaneSlider:
    def __init__(self, display: ImageDisplay) -> None:
        self.display, self.canvas, self.session = display, display.canvas, display.session
        self.dims = self.canvas.viewer.dims
        self._is_moving = False
        self.canvas.listen(self.dims.events.point, self._follow_slider)
        self.canvas.listen(self.dims.events.last_used, self._note_axis)
        self.session.shown.connect(self._move_slider, priority=1)

    def _plane_under_slider(self, name: str, layer: Image) -> Key:
        return Key(
            name, plane_under_sliders(layer, self.session.need_project().images.info(name), self.dims.point)
        )

    def _note_axis(self) -> None:
        """Tracking runs along the axis whose slider was used last."""
        layer = self.canvas.image_layer
        if layer is not None and layer.ndim > 2:
            self.session.series_axis = self.dims.last_used - self.dims.ndim + layer.ndim

    def _follow_slider(self) -> None:
        wanted = self.session.wanted
        source = self.display.sources_by_image().get(wanted.image) if wanted else None
        if wanted and source is not None and not (self._is_moving or self.session.are_volumes):
            key = self._plane_under_slider(wanted.image, source)
            if key != wanted:
                self.session.go_to(key)

    def _move_slider(self) -> None:
        self._note_axis()
        plane = None if self.session.are_volumes else self.session.plane
        source = self.display.sources_by_image().get(plane.key.image) if plane else None
        if plane is None or source is None or self._plane_under_slider(plane.key.image, source) == plane.key:
            return
        image = self.session.need_project().images.info(plane.key.image)
        position = image.stored_indices(plane.key.plane)[0]
        first = self.dims.ndim - source.ndim
        self._is_moving = True
        try:
            world = source.data_to_world((*position, 0, 0))[:-2]
            moved = [at for at, axis in enumerate(image.axes) if axis.name != CHANNEL]
            self.dims.set_point([first + at for at in moved], [world[at] for at in moved])
        finally:
            self._is_moving = False
