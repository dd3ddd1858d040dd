"""Similarity transforms, with or without a reflection, and the Procrustes fit of one shape to another.

In a plane, points are handled as complex numbers, row + i column, so that a pose is one product and
one sum. In space, a pose holds a matrix.
"""

import cmath
from dataclasses import dataclass

import numpy as np


def as_complex(points: np.ndarray) -> np.ndarray:
    """A view of `points` where possible."""
    return np.ascontiguousarray(points, float).view(complex)[..., 0]


def as_points(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(numbers, complex)[..., None].view(float)


def centroid_size(points: np.ndarray) -> float:
    """The root of the summed squared distances from the centroid, missing points left out."""
    return float(np.sqrt(np.nansum((points - np.nanmean(points, axis=0)) ** 2)))


@dataclass(frozen=True)
class Pose:
    """Mirror left to right if `mirrored`, multiply by `factor`, then add `shift`."""

    factor: complex = 1
    shift: complex = 0
    mirrored: bool = False

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def angle(self) -> float:
        """Degrees, anticlockwise on the screen."""
        return float(np.angle(self.factor, deg=True))

    @property
    def centre(self) -> tuple[float, float]:
        """The (row, column) at which the origin lands."""
        return float(self.shift.real), float(self.shift.imag)

    def apply(self, points: np.ndarray) -> np.ndarray:
        numbers = as_complex(points)
        return as_points((numbers.conj() if self.mirrored else numbers) * self.factor + self.shift)

    def undo(self, points: np.ndarray) -> np.ndarray:
        numbers = (as_complex(points) - self.shift) * (1 / self.factor)
        return as_points(numbers.conj() if self.mirrored else numbers)

    def __repr__(self) -> str:
        row, column = self.centre
        side = ", mirrored" if self.mirrored else ""
        return f"Pose(at ({row:.1f}, {column:.1f}), scale {self.scale:.3g}, {self.angle:.1f}°{side})"


@dataclass(frozen=True, eq=False)
class Pose3D:
    """Multiply by `scale` and the orthogonal `rotation` (3, 3), which may also reflect, then add `shift`."""

    rotation: np.ndarray
    scale: float
    shift: np.ndarray

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)

    @property
    def angle(self) -> float:
        """Degrees about the rotation's own axis, after any reflection of the last coordinate."""
        trace = np.diag(self.rotation) @ (1, 1, -1 if self.mirrored else 1)
        return float(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))

    @property
    def centre(self) -> tuple[float, ...]:
        """Where the origin lands."""
        return tuple(self.shift.tolist())

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.scale * self.rotation.T) + self.shift

    def undo(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) @ (self.rotation / self.scale)

    @property
    def affine(self) -> np.ndarray:
        """The pose as a 4 x 4 matrix."""
        return np.vstack([np.column_stack([self.scale * self.rotation, self.shift]), (0, 0, 0, 1)])

    def __repr__(self) -> str:
        place, side = ", ".join(f"{value:.1f}" for value in self.shift), ", mirrored" * self.mirrored
        return f"Pose3D(at ({place}), scale {self.scale:.3g}, {self.angle:.1f}°{side})"


def fit_pose(source: np.ndarray, target: np.ndarray, mirrored: bool = False) -> Pose:
    """The least-squares pose that takes `source` (n, 2) to `target`, over the points that both have."""
    start, end = as_complex(source), as_complex(target)
    if cmath.isnan(np.vdot(start, end)):
        shared = ~np.isnan(start + end)
        start, end = start[shared], end[shared]
    start = start.conj() if mirrored else start
    start_centre, end_centre = start.sum() / len(start), end.sum() / len(end)
    start = start - start_centre
    factor = np.vdot(start, end) / max(np.vdot(start, start).real, 1e-300)
    return Pose(complex(factor), complex(end_centre - factor * start_centre), mirrored)


def fit_pose_3d(source: np.ndarray, target: np.ndarray, mirrored: bool = False) -> Pose3D:
    """The same for (n, 3) points."""
    shared = ~np.isnan(source[:, 0] + target[:, 0])
    start, end = source[shared], target[shared]
    start_centre = start.mean(axis=0)
    start = start - start_centre
    moments = end.T @ start
    rotation = nearest_rotation(moments, mirrored)
    scale = float((rotation * moments).sum() / max(np.square(start).sum(), 1e-300))
    return Pose3D(rotation, scale, end.mean(axis=0) - scale * rotation @ start_centre)


def nearest_rotation(matrix: np.ndarray, mirrored: bool | np.ndarray = False) -> np.ndarray:
    """The orthogonal matrix of this handedness that is closest to `matrix` (..., 3, 3), after Kabsch."""
    left, _, right = np.linalg.svd(matrix)
    left[..., -1] *= np.where((np.linalg.det(left @ right) < 0) == mirrored, 1, -1)[..., None]
    return left @ right


def is_mirror_image(source: np.ndarray, target: np.ndarray) -> bool:
    """Whether reflecting `source` fits `target` clearly better. Straight or flat shapes fit either way."""
    fit = fit_pose if source.shape[1] == 2 else fit_pose_3d
    plain, reflected = (
        np.nansum((fit(source, target, side).apply(source) - target) ** 2) for side in (False, True)
    )
    # In space, three points always fit both ways, and rounding must not decide.
    return bool(reflected < plain / 3 and plain > 1e-3 * centroid_size(target) ** 2 * (source.shape[1] - 2))
