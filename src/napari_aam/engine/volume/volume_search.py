"""The search in a volume: propose poses, refine them from coarse to fine, and keep the best."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.volume.filter_bank import REACH
from napari_aam.engine.volume.point_detectors import PointDetectors
from napari_aam.engine.volume.pose_search import USUAL_DEGREES, PoseFinder, Proposals
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.rotations import degrees_between, even_rotations
from napari_aam.engine.volume.volume_confidence import VolumeCalibration
from napari_aam.engine.volume.volume_fit import VolumeCandidate, VolumeStep, VolumeWatch
from napari_aam.engine.volume.volume_refinement import Placement, refine
from napari_aam.engine.volume.voxels import Volume, box_corners, window_corners

# Lengths are shares of the shape's diagonal.
PROPOSALS = 4  # refined for each of `settings.candidates`, both at usual rotations and at any
SURVIVORS = (4, 3, 2)  # after the second level and each later one; the last holds from then on
SAME_PROPOSAL, SAME_FIT = 0.08, 0.05  # lengths: a mean distance under which two shapes end as one
SURROUNDINGS = 0.35  # length read around a shape: the coarsest window's reach
MOST_VOXELS_ACROSS = 220  # over the diagonal; an object's surroundings then take about 100 MB
TILE = 56  # finder cells along each side of the part of a volume that is in memory at once
MOST_TILES = 4096  # several hours' work
UNUSUAL_COST = 0.08  # of the match, for a rotation far from every example's
CONSTRAINT_COST = 5.0  # of the match, for each length by which a shape misses the box, click or pins
GIVE_UP_BELOW = 0.55  # match at which `find_all` drops a placement before its finest level
MOST_MISSES = 40  # proposals in a row that lead to no object, after which `find_all` leaves a tile


@dataclass(frozen=True, eq=False)
class VolumeRequest:
    """One search of a canonical `volume`. `box` (2, 3) bounds the object's centre; `click` is on it."""

    volume: Volume
    settings: SearchSettings
    pins: Mapping[int, np.ndarray] = field(default_factory=dict)
    box: np.ndarray | None = None
    click: np.ndarray | None = None
    watch: VolumeWatch | None = None

    def misses_by(self, points: np.ndarray) -> float:
        """How far a shape is from the user's box, click and pins, over its diagonal."""
        centre, distance = points.mean(axis=0), 0.0
        if self.box is not None:
            distance += float(np.linalg.norm(centre - centre.clip(*self.box)))
        if self.click is not None:
            directions = even_rotations(100)[:, 0]
            distance += max((directions @ self.click - (points @ directions.T).max(axis=0)).max(), 0)
        distance += sum(np.linalg.norm(points[index] - place) for index, place in self.pins.items()) / max(
            len(self.pins), 1
        )
        return distance / diagonal(points)


