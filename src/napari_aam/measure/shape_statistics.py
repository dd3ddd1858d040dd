"""Procrustes PCA and permutation tests for the shapes of many specimens, in any number of dimensions.

The conventions are those of geomorph's `gpagen` and `gm.prcomp`: specimens are scaled to unit centroid
size, turned onto their mean, and projected onto the tangent space at that mean.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from napari_aam.engine.geometry.pose import nearest_rotation
from napari_aam.engine.geometry.procrustes import align

PERMUTATIONS = 9999  # with the observed arrangement, p can go down to 0.0001
_ROUNDING = 1e-9  # Procrustes distance; a smaller spread is rounding error
_MOST_ITERATIONS = 50
_VALUES_AT_ONCE = 2_000_000  # bounds the memory of a permutation test, at about 16 MB an array


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """The principal components of Procrustes coordinates.

    `coordinates` (specimens, n, d) are aligned and of unit centroid size, missing points estimated.
    `components` (k, n, d) have unit length, and `scores` (specimens, k) are in units of Procrustes
    distance. All k components along which the specimens vary are kept, the largest first.
    """

    coordinates: np.ndarray
    components: np.ndarray
    scores: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.coordinates.mean(axis=0)

    @property
    def variances(self) -> np.ndarray:
        """(k,) of the scores, with n - 1 in the denominator."""
        return np.square(self.scores).sum(axis=0) / max(len(self.scores) - 1, 1)

    @property
    def shares(self) -> np.ndarray:
        """(k,) each component's share of the total variance."""
        return self.variances / (self.variances.sum() or 1)


def procrustes_coordinates(shapes: np.ndarray) -> np.ndarray:
    """(specimens, n, d) centred, of unit centroid size and turned onto their mean.

    Mirror images are reflected and missing points estimated. Each point must be in at least one shape.
    """
    aligned = align(shapes).aligned
    aligned -= aligned.mean(axis=1, keepdims=True)
    aligned /= np.linalg.norm(aligned, axis=(1, 2), keepdims=True)
    # Rescaling has moved the mean a little, so the rotations are fitted again.
    for _ in range(_MOST_ITERATIONS):
        mean = aligned.mean(axis=0)
        aligned = np.array([points @ nearest_rotation(points.T @ mean) for points in aligned])
        if np.abs(aligned.mean(axis=0) - mean).max() < _ROUNDING:
            break
    return aligned


def procrustes_pca(shapes: np.ndarray) -> ShapeSpace:
    """Align (specimens, n, d) and find the principal components of what still differs."""
    coordinates = procrustes_coordinates(shapes)
    mean = coordinates.mean(axis=0).ravel()
    pole = mean / np.linalg.norm(mean)
    flat = coordinates.reshape(len(shapes), -1)
    tangent = flat - np.outer(flat @ pole, pole)
    _, lengths, directions = np.linalg.svd(tangent, full_matrices=False)
    directions = directions[lengths > 100 * _ROUNDING * math.sqrt(len(shapes))]
    # A component has no sign of its own. Making its largest loading positive keeps scores repeatable.
    largest = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    directions *= np.sign(largest)[:, None]
    return ShapeSpace(coordinates, directions.reshape(-1, *shapes.shape[1:]), tangent @ directions.T)


def permutation_test(scores: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The share of the variance of `scores` (specimens, k) that lies between groups, and its p value.

    `groups` numbers each specimen's group from 0. The share ranks arrangements as Goodall's F does,
    and for two groups as the distance between their means does.
    """
    centred = scores - scores.mean(axis=0)
    sizes = np.bincount(groups)

    def between(arrangements: np.ndarray) -> np.ndarray:
        return sum(
            (
                np.square((arrangements == group) @ centred).sum(axis=1) / size
                for group, size in enumerate(sizes)
            ),
            np.zeros(len(arrangements)),
        )

    observed = between(groups[None])[0]
    shuffled = np.concatenate([between(some) for some in _arrangements(groups)])
    p = float(np.mean(shuffled >= observed * (1 - _ROUNDING)))
    return float(observed / (np.square(centred).sum() or 1)), p


def holm(p_values: np.ndarray) -> np.ndarray:
    """P values adjusted for their number by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _arrangements(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Rows of group numbers, the observed one among them: all for two small groups, or else random ones."""
    count, chosen = len(groups), int(groups.sum())
    if groups.max() == 1 and math.comb(count, chosen) <= PERMUTATIONS + 1:
        members = np.array(list(combinations(range(count), chosen)))
        every = np.zeros((len(members), count), np.int8)
        np.put_along_axis(every, members, 1, axis=1)
        yield every
        return
    yield groups[None]
    random = np.random.default_rng(0)  # the same data always give the same p
    step = max(_VALUES_AT_ONCE // count, 1)
    for done in range(0, PERMUTATIONS, step):
        yield random.permuted(np.tile(groups, (min(step, PERMUTATIONS - done), 1)), axis=1)
