"""A Gaussian shape prior that reaches beyond the examples' span: elastic freedom (paper, 5).

Shapes are (n, d) arrays of n landmarks, in any dimension d.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.spline import spread_out

# Lengths are shares of the mean shape's diagonal. Variances are shares of the average landmark's.
MOST_MODES = 128  # a solve costs their square, and further ones are finer than the detectors can see
MOST_EXACT, ANCHORS = 700, 300  # landmarks: past the first, the covariance is interpolated from the second
TAPERED_SHARE = 0.4  # of the examples' covariance fades with distance: few examples link far parts by chance
TAPER_WIDTH = 0.25  # length over which it fades
SMOOTH_KERNELS = ((1 / 4, 1.0), (1 / 16, 0.1))  # (length, variance): bends and bumps that no example showed
ASSUMED_DEVIATION = {2: 0.02, 3: 0.03}  # length, by dimension: an added example, so that even one deforms
JITTER = 0.005  # variance of each landmark by itself, so that it can follow a sharp corner or a pin
POSE_DEVIATION = 0.2  # length, relative scale or radians: wide enough to leave the pose to the evidence


@dataclass(frozen=True, eq=False)
class Evidence:
    """A Gaussian observation of each landmark, in information form, so that cues add up.

    `precision` (n, d, d) is the inverse covariance, and may be singular: an edge fixes a landmark only
    across itself. `information` (n, d) is the precision times the observed position.
    """

    precision: np.ndarray
    information: np.ndarray

    @classmethod
    def at(cls, points: np.ndarray, deviation: np.ndarray | float) -> "Evidence":
        """Each point observed with this standard deviation in every direction. NaN points are unobserved."""
        weights = np.where(np.isnan(points[:, 0]), 0, 1 / np.square(deviation))
        return cls(weights[:, None, None] * np.eye(points.shape[1]), weights[:, None] * np.nan_to_num(points))

    @classmethod
    def around(cls, points: np.ndarray, precision: np.ndarray) -> "Evidence":
        """Each of `points` (n, d) observed with its own `precision` (n, d, d)."""
        return cls(precision, np.einsum("nij,nj->ni", precision, points))

    def __mul__(self, weight: float) -> "Evidence":
        return Evidence(weight * self.precision, weight * self.information)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.precision + other.precision, self.information + other.information)


@dataclass(frozen=True, eq=False)
class ElasticPrior:
    """A shape is `mean` (n, d) + `basis` (n, d, r) @ standard normal weights + noise of variance `jitter`.

    The first `pose_modes` columns of the basis shift, scale and turn. The rest deform, largest first.
    """

    mean: np.ndarray
    basis: np.ndarray
    jitter: float

    @property
    def pose_modes(self) -> int:
        """4 in two dimensions, and 7 in three."""
        dimensions = self.mean.shape[1]
        return dimensions * (dimensions + 1) // 2 + 1

    def posterior(self, evidence: Evidence, modes: int | None = None) -> np.ndarray:
        """The most likely shape (n, d), using only the first `modes` if given."""
        factor, target, precision, information = self._system(evidence, modes)
        weights = lapack.dpotrs(factor, target)[0]
        return self.mean + _departures(self.basis, weights, self.jitter, precision, information)

    def deviations(self, evidence: Evidence) -> np.ndarray:
        """(n,): the root of each landmark's expected squared distance from the most likely shape."""
        variances = np.square(self._covariance_root(evidence)).sum(axis=0).reshape(self.mean.shape)
        return np.sqrt((variances + self.jitter).sum(axis=1))

    def posterior_modes(self, evidence: Evidence, count: int) -> np.ndarray:
        """(count, n, d): one standard deviation along each of the posterior's largest principal axes."""
        root = self._covariance_root(evidence)
        return (np.linalg.eigh(root @ root.T)[1][:, : -count - 1 : -1].T @ root).reshape(-1, *self.mean.shape)

    def _covariance_root(self, evidence: Evidence) -> np.ndarray:
        """W (r, nd), with W'W the posterior covariance of the shape without its jitter."""
        inverse = lapack.dtrtri(self._system(evidence, None)[0])[0]
        return inverse.T @ self.basis.reshape(self.mean.size, -1).T

    def _system(self, evidence: Evidence, modes: int | None) -> tuple[np.ndarray, ...]:
        """The weights' normal equations (upper Cholesky factor, right side), then `_marginalize`'s result."""
        modes = min(modes or self.basis.shape[2], self.basis.shape[2])
        precision, information = _marginalize(
            self.mean, self.jitter, evidence.precision, evidence.information
        )
        rows, target = _design_matrix(self.basis, modes, precision, information)
        normal = blas.dsyrk(1.0, rows.T)
        normal.flat[:: modes + 1] += 1
        return lapack.dpotrf(normal, overwrite_a=True)[0], target, precision, information


