"""Puts the plane on show in a layer: one of our own for a folder, or else the user's."""

import numpy as np
from napari.layers import Image

from napari_aam.io.images.pixels import as_picture
from napari_aam.project.images import ArrayImages
from napari_aam.viewer.controllers.shown_plane import ShownPlane
from napari_aam.viewer.layers.canvas import NapariCanvas, assign
from napari_aam.viewer.layers.layer_data import OURS


class ImageDisplay:
    """`sources` are the user's own image layers, by the names that they had when they were chosen."""

    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self.sources: dict[str, Image] = {}
        self.session.shown.connect(self._show_plane, priority=2)

    def sources_by_image(self) -> dict[str, Image]:
        """The user's layers that are still open, by their names in the project."""
        images = self.session.project and self.session.project.images
        if not isinstance(images, ArrayImages):
            return {}
        present = {name: layer for name, layer in self.sources.items() if layer in self.canvas.viewer.layers}
        return {images.name_of[name]: layer for name, layer in present.items() if name in images.name_of}

    def _show_plane(self) -> None:
        canvas, plane = self.canvas, self.session.plane
        if plane is None or plane.pixels is None:
            if plane or not self.session.wanted:  # else one is on its way, and removing a layer is slow
                canvas.remove("image")
            canvas.lay_over(None)
            return
        sources = self.sources_by_image()
        source = sources.get(plane.key.image)
        if source is None:
            canvas.lay_over(self._own_image(plane))
            return
        canvas.remove("image")
        for layer in sources.values():
            assign(layer, visible=layer is source)
        canvas.lay_over(source)

    def _own_image(self, plane: ShownPlane) -> Image:
        """One layer shows each image of a folder in turn."""
        assert plane.pixels is not None
        pixels, layer = as_picture(np.atleast_3d(plane.pixels)), self.canvas.existing("image")
        spacing = np.array(plane.info.spacing or (1.0, 1.0))
        scale = spacing / spacing.min()
        if layer is None or layer.data.ndim != pixels.ndim:
            self.canvas.remove("image")
            layer = Image(
                pixels, rgb=pixels.ndim == 3, contrast_limits=plane.limits, metadata={OURS: "image"}
            )
            self.canvas.insert("image", layer)
        else:
            layer.data = pixels
        limits = (0, 255) if layer.rgb and pixels.dtype == np.uint8 else plane.limits
        layer.contrast_limits_range = np.add(
            limits, np.ptp(limits) * np.array([-0.5 * (limits[0] != 0), 0.5])
        )
        assign(layer, name=self.session.need_project().label(plane.key), scale=scale, contrast_limits=limits)
        return layer
