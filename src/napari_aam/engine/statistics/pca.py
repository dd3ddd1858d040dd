"""Principal component analysis of few observations in many dimensions (paper, 2.2 and 2.3)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Components:
    """`scores` (observations, k) have unit variance; `variances` (k,) are the eigenvalues kept."""

    scores: np.ndarray
    variances: np.ndarray
    total_variance: float

    @property
    def shares(self) -> np.ndarray:
        return self.variances / (self.total_variance or 1.0)

    def modes(self, observations: np.ndarray) -> np.ndarray:
        """(k, ...): how anything measured on the same observations changes per standard deviation."""
        weights = (self.scores.T / len(self.scores)).astype(observations.dtype)
        return np.tensordot(weights, observations - observations.mean(axis=0), axes=1)


def principal_components(observations: np.ndarray, kept_variance: float) -> Components:
    """The fewest modes that explain `kept_variance` of (observations, dimensions).

    By the Eckart-Young theorem the small Gram matrix has the covariance matrix's eigenvalues.
    """
    count = len(observations)
    centred = observations - observations.mean(axis=0)
    variances, vectors = np.linalg.eigh((centred @ centred.T).astype(float) / count)
    variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1]
    rounding = 1e-7 * variances[0] + 1e-12 * float(np.square(observations[0]).sum())
    enough = np.searchsorted(np.cumsum(variances), kept_variance * variances.sum()) + 1
    kept = min(enough, int((variances > rounding).sum()))
    vectors = vectors[:, :kept]
    # Eigenvectors have no sign of their own; fixing one keeps scores the same on every machine.
    vectors = vectors * np.where((vectors**3).sum(axis=0) + 1e-6 * vectors[0] < 0, -1, 1)
    return Components(vectors * np.sqrt(count), variances[:kept], float(variances.sum()))


def combine_components(
    shape: Components, texture: Components, kept_variance: float
) -> tuple[Components, float]:
    """The components of shape and texture together, and the weight W_s that shape was given.

    Distances and intensities count alike when their variances are made equal.
    """
    both_vary = len(shape.variances) and len(texture.variances)
    weight = float(np.sqrt(texture.variances.sum() / shape.variances.sum())) if both_vary else 1.0
    scores = [weight * shape.scores * np.sqrt(shape.variances), texture.scores * np.sqrt(texture.variances)]
    return principal_components(np.hstack(scores), kept_variance), weight


def held_out_residuals(observations: np.ndarray) -> np.ndarray:
    """What is left of each observation after the best fit by the others' mean and modes."""
    centred = observations - observations.mean(axis=0)
    gram = (centred @ centred.T).astype(float)
    spread = np.trace(gram) / len(gram) + 1e-12
    # The large constant makes the weights sum to one; the ridge stands in for dropping weak modes.
    inverse = np.linalg.inv(gram + spread * (1e4 + 0.05 * np.eye(len(gram))))
    return (inverse / np.diag(inverse)[:, None]).astype(centred.dtype) @ centred


def held_out_correlation(observations: np.ndarray) -> float:
    """The median cosine between one of the observations and the mean of the others."""
    others = observations.sum(axis=0) - observations
    lengths = np.linalg.norm(observations, axis=1) * np.linalg.norm(others, axis=1)
    return float(np.median((observations * others).sum(axis=1) / (lengths + 1e-9)))
