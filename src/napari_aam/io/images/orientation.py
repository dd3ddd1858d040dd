"""The eight EXIF orientations, for pixels and for points."""

import numpy as np

# Stored to upright: whether to swap the axes, and then whether to reverse the rows and the columns.
_STEPS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    """The upright size of a stored image, or the stored size of an upright one."""
    return (size[1], size[0]) if _STEPS[orientation][0] else size


def upright_pixels(pixels: np.ndarray, orientation: int) -> np.ndarray:
    swap, *reverse = _STEPS[orientation]
    return np.flip(pixels.swapaxes(0, 1) if swap else pixels, tuple(np.flatnonzero(reverse)))


def upright_points(points: np.ndarray, size: tuple[int, int], orientation: int) -> np.ndarray:
    """Points on the stored pixels, moved to the upright image of `size`."""
    swap, *reverse = _STEPS[orientation]
    points = points[:, ::-1] if swap else points
    return np.where(reverse, np.subtract(size, 1) - points, points)


def stored_points(points: np.ndarray, size: tuple[int, int], orientation: int) -> np.ndarray:
    """Points on the upright image of `size`, moved to the stored pixels."""
    swap, *reverse = _STEPS[orientation]
    points = np.where(reverse, np.subtract(size, 1) - points, points)
    return points[:, ::-1] if swap else points


def orientation_code(tag: object) -> int:
    """An Orientation tag's value, or 1 if it is none of the eight."""
    return int(tag) if isinstance(tag, int) and tag in _STEPS else 1
