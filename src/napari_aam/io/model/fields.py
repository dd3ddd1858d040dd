"""The kinds of field in a model's schema. Each packs a value, and unpacks and checks it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from pydantic import TypeAdapter

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Unpacking:
    """A file's arrays, the length of each named axis so far, and every `SampleStep` that was read."""

    arrays: Arrays
    lengths: dict[str, int] = field(default_factory=dict)
    steps: list[float] = field(default_factory=list)
    level: int = 0


class Field(Protocol):
    def pack(self, value: Any, name: str, arrays: Arrays) -> Any:
        """The value as JSON. An array goes into `arrays`, and its `name` stands for it."""

    def unpack(self, stored: Any, file: Unpacking) -> Any:
        """The value again. Raises ValueError if it does not fit the rest of the model."""


@dataclass(frozen=True)
class Array:
    """`layout` is a number type and then the axes, as in "f8 points 2". Kernels check no bounds, so we do.

    A named axis has one length throughout the model or, with a leading dot, throughout one level of a
    `Levels`. A last word "<name" says that the values are indices along that axis.
    """

    layout: str

    def pack(self, value: np.ndarray, name: str, arrays: Arrays) -> str:
        arrays[name] = np.ascontiguousarray(value, "<" + self.layout.split()[0])
        return name

    def unpack(self, stored: str, file: Unpacking) -> np.ndarray:
        array = file.arrays[stored]
        kind, *axes = self.layout.replace(".", f"{file.level}.").split()
        limit = file.lengths[axes.pop()[1:]] if axes[-1].startswith("<") else None
        wanted = tuple(
            int(axis) if axis.isdigit() else file.lengths.setdefault(axis, length)
            for axis, length in zip(axes, array.shape, strict=True)
        )
        if array.dtype != f"<{kind}" or array.shape != wanted or not np.isfinite(array).all():
            raise ValueError(f"{stored} does not fit")
        if limit is not None and not ((array >= 0) & (array < limit)).all():
            raise ValueError(f"{stored} points past its axis")
        return np.ascontiguousarray(array, kind)


@dataclass(frozen=True)
class Number:
    """A finite number within limits."""

    kind: type = float
    low: float = -math.inf
    high: float = math.inf

    def pack(self, value: float, name: str, arrays: Arrays) -> float:
        return self.kind(value)

    def unpack(self, stored: Any, file: Unpacking) -> float:
        if not (math.isfinite(stored) and self.low <= stored <= self.high):
            raise ValueError(f"{stored} is out of range")
        return self.kind(stored)


class SampleStep(Number):
    """A distance between samples. It is checked against the shape's size, since it sets a search's memory."""

    def unpack(self, stored: Any, file: Unpacking) -> float:
        file.steps.append(super().unpack(stored, file))
        return file.steps[-1]


class Json:
    """A value of a type that pydantic can check, whose field names users see."""

    def __init__(self, kind: Any) -> None:
        self._adapter = TypeAdapter(kind)

    def pack(self, value: Any, name: str, arrays: Arrays) -> Any:
        return self._adapter.dump_python(value, mode="json")

    def unpack(self, stored: Any, file: Unpacking) -> Any:
        return self._adapter.validate_python(stored)


@dataclass(frozen=True)
class Levels:
    """A tuple of like things, such as the levels of a pyramid."""

    item: Field
    least: int = 1

    def pack(self, value: tuple, name: str, arrays: Arrays) -> list:
        return [self.item.pack(each, f"{name}.{index}", arrays) for index, each in enumerate(value)]

    def unpack(self, stored: list, file: Unpacking) -> tuple:
        if len(stored) < self.least:
            raise ValueError("a list is too short")
        return tuple(self.item.unpack(each, replace(file, level=index)) for index, each in enumerate(stored))


@dataclass(frozen=True)
class Maybe:
    """A field that may be None."""

    item: Field

    def pack(self, value: Any, name: str, arrays: Arrays) -> Any:
        return None if value is None else self.item.pack(value, name, arrays)

    def unpack(self, stored: Any, file: Unpacking) -> Any:
        return None if stored is None else self.item.unpack(stored, file)


class Object:
    """An object of a class. Each keyword is a key in the file.

    Where the class calls it otherwise, give (attribute, field): the code is then free to change its names.
    """

    def __init__(self, kind: type, /, **fields: Field | tuple[str, Field]) -> None:
        self._kind = kind
        self._fields = {key: each if isinstance(each, tuple) else (key, each) for key, each in fields.items()}

    def pack(self, value: Any, name: str, arrays: Arrays) -> dict[str, Any]:
        return {
            key: each.pack(getattr(value, attribute), f"{name}.{key}", arrays)
            for key, (attribute, each) in self._fields.items()
        }

    def unpack(self, stored: dict[str, Any], file: Unpacking) -> Any:
        fields = self._fields.items()
        return self._kind(**{attribute: each.unpack(stored[key], file) for key, (attribute, each) in fields})
