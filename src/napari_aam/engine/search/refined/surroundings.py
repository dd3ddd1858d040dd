"""The anatomy around a small object, which tells it from look-alikes when there are no deep features."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.refined.pattern import EdgePattern, view_around
from napari_aam.engine.statistics.pca import held_out_correlation
from napari_aam.engine.training_set import TrainingSet

RADIUS = 12  # cells
WIDTH = 6.0  # of the pattern, over the shape's extent
SMALL = 0.3  # of the image's extent: a larger object is its own surroundings
LEAST_TRUST = 0.25


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A wide, coarse `pattern`. `trust`, from 0 to 1, is how well the examples agree on it."""

    pattern: EdgePattern
    trust: float

    def cue(self, pyramid: Pyramid, pose: Pose) -> float:
        return self.trust * self.pattern.correlation(pyramid, _squared_up(pose, 1.0))


def _squared_up(pose: Pose, scale: float) -> Pose:
    """At the nearest quarter turn: surroundings choose between places, not between poses at one place."""
    return Pose(scale * 1j ** round(pose.angle / 90), pose.shift, pose.mirrored)


def learn_surroundings(examples: TrainingSet) -> Surroundings | None:
    """None for a large object, a single example, or one that lies anywhere."""
    size, side = extent(examples.mean_shape.points), 2 * RADIUS + 1
    image_extent = np.median(
        [np.sqrt(2.0 * pyramid.size[0] * pyramid.size[1]) for pyramid in examples.pyramids]
    )
    if len(examples) < 2 or size >= SMALL * image_extent:
        return None
    cell, views = WIDTH * size / side, []
    for index in examples.spread():
        pose = examples.poses[index]
        views.append(view_around(examples.pyramids[index], _squared_up(pose, cell), RADIUS))
    trust = held_out_correlation(np.reshape(views, (len(views), -1)))
    pattern = EdgePattern(
        np.moveaxis(np.mean(views, axis=0), 0, -1).copy(), np.ones((side, side), np.float32), cell
    )
    return Surroundings(pattern, trust) if trust >= LEAST_TRUST else None
