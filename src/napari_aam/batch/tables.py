"""The table of measurements, and Procrustes coordinates for morphometrics programs."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from napari_aam.batch.inputs import Source
from napari_aam.batch.job import Result
from napari_aam.io.files import csv_text
from napari_aam.io.images.axes import CHANNEL_PLANES, TIME
from napari_aam.io.images.image import Image
from napari_aam.measure.shape_statistics import procrustes_coordinates
from napari_aam.measure.sizes import Row

_FIRST_COLUMNS = ("image", "plane", "object", "confidence", "needs_review")
_AXIS_COLUMNS = {TIME: "time_point", CHANNEL_PLANES: "channel"}
_LAST_COLUMNS = ("annotation", "error")
# Scanners name files so, and a spreadsheet would make 00123 a number and 1.2.3 a date.
_LIKE_A_NUMBER = re.compile(r"[-+.]?\d[-+\d.,:/ %]*([eE][-+]?\d+)?")


def rows_of(result: Result, source: Source, annotation: str, error: str) -> Iterator[Row]:
    """A row for each object. A plane without any still gets one, so that no image goes unmentioned."""
    name = f"./{source.name}" if _LIKE_A_NUMBER.fullmatch(source.name) else source.name
    where = {"image": name, "plane": result.plane} | _place_in_stack(source.image, result.plane)
    for number, row in enumerate(result.rows, 1):
        yield (
            where
            | {"object": number, "annotation": annotation, "error": error}
            | row
            | _pixel_size(source.image.part_at(result.plane))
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


def procrustes_files(names: Sequence[str], shapes: np.ndarray) -> dict[str, bytes]:
    """The contents of a TPS and a CSV file, by suffix, with Procrustes coordinates as x and y, y up."""
    specimens = procrustes_coordinates(shapes)[..., ::-1] * (1, -1)

    # MorphoJ splits at these characters even within quotes.
    ids = [" ".join(name.translate(str.maketrans(',;"', "___")).split()) for name in names]
    tps, table = [], [["ID", *(f"{axis}{n + 1}" for n in range(shapes.shape[1]) for axis in "xy")]]
    for name, points in zip(ids, specimens, strict=True):
        pairs = "".join(f"{x:.8f} {y:.8f}\r\n" for x, y in points).replace("nan", "NA")
        tps.append(f"LM={len(points)}\r\n{pairs}ID={name}\r\n")
    numbers = (
        [name, *(f"{v:.8f}" for v in np.nan_to_num(p, nan=9999).flat)]
        for name, p in zip(ids, specimens, strict=True)
    )
    texts = {".tps": "".join(tps), ".csv": csv_text(table) + csv_text(numbers)}
    return {suffix: text.encode(errors="replace") for suffix, text in texts.items()}


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.7g}" if np.isfinite(value) else ""
    return "" if value is None else str(value).replace("\0", " ")
