"""Excel and OpenDocument workbooks. Each sheet is read as a table of any of the known layouts."""

from dataclasses import replace

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.formats.catalogue import decode_any, formats_of
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import about
from napari_aam.io.tables.workbook import worksheets


def decode(data: bytes) -> list[ShapeRecord]:
    """Sheets without coordinates are passed over. With several sheets, one may be named after its image."""
    found: dict[str, list[ShapeRecord]] = {}
    refusal = NotAnnotation("its sheets are empty.")
    for name, table in reversed(worksheets(data).items()):
        try:
            with about(f"sheet {name}"):
                found = {name: decode_any(formats_of(".tsv"), table), **found}
        except NotAnnotation as error:
            refusal = error
    if not found:
        raise refusal
    records = []
    sheet_of: dict[object, str] = {}
    for name, on_sheet in found.items():
        for record in on_sheet:
            specimen = record.image.name or record.label
            if specimen and sheet_of.setdefault((specimen, record.position), name) != name:
                raise AamError(
                    f"its sheets {sheet_of[specimen, record.position]} and {name} both annotate {specimen}. "
                    "Hide or remove one of them."
                )
            records.append(record if specimen or len(found) == 1 else replace(record, label=name))
    return records
