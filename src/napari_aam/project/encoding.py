"""Entries as records, the JSON objects that the project file holds.

A project keeps records, not entries, so what is in memory is exactly what is on disk, and opening
parses no coordinates. A record is never changed in place.
"""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from napari_aam.engine.geometry.adoption import with_ids
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.project.conforming import adapted, recognised
from napari_aam.project.entry import Entry, Key, Specimen, VolumeSpecimen
from napari_aam.project.pending import without_proposal
from napari_aam.project.volume_encoding import decode_volume_shape, encode_volume_shape

Stored = dict[str, Any]
StoredByKey = dict[Key | str, Stored]  # a Key for each image's record, a name for each setting's

RANK = {"empty": 0, "proposed": 1, "edited": 2, "accepted": 3}
EMPTY: Stored = {"status": "empty", "objects": []}

# Every other field of a specimen is stored under its own name, unless it has its default value.
_DEFAULTS = {field.name: field.default for field in fields(Specimen) if field.name != "shape"}
_VOLUME_DEFAULTS = {field.name: field.default for field in fields(VolumeSpecimen) if field.name != "shape"}
DAMAGE = (ValueError, LookupError, TypeError, AttributeError)  # what decoding a damaged record may raise
_ENTRY_TEXTS = ("model", "rater", "pixels")
_DECIMALS = 4  # of a pixel or a confidence; finer than any click


def encode(entry: Entry, template: Template | None) -> Stored:
    objects = [_encode_object(one, template) for one in entry.specimens]
    texts = {name: text for name in _ENTRY_TEXTS if (text := getattr(entry, name))}
    return {"status": "accepted" if entry.status == "held" else entry.status, "objects": objects} | texts


def decode(record: Stored, template: Template | None) -> Entry:
    """Objects are stored as they were made, and follow later changes of the `template` only here."""
    specimens = tuple(_decode_object(stored, template) for stored in record["objects"])
    texts = {name: str(record.get(name, "")) for name in _ENTRY_TEXTS}
    return Entry(record["status"], specimens, **texts)


def placed_ids(stored: Stored) -> set[str]:
    """The parts that an object has, or has marked missing. Quick: no coordinate is parsed."""
    if stored.get("drawn") or stored.get("volume"):
        return set()
    ids = stored.get("ids", "").split() or _layout_ids(stored["points"].count(";") + 1, _paths_of(stored))
    return set(ids).difference(stored.get("pending", ()))


def _encode_object(specimen: Specimen, template: Template | None) -> Stored:
    if isinstance(specimen, VolumeSpecimen):
        return encode_volume_shape(specimen.shape, template) | _extras(specimen)
    return _encode_specimen(without_proposal(recognised(specimen, template)))


def _decode_object(stored: Stored, template: Template | None) -> Specimen:
    if stored.get("volume"):
        extras = {name: _as_tuples(stored[name]) for name in _VOLUME_DEFAULTS if name in stored}
        return VolumeSpecimen(decode_volume_shape(stored, template), **extras)
    return adapted(_decode_specimen(stored), template)


def _extras(specimen: Specimen) -> Stored:
    own = ((name, getattr(specimen, name, default), default) for name, default in _VOLUME_DEFAULTS.items())
    return {name: _as_json(value) for name, value, default in own if value != default}


def _layout_ids(count: int, paths: tuple[Path, ...]) -> list[str]:
    """The default ids of a shape's parts, which are not stored."""
    return [part.id for part in Template.of(Shape(np.zeros((count, 2)), paths)).parts]


def _paths_of(stored: Stored) -> tuple[Path, ...]:
    return tuple(map(_decode_path, stored["paths"]))


def _encode_path(path: Path) -> Stored:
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
    ids = [part.id for part in Template.of(shape).parts]
    return {
        "points": "; ".join(f"{row} {column}" for row, column in shape.points.round(_DECIMALS).tolist()),
        "paths": [_encode_path(path) for path in shape.paths],
        **({"names": list(shape.names)} if shape.names else {}),
        **({"ids": " ".join(ids)} if ids != _layout_ids(len(shape.points), shape.paths) else {}),
        **_extras(specimen),
    }


def _decode_specimen(stored: Stored) -> Specimen:
    points = np.array(stored["points"].replace(";", " ").split(), float).reshape(-1, 2)
    shape = Shape(points, _paths_of(stored), stored.get("names", ()))
    shape = with_ids(shape, stored["ids"].split()) if "ids" in stored else shape
    return Specimen(shape, **{name: _as_tuples(stored[name]) for name in _DEFAULTS if name in stored})


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_as_json(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, _DECIMALS) if isinstance(value, float) else value


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
