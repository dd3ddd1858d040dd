"""The ledger: a text file beside annotations, with a line for each file that we wrote there.

A line holds the file's name, a hash of its content, and the marks of its shapes. It keeps the origin
where a format has no field for it, or another program drops that field. Lines are only ever added.
"""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from napari_aam.io import limits
from napari_aam.io.files import about, file_stamp, grouped
from napari_aam.io.provenance.marks import Mark, MarkIndex, find_marks
from napari_aam.io.provenance.old_journal import find_old_journal, read_old_journal

LEDGER = "napari-aam.origins"
_HEADER = "# Tells a model's proposals from people's work. Keep it with the files of this folder.\n"

Role = Literal["shapes", "labels", "report"]
"""An annotation file; a label image; or a table or picture about many images, which is no annotation."""


@dataclass(frozen=True)
class LedgerLine:
    """`name` is relative to the ledger's folder."""

    name: str
    digest: str
    role: str
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Ledger:
    """`old_marks` come from a journal of 0.1.0. They are in upright pixels, and tied to no file."""

    lines: dict[str, list[LedgerLine]] = field(default_factory=dict)
    old_marks: MarkIndex = field(default_factory=lambda: MarkIndex(()))

    @cached_property
    def unaccepted(self) -> MarkIndex:
        """The marks that a renamed or converted copy must not lose."""
        lines = (line for lines in self.lines.values() for line in lines)
        return MarkIndex(mark for line in lines for mark in line.marks if not mark.origin.trains)

    def line_for(self, name: str, data: bytes) -> LedgerLine | None:
        """The last line about a file of this name with exactly this content."""
        digest = name in self.lines and digest_of(data)
        return next((line for line in self.lines.get(name, [])[::-1] if line.digest == digest), None)

    def role_of(self, name: str) -> str:
        """What we last wrote under this name, if anything."""
        return self.lines[name][-1].role if name in self.lines else ""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def add_to_ledger(folder: Path, name: str, data: bytes, role: Role, marks: Iterable[Mark] = ()) -> None:
    """Call this before the file is written, so that a crash leaves no proposal without its line."""
    line = " ".join([quote(name, errors="surrogateescape"), digest_of(data), role, *map(str, marks)])
    with about(folder / LEDGER):
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / LEDGER).open("ab") as stream:
            # The line break comes first, to end whatever a crash left unfinished.
            stream.write(f"{'' if stream.tell() else _HEADER}\n{line}".encode())


def read_ledger(folder: Path) -> Ledger:
    """The folder's ledger, with what a journal of 0.1.0 says. It is empty for most folders."""
    files = [
        file if file and file.is_file() else None for file in (folder / LEDGER, find_old_journal(folder))
    ]
    stamps = [file_stamp(file) for file in files if file]
    return _read(*files, tuple(stamps)) if stamps else Ledger()


def marks_within(data: bytes) -> list[Mark]:
    """The marks in a file of any format: text, UTF-16 text as in ImageJ's files, or a zip of these."""
    if data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [one for one in archive.infolist() if one.filename.lower().endswith((".roi", ".xml"))]
            size = sum(member.file_size for member in members)
            limits.check_limit(size, limits.ANNOTATION_BYTES, "unpacked bytes", "Split the annotation file.")
            data = b"".join(archive.open(member).read(member.file_size) for member in members)
    return find_marks(data.replace(b"\0", b"").decode("latin-1"))


@lru_cache(maxsize=4)
def _read(ledger: Path | None, journal: Path | None, _stamps: tuple) -> Ledger:
    lines, old_marks = [], []
    if journal:
        old = read_old_journal(journal)
        lines, old_marks = [LedgerLine(*fields) for fields in old.written_files()], old.marks()
    if ledger:
        with about(ledger):
            rows = [text.split(maxsplit=3) for text in ledger.read_text("latin-1").splitlines()]
        lines += [
            LedgerLine(unquote(row[0], errors="surrogateescape"), row[1], row[2], find_marks(row[-1]))
            for row in rows
            if len(row) > 2 and row[0] != "#"
        ]
    return Ledger(grouped(lines, lambda line: line.name), MarkIndex(old_marks))
