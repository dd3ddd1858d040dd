"""Tables as spreadsheets save them: with any separator, titles above the header, units and totals."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.files import FileName, about, from_spreadsheet_safe
from napari_aam.io.tables import text
from napari_aam.io.tables.workbook import is_workbook, worksheets

_SEPARATORS = ("\t", ";", ",", "|", " ")
_TITLE_ROWS = 30
_UNIT = re.compile(r"[(\[][^(\[]*$")
_UNITS = re.compile(r"[(\[].*|-|px|pixels?|[cmnuµμ]?m|microns?|in|inch(es)?|", re.IGNORECASE)
_LENGTH_TITLE = re.compile(r"x\s*[(\[](?:[cmnuµμ]m|micron)", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}


@dataclass(frozen=True)
class Sheet:
    """A header, in lower case without units, and the rows under it with their line numbers.

    `titles` is the header as it was written, `units` a row of units under it, and `above` the rows over it.
    """

    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str = ","
    titles: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    above: tuple[list[str], ...] = ()

    @property
    def names_a_length(self) -> bool:
        """Whether the title of x is such as "X (mm)"."""
        return any(_LENGTH_TITLE.match(title) for title in self.titles)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def texts(self, *names: str) -> list[str]:
        """A column's cells, or blanks if the header has none of these names."""
        column = self.find(*names)
        return ["" if column is None else from_spreadsheet_safe(row[column]) for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """(rows, columns), NaN where a cell is empty."""
        cells = [row[column] for row in self.rows for column in columns]
        values = [text.as_number(cell) for cell in cells]
        wrong = values.index(None) if None in values else _ambiguous_thousands(cells, self.separator)
        if wrong is not None:
            cause = "is no number" if values[wrong] is None else "may have a thousands separator"
            raise AamError(
                f"line {self.lines[wrong // len(columns)]} has {cells[wrong][:40]!r} under "
                f"{self.header[columns[wrong % len(columns)]]!r}, which {cause}. Write plain numbers there."
            )
        return np.array(values, float).reshape(len(self.rows), len(columns))

    def indices(self, column: int, first: int) -> list[int]:
        """A column of planes that are counted from `first`, counted from 0."""
        values = self.numbers([column])[:, 0].round() - first
        if (wrong := ~((values >= 0) & (values <= limits.PLANES))).any():
            line = self.lines[int(wrong.argmax())]
            raise AamError(
                f"line {line} has no plane from {first} up under {self.header[column]!r}. Correct it."
            )
        return values.astype(int).tolist()


def read_sheet(file: FileName, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The first table in a text file or a workbook that has a row which `is_header` accepts."""
    file = Path(file)
    with about(file):
        limits.check_limit(file.stat().st_size, limits.ANNOTATION_BYTES, "bytes", "Split the table.")
        data = file.read_bytes()
        texts = worksheets(data).values() if is_workbook(data, file.suffix) else [text.to_utf8(data)]
        return next(filter(None, (find_sheet(one, is_header) for one in texts)), None)


def find_sheet(data: bytes, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The table in UTF-8 text under the first row that `is_header` accepts, whichever separator it has."""
    top = list(
        islice((pair for pair in enumerate(_lines(text.opening(data))) if pair[1].strip()), _TITLE_ROWS)
    )
    for skipped, line in top:
        for separator in _SEPARATORS:
            try:
                cells = next(_split([line], separator))[1]
            except (AamError, StopIteration):
                continue
            if is_header([_column_key(cell) for cell in cells]):
                text.check_rows(data)
                sheet = _sheet(cells, separator, islice(_lines(data), skipped + 1, None), skipped + 1)
                above = (row for at, line in top if at < skipped for _, row in _split([line], separator))
                return replace(sheet, above=tuple(above))
    return None


def headless_rows(data: bytes) -> list[tuple[int, list[str]]]:
    """Numbered rows, split by the first separator that the last line has."""
    text.check_rows(data)
    last = data.rstrip(b" \t\r\n,;")[-5000:].splitlines()[-1:]
    separator = next((mark for mark in _SEPARATORS if last and mark.encode() in last[0]), " ")
    return list(_split(_lines(data), separator))


def _lines(data: bytes) -> Iterable[str]:
    return io.StringIO(text.to_text(data), newline=None)


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (f"{line.strip()}\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise AamError(
            f"its rows cannot be told apart ({error}). Look for a stray quotation mark."
        ) from error


def _column_key(title: str) -> str:
    return re.sub(r"[\s._-]+", "_", _UNIT.sub("", title).strip(" #\ufeff").casefold())


def _sheet(titles: list[str], separator: str, lines: Iterable[str], skipped: int) -> Sheet:
    header = [_column_key(title) for title in titles]
    sheet = Sheet(header, [], [], separator, tuple(titles))
    for line, cells in _split(lines, separator):
        if any(cells[len(header) :]):
            # R leaves out the title of a first column of row numbers.
            if sheet.rows or len(cells) != len(header) + 1 or cells[0] != "1" or header[0] == "":
                raise AamError(
                    f"line {line + skipped} has {len(cells)} cells, but the header has {len(header)}. "
                    "If its numbers have decimal commas, save it with semicolons or tabs between the cells."
                )
            header.insert(0, "")
            sheet = replace(sheet, titles=("", *titles))
        if not sheet.rows and all(_UNITS.fullmatch(cell) for cell in cells):
            sheet = replace(sheet, units=tuple(cells))
        elif not _is_remark(cells, sheet):
            limits.check_limit(len(header) * len(sheet.rows), 20 * limits.POINTS, "cells", "Split the table.")
            sheet.rows.append(cells + [""] * (len(header) - len(cells)))
            sheet.lines.append(line + skipped)
    # Fiji's Summarize adds Mean, SD, Min and Max.
    for at in range(max(len(sheet.rows) - 5, 1), len(sheet.rows)):
        if _SUMMARIES & {cell.casefold().rstrip(":") for cell in sheet.rows[at][:2]}:
            del sheet.rows[at:], sheet.lines[at:]
            break
    return sheet


def _is_remark(cells: list[str], sheet: Sheet) -> bool:
    """A comment, or the header again where tables were pasted one under another."""
    if len(cells) < len(sheet.header) and cells[0].startswith(("#", "```")):
        return True
    if any(cell[:1].isdigit() for cell in cells):
        return False
    return [_column_key(cell) for cell in cells] == sheet.header


def _ambiguous_thousands(cells: list[str], separator: str) -> int | None:
    """The first cell such as 1,234 whose comma, going by the other cells, may separate thousands."""
    mark, decimal = ".," if separator == ";" else ",."
    marked = [at for at, cell in enumerate(cells) if mark in cell and decimal not in cell]
    if marked and all(_THOUSANDS.fullmatch(cells[at]) for at in marked):
        rest = [cell for cell in cells if mark not in cell]
        if any(decimal in cell or (cell.isdigit() and len(cell) == 3) for cell in rest):
            return marked[0]
    return None
