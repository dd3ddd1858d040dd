"""A shape on its way through the search."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.refined.deep_maps import DeepMaps
from napari_aam.engine.search.refined.responses import Responses
from napari_aam.engine.statistics.elastic import Evidence


@dataclass(frozen=True, eq=False)
class Placement:
    """`pose.apply(aligned)` are its points. The rest is what refinement has seen there so far.

    `level_scores` are the edge detectors' mean response at each level, and `cues` the other measures of how
    well it matches, by name. `supports` holds each landmark's own response (n,) at each level. `deep` are
    the maps that guide it. `suppleness` multiplies the image's evidence at the coarse levels. `responses`
    and `evidence` are those of the last solve, and `edge_evidence` is that without outlines and pins.
    """

    pose: Pose
    aligned: np.ndarray
    deep: DeepMaps | None = None
    suppleness: float = 1.0
    level_scores: tuple[float, ...] = ()
    cues: dict[str, float] = field(default_factory=dict)
    supports: tuple[np.ndarray, ...] = ()
    responses: Responses | None = None
    evidence: Evidence | None = None
    edge_evidence: Evidence | None = None

    @cached_property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.aligned)
