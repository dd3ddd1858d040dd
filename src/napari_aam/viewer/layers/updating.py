"""Changing a layer with as few assignments as possible, since napari redraws it after each."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Layer, Points

_looks: WeakKeyDictionary[Layer, dict[str, Any]] = WeakKeyDictionary()  # as given; napari converts them


def assign(layer: Layer, **attributes: Any) -> None:
    """Set those attributes that differ."""
    for name, value in attributes.items():
        if not np.array_equal(getattr(layer, name), value):
            setattr(layer, name, value)


def fill(layer: Any, data: np.ndarray, **look: Any) -> None:
    """Give a Points or Vectors layer its items, and the attributes of their `look` that have changed."""
    is_resized = len(layer.data) != len(data)
    before, _looks[layer] = {} if is_resized else _looks.get(layer, {}), look
    if is_resized and isinstance(layer, Points) and layer.selected_data:
        layer.selected_data = set()
    if is_resized or not np.array_equal(layer.data, data):
        layer.data = data.copy()  # napari's own tools change it in place
    for name, value in look.items() if len(data) else ():
        if name not in before or not np.array_equal(value, before[name]):
            setattr(layer, name, value)


def forget_look(layer: Layer) -> None:
    """The user has edited the layer, so the next `fill` sets every attribute."""
    _looks.pop(layer, None)


def set_contrast(layer: Image, limits: tuple[float, float]) -> None:
    limits = (0, 255) if layer.rgb and layer.dtype == np.uint8 else limits
    layer.contrast_limits_range = np.add(limits, np.ptp(limits) * np.array([-0.5 * (limits[0] != 0), 0.5]))
    assign(layer, contrast_limits=limits)
