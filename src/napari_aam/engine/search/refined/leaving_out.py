"""Leaves examples out to weigh the cues, to learn what a good fit scores, and to try the whole search."""

from dataclasses import dataclass, replace

import numpy as np

from napari_aam.engine.geometry.distances import diagonal, failure_limit, point_to_curve
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.refined.detector_training import DetectorTraining, for_image
from napari_aam.engine.search.refined.learned import Learned
from napari_aam.engine.search.refined.misfits import misfits
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.ranking import Ranking
from napari_aam.engine.search.refined.refine import FINE_LEVELS, CueWeights, refine_on_level
from napari_aam.engine.search.refined.score import CUES, Calibration, default_calibration
from napari_aam.engine.search.refined.searcher import RefinedSearcher
from napari_aam.engine.search.request import Request
from napari_aam.engine.search.validation import Validation
from napari_aam.engine.statistics.elastic import Evidence

# The default, then for outlines that follow no clear edge, for sharp ones, and for vague landmarks.
OPTIONS = (CueWeights(13, 0.5, 0.6), CueWeights(6, 1, 0), CueWeights(16, 0.25, 0), CueWeights(9, 0.5, 1.6))
FEWEST_TO_CHOOSE = 6  # left-out examples: a handful cannot tell the options apart
MOST_REFINED, MOST_SEARCHED = 20, 8  # left-out examples
ROUGH = 0.01  # of the diagonal: how far a left-out example's start is off, like a coarse fit
NEGATIVES = 2  # images in which the search shows what clutter can score
DEFAULT_WEIGHT = 2  # examples that the default calibration counts for


@dataclass(frozen=True, eq=False)
class _Trial:
    """A left-out example, refined from near its annotation with each of the OPTIONS."""

    index: int
    others: int
    request: Request
    placements: list[Placement]
    support: np.ndarray


class LeavingOut:
    def __init__(self, learning: DetectorTraining, progress: Progress) -> None:
        self._learning, self._examples = learning, learning.examples
        examples = learning.examples
        self._folds: dict[int, tuple[Learned, Request]] = {}
        self._default = default_calibration(len(examples), examples.mean_shape.points)
        self._trials: list[_Trial] = []
        for index in range(count := min(len(examples), MOST_REFINED) * (len(examples) > 1)):
            progress(index, count, "Calibrating")
            if (fold := int(examples.folds[index])) not in self._folds:
                self._folds[fold] = learning.learned(OPTIONS[0], self._default, fold), learning.request(fold)
            self._trials.append(self._trial(index, *self._folds[fold]))
        self._misfits = misfits(examples, lambda index: self._folds[examples.folds[index]][0].levels)
        self._option = self._best_option()
        self.searcher = RefinedSearcher(
            learning.learned(OPTIONS[self._option], self._calibration(len(examples)))
        )

    def validated(self, progress: Progress) -> RefinedSearcher:
        """The same searcher, after the real search has been tried on left-out examples."""
        examples, errors, failed = self._examples, [], []
        for done, trial in enumerate(trials := self._trials[:MOST_SEARCHED]):
            progress(done, len(trials), "Searching left-out examples")
            learned = self._folds[examples.folds[trial.index]][0]
            learned = replace(
                learned, weights=OPTIONS[self._option], calibration=self._calibration(trial.others)
            )
            found = RefinedSearcher(learned).find(for_image(trial.request, examples.read_again(trial.index)))
            truth = examples.truth(trial.index)
            errors.append(point_to_curve(truth.with_points(found.points), truth))
            failed.append(not errors[-1] <= failure_limit(truth))
        whole, negatives = self._learning.request(), range(min(len(examples), NEGATIVES))
        clutter = [
            self.searcher.best_match(for_image(whole, examples.read_again(i).negative())) for i in negatives
        ]
        validation = Validation(
            np.array(errors), np.array(failed, bool), float(np.mean(clutter)), self._misfits
        )
        return replace(self.searcher, validation=validation)

    def _trial(self, index: int, learned: Learned, request: Request) -> _Trial:
        examples, mean = self._examples, request.prior.mean
        request = for_image(request, examples.pyramids[index])
        rough = Evidence.at(examples.aligned[index], ROUGH * diagonal(mean) * np.sqrt(len(mean)))
        start = Placement(examples.poses[index], request.prior.posterior(rough))
        if index in self._learning.close_views:
            start = Ranking(learned, request).look_closely(start, self._learning.close_views[index])
        split = max(len(learned.levels) - FINE_LEVELS, 1)
        for level in range(split):
            start = refine_on_level(request, start, learned.levels, level, OPTIONS[0], rounds=1)
        placements = []
        for weights in OPTIONS[: len(OPTIONS) if len(examples) >= FEWEST_TO_CHOOSE else 1]:
            placement = start
            for level in range(split, len(learned.levels)):
                placement = refine_on_level(request, placement, learned.levels, level, weights, rounds=1)
            placements.append(placement)
        cues = learned.measured(request, placements[0], "close").cues
        if learned.wide is not None and index in self._learning.wide_views:
            wide = learned.wide.maps(*self._learning.wide_views[index])
            cues |= learned.measured(request, replace(placements[0], deep=wide), "wide").cues
        others = int((examples.folds != examples.folds[index]).sum())
        return _Trial(
            index,
            others,
            request,
            [replace(each, cues=cues) for each in placements],
            learned.support(placements[0]),
        )

    def _best_option(self) -> int:
        errors = []
        for trial in self._trials:
            truth = self._examples.truth(trial.index)
            errors.append(
                [point_to_curve(truth.with_points(each.points), truth) for each in trial.placements]
            )
        return int(np.log(np.array(errors) + 1e-3).mean(axis=0).argmin()) if errors else 0

    def _calibration(self, count: int) -> Calibration:
        """For a model of `count` examples."""
        default = default_calibration(count, self._examples.mean_shape.points)
        if not self._trials:
            return default
        placements = [trial.placements[self._option] for trial in self._trials]
        others = np.array([trial.others for trial in self._trials])[:, None]

        def expected(seen: list, usual: np.ndarray) -> np.ndarray:
            """A mean of k noisy patches scores k / (k + noise) on a new one."""
            noise = np.ma.median(np.ma.masked_invalid(others * (1 / np.clip(seen, 0.1, 1.5) - 1)), axis=0)
            found = (count / (count + noise.clip(0))).filled(usual)
            return (len(seen) * found + DEFAULT_WEIGHT * usual) / (len(seen) + DEFAULT_WEIGHT)

        ratios = []
        for trial, each in zip(self._trials, placements, strict=True):
            misses = np.linalg.norm(each.points - self._examples.truth(trial.index).points, axis=1)
            assert each.evidence is not None
            ratios.append(misses / each.pose.scale / trial.request.prior.deviations(each.evidence))
        seen = ~np.isnan(ratios)
        supports = expected([trial.support for trial in self._trials], default.supports)
        parts = np.array([self._folds[0][0].by_part(trial.support, supports) for trial in self._trials])
        evenness = np.quantile(parts.min(axis=1) / np.median(parts, axis=1).clip(0.1), 0.25)
        share = len(parts) / (len(parts) + 2 * DEFAULT_WEIGHT)
        return Calibration(
            expected([each.level_scores for each in placements], default.level_scores),
            expected([[each.cues.get(name, np.nan) for name in CUES] for each in placements], default.cues),
            supports,
            (np.nansum(ratios, axis=0) + 4 * np.nanmean(ratios)) / (seen.sum(axis=0) + 4),
            float(share * max(evenness, 0.1) + (1 - share) * default.evenness),
        )
