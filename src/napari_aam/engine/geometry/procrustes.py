"""Generalised Procrustes analysis (paper, 2.2), with mirror images and missing points."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.pose import Pose, fit_pose, is_mirror_image


@dataclass(frozen=True, eq=False)
class Alignment:
    """`poses[i].apply(aligned[i])` is shape i, its missing points filled in.

    `mean` (n, 2) is centred on zero, at the shapes' average size and angle, so that its units are
    pixels. It has the handedness of most of the shapes.
    """

    mean: np.ndarray
    aligned: np.ndarray
    poses: tuple[Pose, ...]


def align(shapes: np.ndarray) -> Alignment:
    """Align (shapes, n, 2). Every point must be present in at least one of them."""
    fullest = shapes[np.isnan(shapes).sum(axis=(1, 2)).argmin()]
    mirrored = np.array([is_mirror_image(fullest, points) for points in shapes])
    mean = fullest - np.nanmean(fullest, axis=0)
    if mirrored.mean() > 0.5:
        mirrored, mean = ~mirrored, mean * (1, -1)
    for _ in range(50):
        poses = [fit_pose(mean, points, bool(side)) for points, side in zip(shapes, mirrored, strict=True)]
        aligned = np.array([pose.undo(points) for pose, points in zip(poses, shapes, strict=True)])
        previous, mean = mean, np.nanmean(aligned, axis=0)
        mean = _average_pose(poses).apply(mean - mean.mean(axis=0))
        if np.abs(mean - previous).max() < 1e-9 * np.abs(mean).max():
            break
    return Alignment(previous, _fill_in(aligned, previous), tuple(poses))


def _average_pose(poses: list[Pose]) -> Pose:
    factors = np.array([pose.factor for pose in poses if not pose.mirrored])
    direction = np.exp(1j * np.angle((factors / np.abs(factors)).sum() + 1e-3))
    return Pose(complex(np.exp(np.mean([np.log(pose.scale) for pose in poses])) * direction))


def _fill_in(aligned: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """A missing point departs from the mean as its neighbours do."""
    for points in aligned:
        missing = np.isnan(points[:, 0])
        squared = np.square(mean[missing, None] - mean[~missing]).sum(axis=-1)
        nearness = 1 / (squared + 1e-6) ** 2
        departure = nearness @ (points - mean)[~missing] / nearness.sum(axis=1, keepdims=True)
        points[missing] = mean[missing] + departure
    return aligned
