"""Finds how a drawing lies against a reference: its turn and side, and which path is which.

Every turn and both sides are tried. All paths share them, so that they agree with one another, and
each takes the start and direction that suit it best.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy  # loads its optimisers, which are slow to import, only on use

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.curves import Curve, curve_through
from napari_aam.engine.geometry.pose import as_complex
from napari_aam.engine.geometry.shape import Path, Shape

_SAMPLES = 128  # points at which two curves are compared; also the starts tried on a closed one
TURNS = np.exp(2j * np.pi * np.arange(120) / 120)  # 3° apart: sliding makes up the rest
_IMPOSSIBLE = 1e6  # a cost far above any squared misfit, but finite, as the assignment solver needs
# Factors on the squared misfit. Most specimens are photographed the same way up, so a turned,
# upside-down or mirrored match must be this much better than an upright one.
_TURN_PENALTY, _HALF_TURN_PENALTY, _MIRROR_PENALTY = 2.5, 1.5, 1.8
_PLAUSIBLE_MISFIT = 1.5  # times the best squared misfit: the outline alone cannot rule such a turn out
_MISFIT_FLOOR = 0.03  # of the shape's radius: two tracings of one object differ this much
_CHANCE_GAIN = 0.08  # of the radius: the misfit that a round, lumpy object sheds at some turn by chance


@dataclass(frozen=True, eq=False)
class PathMatch:
    """A reference path's first guess: its points' `stations` on a drawn curve that runs the same way."""

    curve: Curve
    stations: np.ndarray
    anchored: np.ndarray


@dataclass(frozen=True, eq=False)
class Match:
    """`turn` is a unit complex factor, applied after mirroring. `misfit` is a share of the radius.

    `plausible` marks the `TURNS` that fit about as well.
    """

    turn: complex
    mirrored: bool
    misfit: float
    path_matches: dict[Path, PathMatch]
    plausible: np.ndarray


@dataclass(frozen=True, eq=False)
class _Alignments:
    """The directions and starts with which a reference path can lie on a drawn one.

    `best` and `costs` are (side, turn): the best direction and start, as one index, and its squared misfit.
    """

    path_matches: list[PathMatch]
    shifts: np.ndarray
    best: np.ndarray
    costs: np.ndarray

    def path_match(self, side: int, turn: int) -> PathMatch:
        direction, shift = divmod(self.best[side, turn], len(self.shifts))
        base = self.path_matches[direction]
        return PathMatch(base.curve, base.stations + self.shifts[shift], base.anchored)


def lines(shape: Shape) -> list[Path]:
    """The paths that have more than one point."""
    return [path for path in shape.paths if len(path) > 1]


def single_points(shape: Shape) -> np.ndarray:
    """The indices of the points on none of the `lines`."""
    is_single = np.ones(len(shape.points), bool)
    for path in lines(shape):
        is_single[list(path.indices)] = False
    return np.flatnonzero(is_single)


def curve_of(shape: Shape, path: Path, closed: bool | None = None) -> Curve:
    vertices = as_complex(shape.points[list(path.indices)])
    return curve_through(vertices, path.closed if closed is None else closed)


def match(
    reference: Shape,
    drawn: Shape,
    anchors: Mapping[int, int],
    known_turn: int | None = None,
    known_side: int | None = None,
) -> Match:
    """Paths that one shape has and the other lacks are left out. Both have as many single points.

    `known_turn` is an index in `TURNS`, and `known_side` is 1 for a mirror image and else 0.
    """
    reference_unit, drawn_unit = _normalised(reference), _normalised(drawn)
    ours, theirs = _with_length(reference), _with_length(drawn)
    drawn_curves = {
        closed: [curve_of(drawn_unit, path, closed) for path in theirs] for closed in {p.closed for p in ours}
    }
    alignments = []
    for path in ours:
        curve, places = curve_of(reference_unit, path), _anchor_places(path, anchors)
        pairs = zip(theirs, drawn_curves[path.closed], strict=True)
        alignments.append([_alignments(curve, places, *pair) for pair in pairs])
    costs = np.array([[each.costs for each in row] for row in alignments])
    costs += _mismatches(ours, theirs)[..., None, None]

    totals = np.empty((2, len(TURNS)))
    for side, turn in np.ndindex(totals.shape):
        table = costs[:, :, side, turn]
        totals[side, turn] = table[scipy.optimize.linear_sum_assignment(table)].mean()
    totals += _single_point_costs(reference_unit, drawn_unit)

    side, turn = _best_side_and_turn(totals)
    turn = turn if known_turn is None else known_turn
    side = side if known_side is None else known_side
    if totals[side, turn] > _IMPOSSIBLE / costs[..., 0, 0].size / 2:
        raise AamError(
            "The anchors do not follow one another along the drawn outline as they do along the template. "
            "Check their order."
        )
    path_matches = {}
    for row, column in zip(*scipy.optimize.linear_sum_assignment(costs[:, :, side, turn]), strict=True):
        found = alignments[row][column].path_match(side, turn)
        curve = curve_of(drawn, theirs[column], ours[row].closed)
        forwards = found.curve is alignments[row][column].path_matches[0].curve
        path_matches[ours[row]] = PathMatch(
            curve if forwards else curve.reversed(), found.stations, found.anchored
        )
    plausible = totals[side] <= _PLAUSIBLE_MISFIT * totals[side, turn] + _CHANCE_GAIN**2
    return Match(
        complex(TURNS[turn]), bool(side), float(np.sqrt(totals[side, turn])), path_matches, plausible
    )


def _with_length(shape: Shape) -> list[Path]:
    paths = [path for path in lines(shape) if curve_of(shape, path).length]
    if not paths:
        raise AamError(
            "The outline has no length: its points are missing or all in one place. Draw it again."
        )
    return paths


def _normalised(shape: Shape) -> Shape:
    """The shape centred and scaled to unit radius, however its vertices are spaced."""
    curves = [curve_of(shape, path) for path in _with_length(shape)]
    samples = np.concatenate([curve.at(curve.evenly(_SAMPLES)) for curve in curves])
    weights = np.repeat([curve.length for curve in curves], _SAMPLES)
    centre = np.average(samples, weights=weights)
    radius = np.sqrt(np.average(np.abs(samples - centre) ** 2, weights=weights))
    return shape.with_points((shape.points - (centre.real, centre.imag)) / radius)


def _turned_costs(ours: np.ndarray, theirs: np.ndarray, starts: int = 1) -> np.ndarray:
    """(turn, start): the mean squared distance from `ours` (k,), turned, to `theirs` (k,) from each start."""
    overlap = np.fft.ifft(np.fft.fft(theirs) * np.fft.fft(ours).conj())[:starts] / len(ours)
    sizes = (np.vdot(ours, ours) + np.vdot(theirs, theirs)).real / len(ours)
    return np.maximum(sizes - 2 * (TURNS.conj()[:, None] * overlap).real, 0)


def _single_point_costs(reference: Shape, drawn: Shape) -> np.ndarray | float:
    ours, theirs = (as_complex(shape.points[single_points(shape)]) for shape in (reference, drawn))
    shared = ~np.isnan(ours + theirs)
    if not shared.any():
        return 0.0
    weight = 1 / max(np.mean(np.abs(ours[shared]) ** 2), 1)  # far from the outline, a small turn moves much
    costs = [_turned_costs(side[shared], theirs[shared])[:, 0] for side in (ours, ours.conj())]
    return weight * min(shared.sum() / 4, 1) * np.array(costs)


def _mismatches(ours: list[Path], theirs: list[Path]) -> np.ndarray:
    """(ours, theirs): a penalty for pairing paths that differ in kind or name, if others do not."""
    unlike = np.array(
        [
            [(p.closed != q.closed) + (p.hole != q.hole) + 4.0 * (p.name != q.name) for q in theirs]
            for p in ours
        ]
    )
    return 10 * (unlike > unlike.min(axis=1, keepdims=True)) * (unlike > unlike.min(axis=0))


def _anchor_places(path: Path, anchors: Mapping[int, int]) -> dict[int, int]:
    """For each anchored point, by its place along the reference's path, the index of its drawn vertex."""
    return {place: anchors[index] for place, index in enumerate(path.indices) if index in anchors}


