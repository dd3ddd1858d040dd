"""A model's dataclasses as a JSON tree and one block of numbers. The field names are the file format."""

import dataclasses
import math
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from napari_aam.engine.settings import Settings

_ARRAY_TYPES = {"|b1", "<i4", "<u4", "<i8", "<f4", "<f8", "<c16"}


def encode(value: Any, block: bytearray) -> Any:
    """The JSON form of `value`. Arrays are appended to `block`."""
    if isinstance(value, np.ndarray):
        stored = value.astype(value.dtype.newbyteorder("<"))
        entry = {"type": stored.dtype.str, "shape": stored.shape, "offset": len(block)}
        block += stored.tobytes()
        return entry
    if isinstance(value, Settings):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: encode(getattr(value, field.name), block) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [encode(item, block) for item in value]
    return value


def decode(kind: Any, tree: Any, block: bytes) -> Any:
    """The `kind` that `tree` describes. Only the types that `kind` itself declares are ever built."""
    if kind is np.ndarray:
        if tree["type"] not in _ARRAY_TYPES:
            raise ValueError("unknown type of array")
        flat = np.frombuffer(block, tree["type"], math.prod(tree["shape"]), tree["offset"])
        return flat.reshape(tree["shape"]).copy()
    if get_origin(kind) is tuple:
        return tuple(decode(get_args(kind)[0], item, block) for item in tree)
    if get_origin(kind) is UnionType:
        (kind,) = (each for each in get_args(kind) if set(get_type_hints(each)) == set(tree))
    if issubclass(kind, Settings):
        return kind.model_validate(tree)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: decode(hint, tree[name], block) for name, hint in get_type_hints(kind).items()})
    return kind(tree)
