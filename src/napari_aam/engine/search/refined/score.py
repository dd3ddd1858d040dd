"""Step 3, score: one number for how well a placement matches, less penalties for being unlikely."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.search.refined.edge_detectors import level_steps
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.request import Request

# Each cue's weight in the match, against 1 for the edge detectors: the correlation with the edge pattern,
# and the deep detectors' mean response in the wide and in the close view.
CUES = {"pattern": 0.45, "wide": 0.5, "close": 1.5}
# One example's own variation over what all share: at the coarsest and the finest level, and for each cue.
LEVEL_NOISE, CUE_NOISE = (1.0, 3.0), (0.7, 1.0, 1.0)
ERROR_RATIO = 2.0  # of a landmark's true error to its posterior deviation, before any is measured
EVENNESS = 0.4  # likewise

# Penalties, in units of the match. The first three are for what no example showed.
MIRROR_PENALTY = 0.25  # high, since a nearly symmetric object often fits its mirror image a little better
ANGLE_PENALTY, SCALE_PENALTY = 0.06, 0.1
POSITION_PENALTY = 0.1  # low, so that it only breaks ties
PART_PENALTY = 0.2  # for a part without any support
OVERLAP_PENALTY = 0.5  # for paths that miss their insides' maps altogether
SURROUNDINGS_BONUS = 0.8  # for surroundings exactly like those of examples that all agree
PLAUSIBLE = (0.55, 0.85)  # the matches between which that bonus sets in


@dataclass(frozen=True, eq=False)
class Calibration:
    """What left-out examples reached: a placement's `level_scores`, and its `cues` in the order of CUES.

    `supports` (n,) is each landmark's own response, and `error_ratios` (n,) its true error over its
    posterior deviation. `evenness` is the weakest part's support over the median part's, taken low.
    """

    level_scores: np.ndarray
    cues: np.ndarray
    supports: np.ndarray
    error_ratios: np.ndarray
    evenness: float


def default_calibration(count: int, mean: np.ndarray) -> Calibration:
    """What a model of `count` examples typically reaches, for when none can be left out."""
    levels = count / (count + np.geomspace(*LEVEL_NOISE, len(level_steps(mean))))
    cues = count / (count + np.array(CUE_NOISE))
    return Calibration(
        levels, cues, np.full(len(mean), levels.mean()), np.full(len(mean), ERROR_RATIO), EVENNESS
    )


def match(placement: Placement, calibration: Calibration) -> float:
    """The weighted mean of the cues seen so far: about 1 for a fit like the examples', 0 for nothing."""
    levels = placement.level_scores
    total, weights = sum(levels) / calibration.level_scores[: len(levels)].sum(), 1.0
    for (name, weight), expected in zip(CUES.items(), calibration.cues, strict=True):
        if name in placement.cues:
            total, weights = total + weight * placement.cues[name] / expected, weights + weight
    return float(total / weights)


def pose_penalty(placement: Placement, request: Request) -> float:
    side, angle, size = request.ranges.novelty(placement.pose, request.settings)
    return MIRROR_PENALTY * side + ANGLE_PENALTY * angle + SCALE_PENALTY * size


def overlap_penalty(placement: Placement) -> float:
    return OVERLAP_PENALTY * (1 - placement.cues.get("overlap", 1))


def score(placement: Placement, request: Request, calibration: Calibration) -> float:
    """What placements are ranked by."""
    penalty = (
        pose_penalty(placement, request)
        + POSITION_PENALTY * request.position_penalty(np.array(placement.pose.centre))
        + request.constraint_penalty(placement.points[None])[0]
        + PART_PENALTY * (1 - min(placement.cues.get("weakest", 1), 1))
        + overlap_penalty(placement)
    )
    value = match(placement, calibration)
    # Surroundings only choose among plausible placements: the object may have left its usual place.
    plausible = min(max((value - PLAUSIBLE[0]) / (PLAUSIBLE[1] - PLAUSIBLE[0]), 0), 1)
    return value + SURROUNDINGS_BONUS * plausible * placement.cues.get("surroundings", 0) - float(penalty)
