"""Local refinement: detector responses and the elastic prior, solved for the most likely shape."""

from dataclasses import dataclass, field

import numpy as np

from napari_aam.engine.geometry.pose import Pose, fit_pose
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.refined.detectors import Detectors
from napari_aam.engine.search.refined.responses import Responses
from napari_aam.engine.search.request import Pins
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence

ROUNDS = (4, 3, 2, 2, 1)  # at most, from the coarsest level on; later levels take the last
SETTLED = 1.5  # canvas pixels: a smaller move needs no new look at the image
_PIN = 0.01  # pixels
MODES = 0.6  # of the prior, for each canvas pixel across the shape: coarse levels cannot see fine ones
COARSE_SHARPNESS = 18.0  # high, so that the coarse levels can pull a part a long way
FINE_LEVELS = 3


@dataclass(eq=False)
class Guess:
    """A shape on its way through the search, with its score at each stage so far."""

    pose: Pose
    aligned: np.ndarray
    finder_score: float = 0.0
    likeness: float = 0.0
    at_home: float = 0.0
    texture_error: float = np.inf  # measured for a winner
    level_scores: list[float] = field(default_factory=list)
    responses: Responses = field(init=False, repr=False)  # these two come with the first refinement
    evidence: Evidence = field(init=False, repr=False)

    @property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.aligned)

    def realign(self, mean: np.ndarray) -> None:
        points = self.points
        self.pose = fit_pose(mean, points, self.pose.mirrored)
        self.aligned = self.pose.undo(points)


@dataclass(frozen=True, eq=False)
class Refiner:
    """Detectors from coarse to fine. At the fine ones, `sharpness` weighs the image against the prior."""

    levels: tuple[Detectors, ...]
    sharpness: float

    def refine(
        self,
        guess: Guess,
        index: int,
        prior: ElasticPrior,
        pyramid: Pyramid,
        pins: Pins,
        robust: bool = False,
        rounds: int = 0,
    ) -> None:
        """Move `guess` to the best shape at one level, and note its score there."""
        level = self.levels[index]
        modes = 4 + int(MODES * level.across)
        fine = index >= len(self.levels) - FINE_LEVELS
        sharpness = self.sharpness if fine else COARSE_SHARPNESS
        for _ in range(rounds or ROUNDS[min(index, len(ROUNDS) - 1)]):
            guess.realign(prior.mean)
            responses = level.respond(pyramid, guess.pose, guess.aligned)
            evidence = responses.evidence(sharpness, robust and fine)
            if pins:
                evidence += pin_evidence(pins, guess.pose, len(prior.mean))
            guess.aligned = prior.posterior(evidence, modes)
            if np.abs(guess.aligned - responses.seen_at).max() < SETTLED * level.step:
                break
        guess.responses, guess.evidence = responses, evidence
        guess.level_scores.append(responses.score(guess.aligned))


def pin_evidence(pins: Pins, pose: Pose, count: int) -> Evidence:
    """A pinned point is one more observation, and a very sure one."""
    places = np.full((count, 2), np.nan)
    places[list(pins)] = pose.undo(np.array(list(pins.values())))
    return Evidence.at(places, _PIN)
