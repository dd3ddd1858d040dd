"""What one slice shows of meshes and points, and a small volume on the voxels of a large one."""

import numpy as np
from scipy import ndimage

from napari_aam.engine.volume.voxels import Volume, grid_affine, window_corners, window_size, window_start

_MOST_ACROSS = 128  # voxels along a side of a texture on show; a larger one is thinned
_RING_SIDES = 16
_NEARNESS = 0.02  # of the points' extent: about half the distance between a model's neighbouring points


def section(vertices: np.ndarray, triangles: np.ndarray, axis: int, index: float) -> np.ndarray:
    """(k, 2, 3): the start and the run of each line in which a slice cuts a mesh."""
    corners = vertices[triangles]
    following = np.roll(corners, -1, axis=1)
    is_crossed = (corners[..., axis] > index) != (following[..., axis] > index)
    starts, ends = corners[is_crossed], following[is_crossed]
    shares = (index - starts[:, axis]) / (ends[:, axis] - starts[:, axis])
    first, second = (starts + shares[:, None] * (ends - starts)).reshape(-1, 2, 3).swapaxes(0, 1)
    first[:, axis] = second[:, axis] = index
    return np.stack([first, second - first], axis=1)


def box(start: np.ndarray, end: np.ndarray, axis: int) -> np.ndarray:
    """(4, 2, 3): the sides of the box between two corners, on a slice across `axis`."""
    corners = np.tile(start, (4, 1))
    first, second = (other for other in range(3) if other != axis)
    corners[1:3, first], corners[2:, second] = end[first], end[second]
    return np.stack([corners, np.roll(corners, -1, axis=0) - corners], axis=1)


def on_show(
    voxels: np.ndarray, size: tuple[int, ...], cut: tuple[int, int] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the points on or near a slice, or of all in 3D, and where to draw them.

    Nothing is drawn beyond the volume, since that would change the range of napari's sliders.
    """
    is_shown, places = ~np.isnan(voxels[:, 0]), voxels.clip(0, np.subtract(size, 1))
    if cut and is_shown.any():
        axis, index = cut
        is_shown &= np.abs(places[:, axis] - index) <= max(0.5, _NEARNESS * np.ptp(places[is_shown, axis]))
        places[:, axis] = index
    return np.flatnonzero(is_shown), places[is_shown]


def on_grid(small: Volume, volume: Volume, limits: tuple[float, float]) -> tuple[np.ndarray, np.ndarray, int]:
    """Its first channel from 1 to 255 between `limits`, and 0 where it is NaN; its corner; and its stride."""
    window = volume.window_around(small.to_world(window_corners(small.whole)), 0)
    corner, lengths = window_start(window), window_size(window)
    stride = int(lengths.max() // _MOST_ACROSS + 1)
    values = np.asarray(small.data, np.float32).reshape(*small.size, -1)[..., 0]
    matrix = small.inverse @ volume.affine @ grid_affine(corner, stride)
    values = ndimage.affine_transform(
        values, matrix, output_shape=tuple(-(-lengths // stride)), order=1, cval=np.nan
    )
    levels = (1 + 254 * (values - limits[0]) / ((limits[1] - limits[0]) or 1)).clip(1, 255)
    return np.nan_to_num(levels).astype(np.uint8), corner, stride


def rings(centres: np.ndarray, radii: np.ndarray, spacing: np.ndarray, axis: int) -> np.ndarray:
    """(k, 2, 3): circles on a slice across `axis`. The centres are in voxels, and the radii in the world."""
    angles = np.linspace(0, 2 * np.pi, _RING_SIDES + 1)
    circle = np.insert(np.column_stack([np.cos(angles), np.sin(angles)]), axis, 0, axis=1) / spacing
    corners = centres[:, None] + radii[:, None, None] * circle
    return np.stack([corners[:, :-1], np.diff(corners, axis=1)], axis=2).reshape(-1, 2, 3)
