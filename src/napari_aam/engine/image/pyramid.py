"""An image as float32 at any power-of-two reduction, each made only when it is needed."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy import float32, uint64
from numpy.typing import ArrayLike

from napari_aam.engine.compute import kernel
from napari_aam.engine.errors import AamError
from napari_aam.engine.image.gaps import bridged

KERNEL_TYPES = (np.uint8, np.uint16, np.float32)
_FEW_PIXELS = 0.002
_KEPT_MARGIN = 80  # pixels of each octave around a training shape: the widest view that training takes


@dataclass(frozen=True, eq=False)
class Octave:
    """`pixels` (rows, columns, channels); pixel (0, 0) lies at `origin` in the image, the next `step` on."""

    pixels: np.ndarray
    origin: np.ndarray
    step: int

    def locate(self, points: np.ndarray) -> np.ndarray:
        """Image coordinates as float32 coordinates in `pixels`."""
        return ((points - self.origin) / self.step).astype(np.float32)


class Pyramid:
    """Values are (image - offset) / span, which does not depend on bit depth, gain or offset."""

    def __init__(self, image: ArrayLike, window: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        """Only the part between the corners of `window` is read."""
        source = as_plane(image)
        self.size = np.array(source.shape[:2])
        self.low, self.high = np.zeros(2, int), self.size
        if window is not None:
            # On a coarse grid, so that the octaves' pixels fall as they do without a window.
            self.low = np.clip(window[0], 0, self.size - 1).astype(int) // 64 * 64
            self.high = np.clip(window[1] + 1, self.low + 1, self.size).astype(int)
        source = _without_gaps(np.asarray(source[self.low[0] : self.high[0], self.low[1] : self.high[1]]))
        self.offset, top = _value_range(source)
        self.span = top - self.offset or 1.0
        self._bounds = self.offset, top
        if source.dtype not in KERNEL_TYPES or source.dtype == np.float32:
            scaled = (source - np.float64(self.offset)) / self.span
            source, self._bounds = np.clip(scaled, 0, 1, out=scaled).astype(np.float32), (0.0, 1.0)
        self._source: np.ndarray | None = np.ascontiguousarray(source)
        glimpse = _glimpse(source)
        self.channels = 3 if (glimpse != glimpse[..., :1]).any() else 1
        self._octaves: dict[tuple[int, int], Octave] = {}

    def octave(self, distance: float, channels: int = 1) -> Octave:
        """The reduction that suits samples `distance` image pixels apart."""
        step = 2 ** max(0, int(np.log2(max(distance, 1.0)) + 0.4))
        if self._source is None:
            kept = [key for key in self._octaves if key[1] == channels]
            return self._octaves[min(kept, key=lambda key: abs(np.log2(key[0] / step)))]
        if (step, channels) not in self._octaves:
            finer = max((s for s, c in self._octaves if s < step and c == channels), default=0)
            source = self._octaves[finer, channels].pixels if finer else self._source
            frozen = source.view()
            frozen.flags.writeable = False  # one compiled version for both kinds of array
            low, high = (0.0, 1.0) if finer else self._bounds
            pixels = _reduce(frozen, step // (finer or 1), channels, low, high)
            self._octaves[step, channels] = Octave(pixels, self.low + (step - 1) / 2, step)
        return self._octaves[step, channels]

    def without_glare(self, around: np.ndarray, least: float) -> "Pyramid | None":
        """The image with its saturated areas bridged, if `least` of their pixels lie among the points.

        A saturated background is left alone.
        """
        assert self._source is not None
        top, left = (around.min(axis=0) - self.low).clip(0).astype(int)
        bottom, right = (around.max(axis=0) - self.low).clip(0).astype(int) + 1
        glare = self._source[..., 0] >= self._bounds[1]
        if (
            np.count_nonzero(glare[top:bottom, left:right]) < least
            or np.count_nonzero(glare) > glare.size / 3
        ):
            return None
        glare &= (self._source >= self._bounds[1]).all(axis=2)
        healed = copy(self)
        healed._source, healed._octaves = bridged(self._source, glare), {}
        return healed

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which points lie in the image, or on its border. Missing ones do not."""
        return np.asarray(((points >= -1) & (points <= self.size)).all(axis=-1))

    def keep_around(self, points: np.ndarray, finest: dict[int, float]) -> None:
        """Let go of the image, but for a margin around `points`, at each channel count's finest distance."""
        kept = {}
        for channels, distance in finest.items():
            while True:
                whole = self.octave(distance, channels)
                size, inside = np.array(whole.pixels.shape[:2]), whole.locate(points)
                low = np.clip(inside.min(axis=0) - _KEPT_MARGIN, 0, size - 2).astype(int)
                high = np.clip(inside.max(axis=0) + _KEPT_MARGIN, low + 2, size).astype(int)
                part = whole.pixels[low[0] : high[0], low[1] : high[1]].copy()
                kept[whole.step, channels] = Octave(part, whole.origin + low * whole.step, whole.step)
                if np.ptp(inside, axis=0).max() < 16:
                    break
                distance = 2.0 * whole.step
        self._octaves, self._source = kept, None


