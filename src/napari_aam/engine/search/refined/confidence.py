"""Whether a finished placement can be trusted, and how far each of its points may be off."""

import numpy as np
from scipy.special import expit

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.search.found import POOR_MATCH, Found
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.ranking import Ranking
from napari_aam.engine.search.validation import Validation

RIVAL = "Another placement fits about as well."
MIRROR_RIVAL = "It fits better mirrored, left for right, which no example was."
LOST_PART = "The image does not support one part of the shape."
VAGUE = "The image fixes this shape only loosely, so it may be far off."
UNRELIABLE = "The model fails on most of its own examples. Check their annotations."

# Each check is a logistic function, given as where it is a half and how wide its slope is.
LEAST_MATCH, FEW_LEAST_MATCH = 0.6, 0.25  # the second is taken off for one example, half of it for two
ABOVE_CLUTTER = 0.42  # the share of the way from clutter's match to 1 that an object must reach
MATCH_WIDTH = 0.08
MARGIN, MARGIN_WIDTH = 0.03, 0.02  # of score, over a rival
RIVAL_DISTANCE = 0.03  # of the diagonal, from which two outlines are different answers
MIRROR_LEAD = 0.12  # of match, by which a mirror image that lost by its penalty must be better to be offered
LOST, LOST_WIDTH = 0.62, 0.1  # a part's support, over that of the weakest part in left-out examples
DOUBTFUL = 0.75  # the same, under which a point is marked
VAGUEST, VAGUE_WIDTH = 0.1, 0.5  # mean uncertainty over the diagonal, and the slope in its logarithm
ERROR_GROWTH = 2.0  # of the logarithm of a point's error, for each unit of support or match that it lacks
RADIUS90 = 2.0  # times the expected error


def judge(
    ranking: Ranking, finalists: list[Placement], aligned: np.ndarray, validation: Validation | None
) -> Found:
    """The first of the `finalists`, whose points have since moved to `aligned`, against the others."""
    best, learned = finalists[0], ranking.learned
    assert best.evidence is not None
    support, match = learned.part_support(best), ranking.match(best)
    deviations = ranking.request.prior.deviations(best.evidence) * learned.calibration.error_ratios
    uncertainty = (
        best.pose.scale * deviations * np.exp(ERROR_GROWTH * (1 - (support + match).clip(0, 2.2) / 2))
    )
    relative = support / max(float(np.median(support)), 0.1) / learned.calibration.evenness
    rival_checks, alternative = _rivals(ranking, best, finalists[1:])
    checks = rival_checks | {
        POOR_MATCH: match_confidence(ranking, best, validation),
        LOST_PART: expit((relative.min() - LOST) / LOST_WIDTH),
        VAGUE: expit(np.log(VAGUEST * diagonal(best.points) / uncertainty.mean()) / VAGUE_WIDTH),
    }
    if validation and validation.is_unreliable:
        checks[UNRELIABLE] = 1 - validation.failed.mean()
    return Found(
        best.pose,
        aligned,
        {reason: float(value) for reason, value in checks.items()},
        uncertainty,
        RADIUS90 * uncertainty,
        tuple(np.flatnonzero(relative < DOUBTFUL).tolist()),
        alternative.points if alternative else None,
    )


def match_confidence(ranking: Ranking, placement: Placement, validation: Validation | None) -> float:
    """That there is an object here at all."""
    least = LEAST_MATCH - FEW_LEAST_MATCH / len(ranking.request.ranges.scales)
    if validation:
        least = max(least, validation.clutter + ABOVE_CLUTTER * (1 - min(validation.clutter, 1)))
    return float(expit((ranking.match(placement) - least) / MATCH_WIDTH))


def _rivals(
    ranking: Ranking, best: Placement, others: list[Placement]
) -> tuple[dict[str, float], Placement | None]:
    """The check against the strongest rival, and that rival if it is close enough to offer."""
    doubts = []
    for other in others:
        if ranking.distances(best, other).mean() > RIVAL_DISTANCE:
            doubts.append(
                (expit((ranking.score(best) - ranking.score(other) - MARGIN) / MARGIN_WIDTH), RIVAL, other)
            )
        if other.pose.mirrored != best.pose.mirrored:
            lead = ranking.match(other) - ranking.match(best)
            doubts.append((expit((MIRROR_LEAD - lead) / MARGIN_WIDTH), MIRROR_RIVAL, other))
    if not doubts:
        return {}, None
    confidence, reason, rival = min(doubts, key=lambda doubt: doubt[0])
    return {reason: confidence}, rival if confidence < 0.5 else None
