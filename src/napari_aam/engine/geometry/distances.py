"""How far one shape lies from another (paper, 4). Both have the same paths; missing points are skipped."""

import math

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_aam.engine.geometry.shape import Shape

CUT_SHARE, CUT_PIXELS = 0.03, 2.0  # a point further outside than both, the first of the diagonal, is cut off


def curve_distances(found: Shape, true: Shape) -> np.ndarray:
    """(n,): from each found point to the true line of its own path, or to the true lone landmark."""
    distances = np.linalg.norm(found.points - true.points, axis=1)
    for path in true.paths:
        corners = true.along(path)
        if len(corners) > 1:
            line = shapely.LineString(np.vstack([corners, corners[:1]]) if path.closed else corners)
            members = [index for index in path.indices if np.isfinite(distances[index])]
            shapely.prepare(line)  # which indexes its segments, for `shortest_line` only
            distances[members] = shapely.length(
                shapely.shortest_line(line, shapely.points(found.points[members]))
            )
    return distances


def point_to_curve(found: Shape, true: Shape) -> float:
    return float(np.nanmean(curve_distances(found, true)))


def point_to_point(found: Shape, true: Shape) -> float:
    return float(np.nanmean(np.linalg.norm(found.points - true.points, axis=1)))


def hausdorff(found: Shape, true: Shape) -> float:
    return float(np.nanmax([curve_distances(found, true), curve_distances(true, found)]))


def dice(found: Shape, true: Shape) -> float:
    return overlap(found.surface(), true.surface())


def overlap(first: shapely.Geometry, second: shapely.Geometry) -> float:
    """The Dice coefficient of two areas: 1 if they are the same, and 0 if they do not touch."""
    total = first.area + second.area
    return 2 * first.intersection(second).area / total if total else float("nan")


def failure_limit(true: Shape) -> float:
    """The paper's 10 px of point-to-curve error, grown in step for objects over 256 px across."""
    return 10 * max(1.0, diagonal(true.points) / 256)


def extent(points: np.ndarray) -> float:
    """The diagonal of a square with the area of the shape's own bounding box, in the points' units.

    The box counts as at least a fifth as wide as it is long, so that a line of points has a size too.
    """
    centred = points - points.mean(axis=0)
    width, length = np.sort(np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0))
    return float(np.sqrt(2 * length * max(width, length / 5)))


def cut_off(points: np.ndarray, size: ArrayLike) -> np.ndarray:
    """(n,): which points lie outside an image of this size. None does, if the shape only grazes it."""
    beyond = np.nan_to_num(np.abs(points - points.clip(-0.5, np.subtract(size, 0.5)))).max(axis=1)
    return (beyond > 0) & bool(beyond.any() and beyond.max() > max(CUT_PIXELS, CUT_SHARE * diagonal(points)))


def diagonal(points: np.ndarray) -> float:
    """The diagonal of the points' bounding box."""
    return math.hypot(*(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))
