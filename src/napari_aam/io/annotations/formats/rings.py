"""Closed outlines as other programs store them."""

import numpy as np
import shapely

ELLIPSE_POINTS = 72  # as in ImageJ; the polygon has 99.9% of the ellipse's area


def without_repeat(ring: np.ndarray) -> np.ndarray:
    """A ring without a last vertex that repeats its first."""
    return ring[:-1] if len(ring) > 3 and (ring[0] == ring[-1]).all() else ring


def split_rings(corners: np.ndarray) -> list[np.ndarray]:
    """napari keeps a polygon with holes as one list of rings, each ending on its own first vertex."""
    vertices = list(map(tuple, corners.tolist()))
    rings, start = [], 0
    for at, vertex in enumerate(vertices):
        if at >= start + 3 and vertex == vertices[start]:
            rings.append(corners[start:at])
            start = at + 1
    return [*rings, corners[start:]] if len(corners) - start > 2 or not rings else rings


def ellipse(corners: np.ndarray) -> np.ndarray:
    """The ellipse within a rectangle, which may be turned, given by its four corners in order."""
    turn = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)[:, None]
    across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return corners.mean(axis=0) + np.cos(turn) * across + np.sin(turn) * down


def rectangle(first: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    return np.array([first, (first[0], opposite[1]), opposite, (opposite[0], first[1])], float)


def containers(rings: list[np.ndarray]) -> list[int | None]:
    """For each ring, the smallest larger ring that holds most of it, if any."""
    if len(rings) < 2:
        return [None] * len(rings)
    polygons = [shapely.Polygon(ring if len(ring) > 2 else None) for ring in rings]
    areas = shapely.area(polygons)
    tree = shapely.STRtree(polygons)
    shapely.prepare(polygons)
    found: list[int | None] = []
    for at, ring in enumerate(rings):
        near = tree.query(polygons[at])
        near = near[areas[near] > areas[at]]
        # Vertices are drawn a little inwards, since a hole may touch its outline.
        probes = (0.99 * ring + 0.01 * ring.mean(axis=0))[:: 1 + len(ring) // 32].T if len(near) else ()
        holders = (int(other) for other in near[np.argsort(areas[near])])
        found.append(
            next((k for k in holders if shapely.contains_xy(polygons[k], *probes).mean() > 0.7), None)
        )
    return found


def even_odd_holes(rings: list[np.ndarray]) -> list[bool]:
    """Which rings are holes: those within an odd number of others."""
    parents = containers(rings)
    holes: dict[int | None, bool] = {None: True}
    for at in range(len(rings)):
        chain: list[int | None] = [at]
        while (last := chain[-1]) not in holes:
            chain.append(parents[last or 0])
        for child, parent in zip(chain[-2::-1], chain[::-1], strict=False):
            holes[child] = not holes[parent]
    return [holes[at] for at in range(len(rings))]
