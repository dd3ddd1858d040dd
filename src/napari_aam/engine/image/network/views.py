"""Which part of an image the network is shown: the object from close by, or its wide surroundings."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose, as_complex
from napari_aam.engine.image.network.runner import PATCH, network
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import index_grid, sample_points

CLOSE_TOKENS = 784  # in a close view; with 400 to 576, errors were a few per cent higher on most sets
MARGIN = 0.18  # of the mean shape's diagonal, around it in a close view
WIDE_TOKENS = 576  # in a wide view of a typical image, if the object then has a size within WIDE_ACROSS
WIDE_ACROSS = (7, 20)  # tokens over the shape's diagonal: with fewer, its parts cannot be told apart
TILE = 38  # tokens along a side of one wide view at most, since attention costs their square
OVERLAP = 3  # tokens that a tile sees past its own part
# Close views are rounded, so that a slightly changed model shows the network the same picture again.
ANGLE_ROUNDING, SCALE_ROUNDING, SHIFT_ROUNDING = np.pi / 18, 0.08, 2  # radians, log scale, tokens
_CLIPPED = (0.3, 99.7)  # percentiles that become black and white


@dataclass(frozen=True)
class View:
    """A grid of tokens. `frame` takes a token's (row, column) to its centre in the image."""

    frame: Pose
    size: tuple[int, int]

    def tokens(self) -> np.ndarray:
        """(rows, columns, 2): the tokens' centres in the image."""
        return self.frame.apply(index_grid(*self.size))

    def features(self, pyramid: Pyramid, keep: bool = False) -> np.ndarray:
        """(rows, columns, features)."""
        return network().features(self.picture(pyramid), keep)

    def picture(self, pyramid: Pyramid) -> np.ndarray:
        """8-bit RGB. Each channel is stretched by itself. One of no use becomes the others' mean."""
        rows, columns = ((np.arange(count * PATCH) - (PATCH - 1) / 2) / PATCH for count in self.size)
        places = self.frame.apply((rows[:, None] + 1j * columns).reshape(-1, 1).view(float))
        values = sample_points(
            pyramid.octave(self.frame.scale / PATCH, pyramid.channels, places), places
        ).T.copy()
        useful = np.isin(pyramid.choice.shown, pyramid.choice.useful)
        low, high = np.percentile(values[:, ::31], _CLIPPED, axis=1, keepdims=True).astype(np.float32)
        values = ((values - low) * (255 / (high - low + np.float32(1e-9)))).clip(0, 255)
        values[~useful] = values[useful].mean(axis=0)
        picture = np.empty((len(rows), len(columns), 3), np.uint8)
        picture.reshape(-1, 3).T[:] = values + 0.5
        return picture


def close_step(mean: np.ndarray) -> float:
    """A token's side in a close view, in the mean shape's pixels."""
    return float(np.sqrt(np.prod(np.ptp(mean, axis=0) + 2 * MARGIN * diagonal(mean)) / CLOSE_TOKENS))


def close_view(mean: np.ndarray, pose: Pose, aligned: np.ndarray) -> View:
    """The shape `pose.apply(aligned)`, turned and scaled like the mean shape."""
    margin, logarithm = MARGIN * diagonal(mean), np.log(pose.factor * close_step(mean))
    corners = np.array([mean.min(axis=0) - margin, mean.max(axis=0) + margin])
    # A bent shape may reach past the mean's box.
    reach = np.array([aligned.min(axis=0) - margin / 3, aligned.max(axis=0) + margin / 3])
    corners = np.array(
        [reach[0].clip(corners[0] - margin, corners[0]), reach[1].clip(corners[1], corners[1] + margin)]
    )
    rounded = _rounded(logarithm.real, SCALE_ROUNDING) + 1j * _rounded(logarithm.imag, ANGLE_ROUNDING)
    axes = Pose(complex(np.exp(rounded)), 0, pose.mirrored)
    middle = _rounded(axes.undo(pose.apply(corners.mean(axis=0))), SHIFT_ROUNDING)
    size = _rounded((corners[1] - corners[0]) * pose.scale / axes.scale, SHIFT_ROUNDING).astype(int)
    return _centred(axes, middle, size)


def wide_step(mean: np.ndarray, image_sizes: np.ndarray) -> float:
    """A token's side in a wide view, in pixels, for examples whose images have these sizes (examples, 2)."""
    fewest, most = WIDE_ACROSS
    step = np.sqrt(np.median(image_sizes.prod(axis=1, dtype=float)) / WIDE_TOKENS)
    return float(
        np.exp(
            _rounded(np.log(np.clip(step, diagonal(mean) / most, diagonal(mean) / fewest)), SCALE_ROUNDING)
        )
    )


def wide_view(step: float, pyramid: Pyramid) -> View:
    """All that a pyramid holds. `tiles` splits it into views that the network can take."""
    size = np.maximum(np.rint((pyramid.high - pyramid.low) / step), 2).astype(int)
    return _centred(Pose(step), (pyramid.low + pyramid.high - 1) / 2 / step, size)


def wide_view_around(step: float, pyramid: Pyramid, centre: np.ndarray, turn: Pose) -> View:
    """For training: one tile of the wide view that holds `centre`, with the image turned about that."""
    whole = wide_view(step, pyramid)
    size = np.minimum(whole.size, TILE)
    first = np.clip(np.rint(whole.frame.undo(centre) - size / 2), 0, whole.size - size)
    corner = turn.apply(whole.frame.apply(first) - centre) + centre
    return View(Pose(turn.factor * step, complex(as_complex(corner)), turn.mirrored), tuple(size.tolist()))


def tiles(whole: View) -> list[tuple[View, tuple[slice, ...], tuple[slice, ...]]]:
    """Each tile's view, the part of the whole that it stands for, and where that part lies in the tile."""
    spans = []
    for count in whole.size:
        edges = np.linspace(0, count, 2 if count <= TILE else -(-count // (TILE - 2 * OVERLAP)) + 1).astype(
            int
        )
        spans.append(
            [(a, b, max(a - OVERLAP, 0), min(b + OVERLAP, count)) for a, b in pairwise(edges.tolist())]
        )
    found = []
    for pair in product(*spans):
        start, stop, first, beyond = np.array(pair).T
        frame = Pose(whole.frame.factor, complex(as_complex(whole.frame.apply(first))))
        parts = (tuple(map(slice, start, stop)), tuple(map(slice, start - first, stop - first)))
        found.append((View(frame, tuple((beyond - first).tolist())), *parts))
    return found


def _centred(axes: Pose, middle: np.ndarray, size: np.ndarray) -> View:
    first = complex(as_complex(axes.apply(middle - (size - 1) / 2)))
    return View(Pose(axes.factor, first, axes.mirrored), (int(size[0]), int(size[1])))


def _rounded(values: np.ndarray, step: float) -> np.ndarray:
    return np.rint(np.divide(values, step)) * step
