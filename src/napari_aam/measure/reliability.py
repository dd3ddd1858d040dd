"""How well two raters' values of one measurement agree: Bland and Altman's limits, and the ICC."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_NORMAL_95 = 1.96  # standard deviations that hold 95% of normally distributed differences


@dataclass(frozen=True)
class Reliability:
    """`bias` is the mean of the second rater's values less the first's. What needs more objects is NaN.

    95% of the differences are expected between `lower_limit` and `upper_limit`. `icc` is the intraclass
    correlation for absolute agreement of single ratings, with its 95% confidence interval.
    """

    count: int
    mean: float
    bias: float
    lower_limit: float
    upper_limit: float
    icc: float
    icc_lower: float
    icc_upper: float


def reliability(first: ArrayLike, second: ArrayLike) -> Reliability:
    """Of the objects for which both have a value. There must be at least one."""
    ratings = np.column_stack([first, second]).astype(float)
    ratings = ratings[np.isfinite(ratings).all(axis=1)]
    differences = ratings[:, 1] - ratings[:, 0]
    bias = float(differences.mean())
    reach = _NORMAL_95 * float(differences.std(ddof=1)) if len(ratings) > 1 else math.nan
    return Reliability(len(ratings), float(ratings.mean()), bias, bias - reach, bias + reach, *icc(ratings))


def icc(ratings: np.ndarray) -> tuple[float, float, float]:
    """ICC(2,1) of Shrout and Fleiss for (objects, raters), and the ends of its 95% confidence interval."""
    from scipy.special import fdtri  # slow to import

    n, k = ratings.shape
    if n < 2 or np.ptp(ratings) <= 1e-9 * np.abs(ratings).max():
        return math.nan, math.nan, math.nan
    centred = ratings - ratings.mean()
    of_objects, of_raters = centred.mean(axis=1, keepdims=True), centred.mean(axis=0, keepdims=True)
    # The mean squares of a two-way analysis of variance.
    objects = k * np.sum(of_objects**2) / (n - 1)
    raters = n * np.sum(of_raters**2) / (k - 1)
    error = np.sum((centred - of_objects - of_raters) ** 2) / ((n - 1) * (k - 1))
    if raters + error <= 1e-12 * objects:
        return 1.0, 1.0, 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        value = (objects - error) / (objects + (k - 1) * error + k * (raters - error) / n)
        # Satterthwaite's degrees of freedom for the mixture of the raters' and the error's mean squares.
        a, b = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
        freedom = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
        low, high = fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)  # quantiles of F
        spread = k * raters + (k * n - k - n) * error
        lower = n * (objects - low * error) / (low * spread + n * objects)
        upper = n * (high * objects - error) / (spread + n * high * objects)
    return float(value), float(lower), float(upper)
