"""The project file: JSON with one line for each image (docs/project-file.md)."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from napari_aam.engine.errors import AamError
from napari_aam.io.files import file_stamp, numbered, write_atomically
from napari_aam.project.encoding import RANK, Stored, StoredByKey
from napari_aam.project.entry import Key
from napari_aam.project.label_store import LabelStore, filed

FORMAT, VERSION = "napari-aam project", 2
MAX_BYTES = 1 << 30
LOCK_SECONDS = 10  # to wait for another window's save, which may be to a slow network drive


class ProjectFile:
    """One project file, which other windows may write too. One that `is_copy` needs no other file."""

    def __init__(self, path: Path, is_copy: bool = False) -> None:
        self.path, self._is_copy, self._labels = path, is_copy, LabelStore(path)
        self._seen: tuple | None = None
        self._version = VERSION  # of the file as it was last read
        self._lines: dict[Key | str, tuple[Stored, str, dict[str, str]]] = {}

    def read_if_changed(self) -> StoredByKey:
        """Every record in the file, or none if it is missing or as this object last saw it."""
        stamp = file_stamp(self.path)
        records: StoredByKey = {}
        if stamp not in (None, self._seen):
            self._version, records = _read(self.path)
        self._seen = stamp
        return records

    @property
    def is_gone(self) -> bool:
        return file_stamp(self.path) is None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other windows from writing. The system frees the lock of a killed process."""
        self.path.parent.stat()  # the lock would otherwise make a folder anew that has been moved away
        with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=LOCK_SECONDS):
            yield

    def write(self, records: StoredByKey) -> None:
        settings = [self._line(name, record) for name, record in records.items() if isinstance(name, str)]
        images = [self._line(key, record) for key, record in records.items() if isinstance(key, Key)]
        lists = [",\n".join(lines) for lines in (settings, images)]
        text = (
            f'{{"format": "{FORMAT}", "version": {VERSION},\n'
            f'"settings": [\n{lists[0]}\n],\n"images": [\n{lists[1]}\n]}}\n'
        )
        self._keep_older_format()
        labels = {name: packed for key in records for name, packed in self._lines[key][2].items()}
        self._labels.write(labels)
        # A file name that is not valid Unicode comes out as the JSON escape of the same characters.
        write_atomically(self.path, text.encode(errors="backslashreplace"))
        self._labels.tidy(labels)
        self._seen = file_stamp(self.path)

    def _keep_older_format(self) -> None:
        """Copy a file of an older version before it is replaced, since its program cannot read ours."""
        if self._version < VERSION and not self.is_gone:
            old = self.path.read_bytes()
            copies = (
                self.path.with_name(name) for name in numbered(f"{self.path.name}.version{self._version}")
            )
            write_atomically(next(c for c in copies if not c.exists() or c.read_bytes() == old), old)
        self._version = VERSION

    def _line(self, key: Key | str, record: Stored) -> str:
        if key not in self._lines or self._lines[key][0] is not record:
            label = key._asdict() if isinstance(key, Key) else {"name": key}
            labels: dict[str, str] = {}
            stored = record if self._is_copy else filed(record, labels)
            self._lines[key] = record, json.dumps(label | stored, ensure_ascii=False), labels
        return self._lines[key][1]


def is_project_file(path: Path) -> bool:
    """By its first words, so that a copy may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return FORMAT.encode() in stream.read(200)


def read_records(path: Path) -> StoredByKey:
    return _read(path)[1]


def _read(path: Path) -> tuple[int, StoredByKey]:
    """The file's version and its records. Version 2 only adds fields, so version 1 is read as it is."""
    if path.stat().st_size > MAX_BYTES:
        raise AamError(f"{path} is over {MAX_BYTES >> 30} GB, too large to be a project file.")
    try:
        document = json.loads(path.read_bytes(), object_hook=LabelStore(path).unfiled)
        if document["format"] != FORMAT:
            raise ValueError("it is another program's file")
        if document["version"] <= VERSION:
            return document["version"], _records_of(document)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise AamError(
            f"{path} is damaged ({error}) and was left as it is. "
            "Repair it in a text editor, or rename it to start afresh."
        ) from None
    raise AamError(f"{path} was saved by a newer napari-aam (format {document['version']}). Please upgrade.")


def _records_of(document: dict) -> StoredByKey:
    records: StoredByKey = {}
    for record in document["settings"]:
        if "value" not in record:
            raise ValueError("a setting has no value")
        records[str(record.pop("name"))] = record
    for record in document["images"]:
        key = Key(str(record.pop("image")), int(record.pop("plane")))
        if record["status"] not in RANK or not all("points" in item.keys() for item in record["objects"]):  # noqa: SIM118
            raise ValueError(f"the line of {key} is not understood")
        records[key] = record
    return records
