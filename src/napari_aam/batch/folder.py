"""Writes into an output folder without ever replacing what someone else put or changed there."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from napari_aam.batch.inputs import Source
from napari_aam.batch.journal import Journal
from napari_aam.engine.errors import AamError
from napari_aam.io.files import about, numbered, write_atomically
from napari_aam.io.provenance.ledger import Ledger, Role, add_to_ledger, digest_of, read_ledger
from napari_aam.io.provenance.marks import Mark


class OutputFolder:
    """Only an unchanged file of the same `author` is replaced: a search must not replace an export."""

    def __init__(self, path: Path, author: str, sources: Sequence[Source]) -> None:
        if path.exists() and not path.is_dir():
            raise AamError(f"{path} is a file. Name a folder for the results.")
        self.path, self.journal, self._author = path, Journal(path), author
        self.notes: list[str] = []
        self._inputs = {source.file.resolve() for source in sources if source.file}
        self._stems = {source.stem.casefold() for source in sources}
        self._spelling = {name.casefold(): name for name in self.journal.files}
        self._by_image: dict[str, list[str]] = {}  # earlier results, by their image's place and by its digest
        for name in self.journal.files:
            for note in self._notes_on(name)[-1:]:
                for key in filter(None, (note.get("place"), note.get("image"))):
                    self._by_image.setdefault(key, []).append(name)

    def refuse_taken_names(self, names: Sequence[str]) -> None:
        """Stop before any work if a result would take the name of someone's annotation."""
        for name in names:
            if not self._notes_on(name) and (self.path / name).exists():
                raise AamError(
                    f"{self.path / name} exists and is not an earlier result, so it will not be replaced. "
                    "Choose another folder for the results."
                )

    def has_files(self, prefix: str) -> bool:
        """Whether an earlier run left files whose names start with `prefix`."""
        return any(self.names_in(prefix))

    def names_in(self, prefix: str) -> Iterator[str]:
        """The files that earlier runs left, and whose names start with `prefix`."""
        names = (name for name in list(self.journal.files) if name.startswith(prefix))
        return (name for name in names if self._notes_on(name) and (self.path / name).exists())

    def results_of(self, source: Source, digest: str) -> list[str]:
        """The files with an image's shapes that earlier runs left, also if the image has moved since."""
        moved = self._by_image.get(digest, ()) if digest else ()
        starts = (f"{source.stem}.", f"{source.stem}-")
        names = [
            *self._by_image.get(source.place, ()),
            *(n for n in moved if Path(n).name.startswith(starts)),
        ]
        return [name for name in dict.fromkeys(names) if (self.path / name).exists()]

    def is_changed(self, name: str) -> bool:
        return not self._is_ours(name, self._digest(name))

    def image_digest_of(self, name: str) -> str:
        """Of the image file that an earlier result was found on."""
        return self._notes_on(name)[-1].get("image", "")

    def fingerprints_in(self, name: str) -> set[str]:
        """Of the planes that an earlier result was found on."""
        lines = self._earlier_ledger.lines.get(name, [])
        return {mark.origin.pixels for line in lines[-1:] for mark in line.marks}

    def stem_for(self, source: Source, digest: str, *patterns: str) -> str:
        """The source's own stem, unless an earlier run gave it to another image.

        `patterns` are the names of its files, with {} for the stem.
        """

        def is_free(name: str) -> bool:
            notes = self._notes_on(name)
            ours = notes and (
                notes[-1].get("place") == source.place or digest == (notes[-1].get("image") or None)
            )
            return bool(ours) or not (self.path / name).exists()

        for stem in numbered(source.stem):
            in_this_run = stem != source.stem and stem.casefold() in self._stems
            if not in_this_run and all(is_free(pattern.format(stem)) for pattern in patterns):
                break
        self._stems.add(stem.casefold())
        return stem

    def write(self, name: str, data: bytes, role: Role, marks: Sequence[Mark] = (), **details: str) -> bool:
        """Returns whether the file now holds `data`."""
        present, wanted = self._digest(name), digest_of(data)
        if present and not self._is_ours(name, present):
            self.notes.append(f"{self.path / name} was changed or not written by us, so it is left as it is.")
            return False
        self.journal.note_file(name, {"author": self._author, "digest": wanted, **details})
        if present != wanted or not self._is_in_ledger(name, wanted, marks):
            add_to_ledger(self.path, name, data, role, marks)
        if present != wanted:
            write_atomically(self.path / name, data)
        return True

    def write_numbered(self, stem: str, suffix: str, data: bytes) -> Path:
        """Write under the first of stem, stem-2 ... that may be replaced."""
        return self.path / next(
            name + suffix for name in numbered(stem) if self.write(name + suffix, data, "report")
        )

    def remove(self, name: str) -> bool:
        """Remove an earlier result that no longer holds. Returns whether there was such a file."""
        if (present := self._digest(name)) and self._is_ours(name, present):
            with about(self.path / name):
                (self.path / name).unlink()
        return bool(present)

    @cached_property
    def _earlier_ledger(self) -> Ledger:
        return read_ledger(self.path)

    def _is_in_ledger(self, name: str, digest: str, marks: Sequence[Mark]) -> bool:
        lines = self._earlier_ledger.lines.get(name)
        return bool(lines and (lines[-1].digest, *map(str, lines[-1].marks)) == (digest, *map(str, marks)))

    def _notes_on(self, name: str) -> list[dict[str, str]]:
        files = self.journal.files
        notes = files.get(name) or files.get(self._spelling.get(name.casefold(), ""), [])
        return [note for note in notes if note.get("author") == self._author]

    def _is_ours(self, name: str, digest: str) -> bool:
        known = any(note.get("digest") == digest for note in self._notes_on(name))
        return known and (self.path / name).resolve() not in self._inputs

    def _digest(self, name: str) -> str:
        file = self.path / name
        with about(file):
            return digest_of(file.read_bytes()) if file.exists() else ""
