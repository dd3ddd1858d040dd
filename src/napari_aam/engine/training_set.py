"""Examples, checked and aligned, with as much of each image as training needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.procrustes import Alignment, align
from napari_aam.engine.geometry.shape import MAX_POINTS, Shape
from napari_aam.engine.image.pyramid import Pyramid

ENOUGH_FOR_A_MEAN = 60  # examples
_MIN_SIZE = 4  # pixels


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`present` (examples, n) marks the points that were annotated and lie in their image."""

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
        return min(pyramid.channels for pyramid in self.pyramids)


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


def read_pyramid(example: Example, points: np.ndarray, grey_step: float, colour_step: float) -> Pyramid:
    """The example's image around `points`, no finer than these level_steps, so that memory stays bounded."""
    image = example.image
    try:
        pyramid = Pyramid(image)
    except AamError as error:
        raise AamError(f"{example.name}: {error}") from None
    if pyramid.holds(points).mean() < 0.25:
        rows, columns = pyramid.size
        raise AamError(
            f"The shape of {example.name} lies mostly outside its image of {rows} x {columns} pixels. "
            "Check that annotation and image belong together."
        )
    pyramid.keep_around(points, {1: grey_step} | ({3: colour_step} if pyramid.channels == 3 else {}))
    if not np.ptp(pyramid.octave(grey_step).pixels):
        raise AamError(
            f"The image of {example.name} is blank (one value, or NaN) around its shape. Leave it out."
        )
    return pyramid
