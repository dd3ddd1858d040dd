"""How far a fit in a volume can be trusted, judged against left-out examples and against chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.volume.volume_refinement import PosedShape

# A match is a score over the score expected of a right fit.
LEAST_MATCH = 0.55  # right fits seldom fall under it, and wrong ones seldom reach it
OVER_CHANCE = 1.3  # a convincing score is at least this many times what a scrambled example reached
WIDTH = 0.14  # of the confidence's logistic curve, in the logarithm of the match
OWN_SCORE = 0.85  # what detectors score on the one example that they were made from
LONE_SCORE = 0.38  # of that: expected by a model of one example, which has none to leave out
REGIONS = 8  # into which the points are grouped, so that one badly placed part shows
LONE_RADIUS = 4.0  # `radius90` over the posterior deviation, as left-out examples typically give it
FAILED = 0.1  # of the diagonal: a fit whose points have a larger mean error has failed


@dataclass(frozen=True, eq=False)
class VolumeCalibration:
    """What training saw of right and wrong fits.

    `expected` (levels,) are a right fit's scores, and `threshold` the match that just convinces. `regions`
    (points,) groups the points, and `region_shares` are each group's usual response over the whole shape's.
    `radius_factors` (points,) turn posterior deviations into `radius90`. `outside` is the largest share of
    an example's points beyond its volume, and `failed` the share of left-out examples that were not fitted.
    """

    expected: np.ndarray
    threshold: float
    regions: np.ndarray
    region_shares: np.ndarray
    radius_factors: np.ndarray
    outside: float
    failed: float

    def match(self, placement: PosedShape) -> float:
        """1 for a fit that scores as a right one is expected to, over the levels that it has been through."""
        return float(np.sum(placement.scores) / self.expected[: len(placement.scores)].sum())

    def confidence(self, placement: PosedShape) -> float:
        return against(self.match(placement), self.threshold)

    def convinces(self, placement: PosedShape) -> bool:
        return self.match(placement) >= self.threshold

    def weakest_region(self, placement: PosedShape) -> tuple[float, np.ndarray]:
        """The lowest response of a region over what is usual for it, and that region's points."""
        ratios = _region_shares(placement, self.regions) / self.region_shares.clip(1e-3)
        ratios[np.isnan(ratios) | (self.region_shares < 0.6)] = np.inf  # unseen, or never distinct
        return float(ratios.min()), np.flatnonzero(self.regions == ratios.argmin())

    def with_chance(self, scores: Sequence[float]) -> "VolumeCalibration":
        """Completed by the `scores` of the best fit to a volume that holds no object."""
        return replace(self, threshold=max(LEAST_MATCH, OVER_CHANCE * np.sum(scores) / self.expected.sum()))

    def radius90(self, placement: PosedShape, prior: ElasticPrior) -> np.ndarray:
        """(n,): the distance that holds the truth nine times in ten. It is larger for a poorer match."""
        growth = np.clip(self.match(placement), 0.3, 1.5) ** -1.5
        return self.radius_factors * growth * _deviations(placement, prior)


def against(value: float, threshold: float, width: float = WIDTH) -> float:
    """A confidence that is a half where `value` meets `threshold`, and rises with their ratio."""
    return float(expit(np.log(np.clip(value / threshold, 1e-6, 1e6)) / width))


def _deviations(placement: PosedShape, prior: ElasticPrior) -> np.ndarray:
    """(n,): the posterior's, in world units. Each point takes its evidence from its finest detector."""
    evidence = placement.responses[-1].evidence()
    for responses in placement.responses[-2::-1]:
        if len(responses.maps) > 2 * len(placement.responses[-1].maps):  # the last level of the surfaces
            evidence += responses.evidence()
            break
    return prior.deviations(evidence) * placement.pose.scale


def calibrate(
    fits: Sequence[PosedShape],
    truths: np.ndarray,
    outside: float,
    prior: ElasticPrior,
    trained_on: float,
    landmark_count: int,
) -> VolumeCalibration:
    """From the `fits` of left-out examples, each by a model of about `trained_on` others.

    A single example was fitted by its own model, so fixed expectations replace what it would show.
    """
    scores = np.median([fit.scores for fit in fits], axis=0).clip(0.03)
    # More examples make a less noisy mean patch, which scores higher: the Spearman-Brown formula.
    reliability, more = min(scores.mean() / OWN_SCORE, 1), len(fits) / trained_on
    centres = prior.mean[spread_out(prior.mean, 1e-9, min(REGIONS, len(prior.mean) // 4 + 1))]
    regions = KDTree(centres).query(prior.mean)[1]
    shares = np.ma.median(np.ma.masked_invalid([_region_shares(fit, regions) for fit in fits]), axis=0)
    errors = np.linalg.norm([fit.points for fit in fits] - truths, axis=2)
    ratios = errors / [_deviations(fit, prior) for fit in fits]
    factors = np.full(len(prior.mean), LONE_RADIUS)
    for kind in np.split(np.arange(len(factors)), [landmark_count]):  # landmarks and surfaces err differently
        if len(kind) and len(fits) > 1:
            factors[kind] = np.nanquantile(ratios[:, kind], 0.9)
    return VolumeCalibration(
        scores * more / (1 + (more - 1) * reliability) if len(fits) > 1 else LONE_SCORE * scores,
        LEAST_MATCH,
        regions,
        shares.filled(0),
        factors,
        outside,
        float(np.mean(np.nanmean(errors, axis=1) > FAILED * diagonal(prior.mean))),
    )


def _region_shares(placement: PosedShape, regions: np.ndarray) -> np.ndarray:
    """Each region's mean response over the whole shape's. NaN if it is mostly outside the volume."""
    total, weight, possible = np.zeros((3, regions.max() + 1))
    for cubes, values in zip(placement.responses, placement.values, strict=True):
        members, strength = regions[cubes.detectors.chosen], cubes.detectors.strength
        np.add.at(total, members, strength * cubes.visible * values)
        np.add.at(weight, members, strength * cubes.visible)
        np.add.at(possible, members, strength)
    means = total / np.where(weight > possible / 2, weight, np.nan)
    return means / max(total.sum() / max(weight.sum(), 1e-9), 1e-3)
