"""An annotated image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_aam.engine.geometry.shape import Shape

ImageSource = np.ndarray | Callable[[], np.ndarray]


class _LoadedOnUse:
    """A field that takes an array, or a function that reads one each time it is needed."""

    def __get__(self, example: Any, owner: type | None = None) -> np.ndarray:
        if example is None:
            raise AttributeError("image")  # tells dataclasses that the field has no default
        source = example.__dict__["_image"]
        return source() if callable(source) else source

    def __set__(self, example: Any, source: ImageSource) -> None:
        example.__dict__["_image"] = source


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """An image with the shape that was drawn on it, to train on.

    Parameters
    ----------
    name : str
        Used in messages and reports.
    image : array, or a function without arguments that reads one
        (rows, columns) or (rows, columns, channels). A function keeps large images out of memory.
    shape : Shape

    Examples
    --------
    >>> corners = aam.Shape([(20, 20), (20, 60), (50, 40)])
    >>> aam.Example("mine", np.zeros((80, 80)), corners)
    Example('mine', Shape(3 points))
    """

    name: str
    image: _LoadedOnUse = _LoadedOnUse()
    shape: Shape  # type: ignore[misc]

    def with_shape(self, shape: Shape) -> "Example":
        """The same image, still unread, with another shape."""
        return Example(self.name, self.__dict__["_image"], shape)

    def __repr__(self) -> str:
        return f"Example({self.name!r}, {self.shape!r})"