def _alignments(reference: Curve, wanted: dict[int, int], theirs: Path, forwards: Curve) -> _Alignments:
    """How one of the reference's curves, with its `wanted` anchors, can lie on a drawn path's curve."""
    pairs = {place: theirs.indices.index(index) for place, index in wanted.items() if index in theirs.indices}
    backwards = {place: len(theirs) - 1 - vertex for place, vertex in pairs.items()}
    path_matches = [
        _between_anchors(reference, forwards, pairs),
        _between_anchors(reference, forwards.reversed(), backwards),
    ]

    even = reference.evenly(_SAMPLES)
    ours, shifts = reference.at(even), even if reference.closed and not pairs else np.zeros(1)
    best, costs = np.zeros((2, len(TURNS)), int), np.full((2, len(TURNS)), _IMPOSSIBLE)
    for direction, path_match in enumerate(path_matches):
        knots, stations, sides = reference.stations, path_match.stations, [0, 1]
        if reference.closed:  # only a mirror image runs the other way round
            knots, stations = np.append(knots, 1), np.append(stations, stations[0] + 1)
            sides = [int(reference.anticlockwise != path_match.curve.anticlockwise)]
        if len(pairs) < len(wanted) or (np.diff(stations) < 0).any():
            continue
        samples = path_match.curve.at(np.interp(even, knots, stations))
        for side in sides:
            table = _turned_costs(ours.conj() if side else ours, samples, len(shifts))
            better = (least := table.min(axis=1)) < costs[side]
            costs[side, better] = least[better]
            best[side, better] = direction * len(shifts) + table.argmin(axis=1)[better]
    return _Alignments(path_matches, shifts, best, costs)


