"""The image's features, warped into the mean shape's frame by a thin-plate spline."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.spline import Spline
from napari_aam.engine.image.edge_features import describe
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import CELL, index_grid, sample_grids

MARGIN = 16  # canvas pixels around each landmark
_SLACK = 3  # of those, by which a landmark may lie off its place in a shared view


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

    def __init__(self, mean: np.ndarray, chosen: np.ndarray, step: float) -> None:
        self.mean, self.chosen, self.step = mean, chosen, step
        landmarks = mean[chosen]
        cells = np.ceil((np.ptp(landmarks, axis=0) / step + 2 * MARGIN) / CELL).astype(int)
        if cells.prod() * CELL**2 <= len(chosen) * (2 * MARGIN) ** 2:
            middles = (landmarks.min(axis=0) + landmarks.max(axis=0))[None] / 2
            self.view_of = np.zeros(len(chosen), np.int64)
        else:
            middles, cells = landmarks, np.full(2, 2 * MARGIN // CELL)
            self.view_of = np.arange(len(chosen), dtype=np.int64)
        corners = middles - cells * CELL / 2 * step
        self._nodes = corners[:, None, None] + index_grid(*(cells + 1)) * CELL * step
        self._anchors = (landmarks - corners[self.view_of]) / step

        spline, steps = Spline(mean), np.eye(2) * 3 * step
        self._weights = spline.weights
        self._at_nodes = spline.basis(self._nodes.reshape(-1, 2)).T.astype(np.float32, order="C")
        slopes = [(spline.basis(landmarks + each) - spline.basis(landmarks - each)) / 6 for each in steps]
        self._at_landmarks = np.vstack([spline.basis(landmarks), *slopes])

    def look(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> WarpedFeatures:
        departures = aligned - self.mean
        bend = self._weights @ departures
        missed, stretch = _around_landmarks(self._at_landmarks @ bend, departures, self.chosen, self.step)
        nodes = _bent(self._nodes, self._at_nodes, bend)
        # The spline is smooth, so it misses each landmark a little.
        if len(nodes) > 1:
            nodes, positions = nodes + missed[:, None, None], self._anchors
        else:
            positions = self._anchors + np.minimum(np.maximum(missed / self.step, -_SLACK), _SLACK)
        octave = pyramid.octave(self.step * pose.scale, places=(nodes := pose.apply(nodes)))
        return WarpedFeatures(describe(sample_grids(octave.pixels, octave.locate(nodes))), positions, stretch)


@kernel
def _bent(nodes: np.ndarray, basis: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """The m `nodes` (..., 2), moved by a spline's `basis` (c, m) times its coefficients `bend` (c, 2)."""
    moves = np.zeros((2, basis.shape[1]), np.float32)
    for c in range(len(basis)):
        down, right = np.float32(bend[c, 0]), np.float32(bend[c, 1])
        for i in range(basis.shape[1]):
            moves[0, i] += down * basis[c, i]
            moves[1, i] += right * basis[c, i]
    bent = nodes.copy()
    flat = bent.reshape(-1)
    for i in range(len(flat)):
        flat[i] += moves[i % 2, i // 2]
    return bent


@kernel
def _around_landmarks(
    moves: np.ndarray, departures: np.ndarray, chosen: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """By how much the spline misses k landmarks (k, 2), and its stretch there (k, 2, 2).

    `moves` (3k, 2) are its displacements at them, then its slopes down, then those to the right.
    """
    count = len(chosen)
    missed, stretch = np.empty((count, 2)), np.empty((count, 2, 2))
    for k in range(count):
        for axis in range(2):
            missed[k, axis] = departures[chosen[k], axis] - moves[k, axis]
            for along in range(2):
                stretch[k, axis, along] = moves[(1 + along) * count + k, axis] + step * (axis == along)
    return missed, stretch
