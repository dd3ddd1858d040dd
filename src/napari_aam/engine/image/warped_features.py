"""The image's features, warped into the mean shape's frame by a thin-plate spline."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.spline import Spline
from napari_aam.engine.image.edge_features import describe
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import CELL, sample_grids

MARGIN = 16  # canvas pixels around each landmark


@dataclass(frozen=True, eq=False)
class WarpedFeatures:
    """`features` (views, 9, h, w) and, for each chosen landmark, its `positions` (k, 2) in its view.

    `stretch` (k, 2, 2) turns a step in the view, as a column, into one of the aligned shape.
    """

    features: np.ndarray
    positions: np.ndarray
    stretch: np.ndarray


class FeatureWarp:
    """One view of the whole shape or, if that takes fewer pixels, a small view of each chosen landmark."""

    def __init__(self, mean: np.ndarray, chosen: np.ndarray, step: float, margin: int = MARGIN) -> None:
        self.mean, self.chosen, self.step = mean, chosen, step
        landmarks = mean[chosen]
        cells = np.ceil((np.ptp(landmarks, axis=0) / step + 2 * margin) / CELL).astype(int)
        if margin < MARGIN or cells.prod() * CELL**2 <= len(chosen) * (2 * MARGIN) ** 2:
            middles = (landmarks.min(axis=0) + landmarks.max(axis=0))[None] / 2
            self.view_of = np.zeros(len(chosen), np.int64)
        else:
            middles, cells = landmarks, np.full(2, 2 * MARGIN // CELL)
            self.view_of = np.arange(len(chosen), dtype=np.int64)
        self.size = cells * CELL
        self.corners = middles - self.size / 2 * step
        self._nodes = self.corners[:, None, None] + np.moveaxis(np.indices(cells + 1), 0, -1) * CELL * step
        self._anchors = (landmarks - self.corners[self.view_of]) / step

        self.spline = Spline(mean)
        self._at_nodes = self.spline.basis(self._nodes.reshape(-1, 2)).astype(np.float32)
        self._unstretched = step * np.eye(2)
        self._at_landmarks = self.spline.basis(landmarks)
        steps = np.eye(2) * 3 * step
        self._slopes = (
            np.stack([self.spline.basis(landmarks + s) - self.spline.basis(landmarks - s) for s in steps]) / 6
        )

    def features(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> np.ndarray:
        return self._describe(pyramid, pose, self.spline.weights @ (aligned - self.mean), 0.0)

    def look(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> WarpedFeatures:
        departures = aligned - self.mean
        bend = self.spline.weights @ departures
        stretch = np.ascontiguousarray((self._slopes @ bend).transpose(1, 2, 0)) + self._unstretched
        # The spline is smooth, so it misses each landmark a little.
        missed = departures[self.chosen] - self._at_landmarks @ bend
        if len(self.corners) > 1:
            return WarpedFeatures(
                self._describe(pyramid, pose, bend, missed[:, None, None]), self._anchors, stretch
            )
        positions = self._anchors + (missed / self.step).clip(-3, 3)
        return WarpedFeatures(self._describe(pyramid, pose, bend, 0.0), positions, stretch)

    def _describe(
        self, pyramid: Pyramid, pose: Pose, bend: np.ndarray, shifts: np.ndarray | float
    ) -> np.ndarray:
        nodes = self._nodes + (self._at_nodes @ bend.astype(np.float32)).reshape(self._nodes.shape) + shifts
        octave = pyramid.octave(self.step * pose.scale)
        return describe(sample_grids(octave.pixels, octave.locate(pose.apply(nodes))))
