"""The search for every object: at any turn, at any likely size, or else at any size."""

import numpy as np

from napari_aam.engine.geometry.distances import diagonal, extent
from napari_aam.engine.search.refined.contest import REVIEW, Contest, by_place
from napari_aam.engine.search.refined.finder import SCALE_RATIO, WIDE_ANGLES, find_guesses
from napari_aam.engine.search.refined.one_object import right_way_round
from napari_aam.engine.search.refined.pattern import EdgePattern
from napari_aam.engine.search.refined.refinement import Guess

_LEAST_SCORE = 0.3  # of the finder
_BESIDE = 0.6  # of the extent: whole objects that merely lie in a row are further apart
_HOPELESS = 0.4  # quality
_OF_BEST, _OF_NEIGHBOUR = 0.5, 0.78  # shares of their conviction


def find_every(contest: Contest, pattern: EdgePattern) -> list[Guess]:
    request, reach = contest.request, diagonal(contest.prior.mean)
    turns, wide_scales = request.poses(WIDE_ANGLES, SCALE_RATIO, wide=True)
    winners: list[Guess] = []
    for scales in (request.ranges.sizes(request.settings, SCALE_RATIO), wide_scales):
        guesses = find_guesses(pattern, request, turns, scales, None, _LEAST_SCORE)
        guesses = [guess for guess in guesses if guess.finder_score > 0.5 * guesses[0].finder_score]
        for group in by_place(guesses, 2.5 * pattern.cell):
            if not any(_covers(winner, group[0], reach) for winner in winners):
                winner = contest.challenge(group[:6], _HOPELESS)
                if winner and contest.conviction(winner) >= REVIEW:
                    winners.append(right_way_round(contest, winner))
        if winners:
            break
    return _not_outshone(contest, winners)


def _not_outshone(contest: Contest, winners: list[Guess]) -> list[Guess]:
    """What is far worse than the best object is clutter, and worse than the one next to it, a look-alike."""
    convictions = np.array([contest.conviction(winner) for winner in winners])
    centres, size = np.array([winner.pose.shift for winner in winners]), extent(contest.prior.mean)

    def least(winner: Guess) -> float:
        beside = convictions[abs(centres - winner.pose.shift) < _BESIDE * size * winner.pose.scale]
        return max(_OF_BEST * convictions.max(), _OF_NEIGHBOUR * beside.max())

    return [each for each, conviction in zip(winners, convictions, strict=True) if conviction >= least(each)]


def _covers(winner: Guess, guess: Guess, reach: float) -> bool:
    """Whether a guess is centred well within an object that was already found."""
    if abs(guess.pose.shift - winner.pose.shift) > winner.pose.scale * reach:
        return False
    local = winner.pose.undo(np.array(guess.pose.centre))
    return bool(local @ np.linalg.solve(np.cov(winner.aligned.T) + 1e-6 * np.eye(2), local) < 2)
