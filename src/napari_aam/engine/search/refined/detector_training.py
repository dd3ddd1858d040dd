"""Learns the refined method's detectors, with all examples or with one fold of them left out."""

from copy import copy
from dataclasses import replace

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.appearance.weighting import PaintedWeights
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose, as_complex
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.image.network.views import View, close_step, close_view, wide_step, wide_view_around
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.ranges import learn_ranges
from napari_aam.engine.search.refined.deep_detectors import DeepTraining
from napari_aam.engine.search.refined.edge_detectors import EdgeTraining, level_steps
from napari_aam.engine.search.refined.learned import Learned
from napari_aam.engine.search.refined.pattern import PatternTraining
from napari_aam.engine.search.refined.refine import CueWeights
from napari_aam.engine.search.refined.score import Calibration
from napari_aam.engine.search.refined.surroundings import learn_surroundings
from napari_aam.engine.search.request import Request
from napari_aam.engine.search.watcher import Watcher
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.statistics.elastic import learn_prior
from napari_aam.engine.training_set import TrainingSet

MOST_CLOSE, MOST_WIDE = 160, 8  # examples that the network sees from close by, and in their surroundings
FEWEST_VIEWS = 8  # of each kind: few examples are shown again, moved a little
JITTER = (0.06, 0.1, 0.02)  # deviations of those moves: log scale, radians, and share of the diagonal
TURNED_VIEWS = 6  # more wide views, all round the circle, so that an object is proposed at any turn
CLOSE_LANDMARKS, WIDE_LANDMARKS = 170, 32  # that get a deep detector, at most


class DetectorTraining:
    """Holds the sums over the examples, from which the detectors of any fold follow quickly."""

    def __init__(
        self,
        examples: TrainingSet,
        appearance: CombinedModel,
        painted: PaintedWeights | None,
        deep: bool,
        progress: Progress,
    ) -> None:
        self.examples, self._appearance, self._ranges = examples, appearance, learn_ranges(examples)
        self._pattern, self._levels = PatternTraining(examples, painted), []
        for index, step in enumerate(steps := level_steps(examples.mean_shape.points)):
            progress(index, len(steps), "Learning the landmarks")
            self._levels.append(EdgeTraining(examples, float(step), painted))
        self._surroundings = None if deep else learn_surroundings(examples)
        self.close_views: dict[int, View] = {}
        self.wide_views: dict[int, tuple[Pyramid, View]] = {}
        self._close = self._learn_close(painted, progress) if deep else None
        self._wide_step = wide_step(examples.mean_shape.points, self._ranges.image_sizes) if deep else None
        self._wide = self._learn_wide(self._wide_step, painted, progress) if self._wide_step else None

    def learned(self, weights: CueWeights, calibration: Calibration, without: int | None = None) -> Learned:
        return Learned(
            self._pattern.pattern(without),
            tuple(level.detectors(without) for level in self._levels),
            weights,
            calibration,
            self._close.detectors(without) if self._close else None,
            self._wide.detectors(without) if self._wide else None,
            self._wide_step,
            self._surroundings,
        )

    def without_network(self) -> "DetectorTraining":
        edges = copy(self)
        edges._close = edges._wide = edges._wide_step = None
        return edges

    def request(self, without: int | None = None) -> Request:
        """For a search with what the other folds know. Give it the image with `for_image`."""
        examples, kept = self.examples, self.examples.folds != without
        prior = learn_prior(examples.aligned[kept].mean(axis=0), examples.aligned[kept])
        shape, pyramid = examples.mean_shape, examples.pyramids[0]
        box = np.array([pyramid.low, pyramid.high - 1], float)
        return Request(
            pyramid,
            shape,
            self._ranges.of(kept),
            self._appearance,
            prior,
            SearchSettings(),
            box,
            Watcher(shape),
        )

    def _learn_close(self, painted: PaintedWeights | None, progress: Progress) -> DeepTraining:
        examples, mean = self.examples, self.examples.mean_shape.points
        training = DeepTraining(
            examples.mean_shape, spread_out(mean, close_step(mean) / 2, CLOSE_LANDMARKS), painted
        )
        for done, index in enumerate(chosen := examples.spread(MOST_CLOSE)):
            progress(done, len(chosen), "Passing the examples through the network")
            for repeat in range(-(-FEWEST_VIEWS // len(chosen))):
                pose = _jittered(examples.poses[index], diagonal(mean), index, repeat)
                view = close_view(mean, pose, pose.undo(examples.points(index)))
                self.close_views.setdefault(index, view)
                training.add(
                    examples.folds[index],
                    examples.pyramids[index],
                    view,
                    examples.points(index),
                    examples.present[index],
                )
        return training

    def _learn_wide(self, step: float, painted: PaintedWeights | None, progress: Progress) -> DeepTraining:
        examples, count = self.examples, min(len(self.examples), MOST_WIDE)
        landmarks = spread_out(examples.mean_shape.points, step / 2, WIDE_LANDMARKS)
        training = DeepTraining(examples.mean_shape, landmarks, painted)
        turns = [Pose()] * count + [
            Pose(np.exp(2j * np.pi * (k + 1) / (TURNED_VIEWS + 1))) for k in range(TURNED_VIEWS)
        ]
        for index in range(count):  # the first ones, so that one more example changes none of these views
            progress(index, count, "Passing the images through the network")
            pyramid, points = examples.read_again(index), examples.points(index)
            views = [
                wide_view_around(step, pyramid, points.mean(axis=0), turn) for turn in turns[index::count]
            ]
            for view in views:
                training.add(examples.folds[index], pyramid, view, points, examples.present[index])
            self.wide_views[index] = pyramid, views[0]
        return training


def for_image(request: Request, pyramid: Pyramid) -> Request:
    return replace(request, pyramid=pyramid, box=np.array([pyramid.low, pyramid.high - 1], float))


def _jittered(pose: Pose, size: float, example: int, repeat: int) -> Pose:
    if not repeat:
        return pose
    scale, angle, *shift = np.random.default_rng([example, repeat]).standard_normal(4) * (*JITTER, JITTER[-1])
    moved = pose.shift + size * pose.scale * complex(as_complex(np.array(shift)))
    return Pose(pose.factor * np.exp(scale + 1j * angle), moved, pose.mirrored)