@kernel
def _marginalize(
    mean: np.ndarray, jitter: float, precision: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence on each landmark's departure from the mean, with its jitter integrated out.

    That is (I + jitter P)^-1 times P and times the centred information, by Gauss-Jordan elimination.
    """
    count, d = mean.shape
    new_precision, new_information, system = precision.copy(), information.copy(), np.empty((d, d))
    for i in range(count):
        for a in range(d):
            for b in range(d):
                system[a, b] = jitter * precision[i, a, b] + (a == b)
                new_information[i, a] -= precision[i, a, b] * mean[i, b]
        for pivot in range(d):
            for a in range(d):
                ratio = (system[a, pivot] - (a == pivot)) / system[pivot, pivot]
                new_information[i, a] -= ratio * new_information[i, pivot]
                for b in range(d):
                    new_precision[i, a, b] -= ratio * new_precision[i, pivot, b]
                    system[a, b] -= ratio * system[pivot, b]
    return new_precision, new_information


@kernel
def _design_matrix(
    basis: np.ndarray, modes: int, precision: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows A and a vector b such that the log-likelihood of the weights w is -|Aw|²/2 + w'b.

    Each landmark gives a row for each column of its precision's Cholesky factor that is not zero.
    """
    count, d = information.shape
    rows, target, used, rest = np.zeros((d * count, modes)), np.zeros(modes), 0, np.empty((d, d))
    for i in range(count):
        trace = 0.0
        for a in range(d):
            trace += precision[i, a, a]
            for b in range(d):
                rest[a, b] = precision[i, a, b]
        if trace <= 0:
            continue
        for a in range(d):
            weight = information[i, a]
            for k in range(modes):
                target[k] += weight * basis[i, a, k]
            if rest[a, a] <= 1e-14 * trace:
                continue
            for b in range(a, d):
                weight = rest[a, b] / np.sqrt(rest[a, a])
                for k in range(modes):
                    rows[used, k] += weight * basis[i, b, k]
            for b in range(a + 1, d):
                for c in range(b, d):
                    rest[b, c] -= rest[a, b] * rest[a, c] / rest[a, a]
            used += 1
    return rows[: max(used, 1)], target


@kernel
def _departures(
    basis: np.ndarray, weights: np.ndarray, jitter: float, precision: np.ndarray, information: np.ndarray
) -> np.ndarray:
    """(n, d): the first modes times their `weights`, plus the likeliest jitter of each landmark."""
    count, d = information.shape
    departures, smooth = np.empty((count, d)), np.empty(d)
    for i in range(count):
        for a in range(d):
            total = 0.0
            for k in range(len(weights)):
                total += basis[i, a, k] * weights[k]
            smooth[a] = total
        for a in range(d):
            departures[i, a] = smooth[a] + jitter * information[i, a]
            for b in range(d):
                departures[i, a] -= jitter * precision[i, a, b] * smooth[b]
    return departures


def learn_prior(mean: np.ndarray, aligned: np.ndarray) -> ElasticPrior:
    """The covariance of `aligned` (examples, n, d), partly tapered with distance, plus smooth kernels."""
    count, size, dimensions = len(aligned), diagonal(mean), mean.shape[1]
    departures = aligned - mean
    variance = (np.square(departures).sum() / mean.size + (ASSUMED_DEVIATION[dimensions] * size) ** 2) / count
    anchors = np.arange(len(mean)) if len(mean) <= MOST_EXACT else spread_out(mean, size / 1000, ANCHORS)
    departures = departures / np.sqrt(max(count - 1, 1))
    covariance = _covariance(mean, departures, variance, anchors)
    if len(anchors) == len(mean):
        variances, vectors = _largest_modes(lambda span: covariance @ span, mean.size)
    else:  # Nyström's approximation, whose cost grows only in step with the landmarks
        among = covariance.reshape(*mean.shape, -1)[anchors].reshape(-1, covariance.shape[1])
        factor = linalg.cho_factor(among + 1e-6 * variance * np.eye(len(among)))
        variances, vectors = _largest_modes(
            lambda span: covariance @ linalg.cho_solve(factor, covariance.T @ span), mean.size
        )
    modes = (vectors * np.sqrt(np.maximum(variances, 0))).reshape(*mean.shape, -1)
    total = np.square(departures).sum() + variance * sum(share for _, share in SMOOTH_KERNELS) * mean.size
    dropped = (total - variances.sum()) / mean.size
    basis = np.concatenate([POSE_DEVIATION * _pose_basis(mean, size), modes], axis=2)
    return ElasticPrior(mean, np.ascontiguousarray(basis), float(JITTER * variance + max(dropped, 0)))


def _covariance(mean: np.ndarray, departures: np.ndarray, variance: float, anchors: np.ndarray) -> np.ndarray:
    """(nd, md): between all n landmarks and m `anchors`. `departures` (examples, n, d) are scaled for it."""
    squared = cdist(mean, mean[anchors], "sqeuclidean") / diagonal(mean) ** 2
    taper = 1 - TAPERED_SHARE + TAPERED_SHARE * np.exp(-squared / (2 * TAPER_WIDTH**2))
    smooth = sum(share * np.exp(-squared / (2 * width**2)) for width, share in SMOOTH_KERNELS)
    covariance = np.tensordot(departures, departures[:, anchors], (0, 0))
    covariance *= taper[:, None, :, None]
    for axis in range(mean.shape[1]):
        covariance[:, axis, :, axis] += variance * smooth
    return covariance.reshape(mean.size, -1)


def _pose_basis(mean: np.ndarray, size: float) -> np.ndarray:
    """(n, d, pose modes): a shift by `size` along each axis, a scaling, and a small turn in each plane."""
    axes = np.eye(mean.shape[1])
    shifts = [np.broadcast_to(size * axis, mean.shape) for axis in axes]
    turns = [
        mean @ (np.outer(first, second) - np.outer(second, first)) for first, second in combinations(axes, 2)
    ]
    return np.stack([*shifts, mean, *turns], axis=2)


def _largest_modes(times: Callable[[np.ndarray], np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    """A covariance's eigenvalues and vectors, largest first, by subspace iteration. `times` applies it."""
    span = np.random.default_rng(0).standard_normal((size, min(size, MOST_MODES + 32)))
    for _ in range(2):
        span = linalg.qr(times(span), mode="economic", check_finite=False)[0]
    variances, vectors = np.linalg.eigh(span.T @ times(span))
    return variances[: -MOST_MODES - 1 : -1], span @ vectors[:, : -MOST_MODES - 1 : -1]
