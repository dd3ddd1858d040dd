"""Sampling an image under a shape: the piecewise affine warp (paper, 2.3), and warps given by a grid."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy import float32, int32, uint64

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.image.pyramid import Octave

CELL = 8  # pixels between the nodes of a warp grid


@dataclass(frozen=True, eq=False)
class ReferenceFrame:
    """The reference frame: the m pixels of a grid over the mean shape that lie in the mesh.

    Pixel i is at mesh points `corners[i]` (m, 3) with barycentric `weights[i]` (m, 3).
    """

    step: float
    corners: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.corners)

    def positions(self, points: np.ndarray) -> np.ndarray:
        """(m, 2): where the pixels lie when the mesh is at `points`."""
        return np.einsum("mc,mcd->md", self.weights, points[self.corners])

    def sample(self, octave: Octave, points: np.ndarray) -> np.ndarray:
        """(k, m * channels): the image under each of the meshes `points` (k, mesh points, 2)."""
        return _sample_mesh(octave.pixels, octave.locate(points), self.corners, self.weights)


def mesh_area(mesh: Mesh) -> float:
    first, second, third = mesh.points[mesh.triangles].transpose(1, 0, 2)
    return float(np.abs(np.linalg.det(np.stack([second - first, third - first], axis=1))).sum() / 2)


def build_frame(mesh: Mesh, step: float) -> ReferenceFrame:
    low = mesh.points.min(axis=0)
    rows, columns = np.ceil((mesh.points.max(axis=0) - low) / step).astype(int) + 1
    owners, weights = rasterize((mesh.points - low) / step, mesh.triangles, rows, columns)
    inside = owners >= 0
    return ReferenceFrame(float(step), mesh.triangles[owners[inside]].astype(np.uint32), weights[inside])


@kernel
def rasterize(
    points: np.ndarray, triangles: np.ndarray, rows: int, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of a grid, the triangle that holds it or -1, and its barycentric weights there."""
    owners = np.full((rows, columns), -1, np.int32)
    weights = np.zeros((rows, columns, 3), np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        y0, y1, y2 = points[a, 0], points[b, 0], points[c, 0]
        x0, x1, x2 = points[a, 1], points[b, 1], points[c, 1]
        area = (y1 - y0) * (x2 - x0) - (y2 - y0) * (x1 - x0)
        if abs(area) < 1e-9:
            continue
        for y in range(max(0, int(min(y0, y1, y2))), min(rows, int(max(y0, y1, y2)) + 1)):
            for x in range(max(0, int(min(x0, x1, x2))), min(columns, int(max(x0, x1, x2)) + 1)):
                u = ((y - y0) * (x2 - x0) - (y2 - y0) * (x - x0)) / area
                v = ((y1 - y0) * (x - x0) - (y - y0) * (x1 - x0)) / area
                if min(u, v, 1 - u - v) > -1e-6:
                    owners[y, x] = t
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = 1 - u - v, u, v
    return owners, weights


@kernel
def _interpolate(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Bilinear samples, channels interleaved; the edge pixels go on for ever. Overwrites the coordinates."""
    height, width, depth = pixels.shape
    flat = pixels.reshape(-1)
    starts = np.empty(len(rows), np.int32)
    # Addresses first, in a loop that vectorises; the loads that follow cannot.
    for i in range(len(rows)):
        y = min(max(rows[i], float32(0)), float32(height - 1))
        x = min(max(columns[i], float32(0)), float32(width - 1))
        top, left = (
            max(min(int32(y), int32(height - 2)), int32(0)),
            max(min(int32(x), int32(width - 2)), int32(0)),
        )
        rows[i], columns[i] = y - float32(top), x - float32(left)
        starts[i] = top * int32(width) + left
    right, down = uint64(depth), uint64(width * depth)
    for channel in range(depth):
        for i in range(len(rows)):
            at = uint64(starts[i]) * right + uint64(channel)
            upper = flat[at] + columns[i] * (flat[at + right] - flat[at])
            lower = flat[at + down] + columns[i] * (flat[at + down + right] - flat[at + down])
            out[uint64(i * depth + channel)] = upper + rows[i] * (lower - upper)


@kernel
def _sample_mesh(
    pixels: np.ndarray, points: np.ndarray, corners: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    count = len(corners)
    textures = np.empty((len(points), count * pixels.shape[2]), np.float32)
    rows, columns = np.empty(count, np.float32), np.empty(count, np.float32)
    for k in range(len(points)):
        mesh = points[k]
        for i in range(count):
            a, b, c = corners[i, 0], corners[i, 1], corners[i, 2]
            rows[i] = weights[i, 0] * mesh[a, 0] + weights[i, 1] * mesh[b, 0] + weights[i, 2] * mesh[c, 0]
            columns[i] = weights[i, 0] * mesh[a, 1] + weights[i, 1] * mesh[b, 1] + weights[i, 2] * mesh[c, 1]
        _interpolate(pixels, rows, columns, textures[k])
    return textures


@lru_cache(maxsize=64)
def index_grid(rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 2): each point's own row and column."""
    points = np.moveaxis(np.indices((rows, columns), float), 0, -1).copy()
    points.flags.writeable = False
    return points


def sample_points(octave: Octave, points: np.ndarray) -> np.ndarray:
    """(m, channels): the image at (m, 2) positions."""
    rows, columns = octave.locate(points).T.copy()
    values = np.empty((len(points), octave.pixels.shape[2]), np.float32)
    _interpolate(octave.pixels, rows, columns, values.reshape(-1))
    return values


@kernel
def sample_grids(pixels: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(k, h * CELL, w * CELL) grey views; `nodes` (k, h + 1, w + 1, 2) place every CELL-th pixel."""
    count, height, width = len(nodes), (nodes.shape[1] - 1) * CELL, (nodes.shape[2] - 1) * CELL
    views = np.empty((count, height // CELL, CELL * width), np.float32)
    edges = np.empty((2, 2, width), np.float32)
    places = np.empty((2, CELL * width), np.float32)
    for k in range(count):
        for band in range(height // CELL + 1):
            for axis in range(2):
                lower, upper = edges[band % 2, axis], edges[1 - band % 2, axis]
                for cell in range(width // CELL):
                    first = nodes[k, band, cell, axis]
                    stride = (nodes[k, band, cell + 1, axis] - first) / float32(CELL)
                    for j in range(CELL):
                        lower[uint64(cell * CELL + j)] = first + stride * float32(j)
                for i in range(CELL if band else 0):
                    line, share = places[axis, i * width :], float32(i / CELL)
                    for j in range(width):
                        line[j] = upper[j] + share * (lower[j] - upper[j])
            if band:
                _interpolate(pixels, places[0], places[1], views[k, band - 1])
    return views.reshape(count, height, width)
