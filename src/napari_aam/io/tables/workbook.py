"""The worksheets of an Excel or OpenDocument workbook, as text that the table readers take."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable

from napari_aam.engine.errors import AamError
from napari_aam.io import limits

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip, and the older Excel's container
_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')  # one with content: an empty one ends in />


def is_workbook(data: bytes, suffix: str) -> bool:
    """The suffix is not enough: ImageJ long gave its tab-separated text the suffix .xls."""
    return suffix.lower() in WORKBOOK_SUFFIXES and data.startswith(_SIGNATURES)


def worksheets(data: bytes) -> dict[str, bytes]:
    """By name, each visible sheet with content, as tab-separated UTF-8. Formulas give their values."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(_SIGNATURES[0]):
            _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except AamError:
        raise
    except Exception as error:  # zipfile and calamine raise errors of many types
        raise AamError(
            f"the workbook cannot be read ({error}). Save it again, without a password."
        ) from error
    return {name: _as_text(rows) for name, rows in sheets.items() if rows}


def _check_size(data: bytes) -> None:
    """A sheet is unpacked as a full grid, so one stray cell far from the rest can take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_limit(unpacked, limits.ANNOTATION_BYTES, "unpacked bytes", "Split the workbook.")
        for name in archive.namelist():
            rows = columns = 0
            for cell in _CELL.finditer(archive.read(name)):
                rows = max(rows, int(cell[2]))
                columns = max(columns, sum((code - 64) * 26**at for at, code in enumerate(cell[1][::-1])))
            limits.check_limit(
                rows * columns, limits.WORKSHEET_CELLS, "cells", "Delete cells far from the table."
            )


def _as_text(rows: Iterable[Iterable[object]]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return stream.getvalue().encode(errors="replace")


def _cell(value: object) -> str:
    """A workbook holds every number as a float, so the specimen 7 must not become 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).split())
