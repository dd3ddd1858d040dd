"""Proposing poses: a coarse pattern of the object, correlated with the volume at many turns and sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_aam.engine.geometry.pose import Pose3D, nearest_rotation
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.volume.filter_bank import BALL, REACH, FilterBank
from napari_aam.engine.volume.resampling import VolumePyramid, VoxelBlock
from napari_aam.engine.volume.rotations import degrees_between, even_rotations
from napari_aam.engine.volume.voxels import grid_affine, grid_points, transform

# Lengths are in cells.
OBJECT_RADIUS = 4.5  # coarse enough that a turn of 15° moves the outermost part by about a cell
NEIGHBOURHOOD = 2.0  # deviation of the Gaussian within which brightness and contrast are normalised
NOISE_FLOOR = 0.15  # of the mean contrast, below which a neighbourhood's contrast is not amplified
ALL_TURNS = 2000  # rotations: any orientation is within about 15° of one
USUAL_DEGREES = 25  # a rotation this near to an example's is usual
MOST_USUAL = 200  # rotations
SIZE_SLACK = 0.4  # how far the sizes tried reach beyond a lone example's; less with more examples
SIZE_RATIO = 1.2  # between the sizes tried
OUTER_RATIO = 1.25  # from the usual range to one further size, from which refinement reaches 1.6 or more


@dataclass(frozen=True, eq=False)
class Proposals:
    """Poses as arrays, with the pattern's `scores`."""

    scores: np.ndarray
    rotations: np.ndarray
    scales: np.ndarray
    centres: np.ndarray

    def pose(self, index: int) -> Pose3D:
        return Pose3D(self.rotations[index], float(self.scales[index]), self.centres[index])

    @classmethod
    def joined(cls, parts: "Sequence[Proposals]") -> "Proposals":
        """All of them, best first."""
        fields = [
            np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)
        ]
        order = np.argsort(-fields[0], kind="stable")
        return cls(*(field[order] for field in fields))


@dataclass(frozen=True, eq=False)
class PoseFinder:
    """`pattern` (2, s, s, s) is sampled every half `cell`. `rotations` and `scales` are the examples'."""

    cell: float
    pattern: np.ndarray
    rotations: np.ndarray
    scales: np.ndarray

    @property
    def mirrored(self) -> np.ndarray:
        return np.linalg.det(self.rotations) < 0

    @cached_property
    def usual_rotations(self) -> np.ndarray:
        dense = even_rotations(4 * ALL_TURNS)
        dense = np.concatenate([dense, -dense])
        near = dense[degrees_between(dense, self.rotations).min(axis=1) < USUAL_DEGREES]
        turns = np.concatenate([self.rotations, near])
        return turns[spread_out(turns.reshape(-1, 9), 0.15, MOST_USUAL)]

    @cached_property
    def _every_turn(self) -> FilterBank:
        return self._bank(even_rotations(ALL_TURNS))

    def sizes(self, limits: tuple[float, float] | None, all_objects: bool) -> np.ndarray:
        """The scales to try: within `limits`, or else the examples' range and some way beyond it.

        A smaller size costs the most, and only a search for `all_objects` needs it. That search drops a
        placement early, before refinement could shrink it onto a small object.
        """
        slack = 1 + SIZE_SLACK / np.sqrt(len(self.scales))
        low, high = limits or (self.scales.min() / slack, self.scales.max() * slack)
        edges = np.geomspace(low, high, max(int(np.ceil(np.log(high / low) / np.log(SIZE_RATIO))), 1) + 1)
        usual = np.sqrt(edges[1:] * edges[:-1])
        return usual if limits else np.array([*[low / OUTER_RATIO] * all_objects, *usual, high * OUTER_RATIO])

    def propose(
        self,
        pyramid: VolumePyramid,
        region: np.ndarray,
        scale: float,
        sides: tuple[bool, ...],
        peaks_only: bool = False,
    ) -> tuple[Proposals, Proposals]:
        """Poses of one size with their centre in the box around `region`: at usual rotations, and at any.

        `sides` says whether mirrored poses are tried. For `peaks_only`, each local maximum gives one pose.
        """
        volume, cell = pyramid.volume, self.cell * scale
        frame = nearest_rotation(volume.affine[:3, 2::-1] / volume.spacing[::-1])
        low, high = (region @ frame).min(axis=0), (region @ frame).max(axis=0)
        counts = np.floor((high - low) / cell).astype(int) + 1
        corner = (low + high - (counts - 1) * cell) / 2
        affine = Pose3D(frame, 1, np.zeros(3)).affine @ grid_affine(corner, cell)
        padded = affine @ grid_affine(np.full(3, -REACH), 0.5)
        features = _cell_features(pyramid, padded, tuple(2 * (counts + 2 * REACH) - 1))[:, ::2, ::2, ::2]

        usual = self.usual_rotations
        if True in sides and not self.mirrored.any():
            usual = np.concatenate([usual, usual * (-1, 1, 1)])
        usual = usual[np.isin(np.linalg.det(usual) < 0, sides)]

        def matches(bank: FilterBank, turns: np.ndarray, reflected: bool = False) -> Proposals:
            # Reflecting the volume through its centre is the same as reflecting every filter.
            seen = features[:, ::-1, ::-1, ::-1] if reflected else features
            scores, places, which = bank.best_matches(seen, peaks_only)
            centres = transform(affine, counts - 1 - places if reflected else places)
            return Proposals(
                scores, turns[which] * (-1 if reflected else 1), np.full(len(scores), scale), centres
            )

        every = [matches(self._every_turn, frame @ even_rotations(ALL_TURNS), side) for side in sides]
        return matches(self._bank(frame.T @ usual), usual), Proposals.joined(every)

    def _bank(self, rotations: np.ndarray) -> FilterBank:
        affine, places = grid_affine(np.full(3, -REACH), 0.5), (BALL @ rotations).reshape(-1, 3)
        turned = [VoxelBlock(each, affine).at(places).reshape(len(rotations), -1) for each in self.pattern]
        return FilterBank(np.hstack(turned))


