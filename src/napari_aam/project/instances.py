"""Tells the objects on one image apart, so that new results join those that are there."""

from collections.abc import Sequence

import numpy as np
import shapely

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project import drawing
from napari_aam.project.entry import Specimen

SAME_OBJECT = 0.5  # share of the smaller shape that the other covers; touching neighbours share far less
MARGIN = 0.02  # of a shape's diagonal, added around it so that a row of landmarks has an area too
SIZE_RATIO = 4  # between the areas of two outlines; objects of one kind seldom differ by more
FORM_RATIO = 1.35  # between their roundness (area over squared perimeter), as of a circle and a 2.5:1 ellipse
MIRROR_GAIN = 0.1  # overlap (intersection over union) that mirroring must add, beyond a hand's wobble


def footprint(shape: Shape) -> shapely.Geometry:
    """The area that an object takes up, its holes included."""
    filled = shapely.union_all([shape.surface(), *map(shape.polygon, shape.paths)])
    if filled.is_empty:
        filled = shapely.MultiPoint(shape.points[shape.present]).convex_hull
    return filled if filled.is_empty else filled.buffer(MARGIN * diagonal(shape.points), quad_segs=2)


def same_objects(shapes: Sequence[Shape], others: Sequence[Shape]) -> dict[int, int]:
    """For each of `shapes` that shows the same object as one of `others`, that one's place."""
    ours, theirs = (np.array([footprint(shape) for shape in group], object) for group in (shapes, others))
    first, second = shapely.STRtree(theirs).query(ours, "intersects")
    common = shapely.area(shapely.intersection(ours[first], theirs[second]))
    smaller = np.minimum(shapely.area(ours[first]), shapely.area(theirs[second]))
    best_last = np.argsort(common)
    return {int(first[i]): int(second[i]) for i in best_last if common[i] > SAME_OBJECT * smaller[i]}


def is_same_object(shape: Shape, other: Shape) -> bool:
    return bool(same_objects([shape], [other]))


def not_among(found: Sequence[Specimen], known: Sequence[Specimen]) -> tuple[Specimen, ...]:
    """Those of `found` that are other objects than all of `known`."""
    same = same_objects([one.shape for one in found], [one.shape for one in known])
    return tuple(one for place, one in enumerate(found) if place not in same)


def merged(known: Sequence[Specimen], found: Sequence[Specimen]) -> tuple[Specimen, ...]:
    """Each of `found` takes the place, and so the number, of the same object in `known`, or comes last."""
    same = same_objects([one.shape for one in found], [one.shape for one in known])
    placed = dict(enumerate(known))
    for place, specimen in enumerate(found):
        placed[same.get(place, len(known) + place)] = specimen
    return tuple(placed.values())


def object_at(shapes: Sequence[Shape], place: shapely.Geometry, reach: float = 0) -> int | None:
    """The object that lies under `place`, or the nearest within `reach`. Of several, the smallest."""
    areas = [footprint(shape) for shape in shapes]
    gaps = np.nan_to_num(shapely.distance(areas, place), nan=np.inf)
    near = np.flatnonzero(gaps <= reach).tolist()
    return min(near, key=lambda number: (gaps[number], areas[number].area), default=None)


def is_another_object(shape: Shape, corners: np.ndarray) -> bool:
    """Whether a closed outline is a second object like `shape`, and not a further part of it.

    It is a part if it is nested, far larger or smaller, touching and of another form, or the mirror
    image close beside it, as one lung is of the other. An object that has several outlines gets one more.
    """
    outlines = [path for path in shape.paths if path.outer]
    if len(outlines) != 1 or not outlines[0].closed or len(corners) < 3:
        return False
    first, second = shape.polygon(outlines[0]), shapely.make_valid(shapely.Polygon(corners))
    smaller, larger = sorted((first.area, second.area))
    if larger >= SIZE_RATIO * smaller or first.intersection(second).area > SAME_OBJECT * smaller:
        return False
    thinner, rounder = sorted(one.area / one.length**2 for one in (first, second))
    if first.intersects(second) and rounder > FORM_RATIO * thinner:
        return False
    return not _is_mirror_pair(first, second)


def _is_mirror_pair(first: shapely.Geometry, second: shapely.Geometry) -> bool:
    start, end = shapely.get_coordinates([first.centroid, second.centroid])
    across = (end - start) / np.linalg.norm(end - start)
    mirrored = shapely.transform(first, lambda p: p - 2 * np.outer((p - (start + end) / 2) @ across, across))
    shifted = shapely.transform(first, lambda points: points + end - start)
    as_mirrored, as_shifted = (
        one.intersection(second).area / one.union(second).area for one in (mirrored, shifted)
    )
    is_close = first.distance(second) < np.sqrt(first.area) / 2
    return is_close and as_mirrored > max(SAME_OBJECT, as_shifted + MIRROR_GAIN)


def as_one_object(specimens: Sequence[Specimen]) -> Specimen:
    """Several drawings as the parts of one object."""
    strokes = [stroke for one in specimens for stroke in drawing.strokes_of(one.shape)]
    lone = np.vstack([one.shape.points[one.shape.lone] for one in specimens])
    return Specimen(drawing.assembled(strokes, lone), drawn=True)


def as_separate_objects(specimen: Specimen) -> list[Specimen]:
    """One drawing for each outline, with the inner paths, holes and landmarks that are nearest to it."""
    shape, strokes = specimen.shape, drawing.strokes_of(specimen.shape)
    outlines = [shape.polygon(path) for path in shape.paths if path.outer and path.closed]
    if len(outlines) < 2:
        return [specimen]

    def owner(points: np.ndarray) -> int:
        return int(np.argmin(shapely.distance(outlines, shapely.MultiPoint(points).centroid)))

    own = iter(range(len(outlines)))
    owners = [next(own) if path.outer and path.closed else owner(corners) for path, corners in strokes]
    lone = [point for point in shape.points[shape.lone] if np.isfinite(point).all()]
    return [
        Specimen(
            drawing.assembled(
                [stroke for stroke, one in zip(strokes, owners, strict=True) if one == number],
                [point for point in lone if owner(point[None]) == number],
            ),
            drawn=True,
        )
        for number in range(len(outlines))
    ]
