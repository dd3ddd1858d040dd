"""Generalised Procrustes analysis (paper, 2.2), in 2D or 3D, with mirror images and missing points."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_aam.engine.geometry.pose import (
    Pose,
    Pose3D,
    fit_pose,
    fit_pose_3d,
    is_mirror_image,
    nearest_rotation,
)


@dataclass(frozen=True, eq=False)
class Alignment:
    """`poses[i].apply(aligned[i])` is shape i, its missing points filled in.

    `mean` (n, d) is centred on zero, at the shapes' average size and angle, so that it keeps their
    units. It has the handedness of most of the shapes.
    """

    mean: np.ndarray
    aligned: np.ndarray
    poses: tuple[Any, ...]  # each a Pose, or in 3D a Pose3D


def align(shapes: np.ndarray) -> Alignment:
    """Align (shapes, n, d). Every point must be present in at least one of them."""
    fit, average = (fit_pose, _average_pose) if shapes.shape[2] == 2 else (fit_pose_3d, _average_pose_3d)
    fullest = shapes[np.isnan(shapes).sum(axis=(1, 2)).argmin()]
    mirrored = np.array([is_mirror_image(fullest, points) for points in shapes])
    mean = fullest - np.nanmean(fullest, axis=0)
    if mirrored.mean() > 0.5:
        mirrored = ~mirrored
        mean[:, -1] *= -1
    for _ in range(50):
        poses: list[Any] = [
            fit(mean, points, bool(side)) for points, side in zip(shapes, mirrored, strict=True)
        ]
        aligned = np.array([pose.undo(points) for pose, points in zip(poses, shapes, strict=True)])
        previous, mean = mean, np.nanmean(aligned, axis=0)
        mean = average(poses).apply(mean - mean.mean(axis=0))
        if np.abs(mean - previous).max() < 1e-9 * np.abs(mean).max():
            break
    return Alignment(previous, _fill_in(aligned, previous), tuple(poses))


def variance_share(shapes: np.ndarray, others: np.ndarray) -> float:
    """The Procrustes variance of `shapes` as a share of that of `others`, the same specimens' (count, n, d).

    Both are aligned together at unit centroid size. A point that either lacks counts for neither. It is
    NaN for fewer than three specimens.
    """
    placed = ~np.isnan(shapes[..., 0] + others[..., 0])
    specimens = placed.sum(axis=1) > 2
    points = placed[specimens].sum(axis=0) > 1
    if specimens.sum() < 3 or points.sum() < 3:
        return math.nan
    both = np.where(placed[..., None], [shapes, others], np.nan)[:, specimens][:, :, points]
    aligned = align(both.reshape(-1, *both.shape[2:])).aligned.reshape(both.shape)
    aligned -= aligned.mean(axis=2, keepdims=True)
    aligned /= np.linalg.norm(aligned, axis=(2, 3), keepdims=True)
    aligned[np.isnan(both)] = np.nan
    own, other = np.nanvar(aligned, axis=1).sum(axis=(1, 2))
    return float(own / other) if other > 1e-20 else math.nan


def _average_pose(poses: list[Pose]) -> Pose:
    factors = np.array([pose.factor for pose in poses if not pose.mirrored])
    direction = np.exp(1j * np.angle((factors / np.abs(factors)).sum() + 1e-3))
    return Pose(complex(_average_scale(poses) * direction))


def _average_pose_3d(poses: list[Pose3D]) -> Pose3D:
    total = sum((pose.rotation for pose in poses if not pose.mirrored), 1e-3 * np.eye(3))
    return Pose3D(nearest_rotation(total), _average_scale(poses), np.zeros(3))


def _average_scale(poses: list[Pose] | list[Pose3D]) -> float:
    return float(np.exp(np.mean([np.log(pose.scale) for pose in poses])))


def _fill_in(aligned: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Estimate each missing point as the mean shape's, plus its neighbours' offset from that shape."""
    for points in aligned:
        missing = np.isnan(points[:, 0])
        squared = np.square(mean[missing, None] - mean[~missing]).sum(axis=-1)
        nearness = 1 / (squared + 1e-6) ** 2
        departure = nearness @ (points - mean)[~missing] / nearness.sum(axis=1, keepdims=True)
        points[missing] = mean[missing] + departure
    return aligned
