"""Turns freely drawn outlines into landmarks that correspond from image to image."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import shapely

from napari_aam.engine.correspondence.matching import Match, PathMatch, curve_of, lines, match, single_points
from napari_aam.engine.correspondence.sliding import slide
from napari_aam.engine.correspondence.turning import Reader, better_turns
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.curves import Curve
from napari_aam.engine.geometry.pose import as_complex, as_points, fit_pose, is_mirror_image
from napari_aam.engine.geometry.shape import Path, Shape

# Points on a path. The usual number follows a smooth organ to a pixel, and can still be corrected by hand.
_USUAL_POINTS, _FEWEST_POINTS, _MOST_POINTS = 40, 12, 160
_MOST_CLICKS = 100  # vertices: a path with more was traced, not clicked
_SHAPES_IN_A_MEAN = 24  # more hardly move the mean, and each costs a match


def correspond(reference: Shape, drawn: Shape, *, anchors: Mapping[int, int] | None = None) -> Shape:
    """Place the points of a reference shape along freely drawn outlines, so that the two correspond.

    Parameters
    ----------
    reference : Shape
        The shape whose points and paths the result has.
    drawn : Shape
        As many paths and lone landmarks. The paths may have any order, vertex count, start and
        direction, and the whole may be turned or a mirror image.
    anchors : mapping of int to int, optional
        For some of the reference's points, the index of the drawn vertex where each belongs.

    Returns
    -------
    Shape
        Anchors and lone landmarks never move, nor do the vertices of a path that was clicked point
        for point like the reference's.

    Examples
    --------
    >>> square = aam.Shape([(0, 0), (0, 9), (9, 9), (9, 0)], [aam.Path(range(4))])
    >>> drawn = aam.Shape([(20, 20), (38, 20), (38, 29), (38, 38), (20, 38)], [aam.Path(range(5))])
    >>> len(aam.correspond(square, drawn).points)
    4
    """
    for what, parts in (("paths", lines), ("lone landmarks", single_points)):
        expected, found = len(parts(reference)), len(parts(drawn))
        if found != expected:
            raise AamError(
                f"The number of {what} is {found}, but the template has {expected}. Make them equal."
            )
    for ours, theirs in (anchors or {}).items():
        if not (
            0 <= ours < len(reference.points) and 0 <= theirs < len(drawn.points) and drawn.present[theirs]
        ):
            raise AamError(f"The anchor {ours}: {theirs} names a point that is not there.")
    if not lines(reference):
        return reference.with_points(drawn.points)
    placed = _placed(reference, drawn, match(reference, drawn, anchors or {}), keep_clicks=True)
    for ours, theirs in (anchors or {}).items():
        placed.points[ours] = drawn.points[theirs]
    if not anchors and layout(drawn) == layout(reference) and _is_numbered_well(drawn, placed, reference):
        return reference.with_points(drawn.points)
    return placed


def along_stroke(guide: np.ndarray, corners: np.ndarray, closed: bool) -> np.ndarray:
    """The points of one path, moved from `guide` onto a line that was drawn near it."""
    old, new = (Shape(points, [Path(range(len(points)), closed)]) for points in (guide, corners))
    return _placed(old, new, match(old, new, {}, known_turn=0, known_side=0), keep_clicks=True).points


def densify(shape: Shape) -> Shape:
    """A first outline made fit to be a reference: points between its clicks, or a traced one thinned."""
    longest = max((curve_of(shape, path).length for path in lines(shape)), default=0)

    def refill(curve: Curve) -> np.ndarray:
        count = len(curve.vertices)
        if count > _MOST_CLICKS or (count > _USUAL_POINTS and curve.length < 2 * count):
            return _thinned(curve, longest)
        step = min(longest / _USUAL_POINTS, curve.length / _FEWEST_POINTS)
        ends = np.append(curve.stations, 1) if curve.closed else curve.stations
        pieces = np.maximum(np.round(np.diff(ends) * curve.length / step), 1).astype(int)
        if count >= 0.75 * curve.length / step:
            return curve.vertices
        runs = [np.linspace(ends[k], ends[k + 1], piece, endpoint=False) for k, piece in enumerate(pieces)]
        return curve.at(np.concatenate(runs if curve.closed else [*runs, [1]]))

    return _refilled(shape, refill)


def put_in_correspondence(shapes: Sequence[Shape], images: Sequence[Reader] = ()) -> list[Shape]:
    """A whole set with the same landmarks. Shapes that already correspond come back untouched.

    So does a shape whose paths or lone landmarks differ in number from most: `check_shapes` names it.
    `images` are as for `resample_alike`.
    """
    if not shapes:
        return []
    parts = [(len(lines(shape)), len(single_points(shape))) for shape in shapes]
    usual = Counter(parts).most_common(1)[0][0]
    members = [index for index, shape in enumerate(shapes) if parts[index] == usual and _has_length(shape)]
    if not members:
        return list(shapes)
    layouts = {index: layout(shapes[index]) for index in members}
    commonest, votes = Counter(layouts.values()).most_common(1)[0]
    results = list(shapes)
    if votes > len(members) / 2:
        reference = _most_typical([shapes[index] for index in members if layouts[index] == commonest])
        for index in members:
            if layouts[index] != commonest:
                results[index] = correspond(reference, shapes[index])
            else:
                results[index] = _renumbered_if_better(reference, shapes[index])
    else:
        theirs = [images[index] for index in members if images]
        alike = resample_alike([shapes[index] for index in members], images=theirs)
        for index, shape in zip(members, alike, strict=True):
            results[index] = shape
    return results


def resample_alike(
    outlines: Sequence[Shape], typical: Sequence[Shape] | None = None, images: Sequence[Reader] = ()
) -> list[Shape]:
    """New landmarks on every outline, from the mean of the `typical` ones (by default, of the outlines).

    Paths that the typical ones have and an outline lacks get missing points; its other paths are dropped.
    `images` read each outline's image, to settle turns that the outlines leave open.
    """
    typical = _subsample(typical or outlines, _SHAPES_IN_A_MEAN)
    few = _subsample(typical, 5)
    seed = min(few, key=lambda shape: sum(match(shape, one, {}).misfit for one in few if one is not shape))
    longest = max(curve_of(seed, path).length for path in lines(seed))
    seed = _refilled(seed, lambda curve: _thinned(curve, longest))
    placed = (_placed(seed, shape, match(seed, shape, {})).points for shape in typical)
    mean = seed.with_points(mean_of(aligned(points, seed.points) for points in placed))
    matches = [match(mean, outline, {}) for outline in outlines]
    for index, turn in (better_turns(outlines, matches, images) if images else {}).items():
        matches[index] = match(mean, outlines[index], {}, turn)
    return [_placed(mean, outline, found) for outline, found in zip(outlines, matches, strict=True)]


def layout(shape: Shape) -> tuple:
    """What shapes with corresponding points have in common."""
    return len(shape.points), tuple(path.indices for path in lines(shape))


def aligned(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`points` moved, turned, scaled and if need be mirrored onto `reference`."""
    return fit_pose(points, reference, is_mirror_image(points, reference)).apply(points)


