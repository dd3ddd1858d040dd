"""What a search in a volume gives back, at its end and on the way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.volume.voxels import Volume, Window, grid_affine, window_start


@dataclass(frozen=True, eq=False)
class VolumeCandidate:
    """One placement that the search tried: its `points` (n, 3), and a `score` from 0 to 1."""

    points: np.ndarray
    score: float


@dataclass(frozen=True, eq=False)
class VolumeStep:
    """A moment of a running search. Pass `points` to the model's `surfaces` or `overlay` to draw it."""

    stage: str
    points: np.ndarray
    candidates: tuple[VolumeCandidate, ...] = ()


VolumeWatch = Callable[[VolumeStep], None]
"""Called at each step, on the searching thread. It may raise `Cancelled`."""


@dataclass(frozen=True, eq=False)
class SurfaceMesh:
    """One label's closed surface. A vertex is the same place on the object in every mesh from one model.

    `vertices` (n, 3) are (x, y, z). `triangles` (m, 3) run anticlockwise, seen from outside.
    """

    label: int
    vertices: np.ndarray
    triangles: np.ndarray


@dataclass(frozen=True, eq=False)
class LabelCrop:
    """One object's labels: `values` fill the `window` of a volume of `size` voxels."""

    values: np.ndarray
    window: Window
    size: tuple[int, ...]

    @property
    def corner(self) -> np.ndarray:
        """The (slice, row, column) of its first voxel in the volume."""
        return window_start(self.window)

    def on_grid_of(self, volume: Volume) -> Volume:
        """The values with a rim of background, and their place in the world."""
        return Volume(np.pad(self.values, 1), volume.affine @ grid_affine(self.corner - 1, 1))

    def cut_labels(self) -> set[int]:
        """The labels that have a voxel on a face of the volume, and so may go on beyond it."""
        found: set[int] = set()
        for axis, (side, length) in enumerate(zip(self.window, self.size, strict=True)):
            ends = [0] * (side.start == 0) + [-1] * (side.stop == length)
            found.update(np.unique(self.values.take(ends, axis)).tolist() if ends else ())
        return found - {0}

    def whole(self) -> np.ndarray:
        labels = np.zeros(self.size, self.values.dtype)
        labels[self.window] = self.values
        return labels


@dataclass(frozen=True, eq=False)
class VolumeFit:
    """A 3D model fitted to one object. Points are (x, y, z), in the volume's world coordinates.

    Attributes
    ----------
    points : array of shape (points, 3)
        The landmarks, then the model's points on the surfaces.
    landmarks : array of shape (landmarks, 3)
    labels : array
        The examples' label numbers, on the volume's own grid.
    crop : LabelCrop or None
        The same labels in a window around the object, which saves memory. None for landmarks alone.
    confidence : float
        From 0 to 1.
    needs_review : bool
        Whether a person should look at this result.
    reasons : tuple of str
        Why it needs review.
    radius90 : array of shape (points,)
        The distance from each point that holds the truth 9 times in 10.
    cut_by_border : bool
        Whether the object reaches the end of the volume. A cut label has no size in the table.
    pose : Pose3D
        Takes the mean shape to the object: its ``centre``, ``rotation`` and ``scale``.
    shape_scores : array
        Along the shape model's modes, in standard deviations.
    candidates : tuple of VolumeCandidate
        The last placements that the search compared, best first.

    Examples
    --------
    >>> *examples, new = aam.sample("kidney", 3)
    >>> fit = aam.train(examples).search(new.volume)
    >>> fit.needs_review, fit.labels.shape == new.labels.shape
    (False, True)
    """

    points: np.ndarray
    landmarks: np.ndarray
    crop: LabelCrop | None
    confidence: float
    needs_review: bool
    reasons: tuple[str, ...]
    radius90: np.ndarray
    cut_by_border: bool
    pose: Pose3D
    shape_scores: np.ndarray
    candidates: tuple[VolumeCandidate, ...] = ()

    @property
    def labels(self) -> np.ndarray:
        if self.crop is None:
            raise AamError("This model was trained on landmarks alone, so it gives no labels.")
        return self.crop.whole()

    @property
    def mirrored(self) -> bool:
        return self.pose.mirrored

    def __repr__(self) -> str:
        review = ", needs review" if self.needs_review else ""
        return f"VolumeFit({len(self.points)} points, confidence {self.confidence:.2f}{review}, {self.pose})"
