"""Tables as spreadsheets save them: with any separator, titles above the header, units and totals."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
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

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def cells(self, column: int | None) -> list[str]:
        """A column's cells, or blanks for None."""
        return ["" if column is None else from_spreadsheet_safe(row[column]) for row in self.rows]

    def texts(self, *names: str) -> list[str]:
        """The cells under the first of these names that the header has, or blanks."""
        return self.cells(self.find(*names))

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
    with about(file):
        return next(filter(None, (find_sheet(one, is_header) for one in _texts(Path(file)))), None)


def read_rows(file: FileName, accepts: Callable[[list[str]], bool]) -> list[list[str]]:
    """All rows of the first table that has an accepted row, for tables that are known by their content."""
    with about(file):
        for data in _texts(Path(file)):
            if found := _find_row(data, accepts, limits.POINTS):
                return [list(map(from_spreadsheet_safe, row)) for _, row in _split(_lines(data), found[2])]
    return []


def find_sheet(data: bytes, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The table in UTF-8 text under the first row that `is_header` accepts, whichever separator it has."""
    found = _find_row(data, lambda cells: is_header([column_key(cell) for cell in cells]), _TITLE_ROWS)
    if found is None:
        return None
    skipped, titles, separator = found
    text.check_rows(data)
    sheet = _sheet(titles, separator, islice(_lines(data), skipped + 1, None), skipped + 1)
    above = (row for line in islice(_lines(text.opening(data)), skipped) for row in _cells(line, separator))
    return replace(sheet, above=tuple(above))


def headless_sheet(data: bytes) -> Sheet | None:
    """A table without a header, if its rows are equally long and end in two numbers. Its titles are blank."""
    for separator in _SEPARATORS:
        top = [
            row for line in islice(_lines(text.opening(data)), _TITLE_ROWS) for row in _cells(line, separator)
        ]
        if _headless(list(enumerate(top)), separator):
            text.check_rows(data)
            return _headless(list(_split(_lines(data), separator)), separator)
    return None


def column_key(title: str) -> str:
    """A title as `Sheet.header` has it: "Landmark no. (1-12)" becomes "landmark_no"."""
    return re.sub(r"[\s._-]+", "_", _UNIT.sub("", title).strip(" #.:\ufeff").casefold())


def _texts(file: Path) -> Iterable[bytes]:
    limits.check_limit(file.stat().st_size, limits.ANNOTATION_BYTES, "bytes", "Split the table.")
    data = file.read_bytes()
    return worksheets(data).values() if is_workbook(data, file.suffix) else [text.to_utf8(data)]


def _find_row(
    data: bytes, accepts: Callable[[list[str]], bool], most: int
) -> tuple[int, list[str], str] | None:
    """Among the first filled lines, the index, cells and separator of the first that is accepted."""
    filled = (pair for pair in enumerate(_lines(text.opening(data))) if pair[1].strip())
    rows = (
        (at, cells, separator)
        for at, line in islice(filled, most)
        for separator in _SEPARATORS
        for cells in _cells(line, separator)
    )
    return next((row for row in rows if accepts(row[1])), None)


def _cells(line: str, separator: str) -> list[list[str]]:
    """One line as a row, or no row if it is blank or cannot be split."""
    try:
        return [cells for _, cells in _split([line], separator)]
    except AamError:
        return []


def _headless(rows: list[tuple[int, list[str]]], separator: str) -> Sheet | None:
    def is_title(cells: list[str]) -> bool:
        return not any(cells[1:]) or (separator == " " and len(cells) != len(rows[-1][1]))

    body = [row for row in dropwhile(lambda row: is_title(row[1]), rows) if not text.is_comment(row[1][0])]
    width = max((at + 1 for _, cells in body for at, cell in enumerate(cells) if cell), default=0)
    if width < 2 or any(len(cells) < width for _, cells in body):
        return None
    if any(text.as_number(cell) is None for cell in body[0][1][width - 2 : width]):
        return None
    titles = ("",) * min(len(cells) for _, cells in body)  # also of empty columns at the end
    return Sheet(
        [""] * width, [row[:width] for _, row in body], [line for line, _ in body], separator, titles
    )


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


def _sheet(titles: list[str], separator: str, lines: Iterable[str], skipped: int) -> Sheet:
    header = [column_key(title) for title in titles]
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
    if len(cells) < len(sheet.header) and text.is_comment(cells[0]):
        return True
    if any(cell[:1].isdigit() for cell in cells):
        return False
    return [column_key(cell) for cell in cells] == sheet.header


def _ambiguous_thousands(cells: list[str], separator: str) -> int | None:
    """The first cell such as 1,234 whose comma, going by the other cells, may separate thousands."""
    for mark, decimal in (",.", ".,"):
        marked = [at for at, cell in enumerate(cells) if mark in cell and decimal not in cell]
        if marked and all(_THOUSANDS.fullmatch(cells[at]) for at in marked):
            # Three decimals are usual after the file's own decimal mark, which goes with its separator.
            is_unusual = (mark == ".") == (separator == ";")
            rest = [cell for cell in cells if mark not in cell]
            if any(decimal in cell or (is_unusual and cell.isdigit() and len(cell) == 3) for cell in rest):
                return marked[0]
    return None