def cell_size(mean: np.ndarray) -> float:
    return float(np.quantile(np.linalg.norm(mean, axis=1), 0.95) / OBJECT_RADIUS)


def pattern_view(pyramid: VolumePyramid, pose: Pose3D, cell: float) -> np.ndarray:
    """One example's features in the mean shape's frame."""
    margin = 4  # half cells, so that the normalisation sees the surroundings
    affine = pose.affine @ grid_affine(np.full(3, -(REACH + margin / 2) * cell), cell / 2)
    inner = slice(margin, -margin)
    return _cell_features(pyramid, affine, (4 * REACH + 1 + 2 * margin,) * 3)[:, inner, inner, inner]


def learn_finder(views: Sequence[np.ndarray], poses: Sequence[Pose3D], mean: np.ndarray) -> PoseFinder:
    """The views' mean, weighted down where they disagree and away from the object."""
    cell, stack = cell_size(mean), np.array(views)
    variance = ndimage.gaussian_filter(stack.var(axis=0), (0, 2, 2, 2))
    places = grid_points(grid_affine(np.full(3, -REACH), 0.5), stack.shape[2:])
    away = KDTree(mean / cell).query(places)[0].reshape(stack.shape[2:])
    weights = np.exp(-np.square(away / 2.5) / 2) / (variance + 0.5 * variance.mean() + 1e-3)
    pattern = weights * stack.mean(axis=0)
    rotations, scales = np.array([pose.rotation for pose in poses]), np.array([pose.scale for pose in poses])
    return PoseFinder(cell, pattern.astype(np.float32), rotations, scales)


def _cell_features(pyramid: VolumePyramid, affine: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """(2, *size) on a grid of half cells: brightness and edge strength, each against its neighbourhood.

    Neither has a direction, so they turn with the object. Both are zero outside the volume.
    """
    values = pyramid.level(float(np.linalg.norm(affine[:3, 0]))).on_grid(affine, size)
    inside = pyramid.volume.holds_grid(affine, size).astype(np.float32)
    coverage = _smooth(inside, NEIGHBOURHOOD) + np.float32(1e-3)

    def local(field: np.ndarray) -> np.ndarray:
        return _smooth(field * inside, NEIGHBOURHOOD) / coverage

    def relative(field: np.ndarray, level: np.ndarray) -> np.ndarray:
        return field / (
            level + NOISE_FLOOR * (level * inside).sum() / max(inside.sum(), 1) + np.float32(1e-30)
        )

    values -= values.mean()
    bright = values - local(values)
    bright = np.tanh(relative(bright, local(np.abs(bright))))
    edges = np.sqrt(sum(np.square(slope) for slope in np.gradient(values)))
    edges = np.tanh(relative(edges, local(edges)))
    return np.array(
        [_smooth(each * inside, 0.45) for each in (bright, 2 * (edges - local(edges)))], np.float32
    )


def _smooth(field: np.ndarray, cells: float) -> np.ndarray:
    return ndimage.gaussian_filter(field, 2 * cells, mode="constant", truncate=2.5)
