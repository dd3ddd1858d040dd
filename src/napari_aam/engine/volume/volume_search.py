"""The search in a volume: propose poses, refine them from coarse to fine, and keep the best."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.search.found import apart
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.volume.point_detectors import PointDetectors
from napari_aam.engine.volume.pose_search import USUAL_DEGREES, PoseFinder, Proposals
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.rotations import degrees_between
from napari_aam.engine.volume.volume_confidence import VolumeCalibration
from napari_aam.engine.volume.volume_fit import VolumeCandidate, VolumeStep
from napari_aam.engine.volume.volume_refinement import PosedShape, refine
from napari_aam.engine.volume.volume_request import VolumeRequest
from napari_aam.engine.volume.voxels import Volume

# Lengths are shares of the shape's diagonal.
PROPOSALS = 3  # refined for each of `settings.candidates`, both at usual rotations and at any
SURVIVORS = (4, 3, 2)  # after the second level and each later one; the last holds from then on
SAME_PROPOSAL, SAME_FIT = 0.08, 0.05  # lengths: a mean distance under which two shapes end as one
RIVAL = 0.08  # length: a shape whose landmarks or surfaces lie this far off, on average, is another answer
SURROUNDINGS = 0.35  # length read around a shape: the coarsest window's reach
FINEST_READ = 1 / 220  # length: the voxel size to which a finer volume is reduced
UNUSUAL_COST = 0.08  # of the match, for a rotation far from every example's
CONSTRAINT_COST = 5.0  # of the match, for each length by which a shape misses the box, click or pins
FAR_BEHIND = 0.4  # of the match: a placement that trails the best by more never catches up
MIRROR_GAIN = 1.25  # by which a mirror image must match better, if no example was one


@dataclass(frozen=True, eq=False)
class VolumeSearcher:
    """`levels` run from coarse to fine, and see the mean of the volume's `channels`.

    A shape's first `landmark_count` points are landmarks, and the rest lie on surfaces.
    """

    channels: tuple[int, ...]
    landmark_count: int
    prior: ElasticPrior
    finder: PoseFinder
    levels: tuple[PointDetectors, ...]
    calibration: VolumeCalibration

    def find(self, request: VolumeRequest) -> tuple[list[PosedShape], VolumePyramid]:
        """The best placement and then the runners-up, and the part of the volume around the best."""
        sides = request.sides(self.finder)
        found = self._find(request, sides)
        if (
            len(sides) == 1
            and request.settings.mirror == "auto"
            and not self.calibration.convinces(found[0][0])
        ):
            mirrored = self._find(request, (True,))
            gain = self.calibration.match(mirrored[0][0]) - MIRROR_GAIN * self.calibration.match(found[0][0])
            if gain > 0 and self.calibration.convinces(mirrored[0][0]):
                return mirrored
        return found

    def fit(self, request: VolumeRequest, placement: PosedShape) -> tuple[list[PosedShape], VolumePyramid]:
        """Refine a shape that is already near its object."""
        pyramid = self.read_around(request.volume, placement, [], SURROUNDINGS)
        for level in self.levels:
            placement = refine(placement, level, self.prior, pyramid, request.pins)
            self.show(request, "Refining", [placement])
        return [placement], pyramid

    def read_around(
        self,
        volume: Volume,
        placement: PosedShape,
        read: list[VolumePyramid],
        reach: float = SURROUNDINGS * 0.6,
    ) -> VolumePyramid:
        """The volume around a shape in full detail: one of those already `read`, or else a new one."""
        points, size = placement.points, diagonal(self.prior.mean) * placement.pose.scale
        for pyramid in read:
            if pyramid.covers(volume.window_around(points, 0.6 * reach * size)):
                return pyramid
        window = volume.window_around(points, reach * size)
        read[:] = [*read[-1:], VolumePyramid(volume, self.channels, FINEST_READ * size, window)]
        return read[-1]

    def rank(self, request: VolumeRequest, placement: PosedShape) -> float:
        """The match, less a little for an unusual rotation and more for missing what the user gave."""
        degrees = degrees_between(placement.pose.rotation[None], self.finder.rotations).min()
        cost = UNUSUAL_COST * np.clip(degrees / USUAL_DEGREES - 1, 0, 1)
        return (
            self.calibration.match(placement) - cost - CONSTRAINT_COST * request.misses_by(placement.points)
        )

    def rival(self, placements: list[PosedShape]) -> PosedShape | None:
        """The best placement that is another answer than the first.

        Surfaces are compared by their nearest points, so a round object that is only turned is no rival.
        """
        best, count = placements[0].points, self.landmark_count
        for other in placements[1:]:
            distances = [
                np.linalg.norm(other.points - best, axis=1)[:count],
                KDTree(best).query(other.points[count:])[0],
            ]
            if max(part.mean() for part in distances if len(part)) > RIVAL * diagonal(best):
                return other
        return None

    def candidates(self, placements: list[PosedShape]) -> tuple[VolumeCandidate, ...]:
        scores = [self.calibration.confidence(each) if each.scores else 0.0 for each in placements]
        return tuple(map(VolumeCandidate, (each.points for each in placements), scores))

    def show(self, request: VolumeRequest, stage: str, placements: list[PosedShape]) -> None:
        if request.watch and placements:
            request.watch(VolumeStep(stage, placements[0].points, self.candidates(placements)))

    def _find(
        self, request: VolumeRequest, sides: tuple[bool, ...]
    ) -> tuple[list[PosedShape], VolumePyramid]:
        placements: list[PosedShape] = []
        count = request.settings.candidates
        for pyramid, kinds in request.proposals(self.finder, self.channels, sides, peaks_only=False):
            found = [each for proposals in kinds for each in self._distinct(proposals, PROPOSALS * count)]
            self.show(request, "Finder", found)
            found = [refine(each, self.levels[0], self.prior, pyramid, {}) for each in found]
            found = [
                refine(each, self.levels[1], self.prior, pyramid, {})
                for each in self._best(request, found, count)
            ]
            placements = self._best(request, placements + found, SURVIVORS[0])
        read: list[VolumePyramid] = []
        for index, level in enumerate(self.levels[2:], 1):
            found = [
                refine(each, level, self.prior, self.read_around(request.volume, each, read), request.pins)
                for each in placements
            ]
            placements = self._best(request, found, SURVIVORS[min(index, len(SURVIVORS) - 1)])
        return placements, self.read_around(request.volume, placements[0], read)

    def _distinct(self, proposals: Proposals, count: int) -> list[PosedShape]:
        """The best proposals that are not near a better one."""
        mean, first = self.prior.mean, slice(100 * count)
        turned = mean[spread_out(mean, 0, 8)] @ proposals.rotations[first].mT
        points = proposals.scales[first, None, None] * turned + proposals.centres[first, None]
        kept = _unlike(points, SAME_PROPOSAL * diagonal(mean), count)
        return [PosedShape(proposals.pose(index), mean) for index in kept]

    def _best(self, request: VolumeRequest, placements: list[PosedShape], count: int) -> list[PosedShape]:
        """The best `count` placements that differ and are not far behind, and also the best rival."""
        ranks = np.array([self.rank(request, each) for each in placements])
        order = np.argsort(-ranks, kind="stable")
        hopeful = (ranks[order] > ranks.max() - FAR_BEHIND) | (len(placements[0].scores) < 2)
        ranked = [placements[index] for index in order[hopeful]]
        points = np.array([each.points for each in ranked])
        kept = [ranked[index] for index in _unlike(points, SAME_FIT * diagonal(points[0]), count)]
        if (rival := self.rival(ranked)) and rival not in kept:
            kept.append(rival)
        self.show(request, "Refining", kept)
        return kept


def _unlike(shapes: np.ndarray, gap: float, count: int) -> list[int]:
    """The first `count` of (k, n, 3) whose mean distance from each one kept before is over `gap`."""

    def alike(first: int, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm(shapes[others] - shapes[first], axis=2).mean(axis=1) <= gap

    return apart(np.arange(len(shapes)), alike, count).tolist()
