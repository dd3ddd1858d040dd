"""Finds how a drawing lies against a template: its turn and side, and which path is which.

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

_SAMPLES = 128
TURNS = np.exp(2j * np.pi * np.arange(120) / 120)
_IMPOSSIBLE = 1e6
# A turn or a mirror image must divide the squared misfit by these factors to be believed.
_TURNED, _UPSIDE_DOWN, _MIRRORED = 2.5, 1.5, 1.8
_AS_GOOD = 1.5  # times the squared misfit
_NOISE = 0.03  # misfits below this share of the shape's radius tell nothing
_LUMPINESS = 0.08  # a round object may gain this much from a turn by chance


@dataclass(frozen=True, eq=False)
class Pairing:
    """A template path's first guess: its points' `stations` on a drawn curve that runs the same way."""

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
    pairings: dict[Path, Pairing]
    plausible: np.ndarray


@dataclass(frozen=True, eq=False)
class _Ways:
    """The ways to lay one template path on one drawn path, and the best for each (side, turn)."""

    pairings: list[Pairing]
    shifts: np.ndarray
    best: np.ndarray
    costs: np.ndarray

    def pairing(self, side: int, turn: int) -> Pairing:
        direction, shift = divmod(self.best[side, turn], len(self.shifts))
        base = self.pairings[direction]
        return Pairing(base.curve, base.stations + self.shifts[shift], base.anchored)


def lines(shape: Shape) -> list[Path]:
    """The paths that have more than one point."""
    return [path for path in shape.paths if len(path) > 1]


def single_points(shape: Shape) -> np.ndarray:
    """The indices of the points on none of the `lines`."""
    on_lines = [index for path in lines(shape) for index in path.indices]
    return np.setdiff1d(np.arange(len(shape.points)), on_lines).astype(int)


def curve_of(shape: Shape, path: Path, closed: bool | None = None) -> Curve:
    vertices = as_complex(shape.points[list(path.indices)])
    return curve_through(vertices, path.closed if closed is None else closed)


def match(template: Shape, drawn: Shape, anchors: Mapping[int, int], known_turn: int | None = None) -> Match:
    """Paths that one shape has and the other lacks are left out. Both have as many single points.

    `known_turn` is an index in `TURNS`.
    """
    template_unit, drawn_unit = _normalised(template), _normalised(drawn)
    ours, theirs = _with_length(template), _with_length(drawn)
    ways = [[_ways(template_unit, p, drawn_unit, q, anchors) for q in theirs] for p in ours]
    costs = np.array([[way.costs for way in row] for row in ways])
    costs += _mismatches(ours, theirs)[..., None, None]

    totals = np.empty((2, len(TURNS)))
    for side, turn in np.ndindex(totals.shape):
        table = costs[:, :, side, turn]
        totals[side, turn] = table[scipy.optimize.linear_sum_assignment(table)].mean()
    totals += _single_point_costs(template_unit, drawn_unit)

    side, turn = _most_believable(totals)
    turn = turn if known_turn is None else known_turn
    if totals[side, turn] > _IMPOSSIBLE / costs[..., 0, 0].size / 2:
        raise AamError(
            "The anchors do not follow one another along the drawn outline as they do along the template. "
            "Check their order."
        )
    pairings = {}
    for row, column in zip(*scipy.optimize.linear_sum_assignment(costs[:, :, side, turn]), strict=True):
        found = ways[row][column].pairing(side, turn)
        curve = curve_of(drawn, theirs[column], ours[row].closed)
        forwards = found.curve is ways[row][column].pairings[0].curve
        pairings[ours[row]] = Pairing(curve if forwards else curve.reversed(), found.stations, found.anchored)
    plausible = totals[side] <= _AS_GOOD * totals[side, turn] + _LUMPINESS**2
    return Match(complex(TURNS[turn]), bool(side), float(np.sqrt(totals[side, turn])), pairings, plausible)


def _with_length(shape: Shape) -> list[Path]:
    paths = [path for path in lines(shape) if curve_of(shape, path).length]
    if not paths:
        raise AamError(
            "The outline has no length: its points are missing or all in one place. Draw it again."
        )
    return paths


def _normalised(shape: Shape) -> Shape:
    """Centred and of unit radius, however its vertices are spaced."""
    curves = [curve_of(shape, path) for path in _with_length(shape)]
    samples = np.concatenate([curve.at(curve.evenly(_SAMPLES)) for curve in curves])
    weights = np.repeat([curve.length for curve in curves], _SAMPLES)
    centre = np.average(samples, weights=weights)
    radius = np.sqrt(np.average(np.abs(samples - centre) ** 2, weights=weights))
    return shape.with_points((shape.points - (centre.real, centre.imag)) / radius)


def _turned_costs(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(side, turn, way): the mean squared distance from `ours` (k,) to each of `theirs` (way, k)."""
    # Not `@`: for a product this small, waking BLAS's threads costs many times the work.
    overlap = np.einsum("sk,wk->sw", [ours.conj(), ours], theirs) / len(ours)
    sizes = np.mean(np.abs(ours) ** 2) + np.mean(np.abs(theirs) ** 2, axis=1)
    return np.maximum(sizes - 2 * (overlap[:, None, :] * TURNS.conj()[:, None]).real, 0)


