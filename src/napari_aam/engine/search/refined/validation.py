"""Internal validation: examples are left out to set the image's weight, confidence and uncertainty."""

from dataclasses import dataclass, replace

import numpy as np

from napari_aam.engine.geometry.distances import curve_distances, diagonal
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.refined.detectors import DetectorTraining
from napari_aam.engine.search.refined.refinement import FINE_LEVELS, Guess, Refiner
from napari_aam.engine.statistics.elastic import Evidence, learn_prior
from napari_aam.engine.training_set import TrainingSet

SHARPNESS = (12.0, 6.0)  # the second suits outlines that follow no clear edge
MOST_LEFT_OUT = 12
_FOLDS = 4
_GUESSED_NOISE = (1.0, 3.0)  # a patch's own variation over the shared one, at the coarsest and finest level
_GUESSED_OVERCONFIDENCE = 1.5


@dataclass(frozen=True, eq=False)
class Calibration:
    """A good fit's detector score at each level, and each landmark's true error over its posterior's."""

    expected: np.ndarray
    overconfidence: np.ndarray


def validate(
    examples: TrainingSet, levels: list[DetectorTraining], left_out: np.ndarray, progress: Progress
) -> tuple[float, Calibration]:
    """The sharpness to use, and the calibration. One example validates nothing, and leaves the guesses."""
    mean, count = examples.mean_shape.points, len(examples)
    fold_count = 0 if count < 2 else _FOLDS if count > 6 else count
    errors, noises, misses, deviations = [], [], [], []
    for fold in range(fold_count):
        progress(fold, fold_count, "Validating")
        hidden = tuple(left_out[fold::fold_count])
        rest = np.delete(examples.aligned, hidden, axis=0)
        prior = learn_prior(rest.mean(axis=0), rest)
        refiner = Refiner(tuple(level.detectors(hidden) for level in levels), SHARPNESS[0])
        for index in hidden:
            pose, pyramid = examples.poses[index], examples.pyramids[index]
            truth = np.where(examples.present[index, :, None], pose.apply(examples.aligned[index]), np.nan)
            # As rough a start as the coarse stages give.
            rough = Evidence.at(examples.aligned[index], 0.01 * diagonal(mean) * np.sqrt(len(mean)))
            start = Guess(pose, prior.posterior(rough))
            split = max(len(levels) - FINE_LEVELS, 1)
            for level in range(1, split):
                refiner.refine(start, level, prior, pyramid, {}, rounds=1)
            guesses = [replace(start, level_scores=list(start.level_scores)) for _ in SHARPNESS]
            for guess, sharpness in zip(guesses, SHARPNESS, strict=True):
                for level in range(split, len(levels)):
                    replace(refiner, sharpness=sharpness).refine(guess, level, prior, pyramid, {}, rounds=1)
            shapes = [
                examples.mean_shape.with_points(points) for points in (truth, *(g.points for g in guesses))
            ]
            errors.append([np.nanmean(curve_distances(shape, shapes[0])) for shape in shapes[1:]])
            usual = guesses[0]
            scores = np.clip(usual.level_scores[:1] + usual.level_scores, 0.1, 1.5)
            # A mean of k noisy patches scores k / (k + noise) on a new one.
            noises.append(len(rest) * (1 / scores - 1))
            misses.append(np.square(usual.points - truth).sum(axis=1) / pose.scale**2)
            deviations.append(np.square(prior.deviations(usual.evidence)))

    noise = np.median(noises, axis=0).clip(0) if noises else np.geomspace(*_GUESSED_NOISE, len(levels))
    overconfidence = (
        _overconfidence(np.array(misses), np.array(deviations))
        if misses
        else np.full(len(mean), _GUESSED_OVERCONFIDENCE)
    )
    return _best_sharpness(np.array(errors)), Calibration(count / (count + noise), overconfidence)


def _best_sharpness(errors: np.ndarray) -> float:
    """From (left-out examples, sharpness). A handful cannot tell, and leave the usual one."""
    return SHARPNESS[int(np.log(errors + 1e-3).mean(axis=0).argmin()) if len(errors) > 5 else 0]


def _overconfidence(misses: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """(n,): each landmark's own ratio, drawn towards that of all by the weight of four examples."""
    ratios = np.sqrt(misses / deviations)
    seen = ~np.isnan(ratios)
    overall = ratios[seen].mean()
    return (np.nansum(ratios, axis=0) + 4 * overall) / (seen.sum(axis=0) + 4)
