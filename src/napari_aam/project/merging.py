"""How the records of two windows on one project are merged."""

from datetime import UTC, datetime

from napari_aam.engine.origin import USERS_WORK
from napari_aam.project.encoding import RANK, Stored

_BOOKKEEPING = ("edits", "time", "set_aside")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def content(record: Stored) -> Stored:
    """A record without the bookkeeping of which window changed it when."""
    return {name: value for name, value in record.items() if name not in _BOOKKEEPING}


def next_version(old: Stored, new: Stored, window: str) -> Stored:
    """The record that `window` writes to replace `old` by the content `new`."""
    edits = old.get("edits", {})
    kept = {"set_aside": old["set_aside"]} if old.get("set_aside") else {}
    return kept | new | {"edits": edits | {window: edits.get(window, 0) + 1}, "time": now()}


def merged(ours: Stored, theirs: Stored) -> Stored:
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
    aside: list[Stored] = []
    for other in [*winner.get("set_aside", ()), *loser.get("set_aside", ()), content(loser)]:
        if other.get("status") in USERS_WORK and other["objects"] != winner["objects"] and other not in aside:
            aside.append(other)
    return winner | {"edits": edits} | ({"set_aside": aside} if aside else {})