@dataclass(frozen=True, eq=False)
class VolumeSearcher:
    """`levels` run from coarse to fine. They see the mean of the volume's `channels`."""

    channels: tuple[int, ...]
    prior: ElasticPrior
    finder: PoseFinder
    levels: tuple[PointDetectors, ...]
    calibration: VolumeCalibration

    def find(self, request: VolumeRequest) -> tuple[list[Placement], VolumePyramid]:
        """The best placement and then its rivals, and the part of the volume around the best."""
        placements: list[Placement] = []
        count = PROPOSALS * request.settings.candidates
        for pyramid, kinds in self._proposals(request, peaks_only=False):
            starts = [each for proposals in kinds for each in self._distinct(request, proposals, count)]
            self._show(request, "Finder", starts)
            found = [refine(each, self.levels[0], self.prior, pyramid, {}) for each in starts]
            found = self._best(request, found, request.settings.candidates)
            found = [refine(each, self.levels[1], self.prior, pyramid, {}) for each in found]
            placements = self._best(request, placements + found, SURVIVORS[0])
        read: list[VolumePyramid] = []
        for index, level in enumerate(self.levels[2:], 1):
            found = [
                refine(each, level, self.prior, self.read_around(request.volume, each, read), request.pins)
                for each in placements
            ]
            placements = self._best(request, found, SURVIVORS[min(index, len(SURVIVORS) - 1)])
        return placements, self.read_around(request.volume, placements[0], read)

    def find_all(self, request: VolumeRequest) -> Iterator[tuple[Placement, VolumePyramid]]:
        """Each object that matches well, once. An object costs the same however many there are."""
        taken = _Taken(diagonal(self.prior.mean))
        for coarse, kinds in self._proposals(request, peaks_only=True):
            proposals, misses = Proposals.joined(kinds), 0
            for index in range(len(proposals.scores)):
                if taken.holds(proposals.centres[index]):
                    continue
                placement = refine(
                    Placement(proposals.pose(index), self.prior.mean), self.levels[0], self.prior, coarse, {}
                )
                self._show(request, "Finder", [placement])
                found = None if taken.holds(placement.pose.shift) else self._pursue(request, placement)
                if found and not taken.holds(found[0].pose.shift) and not request.misses_by(found[0].points):
                    taken.add(found[0].points)
                    misses = 0
                    yield found
                elif (misses := misses + 1) == MOST_MISSES:
                    break

    def fit(self, request: VolumeRequest, placement: Placement) -> tuple[Placement, VolumePyramid]:
        """Refine a shape that is already near its object."""
        pyramid = self.read_around(request.volume, placement, [], SURROUNDINGS)
        for level in self.levels:
            placement = refine(placement, level, self.prior, pyramid, request.pins)
            self._show(request, "Refining", [placement])
        return placement, pyramid

    def read_around(
        self, volume: Volume, placement: Placement, read: list[VolumePyramid], reach: float = SURROUNDINGS / 2
    ) -> VolumePyramid:
        """The volume around a shape in full detail: one of those already `read`, or else a new one."""
        points = placement.points
        margin = reach * diagonal(self.prior.mean) * placement.pose.scale
        needed = volume.window_around(points, margin / 2)
        for pyramid in read:
            if all(
                has.start <= side.start and side.stop <= has.stop
                for has, side in zip(pyramid.window, needed, strict=True)
            ):
                return pyramid
        read.append(
            VolumePyramid(
                volume,
                self.channels,
                finest_read(self.prior.mean) * placement.pose.scale,
                volume.window_around(points, margin),
            )
        )
        return read[-1]

    def rank(self, request: VolumeRequest, placement: Placement) -> float:
        """The match, less a little for an unusual rotation and more for missing what the user gave."""
        degrees = degrees_between(placement.pose.rotation[None], self.finder.rotations).min()
        unusual = np.clip(degrees / USUAL_DEGREES - 1, 0, 1)
        return (
            self.calibration.match(placement)
            - UNUSUAL_COST * unusual
            - CONSTRAINT_COST * request.misses_by(placement.points)
        )

    def _pursue(self, request: VolumeRequest, placement: Placement) -> tuple[Placement, VolumePyramid] | None:
        read: list[VolumePyramid] = []
        for level in self.levels[1:]:
            if self.calibration.match(placement) < GIVE_UP_BELOW:
                return None
            pyramid = self.read_around(request.volume, placement, read)
            placement = refine(placement, level, self.prior, pyramid, {})
        return (placement, pyramid) if self.calibration.confidence(placement) >= 0.5 else None

    def _proposals(
        self, request: VolumeRequest, peaks_only: bool
    ) -> Iterator[tuple[VolumePyramid, list[Proposals]]]:
        """For each tile, its coarse pyramid and its proposals at usual rotations and at any."""
        volume, scales = request.volume, self.finder.sizes(request.settings.scales)
        mirrored = request.settings.mirror == "both" or (
            request.settings.mirror == "auto" and (np.linalg.det(self.finder.rotations) < 0).any()
        )
        sides = (False, True) if mirrored else (False,)
        for region in self._tiles(request, scales):
            window = volume.window_around(region, (REACH + 4) * self.finder.cell * scales[-1])
            pyramid = VolumePyramid(volume, self.channels, self.levels[1].step * scales[0] / 2, window)
            found = [self.finder.propose(pyramid, region, scale, sides, peaks_only) for scale in scales]
            yield pyramid, [Proposals.joined(kind) for kind in zip(*found, strict=True)]

    def _tiles(self, request: VolumeRequest, scales: np.ndarray) -> Iterator[np.ndarray]:
        """The corners of boxes that together hold every place where the object's centre may be."""
        volume, window = request.volume, request.volume.whole
        if known := [*request.pins.values(), *([] if request.click is None else [request.click])]:
            radius = np.linalg.norm(self.prior.mean, axis=1).max() * scales[-1]
            window = volume.window_around(np.mean(known, axis=0)[None], radius)
        elif request.box is not None:
            window = volume.window_around(box_corners(*request.box), 0)
        low, high = window_corners(window)[[0, -1]]
        counts = np.ceil((high - low + 1) * volume.spacing / (TILE * self.finder.cell * scales[0]))
        if counts.prod() > MOST_TILES:
            ratio = (volume.size * volume.spacing).max() / diagonal(self.prior.mean)
            raise AamError(
                f"The volume is {ratio:.0f} times as long as the model's object. Check its voxel size and "
                "unit, or search within a box."
            )
        side = (high - low) / counts
        for tile in product(*map(range, counts.astype(int))):
            yield volume.to_world(box_corners(low + side * tile, low + side * tile + side))

    def _distinct(self, request: VolumeRequest, proposals: Proposals, count: int) -> list[Placement]:
        """The best proposals that are not near a better one."""
        mean, first = self.prior.mean, slice(100 * count)
        anchors = mean[spread_out(mean, 0, 8)]
        points = (
            proposals.scales[first, None, None] * anchors @ proposals.rotations[first].mT
            + proposals.centres[first, None]
        )
        order = np.arange(len(points))
        kept: list[Placement] = []
        while len(order) and len(kept) < count:
            kept.append(Placement(proposals.pose(order[0]), mean))
            order = order[
                np.linalg.norm(points[order] - points[order[0]], axis=2).mean(axis=1)
                > SAME_PROPOSAL * diagonal(mean)
            ]
        return kept

    def _best(self, request: VolumeRequest, placements: list[Placement], count: int) -> list[Placement]:
        kept: list[Placement] = []
        for each in sorted(placements, key=lambda each: -self.rank(request, each)):
            if len(kept) < count and all(separation(each, other) > SAME_FIT for other in kept):
                kept.append(each)
        self._show(request, "Refining", kept)
        return kept

    def _show(self, request: VolumeRequest, stage: str, placements: list[Placement]) -> None:
        if request.watch and placements:
            request.watch(VolumeStep(stage, placements[0].points, self.candidates(placements)))

    def candidates(self, placements: list[Placement]) -> tuple[VolumeCandidate, ...]:
        return tuple(
            VolumeCandidate(each.points, self.calibration.confidence(each) if each.scores else 0.0)
            for each in placements
        )


