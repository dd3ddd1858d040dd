"""Local refinement in a volume: detector responses and the elastic prior, solved for the likeliest shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D, fit_pose_3d
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence
from napari_aam.engine.volume.point_detectors import PointDetectors, ResponseCubes
from napari_aam.engine.volume.resampling import VolumePyramid

ROUNDS = (4, 2, 2, 1)  # at most, from the coarsest level on; later levels take the last
SETTLED = 0.3  # steps: after a smaller root-mean-square move, a new look at the volume changes little
MODES = 1.5  # of the prior, for each step across the shape: coarse levels cannot see fine ones
PIN = 1e-5  # of the diagonal: a pinned point's deviation


@dataclass(frozen=True, eq=False)
class PosedShape:
    """A shape on its way through the search. Each level so far left a score, its maps and their values."""

    pose: Pose3D
    aligned: np.ndarray
    scores: tuple[float, ...] = ()
    responses: tuple[ResponseCubes, ...] = field(default=(), repr=False)
    values: tuple[np.ndarray, ...] = field(default=(), repr=False)

    @property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.aligned)


def refine(
    placement: PosedShape,
    level: PointDetectors,
    prior: ElasticPrior,
    pyramid: VolumePyramid,
    pins: Mapping[int, np.ndarray],
    rounds: int = 0,
) -> PosedShape:
    """The best shape nearby at one level."""
    points, size = placement.points, diagonal(prior.mean)
    modes = None if pins else prior.pose_modes + int(MODES * size / level.step)
    for _ in range(rounds or ROUNDS[min(len(placement.scores), len(ROUNDS) - 1)]):
        pose = fit_pose_3d(prior.mean, points, placement.pose.mirrored)
        responses = level.respond(pyramid, pose, pose.undo(points))
        evidence = responses.evidence()
        aligned = prior.posterior(evidence + pinned_evidence(pins, pose, prior) if pins else evidence, modes)
        points = pose.apply(aligned)
        if np.square(aligned - responses.seen_at).sum(axis=1).mean() < (SETTLED * level.step) ** 2:
            break
    values = responses.values(aligned)
    scores = (*placement.scores, responses.score(values))
    return PosedShape(pose, aligned, scores, (*placement.responses, responses), (*placement.values, values))


def pinned_evidence(pins: Mapping[int, np.ndarray], pose: Pose3D, prior: ElasticPrior) -> Evidence:
    places = np.full(prior.mean.shape, np.nan)
    places[list(pins)] = pose.undo(np.reshape(list(pins.values()), (-1, 3)))
    return Evidence.at(places, PIN * diagonal(prior.mean))
