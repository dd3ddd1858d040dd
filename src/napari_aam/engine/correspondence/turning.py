"""Tells from the images which way round specimens lie, where their outlines cannot.

A round outline fits its reference at any turn, and an oval one both ways round. Each specimen's
surroundings are unrolled along rays from its centre, which makes a turn a shift, and are shifted in
turn to agree best with all the others'.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import scipy

from napari_aam.engine.correspondence.matching import TURNS, Match, curve_of, lines
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape

Reader = Callable[[], np.ndarray]

_RADII = np.linspace(0.3, 2.2, 20)  # along each ray, 1 being the outline: the inside and the neighbours
_BLUR = 1 / 12  # of the radius, about the gap between two radii, so that nothing falls between them
_AMBIGUOUS_TURN = np.pi / 6  # radians: an outline whose plausible turns lie closer needs no image
_HALF_TURN_PENALTY = 0.15  # the correlation that a half turn must gain, so that noise turns nothing
_LEAST_CORRELATION = 0.55  # median, with the other specimens: below it, the images agree only by chance
_ROUNDS = 4  # passes over the specimens, each of which turns to agree with the rest


def better_turns(
    outlines: Sequence[Shape], matches: Sequence[Match], images: Sequence[Reader]
) -> dict[int, int]:
    """By outline, the index in `TURNS` that its image prefers to its match's turn.

    Outlines that follow one another with the same reader share one reading. If most outlines fit
    at one turn only, no image is read.
    """
    changes = np.abs(np.angle([TURNS / found.turn for found in matches]))
    allowed = np.array([found.plausible for found in matches])
    if len(outlines) < 2 or (allowed & (changes > _AMBIGUOUS_TURN)).any(axis=1).mean() <= 0.5:
        return {}
    views = []
    for read, members in groupby(range(len(outlines)), images.__getitem__):
        try:
            image = read()
        except AamError:  # its outlines keep their turns, and training will name the image
            image = np.zeros((1, 1))
        views += [_unrolled(image, outlines[at], matches[at].mirrored) for at in members]
    penalties = np.where(allowed, _HALF_TURN_PENALTY * (1 - np.cos(changes)) / 2, np.inf)
    first = changes.argmin(axis=1)
    turns, correlations = _agreeing_turns(views, first, penalties, [found.mirrored for found in matches])
    if np.median(correlations) < _LEAST_CORRELATION:
        return {}
    return {int(at): int(turns[at]) for at in np.flatnonzero(turns != first)}


def _unrolled(image: np.ndarray, outline: Shape, mirrored: bool) -> np.ndarray:
    """(radii, turns) of unit length: how bright each direction is against the others."""
    curve = max((curve_of(outline, path) for path in lines(outline)), key=lambda curve: curve.length)
    ring = curve.at(curve.evenly(2 * len(TURNS)))
    centre, radius = ring.mean(), ring.std()
    rays = TURNS.conj() if mirrored else TURNS
    lengths = np.interp(np.angle(rays), np.angle(ring - centre), np.abs(ring - centre), period=2 * np.pi)
    places = centre + _RADII[:, None] * lengths * rays
    points = np.stack([places.real, places.imag]).clip(0, np.reshape(image.shape[:2], (2, 1, 1)) - 1)

    stride = max(int(radius * _BLUR / 2), 1)
    (top, left), (bottom, right) = points.min(axis=(1, 2)).astype(int), points.max(axis=(1, 2)).astype(int)
    crop = np.atleast_3d(image[top : bottom + 2 : stride, left : right + 2 : stride])[..., :3].mean(axis=2)
    crop = scipy.ndimage.gaussian_filter(np.nan_to_num(crop, posinf=0, neginf=0), radius * _BLUR / stride)
    values = scipy.ndimage.map_coordinates(
        crop, (points - [[[top]], [[left]]]) / stride, order=1, mode="nearest"
    )
    values = values.clip(*np.percentile(values, (2, 98)))
    view = values - values.mean(axis=1, keepdims=True)
    return view / (np.linalg.norm(view) or 1)


def _agreeing_turns(
    views: list[np.ndarray], first: np.ndarray, penalties: np.ndarray, mirrored: list[bool]
) -> tuple[np.ndarray, np.ndarray]:
    """Each view's turn, and its correlation there with the sum of the others."""
    turns, correlations = first.copy(), np.zeros(len(views))
    senses = np.where(mirrored, -1, 1)

    def turned_back(at: int) -> np.ndarray:
        return np.roll(views[at], -senses[at] * turns[at], axis=1)

    total = sum(map(turned_back, range(len(views))))
    for at in list(range(len(views))) * _ROUNDS:
        others = total - turned_back(at)
        products = np.fft.irfft((np.fft.rfft(views[at]) * np.fft.rfft(others).conj()).sum(axis=0))
        by_turn = products[senses[at] * np.arange(len(TURNS))] / (np.linalg.norm(others) or 1)
        turns[at] = np.argmax(by_turn - penalties[at])
        total, correlations[at] = others + turned_back(at), by_turn[turns[at]]
    return turns, correlations
