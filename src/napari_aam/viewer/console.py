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
from napari_aam.viewer.layers.layer_data import OURS, to_layer_data
from napari_aam.viewer.layers.layer_images import image_of, placement, plane_under_sliders
from napari_aam.viewer.layers.overlays import candidate_lines
from napari_aam.viewer.widgets.dock import dock_of

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def open_dock(viewer: napari.Viewer | None = None, folder: FileName | None = None) -> Handle:
    """Open the dock in napari, and return the handle through which a script drives it.

    Parameters
    ----------
    viewer : napari.Viewer, optional
        By default the current viewer, or a new one. If it has a dock already, that one is used.
    folder : path, optional
        A folder of images to open in the dock.

    Returns
    -------
    Handle
        The same object that napari's console knows as ``aam_dock``.

    Examples
    --------
    >>> dock = aam.open_dock(folder="scans")  # doctest: +SKIP
    >>> dock.run_all()  # doctest: +SKIP
    >>> dock.export("results")  # doctest: +SKIP
    """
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
    """Add ordinary layers that show fits or shapes over an image.

    Parameters
    ----------
    fit : Fit or Shape, or a list of them
        What to show. A fit's candidates come as a hidden layer.
    viewer : napari.Viewer, optional
        By default the current viewer, or a new one.
    image : array or napari.layers.Image, optional
        Pixels to add as a layer, or the layer whose scale and place to follow. By default the topmost.
    model : Model, optional
        Also show this model's synthesized texture for the first fit.
    name : str
        The start of the new layers' names.

    Returns
    -------
    list of napari.layers.Layer
        The layers that were added.

    Examples
    --------
    >>> rings = aam.sample("ring", 4)
    >>> model = aam.train(rings[:3])
    >>> aam.show(model.search(rings[3].image), image=rings[3].image, model=model)  # doctest: +SKIP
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
        stack = image_of(image)
        overlay = model.overlay(
            stack.read_channels(plane_under_sliders(image, stack, viewer.dims.point)),
            fits[0].shape,
            fits[0].parameters,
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
