"""Compares two raters' shapes of the same objects: distances, overlap and measurements."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry import distances
from napari_aam.engine.geometry.procrustes import variance_share
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import numbered
from napari_aam.io.images.image import Image
from napari_aam.io.images.units import PIXELS, conversion_factor
from napari_aam.measure.agreement_report import Agreement, PartAgreement
from napari_aam.measure.measurements import column_title, own_length_power, unit_to_power, units_of
from napari_aam.measure.reliability import reliability
from napari_aam.measure.sizes import Row, measure, outlined_surface

WHOLE = "whole object"


@dataclass(frozen=True, eq=False)
class RatedPlane:
    """One plane of an image, with each rater's shapes. All the shapes follow one template."""

    name: str
    image: Image
    plane: int
    first: Sequence[Shape]
    second: Sequence[Shape]


def agreement(
    planes: Sequence[RatedPlane], raters: tuple[str, str], progress: Progress = silent
) -> Agreement:
    """Lengths are in the first image's unit, or in pixels if any image has no pixel size."""
    planes, unit, notes = _in_one_unit(planes)
    pairs: list[tuple[Shape, Shape]] = []
    rows: list[Row] = []
    values: list[tuple[Row, Row]] = []
    for done, each in enumerate(planes):
        progress(done, len(planes), "Comparing")
        pixels, spacing = each.image.read_values(each.plane), np.array(each.image.spacing or (1.0, 1.0))
        for number, first, second in matched(each.first, each.second):
            values.append(
                (measure(first, pixels, each.image, None), measure(second, pixels, each.image, None))
            )
            pairs.append(
                (first.with_points(first.points * spacing), second.with_points(second.points * spacing))
            )
            rows.append({"image": each.name, "plane": each.plane, "object": number})
    if not pairs:
        raise AamError(
            f"{raters[0]} and {raters[1]} have no object in common, so there is nothing to compare."
        )
    for rater, count in zip(
        raters, np.sum([(len(p.first), len(p.second)) for p in planes], axis=0), strict=True
    ):
        if count > len(pairs):
            notes.append(
                f"Objects that only {rater} has on these images, and that are left out: {count - len(pairs)}."
            )

    if same := sum(np.array_equal(one.points, other.points, equal_nan=True) for one, other in pairs):
        notes.append(
            f"Objects that are exactly alike, so perhaps copied or accepted from one proposal: {same}."
        )

    template, by_pair = Template.of(pairs[0][0]), [dict(_parts(*pair)) for pair in pairs]
    units = _units(template, unit, (name for first, _ in values for name in first))
    table = {name: np.array([[row.get(name) for row in pair] for pair in values], float) for name in units}
    table = {name: both for name, both in table.items() if np.isfinite(both).all(axis=1).any()}
    for at, (row, parts) in enumerate(zip(rows, by_pair, strict=True)):
        row |= {f"{part} distance": distance for part, (distance, _) in parts.items()}
        row |= {f"{part} dice": dice for part, (_, dice) in parts.items() if not math.isnan(dice)}
        for name, both in table.items():
            row |= {f"{name} ({rater})": float(value) for rater, value in zip(raters, both[at], strict=True)}
    first_points, second_points = np.array([[shape.points for shape in pair] for pair in pairs]).swapaxes(
        0, 1
    )
    return Agreement(
        raters,
        unit,
        parts=_summarised(by_pair),
        measurements={name: reliability(*both.T) for name, both in table.items()},
        units=units,
        values=table,
        variance_share=variance_share(second_points, first_points),
        rows=rows,
        notes=notes,
    )


def matched(first: Sequence[Shape], second: Sequence[Shape]) -> list[tuple[int, Shape, Shape]]:
    """Each object that both raters have, with the first rater's number for it.

    If each has just one, it is the same however far apart they are. Several are paired by their centres.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    if not (first and second) or len(first) == len(second) == 1:
        return [(1, one, other) for one, other in zip(first, second, strict=False)]
    ours, theirs = (np.array([np.nanmean(one.points, axis=0) for one in each]) for each in (first, second))
    reach = np.array([distances.diagonal(shape.points) / 2 for shape in first])
    apart = np.minimum(np.linalg.norm(ours[:, None] - theirs, axis=2) / reach[:, None], 1)
    nearest = zip(*linear_sum_assignment(apart), strict=True)
    return [(int(at) + 1, first[at], second[other]) for at, other in nearest if apart[at, other] < 1]


def _parts(first: Shape, second: Shape) -> Iterator[tuple[str, tuple[float, float]]]:
    """The distance and Dice of each part that both have. Along a path, points may slide without cost."""
    template = Template.of(first)
    apart = np.array([distances.curve_distances(first, second), distances.curve_distances(second, first)])
    labels, taken = template.labels, {WHOLE}
    for part in template.parts:
        label = next(name for name in numbered(labels[part.id]) if name not in taken)
        taken.add(label)
        if np.isfinite(own := apart[:, list(part.indices)]).any():
            is_ring = part.kind == "path" and part.closed
            dice = (
                _dice(first.polygon(part.as_path()), second.polygon(part.as_path())) if is_ring else math.nan
            )
            yield label, (float(np.nanmean(own)), dice)
    if np.isfinite(apart).any():
        yield WHOLE, (float(np.nanmean(apart)), _dice(outlined_surface(first), outlined_surface(second)))


def _dice(first: shapely.Geometry | None, second: shapely.Geometry | None) -> float:
    return math.nan if first is None or second is None else distances.overlap(first, second)


def _summarised(by_pair: list[dict[str, tuple[float, float]]]) -> dict[str, PartAgreement]:
    found = defaultdict(list)
    for parts in sorted(by_pair, key=len, reverse=True):  # the fullest gives the order
        for label, figures in parts.items():
            found[label].append(figures)
    summaries = {}
    for label, every in found.items():
        apart, dice = np.array(every).T
        deviation = float(apart.std(ddof=1)) if len(apart) > 1 else math.nan
        mean_dice = float(np.nanmean(dice)) if np.isfinite(dice).any() else math.nan
        summaries[label] = PartAgreement(
            len(apart), float(apart.mean()), deviation, float(apart.max()), mean_dice
        )
    return summaries


def _units(template: Template, unit: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns to compare, the user's own measurements first, each with its unit."""
    units = {column_title(name): own for name, own in units_of(template, unit).items()}
    for column in dict.fromkeys(columns):
        if (power := own_length_power(column)) is not None:
            units.setdefault(column, unit_to_power(unit, power))
    return units


def _in_one_unit(planes: Sequence[RatedPlane]) -> tuple[list[RatedPlane], str, list[str]]:
    images = [each.image.part_at(each.plane) for each in planes]
    unit = images[0].unit if images and images[0].spacing else PIXELS
    factors = [conversion_factor(image.unit, unit) if image.spacing else None for image in images]
    notes = []
    if not all(factors):
        unit, factors = PIXELS, [None] * len(images)
        if any(image.spacing for image in images):
            notes.append("Lengths are in pixels, because not every image has a pixel size.")
    converted = []
    for each, image, factor in zip(planes, images, factors, strict=True):
        spacing = (image.spacing[0] * factor, image.spacing[1] * factor) if image.spacing and factor else None
        converted.append(replace(each, image=image.with_spacing(spacing, unit, image.spacing_source)))
    return converted, unit, notes
