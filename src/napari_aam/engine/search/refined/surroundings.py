"""A rough picture of what lies around the object, which tells it from look-alikes."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.refined.pattern import cell_features
from napari_aam.engine.statistics.pca import held_out_correlation
from napari_aam.engine.training_set import TrainingSet

CELLS = 20  # across the picture
WIDTH = 2.3  # of the picture, over the shape's extent
_GUESSED_STEADINESS = 0.4


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The mean features on cells `cell` apart. `pattern` is as long as the examples agree on it."""

    pattern: np.ndarray
    cell: float

    def likeness(self, pyramid: Pyramid, pose: Pose) -> float:
        return float(self.pattern @ _see(pyramid, pose, self.cell))


def learn_surroundings(examples: TrainingSet) -> Surroundings:
    cell = WIDTH * extent(examples.mean_shape.points) / CELLS
    seen = np.array([_see(examples.pyramids[i], examples.poses[i], cell) for i in examples.spread()])
    total = seen.sum(axis=0)
    return Surroundings(total * np.float32(steadiness(seen) / (np.linalg.norm(total) + 1e-9)), cell)


def steadiness(views: np.ndarray) -> float:
    """How well the examples' views (examples, m) agree, from 0 to 1."""
    return max(held_out_correlation(views), 0) if len(views) > 1 else _GUESSED_STEADINESS


def _see(pyramid: Pyramid, pose: Pose, cell: float) -> np.ndarray:
    """The features, centred and of unit length."""
    frame = Pose(pose.factor * cell, pose.shift, pose.mirrored)
    features = cell_features(pyramid, frame, np.full(2, (1 - CELLS) / 2), np.full(2, CELLS))
    centred = (features - features.mean(axis=(1, 2), keepdims=True)).ravel()
    return centred / (np.linalg.norm(centred) + np.float32(1e-9))
