"""Correlating a grid of features with one pattern at many rotations.

Three steps each keep the best places for the next: the pattern averaged over its rotations, then a low-rank
approximation of every rotation, then the exact filters.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy  # loads signal, which is slow to import, only on use
from scipy import linalg, ndimage

from napari_aam.engine.compute import kernel
from napari_aam.engine.volume.voxels import cube_offsets

REACH = 6  # cells: the pattern's radius, which takes in some of the object's surroundings
RANK = 96  # principal components that stand in for all rotations in the second step
ROUGH_PLACES, EXACT_PLACES = 30_000, 600  # kept for the second and third steps
TURNS_AT_A_PLACE = 6  # kept, since a nearly symmetric object matches in several
_BATCH = 512  # places whose patches are held at once

_SIDE = 2 * REACH + 1
_CUBE = cube_offsets(_SIDE)
_IN_BALL = np.linalg.norm(_CUBE, axis=1) <= REACH
BALL = _CUBE[_IN_BALL]


class FilterBank:
    """`filters` (rotations, features x cells of the `BALL`), which are given unit length."""

    def __init__(self, filters: np.ndarray) -> None:
        self._filters = filters / (np.linalg.norm(filters, axis=1, keepdims=True) + np.float32(1e-9))

    def best_matches(self, features: np.ndarray, peaks_only: bool) -> tuple[np.ndarray, ...]:
        """The scores, places (k, 3) and filters of the best matches. `features` reach past the places.

        For `peaks_only` there is one match at every local maximum, however many.
        """
        features, counts = np.ascontiguousarray(features), tuple(np.subtract(features.shape[1:], 2 * REACH))
        places = np.indices(counts).reshape(3, -1).T
        if len(places) > ROUGH_PLACES:
            most = max(ROUGH_PLACES, len(places) // 3 * peaks_only)
            places = places[np.argsort(-self._average_response(features).ravel(), kind="stable")[:most]]
        if peaks_only or len(places) > EXACT_PLACES:
            basis, weights = self._components
            rough = np.concatenate(
                [(patches @ basis @ weights).max(axis=1) for patches in _patches(features, places)]
            )
            if peaks_only:
                field = np.full(counts, -np.inf)
                field[tuple(places.T)] = rough
                places = places[rough == ndimage.maximum_filter(field, 3)[tuple(places.T)]]
            else:
                places = places[np.argsort(-rough, kind="stable")[:EXACT_PLACES]]

        kept = min(1 if peaks_only else TURNS_AT_A_PLACE, len(self._filters))
        scores, which = [], []
        for patches in _patches(features, places):
            matches = patches @ self._filters.T
            which.append(np.argpartition(matches, -kept, axis=1)[:, -kept:])
            scores.append(np.take_along_axis(matches, which[-1], axis=1))
        return np.concatenate(scores).ravel(), np.repeat(places, kept, axis=0), np.concatenate(which).ravel()

    def _average_response(self, features: np.ndarray) -> np.ndarray:
        average = np.zeros((len(features), _SIDE**3), np.float32)
        average[:, _IN_BALL] = self._filters.mean(axis=0).reshape(len(features), -1)
        return scipy.signal.correlate(features, average.reshape(-1, _SIDE, _SIDE, _SIDE), "valid", "fft")[0]

    @cached_property
    def _components(self) -> tuple[np.ndarray, np.ndarray]:
        """A basis (values, RANK) by subspace iteration, and the filters' weights (RANK, rotations)."""
        filters = self._filters
        basis = filters[np.linspace(0, len(filters) - 1, min(RANK, len(filters))).astype(int)].T
        for _ in range(2):
            basis = linalg.qr(filters.T @ (filters @ basis), mode="economic", check_finite=False)[0]
        return basis, basis.T @ filters.T


def _patches(features: np.ndarray, places: np.ndarray) -> Iterator[np.ndarray]:
    """Batches (places, values) of the features in the ball around each place."""
    starts = np.ravel_multi_index(tuple(places.T), features.shape[1:])
    ball = np.ravel_multi_index(tuple((BALL + REACH).T), features.shape[1:])
    ball = (features[0].size * np.arange(len(features))[:, None] + ball).ravel()
    for first in range(0, len(places), _BATCH):
        yield _gather(features.ravel(), starts[first : first + _BATCH], ball)


@kernel
def _gather(values: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    patches = np.empty((len(starts), len(offsets)), np.float32)
    for k in range(len(starts)):
        for m in range(len(offsets)):
            patches[k, m] = values[np.uint64(starts[k] + offsets[m])]
    return patches
