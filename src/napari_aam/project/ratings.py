"""Other raters' versions of a project's images, which are kept beside the version that counts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.template import Template
from napari_aam.project import encoding
from napari_aam.project.encoding import Stored, StoredByKey
from napari_aam.project.entry import Entry, Key
from napari_aam.project.store import Store

_PREFIX = "rater "  # and the name: the setting that holds one rater's records


@dataclass(frozen=True)
class Rating:
    """One rater's version of one plane. It `is_open` if it differs from ours and nobody has chosen yet."""

    entry: Entry
    is_open: bool = False


def stored_ratings(records: StoredByKey) -> Iterator[tuple[str, Key, Stored]]:
    """The rater, plane and record of each rating in a project file."""
    for name, setting in records.items():
        if isinstance(name, str) and name.startswith(_PREFIX):
            for one in setting["value"] or ():
                yield name.removeprefix(_PREFIX), Key(one["image"], one["plane"]), one


class Ratings:
    """Only reads. `changed` gives settings for `Project.put`, so that a change is undone with its entries."""

    def __init__(self, store: Store, template: Callable[[], Template | None]) -> None:
        self._store, self._template = store, template
        self._indexes: dict[str, tuple[Any, dict[Key, Stored]]] = {}
        self._names: tuple[int, list[str]] = (-1, [])

    @property
    def names(self) -> list[str]:
        with self._store.lock:
            if self._names[0] != self._store.revision:
                settings = (name for name in self._store.records if isinstance(name, str))
                found = [name for name in settings if name.startswith(_PREFIX) and self._store[name]["value"]]
                self._names = self._store.revision, [name.removeprefix(_PREFIX) for name in found]
            return self._names[1]

    def keys_of(self, rater: str) -> list[Key]:
        return list(self._records(rater))

    def conflicts(self) -> dict[Key, list[str]]:
        """The planes that await a choice, each with the raters whose versions differ from ours."""
        found: dict[Key, list[str]] = {}
        for rater in self.names:
            for key, record in self._records(rater).items():
                if record.get("open"):
                    found.setdefault(key, []).append(rater)
        return found

    def get(self, rater: str, key: Key) -> Rating | None:
        if (record := self._records(rater).get(key)) is None:
            return None
        try:
            return Rating(encoding.decode(record, self._template()), bool(record.get("open")))
        except encoding.DAMAGE:
            raise self._damaged(rater) from None

    def on(self, key: Key) -> dict[str, Rating]:
        """By rater."""
        return {rater: rating for rater in self.names if (rating := self.get(rater, key))}

    def changed(self, ratings: Mapping[tuple[str, Key], Rating]) -> dict[str, Any]:
        """The settings with these ratings, by (rater, key), added or replaced."""
        records = {rater: dict(self._records(rater)) for rater in {rater for rater, _ in ratings}}
        for (rater, key), rating in ratings.items():
            stored = encoding.encode(rating.entry, self._template())
            records[rater][key] = key._asdict() | stored | ({"open": True} if rating.is_open else {})
        return {_PREFIX + rater: list(own.values()) for rater, own in records.items()}

    def _records(self, rater: str) -> dict[Key, Stored]:
        value = self._store[_PREFIX + rater]["value"]
        if rater not in self._indexes or self._indexes[rater][0] is not value:
            try:
                self._indexes[rater] = value, {Key(one["image"], one["plane"]): one for one in value or ()}
            except encoding.DAMAGE:
                raise self._damaged(rater) from None
        return self._indexes[rater][1]

    def _damaged(self, rater: str) -> AamError:
        return AamError(f"{self._store.file}: the line of rater {rater} is damaged. Repair it.")