def _single_point_costs(template: Shape, drawn: Shape) -> np.ndarray | float:
    ours, theirs = (as_complex(shape.points[single_points(shape)]) for shape in (template, drawn))
    shared = ~np.isnan(ours + theirs)
    if not shared.any():
        return 0.0
    weight = 1 / max(np.mean(np.abs(ours[shared]) ** 2), 1)  # far from the outline, a small turn moves much
    return weight * min(shared.sum() / 4, 1) * _turned_costs(ours[shared], theirs[None, shared])[..., 0]


def _mismatches(ours: list[Path], theirs: list[Path]) -> np.ndarray:
    """What it costs to pair paths of other kinds or names, where a like one is to be had."""
    unlike = np.array(
        [
            [(p.closed != q.closed) + (p.hole != q.hole) + 4.0 * (p.name != q.name) for q in theirs]
            for p in ours
        ]
    )
    return 10 * (unlike > unlike.min(axis=1, keepdims=True)) * (unlike > unlike.min(axis=0))


def _ways(template: Shape, ours: Path, drawn: Shape, theirs: Path, anchors: Mapping[int, int]) -> _Ways:
    model, forwards = curve_of(template, ours), curve_of(drawn, theirs, ours.closed)
    wanted = {place: anchors[index] for place, index in enumerate(ours.indices) if index in anchors}
    pairs = {place: theirs.indices.index(index) for place, index in wanted.items() if index in theirs.indices}
    backwards = {place: len(theirs) - 1 - vertex for place, vertex in pairs.items()}
    pairings = [
        _between_anchors(model, forwards, pairs),
        _between_anchors(model, forwards.reversed(), backwards),
    ]

    even = model.evenly(_SAMPLES)
    free = ours.closed and not pairs
    shifts = even if free else np.zeros(1)
    costs = []
    for pairing in pairings:
        knots, stations = model.stations, pairing.stations
        if ours.closed:
            knots, stations = np.append(knots, 1), np.append(stations, stations[0] + 1)
        samples = pairing.curve.at(np.interp(even, knots, stations))
        cost = _turned_costs(
            model.at(even), samples[np.add.outer(range(len(shifts)), range(_SAMPLES)) % _SAMPLES]
        )
        if ours.closed:  # only a mirror image runs the other way round
            cost[int(model.anticlockwise == pairing.curve.anticlockwise)] = _IMPOSSIBLE
        if len(pairs) < len(wanted) or (np.diff(stations) < 0).any():
            cost[:] = _IMPOSSIBLE
        costs.append(cost)
    both = np.concatenate(costs, axis=2)
    return _Ways(pairings, shifts, both.argmin(axis=2), both.min(axis=2))


def _between_anchors(model: Curve, curve: Curve, pairs: dict[int, int]) -> Pairing:
    """Spaces points as the template does. Anchors that are out of order give stations that run backwards."""
    if not model.closed:
        pairs = {0: 0, len(model.vertices) - 1: len(curve.vertices) - 1} | pairs
    places = sorted(pairs)
    anchored = np.isin(np.arange(len(model.vertices)), places)
    if not places:
        return Pairing(curve, model.stations, anchored)
    knots, targets = model.stations[places], curve.stations[[pairs[place] for place in places]]
    if model.closed:
        targets = targets + (targets < targets[0])
        knots, targets = (np.concatenate([run[-1:] - 1, run, run[:1] + 1]) for run in (knots, targets))
    return Pairing(curve, np.interp(model.stations, knots, targets), anchored)


def _most_believable(costs: np.ndarray) -> tuple[int, int]:
    """The (side, turn) that fits best, where upright and unmirrored has the benefit of the doubt."""
    doubt = _TURNED * _UPSIDE_DOWN ** ((1 - TURNS.real) / 2) * np.array([[1], [_MIRRORED]])
    doubt[(costs > np.roll(costs, 1, axis=1)) | (costs > np.roll(costs, -1, axis=1))] = np.inf
    scores = (costs + _NOISE**2) * doubt
    scores[0, 0] = max(costs[0, 0] - _LUMPINESS**2, 0) + _NOISE**2
    side, turn = np.unravel_index(np.argmin(scores), costs.shape)
    return int(side), int(turn)
