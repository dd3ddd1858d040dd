"""A smoothing thin-plate spline: a warp of the mean shape that needs no mesh and reaches past its edge."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from napari_aam.engine.geometry.distances import diagonal

MOST_CENTRES = 48  # control points: enough to bend each finger of a hand, and every warp pays for each
STIFFNESS = 1e-4  # weight of the bending energy, on a shape of unit diagonal: smooths clicking noise only


class Spline:
    """Displacing the landmarks by `moves` (n, 2) displaces `places` by `basis(places) @ weights @ moves`."""

    def __init__(self, mean: np.ndarray) -> None:
        self._size = diagonal(mean)
        self._centres = mean[spread_out(mean, self._size / 100, MOST_CENTRES)] / self._size
        affine = np.column_stack([np.ones(len(self._centres)), self._centres])
        self._bending_only = np.linalg.svd(affine)[0][:, 3:]
        at_landmarks = self.basis(mean)
        # The small cost on stretch and shear keeps a straight line of points solvable.
        penalty = np.diag([0, 1e-5, 1e-5] + [1e-12] * self._bending_only.shape[1])
        penalty[3:, 3:] += STIFFNESS * self._bending_only.T @ self._radial(self._centres)
        self.weights = np.linalg.solve(at_landmarks.T @ at_landmarks + len(mean) * penalty, at_landmarks.T)

    def basis(self, places: np.ndarray) -> np.ndarray:
        scaled = places / self._size
        return np.column_stack([np.ones(len(places)), scaled, self._radial(scaled)])

    def _radial(self, scaled: np.ndarray) -> np.ndarray:
        squared = cdist(scaled, self._centres, "sqeuclidean")
        return 0.5 * xlogy(squared, squared) @ self._bending_only


def spread_out(points: np.ndarray, gap: float, most: int) -> np.ndarray:
    """Sorted indices of at most `most` points that are at least `gap` apart, by farthest-point sampling."""
    chosen = [0]
    distances = cdist(points[:1], points)[0]
    while len(chosen) < most and distances.max() >= gap:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, cdist(points[chosen[-1:]], points)[0])
    return np.sort(chosen)