def finest_read(mean: np.ndarray) -> float:
    """The voxel size to which a finer volume is reduced."""
    return diagonal(mean) / MOST_VOXELS_ACROSS


def separation(first: Placement, second: Placement) -> float:
    """The mean distance between two shapes' points, over the first one's diagonal."""
    points = first.points
    return float(np.linalg.norm(points - second.points, axis=1).mean() / diagonal(points))


class _Taken:
    """The space that found objects fill, as ellipsoids in a grid of buckets `size` wide."""

    def __init__(self, size: float) -> None:
        self._size = size
        self._buckets: dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]] = {}

    def add(self, points: np.ndarray) -> None:
        # Points on a sphere have a third of its squared radius as their variance along each axis.
        ellipsoid = (
            points.mean(axis=0),
            np.linalg.inv(3 * np.cov(points.T) + (0.05 * self._size) ** 2 * np.eye(3)),
        )
        low, high = (
            np.floor(end / self._size).astype(int) for end in (points.min(axis=0), points.max(axis=0))
        )
        for bucket in product(*map(range, low, high + 1)):
            self._buckets.setdefault(bucket, []).append(ellipsoid)

    def holds(self, point: np.ndarray) -> bool:
        nearby = self._buckets.get(tuple(np.floor(point / self._size).astype(int).tolist()), [])
        return any((point - centre) @ inverse @ (point - centre) < 1 for centre, inverse in nearby)
