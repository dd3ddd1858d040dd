"""Which of an image's channels the search looks at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError

MOST_CHANNELS = 64


@dataclass(frozen=True)
class ChannelChoice:
    """Indices into the `count` channels of the examples' images.

    Edges are taken from the mean of the `grey` channels, each divided by its own deviation. The texture is
    made of the one or three `shown` channels, and the network sees those of them that are `useful`.
    """

    count: int
    grey: tuple[int, ...]
    shown: tuple[int, ...]
    useful: tuple[int, ...]

    def __post_init__(self) -> None:
        indices = (*self.grey, *self.shown, *self.useful)
        fits = self.grey and len(self.shown) in (1, 3) and set(self.useful) & set(self.shown)
        if not (fits and 0 <= min(indices) <= max(indices) < self.count <= MOST_CHANNELS):
            raise ValueError("the channels do not fit together")

    @classmethod
    def of(cls, count: int, chosen: tuple[int, ...] = ()) -> "ChannelChoice":
        """The `chosen` channels alike, or all of them. The first three are shown."""
        chosen = chosen or tuple(range(count))
        return cls(count, chosen, chosen if len(chosen) == 1 else (*chosen, chosen[-1])[:3], chosen)

    def sources(self, channels: tuple[int, ...], available: int) -> np.ndarray:
        """(channels, available): 1 for each of an image's channels that stands for one of ours.

        An image that lacks a channel, or is in colour for a grey model, gives the mean of its colours.
        """
        colours = np.arange(available) < (3 if available == 4 else available)  # a fourth may be opacity
        own = [self.count > 1 and channel < available for channel in channels]
        rows = [
            np.arange(available) == each if has else colours for each, has in zip(channels, own, strict=True)
        ]
        return np.array(rows, float)


def as_plane(image: ArrayLike) -> np.ndarray:
    """The image, checked to be (rows, columns) or (rows, columns, channels). A lazy array stays unread."""
    plane = image if hasattr(image, "shape") and hasattr(image, "__getitem__") else np.asarray(image)
    shape, kind = plane.shape, np.dtype(plane.dtype).kind  # type: ignore[union-attr]
    if kind not in "buif":
        raise AamError("The image is not an array of real numbers. Read a file with read_image first.")
    # Many channels of few rows are more likely a stack, whose planes come first.
    if not (
        len(shape) == 2
        or (len(shape) == 3 and 1 <= shape[2] <= np.clip(min(shape[:2]) / 2, 4, MOST_CHANNELS))
    ):
        raise AamError(
            f"Expected one image, with up to {MOST_CHANNELS} channels last, but the array has shape "
            f"{tuple(shape)}. Pick one plane of a stack, or use track."
        )
    if min(shape[:2]) < 2:
        raise AamError(f"The image is too small to hold an object: {shape[0]} x {shape[1]} pixels.")
    return plane  # type: ignore[return-value]


def glimpse(pixels: np.ndarray) -> np.ndarray:
    """About 48 x 48 of an image's pixels, for rough statistics."""
    return pixels[:: len(pixels) // 48 + 1, :: pixels.shape[1] // 48 + 1]


def distinct_channels(pixels: np.ndarray) -> int:
    """How many channels (rows, columns, channels) has, if grey stored as colour counts as one."""
    count = pixels.shape[2]
    if count == 4 and (pixels[..., 3] == pixels[0, 0, 3]).all():  # opaque, or empty
        count = 3
    return 1 if (pixels[..., :count] == pixels[..., :1]).all() else count
