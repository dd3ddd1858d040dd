"""The default method, from training to a finished fit."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.appearance.weighting import PaintedWeights
from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.fine_tune import fine_tune
from napari_aam.engine.search.refined.contest import REVIEW, Contest
from napari_aam.engine.search.refined.detectors import DetectorTraining, level_steps
from napari_aam.engine.search.refined.every_object import find_every
from napari_aam.engine.search.refined.feature_aam import FeatureAAM, learn_feature_aam
from napari_aam.engine.search.refined.landscape import Landscape, learn_landscape
from napari_aam.engine.search.refined.one_object import despite_glare, find_one
from napari_aam.engine.search.refined.pattern import EdgePattern, learn_pattern
from napari_aam.engine.search.refined.refinement import Guess, Refiner
from napari_aam.engine.search.refined.sliding_points import respaced
from napari_aam.engine.search.refined.surroundings import Surroundings, learn_surroundings
from napari_aam.engine.search.refined.validation import MOST_LEFT_OUT, Calibration, validate
from napari_aam.engine.search.request import Found, Request
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.training_set import TrainingSet

AAM_ACROSS = 40  # canvas pixels over the shape's extent


@dataclass(frozen=True, eq=False)
class RefinedSearcher:
    pattern: EdgePattern
    landscape: Landscape
    surroundings: Surroundings
    aam: FeatureAAM
    refiner: Refiner
    calibration: Calibration

    def find(self, request: Request) -> Found:
        contest = self._contest(request)
        return self._finish(contest, find_one(contest, self.pattern, self.landscape))

    def find_all(self, request: Request) -> list[Found]:
        contest = self._contest(request)
        return [self._finish(contest, winner) for winner in find_every(contest, self.pattern)]

    def fit(self, request: Request, pose: Pose, aligned: np.ndarray) -> Found:
        """Search from a given shape, both as it is and after the feature AAM, which reaches further."""
        contest = self._contest(request)
        best = despite_glare(
            contest, lambda each: each.run([Guess(pose, aligned), Guess(pose, aligned)], coarse=1)
        )
        return self._finish(contest, best)

    def settle(self, request: Request, pose: Pose, aligned: np.ndarray, moved: float) -> np.ndarray:
        """The points after one look at each level that a move of this many mean-shape pixels calls for."""
        guess = Guess(pose, aligned)
        levels = self.refiner.levels
        first = min(sum(level.step > moved / 3 for level in levels), len(levels) - 1)
        for index in np.unique(np.linspace(first, len(levels) - 1, 3).round().astype(int)):
            self.refiner.refine(guess, index, request.prior, request.pyramid, request.pins, rounds=1)
        return guess.pose.apply(respaced(guess, request, levels[-1].step))

    def coarsest_step(self, appearance: CombinedModel) -> float:
        return self.aam.step

    def first_step(self, request: Request, pose: Pose, aligned: np.ndarray) -> np.ndarray:
        """The points after one step of the feature AAM."""
        pose, aligned = self.aam.update(
            self.aam.see(request.pyramid, pose, aligned), request.prior, pose, aligned, False
        )
        return pose.apply(aligned)

    def _contest(self, request: Request) -> Contest:
        return Contest(self.surroundings, self.aam, self.refiner, self.calibration, request)

    def _finish(self, contest: Contest, guess: Guess) -> Found:
        request = contest.request
        if request.settings.fine_tune:
            self._fine_tune(request, guess, request.settings.fine_tune)
        aligned = respaced(guess, request, self.refiner.levels[-1].step)
        uncertainty = (
            request.prior.deviations(guess.evidence) * self.calibration.overconfidence * guess.pose.scale
        )
        odds = (max(contest.conviction(guess), 0.0) / REVIEW) ** 4
        return Found(guess.pose, aligned, odds / (1 + odds), uncertainty)

    def _fine_tune(self, request: Request, guess: Guess, method: str) -> None:
        """Optimise the finest responses, not their Gaussian summary, along the loosest directions."""
        responses, prior, start = guess.responses, request.prior, guess.aligned
        swings = prior.posterior_modes(guess.evidence, 12)
        # Halved, since the start has already followed these responses once.
        sharpness = self.refiner.sharpness / 2 * responses.strength * responses.weights

        def cost(changes: np.ndarray) -> np.ndarray:
            shapes = start + np.tensordot(changes, swings, 1)
            misfit = [sharpness @ (1.5 - responses.values(shape)) for shape in shapes]
            return np.array(misfit) + np.square(changes).sum(axis=1) / 2

        def show(change: np.ndarray) -> None:
            request.show("Fine-tuning", guess.pose.apply(start + np.tensordot(change, swings, 1)))

        best = fine_tune(cost, len(swings), method, request.settings.seed, show)
        guess.aligned = start + np.tensordot(best, swings, 1)


def train_refined(
    examples: TrainingSet,
    mesh: Mesh,
    prior: ElasticPrior,
    settings: TrainSettings,
    painted: PaintedWeights | None,
    progress: Progress,
) -> RefinedSearcher:
    pattern = learn_pattern(examples, painted)
    by_variance = settings.weighting == "variance"
    aam = learn_feature_aam(examples, mesh, prior, extent(prior.mean) / AAM_ACROSS, by_variance, painted)
    left_out, levels = examples.spread(MOST_LEFT_OUT), []
    for index, step in enumerate(wanted := level_steps(prior.mean)):
        progress(index, len(wanted), "Learning the landmarks")
        levels.append(DetectorTraining(examples, float(step), painted, left_out))
    sharpness, calibration = validate(examples, levels, left_out, progress)
    return RefinedSearcher(
        pattern,
        learn_landscape(examples, pattern.lead),
        learn_surroundings(examples),
        aam,
        Refiner(tuple(level.detectors() for level in levels), sharpness),
        calibration,
    )
