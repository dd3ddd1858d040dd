"""Lines and numbers of the text formats."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io import limits

_CELL = re.compile(r'"([^"]*)"|([^\s,;"]+)')
# Thousands separators, where a decimal mark or a blank shows that they are such: 1,234.5 or 1 234
_GROUPED = re.compile(
    r"-?\d{1,3}(?:(,)\d{3}(?:,\d{3})*\.\d*|(\.)\d{3}(?:\.\d{3})*,\d*|([ '])\d{3}(?:[.,]\d*)?)"
)
_OPENING = 2**20
_MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none", "?", "-", "."}


class Line(NamedTuple):
    number: int
    text: str

    def error(self, cause: str) -> AamError:
        return AamError(f"line {self.number} ({self.text[:60]!r}) {cause}")


def to_utf8(data: bytes) -> bytes:
    """Text that was saved as UTF-8, as UTF-16 or in Excel's Western code page."""
    from ftfy import guess_bytes

    try:
        return guess_bytes(data)[0].encode(errors="replace")
    except UnicodeDecodeError as error:
        raise AamError("its UTF-16 text is cut short or damaged. Save it again.") from error


def to_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def opening(data: bytes) -> bytes:
    """Enough of a file to tell its kind, so that a large stray one costs nothing. It ends with a line."""
    return data if len(data) <= _OPENING else data[: max(data.rfind(end, 0, _OPENING) for end in b"\r\n") + 1]


def check_rows(data: bytes) -> None:
    limits.check_points(max(data.count(b"\n"), data.count(b"\r")))


def filled_lines(data: bytes) -> list[Line]:
    """The lines that hold something, stripped, with their numbers."""
    check_rows(data)
    lines = enumerate(to_text(data).splitlines(), 1)
    return [Line(number, line.strip()) for number, line in lines if line.strip().strip(",;\t`")]


def as_number(cell: str) -> float | None:
    """A number with a decimal point or comma, NaN for a mark of a missing value, or else None."""
    try:
        value = float(cell.replace(",", ".").replace("_", "x"))
    except ValueError:
        plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip()
        if match := _GROUPED.fullmatch(plain):
            plain = plain.replace(match[match.lastindex or 0], "")
        if plain != cell:
            return as_number(plain)
        return math.nan if cell.lower() in _MISSING else None
    return None if math.isinf(value) else value


def split_numbers(text: str) -> list[str]:
    """The cells of a row of numbers. A comma separates only where blanks and semicolons do not."""
    if '"' in text:
        cells = [quoted or plain for quoted, plain in _CELL.findall(text)]
        return cells or [""]
    cells = text.strip(";").split(";")
    if len(cells) == 1:
        cells = [cell for cell in (cell.strip(",") for cell in cells[0].split()) if cell]
    return cells[0].split(",") if len(cells) == 1 else cells or [""]


def is_numbers(text: str) -> bool:
    return all(as_number(cell) is not None for cell in split_numbers(text))


def numbers(line: Line) -> list[float]:
    values = [as_number(cell) for cell in split_numbers(line.text)]
    if None in values:
        raise line.error("should hold only numbers. Correct it.")
    return values  # type: ignore[return-value]


def row_and_column(line: Line) -> tuple[float, float]:
    """A row "x y", as (y, x)."""
    values = numbers(line)
    if len(values) == 3:
        raise line.error(f"has three coordinates. {ONLY_2D}")
    if len(values) != 2:
        raise line.error("should hold two numbers, x and y. Correct it.")
    return values[1], values[0]


def count_in(line: Line, text: str) -> int:
    """The whole number at the start of `text`."""
    match = re.match(r"\s*([0-9]{1,9})(?:[.,]0*)?(?:$|[\s,;])", text)
    if not match:
        raise line.error("should give a count. Correct it.")
    return int(match[1])


def decimal(value: float) -> str:
    """Five decimals, without trailing zeros."""
    return f"{round(value, 5) + 0.0:.5f}".rstrip("0").rstrip(".")


def xy_row(point: Sequence[float] | np.ndarray) -> str:
    return f"{decimal(point[1])} {decimal(point[0])}"


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def to_bytes(lines: Sequence[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="replace")


ONLY_2D = "The file holds 3D landmarks. Images take only 2D ones, and volumes take Slicer markups or TPS."


def is_comment(line: str) -> bool:
    """A spreadsheet's error, such as #DIV/0!, starts no comment."""
    return bool(re.match(r"#(?![A-Z/0]+[!?]|N/A)|//|```", line))