def as_plane(image: ArrayLike) -> np.ndarray:
    """(rows, columns, 1 or 3), without an alpha channel. A lazy array stays unread."""
    plane = image if hasattr(image, "shape") and hasattr(image, "__getitem__") else np.asarray(image)
    shape, kind = plane.shape, np.dtype(plane.dtype).kind  # type: ignore[union-attr]
    if kind not in "buif":
        raise AamError("The image is not an array of real numbers. Read a file with read_image first.")
    if not (len(shape) == 2 or (len(shape) == 3 and 1 <= shape[2] <= 4)):
        raise AamError(
            f"Expected one grey or colour image, but the array has shape {tuple(shape)}. "
            "Pick one plane of a stack, or use track."
        )
    if min(shape[:2]) < 2:
        raise AamError(f"The image is too small to hold an object: {shape[0]} x {shape[1]} pixels.")
    if len(shape) == 2:
        return np.asanyarray(plane)[..., None]
    return plane[..., : 3 if shape[2] > 2 else 1]  # type: ignore[index,return-value]


def _without_gaps(source: np.ndarray) -> np.ndarray:
    if source.dtype.kind != "f" or np.isfinite(source).all():
        return source.view(np.uint8) if source.dtype == bool else source
    return bridged(source, ~np.isfinite(source).all(axis=2))


def _glimpse(source: np.ndarray) -> np.ndarray:
    return source[:: len(source) // 48 + 1, :: source.shape[1] // 48 + 1]


def _value_range(source: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, not counting a few pixels that a wide gap parts from all the rest."""
    values = np.sort(_glimpse(source).astype(float), axis=None)
    typical = values[len(values) // 100], values[-1 - len(values) // 100]
    bounds = [float(source.min()), float(source.max())]
    spread = typical[1] - typical[0]
    for end, sign in enumerate((-1, 1)):
        if 0 < spread < sign * (bounds[end] - typical[end]):
            beyond = source > typical[end] if end else source < typical[end]
            tail = np.sort(sign * (np.append(source[beyond].astype(float), typical[end]) - typical[end]))
            gaps = np.flatnonzero(np.diff(tail) > spread + tail[:-1])
            gaps = gaps[len(tail) - gaps - 1 <= _FEW_PIXELS * source.size]
            if len(gaps):
                bounds[end] = float(typical[end] + sign * tail[gaps[0]])
    return bounds[0], bounds[1]


@kernel
def _reduce(source: np.ndarray, factor: int, channels: int, low: float, high: float) -> np.ndarray:
    """At least 2 x 2 block means, clipped and scaled from (low, high) to (0, 1)."""
    height, width, depth = source.shape
    rows, columns = max(2, -(-height // factor)), max(2, -(-width // factor))
    lines = source.reshape(height, width * depth)
    reduced = np.empty((rows, columns * channels), np.float32)
    total = np.empty(columns * factor * depth, np.float32)
    floor, ceiling = float32(low), float32(high)
    merged = depth if channels == 1 else 1
    gain = float32(1 / (factor * factor * merged * (high - low if high > low else 1)))
    for row in range(rows):
        total[:] = 0
        for offset in range(factor):
            line = lines[min(row * factor + offset, height - 1)]
            for i in range(width * depth):
                total[i] += min(max(float32(line[i]), floor), ceiling) - floor
        for i in range(width * depth, len(total)):
            total[i] = total[i - depth]
        out = reduced[row]
        if factor * depth * channels == 1:
            for i in range(columns):
                out[i] = total[i] * gain
            continue
        out[:] = 0
        for channel in range(channels):
            for part in range(factor * merged):
                first = part if channels == 1 else part * depth + min(channel, depth - 1)
                for i in range(columns):
                    out[uint64(i * channels + channel)] += total[uint64(i * factor * depth + first)] * gain
    return reduced.reshape(rows, columns, channels)