def mean_of(point_sets: Iterable[np.ndarray]) -> np.ndarray:
    """The mean of each point over the sets that have it."""
    return np.ma.masked_invalid(list(point_sets)).mean(axis=0).filled(np.nan)


def _placed(reference: Shape, drawn: Shape, found: Match, keep_clicks: bool = False) -> Shape:
    points = np.full_like(reference.points, np.nan)
    points[single_points(reference)] = drawn.points[single_points(drawn)]
    drawn_points = set(as_complex(drawn.points[drawn.present]))
    for path, path_match in found.path_matches.items():
        curve = path_match.curve
        stations = slide(_as_drawn(reference, path, found), curve, path_match.stations, path_match.anchored)
        placed = curve.at(_onto_clicks(curve, stations, path_match.anchored))
        if keep_clicks and (order := _click_order(path_match, stations)) is not None:
            placed = np.array([z if z in drawn_points else np.nan for z in curve.vertices[order]], complex)
        points[list(path.indices)] = as_points(placed)
    return reference.with_points(points)


def _is_numbered_well(drawn: Shape, placed: Shape, reference: Shape) -> bool:
    """Whether a drawing's own numbering is near the one found, and fits as well.

    It is then kept, since on a round outline only the numbering shows how the specimen is turned.
    """
    apart = np.nanmean(np.abs(as_complex(drawn.points - placed.points)))
    near = apart < 0.6 * np.nanstd(as_complex(drawn.points))
    return bool(
        near
        and _procrustes_distance(drawn, reference) < 1.25 * _procrustes_distance(placed, reference) + 0.01
    )


def _as_drawn(reference: Shape, path: Path, found: Match) -> np.ndarray:
    vertices = curve_of(reference, path).vertices
    return found.turn * (vertices.conj() if found.mirrored else vertices)


