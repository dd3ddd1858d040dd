"""The tables about series: sizes at each time point, and how much they change."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from napari_aam.batch.folder import OutputFolder
from napari_aam.batch.job import Result, Task
from napari_aam.batch.tables import table_csv
from napari_aam.io.images.reading import list_images
from napari_aam.measure import time_course
from napari_aam.measure.series import MeasuredPlane, SeriesSteps, may_be_in_series, series_among

_NEEDED = ("unit", "needs_review", "missing_points")


def write_series(folder: OutputFolder, results: Iterable[tuple[Task, Result]], steps: SeriesSteps) -> None:
    """Write `series.csv` and `series-changes.csv`, or remove earlier ones if these results have no series."""

    @cache
    def places_in(directory: Path) -> dict[Path, int]:
        """A frame keeps its time when others of its folder have no result."""
        return {file: place for place, file in enumerate(list_images(directory))}

    planes = []
    for count, (task, result) in enumerate(results):
        source = task.source
        is_held = any(row.get("status") == "held" for row in result.rows)
        if not (result.error or is_held) and may_be_in_series(source.image, steps):
            place = places_in(source.file.parent).get(source.file, count) if source.file else count
            rows = [
                {title: value for title, value in row.items() if title in _NEEDED or title.endswith("area")}
                for row in result.rows
            ]
            planes.append(MeasuredPlane(source.name, source.image, task.plane, rows, place))
    usable = []
    for series in filter(time_course.area_columns, series_among(planes, steps)):
        if hindrance := time_course.hindrance(series):
            folder.notes.append(f"Not in series.csv: {hindrance}")
        else:
            usable.append(series)
    for stem, rows_of in (("series", time_course.time_rows), ("series-changes", time_course.change_rows)):
        if rows := [row for series in usable for row in rows_of(series)]:
            folder.write_numbered(stem, ".csv", table_csv(rows))
        else:
            folder.remove(f"{stem}.csv")
