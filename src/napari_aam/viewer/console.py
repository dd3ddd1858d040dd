"""napari from a script: open the dock, or show a fit in any viewer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import napari
import numpy as np
from napari.layers import Image, Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Fit
from napari_aam.io.files import FileName
from napari_aam.viewer.handle import Handle
from napari_aam.viewer.layers.canvas import OURS
from napari_aam.viewer.layers.layer_data import to_layer_data
from napari_aam.viewer.layers.open_layers import placement, stack_of
from napari_aam.viewer.layers.overlays import candidate_lines
from napari_aam.viewer.widgets.dock import dock_of

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def open_dock(viewer: napari.Viewer | None = None, folder: FileName | None = None) -> Handle:
    """The handle of the dock in `viewer`, or in the current viewer, or in a new one."""
    handle = dock_of(viewer or napari.current_viewer() or napari.Viewer()).handle
    if folder is not None:
        handle.open(folder)
    return handle


def show(
    fit: Fit | Shape | Sequence[Fit | Shape],
    viewer: napari.Viewer | None = None,
    image: np.ndarray | Image | None = None,
    *,
    model: "Model | None" = None,
    name: str = "fit",
) -> list[Layer]:
    """Add layers that show fits or shapes over `image`, which by default is the topmost image layer.

    The candidates come as a hidden layer. With `model`, so does the synthesized texture, visible.
    """
    viewer = viewer or napari.current_viewer() or napari.Viewer()
    items = [fit] if isinstance(fit, Fit | Shape) else list(fit)
    fits, before = [item for item in items if isinstance(item, Fit)], list(viewer.layers)
    if image is None:
        images = [
            one for one in before if isinstance(one, Image) and one.metadata.get(OURS, "image") == "image"
        ]
        image = images[-1] if images else None
    elif not isinstance(image, Image):
        image = viewer.add_image(image, name=f"{name} image", rgb=np.ndim(image) == 3)
    place: dict[str, Any] = placement(image) if image is not None else {}
    if model is not None and fits:
        if not isinstance(image, Image):
            raise AamError("The texture needs the image that was searched. Pass it as image=.")
        stack, position = stack_of(image), np.round(image.world_to_data(viewer.dims.point)[:-2]).astype(int)
        overlay = model.overlay(
            stack.read(stack.plane_at(tuple(position))), fits[0].shape, fits[0].parameters
        )
        moved = {
            "scale": place["scale"] * overlay.step,
            "translate": place["translate"] + place["scale"] * overlay.origin,
        }
        viewer.add_image(
            overlay.texture, rgb=True, name=f"{name} texture", metadata={OURS: "shown"}, **place | moved
        )
    lines, colours = candidate_lines([candidate for one in fits for candidate in one.candidates], 3)
    if len(lines):
        style = {"edge_color": colours, "edge_width": 0.5, "vector_style": "line", "visible": False}
        viewer.add_vectors(lines, name=f"{name} candidates", **style, **place)
    for data, attributes, kind in to_layer_data([getattr(item, "shape", item) for item in items], name):
        viewer.add_layer(Layer.create(data, attributes | place, kind))
    return [layer for layer in viewer.layers if layer not in before]
