"""The search for one object: at the examples' poses first, and then at all others."""

from dataclasses import replace

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.propose import ANGLES, SCALE_RATIO, WIDE_ANGLES, Proposer, how_many
from napari_aam.engine.search.refined.ranking import LEADS, Ranking

# The better the usual poses match at the coarse levels, the fewer others are tried.
LIKELY = 0.6  # from this match on, no other sizes
SURE = 0.8  # other turns only at the same place
FLAWLESS = 0.92  # none at all, unless deep features make the saving pointless
NEARBY = 3  # cells of the pattern around that place
OTHER_TURNS = 6  # proposals there


def find_one(ranking: Ranking, proposer: Proposer) -> list[Placement]:
    """The best placement, then its rivals."""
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
    if match >= SURE:
        reach = NEARBY * proposer.pattern.cell * leader.pose.scale
        nearby = replace(
            request, box=np.clip(leader.pose.centre + np.array([[-reach], [reach]]), *request.box)
        )
        peaks, most = proposer.peaks(nearby, all_turns, np.array([leader.pose.scale])), OTHER_TURNS
    else:
        peaks = proposer.peaks(request, all_turns, scales if match >= LIKELY else all_scales)
        most = how_many(request, all_turns)
    peaks = [each[~each.near(turns, scales)] for each in peaks]
    others = ranking.coarse(
        proposer.placements(request, peaks, most), ranking.score(leader) - LEADS[0], show=match < LIKELY
    )
    return ranking.finish(ranking.survivors(pool + others) if others else pool)


def _in_the_middle(ranking: Ranking) -> Placement:
    request = ranking.request
    return Placement(Pose(1, complex(*request.box.mean(axis=0))), request.prior.mean)
