"""The triangles that cover an object, its neighborhood or its border (paper, 3.1 to 3.3)."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import Delaunay

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import as_complex, as_points, centroid_size
from napari_aam.engine.geometry.shape import Shape

_THIN = 0.1  # of the squared radius: a shape with less area is a line of points, with no texture of its own
_LINE_MARGIN = 0.15  # of the radius, on each side of such a line, to give it some
_NEAR_OUTLINE = 0.05  # of the shape's size: a landmark this far outside was meant to be on the outline


@dataclass(frozen=True, eq=False)
class Mesh:
    """`points` (m, 2) are the shape's n points, then the artificial ones; `triangles` (t, 3) index them.

    `extension` (m - n, n), complex, gives the artificial points as linear functions of the others.
    They add no variation of their own, so the shape model and its eigenvalues do not depend on them.
    """

    points: np.ndarray
    triangles: np.ndarray
    extension: np.ndarray

    def extend(self, points: np.ndarray) -> np.ndarray:
        """(..., n, 2) to (..., m, 2), for shapes of the mesh's own handedness, or for their modes."""
        return np.concatenate([points, as_points(as_complex(points) @ self.extension.T)], axis=-2)


def build_mesh(shape: Shape, region: str = "object", region_width: float = 0.1) -> Mesh:
    """The Delaunay triangles of `region`, without those outside the shape or in a hole."""
    present = np.flatnonzero(shape.present)
    if len(np.unique(shape.points[present], axis=0)) < 3:
        raise AamError("A shape needs at least three different points.")
    radius = centroid_size(shape.points) / np.sqrt(len(present))
    width = region_width * radius
    area = textured_area(shape)
    artificial = [np.empty((0, 2))]
    if area.area < _THIN * radius**2:
        area = shapely.MultiPoint(shape.points[present]).convex_hull.buffer(
            _LINE_MARGIN * radius, quad_segs=1
        )
        artificial.append(shapely.get_coordinates(area.segmentize(2 * _LINE_MARGIN * radius))[:-1])
    on_object = len(shape.points) + sum(map(len, artificial))
    for side in {"object": (), "neighborhood": (1,), "border": (1, -1)}[region]:
        artificial.append(_along_normals(area, side * width))
    points = np.vstack([shape.points, *artificial])

    usable = np.flatnonzero(~np.isnan(points[:, 0]))
    triangles = usable[Delaunay(points[usable]).simplices].astype(np.int64)
    centres = shapely.points(points[triangles].mean(axis=1))
    shapely.prepare([area, boundary := area.boundary])
    inside = shapely.contains(area, centres)
    # A triangle of artificial points alone spans a gap between two bands, and would fold as it closes.
    in_band = shapely.dwithin(boundary, centres, width) & (triangles < on_object).any(axis=1)
    kept = {"object": inside, "neighborhood": inside | in_band, "border": in_band}[region]
    return Mesh(points, triangles[kept if kept.any() else inside], _extension(shape, artificial, width))


def textured_area(shape: Shape) -> shapely.Geometry:
    """The inside of the outer paths, or the convex hull if points lie beyond them; less the holes."""
    holes = tuple(path for path in shape.paths if path.hole)
    outer = tuple(path for path in shape.paths if path.outer and not path.hole)
    points = shapely.MultiPoint(shape.points[shape.present])
    reach = replace(shape, paths=outer).surface().buffer(_NEAR_OUTLINE * np.sqrt(points.convex_hull.area))
    return replace(shape, paths=outer + holes if reach.covers(points) else holes).surface()


def _along_normals(area: shapely.Geometry, distance: float) -> np.ndarray:
    """A point beside each corner of the outline, outside if `distance` is positive.

    Each stops short of the medial axis, where it would meet those from the other side of a concavity.
    """
    placed = []
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area))):
        corners = as_complex(shapely.get_coordinates(shapely.remove_repeated_points(ring))[:-1])
        edges = np.exp(1j * np.angle(np.roll(corners, -1) - corners))
        normals = -1j * np.exp(1j * np.angle(edges + np.roll(edges, 1)))
        reaches = np.array([1.25, 1, 0.75, 0.5, 0.35, 0.2, 0.1]) * distance
        trials = shapely.points(as_points(corners[:, None] + normals[:, None] * reaches))
        free = shapely.distance(area.boundary, trials) > 0.75 * np.abs(reaches)
        free &= shapely.contains(area, trials) == (distance < 0)
        free = np.logical_and.accumulate(free[:, ::-1], axis=1)[:, ::-1]
        reach = reaches[free.argmax(axis=1)] * np.where(free[:, 0], 0.8, 0.6)
        placed.append(as_points(corners + normals * reach)[free.any(axis=1)])
    return np.vstack(placed)


def _extension(shape: Shape, artificial: list[np.ndarray], width: float) -> np.ndarray:
    """Each artificial point keeps its offset from the nearest real one, turning with the outline."""
    points, targets = as_complex(np.nan_to_num(shape.points)), as_complex(np.vstack(artificial))
    absent = np.where(shape.present, 0, np.inf)
    anchors = (np.abs(targets[:, None] - points) + absent).argmin(axis=1)
    apart = np.abs(points[anchors, None] - points)
    for path in shape.paths:
        members = np.array(path.indices)[shape.present[list(path.indices)]]
        if len(members) > 2:  # along the path, so that a finger does not follow the next finger
            arc = np.cumsum(np.abs(points[members] - np.roll(points[members], 1)))
            rows, places = np.nonzero(anchors[:, None] == members)
            between = np.abs(arc[places, None] - arc)
            apart[rows] = np.inf
            apart[np.ix_(rows, members)] = np.minimum(between, arc[-1] - between) if path.closed else between
    apart += absent
    scale = np.maximum(2 * width, np.sort(apart, axis=1)[:, 2:3])
    weights = np.exp(-((apart / scale) ** 2))
    spokes = points - (weights @ points / weights.sum(axis=1))[:, None]
    turning = weights * spokes.conj() / (weights * np.abs(spokes) ** 2).sum(axis=1, keepdims=True)
    extension = (targets - points[anchors])[:, None] * turning
    extension[np.arange(len(targets)), anchors] += 1
    return extension
