"""Slides landmarks along a drawn curve until they bend the reference least.

Dynamic programming finds the best places within a band around the present ones, so points keep
their order and do not stick at the first corner they meet.
"""

import numpy as np

from napari_aam.engine.geometry.curves import Curve

_OFFSETS = np.arange(-12, 13)  # a point's trial places, in steps; the time grows with their number squared
_STEPS = (0.3, 0.06)  # in mean gaps between points: a pass that reaches 3.6 gaps, then a fine one
_COARSE_POINTS = 48  # a denser path first slides about this many, so that its points can travel as far
# Weights against the bending energy, with lengths as shares of the curve's.
_CORNER_WEIGHT = 12.0  # on the length lost by cutting corners, which draws points into them
_PLACE_WEIGHT = 60.0  # on the squared distance from the reference's point, which stops a drift


def slide(reference: np.ndarray, curve: Curve, stations: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Better `stations` on `curve` for the points of `reference`, (n,) complex and turned to match."""
    count = len(stations)
    coarse = np.flatnonzero(fixed | (np.arange(count) % max(count // _COARSE_POINTS, 1) == 0))
    if len(coarse) < count:
        moves = _best_stations(reference[coarse], curve, stations[coarse], fixed[coarse], _STEPS[0])
        period = 1 if curve.closed else None
        stations = stations + np.interp(stations, stations[coarse], moves - stations[coarse], period=period)
    for step in _STEPS:
        stations = _best_stations(reference, curve, stations, fixed, step)
    return stations


def _best_stations(
    reference: np.ndarray, curve: Curve, stations: np.ndarray, fixed: np.ndarray, step: float
) -> np.ndarray:
    count = len(stations)
    trials = stations[:, None] + _OFFSETS * step / count
    corners = curve.nearest_vertex(trials)
    trials = np.where(np.abs(corners - trials) <= step / count / 2, corners, trials)
    trials = trials if curve.closed else trials.clip(0, 1)
    trials[fixed] = stations[fixed, None]
    costs = _link_costs(reference, curve, trials)

    if not curve.closed:
        choices = _cheapest_chain(costs[:-1])
    else:
        # A loop has no end to start from: a run-up from both sides settles its first point.
        run_up = count // 2
        first = _cheapest_chain(costs[np.arange(-run_up, run_up)])[run_up]
        others = np.arange(len(_OFFSETS)) != first
        costs[0, others, :] = costs[-1, :, others] = np.inf
        choices = _cheapest_chain(costs)[:-1]
    return trials[np.arange(count), choices]


def _link_costs(reference: np.ndarray, curve: Curve, trials: np.ndarray) -> np.ndarray:
    """(n, trials, trials): the cost of each pair of places for a point and the next one."""
    places = curve.at(trials) / curve.length
    present = places[:, len(_OFFSETS) // 2]
    reference = reference - reference.mean()
    reference = reference * np.std(present) / max(np.std(reference), 1e-12) + present.mean()
    wanted = (np.roll(reference, -1) - reference)[:, None, None]

    links = np.roll(places, -1, axis=0)[:, None, :] - places[:, :, None]
    arcs = np.vstack([trials[1:], trials[:1] + 1])[:, None, :] - trials[:, :, None]
    bending = np.abs(links - wanted) ** 2 / np.maximum(np.abs(wanted), 0.1 / len(trials))
    straying = np.abs(places - reference[:, None]) ** 2 / len(trials)
    costs = bending + _CORNER_WEIGHT * (arcs - np.abs(links)) + _PLACE_WEIGHT * straying[:, :, None]
    return costs + 1e3 * (arcs < 0.2 * np.minimum(np.abs(wanted), 1 / len(trials)))


def _cheapest_chain(costs: np.ndarray) -> list[int]:
    """The choice at each of n + 1 points that makes the n links between them cheapest (Viterbi)."""
    totals = [np.zeros(costs.shape[1])]
    for link in costs:
        totals.append((totals[-1][:, None] + link).min(axis=0))
    choices = [int(totals.pop().argmin())]
    for link in costs[::-1]:
        choices.append(int((totals.pop() + link[:, choices[-1]]).argmin()))
    return choices[::-1]
