"""An image as float32 at any power-of-two reduction, each made only when it is needed."""

import math
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy import float32, uint64
from numpy.typing import ArrayLike

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.image.channels import ChannelChoice, as_plane, distinct_channels, glimpse
from napari_aam.engine.image.gaps import bridged

KERNEL_TYPES = (np.uint8, np.uint16, np.float32)
MOST_PIXELS = 170_000_000  # a larger window is read with a stride, so that memory stays bounded
_CHEAP_PIXELS = 500_000  # a finer grey octave of at most this size is made on the way to a coarser one
_COSTLY_PIXELS = 2_000_000  # a larger octave is made only where it is needed
_PART_MARGIN = 0.15  # of that part's size, around it
_FEW_PIXELS = 0.002  # the share of an image that may be taken for hot or dead pixels
_KEPT_PIXELS = 80  # of each octave around a training shape: as far as the edge features look
_KEPT_SHARE = 0.45  # of the shape's diagonal around it: as far as the network's close view looks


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

    def __init__(
        self,
        image: ArrayLike,
        window: tuple[np.ndarray, np.ndarray] | None = None,
        choice: ChannelChoice | None = None,
    ) -> None:
        """Only the part between the corners of `window` is read, and only the chosen channels are kept."""
        plane = as_plane(image)
        self.size = np.array(plane.shape[:2])
        self.low, self.high = np.zeros(2, int), self.size
        if window is not None:
            # On a coarse grid, so that the octaves' pixels fall as they do without a window.
            self.low = np.clip(window[0], 0, self.size - 1).astype(int) // 64 * 64
            self.high = np.clip(window[1] + 1, self.low + 1, self.size).astype(int)
        self._stride = 2 ** max(
            0, math.ceil(math.log(np.prod(self.high - self.low, dtype=float) / MOST_PIXELS, 4))
        )
        source = np.atleast_3d(np.asarray(plane[tuple(map(slice, self.low, self.high, [self._stride] * 2))]))
        self.choice = choice or ChannelChoice.of(distinct_channels(glimpse(source)))
        grey, shown = (
            self.choice.sources(each, source.shape[2]) for each in (self.choice.grey, self.choice.shown)
        )
        used = grey.any(axis=0) | shown.any(axis=0)
        source = _without_gaps(source if used.all() else source[..., used])
        self.offset, top = _value_range(source)
        self.span = top - self.offset or 1.0
        self._bounds = self.offset, top
        if source.dtype not in KERNEL_TYPES or source.dtype == np.float32:
            scaled = (source - np.float64(self.offset)) / self.span
            source, self._bounds = np.clip(scaled, 0, 1, out=scaled).astype(np.float32), (0.0, 1.0)
        self._source: np.ndarray | None = np.ascontiguousarray(source)
        self._mixes = {
            3: np.ascontiguousarray(shown[:, used] / shown.sum(axis=1, keepdims=True)),
            1: _equal_gain(source, grey[:, used].sum(axis=0) > 0),
        }
        self._octaves: dict[tuple[int, int], Octave] = {}  # by step and channel count
        self._parts: dict[tuple[int, int], Octave] = {}

    @classmethod
    def around(cls, image: ArrayLike, points: np.ndarray, margin: float, choice: ChannelChoice) -> "Pyramid":
        """Only the part that lies within `margin` times the points' diagonal of them."""
        reach = margin * diagonal(points) + 16
        return cls(image, (points.min(axis=0) - reach, points.max(axis=0) + reach), choice)

    @property
    def channels(self) -> int:
        """3 if its texture is in colour, else 1."""
        return len(self.choice.shown)

    def octave(self, distance: float, channels: int = 1, places: np.ndarray | None = None) -> Octave:
        """The reduction, in grey or in colour, that suits samples `distance` image pixels apart.

        Given the `places` (..., 2) that will be sampled, it may hold only their part of a large image.
        """
        step = max(2 ** int(math.log2(max(distance, 1.0)) + 0.4), self._stride)
        if (step, channels) in self._octaves:
            return self._octaves[step, channels]
        if self._source is None:
            kept = [key for key in self._octaves if key[1] == channels]
            return self._octaves[min(kept, key=lambda key: abs(np.log2(key[0] / step)))]
        pixels = math.prod((self.high - self.low).tolist()) / step**2
        if places is not None and pixels > _COSTLY_PIXELS:
            return self._part(step, channels, np.nan_to_num(places.reshape(-1, 2)))
        if channels == 1 and step > self._stride and 4 * pixels <= _CHEAP_PIXELS:
            self.octave(step / 2, channels)  # the search will want it next, and this one follows from it
        if finer := max((s for s, c in self._octaves if s < step and c == channels), default=0):
            reduced = _reduced(
                self._octaves[finer, channels].pixels, step // finer, np.eye(channels), 0.0, 1.0
            )
            octave = Octave(reduced, self.low + (step - self._stride) / 2, step)
        else:
            octave = self._from_source(step, channels, self.low, self.high)
        self._octaves[step, channels] = octave
        return octave

    def _part(self, step: int, channels: int, places: np.ndarray) -> Octave:
        """The octave around these places. The last such part is kept, since a fit hardly moves."""
        needed = np.clip(
            [places.min(axis=0) - 2 * step, places.max(axis=0) + 2 * step], self.low, self.high - 1
        )
        if (last := self._parts.get((step, channels))) is not None:
            inside = last.locate(needed)
            if inside.min() >= -0.5 and (inside[1] <= np.array(last.pixels.shape[:2]) - 0.5).all():
                return last
        margin = _PART_MARGIN * np.ptp(needed, axis=0) + 2 * step
        first, beyond = (np.array([needed[0] - margin, needed[1] + margin + step]) - self.low) // step
        window = np.clip(self.low + step * np.array([first, beyond], int), self.low, self.high)
        part = self._parts[step, channels] = self._from_source(step, channels, *window)
        return part

    def _from_source(self, step: int, channels: int, low: np.ndarray, high: np.ndarray) -> Octave:
        assert self._source is not None
        window = tuple(map(slice, (low - self.low) // self._stride, -((self.low - high) // self._stride)))
        pixels = _reduced(self._source[window], step // self._stride, self._mixes[channels], *self._bounds)
        return Octave(pixels, low + (step - self._stride) / 2, step)

    def negative(self) -> "Pyramid":
        """Light and dark exchanged, which leaves the same clutter but none of the objects."""
        other = copy(self)
        other._bounds, other._octaves, other._parts = self._bounds[::-1], {}, {}
        return other

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which points lie in the image, or on its border. Missing ones do not."""
        rows, columns = points[..., 0], points[..., 1]
        return np.asarray(
            (np.minimum(rows, columns) >= -1) & (rows <= self.size[0]) & (columns <= self.size[1])
        )

    def keep_around(self, points: np.ndarray, finest: dict[int, float]) -> None:
        """Let go of the image, but for a margin around `points`, at each channel count's finest distance."""
        kept = {}
        for channels, distance in finest.items():
            while True:
                whole = self.octave(distance, channels)
                size, inside = np.array(whole.pixels.shape[:2]), whole.locate(points)
                margin = max(_KEPT_PIXELS, _KEPT_SHARE * diagonal(inside))
                low = np.clip(inside.min(axis=0) - margin, 0, size - 2).astype(int)
                high = np.clip(inside.max(axis=0) + margin, low + 2, size).astype(int)
                part = whole.pixels[low[0] : high[0], low[1] : high[1]].copy()
                kept[whole.step, channels] = Octave(part, whole.origin + low * whole.step, whole.step)
                if np.ptp(inside, axis=0).max() < 16:
                    break
                distance = 2.0 * whole.step
        self._octaves, self._source = kept, None


def _equal_gain(source: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(1, channels): weights that sum to one, with which the `chosen` channels all vary alike."""
    deviations = glimpse(source).std(axis=(0, 1), dtype=float) if chosen.sum() > 1 else chosen
    weights = np.divide(chosen, deviations, out=np.zeros(len(chosen)), where=deviations > 0)
    weights = weights if weights.any() else chosen
    return np.ascontiguousarray(weights[None] / weights.sum())


def _without_gaps(source: np.ndarray) -> np.ndarray:
    if source.dtype.kind != "f" or np.isfinite(source).all():
        return source.view(np.uint8) if source.dtype == bool else source
    return bridged(source, ~np.isfinite(source).all(axis=2))


def _value_range(source: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, not counting a few pixels that a wide gap parts from all the rest."""
    values = np.sort(glimpse(source).astype(float), axis=None)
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


def _reduced(source: np.ndarray, factor: int, mix: np.ndarray, low: float, high: float) -> np.ndarray:
    frozen = np.ascontiguousarray(source).view()
    frozen.flags.writeable = False  # one compiled version for both kinds of array
    return _reduce(frozen, factor, mix, low, high)


@kernel
def _reduce(source: np.ndarray, factor: int, mix: np.ndarray, low: float, high: float) -> np.ndarray:
    """At least 2 x 2 block means, scaled from (low, high) to (0, 1), channels mixed by `mix` (new, old)."""
    height, width, depth = source.shape
    rows, columns, channels = max(2, -(-height // factor)), max(2, -(-width // factor)), len(mix)
    lines = source.reshape(height, width * depth)
    reduced = np.empty((rows, columns * channels), np.float32)
    total = np.empty(columns * factor * depth, np.float32)
    black, floor, ceiling = float32(low), float32(min(low, high)), float32(max(low, high))
    scale = 1 / (factor * factor * (high - low if high != low else 1))
    for row in range(rows):
        total[:] = 0
        for offset in range(factor):
            line = lines[min(row * factor + offset, height - 1)]
            for i in range(width * depth):
                total[i] += min(max(float32(line[i]), floor), ceiling) - black
        for i in range(width * depth, len(total)):
            total[i] = total[i - depth]
        out = reduced[row]
        if factor * depth * channels == 1:
            for i in range(columns):
                out[i] = total[i] * float32(scale)
            continue
        out[:] = 0
        for channel in range(channels):
            for part in range(factor * depth):
                gain = float32(scale * mix[channel, part % depth])
                for i in range(columns if gain else 0):
                    out[uint64(i * channels + channel)] += total[uint64(i * factor * depth + part)] * gain
    return reduced.reshape(rows, columns, channels)
