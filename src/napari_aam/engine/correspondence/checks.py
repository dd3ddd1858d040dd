"""Finds likely mistakes in a set of annotations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from napari_aam.engine.correspondence.matching import lines
from napari_aam.engine.correspondence.outlines import aligned, layout
from napari_aam.engine.geometry.pose import as_complex
from napari_aam.engine.geometry.shape import Shape

_FEWEST_FOR_OUTLIERS = 5  # shapes: fewer do not show how much shapes usually vary
# Both limits are generous, since a false alarm on natural variation teaches users to ignore the checks.
_OUTLYING_SHAPE = 4.0  # times the median distance from the median shape
_OUTLYING_POINT = 8.0  # times a point's median distance from where its neighbours put it
_NEARBY = 0.35  # of the shape's radius: points of two paths that lie closer may trade places naturally
_SMALLEST_LOOP = 0.002  # of the area; smaller loops are a tremor of the hand


@dataclass(frozen=True)
class Problem:
    """`point` is an index from 0. `message` names the image and counts points from 1."""

    name: str
    point: int | None
    kind: Literal["count", "swapped", "crossing", "outlier", "misfit"]
    message: str

    def __str__(self) -> str:
        return self.message


def check_shapes(shapes: Mapping[str, Shape]) -> list[Problem]:
    """Find likely mistakes: wrong counts, swapped points, paths that cross themselves, and outliers.

    Mirrored specimens, missing points and paths that overlap one another are no mistakes.

    Parameters
    ----------
    shapes : mapping of str to Shape
        Shapes whose points should correspond, by the names to use in messages.

    Returns
    -------
    list of Problem
        In the order of `shapes`, each with a `name`, `point`, `kind` and `message`.

    Examples
    --------
    >>> aam.check_shapes({example.name: example.shape for example in aam.sample("bone", 5)})
    []
    """
    if not shapes:
        return []
    usual = Counter(map(layout, shapes.values())).most_common(1)[0][0]
    alike = {name: shape for name, shape in shapes.items() if layout(shape) == usual}
    misplaced = _misplaced({name: shape for name, shape in alike.items() if _has_extent(shape)})
    problems = []
    for name, shape in shapes.items():
        found = misplaced.get(name, [])
        if name not in alike:
            expected = _counts(next(iter(alike.values())))
            found = [
                Problem(name, None, "count", f"{name} has {_counts(shape)}, but the others have {expected}.")
            ]
        # Swapped points make their path cross too; the cause is the more useful of the two.
        if not any(problem.kind == "swapped" for problem in found):
            found += _crossings(name, shape)
        problems += found
    return problems


def _counts(shape: Shape) -> str:
    paths = " + ".join(str(len(path)) for path in lines(shape))
    return f"{len(shape.points)} points" + (f" ({paths} on paths)" if paths else "")


def _has_extent(shape: Shape) -> bool:
    return shape.present.sum() >= 3 and bool(np.ptp(shape.points[shape.present], axis=0).any())


def _crossings(name: str, shape: Shape) -> Iterator[Problem]:
    for number, path in enumerate(shape.paths, 1):
        corners = shape.along(path)
        if len(corners) < 4:
            continue
        line = shapely.LineString(np.vstack([corners, corners[:1]]) if path.closed else corners)
        if line.is_simple:
            continue
        loops = sorted(shapely.get_parts(shapely.polygonize([shapely.node(line)])), key=shapely.area)
        loops = loops[:-1] if path.closed else loops
        if loops and loops[-1].area > _SMALLEST_LOOP * line.convex_hull.area:
            members = [index for index in path.indices if shape.present[index]]
            point = members[int(shapely.distance(shapely.points(corners), loops[-1].centroid).argmin())]
            message = f"{name}: path {path.name or number} crosses itself near point {point + 1}."
            yield Problem(name, point, "crossing", message)


def _misplaced(shapes: Mapping[str, Shape]) -> dict[str, list[Problem]]:
    """Swapped points, or else an outlier, judged against the median shape (of two shapes, the first)."""
    if len(shapes) < 2:
        return {}
    reference = max(shapes.values(), key=lambda shape: shape.present.sum()).points
    shapes = {name: s for name, s in shapes.items() if (s.present & ~np.isnan(reference[:, 0])).sum() >= 3}
    for _ in range(2):
        stack = np.array([_aligned_robustly(shape.points, reference) for shape in shapes.values()])
        reference = _median(stack) if len(stack) > 2 else reference
    radius = np.nanstd(as_complex(reference))
    if not radius:
        return {}
    offsets = as_complex(stack - reference) / radius
    expected = as_complex(reference) / radius + _shared_with_neighbours(offsets, reference)
    actual = as_complex(stack) / radius
    residuals = np.abs(actual - expected)
    noise = np.fmax(_median(residuals) if len(residuals) > 2 else 0, np.nanmedian(residuals))
    distances = np.sqrt(np.nanmean(np.abs(offsets) ** 2, axis=1))

    # Where paths overlap, nearby points of two of them trade places without any mistake.
    path_of = {index: path for path in lines(next(iter(shapes.values()))) for index in path.indices}
    far = max(_OUTLYING_SHAPE * np.median(np.nanmax(residuals, axis=1)), 0.15)
    problems = {}
    for row, name in enumerate(shapes):
        problems[name] = [
            Problem(name, a, "swapped", f"{name}: points {a + 1} and {b + 1} seem to be swapped.")
            for a, b in _swaps(actual[row], expected[row], noise)
            if path_of.get(a) == path_of.get(b) or abs(expected[row, a] - expected[row, b]) > _NEARBY
        ]
        if problems[name] or len(shapes) < _FEWEST_FOR_OUTLIERS:
            continue
        excess = np.nan_to_num(residuals[row] / np.maximum(_OUTLYING_POINT * noise, far))
        point = int(excess.argmax())
        if distances[row] > max(_OUTLYING_SHAPE * np.median(distances), 0.25) or excess[point] > 1:
            message = f"{name} is unlike the other shapes, most of all at point {point + 1}."
            problems[name] = [Problem(name, point, "outlier", message)]
    return problems


def _median(stack: np.ndarray) -> np.ndarray:
    """Over the first axis. NaN, without a warning, where all are missing."""
    return np.ma.median(np.ma.masked_invalid(stack), axis=0).filled(np.nan)


def _aligned_robustly(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Aligned without the few points that fit worst, which may be the mistakes."""
    errors = np.abs(as_complex(aligned(points, reference) - reference))
    worst = errors > np.nanquantile(errors, 0.75)
    if (~worst & ~np.isnan(errors)).sum() < 4:
        return aligned(points, reference)
    return aligned(points, np.where(worst[:, None], np.nan, reference))


def _shared_with_neighbours(offsets: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(shapes, points): the median offset of each point's surroundings, which is deformation, not error."""
    known = np.flatnonzero(~np.isnan(reference[:, 0]))
    places, count = as_complex(reference), min(7, len(known))
    nearest = [known[np.argpartition(np.abs(places[known] - place), count - 1)[:count]] for place in places]
    around = np.nan_to_num(offsets)[:, nearest]
    return np.median(around.real, axis=2) + 1j * np.median(around.imag, axis=2)


def _swaps(actual: np.ndarray, expected: np.ndarray, noise: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs of points that each lie where the other should, and further apart than points usually stray."""
    errors = np.abs(actual - expected)
    suspects = np.flatnonzero(errors > 2.5 * noise)
    across = np.abs(actual[suspects, None] - expected[suspects])
    before, after = errors[suspects, None] + errors[suspects], across + across.T
    for a, b in np.argwhere(np.triu(after < 0.4 * before, 1) & (before > 0.01)):
        if after[a].argmin() == b and after[b].argmin() == a:
            yield int(suspects[a]), int(suspects[b])
