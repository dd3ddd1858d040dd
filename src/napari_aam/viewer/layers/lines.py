"""Shapes, arrows, circles and meshes as data for Vectors layers, which redraw fastest."""

from collections.abc import Iterable

import numpy as np

from napari_aam.engine.geometry.pose import as_complex, as_points
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats.rings import rectangle

NO_LINES = np.empty((0, 2, 2))


def lines_between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(k, 2, 2) as (start, direction), without lines of no length or with a missing end."""
    lines = np.stack([starts, ends - starts], axis=-2).reshape(-1, 2, 2)
    return lines[np.abs(lines[:, 1]).sum(axis=1) > 0]


def path_lines(shapes: Iterable[Shape]) -> np.ndarray:
    segments = np.concatenate([NO_LINES, *(shape.segments() for shape in shapes)])
    return lines_between(segments[:, 0], segments[:, 1])


def shape_lines(shapes: Iterable[Shape], mark: float) -> np.ndarray:
    """The paths, and a ring of radius `mark` at each lone landmark."""
    parts = [(path_lines([shape]), rings(shape.points[shape.lone], mark, 6)) for shape in shapes]
    return np.concatenate([NO_LINES, *(lines for part in parts for lines in part)])


def rings(centres: np.ndarray, radii: np.ndarray | float, sides: int = 12) -> np.ndarray:
    turns = np.exp(2j * np.pi * np.arange(sides + 1) / sides)
    corners = as_points(as_complex(centres)[:, None] + np.reshape(radii, (-1, 1)) * turns)
    return lines_between(corners[:, :-1], corners[:, 1:])


def start_arrows(shapes: Iterable[Shape], size: float) -> np.ndarray:
    """An arrowhead that opens from each path's first point and points along the path."""
    runs = [as_complex(shape.along(path)[:2]) for shape in shapes for path in shape.paths]
    first, second = np.reshape([run for run in runs if len(set(run)) == 2], (-1, 2)).T[:, :, None]
    ahead = size * (second - first) / np.abs(second - first)
    barbs = first + ahead * np.array([0.6j, -0.6j])
    return lines_between(as_points(np.broadcast_to(first + ahead, barbs.shape)), as_points(barbs))


def box_lines(corner: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    corners = rectangle(corner, opposite)
    return lines_between(corners, np.roll(corners, -1, axis=0))


def mesh_lines(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    return lines_between(points[edges[:, 0]], points[edges[:, 1]])
