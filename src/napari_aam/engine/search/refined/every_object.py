"""The search for every object: at any turn, at any likely size, or else at any size."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import as_points
from napari_aam.engine.search.refined.peaks import Peaks
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.propose import SCALE_RATIO, WIDE_ANGLES, Proposer
from napari_aam.engine.search.refined.ranking import Ranking

LEAST_PEAK, WEAKEST_PEAK = 0.3, 0.4  # a peak's own score, and its share of the best one's
PLACE = 2.5  # cells of the pattern within which peaks are of one place
AT_ONE_PLACE = 6  # proposals
HOPELESS, PROMISING = 0.4, 0.6  # a place is given up if its coarse score and match are under these
LAST_TRIES = 40  # the best places at unlikely sizes: if none holds an object, the image is empty
BESIDE = 0.6  # of the extent: whole objects that merely lie in a row are further apart
OF_BEST, OF_NEIGHBOUR = 0.6, 0.85  # shares of their match that an object must reach


def find_every(
    ranking: Ranking, proposer: Proposer, is_object: Callable[[Placement], bool]
) -> Iterator[list[list[Placement]]]:
    """For each object its best placement, then that one's rivals: at the likely sizes, and then at all."""
    request = ranking.request
    turns, all_scales = request.poses(WIDE_ANGLES, SCALE_RATIO, wide=True)
    likely_scales = request.ranges.sizes(request.settings, SCALE_RATIO)
    for scales, tries in ((likely_scales, None), (all_scales, LAST_TRIES)):
        peaks = [_strong(each) for each in proposer.peaks(request, turns, scales, narrow=False)]
        places = _place_by_place(ranking, proposer, peaks, is_object)
        if first := next(filter(None, islice(places, tries)), None):
            yield _without_look_alikes(ranking, [first, *filter(None, places)])


def _strong(peaks: Peaks) -> Peaks:
    return peaks[peaks.scores > max(LEAST_PEAK, WEAKEST_PEAK * peaks.scores.max(initial=0))]


def _place_by_place(
    ranking: Ranking, proposer: Proposer, peaks: list[Peaks], is_object: Callable[[Placement], bool]
) -> Iterator[list[Placement]]:
    """Each place's finalists, or none if it holds no object, from the strongest peak down.

    A tree finds the peaks of each place, so that no step sees them all.
    """
    every, request = Peaks.joined(peaks), ranking.request
    finder = np.repeat(np.arange(len(peaks)), [len(each) for each in peaks])
    centres, done = as_points(every.shifts), np.zeros(len(every), bool)
    tree = KDTree(centres)
    for first in np.argsort(-every.scores, kind="stable"):
        if done[first]:
            continue
        here = np.array(
            tree.query_ball_point(centres[first], PLACE * proposer.pattern.cell * abs(every.factors[first]))
        )
        here = here[~done[here]]
        done[here] = True
        by_finder = [every[here[finder[here] == index]] for index in range(len(peaks))]
        pool = ranking.coarse(proposer.placements(request, by_finder, AT_ONE_PLACE), HOPELESS)
        pool = [each for each in pool if ranking.score(each) >= HOPELESS or ranking.match(each) >= PROMISING]
        if pool and is_object((finalists := ranking.finish(pool))[0]):
            yield finalists
            best = finalists[0]
            near = np.array(tree.query_ball_point(best.pose.centre, diagonal(best.points) / 2), int)
            local = best.pose.undo(centres[near])
            spread = np.linalg.inv(np.cov(best.aligned.T) + 1e-6 * np.eye(2))
            done[near[((local @ spread) * local).sum(axis=1) < 2]] = True  # centred well within the object
        else:
            yield []


def _without_look_alikes(ranking: Ranking, objects: list[list[Placement]]) -> list[list[Placement]]:
    """What is far worse than the best object is clutter, and worse than the one next to it, a look-alike."""
    poses, matches = (
        [each[0].pose for each in objects],
        np.array([ranking.match(each[0]) for each in objects]),
    )
    centres, reach = [pose.centre for pose in poses], BESIDE * ranking.request.extent
    beside = KDTree(centres).query_ball_point(centres, [reach * pose.scale for pose in poses])
    least = np.maximum(OF_BEST * matches.max(), [OF_NEIGHBOUR * matches[each].max() for each in beside])
    return [each for each, kept in zip(objects, matches >= least, strict=True) if kept]
