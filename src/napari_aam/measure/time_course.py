"""What a series says: values over time, volumes by summed slices, and how much an area or volume changes."""

from typing import Any

from napari_aam.measure.series import Series, even_step
from napari_aam.measure.sizes import Row


def area_columns(series: Series) -> list[str]:
    """`area` and each path's area, as the table calls them."""
    titles = dict.fromkeys(title for plane in series.planes.values() for row in plane.rows for title in row)
    return [title for title in titles if title == "area" or title.endswith("_area")]


def hindrance(series: Series) -> str:
    """Why a series has no time course, or nothing."""
    if crowded := next((plane for plane in series.planes.values() if len(plane.rows) > 1), None):
        return f"{crowded.name} has several objects on a plane, and a series follows only one."
    if len(series.slices) > 1 and _slice_step(series) is None:
        return f"The outlined slices of {series.name} are unevenly spaced. Outline those between them."
    return ""


def course(series: Series, column: str, slice: int) -> dict[int, float]:
    """One column's value on one slice, by time point. A time point without a value is left out."""
    values = {
        time: plane.rows[0].get(column)
        for (time, depth), plane in series.planes.items()
        if depth == slice and plane.rows
    }
    return {time: value for time in sorted(values) if (value := values[time]) is not None}


def sizes(series: Series, column: str) -> dict[int, float]:
    """By time point, an area or, on several slices, the summed areas times the step between the slices.

    A volume needs a result on every slice, even if the result is that the object is not there.
    If the depths are unknown, the step counts in slices.
    """
    slices = series.slices
    if len(slices) < 2:
        return course(series, column, slices[0]) if slices else {}
    volumes = {}
    for time in series.time_points:
        planes = [series.planes.get((time, depth)) for depth in slices]
        rows = [row for plane in planes if plane for row in plane.rows]
        default = None if column == "area" else 0  # one path may end before the object does
        areas: list[Any] = [row.get(column, default) for row in rows]
        if all(planes) and any(areas) and None not in areas:
            volumes[time] = sum(areas) * (_slice_step(series) or 0)
    return volumes


def change(values: dict[int, float]) -> float:
    """From the largest size to the smallest, in percent of the largest.

    That is the ejection fraction of volumes, and the fractional area change on one slice.
    """
    return 100 * (1 - min(values.values()) / (max(values.values()) or 1))


def size_title(series: Series, column: str) -> str:
    return column.removesuffix("area") + "volume" if len(series.slices) > 1 else column


def needs_review(series: Series, times: list[int]) -> bool:
    """A missing point calls for a look too, since a path that was never placed counts as having no area."""
    return any(row.get("needs_review") or row.get("missing_points") for row in _rows_at(series, times))


def time_rows(series: Series) -> list[Row]:
    """A row for each time point."""
    is_volume = len(series.slices) > 1
    found = {
        column: sizes(series, column) for column in area_columns(series) if series.depths or not is_volume
    }
    return [
        {"series": series.name, "time_point": time, "seconds": series.seconds.get(time)}
        | _about(series, [time])
        | {size_title(series, column): values.get(time) for column, values in found.items()}
        for time in series.time_points
    ]


def change_rows(series: Series) -> list[Row]:
    """A row for each region: its largest and smallest size, and the change between them."""
    is_volume, rows = len(series.slices) > 1, []
    for column in area_columns(series):
        values = sizes(series, column)
        if len(values) < 2 or not any(values.values()):
            continue
        ends = {
            "largest": max(values, key=values.__getitem__),
            "smallest": min(values, key=values.__getitem__),
        }
        row = {"series": series.name, "quantity": size_title(series, column), "time_points": len(values)}
        row |= _about(series, list(values))
        for end, time in ends.items():
            row |= {end: values[time] if series.depths or not is_volume else None}
            row |= {f"{end}_time_point": time, f"{end}_seconds": series.seconds.get(time)}
        rows.append(row | {"ejection_fraction" if is_volume else "fractional_area_change": change(values)})
    return rows


def _about(series: Series, times: list[int]) -> Row:
    unit = next((row["unit"] for row in _rows_at(series, times)), None)
    return {"slices": len(series.slices), "needs_review": needs_review(series, times), "unit": unit}


def _rows_at(series: Series, times: list[int]) -> list[Row]:
    planes = (series.planes.get((time, depth)) for time in times for depth in series.slices)
    return [row for plane in planes if plane for row in plane.rows]


def _slice_step(series: Series) -> float | None:
    return even_step([series.depths.get(depth, depth) for depth in series.slices])
