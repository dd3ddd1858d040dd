"""Step 1, propose: likely poses of the mean shape, from the edge pattern and from the deep maps."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.pose import Pose, as_points
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.search.refined.deep_finder import find_deep_peaks
from napari_aam.engine.search.refined.deep_maps import DeepMaps
from napari_aam.engine.search.refined.edge_finder import find_edge_peaks
from napari_aam.engine.search.refined.pattern import EdgePattern
from napari_aam.engine.search.refined.peaks import Peaks
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.refine import WIDE_WINDOWS, refine_on_deep
from napari_aam.engine.search.request import Request

ANGLES, WIDE_ANGLES = 32, 20  # round the circle, near the examples' turns and everywhere
SCALE_RATIO = 1.17  # between one size that is tried and the next
EDGE_GAP, DEEP_GAP = 2.0, 3.0  # cells of the pattern between two proposals' points, on average
OTHER_PLACES = 3  # best peaks at different places, which are always among the proposals
WEAKEST = 0.6  # of the best peak's score
MIRRORED_PEAK = 0.8  # of its score counts, since surroundings such as a chest are nearly symmetric
CLEAR_PEAK = 0.5  # a deep peak's score
DEEP_ERROR = 0.3  # of the extent, by which such a peak may be off
POSITION_WEIGHT, CONSTRAINT_WEIGHT = 0.15, 0.2  # of those penalties, against the best peak's score


@dataclass(frozen=True, eq=False)
class Proposer:
    """`wide` are the deep maps of the whole image, if the model has deep features."""

    pattern: EdgePattern
    wide: DeepMaps | None

    def peaks(self, request: Request, turns: Turns, scales: np.ndarray, narrow: bool = True) -> list[Peaks]:
        """The edge finder's, then the deep finder's if there is one.

        Where the second sees an object clearly, it may `narrow` the first one's work to its own places.
        """
        if self.wide is None:
            return [find_edge_peaks(self.pattern, request, turns, scales)]
        deep = find_deep_peaks(self.wide, request, turns, scales)
        if narrow and (best := deep.scores.max(initial=0)) >= CLEAR_PEAK:
            places = as_points(deep.shifts[deep.scores >= WEAKEST * best])
            request = request.around(places, DEEP_ERROR * request.extent * scales.max())
        return [find_edge_peaks(self.pattern, request, turns, scales), deep]

    def placements(self, request: Request, peaks: list[Peaks], most: int) -> list[Placement]:
        """The `most` best distinct peaks of the edge finder, and half as many of the deep one."""
        mean = request.prior.mean
        radius, found = np.sqrt(np.square(mean).sum(axis=1).mean()), []
        for each, gap, count in zip(peaks, (EDGE_GAP, DEEP_GAP), (most, (most + 1) // 2), strict=False):
            penalties = POSITION_WEIGHT * request.position_penalty(as_points(each.shifts))
            ranks = each.scores - penalties * each.scores.max(initial=0)
            if request.pins or request.click is not None:
                ranks -= CONSTRAINT_WEIGHT * request.constraint_penalty(each.points(mean))
            best = each.distinct(ranks, radius, gap * self.pattern.cell, count)
            # A round object fills the list with its own turns, and would hide its twin.
            places = each.distinct(ranks, 0, radius, OTHER_PLACES)
            best = Peaks.joined([best, places[~np.isin(places.shifts, best.shifts)]])
            best = best[(best.scores >= WEAKEST * best.scores[:1]) | (np.arange(len(best)) == 0)]
            placements = [Placement(pose, mean, self.wide) for pose in best.poses()]
            if self.wide is not None and gap == DEEP_GAP:  # too rough for the edge detectors as they are
                placements = [refine_on_deep(request, one, self.wide, WIDE_WINDOWS) for one in placements]
            found += placements
        return found

    def within(self, request: Request, surroundings: EdgePattern, known: list[Placement]) -> list[Placement]:
        """Poses where the image, at any turn, is most like the surroundings, unless that is `known`."""
        turns, scales = request.poses(WIDE_ANGLES, SCALE_RATIO, wide=True)[0], np.ones(1)
        peaks = find_edge_peaks(surroundings, request, turns, scales)
        if not len(peaks):
            return []
        unusual = peaks.mirrored & ~request.ranges.mirrored.any()
        [pose] = peaks[np.where(unusual, MIRRORED_PEAK * peaks.scores, peaks.scores).argsort()[-1:]].poses()
        for each in known:
            if (
                abs(each.pose.shift - pose.shift) < surroundings.cell
                and (each.pose.factor / pose.factor).real > 0
            ):
                return []
        nearby = request.around(pose.centre, surroundings.cell)
        scales = request.ranges.sizes(request.settings, SCALE_RATIO)
        peaks = find_edge_peaks(self.pattern, nearby, turns_around(pose), scales)
        return self.placements(nearby, [peaks], OTHER_PLACES + 1)


def turns_around(pose: Pose) -> Turns:
    """The nearest of the usual angles and its two neighbours, whose patterns can so be used again."""
    step = 2 * np.pi / ANGLES
    nearest = round(np.radians(pose.angle) / step)
    return tuple((step * (nearest + off), pose.mirrored) for off in (-1, 0, 1))


def how_many(request: Request, turns: Turns) -> int:
    """The setting `candidates`, and up to eight times that in a roomy image, which holds more look-alikes."""
    room = np.prod(request.box[1] - request.box[0]) / request.extent**2
    return int(request.settings.candidates * np.clip(np.sqrt(room * len(turns) / 100), 1, 8))
