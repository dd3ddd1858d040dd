"""Entries as records, the JSON objects that the project file holds.

A project keeps records, not entries, so what is in memory is exactly what is on disk, and opening
parses no coordinates. A record is never changed in place.
"""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.project.entry import Entry, Key, Specimen

Stored = dict[str, Any]
StoredByKey = dict[Key | str, Stored]  # a Key for each image's record, a name for each setting's

RANK = {"empty": 0, "proposed": 1, "edited": 2, "accepted": 3}
EMPTY: Stored = {"status": "empty", "objects": []}

# Every other field of a specimen is stored under its own name, unless it has its default value.
_DEFAULTS = {field.name: field.default for field in fields(Specimen) if field.name != "shape"}
_ENTRY_TEXTS = ("model", "rater", "pixels")
_DECIMALS = 4  # of a pixel or a confidence; finer than any click


def encode(entry: Entry) -> Stored:
    objects = [_encode_specimen(specimen) for specimen in entry.specimens]
    texts = {name: text for name in _ENTRY_TEXTS if (text := getattr(entry, name))}
    return {"status": entry.status, "objects": objects} | texts


def decode(record: Stored) -> Entry:
    texts = {name: str(record.get(name, "")) for name in _ENTRY_TEXTS}
    return Entry(record["status"], tuple(map(_decode_specimen, record["objects"])), **texts)


def encode_path(path: Path) -> Stored:
    first, last = path.indices[0], path.indices[-1]
    in_a_row = path.indices == tuple(range(first, last + 1))
    return asdict(path) | {"indices": f"{first}-{last}" if in_a_row else " ".join(map(str, path.indices))}


def _decode_path(stored: Stored) -> Path:
    first, dash, last = stored["indices"].partition("-")
    indices = range(int(first), int(last) + 1) if dash else first.split()
    flags = {name: value for name, value in stored.items() if name != "indices"}
    return Path(tuple(indices), **flags)


def _encode_specimen(specimen: Specimen) -> Stored:
    shape = specimen.shape
    extras = {name: getattr(specimen, name) for name in _DEFAULTS}
    return {
        "points": "; ".join(f"{row} {column}" for row, column in shape.points.round(_DECIMALS).tolist()),
        "paths": [encode_path(path) for path in shape.paths],
        **({"names": list(shape.names)} if shape.names else {}),
        **{name: _as_json(value) for name, value in extras.items() if value != _DEFAULTS[name]},
    }


def _decode_specimen(stored: Stored) -> Specimen:
    points = np.array(stored["points"].replace(";", " ").split(), float).reshape(-1, 2)
    shape = Shape(points, tuple(map(_decode_path, stored["paths"])), tuple(stored.get("names", ())))
    return Specimen(shape, **{name: _as_tuples(stored[name]) for name in _DEFAULTS if name in stored})


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_as_json(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, _DECIMALS) if isinstance(value, float) else value


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
