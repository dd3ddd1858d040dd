"""Places one landmark or path on a specimen that follows the template. Its other parts stay as they are."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_aam.engine.correspondence.outlines import aligned, along_stroke, densify
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import absent_parts
from napari_aam.engine.geometry.curves import curve_through
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import as_complex, as_points
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.engine.geometry.template_parts import TemplatePart
from napari_aam.project import drawing
from napari_aam.project.conforming import adapted
from napari_aam.project.entry import Specimen
from napari_aam.project.pending import with_proposal


def with_part(specimen: Specimen, part: TemplatePart, clicks: ArrayLike, reference: Shape | None) -> Specimen:
    """A landmark at one click, or a path along several with any start and direction."""
    if np.size(clicks) % 2:
        raise AamError("Each point needs a row and a column, but an odd count of numbers was given.")
    specimen, corners = with_proposal(specimen), np.reshape(np.asarray(clicks, float), (-1, 2))
    if len(part.indices) == len(corners) == 1:
        return _with_points(specimen, part, corners)
    if part.kind == "landmark":
        raise AamError(f"A landmark is one (row, column) point, but {len(corners)} were given.")
    if not np.isfinite(corners).all() or len(np.unique(corners, axis=0)) < 2 + part.closed:
        raise AamError(f"This path needs at least {2 + part.closed} different points. Draw it again.")
    guide = _guide(specimen.shape, part, corners, reference)
    return _with_points(specimen, part, along_stroke(guide, corners, part.closed))


def without_part(specimen: Specimen, part: TemplatePart) -> Specimen:
    """The part marked as missing on this specimen."""
    return _with_points(with_proposal(specimen), part, np.array(drawing.MISSING))


def with_new_landmark(specimen: Specimen, position: ArrayLike) -> Specimen:
    """The specimen, in a template that has one more landmark."""
    editor = TemplateEditor(Template.of(specimen.shape))
    editor.add_landmark()
    return with_part(adapted(specimen, editor.template), editor.template.landmarks[-1], position, None)


def with_new_path(specimen: Specimen, corners: np.ndarray, closed: bool, hole: bool) -> Specimen:
    """The specimen, in a template that has one more path. It gets as many points as a first outline would."""
    dense = densify(drawing.with_stroke(specimen, corners, closed, hole).shape)
    editor, new = TemplateEditor(Template.of(specimen.shape)), dense.paths[-1]
    absent = absent_parts(specimen.shape)
    for old, path in zip(
        [old for old in editor.template.paths if old.id not in absent], dense.paths, strict=False
    ):
        editor.set_flags(old.id, outer=path.outer)
    editor.add_path("", len(new), closed, new.outer, hole)
    specimen = with_proposal(adapted(specimen, editor.template))
    return _with_points(specimen, editor.template.paths[-1], dense.along(new))


def path_to_replace(
    specimen: Specimen, corners: np.ndarray, hole: bool, may_add: bool
) -> TemplatePart | None:
    """The path that a stroke is meant to replace: the one that it runs along, or the nearest in the object.

    If the stroke `may_add` a path instead, or a path has yet to be placed, it must also cross the old one,
    which a nested outline does not.
    """
    shape, absent = specimen.shape, absent_parts(specimen.shape)
    paths = [path for path in Template.of(shape).paths if path.hole or not hole]
    unplaced = next((path for path in paths if path.id in absent), None)
    stroke, lines = shapely.LineString(corners), [shape.along(path.as_path()) for path in paths]
    gaps = [
        stroke.hausdorff_distance(shapely.MultiPoint(line)) if len(line) > 1 else np.inf for line in lines
    ]
    if not np.isfinite(gaps).any():
        return unplaced
    nearest, size = int(np.argmin(gaps)), diagonal(corners)
    if may_add or unplaced:
        is_meant = gaps[nearest] < size / 4 and stroke.intersects(shapely.LineString(lines[nearest]))
    else:
        hull = shapely.MultiPoint(shape.points[shape.present]).convex_hull
        is_meant = gaps[nearest] < size / 2 or (
            len(Template.of(shape).parts) > 1 and hull.covers(stroke.centroid)
        )
    return paths[nearest] if is_meant else unplaced


def with_landmarks_pending(specimen: Specimen) -> Specimen:
    """A proposal whose landmarks are about to be clicked afresh."""
    shape = specimen.shape
    points = shape.points.copy()
    points[shape.lone] = np.nan
    pending = (*specimen.pending, *(part.id for part in Template.of(shape).landmarks))
    return replace(specimen, shape=shape.with_points(points), pending=tuple(dict.fromkeys(pending)))


def _guide(shape: Shape, path: TemplatePart, corners: np.ndarray, reference: Shape | None) -> np.ndarray:
    """Roughly where the path's points belong: as before, as on the reference, or evenly along the stroke."""
    rows = list(path.indices)
    if shape.present[rows].sum() > 1:
        return shape.points[rows]
    is_alike = reference is not None and Template.of(reference).parts == Template.of(shape).parts
    if (
        reference
        and is_alike
        and reference.present[rows].sum() > 1 < (reference.present & shape.present).sum()
    ):
        return aligned(reference.points, shape.points)[rows]
    if len(corners) == len(rows):
        return corners
    curve = curve_through(as_complex(corners), path.closed)
    return as_points(curve.at(curve.evenly(len(rows))))


def _with_points(specimen: Specimen, part: TemplatePart, places: np.ndarray) -> Specimen:
    """With these points placed and pinned, so that dragging another point does not move them."""
    points = specimen.shape.points.copy()
    points[list(part.indices)] = places
    shape = specimen.shape.with_points(points)
    pinned = {*specimen.pins, *(part.indices if specimen.confidence is not None else ())}
    pins = tuple(sorted(index for index in pinned if shape.present[index]))
    return replace(
        specimen, shape=shape, pins=pins, pending=tuple(id for id in specimen.pending if id != part.id)
    )
