"""What each of the user's edits does to a specimen."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.project.entry import Specimen
from napari_aam.project.pending import pending_points

BLANK = Specimen(Shape(np.empty((0, 2))), drawn=True)
MISSING = (np.nan, np.nan)

Stroke = tuple[Path, np.ndarray]  # a path's name and kind, and its corners


def strokes_of(shape: Shape) -> list[Stroke]:
    return [(path, shape.along(path)) for path in shape.paths if len(shape.along(path))]


def redrawn(specimen: Specimen, strokes: Sequence[Stroke]) -> Specimen:
    """The specimen with other paths. Its lone landmarks stay."""
    return _drawing(specimen, strokes, specimen.shape.lone)


def with_stroke(specimen: Specimen, corners: np.ndarray, closed: bool, hole: bool = False) -> Specimen:
    """One more path. It is inner if it lies within a closed one, and those within it become inner."""
    shape, line = specimen.shape, shapely.LineString(corners)
    inside = any(path.closed and shape.polygon(path).covers(line) for path in shape.paths)
    strokes = strokes_of(shape)
    if closed and not hole and len(corners) > 2:
        area = shapely.make_valid(shapely.Polygon(corners))
        strokes = [
            (replace(path, outer=path.outer and not area.covers(shapely.MultiPoint(points))), points)
            for path, points in strokes
        ]
    return redrawn(specimen, [*strokes, (Path((), closed, not (inside or hole), hole), corners)])


def path_like(shape: Shape, corners: np.ndarray) -> int | None:
    """The path that a new stroke runs along, and so is meant to replace."""
    stroke = shapely.LineString(corners)
    gaps = [stroke.hausdorff_distance(shapely.MultiPoint(points)) for _, points in strokes_of(shape)]
    return int(np.nanargmin(gaps)) if gaps and np.nanmin(gaps) < diagonal(corners) / 2 else None


def without_path(specimen: Specimen, index: int) -> Specimen:
    strokes = strokes_of(specimen.shape)
    return redrawn(specimen, strokes[:index] + strokes[index + 1 :])


def next_landmark(specimen: Specimen, reference: Shape | None) -> int | None:
    """Which lone landmark, counted among them, the next click places. None if all are placed."""
    shape, lone = specimen.shape, specimen.shape.lone
    if waiting := np.flatnonzero(np.isin(lone, pending_points(specimen))).tolist():
        return waiting[0]
    if reference is None or len(lone) < len(reference.lone):
        return len(lone)
    return next(iter(np.flatnonzero(~shape.present[lone]).tolist()), None)


def with_landmark(specimen: Specimen, place: int, position: Sequence[float]) -> Specimen:
    """The lone landmark number `place` put at `position`, which may be MISSING."""
    lone = specimen.shape.lone
    if place < len(lone):
        return with_point(specimen, int(lone[place]), position)
    return _drawing(specimen, strokes_of(specimen.shape), lone, position)


def with_point(specimen: Specimen, index: int, position: Sequence[float]) -> Specimen:
    """One point moved and pinned, or marked MISSING. A landmark is then the user's, and no longer pending."""
    points = specimen.shape.points.copy()
    points[index] = position
    pins = {*specimen.pins, index} if np.isfinite(points[index]).all() else set(specimen.pins) - {index}
    part = Template.of(specimen.shape).part_at(index)
    pending = tuple(id for id in specimen.pending if id != part.id or part.kind == "path")
    return replace(
        specimen, shape=specimen.shape.with_points(points), pins=tuple(sorted(pins)), pending=pending
    )


def refitted(specimen: Specimen, follow: Callable[[dict], Shape]) -> Specimen:
    """The points that are neither pinned nor missing, fitted around the pins by `Model.follow`."""
    shape = specimen.shape
    points = follow({pin: tuple(shape.points[pin]) for pin in specimen.pins}).points
    return replace(specimen, shape=shape.with_points(np.where(shape.present[:, None], points, np.nan)))


def without_points(specimen: Specimen, indices: Sequence[int], has_reference: bool) -> Specimen:
    """Points that have a number to keep become missing. The others of a drawing are simply removed."""
    for index in indices:
        specimen = with_point(specimen, index, MISSING)
    if not specimen.drawn:
        return specimen
    shape = specimen.shape
    lone = shape.lone if has_reference else shape.lone[shape.present[shape.lone]]
    strokes = [(path, points) for path, points in strokes_of(shape) if len(points) > 1 + path.closed]
    return _drawing(specimen, strokes, lone)


def with_anchor(specimen: Specimen, point: int, position: Sequence[float]) -> Specimen:
    """Say that the template's `point` belongs at the vertex nearest to `position`."""
    points = specimen.shape.points
    row, column = points[nearest_point(points, position)].tolist()
    others = [anchor for anchor in specimen.anchors if anchor[0] != point and anchor[1:] != (row, column)]
    return replace(specimen, drawn=True, anchors=(*others, (point, row, column)))


def nearest_point(points: np.ndarray, position: ArrayLike) -> int:
    return int(np.nanargmin(np.linalg.norm(points - np.asarray(position), axis=1)))


def assembled(strokes: Sequence[Stroke], lone: ArrayLike) -> Shape:
    """The lone landmarks, so that they keep their numbers whatever is drawn, and then the paths' points."""
    lone = np.reshape(lone, (-1, 2))
    paths, count = [], len(lone)
    for path, corners in strokes:
        paths.append(replace(path, indices=tuple(range(count, count + len(corners)))))
        count += len(corners)
    return Shape(np.vstack([lone, *(corners for _, corners in strokes)]), tuple(paths))


def _drawing(specimen: Specimen, strokes: Sequence[Stroke], kept: np.ndarray, *added: ArrayLike) -> Specimen:
    """With these paths, the lone landmarks of the `kept` indices under their names, and any `added` ones."""
    old = specimen.shape
    shape = assembled(strokes, np.vstack([old.points[kept], *added]))
    names = [old.names[index] for index in kept if old.names]
    names += [""] * (len(shape.points) - len(names))
    return Specimen(
        Shape(shape.points, shape.paths, names * any(names)), drawn=True, anchors=specimen.anchors
    )
