"""The measurements that the user defined on the template, taken on one object."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from napari_aam.engine.geometry.adoption import points_along
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_parts import Measurement, Spot
from napari_aam.measure import quantities

_LENGTH_POWERS = {"angle": 0, "curvature": -1, "area": 2}
_POWER_SIGNS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# The table's own sizes and intensities, with the power of length in their unit.
_OWN_POWERS = {
    re.compile(r"centroid_size|.*_perimeter"): 1,
    re.compile(r"(.*_)?area"): 2,
    re.compile(r"(.*_)?volume"): 3,
    re.compile(r"(.*_)?mean_(intensity|red|green|blue|channel_\d+)"): 0,
}
# The titles of the table's own columns, which a measurement must not replace.
_TAKEN = re.compile(
    r"image|plane|time_point|slice|series|channel|object|id|group|rater|status|confidence|needs_review"
    r"|slice_spacing|angle|scale|mirrored|missing_points|annotation|error|centre_.*|pixel_.*"
    r"|reasons|uncertainty|radius90|cut_by_border|unit|not_outlined|shape_score_\d+|"
    + "|".join(own.pattern for own in _OWN_POWERS),
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Reading:
    """A measurement's value, NaN if a point is missing, and the (k, 2, dimensions) lines that show it."""

    value: float = math.nan
    lines: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)))


def measured(template: Template, points: np.ndarray) -> dict[str, float | None]:
    """The table's cells for `points` (n, dimensions), which are in the unit of the results."""
    return {
        column_title(name): reading.value if math.isfinite(reading.value) else None
        for name, reading in readings(template, points).items()
    }


def readings(template: Template, points: np.ndarray) -> dict[str, Reading]:
    """By the name of each measurement. A width or a thickness needs points in a plane."""
    found: dict[str, Reading] = {}
    for each in template.measurements:
        if each.kind == "ratio":
            above, below = (found[name].value for name in each.of)
            found[each.name] = Reading(above / below if below else math.nan)
        else:
            found[each.name] = _reading(each, template, points)
    return found


def column_title(name: str) -> str:
    return f"{name} (measured)" if _TAKEN.fullmatch(name) else name


def units_of(template: Template, length_unit: str) -> dict[str, str]:
    """The unit of each measurement, such as "mm²" or "°". A ratio of like quantities has none."""
    powers = _powers(template)
    return {
        each.name: "°" if each.kind == "angle" else unit_to_power(length_unit, powers[each.name])
        for each in template.measurements
    }


def unit_to_power(unit: str, power: int) -> str:
    return "" if power == 0 else unit if power == 1 else unit + str(power).translate(_POWER_SIGNS)


def length_powers(template: Template | None) -> dict[str, int]:
    """By the column of each measurement, the power of length in its unit: 2 for an area."""
    return {column_title(name): power for name, power in _powers(template or Template()).items()}


def own_length_power(column: str) -> int | None:
    """The same for one of the table's own sizes or intensities. None for any other column."""
    return next((power for pattern, power in _OWN_POWERS.items() if pattern.fullmatch(column)), None)


def _powers(template: Template) -> dict[str, int]:
    powers: dict[str, int] = {}
    for each in template.measurements:
        is_ratio = each.kind == "ratio"
        powers[each.name] = (
            powers[each.of[0]] - powers[each.of[1]] if is_ratio else _LENGTH_POWERS.get(each.kind, 1)
        )
    return powers


def _reading(measurement: Measurement, template: Template, points: np.ndarray) -> Reading:
    parts = {part.id: part for part in template.parts}

    def places(spots: tuple[Spot, ...]) -> np.ndarray:
        return np.vstack([points_along(points, parts[spot.part], np.array([spot.along])) for spot in spots])

    kind, axis = measurement.kind, measurement.axis
    lines = [(points[list(parts[id].indices)], parts[id].closed) for id in measurement.parts]
    lines = lines or [(places(measurement.points), kind == "area")]
    ends = np.zeros(0) if isinstance(axis, str) else places(axis)
    corners = np.vstack([line for line, _ in lines])
    if np.isnan(corners).any() or np.isnan(ends).any():
        return Reading()
    if kind == "angle":
        arms = corners[[[1, 0], [1, 2]]] if len(corners) == 3 else corners.reshape(2, 2, -1)
        return Reading(quantities.angle_between(*(arms[:, 1] - arms[:, 0])), arms)
    if kind in ("width", "extent"):
        if points.shape[1] > 2 and (kind == "width" or isinstance(axis, str)):
            return Reading()  # in a volume, only a line through two points gives one direction
        along = quantities.direction(axis, corners) if isinstance(axis, str) else ends[1] - ends[0]
        return Reading(
            *quantities.extent_along(corners, along if kind == "extent" else along[::-1] * (1, -1))
        )
    if kind == "thickness":
        return Reading(*quantities.thickness(lines[0], lines[1], measurement.statistic))
    segments = quantities.segments_of(corners, lines[0][1] or kind == "area")
    if kind == "curvature":
        return Reading(quantities.mean_curvature(corners, lines[0][1]), segments)
    return Reading((quantities.enclosed_area if kind == "area" else quantities.length)(segments), segments)
