"""The search for one object: at likely poses first, then wider for as long as it does not convince."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import Pose, as_complex
from napari_aam.engine.search.ranges import Turns, allows
from napari_aam.engine.search.refined.contest import SAME_TURN, Contest, by_place
from napari_aam.engine.search.refined.finder import ANGLES, SCALE_RATIO, WIDE_ANGLES, find_guesses
from napari_aam.engine.search.refined.landscape import UPRIGHT, Landscape
from napari_aam.engine.search.refined.pattern import EdgePattern
from napari_aam.engine.search.refined.refinement import Guess
from napari_aam.engine.search.request import Request

SURE = 1.15  # conviction at which neither glare nor other places are looked into
WIDEN = 0.7  # conviction below which every pose is tried everywhere
_NEAR_MARGIN, _WIDE_MARGIN = 0.03, 0.3  # of worth, by which an unusual pose must win
_TRAIL = 0.04  # of quality, beyond which a rival is given up


def find_one(contest: Contest, pattern: EdgePattern, landscape: Landscape) -> Guess:
    request, settings = contest.request, contest.request.settings
    turns, scales = _usual_turns(request, landscape), request.ranges.sizes(settings, SCALE_RATIO)
    best = usual = despite_glare(
        contest, lambda each: each.run(_guesses(pattern, each.request, turns, scales))
    )
    more_turns = request.ranges.turns(settings, ANGLES, wide=True) != turns
    if more_turns and not contest.is_flawless(usual):
        best = _better(_unwatched(contest), usual, _other_turns(pattern, request, usual), _NEAR_MARGIN)
    doubtful = contest.conviction(usual) < WIDEN and contest.conviction(best) < SURE
    if doubtful and (more_turns or not settings.scales):
        everywhere = request.poses(WIDE_ANGLES, SCALE_RATIO, wide=True)
        rivals = _guesses(pattern, request, *everywhere, floor=0.8 * best.finder_score)
        best = _better(contest, best, rivals, _WIDE_MARGIN if best is usual else _NEAR_MARGIN)
    return right_way_round(contest, best)


def despite_glare(contest: Contest, search: Callable[[Contest], Guess]) -> Guess:
    """Labels and implants draw false edges, so a doubtful search is repeated with them bridged.

    If that helps, the request keeps the bridged image.
    """
    request, best = contest.request, search(contest)
    area = (extent(request.prior.mean) * best.pose.scale) ** 2
    conviction = contest.conviction(best)
    around = best.points if conviction > WIDEN else np.array([(0, 0), request.pyramid.size])
    if conviction < SURE and (bridged := request.pyramid.without_glare(around, 0.01 * area)):
        robust = request.settings.updated(norm="lorentzian")
        other = replace(contest, request=replace(request, pyramid=bridged, settings=robust))
        if other.conviction(rival := search(other)) > conviction:
            request.pyramid, request.candidates, best = bridged, other.request.candidates, rival
    return best


def right_way_round(contest: Contest, best: Guess) -> Guess:
    """Try the object flipped about each of its axes, which the finder's steps in angle can miss."""
    if contest.is_flawless(best) or contest.conviction(best) < 0:
        return best
    mean, settings, pose = contest.prior.mean, contest.request.settings, best.pose
    doubled_axis = np.exp(1j * np.angle(np.square(as_complex(mean)).sum()))
    flipped = pose.factor * (doubled_axis.conjugate() if pose.mirrored else doubled_axis)
    poses = [Pose(sign * flipped, pose.shift, not pose.mirrored) for sign in (1, -1)]
    poses.append(Pose(-pose.factor, pose.shift, pose.mirrored))
    rivals = [Guess(each, mean, best.finder_score) for each in poses if allows(settings, each)]
    return _better(_unwatched(contest), best, rivals, _NEAR_MARGIN)


def _usual_turns(request: Request, landscape: Landscape) -> Turns:
    """The examples' turns, in an image that may lie on its side or be mirrored. Sets the familiarity."""
    settings, turns = request.settings, request.ranges.turns(request.settings, ANGLES)
    others = () if settings.angles else request.ranges.turns(settings, 4, wide=True)
    (angle, mirrored), request.familiarity = landscape.survey(request.pyramid, others)
    if (angle, mirrored) == UPRIGHT:
        return turns
    request.use_place = False
    return tuple((angle + (-own if mirrored else own), side != mirrored) for own, side in turns)


def _guesses(
    pattern: EdgePattern,
    request: Request,
    turns: Turns,
    scales: np.ndarray,
    floor: float = -np.inf,
    most: int = 0,
) -> list[Guess]:
    room = np.prod(request.box[1] - request.box[0]) / (extent(request.prior.mean) * np.median(scales)) ** 2
    # More room means more look-alikes.
    most = most or int(request.settings.candidates * np.clip(np.sqrt(room * len(turns) / 100), 1, 8))
    guesses = find_guesses(pattern, request, turns, scales, most, floor)
    if guesses:
        scores = np.array([guess.finder_score for guess in guesses])
        request.show_candidates("Finder", np.array([guess.points for guess in guesses]), scores)
    return guesses[:1] + [
        guess for guess in guesses[1:] if guess.finder_score >= 0.6 * guesses[0].finder_score
    ]


def _other_turns(pattern: EdgePattern, request: Request, best: Guess) -> list[Guess]:
    """An object that is nearly symmetric half convinces when it is the wrong way round."""
    turns = request.ranges.turns(request.settings, WIDE_ANGLES, wide=True)
    reach = 3 * pattern.cell * best.pose.scale
    box = np.clip(best.pose.centre + np.array([[-reach], [reach]]), *request.box)
    guesses = find_guesses(
        pattern, replace(request, box=box, watch=None), turns, np.array([best.pose.scale]), 6
    )
    same = by_place([best, *guesses], np.inf, SAME_TURN)[0]
    return [g for g in guesses if g not in same and g.finder_score > 0.85 * guesses[0].finder_score][:4]


def _unwatched(contest: Contest) -> Contest:
    """A routine check at one place mostly fails, and must not replace the candidates on show."""
    return replace(contest, request=replace(contest.request, watch=None))


def _better(contest: Contest, best: Guess, rivals: list[Guess], margin: float) -> Guess:
    rival = contest.challenge(rivals, contest.qualities(best) - _TRAIL)
    return rival if rival and contest.worth(rival) > contest.worth(best) + margin else best
