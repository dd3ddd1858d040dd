"""Leaves examples out to weigh the cues, to learn what a good fit scores, and to try the whole search."""

from dataclasses import dataclass, replace

import numpy as np

from napari_aam.engine.geometry.distances import diagonal, extent, failure_limit, point_to_curve
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.found import REVIEW_BELOW, Found
from napari_aam.engine.search.refined.deep_maps import enclosing_paths
from napari_aam.engine.search.refined.detector_training import DetectorTraining, for_image
from napari_aam.engine.search.refined.learned import EdgesAlone, Learned
from napari_aam.engine.search.refined.misfits import misfits
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.refine import (
    CLOSE_WINDOWS,
    FINE_LEVELS,
    CueWeights,
    refine_on_deep,
    refine_on_level,
)
from napari_aam.engine.search.refined.score import CUES, Calibration, default_calibration
from napari_aam.engine.search.refined.searcher import RefinedSearcher
from napari_aam.engine.search.request import Request
from napari_aam.engine.search.validation import Validation
from napari_aam.engine.statistics.elastic import Evidence

# The default, then for faint edges, for sharp ones, and for vague landmarks. Coarse levels misplace an
# outline, so a shape with enclosing paths carries nothing on.
OUTLINE_OPTIONS = (CueWeights(12, 0.5, 0), CueWeights(6, 1, 0), CueWeights(18, 0.25, 0))
LANDMARK_OPTIONS = (CueWeights(13, 0, 0.6), CueWeights(6, 0, 0), CueWeights(16, 0, 0), CueWeights(9, 0, 1.6))
CLEAR_GAIN = 0.015  # in the mean logarithm of the error, by which an option must beat the default
FEWEST_TO_CHOOSE = 6  # left-out examples: a handful cannot tell the options apart
MOST_REFINED, MOST_SEARCHED = 20, 8  # left-out examples
ROUGH = 0.01  # of the diagonal: how far a left-out example's start is off, like a coarse fit
OTHER_OBJECT = 0.35  # of the extent: a good match this far from the annotation is a second object
NEGATIVES = 2  # images in which the search shows what clutter can score
EXACT = 0.35  # pixels: an error that leaves the network nothing to gain, however few the examples
MOST_CLUTTER = 0.5  # clutter's match, up to which edges alone may decide what is an object
DEFAULT_WEIGHT = 2  # examples that the default calibration counts for


@dataclass(frozen=True, eq=False)
class _Trial:
    """A left-out example, refined from near its annotation with each of the options."""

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
        self._options = OUTLINE_OPTIONS if enclosing_paths(examples.mean_shape) else LANDMARK_OPTIONS
        self._trials: list[_Trial] = []
        for index in range(count := min(len(examples), MOST_REFINED) * (len(examples) > 1)):
            progress(index, count, "Calibrating")
            if (fold := int(examples.folds[index])) not in self._folds:
                self._folds[fold] = (
                    learning.learned(self._options[0], self._default, fold),
                    learning.request(fold),
                )
            self._trials.append(self._trial(index, *self._folds[fold]))
        self._misfits = misfits(examples, lambda index: self._folds[examples.folds[index]][0].levels)
        self._option, self._cost = self._best_option()
        self.searcher = RefinedSearcher(
            learning.learned(self._options[self._option], self._calibration(len(examples)))
        )

    def validated(self, progress: Progress) -> RefinedSearcher:
        """The same searcher, after the real search has been tried on left-out examples."""
        examples, errors, failed = self._examples, [], []
        for done, trial in enumerate(trials := self._trials[:MOST_SEARCHED]):
            progress(done, len(trials), "Searching left-out examples")
            learned = self._folds[examples.folds[trial.index]][0]
            learned = replace(
                learned, weights=self._options[self._option], calibration=self._calibration(trial.others)
            )
            truth = examples.truth(trial.index)
            request = for_image(trial.request, examples.read_again(trial.index))
            found = _search(RefinedSearcher(learned), request, examples.points(trial.index))
            errors.append(point_to_curve(truth.with_points(found.points), truth))
            failed.append(not errors[-1] <= failure_limit(truth))
        validation = Validation(np.array(errors), np.array(failed, bool), self._clutter(), self._misfits)
        return RefinedSearcher(replace(self.searcher.learned, edges_alone=self._edges_alone()), validation)

    def _edges_alone(self) -> EdgesAlone | None:
        """None unless the network adds no accuracy here, and edges tell the object from its clutter."""
        if self.searcher.learned.close is None or not self._trials:
            return None
        edges = LeavingOut(self._learning.without_network(), silent)
        better = len(self._trials) >= FEWEST_TO_CHOOSE and edges._cost <= self._cost - CLEAR_GAIN
        if not (better or edges._cost < np.log(EXACT)) or edges._clutter() > MOST_CLUTTER:
            return None
        return EdgesAlone(edges.searcher.learned.weights, edges.searcher.learned.calibration)

    def _clutter(self) -> float:
        """The best match in negatives of the examples' images, which hold the same clutter but no object.

        The network knows an object in a negative too, so a model with deep features cannot measure this.
        """
        if self.searcher.learned.close is not None:
            return 0.0
        request, images = (
            self._learning.request(),
            map(self._examples.read_again, range(len(self._examples))[:NEGATIVES]),
        )
        return float(
            np.mean([self.searcher.best_match(for_image(request, each.negative())) for each in images])
        )

    def _trial(self, index: int, learned: Learned, request: Request) -> _Trial:
        examples, mean = self._examples, request.prior.mean
        request = for_image(request, examples.pyramids[index])
        rough = Evidence.at(examples.aligned[index], ROUGH * diagonal(mean) * np.sqrt(len(mean)))
        start = Placement(examples.poses[index], request.prior.posterior(rough))
        if learned.close is not None and index in self._learning.close_views:
            deep = learned.close.maps(request.pyramid, self._learning.close_views[index])
            start = refine_on_deep(request, start, deep, CLOSE_WINDOWS)
        split = max(len(learned.levels) - FINE_LEVELS, 1)
        for level in range(split):
            start = refine_on_level(request, start, learned.levels, level, self._options[0], rounds=1)
        placements = []
        for weights in self._options[: len(self._options) if len(examples) >= FEWEST_TO_CHOOSE else 1]:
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

    def _best_option(self) -> tuple[int, float]:
        """Its index, and the mean logarithm of its errors."""
        errors = []
        for trial in self._trials:
            truth = self._examples.truth(trial.index)
            errors.append(
                [point_to_curve(truth.with_points(each.points), truth) for each in trial.placements]
            )
        costs = np.log(np.array(errors or [[1]]) + 1e-3).mean(axis=0)
        best = int(costs.argmin()) if costs.min() < costs[0] - CLEAR_GAIN else 0
        return best, float(costs[best])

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


def _search(searcher: RefinedSearcher, request: Request, annotated: np.ndarray) -> Found:
    """An image may hold more objects than this one. If another is found, the search is told where to look."""
    found, size = searcher.find(request), extent(annotated)
    centre = annotated.mean(axis=0)
    if found.match < REVIEW_BELOW or np.linalg.norm(found.points.mean(axis=0) - centre) < OTHER_OBJECT * size:
        return found
    return searcher.find(replace(request.around(centre, size / 4), use_position_prior=False))
