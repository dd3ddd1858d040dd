"""The refined initializer: the pattern, correlated with the whole image at every likely pose."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import fft

from napari_aam.engine.compute import kernel
from napari_aam.engine.geometry.pose import Pose, as_complex, as_points
from napari_aam.engine.search.ranges import Turns
from napari_aam.engine.search.refined.pattern import EdgePattern, cell_features
from napari_aam.engine.search.refined.refinement import Guess
from napari_aam.engine.search.request import Request, apart

ANGLES, WIDE_ANGLES = 32, 20  # round the circle
SCALE_RATIO = 1.17
DISTINCT = 2.0  # cells between two candidates' points, on average
PLACE, LANDSCAPE = 0.15, 1.5  # weights against the score
_SIZES = np.array([24, 32, 40, 48, 64, 80, 96, 128, 160])  # few transform sizes, so their spectra can be kept
_PEAKS_A_TILE = 150


def find_guesses(
    pattern: EdgePattern,
    request: Request,
    turns: Turns,
    scales: np.ndarray,
    most: int | None,
    floor: float = -np.inf,
) -> list[Guess]:
    """The mean shape at distinct poses, best first. A score of 1 is as good as the pattern itself."""
    rows = []
    for scale in scales:
        for peaks in _correlate(pattern, request, turns, scale):
            rows.append(np.column_stack([peaks, np.full(len(peaks), scale)]))
    peaks = np.vstack(rows)
    peaks = peaks[peaks[:, 0] > floor]
    scores, (angles, sides) = peaks[:, 0], np.array(turns)[peaks[:, 1].astype(int)].T
    shifts, factors = as_complex(peaks[:, 2:4]), peaks[:, 4] * np.exp(1j * angles)

    mean = as_complex(request.mean_shape.points)
    worth = scores - PLACE * scores.max(initial=0) * request.position_penalty(peaks[:, 2:4])
    worth += LANDSCAPE * request.familiarity(peaks[:, 2:4])
    if request.pins or request.click is not None:
        points = np.where(sides[:, None], mean.conj(), mean) * factors[:, None] + shifts[:, None]
        worth -= 0.2 * request.constraint_penalty(as_points(points))
    radius = np.sqrt(np.mean(np.abs(mean) ** 2))

    def same(first: int, others: np.ndarray) -> np.ndarray:
        distances = np.hypot(
            np.abs(shifts[others] - shifts[first]), np.abs(factors[others] - factors[first]) * radius
        )
        return (distances < DISTINCT * pattern.cell * abs(factors[first])) & (sides[others] == sides[first])

    kept = apart(np.argsort(-worth, kind="stable")[: most and 60 * most], same, most)
    poses = (Pose(complex(factors[i]), complex(shifts[i]), bool(sides[i])) for i in kept)
    return [Guess(pose, request.prior.mean, score) for pose, score in zip(poses, scores[kept], strict=True)]


def _correlate(pattern: EdgePattern, request: Request, turns: Turns, scale: float) -> Iterator[np.ndarray]:
    """For each tile of the image, rows of (score, turn, row, column)."""
    step, radius = pattern.cell * scale, pattern.radius
    last = np.floor((request.pyramid.size - 1) / step + 0.5).astype(int)
    low, high = np.clip(np.rint(request.box / step).astype(int), 0, last)
    tiles = -(-(high - low + 1) // max(_SIZES[-2] - 2 * radius, 32))
    edges = [np.linspace(low[axis], high[axis] + 1, tiles[axis] + 1).astype(int) for axis in (0, 1)]
    for tile in product(*map(range, tiles)):
        request.keep_alive()
        start, stop = (np.array([edges[axis][tile[axis] + end] for axis in (0, 1)]) for end in (0, 1))
        first, beyond = np.maximum(start - radius, 0), np.minimum(stop + radius, last + 1)
        features = cell_features(request.pyramid, Pose(step), first, beyond - first)
        features -= features.mean(axis=(1, 2), keepdims=True)
        # Beyond the image all is zero, so the wrap-around of the transform may be shared by both sides.
        needed = np.maximum(np.maximum(stop + radius - first, beyond - start + radius), 2 * radius + 1)
        size = tuple(int(_SIZES[min(np.searchsorted(_SIZES, side), len(_SIZES) - 1)]) for side in needed)
        maps = fft.irfft2(
            _mix(fft.rfft2(features, size), pattern.spectra(turns, size)), size, overwrite_x=True
        )
        peaks = _peaks(maps, *(start - first - radius), *(stop - start))
        peaks = peaks[np.argsort(-peaks[:, 0], kind="stable")[: _PEAKS_A_TILE + 4 * len(turns)]]
        peaks[:, 2:] = (peaks[:, 2:] + start) * step
        yield peaks


@kernel
def _mix(image: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """(turns, h, w): spectra (channels, h, w) times (turns, channels, h, w), summed over the channels."""
    turns, channels, height, width = patterns.shape
    mixed = np.zeros((turns, height * width), np.complex64)
    for turn in range(turns):
        for channel in range(channels):
            first, second, total = (
                image[channel].reshape(-1),
                patterns[turn, channel].reshape(-1),
                mixed[turn],
            )
            for i in range(len(total)):
                total[i] += first[i] * second[i]
    return mixed.reshape(turns, height, width)


@kernel
def _peaks(maps: np.ndarray, top: int, left: int, rows: int, columns: int) -> np.ndarray:
    """Rows of (score, map, row, column) for the stronger local maxima in a window of the periodic maps."""
    count, height, width = maps.shape
    window = np.full((rows + 2, columns + 2), -1e9, np.float32)
    found = np.empty((count * (rows // 2 + 1) * (columns // 2 + 1), 4))
    total, highest = 0, -1e8
    for k in range(count):
        for y in range(rows):
            line, x = maps[k, (top + y) % height], left % width
            for j in range(columns):
                window[y + 1, j + 1] = line[x]
                x = x + 1 if x + 1 < width else 0
        for y in range(1, rows + 1):
            for x in range(1, columns + 1):
                here = window[y, x]
                if highest > 0 and here < 0.3 * highest:
                    continue
                up, down, before, after = (
                    window[y - 1, x],
                    window[y + 1, x],
                    window[y, x - 1],
                    window[y, x + 1],
                )
                earlier = max(up, before, window[y - 1, x - 1], window[y - 1, x + 1])
                if here > earlier and here >= max(down, after, window[y + 1, x - 1], window[y + 1, x + 1]):
                    highest = max(highest, here)
                    dy = 0.5 * (down - up) / (2 * here - up - down) if 1 < y < rows else 0.0
                    dx = 0.5 * (after - before) / (2 * here - before - after) if 1 < x < columns else 0.0
                    found[total, 0], found[total, 1] = here, k
                    found[total, 2], found[total, 3] = y - 1 + dy, x - 1 + dx
                    total += 1
    return found[:total]
