"""What the refined method learns from the examples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.search.refined.deep_detectors import DeepDetectors
from napari_aam.engine.search.refined.edge_detectors import MOST_DETECTORS, EdgeDetectors
from napari_aam.engine.search.refined.pattern import EdgePattern
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.refine import COARSE_LEVELS, CueWeights
from napari_aam.engine.search.refined.score import Calibration
from napari_aam.engine.search.refined.surroundings import Surroundings
from napari_aam.engine.search.request import Request

PART_SIZE = 0.06  # of the diagonal: landmarks this close to each other count as one part


@dataclass(frozen=True, eq=False)
class EdgesAlone:
    """How a model with deep features weighs and scores its edge detectors when it does without them."""

    weights: CueWeights
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class Learned:
    """`levels` run from coarse to fine. With deep features there are detectors for a `close` view of the
    object, and for a `wide` view of the image whose tokens are `wide_step` pixels apart. Without them
    there may be `surroundings`. `edges_alone` is there if left-out examples fitted as well without them.
    """

    pattern: EdgePattern
    levels: tuple[EdgeDetectors, ...]
    weights: CueWeights
    calibration: Calibration
    close: DeepDetectors | None = None
    wide: DeepDetectors | None = None
    wide_step: float | None = None
    surroundings: Surroundings | None = None
    edges_alone: EdgesAlone | None = None

    @cached_property
    def without_network(self) -> "Learned | None":
        alone = self.edges_alone
        return Learned(self.pattern, self.levels, alone.weights, alone.calibration) if alone else None

    def measured(self, request: Request, placement: Placement, view: str, parts: bool = False) -> Placement:
        """With the cues at its present points. `view` says whether its deep maps are "wide" or "close"."""
        cues = {}
        if parts or "pattern" not in placement.cues:  # it is coarse, so one level more hardly changes it
            cues["pattern"] = self.pattern.correlation(request.pyramid, placement.pose)
        if self.surroundings and "surroundings" not in placement.cues:
            cues["surroundings"] = self.surroundings.cue(request.pyramid, placement.pose)
        placement = self.with_deep_cues(request, replace(placement, cues=placement.cues | cues), view)
        return self.with_weakest_part(placement) if parts else placement

    def with_deep_cues(self, request: Request, placement: Placement, view: str) -> Placement:
        if (deep := placement.deep) is None:
            return placement
        cues = {view: float(np.mean(deep.values(placement.points).clip(-0.3, 1.2)))}
        if len(deep.outlines) and len(placement.level_scores) >= COARSE_LEVELS:
            cues["overlap"] = deep.overlap(request.mean_shape.with_points(placement.points))
        return replace(placement, cues=placement.cues | cues)

    def with_weakest_part(self, placement: Placement) -> Placement:
        return replace(
            placement, cues=placement.cues | {"weakest": float(self.part_support(placement).min())}
        )

    def part_support(self, placement: Placement) -> np.ndarray:
        """(n,): the response of each landmark and its neighbours, over what left-out examples reached."""
        return self.by_part(self.support(placement), self.calibration.supports)

    def by_part(self, support: np.ndarray, expected: np.ndarray) -> np.ndarray:
        voters, nearness = self._neighbours
        return nearness @ support[voters] / (nearness @ expected[voters])

    def support(self, placement: Placement) -> np.ndarray:
        """(n,): each landmark's own response, in equal parts from the edge and the deep detectors."""
        edges, deep = np.mean(placement.supports, axis=0), placement.deep
        return edges if deep is None else (edges + deep.values(placement.points)[self._nearest_deep]) / 2

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The k landmarks that speak for the parts, and how near each landmark is to them (n, k)."""
        mean = self.levels[0].landmarks
        voters = np.arange(len(mean)) if len(mean) <= MOST_DETECTORS else self.levels[-1].chosen
        return voters, np.exp(
            -cdist(mean, mean[voters], "sqeuclidean") / (2 * (PART_SIZE * diagonal(mean)) ** 2)
        )

    @cached_property
    def _nearest_deep(self) -> np.ndarray:
        assert self.close is not None
        mean = self.levels[0].landmarks
        return cdist(mean, mean[self.close.chosen]).argmin(axis=1)
