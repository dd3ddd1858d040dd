"""What all readers and writers share: safe writing, natural order, and errors that name their file."""

import csv
import io
import os
import re
import time
import unicodedata
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from napari_aam.engine.errors import AamError

FileName = str | os.PathLike[str]
JOURNAL = ".napari-aam-journal"  # marks a folder that a batch wrote its results to
PROJECT_FILE = "aam-project.json"  # the dock's work, kept beside the images
VOLUME_PROJECT_FILE = "aam-project-3d.json"  # the same for its stacks, taken as volumes
PROJECT_FILES = (PROJECT_FILE, VOLUME_PROJECT_FILE)

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")

_PATIENCE = (0.01, 0.05, 0.2, 0.5)  # seconds between tries at replacing a file
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# Scanners name files so, and a spreadsheet would make 00123 a number and 1.2.3 a date.
LIKE_A_NUMBER = re.compile(r"[-+.]?\d[-+\d.,:/ %]*([eE][-+]?\d+)?")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def write_atomically(path: FileName, data: bytes) -> None:
    """Write all of `data` or leave the old file as it was. Missing folders are made."""
    path = Path(path)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            _replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AamError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Close it in other programs, free some space or choose another place."
        ) from error


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses for as long as another window or a virus scanner is reading either file."""
    for seconds in _PATIENCE:
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(seconds)
    return os.replace(draft, path)


def file_stamp(path: Path) -> tuple[int, ...] | None:
    """What differs once a file or folder has changed, or None if it is not there."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def natural_key(name: FileName) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts img2 before img10, whatever the letter case."""
    text = os.fspath(name)
    pieces = re.split(r"([0-9]+)", text.casefold())
    # Length, then digits, orders numbers of any length without converting them.
    return [
        (len(piece.lstrip("0")), piece.lstrip("0")) if at % 2 else piece for at, piece in enumerate(pieces)
    ], text


def folded(name: str) -> str:
    """A name without the differences that people do not see: letter case, and how accents are stored."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """The items by their keys, both in order of first appearance."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def numbered(stem: str) -> Iterator[str]:
    """stem, stem-2, stem-3 ..."""
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def is_hidden(name: str) -> bool:
    """Whether a file or folder is a system's or a program's own, such as macOS's `._photo.jpg`."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def summary(messages: Sequence[str], most: int = 5) -> str:
    """The first few messages, a line each, and how many more there are."""
    return "\n".join([*messages[:most], *[f"And {len(messages) - most} more."] * (len(messages) > most)])


def first_few(names: Sequence[str], most: int = 3) -> str:
    """Names within a sentence: "a, b, c and 2 more"."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def report(problems: Iterable[str], on_problem: Callable[[str], None] | None) -> None:
    """Hand each problem to `on_problem`, or else warn whoever called the calling function."""
    for problem in problems:
        if on_problem:
            on_problem(problem)
        else:
            warnings.warn(problem, stacklevel=3)


def spreadsheet_safe(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers pass."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def as_text_cell(name: str) -> str:
    """A file's name after "./", if a spreadsheet would take it for a number, a date or a formula."""
    return f"./{name}" if LIKE_A_NUMBER.fullmatch(name) or _FORMULA.match(name) else name


def from_spreadsheet_safe(cell: str) -> str:
    """Undo `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Rows as CSV in which text stays text. Encode it as "utf-8-sig" for Excel's sake."""
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(map(spreadsheet_safe, row) for row in rows)
    return stream.getvalue()


@contextmanager
def about(file: FileName) -> Iterator[None]:
    """Put the file's name before the message of any AamError or OSError raised within."""
    try:
        yield
    except AamError as error:
        if str(error).startswith(f"{file}: "):
            raise
        raise type(error)(f"{file}: {error}") from error.__cause__
    except OSError as error:
        raise AamError(f"{file}: {error.strerror or error}. Check its name and permissions.") from error
