"""The paper's method, from training to a finished fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.geometry.pose import Pose, as_points
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.classic.descent import descend
from napari_aam.engine.search.classic.initializer import fittest, starts
from napari_aam.engine.search.classic.population import PARAMETER_LIMIT, Population
from napari_aam.engine.search.classic.regression import learn_regression, pixel_steps
from napari_aam.engine.search.fine_tune import fine_tune
from napari_aam.engine.search.found import POOR_MATCH, Found
from napari_aam.engine.search.request import Pins, Request
from napari_aam.engine.statistics.pca import held_out_residuals
from napari_aam.engine.training_set import TrainingSet

_FIRST_ITERATIONS = 3  # the paper's m
_RADIUS90 = 2.0  # times a landmark's error outside the modes, to which the search's own error adds
_TOLERANCE = 2.0  # a fit needs review at this many times the worst left-out example's error


@dataclass(frozen=True, eq=False)
class ClassicSearcher:
    """A regression matrix for each level, and how far each landmark lay from the other examples' modes."""

    regressions: tuple[np.ndarray, ...]
    landmark_errors: np.ndarray

    def find(self, request: Request) -> Found:
        return self._find(request.appearance, request, every=False)[0]

    def find_all(self, request: Request) -> list[Found]:
        return self._find(request.appearance, request, every=True)

    def _find(self, model: CombinedModel, request: Request, every: bool) -> list[Found]:
        """The best object, or `every` one that survives, overlapping or not."""
        population, errors = self._initialize(model, request, every)
        for index in reversed(range(len(model.levels))):
            errors = self._descend(model, index, request, population, request.settings.iterations)
            self._show_all(model, request, f"Candidates, level {index + 1}", population, errors)
            if every:
                hopeful = errors < 1.5 * _limit(model, index)
                if not hopeful.any():
                    return []
                population, errors = population[hopeful], errors[hopeful]
        if not every:
            population = population[self._costs(model, request, population, errors).argsort()[:1]]
        return [self._finish(model, request, population[i : i + 1]) for i in range(len(population))]

    def fit(self, request: Request, pose: Pose, aligned: np.ndarray) -> Found:
        """Search from a given shape."""
        model = request.appearance
        population = _closest(model, pose, aligned)
        for index in range(len(model.levels) - 1, 0, -1):
            self._descend(model, index, request, population, request.settings.iterations)
        return self._finish(model, request, population)

    def coarsest_step(self, model: CombinedModel) -> float:
        return model.levels[-1].frame.step

    def follower(
        self, request: Request, pose: Pose, aligned: np.ndarray
    ) -> Callable[[Pins, np.ndarray], np.ndarray]:
        """The classic search cannot honour a pin, so a dragged shape stays as the prior bent it."""
        return lambda pins, bent: pose.apply(bent)

    def first_step(self, request: Request, pose: Pose, aligned: np.ndarray) -> np.ndarray:
        """The points after one undamped prediction at the coarsest level."""
        model, pyramid = request.appearance, request.pyramid
        start = _closest(model, pose, aligned)
        residuals, _ = start.residuals(model, model.levels[-1], pyramid, pose.scale)
        return _points(model, start.moved(-residuals @ self.regressions[-1].T))[0]

    def _initialize(
        self, model: CombinedModel, request: Request, every: bool
    ) -> tuple[Population, np.ndarray]:
        coarsest = len(model.levels) - 1
        step, most = model.levels[coarsest].frame.step, request.settings.candidates
        groups, errors = [], []
        for count, batch in enumerate(starts(model, request)):
            reached = self._descend(model, coarsest, request, batch, _FIRST_ITERATIONS)
            best = self._costs(model, request, batch, reached).argsort()[:most]
            groups.append(batch[best])
            errors.append(reached[best])
            if request.watcher.watch and count % 8 == 0:
                self._show_all(model, request, "Initializer", groups[-1], errors[-1])
        costs = np.concatenate(
            [self._costs(model, request, *each) for each in zip(groups, errors, strict=True)]
        )
        hopeful = int((costs < 1.5 * _limit(model, coarsest)).sum())
        survivors, kept = fittest(groups, costs, step, max(most, every * hopeful))
        return survivors, np.concatenate(errors)[kept]

    def _descend(
        self, model: CombinedModel, index: int, request: Request, population: Population, iterations: int
    ) -> np.ndarray:
        def show(moved: Population) -> None:
            request.watcher.show(
                f"Search, level {index + 1}", _points(model, moved)[0], moved.parameters[0].copy()
            )

        watched = show if request.watcher.watch and len(population) == 1 else None
        return descend(
            model, model.levels[index], self.regressions[index], request, population, iterations, watched
        )

    def _finish(self, model: CombinedModel, request: Request, one: Population) -> Found:
        settings, level = request.settings, model.levels[0]
        error = self._descend(model, 0, request, one, settings.iterations)[0]
        if settings.fine_tune:
            start, steps = one, pixel_steps(model) * level.frame.step
            scale, robust = one.pose(0).scale, settings.norm == "lorentzian"

            def changed(changes: np.ndarray) -> Population:
                return start[np.zeros(len(changes), int)].moved(changes * steps)

            def cost(changes: np.ndarray) -> np.ndarray:
                return changed(changes).residuals(model, level, request.pyramid, scale, robust)[1]

            def show(change: np.ndarray) -> None:
                tuned = changed(change[None])
                request.watcher.show("Fine-tuning", _points(model, tuned)[0], tuned.parameters[0])

            best = fine_tune(cost, len(steps), settings.fine_tune, settings.seed, show)[None]
            one, error = changed(best), cost(best)[0]
        pose, parameters = one.pose(0), one.parameters[0]
        aligned = model.meshes(parameters)[: model.point_count]
        blank = not model.observe(request.pyramid, pose, aligned)[0].std() > 0.5
        # Beyond the image the edge pixels go on, and their smear fits a plain texture all too well.
        inside = request.pyramid.holds(pose.apply(aligned)).mean()
        confidence = 0 if blank else inside**2 / (1 + (error / _limit(model, 0)) ** 4)
        errors = self.landmark_errors * pose.scale
        checks = {POOR_MATCH: float(confidence)}
        return Found(pose, aligned, checks, errors, _RADIUS90 * errors, parameters=parameters)

    @staticmethod
    def _costs(
        model: CombinedModel, request: Request, population: Population, errors: np.ndarray
    ) -> np.ndarray:
        unlikely = request.position_penalty(as_points(population.shifts))
        return errors * (1 + 0.3 * unlikely) + request.constraint_penalty(_points(model, population))

    @staticmethod
    def _show_all(
        model: CombinedModel, request: Request, stage: str, members: Population, errors: np.ndarray
    ) -> None:
        request.watcher.show_candidates(stage, _points(model, members), 1 / (1 + errors / _limit(model, 0)))


