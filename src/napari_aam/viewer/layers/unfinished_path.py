"""The path that is being clicked in a Shapes layer. napari has no public names for this."""

import numpy as np
from napari.layers import Shapes


def finish(layer: Shapes) -> None:
    """Changing the mode alone would keep the vertex that follows the mouse, in napari 0.9."""
    layer._finish_drawing()
    layer.mode = "pan_zoom"


def take_back_click(layer: Shapes) -> None:
    index = layer._moving_value[0]
    vertices = layer.data[index]  # the last one follows the mouse
    if len(vertices) <= 2:
        layer._finish_drawing()  # which discards it
        return
    layer._data_view.edit(index, np.delete(vertices, -2, axis=0))
    layer._value = layer._moving_value = (index, len(vertices) - 2)
    layer.refresh()
