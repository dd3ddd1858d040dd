"""One object in a volume, as files, batches and projects hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # loads ndimage, which is slow to import, only on use

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.origin import Origin
from napari_aam.engine.volume.volume_fit import LabelCrop, VolumeFit
from napari_aam.engine.volume.voxels import Volume, window_start

SPECK = 0.1  # of the largest object's voxels: a smaller piece is a slip of the brush
MOST_LABEL = 2**16 - 1  # label files hold 16 bits


def no_points() -> np.ndarray:
    return np.empty((0, 3))


@dataclass(frozen=True, eq=False, repr=False)
class VolumeShape:
    """One object in a volume: its labels, its landmarks, or both.

    Parameters
    ----------
    crop : LabelCrop, optional
        Its labels on the volume's grid, in a window around it. `VolumeShape.of` makes it from an array.
    landmarks : (n, 3) array, optional
        (x, y, z) in the volume's world coordinates. NaN if missing.
    names : tuple of str, optional
        One for each landmark.
    surface : (m, 3) array, optional
        A model's points on the labels' surfaces.
    origin : Origin, optional
        Whose work it is. By default a person's.
    template : Template, optional
        The measurements that are defined on its landmarks.

    Examples
    --------
    >>> [kidney] = aam.sample("kidney", 1)
    >>> aam.VolumeShape.of(kidney.labels, kidney.landmarks)
    VolumeShape(labels [1, 2], 5 landmarks)
    """

    crop: LabelCrop | None = None
    landmarks: np.ndarray = field(default_factory=no_points)
    names: tuple[str, ...] = ()
    surface: np.ndarray = field(default_factory=no_points)
    origin: Origin = field(default_factory=Origin)
    template: Template | None = None

    @staticmethod
    def of(labels: Any = None, landmarks: Any = None, names: Sequence[str] = ()) -> "VolumeShape":
        """From an array of `labels` that has the volume's shape, and (n, 3) `landmarks` with `names`."""
        points = no_points() if landmarks is None else as_landmarks(landmarks)
        return VolumeShape(None if labels is None else cropped(np.asarray(labels)), points, tuple(names))

    @property
    def labels(self) -> np.ndarray:
        """The labels as an array of the volume's shape."""
        if self.crop is None:
            raise AamError("This object has landmarks alone, and no labels.")
        return self.crop.whole()

    @cached_property
    def label_values(self) -> list[int]:
        return np.unique(self.crop.values[self.crop.values > 0]).tolist() if self.crop else []

    @property
    def points(self) -> np.ndarray:
        """The landmarks and then the surface points, as a model takes them."""
        return np.vstack([self.landmarks, self.surface])

    @property
    def present(self) -> np.ndarray:
        """Which landmarks are not missing."""
        return ~np.isnan(self.landmarks[:, 0])

    @property
    def is_empty(self) -> bool:
        return self.crop is None and not self.present.any()

    @property
    def is_cut(self) -> bool:
        """Whether its labels touch the end of the volume."""
        return bool(self.crop and self.crop.cut_labels())

    def with_origin(self, origin: Origin) -> "VolumeShape":
        return replace(self, origin=origin)

    def __repr__(self) -> str:
        parts = [f"labels {self.label_values}"] * bool(self.crop)
        parts += [f"{len(self.landmarks)} landmarks"] * bool(self.present.any())
        return f"VolumeShape({', '.join(parts)})"


def as_landmarks(values: Any) -> np.ndarray:
    """A copy as (n, 3) floats, in which a point that lacks any coordinate is missing."""
    points = np.array(values, float)
    if points.ndim != 2 or points.shape[1] != 3:
        raise AamError(f"The landmarks must be rows of (x, y, z), not {points.shape}.")
    points[~np.isfinite(points).all(axis=1)] = np.nan
    return points


def shape_of(fit: VolumeFit, names: tuple[str, ...]) -> VolumeShape:
    """A fit as a proposal."""
    origin = Origin("proposed", confidence=float(fit.confidence), needs_review=bool(fit.needs_review))
    return VolumeShape(trimmed(fit.crop), fit.landmarks, names, fit.points[len(fit.landmarks) :], origin)


def cropped(labels: np.ndarray) -> LabelCrop | None:
    """The smallest window that holds every label, or None if there are none."""
    if labels.ndim != 3:
        raise AamError(f"Labels must be (slices, rows, columns), not {labels.shape}.")
    return trimmed(LabelCrop(labels, tuple(slice(0, length) for length in labels.shape), labels.shape))


def trimmed(crop: LabelCrop | None) -> LabelCrop | None:
    """A copy without its empty margins, or None if it is all empty."""
    if crop is None or not (boxes := scipy.ndimage.find_objects((crop.values != 0).view(np.uint8))):
        return None
    values = crop.values[boxes[0]]
    is_whole = values.dtype.kind != "f" or (values == np.round(values)).all()
    if not (is_whole and values.min() >= 0 and values.max() <= MOST_LABEL):
        raise AamError(f"its labels must be whole numbers from 0 to {MOST_LABEL:,}. Is it an image?")
    corner = crop.corner + window_start(boxes[0])
    return crop_at(values.astype(np.min_scalar_type(int(values.max()))), corner, crop.size)


def crop_at(values: np.ndarray, corner: Iterable[int], size: Sequence[int]) -> LabelCrop:
    window = tuple(slice(int(at), int(at) + length) for at, length in zip(corner, values.shape, strict=True))
    return LabelCrop(values, window, tuple(map(int, size)))


def placed(crop: LabelCrop, volume: Volume) -> Volume:
    """The labels with their place in the world, and a margin of one voxel."""
    if crop.size != volume.size:
        raise AamError(f"its labels were made on {crop.size} voxels, but the volume has {volume.size}.")
    return crop.on_grid_of(volume)


def painted(
    shapes: Sequence[VolumeShape], size: Sequence[int], by_object: bool = False, least_type: Any = np.uint8
) -> np.ndarray:
    """All objects' labels in one array, or with `by_object` their numbers. The first lies on top."""
    crops = [(number, shape.crop) for number, shape in enumerate(shapes, 1) if shape.crop]
    largest = max((number if by_object else crop.values.max() for number, crop in crops), default=0)
    labels = np.zeros(tuple(size), np.promote_types(np.min_scalar_type(largest), least_type))
    for number, crop in reversed(crops):
        np.copyto(labels[crop.window], number if by_object else crop.values, "unsafe", crop.values > 0)
    return labels


def separate_objects(shape: VolumeShape) -> list[VolumeShape]:
    """An object for each connected piece of each label, where the labels mark many of a kind."""
    from skimage.measure import label as connected_pieces  # slow to import

    if shape.crop is None:
        return [shape]
    pieces, corner, size = connected_pieces(shape.crop.values), shape.crop.corner, shape.crop.size
    crops, values = [], []
    for number, box in enumerate(scipy.ndimage.find_objects(pieces), 1):
        inside = pieces[box] == number
        crops.append(crop_at(inside.view(np.uint8), corner + window_start(box), size))
        values.append(shape.crop.values[box][inside][0])
    return [VolumeShape(crops[at], origin=shape.origin) for at in np.argsort(values, kind="stable")]


def whole_objects(shapes: Sequence[VolumeShape]) -> list[VolumeShape]:
    """Of many objects, those to learn from: no specks, and none that is cut off, unless all are."""
    sizes = [np.count_nonzero(shape.crop.values) if shape.crop else 0 for shape in shapes]
    least = SPECK * max(sizes, default=0)
    large = [shape for shape, size in zip(shapes, sizes, strict=True) if size >= least]
    return [shape for shape in large if not shape.is_cut] or large
