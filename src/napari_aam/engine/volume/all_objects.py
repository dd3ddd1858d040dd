"""Finding every object in a volume. An object costs the same however many there are."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.volume.pose_search import Proposals
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.volume_refinement import PosedShape, refine
from napari_aam.engine.volume.volume_request import VolumeRequest
from napari_aam.engine.volume.volume_search import VolumeSearcher

GIVE_UP_BELOW = 0.85  # of the match that convinces: a placement under it is dropped before its finest level
MOST_MISSES = 40  # proposals in a row that lead to no object, after which a tile is left
MOST_OVERLAP = 0.3  # share of a shape's points within other objects, over which it is no object of its own


def find_all(searcher: VolumeSearcher, request: VolumeRequest) -> Iterator[tuple[PosedShape, VolumePyramid]]:
    """Each object that matches well, once, with the part of the volume around it."""
    prior, sides = searcher.prior, request.sides(searcher.finder)
    taken = _TakenSpace(diagonal(prior.mean))
    for coarse, kinds in request.proposals(searcher.finder, searcher.channels, sides, peaks_only=True):
        proposals, misses = Proposals.joined(kinds), 0
        for index in range(len(proposals.scores)):
            if taken.share(proposals.centres[index, None]):
                continue
            placement = refine(
                PosedShape(proposals.pose(index), prior.mean), searcher.levels[0], prior, coarse, {}
            )
            searcher.show(request, "Finder", [placement])
            found = (
                None
                if taken.overlaps(placement.points)
                else _refined_if_convincing(searcher, request, placement)
            )
            if found and not taken.overlaps(found[0].points):
                taken.add(found[0].points)
                misses = 0
                if not request.misses_by(found[0].points):
                    yield found
            elif (misses := misses + 1) == MOST_MISSES:
                break


def _refined_if_convincing(
    searcher: VolumeSearcher, request: VolumeRequest, placement: PosedShape
) -> tuple[PosedShape, VolumePyramid] | None:
    """The placement refined through the finer levels, unless it matches too poorly at any of them."""
    read: list[VolumePyramid] = []
    for level in searcher.levels[1:]:
        if searcher.calibration.match(placement) < GIVE_UP_BELOW * searcher.calibration.threshold:
            return None
        pyramid = searcher.read_around(request.volume, placement, read)
        placement = refine(placement, level, searcher.prior, pyramid, {})
    return (placement, pyramid) if searcher.calibration.convinces(placement) else None


class _TakenSpace:
    """The space that found objects fill, as ellipsoids in a grid of buckets `size` wide."""

    def __init__(self, size: float) -> None:
        self._size = size
        self._buckets: dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]] = {}

    def add(self, points: np.ndarray) -> None:
        # Points on a sphere have a third of its squared radius as their variance along each axis.
        inverse = np.linalg.inv(3 * np.cov(points.T) + (0.03 * self._size) ** 2 * np.eye(3))
        for bucket in self._buckets_of(points):
            self._buckets.setdefault(bucket, []).append((points.mean(axis=0), inverse))

    def share(self, points: np.ndarray) -> float:
        """The share of the points that lie within found objects."""
        inside = np.zeros(len(points), bool)
        for bucket in self._buckets_of(points):
            for centre, inverse in self._buckets.get(bucket, []):
                inside |= ((points - centre) @ inverse * (points - centre)).sum(axis=1) < 1
        return float(inside.mean())

    def overlaps(self, points: np.ndarray) -> bool:
        """Judged a little inside the shape, so that objects may touch."""
        return self.share(0.8 * points + 0.2 * points.mean(axis=0)) > MOST_OVERLAP

    def _buckets_of(self, points: np.ndarray) -> Iterator[tuple[int, ...]]:
        cells = np.floor(points / self._size).astype(int)
        return product(*map(range, cells.min(axis=0), cells.max(axis=0) + 1))
