"""Lengths, angles, curvature, extent and thickness of points in physical units."""

import math

import numpy as np
import shapely

Polyline = tuple[np.ndarray, bool]  # corners (n, dimensions), and whether the last joins the first

_THICKNESS_SAMPLES = 200  # along each path, which puts the mean within about 0.1% of its limit
_SHOWN_SAMPLES = 16  # of them, the number that are drawn


def segments_of(corners: np.ndarray, closed: bool) -> np.ndarray:
    """(k, 2, dimensions): the start and end of each straight piece."""
    pairs = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    return pairs if closed else pairs[:-1]


def length(segments: np.ndarray) -> float:
    return float(np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum())


def angle_between(first: np.ndarray, second: np.ndarray) -> float:
    """Of two vectors, from 0 to 180 degrees. NaN if one has no length."""
    if not (first.any() and second.any()):
        return math.nan
    return math.degrees(_turns(np.array([[first, second]]))[0])


def _turns(pairs: np.ndarray) -> np.ndarray:
    """The radians between each of (k, 2, dimensions) pairs of vectors, by Kahan's formula."""
    first, second = (pairs / np.linalg.norm(pairs, axis=2, keepdims=True)).swapaxes(0, 1)
    return 2 * np.arctan2(np.linalg.norm(first - second, axis=1), np.linalg.norm(first + second, axis=1))


def mean_curvature(corners: np.ndarray, closed: bool) -> float:
    """The total turning, to either side, in radians for each unit of length: 1 / radius on a circle."""
    steps = np.diff(segments_of(corners, closed), axis=1)[:, 0]
    pairs = segments_of(steps[steps.any(axis=1)], closed)
    if not len(pairs):
        return 0.0 if steps.any() else math.nan
    # Each corner's turning is spread over half of the step on either side of it.
    return float(_turns(pairs).sum() / (np.linalg.norm(pairs, axis=2).sum() / 2))


def enclosed_area(segments: np.ndarray) -> float:
    """Of a closed line. In a volume it is the area seen from the side where the line looks largest."""
    corners = segments[:, 0] - segments[0, 0]
    if corners.shape[1] > 2:
        return float(np.linalg.norm(np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)) / 2)
    return shapely.make_valid(shapely.Polygon(corners), method="structure").area if len(corners) > 2 else 0.0


def direction(name: str, corners: np.ndarray) -> np.ndarray:
    """The "vertical" or "horizontal" of the image, or the line between the two corners furthest apart."""
    if name != "longest":
        return np.array([1.0, 0.0] if name == "vertical" else [0.0, 1.0])
    from scipy.spatial.distance import cdist  # slow to import

    one, other = divmod(cdist(corners, corners, "sqeuclidean").argmax(), len(corners))
    return corners[one] - corners[other]


def extent_along(corners: np.ndarray, axis: np.ndarray) -> tuple[float, np.ndarray]:
    """The distance between the two jaws of a caliper that lies along `axis`, and lines that draw it."""
    if not axis.any():
        return math.nan, np.empty((0, 2, 2))
    unit = axis / np.linalg.norm(axis)
    reach = corners @ unit
    touched = corners[[reach.argmin(), reach.argmax()]]
    bar = touched.mean(axis=0) + np.outer([-0.5, 0.5], np.ptp(reach) * unit)
    return float(np.ptp(reach)), np.array([bar, (touched[0], bar[0]), (touched[1], bar[1])])


def thickness(first: Polyline, second: Polyline, statistic: str) -> tuple[float, np.ndarray]:
    """The distance from each path to the nearest point of the other, at even steps along both.

    Where a path runs on past the end of an open one, there is no wall, and that stretch is left out.
    """
    lines = [
        shapely.LineString(np.vstack([each, each[:1]]) if closed else each)
        for each, closed in (first, second)
    ]
    across, beyond = [], []
    for line, other, (corners, closed) in zip(lines, lines[::-1], (second, first), strict=True):
        stations = (np.arange(_THICKNESS_SAMPLES) + 0.5) / _THICKNESS_SAMPLES
        samples = shapely.line_interpolate_point(line, stations, normalized=True)
        if statistic != "mean":  # the extremes mostly lie at corners
            samples = np.append(samples, shapely.points(shapely.get_coordinates(line)))
        rungs = shapely.get_coordinates(shapely.shortest_line(samples, other)).reshape(-1, 2, 2)
        across.append(rungs)
        beyond.append(_lie_beyond(rungs, corners) & (not closed))
    rungs, is_beyond = np.concatenate(across), np.concatenate(beyond)
    rungs = rungs if is_beyond.all() else rungs[~is_beyond]
    gaps = np.linalg.norm(rungs[:, 1] - rungs[:, 0], axis=1)
    if statistic == "mean":
        return float(gaps.mean()), rungs[: _THICKNESS_SAMPLES : _THICKNESS_SAMPLES // _SHOWN_SAMPLES]
    extreme = gaps.argmin() if statistic == "min" else gaps.argmax()
    return float(gaps[extreme]), rungs[[extreme]]


def _lie_beyond(rungs: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Which of the lines from a sample to its nearest point on an open path come from past an end."""
    beyond = np.zeros(len(rungs), bool)
    for end, neighbour in (corners[:2], corners[:-3:-1]):
        at_end = np.isclose(rungs[:, 1], end, rtol=1e-12).all(axis=1)
        beyond |= at_end & ((rungs[:, 0] - end) @ (end - neighbour) > 1e-9 * np.square(end - neighbour).sum())
    return beyond
