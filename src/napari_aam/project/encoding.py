"""Entries as the project file holds them, and how two windows' records are merged.

A project keeps records, not entries, so what is in memory is exactly what is on disk, and opening
parses no coordinates. A record is never changed in place.
"""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.project.entry import USERS_WORK, Entry, Key, Specimen

Record = dict[str, Any]
Records = dict[Key | str, Record]  # a Key for each image's record, a name for each setting's

RANK = {"empty": 0, "proposed": 1, "edited": 2, "accepted": 3}
EMPTY: Record = {"status": "empty", "objects": []}
_BOOKKEEPING = ("edits", "time", "set_aside")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def encode(entry: Entry) -> Record:
    objects = [_encode_specimen(specimen) for specimen in entry.specimens]
    return {"status": entry.status, "objects": objects} | ({"model": entry.model} if entry.model else {})


def decode(record: Record) -> Entry:
    return Entry(record["status"], tuple(map(_decode_specimen, record["objects"])), record.get("model", ""))


def encode_path(path: Path) -> Record:
    first, last = path.indices[0], path.indices[-1]
    in_a_row = path.indices == tuple(range(first, last + 1))
    return asdict(path) | {"indices": f"{first}-{last}" if in_a_row else " ".join(map(str, path.indices))}


def _decode_path(fields: Record) -> Path:
    first, dash, last = fields["indices"].partition("-")
    indices = range(int(first), int(last) + 1) if dash else first.split()
    flags = {name: value for name, value in fields.items() if name != "indices"}
    return Path(tuple(indices), **flags)


def _encode_specimen(specimen: Specimen) -> Record:
    shape = specimen.shape
    optional = {
        "names": list(shape.names),
        "drawn": specimen.drawn,
        "pins": [int(pin) for pin in specimen.pins],
        "anchors": [[int(point), float(row), float(column)] for point, row, column in specimen.anchors],
        "needs_review": specimen.needs_review,
    }
    return {
        "points": "; ".join(f"{row} {column}" for row, column in shape.points.round(4).tolist()),
        "paths": [encode_path(path) for path in shape.paths],
        **{name: value for name, value in optional.items() if value},
        **({} if specimen.confidence is None else {"confidence": round(specimen.confidence, 4)}),
    }


def _decode_specimen(fields: Record) -> Specimen:
    points = np.array(fields["points"].replace(";", " ").split(), float).reshape(-1, 2)
    return Specimen(
        Shape(points, tuple(map(_decode_path, fields["paths"])), tuple(fields.get("names", ()))),
        fields.get("drawn", False),
        tuple(fields.get("pins", ())),
        tuple(map(tuple, fields.get("anchors", ()))),
        fields.get("confidence"),
        fields.get("needs_review", False),
    )


def content(record: Record) -> Record:
    """A record without the bookkeeping of who changed it when."""
    return {name: value for name, value in record.items() if name not in _BOOKKEEPING}


def succeeding(old: Record, new: Record, window: str) -> Record:
    """The record that `window` writes to replace `old` by the content `new`."""
    edits = old.get("edits", {})
    kept = {"set_aside": old["set_aside"]} if old.get("set_aside") else {}
    return kept | new | {"edits": edits | {window: edits.get(window, 0) + 1}, "time": now()}


def merged(ours: Record, theirs: Record) -> Record:
    """The record that both windows agree on, whichever of them asks.

    `edits` counts each window's changes, so a record that has seen all of the other's replaces it.
    Otherwise both changed it: the further status wins, and a loser that is a user's work is set aside.
    """
    counts = [record.get("edits", {}) for record in (ours, theirs)]
    edits = {window: max(count.get(window, 0) for count in counts) for window in counts[0] | counts[1]}
    if edits == counts[0]:
        return ours
    if edits == counts[1]:
        return theirs
    loser, winner = sorted(
        (ours, theirs), key=lambda record: (RANK.get(record.get("status", ""), 0), record.get("time", ""))
    )
    aside: list[Record] = []
    for other in [*winner.get("set_aside", ()), *loser.get("set_aside", ()), content(loser)]:
        if other.get("status") in USERS_WORK and other["objects"] != winner["objects"] and other not in aside:
            aside.append(other)
    return winner | {"edits": edits} | ({"set_aside": aside} if aside else {})
