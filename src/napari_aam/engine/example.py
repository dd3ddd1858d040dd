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
    """A named image, (rows, columns) or (rows, columns, channels), with the shape drawn on it.

    Give `image` as a function without arguments to keep large images out of memory.
    """

    name: str
    image: _LoadedOnUse = _LoadedOnUse()
    shape: Shape  # type: ignore[misc]

    def with_shape(self, shape: Shape) -> "Example":
        """The same image, still unread, with another shape."""
        return Example(self.name, self.__dict__["_image"], shape)

    def __repr__(self) -> str:
        return f"Example({self.name!r}, {self.shape!r})"
