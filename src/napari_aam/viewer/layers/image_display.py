"""Puts the plane on show in layers: our own for a folder, one for each channel, or else the user's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image

from napari_aam.io.images.lazy import LazyPlane
from napari_aam.project.images import ArrayImages
from napari_aam.viewer.controllers.shown_plane import ShownPlane, contrast_limits
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import OURS
from napari_aam.viewer.layers.updating import assign, set_contrast

# The first channel is often bright field or nuclei. Green and magenta differ for the colour-blind too.
COLORMAPS = ("gray", "green", "magenta", "cyan", "yellow", "red", "blue")
_BACKGROUND = 0.5  # share of a further channel that is shown black, lest its noise tint the first
_TILE = 1024  # pixels along the side of the pieces in which napari reads a huge plane


class ImageDisplay:
    """`sources` are the user's own image layers, by the names that they had when they were chosen.

    An image has several if they are its channels.
    """

    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self.sources: dict[str, Sequence[Image]] = {}
        self._count = 0  # how many layers of our own there are
        self._shown: tuple = ()  # the project and the file that they show
        self.session.shown.connect(self._show_plane, priority=2)
        self.session.sizes_changed.connect(self._show_plane, priority=2)

    def sources_by_image(self) -> dict[str, Image]:
        """The user's layers that are still open, by their names in the project."""
        images = self.session.project and self.session.project.images
        if not isinstance(images, ArrayImages):
            return {}
        return {
            images.name_of[name]: layers[0]
            for name, layers in self.sources.items()
            if name in images.name_of and layers[0] in self.canvas.viewer.layers
        }

    def _show_plane(self) -> None:
        canvas, plane = self.canvas, self.session.plane
        if plane is None or plane.pixels is None:
            if plane or not self.session.wanted:  # else one is on its way, and removing a layer is slow
                self._keep(0)
            canvas.lay_over(None)
            return
        sources = self.sources_by_image()
        source = sources.get(plane.key.image)
        if source is None:
            canvas.lay_over(self._own_layers(plane, plane.pixels))
            return
        self._keep(0)
        for layer in sources.values() if len(sources) > 1 else ():
            assign(layer, visible=layer is source)
        canvas.lay_over(source)

    def _own_layers(self, plane: ShownPlane, pixels: np.ndarray) -> Image:
        """The same layers show each image in turn, so they keep the colours that the user gave them."""
        project, info = self.session.need_project(), plane.info
        is_colour = info.colour and info.channels == 3
        parts = (
            [pixels] if is_colour or pixels.ndim == 2 else [pixels[..., at] for at in range(info.channels)]
        )
        shown = project, plane.key.image, info.size
        is_same_stack, self._shown = shown == self._shown and info.planes > 1, shown
        self._keep(len(parts))
        scale = np.divide(info.spacing or (1.0, 1.0), min(info.spacing or (1.0,)))
        for at, part in enumerate(parts):
            layer, is_new = self._layer(at, part)
            if is_new or not is_same_stack:  # the planes of a stack are to be compared with each other
                limits = contrast_limits(part, _BACKGROUND) if at else contrast_limits(part)
                set_contrast(layer, plane.limits if len(parts) == 1 else limits)
            name = project.label(plane.key)
            assign(layer, name=f"{info.channel_name(at)} of {name}" if len(parts) > 1 else name, scale=scale)
        return self.canvas.existing("image")

    def _layer(self, channel: int, pixels: Any) -> tuple[Image, bool]:
        """The channel's layer with these pixels in it, and whether it is new."""
        role, is_lazy = _role(channel), isinstance(pixels, LazyPlane)
        layer, is_colour = self.canvas.existing(role), pixels.ndim == 3
        if layer is not None and layer.rgb == is_colour and not (is_lazy or layer.multiscale):
            layer.data = pixels
            return layer, False
        self.canvas.remove(role)
        layer = Image(
            _levels(pixels) if is_lazy else pixels,
            rgb=is_colour,
            contrast_limits=(0, 1),  # set next, from a sample
            colormap=COLORMAPS[channel % len(COLORMAPS)],
            blending="additive" if channel else "translucent",
            metadata={OURS: "image"},
        )
        self.canvas.insert(role, layer)
        return layer, True

    def _keep(self, count: int) -> None:
        for channel in range(count, self._count):
            self.canvas.remove(_role(channel))
        self._count = count


def _role(channel: int) -> str:
    return f"channel {channel}" if channel else "image"


def _levels(plane: LazyPlane) -> list[Any]:
    import dask.array

    count = int(np.ceil(np.log2(max(*plane.extent, 2 * _TILE) / _TILE))) + 1
    chunks, empty = (_TILE, _TILE, -1)[: plane.ndim], np.empty((0,) * plane.ndim, plane.dtype)
    return [dask.array.from_array(plane.reduced(2**n), chunks, name=False, meta=empty) for n in range(count)]
