"""A look at a few examples before training: which channels show the object, and whether the points fit.

Both ask how alike the examples' edges are around their landmarks. Points that lie on the same features
of each image make them alike, and points that lie elsewhere do not.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.procrustes import align
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.image.channels import ChannelChoice, as_plane, distinct_channels, glimpse
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import sample_points
from napari_aam.engine.image.warped_features import FeatureWarp
from napari_aam.engine.statistics.pca import held_out_correlation
from napari_aam.engine.training_set import naming

MOST_EXAMPLES = 8
MOST_LANDMARKS = 40
ACROSS = 120  # samples over the shape's diagonal: fine enough that a misplaced point misses its feature
TAPS = np.arange(-6, 7, 2)  # samples around a landmark, along each axis
USEFUL = 0.6  # of the best channel's score, under which a channel is left out
SIMILAR = 0.5  # correlation with the best channel, from which the network sees one too, as in a photograph
CLEAR_GAIN = 1.08  # times the score of the useful channels together, for one alone to be preferred
# Another reading of the annotations is believed if it reaches this correlation, gains this much, and closes
# this share of the gap to 1.
LEAST_AGREEMENT, LEAST_GAIN, LEAST_SHARE = 0.3, 0.08, 0.3
_MOST_PIXELS = 8_000_000  # kept of one image
_READINGS = {
    "upside down": 'Their y axis seems to point up. For a table, tick "In tables, y points up", or give '
    "y_up=True or --y-up.",
    "with x and y exchanged": "Check the order of the columns; arrays are (row, column).",
    "on the next image": "Check which annotation belongs to which image.",
    "on the image before": "Check which annotation belongs to which image.",
}


class Survey:
    """Holds the first examples' images, reduced to what these comparisons need."""

    def __init__(self, examples: Sequence[Example], filled: Sequence[np.ndarray]) -> None:
        """`filled` holds each one's points (n, 2), without gaps."""
        self._name, self._images, self._points = examples[0].name, [], []
        for example, points in zip(examples[:MOST_EXAMPLES], filled, strict=False):
            with naming(example):
                image, moved = _reduced(as_plane(example.image), points)
            self._images.append(image)
            self._points.append(moved)
        self._count = max(distinct_channels(glimpse(image)) for image in self._images)

    def choose_channels(self, given: tuple[int, ...] | None) -> ChannelChoice:
        """The `given` channels, or those that show the object."""
        if given:
            count = min(image.shape[2] for image in self._images)
            if max(given) >= count:
                raise AamError(
                    f"There is no channel {max(given)}: the examples have {count}, counted from 0. "
                    "Choose other channels."
                )
            return ChannelChoice.of(count, tuple(dict.fromkeys(given)))
        if self._count == 1:
            return ChannelChoice.of(1)
        scores = np.array([self._score((channel,)) for channel in range(self._count)]).clip(0)
        ranked = [
            int(each) for each in np.argsort(-scores, kind="stable") if scores[each] >= USEFUL * scores.max()
        ]
        useful = tuple(sorted(ranked))
        alone = len(useful) > 1 and scores.max() > CLEAR_GAIN * self._score(useful)
        shown = (
            (0, 1, 2) if self._count == 3 else ChannelChoice.of(self._count, tuple(sorted(ranked[:3]))).shown
        )
        similar = np.flatnonzero(self._similarity(ranked[0]) > SIMILAR).tolist()
        return ChannelChoice(
            self._count, (ranked[0],) if alone else useful, shown, tuple(sorted({*useful, *similar}))
        )

    def check_annotations(self, choice: ChannelChoice) -> None:
        """Refuse annotations that fit their images clearly better when they are read in another way."""
        if len(self._points) < 2:
            return
        pyramids = self._pyramids(choice)
        shapes = self._points
        readings = {
            "upside down": [(p.size[0] - 1, 0) + s * (-1, 1) for p, s in zip(pyramids, shapes, strict=True)],
            "with x and y exchanged": [points[:, ::-1] for points in shapes],
            "on the next image": [None, *shapes[:-1]],
            "on the image before": [*shapes[1:], None],
        }
        given = _agreement(pyramids, shapes)
        scores = {name: _agreement(pyramids, others) for name, others in readings.items()}
        best = max(scores, key=scores.__getitem__)
        if scores[best] > max(LEAST_AGREEMENT, given + max(LEAST_GAIN, LEAST_SHARE * (1 - given))):
            raise AamError(
                f"The points of {self._name} and the other examples fit their images far better {best}, "
                f"so no model was trained. {_READINGS[best]}"
            )

    def _score(self, channels: tuple[int, ...]) -> float:
        pyramids = self._pyramids(ChannelChoice.of(self._count, channels))
        if len(pyramids) == 1:
            return _edge_contrast(pyramids[0], self._points[0])
        return _agreement(pyramids, self._points)

    def _similarity(self, channel: int) -> np.ndarray:
        """(channels,): each one's correlation with this one."""
        found = []
        for image in self._images:
            values = glimpse(image).reshape(-1, image.shape[2]).T.astype(float)[: self._count]
            values = np.nan_to_num(values - values.mean(axis=1, keepdims=True))
            values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-30
            found += [values @ values[channel]] if len(values) == self._count else []
        return np.median(found, axis=0)

    def _pyramids(self, choice: ChannelChoice) -> list[Pyramid]:
        return [Pyramid(image, choice=choice) for image in self._images]


