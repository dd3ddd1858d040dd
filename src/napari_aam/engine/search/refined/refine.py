"""Step 2, refine: every cue becomes evidence on the landmarks, and one solve gives the likeliest shape."""

from dataclasses import dataclass, replace

import numpy as np

from napari_aam.engine.geometry.pose import Pose, fit_pose
from napari_aam.engine.search.refined.deep_maps import DeepMaps
from napari_aam.engine.search.refined.edge_detectors import EdgeDetectors
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.responses import Responses
from napari_aam.engine.search.request import Request
from napari_aam.engine.statistics.elastic import Evidence

# A sharpness is the log-likelihood of a response of 1 over one of 0.
COARSE_SHARPNESS = 18.0  # high, so that the coarse levels can pull a part a long way
DEEP_SHARPNESS = 12.0
COARSE_LEVELS = 2  # that every proposal may reach; the rest are for finalists
FINE_LEVELS = 3  # the last ones, at which the cues are weighed as validation chose
ROUNDS = (4, 3, 2, 2, 1)  # solves at most, from the coarsest level on; later levels take the last
SETTLED = 1.5  # samples: a smaller move needs no new look at the image
MODES = 0.6  # of the prior, for each sample across the shape: coarse levels cannot see fine ones
CLOSE_WINDOWS = (1.5, 1.0, 0.7, 0.5, 0.35)  # tokens between the 9 x 9 samples of each solve on deep maps
WIDE_WINDOWS = (0.7, 0.5, 0.35)
DEEP_MODES = 48  # of the prior, in a solve on deep maps alone
_PIN = 0.01  # pixels


@dataclass(frozen=True)
class CueWeights:
    """At the fine levels: the edge detectors' `sharpness`, a factor on the insides' evidence, and the share
    of the level before that each `carries` on. Carrying steadies landmarks that are vague in fine detail.
    """

    sharpness: float
    outline: float
    carries: float


def refine_on_deep(
    request: Request, start: Placement, deep: DeepMaps, windows: tuple[float, ...]
) -> Placement:
    """Follow the deep maps alone, in a shrinking window. They reach much further than edges."""
    pose, aligned = start.pose, start.aligned
    for tokens in windows:
        pose, aligned = _realigned(request, pose, aligned)
        evidence = deep.respond(pose, aligned, tokens).evidence(DEEP_SHARPNESS)
        if len(deep.outlines):
            evidence += deep.outline_evidence(pose, aligned, 3 * tokens)
        aligned = request.prior.posterior(_with_pins(request, pose, evidence * start.suppleness), DEEP_MODES)
    return Placement(pose, aligned, deep, start.suppleness, cues=start.cues)


def refine_on_level(
    request: Request,
    start: Placement,
    levels: tuple[EdgeDetectors, ...],
    index: int,
    weights: CueWeights,
    rounds: int = 0,
) -> Placement:
    """The best shape at one level of edge detectors, with the placement's deep maps if it has any."""
    level, fine = levels[index], index >= len(levels) - FINE_LEVELS
    carried = (
        start.edge_evidence * weights.carries if fine and weights.carries and start.edge_evidence else None
    )
    pose, aligned, deep = start.pose, start.aligned, start.deep
    robust = fine and request.settings.norm == "lorentzian"
    for _ in range(min(rounds or ROUNDS[min(index, len(ROUNDS) - 1)], request.settings.iterations)):
        if carried is None:  # carried evidence holds in the old pose's frame
            pose, aligned = _realigned(request, pose, aligned)
        responses = level.respond(request.pyramid, pose, aligned)
        added = None if deep is None else DEEP_SHARPNESS * deep.alongside(pose, responses)
        evidence = responses.evidence(weights.sharpness if fine else COARSE_SHARPNESS, robust, added)
        evidence = edge_evidence = evidence if carried is None else evidence + carried
        if deep is not None and len(deep.outlines):
            evidence += deep.outline_evidence(pose, aligned, 1.0) * (weights.outline if fine else 1.0)
        evidence = _with_pins(request, pose, evidence * (start.suppleness if index < COARSE_LEVELS else 1.0))
        aligned = request.prior.posterior(evidence, request.prior.pose_modes + int(MODES * level.across))
        if has_settled(aligned, responses, level):
            break
    values = responses.values(aligned)
    return replace(
        start,
        pose=pose,
        aligned=aligned,
        level_scores=(*start.level_scores, responses.score(values)),
        supports=(*start.supports, (values * responses.weights)[level.nearest]),
        responses=responses,
        evidence=evidence,
        edge_evidence=edge_evidence,
    )


def has_settled(aligned: np.ndarray, responses: Responses, level: EdgeDetectors) -> bool:
    return bool(np.abs(aligned - responses.seen_at).max() < SETTLED * level.step)


def _realigned(request: Request, pose: Pose, aligned: np.ndarray) -> tuple[Pose, np.ndarray]:
    points = pose.apply(aligned)
    pose = fit_pose(request.prior.mean, points, pose.mirrored)
    return pose, pose.undo(points)


def _with_pins(request: Request, pose: Pose, evidence: Evidence) -> Evidence:
    """A pinned point is one more observation, and a very sure one."""
    if not request.pins:
        return evidence
    places = np.full(request.prior.mean.shape, np.nan)
    places[list(request.pins)] = pose.undo(np.array(list(request.pins.values())))
    return evidence + Evidence.at(places, _PIN)
