"""Sets of rotations in space, as arrays (k, 3, 3). A mirrored one has determinant -1."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation


@cache
def even_rotations(count: int) -> np.ndarray:
    """Rotations spread evenly over all orientations: a super-Fibonacci spiral (Alexa, 2022)."""
    index = np.arange(count) + 0.5
    inner, outer = np.sqrt(index / count), np.sqrt(1 - index / count)
    alpha, beta = 2 * np.pi * index / np.sqrt(2), 2 * np.pi * index / 1.533751168755204
    parts = inner * np.sin(alpha), inner * np.cos(alpha), outer * np.sin(beta), outer * np.cos(beta)
    return Rotation.from_quat(np.column_stack(parts)).as_matrix()


def degrees_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(first, second): the angle that turns one into the other; 180 if only one is mirrored."""
    traces = first.reshape(-1, 9) @ second.reshape(-1, 9).T
    same_side = np.outer(np.linalg.det(first), np.linalg.det(second)) > 0
    return np.where(same_side, np.degrees(np.arccos(np.clip((traces - 1) / 2, -1, 1))), 180)


def random_turn(rng: np.random.Generator, degrees: float) -> np.ndarray:
    """A rotation by about so many degrees."""
    return Rotation.from_rotvec(rng.normal(0, degrees / np.sqrt(3), 3), degrees=True).as_matrix()