def _closest(model: CombinedModel, pose: Pose, aligned: np.ndarray) -> Population:
    """The model instance nearest to a shape, held back a little where the shape says little."""
    modes = model.mesh_modes[:, : model.point_count].reshape(len(model.mesh_modes), aligned.size)
    departure = (aligned - model.mesh.points[: model.point_count]).ravel()
    ridge = np.eye(len(modes)) * (0.01 * np.square(modes).sum() + 1e-9)
    parameters = np.linalg.solve(modes @ modes.T + ridge, modes @ departure)
    return Population.of(pose, parameters.clip(-PARAMETER_LIMIT, PARAMETER_LIMIT))


def _points(model: CombinedModel, population: Population) -> np.ndarray:
    return population.meshes(model)[:, : model.point_count]


def _limit(model: CombinedModel, index: int) -> float:
    """The error at which confidence is a half. Clutter gets down to about a half."""
    unseen = model.levels[index].unseen_error
    return float(np.clip(0.5, 1.25 * unseen, _TOLERANCE * unseen + 0.1))


def train_classic(
    model: CombinedModel, examples: TrainingSet, parameters: np.ndarray, seed: int, progress: Progress
) -> ClassicSearcher:
    rng = np.random.default_rng(seed)
    regressions = []
    for index, level in enumerate(model.levels):
        progress(index, len(model.levels), "Displacement experiments")
        regressions.append(learn_regression(model, level, examples, parameters, rng))
    left_over = held_out_residuals(examples.aligned.reshape(len(examples), -1)).reshape(
        examples.aligned.shape
    )
    errors = np.sqrt(np.square(left_over).sum(axis=2).mean(axis=0) + model.levels[0].frame.step ** 2 / 4)
    return ClassicSearcher(tuple(regressions), errors)
