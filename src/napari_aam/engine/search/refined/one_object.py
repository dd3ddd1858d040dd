"""The search for one object: at the examples' poses first, and then at all others."""

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.propose import (
    ANGLES,
    SCALE_RATIO,
    WIDE_ANGLES,
    Proposer,
    how_many,
    turns_around,
)
from napari_aam.engine.search.refined.ranking import LEADS, Ranking
from napari_aam.engine.search.request import Request

# The better the usual poses match at the coarse levels, the fewer others are tried.
LIKELY = 0.6  # from this match on, no other sizes
SURE = 0.8  # other turns only at the same place
SURE_AT_LEAST, CLEAR_OF_CLUTTER = 0.68, 0.45  # the same already from the first, if clutter is so far behind
FLAWLESS = 0.92  # none at all, unless deep features make the saving pointless
NEARBY = 3  # cells of the pattern around that place
OTHER_TURNS = 6  # proposals there
OTHER_STARTS = 3  # proposals beside a given shape


def find_one(ranking: Ranking, proposer: Proposer, clutter: float = 0) -> list[Placement]:
    """The best placement, then its rivals. `clutter` is the match that clutter reaches, if known."""
    request = ranking.request
    turns, scales = request.poses(ANGLES, SCALE_RATIO)
    proposals = proposer.placements(request, proposer.peaks(request, turns, scales), how_many(request, turns))
    if surroundings := ranking.learned.surroundings:
        proposals += proposer.within(request, surroundings.pattern, proposals[:1])
    pool = ranking.coarse(proposals or [_in_the_middle(ranking)], show=True)
    leader, match = pool[0], ranking.match(pool[0])

    all_turns, all_scales = request.poses(WIDE_ANGLES, SCALE_RATIO, wide=True)
    if match >= FLAWLESS and proposer.wide is None:
        return ranking.finish(pool)
    if match >= (np.clip(clutter + CLEAR_OF_CLUTTER, SURE_AT_LEAST, SURE) if clutter else SURE):
        nearby, most = _near(request, proposer, leader.pose), OTHER_TURNS
        peaks = proposer.peaks(nearby, all_turns, np.array([leader.pose.scale]))
    else:
        peaks = proposer.peaks(request, all_turns, scales if match >= LIKELY else all_scales)
        most = how_many(request, all_turns)
    peaks = [each[~each.near(turns, scales)] for each in peaks]
    others = ranking.coarse(
        proposer.placements(request, peaks, most), ranking.score(leader) - LEADS[0], show=match < LIKELY
    )
    return ranking.finish(ranking.survivors(pool + others) if others else pool)


def find_from(ranking: Ranking, proposer: Proposer, start: Placement) -> list[Placement]:
    """The same from a given shape. If that matches poorly, the poses right beside it are tried too."""
    request, pose = ranking.request, start.pose
    if ranking.learned.close is not None or request.pins:  # both of these reach far by themselves
        return ranking.finish([start])
    pool = ranking.coarse([start])
    if ranking.match(pool[0]) < SURE:
        turns = turns_around(pose)
        nearby = _near(request, proposer, pose)
        peaks = proposer.peaks(nearby, turns, pose.scale * SCALE_RATIO ** np.arange(-1, 2))
        pool = ranking.survivors(pool + ranking.coarse(proposer.placements(nearby, peaks, OTHER_STARTS)))
    return ranking.finish(pool)


def _near(request: Request, proposer: Proposer, pose: Pose) -> Request:
    return request.around(pose.centre, NEARBY * proposer.pattern.cell * pose.scale)


def _in_the_middle(ranking: Ranking) -> Placement:
    request = ranking.request
    return Placement(Pose(1, complex(*request.box.mean(axis=0))), request.prior.mean)
