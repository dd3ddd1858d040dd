"""Examples, checked and aligned, with as much of each image as training needs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.procrustes import Alignment, align
from napari_aam.engine.geometry.shape import MAX_POINTS, Shape
from napari_aam.engine.image.channels import ChannelChoice
from napari_aam.engine.image.pyramid import Pyramid

ENOUGH_FOR_A_MEAN = 60  # examples
_MIN_SIZE = 4  # pixels
_FEW, _FOLDS = 6, 4  # more examples than the first are left out in as many groups as the second
_READ_MARGIN, _SEARCHED_MARGIN = 3.0, 6.0  # diagonals around a shape, to learn from and to search in


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`present` (examples, n) marks the points that were annotated and lie in their image.

    Each of the `pyramids` holds only the surroundings of its shape.
    """

    examples: tuple[Example, ...]
    mean_shape: Shape
    aligned: np.ndarray
    poses: tuple[Pose, ...]
    present: np.ndarray
    pyramids: tuple[Pyramid, ...]

    def __len__(self) -> int:
        return len(self.poses)

    def spread(self, most: int = ENOUGH_FOR_A_MEAN) -> np.ndarray:
        """The indices of at most `most` examples, from all over the set."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int)

    @property
    def channels(self) -> int:
        return self.pyramids[0].channels

    @property
    def folds(self) -> np.ndarray:
        """(examples,): the group that each is left out with. A few examples are left out one by one."""
        return np.arange(len(self)) % (_FOLDS if len(self) > _FEW else _FEW)

    def points(self, index: int) -> np.ndarray:
        """An example's points in its image, with the missing ones filled in."""
        return self.poses[index].apply(self.aligned[index])

    def truth(self, index: int) -> Shape:
        """An example's shape, without the points that lie outside its image."""
        return self.mean_shape.with_points(np.where(self.present[index, :, None], self.points(index), np.nan))

    def read_again(self, index: int) -> Pyramid:
        """An example's image, as far around its shape as a search of it need look."""
        image, choice = self.examples[index].image, self.pyramids[index].choice
        return Pyramid.around(image, self.points(index), _SEARCHED_MARGIN, choice)


def align_examples(examples: Sequence[Example]) -> Alignment:
    """Align the examples' shapes, or say which one cannot be used."""
    if not examples:
        raise AamError("There are no examples to train on. Annotate at least one image.")
    if not all(isinstance(example, Example) and isinstance(example.shape, Shape) for example in examples):
        raise AamError("Training takes a list of Example(name, image, Shape), such as read_examples gives.")
    usual = Counter(len(example.shape.points) for example in examples).most_common(1)[0][0]
    if usual > MAX_POINTS:
        raise AamError(f"{examples[0].name} has {usual} points; the limit is {MAX_POINTS}. Use fewer points.")
    reference = next(example for example in examples if len(example.shape.points) == usual)
    for example in examples:
        _check(example, reference)
    shapes = np.array([example.shape.points for example in examples])
    present = ~np.isnan(shapes[..., 0])
    if len(nowhere := np.flatnonzero(~present.any(axis=0))):
        raise AamError(f"Point {nowhere[0] + 1} is missing in every example. Place it in at least one.")
    fullest = present.sum(axis=1).argmax()
    if len(apart := np.flatnonzero((present & present[fullest]).sum(axis=1) < 2)):
        raise AamError(
            f"{examples[apart[0]].name} shares too few points with {examples[fullest].name}. "
            "Place more of them."
        )
    return align(shapes)


def _check(example: Example, reference: Example) -> None:
    shape, usual = example.shape, reference.shape
    if len(shape.points) != len(usual.points):
        raise AamError(
            f"{example.name} has {len(shape.points)} points, but {reference.name} has {len(usual.points)}. "
            "Every example needs the same points in the same order."
        )
    if shape.paths and usual.paths and [p.indices for p in shape.paths] != [p.indices for p in usual.paths]:
        raise AamError(
            f"{example.name} joins its points into other paths than {reference.name}. "
            "Every example needs the same paths in the same order."
        )
    points = np.unique(shape.points[shape.present], axis=0)
    if len(points) < 3 or np.ptp(points, axis=0).max() < _MIN_SIZE:
        raise AamError(
            f"{example.name} has a degenerate shape: it needs three different points, at least {_MIN_SIZE} "
            "pixels across. Annotate it again, or check that its coordinates are pixels."
        )


@contextmanager
def naming(example: Example) -> Iterator[None]:
    """Put the example's name before any error about it."""
    try:
        yield
    except AamError as error:
        raise AamError(str(error) if example.name in str(error) else f"{example.name}: {error}") from None


def read_pyramid(
    example: Example, points: np.ndarray, choice: ChannelChoice, grey_step: float, colour_step: float
) -> Pyramid:
    """The example's image around `points`, no finer than these steps, so that memory stays bounded."""
    with naming(example):
        pyramid = Pyramid.around(example.image, points, _READ_MARGIN, choice)
    _check_inside(example, pyramid)
    pyramid.keep_around(points, {1: grey_step} | ({3: colour_step} if pyramid.channels == 3 else {}))
    if not np.ptp(pyramid.octave(grey_step).pixels):
        raise AamError(
            f"The image of {example.name} is blank (one value, or NaN) around its shape. Leave it out."
        )
    return pyramid


def _check_inside(example: Example, pyramid: Pyramid) -> None:
    """An object may be cut by the border, but no point may lie further out than the rest is wide."""
    points, (rows, columns) = example.shape.points, pyramid.size
    inside = pyramid.holds(points)
    if inside.sum() < 0.25 * example.shape.present.sum():
        raise AamError(
            f"The shape of {example.name} lies mostly outside its image of {rows} x {columns} pixels. "
            "Check that annotation and image belong together."
        )
    beyond = np.nan_to_num(np.linalg.norm(points - points.clip(0, pyramid.size), axis=1))
    if beyond.max() > max(diagonal(points[inside]), pyramid.size.max() / 4):
        row, column = points[beyond.argmax()]
        raise AamError(
            f"Point {beyond.argmax() + 1} of {example.name} is at ({row:g}, {column:g}), far outside its "
            f"image of {rows} x {columns} pixels. Correct it, or mark it as missing (NaN)."
        )