def _reduced(plane: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image with only as many pixels as the shape needs, and the points in it.

    Of an image that is still too large, only the shape's surroundings are kept.
    """
    size, reach = np.array(plane.shape[:2]), diagonal(points)
    stride, low, high = max(1, min(int(reach / (3 * ACROSS)), size.min() // 2)), np.zeros(2, int), size
    if np.prod(size / stride) > _MOST_PIXELS:
        low = np.clip(points.min(axis=0) - reach, 0, size - 2 * stride).astype(int)
        high = np.clip(points.max(axis=0) + reach, low + 2 * stride, size).astype(int)
    return np.atleast_3d(np.array(plane[tuple(map(slice, low, high, [stride] * 2))])), (points - low) / stride


def _agreement(pyramids: Sequence[Pyramid], shapes: Sequence[np.ndarray | None]) -> float:
    """The correlation of one example's features around its landmarks with the others' mean."""
    pairs = [
        (pyramid, points)
        for pyramid, points in zip(pyramids, shapes, strict=True)
        if points is not None and pyramid.holds(points).mean() > 0.8
    ]
    if len(pairs) < max(2, 0.7 * len(pyramids)):
        return 0.0
    alignment = align(np.array([points for _, points in pairs]))
    step = diagonal(alignment.mean) / ACROSS
    warp = FeatureWarp(alignment.mean, spread_out(alignment.mean, 4 * step, MOST_LANDMARKS), step)
    patches = []
    for (pyramid, _), pose, aligned in zip(pairs, alignment.poses, alignment.aligned, strict=True):
        seen = warp.look(pyramid, pose, aligned)
        rows, columns = np.rint(seen.positions).astype(int).T[..., None] + TAPS
        patch = seen.features[warp.view_of[:, None, None], :, rows[:, :, None], columns[:, None]]
        patches.append((patch - patch.mean(axis=(1, 2), keepdims=True)).ravel())
    return held_out_correlation(np.array(patches))


def _edge_contrast(pyramid: Pyramid, points: np.ndarray) -> float:
    """For a single example: the gradient at the landmarks, over the typical gradient around them."""
    octave = pyramid.octave(diagonal(points) / ACROSS)
    gradient = ndimage.gaussian_gradient_magnitude(octave.pixels, 2.0, axes=(0, 1))
    return float(sample_points(replace(octave, pixels=gradient), points).mean() / (gradient.mean() + 1e-9))
