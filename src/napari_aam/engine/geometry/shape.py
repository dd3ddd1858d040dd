"""Landmarks and the paths that join them (paper, 2.1 and 3.1)."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import Origin

if TYPE_CHECKING:
    from napari_aam.engine.geometry.template import Template

MAX_POINTS = 2_000  # in a shape that is trained on: far more than an outline's detail needs


@dataclass(frozen=True, init=False)
class Path:
    """An ordered run of a shape's points. A closed path does not repeat its first point.

    Parameters
    ----------
    indices : sequence of int
        The rows of the shape's `points` that the path goes through, from 0.
    closed : bool
        Whether the last point joins the first.
    outer : bool
        Whether the path bounds the object. An inner path lies within it.
    hole : bool
        Whether what the path encloses is left out of the model, masks and areas.
    artificial : bool
        Whether a program added the path, as the ASF format records.
    name : str
        What the path is called in the dock and in the table of results.

    Examples
    --------
    >>> aam.Path(range(4), name="edge")
    Path('edge', 4 points, closed, outer)
    """

    indices: tuple[int, ...]
    closed: bool
    outer: bool
    hole: bool
    artificial: bool
    name: str

    def __init__(
        self,
        indices: Iterable[int],
        closed: bool = True,
        outer: bool = True,
        hole: bool = False,
        artificial: bool = False,
        name: str = "",
    ) -> None:
        indices = tuple(map(int, indices))
        vars(self).update(
            indices=indices, closed=closed, outer=outer, hole=hole, artificial=artificial, name=name
        )

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        kinds = ["closed" if self.closed else "open", "outer" if self.outer else "inner"]
        kinds += ["hole"] * self.hole + ["artificial"] * self.artificial
        return f"Path({f'{self.name!r}, ' if self.name else ''}{len(self)} points, {', '.join(kinds)})"


@dataclass(frozen=True, eq=False, init=False)
class Shape:
    """The points of one object, and the paths that join them. A point on no path is a lone landmark.

    Parameters
    ----------
    points : (n, 2) array_like
        (row, column) in pixels, with integers at pixel centres. NaN marks a missing point.
    paths : sequence of Path
        The outlines and curves through the points.
    names : sequence of str
        One name for each point, or none.
    template : Template, optional
        The template that the points follow. Shapes from a project or a model have theirs, and so
        keep its measurements. Read it with `Template.of(shape)`.

    Examples
    --------
    >>> square = aam.Shape([(0, 0), (0, 9), (9, 9), (9, 0)], [aam.Path(range(4))])
    >>> square.surface().area
    81.0
    """

    points: np.ndarray
    paths: tuple[Path, ...]
    names: tuple[str, ...]
    template: "Template | None"

    def __init__(
        self,
        points: ArrayLike,
        paths: Iterable[Path] = (),
        names: Iterable[str] = (),
        template: "Template | None" = None,
    ) -> None:
        points = np.array(points, dtype=float, order="C")
        if points.ndim != 2 or points.shape[1] != 2:
            raise AamError(f"Points must be (row, column) pairs, but their array has shape {points.shape}.")
        points[~np.isfinite(points).all(axis=1)] = np.nan
        vars(self).update(points=points, paths=tuple(paths), names=tuple(names), template=template)
        for path in self.paths:
            if not path.indices or min(path.indices) < 0 or max(path.indices) >= len(points):
                raise AamError(f"{path} does not fit a shape of {len(points)} points.")
        if self.names and len(self.names) != len(points):
            raise AamError(f"There are {len(self.names)} names for {len(points)} points.")

    def with_points(self, points: ArrayLike) -> "Shape":
        """The same paths through other points."""
        moved = np.asarray(points, dtype=float)
        if moved.shape != self.points.shape:
            raise AamError(f"Expected points of shape {self.points.shape}, got {moved.shape}.")
        return replace(self, points=moved)

    @property
    def origin(self) -> Origin:
        """Whether a model proposed this shape. Moving any point makes it a person's work."""
        origin, points = vars(self).get("_origin", (None, None))
        return origin if origin and np.array_equal(points, self.points, equal_nan=True) else Origin()

    def with_origin(self, origin: Origin) -> "Shape":
        """The same shape with this origin, which the files that it is written to will keep."""
        shape = copy.copy(self)
        vars(shape)["_origin"] = origin, self.points.copy()
        return shape

    @property
    def present(self) -> np.ndarray:
        """(n,) bool: the points that are not missing."""
        return ~np.isnan(self.points[:, 0])

    @property
    def lone(self) -> np.ndarray:
        """The indices of the points that lie on no path."""
        on_paths = [index for path in self.paths for index in path.indices]
        return np.setdiff1d(np.arange(len(self.points)), on_paths).astype(int)

    def along(self, path: Path) -> np.ndarray:
        """A path's points in order, without the missing ones."""
        points = self.points[list(path.indices)]
        return points[~np.isnan(points[:, 0])]

    def segments(self) -> np.ndarray:
        """(k, 2, 2): the start and end of every line that draws the paths."""
        pieces = [np.empty((0, 2, 2))]
        for path in self.paths:
            points = self.along(path)
            pairs = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
            pieces.append(pairs if path.closed else pairs[:-1])
        return np.concatenate(pieces)

    def polygon(self, path: Path) -> shapely.Geometry:
        """What one path encloses, an open path's ends being joined. Axes are (row, column)."""
        points = self.along(path)
        if len(points) < 3:
            return shapely.Polygon()
        return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)

    def surface(self) -> shapely.Geometry:
        """The object: what the paths enclose, less the holes; without an outline, the convex hull."""
        holes = [self.polygon(path) for path in self.paths if path.hole]
        solids = [self.polygon(path) for path in self.paths if not path.hole]
        if all(solid.is_empty for solid in solids):
            solids = [shapely.MultiPoint(self.points[self.present]).convex_hull]
        # A solid that lies within a hole is an island, which that hole does not remove.
        return shapely.union_all(
            [
                solid.difference(shapely.union_all([hole for hole in holes if not hole.covers(solid)]))
                for solid in solids
            ]
        )

    def mask(self, size: tuple[int, ...]) -> np.ndarray:
        """(rows, columns) bool: the pixels whose centres lie on the object, holes left out."""
        mask = np.zeros(size[:2], bool)
        window, inside = pixels_inside(self.surface(), size)
        mask[window] = inside
        return mask

    def __repr__(self) -> str:
        parts = [f"{len(self.points)} points", *map(repr, self.paths)]
        if missing := int((~self.present).sum()):
            parts.append(f"{missing} missing")
        return f"Shape({', '.join(parts)})"