def _between_anchors(reference_curve: Curve, curve: Curve, pairs: dict[int, int]) -> PathMatch:
    """Spaces points as the reference does. Anchors that are out of order give stations that run backwards."""
    if not reference_curve.closed:
        pairs = {0: 0, len(reference_curve.vertices) - 1: len(curve.vertices) - 1} | pairs
    places = sorted(pairs)
    anchored = np.isin(np.arange(len(reference_curve.vertices)), places)
    if not places:
        return PathMatch(curve, reference_curve.stations, anchored)
    knots, targets = reference_curve.stations[places], curve.stations[[pairs[place] for place in places]]
    if reference_curve.closed:
        targets = targets + (targets < targets[0])
        knots, targets = (np.concatenate([run[-1:] - 1, run, run[:1] + 1]) for run in (knots, targets))
    return PathMatch(curve, np.interp(reference_curve.stations, knots, targets), anchored)


def _best_side_and_turn(costs: np.ndarray) -> tuple[int, int]:
    """The (side, turn) that fits best, with a prior for upright and unmirrored."""
    penalty = (
        _TURN_PENALTY * _HALF_TURN_PENALTY ** ((1 - TURNS.real) / 2) * np.array([[1], [_MIRROR_PENALTY]])
    )
    penalty[(costs > np.roll(costs, 1, axis=1)) | (costs > np.roll(costs, -1, axis=1))] = np.inf
    scores = (costs + _MISFIT_FLOOR**2) * penalty
    scores[0, 0] = max(costs[0, 0] - _CHANCE_GAIN**2, 0) + _MISFIT_FLOOR**2
    side, turn = np.unravel_index(np.argmin(scores), costs.shape)
    return int(side), int(turn)
