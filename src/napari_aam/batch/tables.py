"""The table of measurements, and Procrustes coordinates for morphometrics programs."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from napari_aam.batch.job import Result
from napari_aam.io.files import csv_text
from napari_aam.measure.shape_statistics import procrustes_coordinates
from napari_aam.measure.sizes import Row

_FIRST_COLUMNS = ("image", "plane", "object", "confidence", "needs_review")
_LAST_COLUMNS = ("annotation", "error")
# Scanners name files so, and a spreadsheet would make 00123 a number and 1.2.3 a date.
_LIKE_A_NUMBER = re.compile(r"[-+.]?\d[-+\d.,:/ %]*([eE][-+]?\d+)?")


def rows_of(result: Result, image: str, annotation: str, error: str) -> Iterator[Row]:
    """A row for each object. A plane without any still gets one, so that no image goes unmentioned."""
    where = {"image": f"./{image}" if _LIKE_A_NUMBER.fullmatch(image) else image, "plane": result.plane}
    for number, row in enumerate(result.rows, 1):
        yield where | {"object": number, "annotation": annotation, "error": error} | row
    if not result.rows:
        yield where | {"needs_review": True, "error": result.error}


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
