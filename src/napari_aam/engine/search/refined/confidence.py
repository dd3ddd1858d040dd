"""Whether a finished placement can be trusted, and how far each of its points may be off."""

import numpy as np
from scipy.special import expit

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.search.found import POOR_MATCH, Found
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.ranking import Ranking
from napari_aam.engine.search.refined.score import SCALE_PENALTY
from napari_aam.engine.search.validation import Validation

RIVAL = "Another placement fits about as well."
MIRROR_RIVAL = "It fits better mirrored, left for right, which no example was."
MIRRORED = "It was found mirrored, left for right, which no example was, and the match is weak."
LOST_PART = "The image does not support one part of the shape."
VAGUE = "The image supports this shape only weakly, so it may be far off."
UNRELIABLE = "The model fails on most of its own examples. Check their annotations."

# Each check is a logistic function, given as where it is a half and how wide its slope is.
LEAST_MATCH, FEW_LEAST_MATCH = 0.6, 0.25  # the second is taken off for one example, half of it for two
ABOVE_CLUTTER = 0.42  # the share of the way from clutter's match to 1 that an object must reach
# A match from which the usual side is kept, and a usual angle against one that is over 60 degrees away.
PLAUSIBLE_SIDE, PLAUSIBLE_ANGLE = 0.58, 0.85
BEATEN = 0.1  # of score: a usual angle that trails by more, despite the other's penalty, is not plausible
OUT_OF_PLACE = 0.25  # nor is a placement elsewhere, if its surroundings' cue trails by more
OBEDIENT = 0.1  # a constraint penalty under which a placement is where the user said
LEAST_MIRRORED = 0.7  # the match that a side which no example showed must reach
MATCH_WIDTH = 0.08
MARGIN, MARGIN_WIDTH = 0.06, 0.02  # of score, over a rival
RIVAL_DISTANCE = 0.03  # of the diagonal, from which two outlines are different answers
MIRROR_LEAD = 0.1  # of match, by which a mirror image that lost by its penalty must be better to be offered
LOST, LOST_WIDTH = 0.58, 0.1  # a part's support, over that of the weakest part in left-out examples
DOUBTFUL = 0.75  # the same, under which a point is marked
# Fitted to the failures on the open data sets: weights on the weakest part's support, on the match, and on
# the logarithm of the mean deviation over the diagonal, and the sum that they must reach.
FIRMNESS_WEIGHTS, LEAST_FIRMNESS, FIRMNESS_WIDTH = (3.0, 2.0, -0.25), 3.45, 0.4
ERROR_GROWTH = 2.0  # of the logarithm of a point's error, for each unit of support or match that it lacks
RADIUS90, FEW_RADIUS90 = 2.3, 1.25  # times the expected error; the second is divided among the examples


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
    looseness = np.log(deviations.mean() / diagonal(best.aligned))
    firmness = np.dot(FIRMNESS_WEIGHTS, (support.min(), match, looseness))
    rival_checks, alternative = _rivals(ranking, best, finalists[1:])
    checks = rival_checks | {
        POOR_MATCH: expit((match - _least_match(ranking, validation)) / MATCH_WIDTH),
        LOST_PART: expit((relative.min() - LOST) / LOST_WIDTH),
        VAGUE: expit((firmness - LEAST_FIRMNESS) / FIRMNESS_WIDTH),
    }
    if ranking.request.ranges.novelty(best.pose, ranking.request.settings)[0]:
        checks[MIRRORED] = expit((match - LEAST_MIRRORED) / MATCH_WIDTH)
    if validation and validation.is_unreliable:
        checks[UNRELIABLE] = 1 - validation.failed.mean()
    return Found(
        best.pose,
        aligned,
        {reason: float(value) for reason, value in checks.items()},
        uncertainty,
        (RADIUS90 + FEW_RADIUS90 / len(ranking.request.ranges.scales)) * uncertainty,
        tuple(np.flatnonzero(relative < DOUBTFUL).tolist()),
        alternative.points if alternative else None,
    )


def is_object(ranking: Ranking, placement: Placement, validation: Validation | None) -> bool:
    """Whether a search for all objects counts it. Among the many unusual sizes, one may match by chance."""
    size = ranking.request.ranges.novelty(placement.pose, ranking.request.settings)[2]
    return ranking.match(placement) - SCALE_PENALTY * size >= _least_match(ranking, validation)


def usual_first(
    ranking: Ranking, finalists: list[Placement], validation: Validation | None
) -> list[Placement]:
    """A side or an angle that no example showed never replaces a plausible usual one."""
    best = finalists[0]
    for each in ranking.more_usual(finalists):
        if each.pose.mirrored != best.pose.mirrored:
            plausible = ranking.match(each) >= max(PLAUSIBLE_SIDE, _least_match(ranking, validation))
        else:
            far = (each.pose.factor / best.pose.factor).real < 0.5
            beaten = ranking.score(each) < ranking.score(best) - BEATEN
            plausible = far and not beaten and ranking.match(each) >= PLAUSIBLE_ANGLE
        if ranking.is_elsewhere(each, best):
            plausible &= best.cues.get("surroundings", 0) - each.cues.get("surroundings", 0) < OUT_OF_PLACE
        if plausible and ranking.request.constraint_penalty(each.points[None])[0] < OBEDIENT:
            best = each
    return sorted(finalists, key=lambda each: each is not best)


def _least_match(ranking: Ranking, validation: Validation | None) -> float:
    clutter = min(validation.clutter, 1) if validation else 0
    usual = LEAST_MATCH - FEW_LEAST_MATCH / len(ranking.request.ranges.scales)
    return max(usual, clutter + ABOVE_CLUTTER * (1 - clutter))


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
