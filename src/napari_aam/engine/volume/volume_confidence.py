"""How far a fit in a volume can be trusted, judged against the examples that training left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.volume.volume_refinement import Placement


@dataclass(frozen=True, eq=False)
class VolumeCalibration:
    """`expected` (levels,) scores of a right fit, and the factor from posterior deviation to `radius90`."""

    expected: np.ndarray
    radius_factor: float
    error: float

    def match(self, placement: Placement) -> float:
        """1 for a fit that matches as well as a left-out example did, and about 0 for none."""
        return float(np.sum(placement.scores) / self.expected[: len(placement.scores)].sum())

    def confidence(self, placement: Placement) -> float:
        return float(expit((self.match(placement) - 0.7) / 0.06))


def point_deviations(placement: Placement, prior: ElasticPrior) -> np.ndarray:
    return prior.deviations(placement.responses[-1].evidence()) * placement.pose.scale


def calibrate(
    fits: Sequence[Placement], truths: Sequence[np.ndarray], prior: ElasticPrior, left_out: bool
) -> VolumeCalibration:
    expected = np.median([fit.scores for fit in fits], axis=0) * (1 if left_out else 0.55)
    errors = np.array(
        [np.linalg.norm(fit.points - truth, axis=1) for fit, truth in zip(fits, truths, strict=True)]
    )
    ratios = errors / [point_deviations(fit, prior) for fit in fits]
    return VolumeCalibration(
        expected.clip(0.05), float(np.nanquantile(ratios, 0.9)), float(np.nanmean(errors))
    )
