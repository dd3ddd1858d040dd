"""A Gaussian shape prior that reaches beyond the examples' span: elastic freedom (paper, 5)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import diagonal

MOST_MODES = 128
TAPER = 0.25  # of the diagonal
KERNELS = ((1 / 4, 1.0), (1 / 16, 0.1))  # width over the diagonal, variance over the mean landmark's
GUESSED_SPREAD = 0.02  # of the diagonal: a landmark's deviation before any is seen
JITTER = 0.005  # each landmark's own freedom, in variance over the mean landmark's
TAPERED = 0.4  # the part of the examples' covariance that fades with distance


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each landmark's log-likelihood -x'Px/2 + x'pull, with P in `precision` (n, 2, 2)."""

    precision: np.ndarray
    pull: np.ndarray

    @classmethod
    def at(cls, points: np.ndarray, deviation: np.ndarray | float) -> "Evidence":
        """Each point within a round `deviation`. NaN points say nothing."""
        weights = np.where(np.isnan(points[:, 0]), 0, 1 / np.square(deviation))
        return cls(weights[:, None, None] * np.eye(2), weights[:, None] * np.nan_to_num(points))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.precision + other.precision, self.pull + other.pull)


@dataclass(frozen=True, eq=False)
class ElasticPrior:
    """A shape is `mean` (n, 2) + `basis` (n, 2, r) @ standard normal weights, plus a `jitter` variance.

    The first four columns of the basis leave the pose nearly free; the rest are in order of variance.
    """

    mean: np.ndarray
    basis: np.ndarray
    jitter: float

    def posterior(self, evidence: Evidence, modes: int | None = None) -> np.ndarray:
        """The most likely shape (n, 2), using only the first `modes` if given."""
        factor, target, precision, pull = self._system(evidence, modes)
        weights = lapack.dpotrs(factor, target)[0]
        smooth = (self.basis.reshape(self.mean.size, -1)[:, : len(weights)] @ weights).reshape(-1, 2)
        return self.mean + smooth + self.jitter * (pull - np.einsum("nij,nj->ni", precision, smooth))

    def deviations(self, evidence: Evidence) -> np.ndarray:
        """(n,): the root of each landmark's expected squared distance from the most likely shape."""
        whitened = self._whitened(evidence)
        return np.sqrt(np.square(whitened).sum(axis=0).reshape(-1, 2).sum(axis=1) + 2 * self.jitter)

    def widest_swings(self, evidence: Evidence, count: int) -> np.ndarray:
        """(count, n, 2): one standard deviation along each direction in which the posterior is loosest."""
        whitened = self._whitened(evidence)
        return (np.linalg.eigh(whitened @ whitened.T)[1][:, : -count - 1 : -1].T @ whitened).reshape(
            -1, *self.mean.shape
        )

    def _whitened(self, evidence: Evidence) -> np.ndarray:
        """W (r, 2n), with W'W the posterior covariance of the smooth part."""
        inverse = lapack.dtrtri(self._system(evidence, None)[0])[0]
        return inverse.T @ self.basis.reshape(self.mean.size, -1).T

    def _system(self, evidence: Evidence, modes: int | None) -> tuple[np.ndarray, ...]:
        """The upper Cholesky factor and right side of the weights' equations, and the softened evidence."""
        modes = min(modes or self.basis.shape[2], self.basis.shape[2])
        rows, target, precision, pull = _observations(
            self.mean, self.basis, modes, self.jitter, evidence.precision, evidence.pull
        )
        information = blas.dsyrk(1.0, rows.T, 1.0, np.eye(modes, order="F"), overwrite_c=True)
        return lapack.dpotrf(information, overwrite_a=True)[0], target, precision, pull


@kernel
def _observations(
    mean: np.ndarray, basis: np.ndarray, modes: int, jitter: float, precision: np.ndarray, pull: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The evidence on the smooth part's departure from the mean, which the jitter softens.

    It is given as rows A and a target b on the weights (log-likelihood -|Aw|²/2 + w'b), and per landmark.
    """
    rows, target, count = np.zeros((2 * len(mean), modes)), np.zeros(modes), 0
    soft, soft_pull = np.zeros_like(precision), np.zeros_like(pull)
    for i in range(len(mean)):
        a, b, c = precision[i, 0, 0], precision[i, 0, 1], precision[i, 1, 1]
        if a + c <= 0:
            continue
        y, x = pull[i, 0] - a * mean[i, 0] - b * mean[i, 1], pull[i, 1] - b * mean[i, 0] - c * mean[i, 1]
        area = a * c - b * b
        scale = 1 / (1 + jitter * (a + c) + jitter * jitter * area)
        y, x = scale * (y + jitter * (c * y - b * x)), scale * (x + jitter * (a * x - b * y))
        a, b, c = scale * (a + jitter * area), scale * b, scale * (c + jitter * area)
        soft[i, 0, 0], soft[i, 0, 1], soft[i, 1, 0], soft[i, 1, 1] = a, b, b, c
        soft_pull[i, 0], soft_pull[i, 1] = y, x
        root = np.sqrt(a + 1e-12 * c)
        mixed, rest = b / root, np.sqrt(max(c - (b / root) ** 2, 0.0))
        for k in range(modes):
            down, right = basis[i, 0, k], basis[i, 1, k]
            rows[count, k], rows[count + 1, k] = root * down + mixed * right, rest * right
            target[k] += y * down + x * right
        count += 2
    return rows[: max(count, 1)], target, soft, soft_pull


def learn_prior(mean: np.ndarray, aligned: np.ndarray) -> ElasticPrior:
    """The examples' covariance, part of it tapered with distance, plus smooth kernels over the mean shape."""
    count, size = len(aligned), diagonal(mean)
    departures = (aligned - mean).reshape(count, -1)
    variance = (np.square(departures).sum() / mean.size + (GUESSED_SPREAD * size) ** 2) / count
    squared = cdist(mean, mean, "sqeuclidean") / size**2
    taper = 1 - TAPERED + TAPERED * np.exp(-squared / (2 * TAPER**2))
    smooth = sum(share * np.exp(-squared / (2 * width**2)) for width, share in KERNELS)
    covariance = departures.T @ departures / max(count - 1, 1) * np.kron(taper, np.ones((2, 2)))
    covariance += variance * np.kron(smooth, np.eye(2))

    variances, vectors = _largest_modes(covariance)
    modes = vectors * np.sqrt(np.maximum(variances, 0))
    dropped = (np.trace(covariance) - variances.sum()) / mean.size
    shifts = np.broadcast_to(np.eye(2) * size, (len(mean), 2, 2))
    pose = 0.2 * np.concatenate([shifts, np.stack([mean, mean[:, ::-1] * (-1, 1)], axis=2)], axis=2)
    basis = np.concatenate([pose, modes.reshape(len(mean), 2, -1)], axis=2)
    return ElasticPrior(mean, np.ascontiguousarray(basis), float(JITTER * variance + max(dropped, 0)))


def _largest_modes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and vectors, largest first, by subspace iteration: many landmarks stay quick."""
    span = np.random.default_rng(0).standard_normal((len(covariance), min(len(covariance), MOST_MODES + 32)))
    for _ in range(2):
        span = linalg.qr(covariance @ span, mode="economic", check_finite=False)[0]
    variances, vectors = np.linalg.eigh(span.T @ covariance @ span)
    return variances[: -MOST_MODES - 1 : -1], span @ vectors[:, : -MOST_MODES - 1 : -1]
