"""Tells the objects on one image apart, so that new results join those that are there."""

from collections.abc import Sequence

import numpy as np
import shapely

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project.entry import Specimen

SAME_OBJECT = 0.5  # share of the smaller shape that the other covers; touching neighbours share far less
MARGIN = 0.02  # of a shape's diagonal, added around it so that a row of landmarks has an area too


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
