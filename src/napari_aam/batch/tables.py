"""The table of measurements."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from napari_aam.batch.inputs import Source
from napari_aam.batch.job import Result
from napari_aam.io.files import LIKE_A_NUMBER, csv_text
from napari_aam.io.images.axes import CHANNEL_PLANES, TIME
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import grid_of, has_voxel_size, unit_of
from napari_aam.measure.sizes import Row

_FIRST_COLUMNS = ("image", "plane", "object", "confidence", "needs_review", "reasons")
_AXIS_COLUMNS = {TIME: "time_point", CHANNEL_PLANES: "channel"}
_LAST_COLUMNS = ("annotation", "error")


def rows_of(
    result: Result, rows: Iterable[Row], source: Source, annotation: str, error: str
) -> Iterator[Row]:
    """The objects' `rows` with their place. A plane without any gets one too, so that it is mentioned."""
    name = f"./{source.name}" if LIKE_A_NUMBER.fullmatch(source.name) else source.name
    where = {"image": name, "plane": result.plane} | _place_in_stack(source.stack, result.plane)
    for number, row in enumerate(rows, 1):
        yield (
            where
            | {"object": number, "annotation": annotation, "error": error}
            | row
            | (
                _voxel_size(source.image)
                if source.is_volume
                else _pixel_size(source.image.part_at(result.plane))
            )
        )
    if not result.rows:
        yield where | {"needs_review": True, "error": result.error}


def _place_in_stack(image: Image, plane: int) -> Row:
    """A plane's index along each named axis, and which of its file's images it belongs to."""
    if plane >= image.planes:
        return {}
    ends = np.cumsum([part.planes for part in image.parts])
    series = {"series": int(np.searchsorted(ends, plane, "right"))} if image.parts else {}
    indices = image.indices_of(plane).items()
    return series | {_AXIS_COLUMNS.get(name, re.sub(r"\W", "_", name)): index for name, index in indices}


def _voxel_size(image: Image) -> Row:
    sizes = (grid_of(image).spacing * unit_of(image)[1]).tolist() if has_voxel_size(image) else ()
    return dict(zip(("slice_spacing", "pixel_height", "pixel_width"), sizes, strict=False))


def _pixel_size(image: Image) -> Row:
    return dict(zip(("pixel_height", "pixel_width"), map(float, image.spacing or ()), strict=False))


def results_csv(rows: Iterable[Row]) -> bytes:
    """Rows may differ in their columns. Each is held only as text, so that a large table stays small."""
    layouts: dict[tuple[str, ...], tuple[str, ...]] = {}
    packed = [
        (layouts.setdefault(tuple(row), tuple(row)), "\0".join(map(_cell, row.values()))) for row in rows
    ]
    middle = [name for layout in sorted(layouts, key=len, reverse=True) for name in layout]
    header = [*(name for name in dict.fromkeys([*_FIRST_COLUMNS, *middle]) if name not in _LAST_COLUMNS)]
    header += _LAST_COLUMNS

    def lines() -> Iterator[Iterable[str]]:
        yield header
        for layout, text in packed:
            cells = dict(zip(layout, text.split("\0"), strict=True))
            yield [cells.get(name, "") for name in header]

    return csv_text(lines()).encode("utf-8-sig", errors="replace")


def table_csv(rows: Sequence[Row]) -> bytes:
    """A small table, with its columns in the order in which they first appear."""
    header = list(dict.fromkeys(title for row in rows for title in row))
    lines = ([_cell(row.get(title)) for title in header] for row in rows)
    return csv_text([header, *lines]).encode("utf-8-sig", errors="replace")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.7g}" if np.isfinite(value) else ""
    return "" if value is None else str(value).replace("\0", " ")