def _onto_clicks(curve: Curve, stations: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Where there are points to spare, each drawn vertex gets the nearest, so that no corner is cut."""
    if len(curve.vertices) >= len(stations):
        return stations
    corners = curve.nearest_vertex(stations)
    gaps = np.where(fixed, 0, np.abs(corners - stations))
    vertex = np.round(corners % 1 if curve.closed else corners, 9)
    by_gap = np.argsort(gaps, kind="stable")
    nearest = by_gap[np.unique(vertex[by_gap], return_index=True)[1]]
    moved = stations.copy()
    moved[nearest] = corners[nearest]
    return np.where(fixed, stations, moved)


def _click_order(path_match: PathMatch, stations: np.ndarray) -> np.ndarray | None:
    """Which drawn vertex is which landmark, if the path was clicked point for point."""
    curve, count = path_match.curve, len(stations)
    if len(curve.vertices) != count:
        return None

    def gaps(shift: int) -> np.ndarray:
        apart = np.roll(curve.stations, -shift) - stations
        return np.abs((apart + 0.5) % 1 - 0.5 if curve.closed else apart)

    means = [gaps(shift).mean() for shift in range(count if curve.closed else 1)]
    # The drawn numbering stands unless another is better by half a step.
    shift = (
        0 if means[0] < min(means) + 0.5 / count and not path_match.anchored.any() else int(np.argmin(means))
    )
    if means[shift] > max(0.03, 0.5 / count) or (gaps(shift)[path_match.anchored] > 1e-9).any():
        return None
    return np.roll(np.arange(count), -shift)


def _thinned(curve: Curve, longest: float) -> np.ndarray:
    """The fewest evenly spread points that follow a curve to a fraction of a pixel."""
    count = max(round(_USUAL_POINTS * np.sqrt(curve.length / longest)), _FEWEST_POINTS)
    traced = shapely.points(as_points(curve.at(curve.evenly(1000))))
    while True:
        stations = curve.evenly(count)
        ends = np.isin(np.arange(count), [] if curve.closed else [0, count - 1])
        points = curve.at(slide(curve.at(stations), curve, stations, ends))
        line = shapely.LineString(as_points(np.append(points, points[:1]) if curve.closed else points))
        errors = shapely.distance(traced, line)
        error = max(np.quantile(errors, 0.95), errors.max() / 1.8)
        if error < max(0.5, longest / 1500) or count >= _MOST_POINTS:
            return points
        count = min(round(count * 1.3), _MOST_POINTS)


def _refilled(shape: Shape, refill: Callable[[Curve], np.ndarray]) -> Shape:
    """`shape` with new points on each path. A vertex that stays keeps its name.

    Landmarks that come before all the paths keep their numbers, and the others follow the paths.
    """
    runs = {}
    for path in lines(shape):
        curve = curve_of(shape, path)
        if curve.length and shape.present[list(path.indices)].all():
            runs[path] = as_points(refill(curve))
    if all(np.array_equal(run, shape.along(path)) for path, run in runs.items()):
        return shape
    leading, trailing = np.split(shape.lone, [min(min(path.indices) for path in shape.paths)])
    blocks = [shape.points[leading]]
    paths = []
    for path in shape.paths:
        start = sum(map(len, blocks))
        blocks.append(runs.get(path, shape.points[list(path.indices)]))
        paths.append(replace(path, indices=tuple(range(start, start + len(blocks[-1])))))
    points = np.vstack([*blocks, shape.points[trailing]])
    if not shape.names:
        return Shape(points, tuple(paths))
    name_at = dict(zip(map(tuple, shape.points.round(6)), shape.names, strict=True))
    names = [name_at.get(tuple(point), "") for point in np.vstack(blocks[1:]).round(6)]
    before, after = ([shape.names[index] for index in run] for run in (leading, trailing))
    return Shape(points, tuple(paths), (*before, *names, *after))


def _has_length(shape: Shape) -> bool:
    return any(curve_of(shape, path).length for path in lines(shape))


def _subsample(shapes: Sequence[Shape], most: int) -> Sequence[Shape]:
    return shapes[:: -(-len(shapes) // most)]


def _procrustes_distance(shape: Shape, reference: Shape) -> float:
    """The Procrustes distance, as a share of the reference's radius."""
    if (shape.present & reference.present).sum() < 2:
        return 0.0
    errors = np.nansum((aligned(shape.points, reference.points) - reference.points) ** 2)
    return float(np.sqrt(errors / np.nansum((reference.points - np.nanmean(reference.points, axis=0)) ** 2)))


def _most_typical(shapes: Sequence[Shape]) -> Shape:
    few = _subsample(shapes, 9)
    return min(
        few,
        key=lambda shape: (-shape.present.sum(), sum(_procrustes_distance(other, shape) for other in few)),
    )


def _renumbered_if_better(reference: Shape, shape: Shape) -> Shape:
    """Outlines of one vertex count may still start anywhere, as those that a program has resampled do."""
    before = _procrustes_distance(shape, reference)
    if before > 0.1:
        with suppress(AamError):
            if _procrustes_distance(renumbered := correspond(reference, shape), reference) < before / 2:
                return renumbered
    return shape