def pixels_inside(area: shapely.Geometry, size: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """The window of an image of `size` that holds `area`, and which of its pixel centres are inside."""
    if area.is_empty:
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), bool)
    low, high = np.reshape(area.bounds, (2, 2))
    top, left = np.clip(np.ceil(low), 0, size[:2]).astype(int)
    bottom, right = np.clip(np.floor(high) + 1, (top, left), size[:2]).astype(int)

    # Even-odd scan conversion: each edge flips every pixel to the right of where it crosses a row.
    flips = np.zeros((bottom - top, right - left + 1), np.uint8)
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(area)), return_index=True)
    start, end = corners[:-1][ring[:-1] == ring[1:]], corners[1:][ring[:-1] == ring[1:]]
    first, last = np.clip(np.ceil(np.sort([start[:, 0], end[:, 0]], axis=0)), top, bottom).astype(int)
    edge = np.repeat(np.arange(len(start)), last - first)
    rows = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    start, step = start[edge], (end - start)[edge]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * step[:, 1] / step[:, 0])
    np.bitwise_xor.at(flips, (rows - top, np.clip(columns, left, right).astype(int) - left), 1)
    inside = np.bitwise_xor.accumulate(flips, axis=1)[:, :-1].astype(bool)
    return (slice(top, bottom), slice(left, right)), inside
