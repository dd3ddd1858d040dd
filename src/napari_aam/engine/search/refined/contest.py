"""Candidates go through the stages together, and the weaker ones drop out at each."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.search.refined.feature_aam import FeatureAAM
from napari_aam.engine.search.refined.refinement import Guess, Refiner
from napari_aam.engine.search.refined.surroundings import Surroundings
from napari_aam.engine.search.refined.validation import Calibration
from napari_aam.engine.search.request import Request, apart
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence

AAM_ITERATIONS = 3
FINDER_WEIGHT, AAM_WEIGHT, PLACE_WEIGHT = 0.5, 1.5, 0.3  # against the detectors' mean score
SURROUNDINGS_WEIGHT = 1.5
LANDSCAPE_SHARE = 2.0  # against the near surroundings
LEADS = (0.4, 0.2, 0.12, 0.06, 0.0)  # how far behind a candidate may be, after the AAM and after each level
RETRY_LEVEL = 2
LOST = 0.5  # of the median response
LOOSENED = 4  # canvas pixels around lost landmarks
SWING = 1.2  # standard deviations
SAME_TURN = 0.6  # radians
REVIEW = 0.45  # the conviction at which confidence is a half
GOOD_LIKENESS = 0.75
CLOSE_TEXTURE = 0.28  # of the variance left unexplained: clutter does not get below this


@dataclass(frozen=True, eq=False)
class Contest:
    surroundings: Surroundings
    aam: FeatureAAM
    refiner: Refiner
    calibration: Calibration
    request: Request

    @property
    def prior(self) -> ElasticPrior:
        return self.request.prior

    def challenge(self, guesses: list[Guess], floors: np.ndarray | float) -> Guess | None:
        """The winner, unless at some level even the best guess has a quality under that level's floor."""
        winner = self.run(guesses, floors) if guesses else None
        return winner if winner and np.isfinite(winner.texture_error) else None

    def run(
        self, guesses: list[Guess], floors: np.ndarray | float = -np.inf, coarse: int | None = None
    ) -> Guess:
        """The winner, fully refined unless it fell under the `floors`.

        Only the first `coarse` guesses go through the feature AAM; the others are only scored by it.
        """
        self.request.keep_alive()
        for number, guess in enumerate(guesses):
            self._fit_aam(guess, AAM_ITERATIONS if coarse is None or number < coarse else 0)
        self._look_around(guesses)
        most = (len(guesses) + 1) // 2 + 1
        guesses = self._survivors(guesses, "Feature AAM", self.aam.step, LEADS[0], most)
        for index, level in enumerate(self.refiner.levels):
            for guess in guesses:
                self._refine(guess, index)
            if max(map(self.quality, guesses)) < np.broadcast_to(floors, len(self.refiner.levels))[index]:
                return guesses[0]
            if index == RETRY_LEVEL:
                guesses += self._retries(max(guesses, key=self.worth))
            most = (most + 1) // 2 + 1
            lead = LEADS[min(index + 1, len(LEADS) - 1)]
            guesses = self._survivors(guesses, f"Local refinement, level {index + 1}", level.step, lead, most)
        winner, appearance = guesses[0], self.request.appearance
        self._fit_aam(winner, 0)
        seen = appearance.observe(self.request.pyramid, winner.pose, winner.aligned)[0]
        residual = seen - appearance.levels[0].synthesize(appearance.project(winner.aligned, seen))
        winner.texture_error = float(appearance.levels[0].weights @ np.square(residual))
        return winner

    def qualities(self, guess: Guess) -> np.ndarray:
        """The detectors' score up to each level so far, over what left-out examples reached."""
        return np.cumsum(guess.level_scores) / np.cumsum(self.calibration.expected[: len(guess.level_scores)])

    def quality(self, guess: Guess) -> float:
        return float(self.qualities(guess)[-1])

    def conviction(self, winner: Guess) -> float:
        """About 1 for a good fit, and near 0 for clutter.

        The detectors of a plain outline are content with any blob, so the features as a whole count
        too, and the intensities. Among the many poses of an unusual size, one may fit by chance.
        """
        request, error = self.request, winner.texture_error
        low, high = request.ranges.scale_limits(request.settings)
        return (
            min(self.quality(winner), 1.0)
            + 2 * min(self._extra_likeness(winner), 0.1)
            + 1.5 * max(CLOSE_TEXTURE - error, 0)
            - 0.6 * np.clip(error - request.appearance.levels[0].unseen_error, 0, 0.45)
            - 0.1 * (not low <= winner.pose.scale <= high)
        )

    def is_flawless(self, winner: Guess) -> bool:
        return self.quality(winner) >= 1 and self._extra_likeness(winner) >= 0.1

    def worth(self, guess: Guess) -> float:
        request = self.request
        worth = FINDER_WEIGHT * guess.finder_score + AAM_WEIGHT * guess.likeness
        worth += SURROUNDINGS_WEIGHT * guess.at_home
        worth += self.quality(guess) if guess.level_scores else 0
        return (
            worth
            - PLACE_WEIGHT * request.position_penalty(np.array(guess.pose.centre))
            - request.constraint_penalty(guess.points[None])[0]
        )

    @property
    def _robust(self) -> bool:
        return self.request.settings.norm == "lorentzian"

    def _extra_likeness(self, guess: Guess) -> float:
        return guess.likeness - min(self.aam.usual_likeness, GOOD_LIKENESS)

    def _fit_aam(self, guess: Guess, iterations: int) -> None:
        for _ in range(min(iterations, self.request.settings.iterations)):
            seen = self.aam.see(self.request.pyramid, guess.pose, guess.aligned)
            guess.pose, guess.aligned = self.aam.update(
                seen, self.prior, guess.pose, guess.aligned, self._robust
            )
        guess.likeness = self.aam.likeness(self.aam.see(self.request.pyramid, guess.pose, guess.aligned))

    def _look_around(self, guesses: list[Guess]) -> None:
        """The surroundings choose between places, so the guesses at one place share their score."""
        for group in by_place(
            sorted(guesses, key=self.worth, reverse=True), 1.5 * self.surroundings.cell, SAME_TURN
        ):
            at_home = self.surroundings.likeness(self.request.pyramid, group[0].pose)
            at_home += LANDSCAPE_SHARE * float(self.request.familiarity(np.array([group[0].pose.centre]))[0])
            for guess in group:
                guess.at_home = at_home

    def _refine(self, guess: Guess, index: int) -> None:
        self.refiner.refine(guess, index, self.prior, self.request.pyramid, self.request.pins, self._robust)

    def _retries(self, guess: Guess) -> list[Guess]:
        """A part that has found nothing, such as a finger, is tried in its other likely places."""
        responses, evidence = guess.responses, guess.evidence
        values = responses.values(guess.aligned)
        lost = responses.chosen[(values < LOST * np.median(values)) & (responses.weights > 0)]
        if len(lost) < max(2, 0.05 * len(values)) or self.quality(guess) < 0.5:
            return []
        apart_from_lost = np.linalg.norm(guess.aligned[:, None] - guess.aligned[lost], axis=2).min(axis=1)
        kept = apart_from_lost > LOOSENED * self.refiner.levels[RETRY_LEVEL].step
        rest = Evidence(evidence.precision * kept[:, None, None], evidence.information * kept[:, None])
        centre, swings = self.prior.posterior(rest), self.prior.posterior_modes(rest, 2)
        retries = []
        for swing in (*swings, *-swings):
            retry = Guess(
                guess.pose, centre + SWING * swing, guess.finder_score, guess.likeness, guess.at_home
            )
            for index in range(RETRY_LEVEL + 1):
                self._refine(retry, index)
            retries.append(retry)
        return retries

    def _survivors(
        self, guesses: list[Guess], stage: str, step: float, lead: float, most: int
    ) -> list[Guess]:
        points = np.array([guess.points for guess in guesses])
        if len(guesses) == 1:
            self.request.show(stage, points[0])
            return guesses
        worths = np.array([self.worth(guess) for guess in guesses])
        order = np.argsort(-worths, kind="stable")

        def same(first: int, others: np.ndarray) -> np.ndarray:
            return (
                np.abs(points[others] - points[first]).max(axis=(1, 2)) < 2 * step * guesses[first].pose.scale
            )

        if guesses[0].level_scores:
            self.request.show(stage, points[order[0]])
        else:
            self.request.show_candidates(stage, points, np.array([guess.likeness for guess in guesses]))
        return [guesses[i] for i in apart(order[worths[order] >= worths.max() - lead], same, most)]


def by_place(guesses: list[Guess], radius: float, angle: float | None = None) -> list[list[Guess]]:
    """Groups within a `radius` of their first, in mean-shape pixels; and turned alike if `angle` is given."""
    poses = [guess.pose for guess in guesses]
    centres, factors = np.array([pose.shift for pose in poses]), np.array([pose.factor for pose in poses])
    sides = np.array([pose.mirrored for pose in poses])
    groups = []

    def near(first: int, others: np.ndarray) -> np.ndarray:
        close = np.abs(centres[others] - centres[first]) < radius * abs(factors[first])
        if angle:
            close &= (np.abs(np.angle(factors[others] / factors[first])) < angle) & (
                sides[others] == sides[first]
            )
        groups.append([guesses[i] for i in (first, *others[close])])
        return close

    apart(np.arange(len(guesses)), near)
    return groups
