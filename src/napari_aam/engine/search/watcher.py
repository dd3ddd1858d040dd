"""Shows a running search to its caller."""

import time

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Candidate, Step, Watch

MOST_CANDIDATES = 48  # on show
_LONGEST_SILENCE = 0.2  # seconds


class Watcher:
    """Passes each step to `watch`, and remembers the latest `candidates`. It changes no result."""

    def __init__(self, mean_shape: Shape, watch: Watch | None = None) -> None:
        self.watch, self._mean_shape = watch, mean_shape
        self.candidates: tuple[Candidate, ...] = ()
        self._last: Step | None = None
        self._shown_at = time.monotonic()

    def show(self, stage: str, points: np.ndarray, parameters: np.ndarray | None = None) -> None:
        if self.watch:
            self._last = Step(stage, self._mean_shape.with_points(points), self.candidates, parameters)
            self._shown_at = time.monotonic()
            self.watch(self._last)

    def show_candidates(self, stage: str, points: np.ndarray, scores: np.ndarray) -> None:
        """Remember the shapes (k, n, 2), best first, and show the best."""
        order = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
        self.candidates = tuple(
            Candidate(self._mean_shape.with_points(points[i]), float(np.clip(scores[i], 0, 1))) for i in order
        )
        if len(order):
            self.show(stage, points[order[0]])

    def keep_alive(self) -> None:
        """Repeat the last step during a long silence, so that the caller can cancel."""
        if self.watch and time.monotonic() > self._shown_at + _LONGEST_SILENCE:
            last = self._last or Step("Proposals", self._mean_shape)
            self.show(last.stage, last.shape.points)
