"""Curves, random deformations and brushes for the samples. Points are (row, column)."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import fft, ndimage
from scipy.interpolate import CubicSpline

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import pixels_inside

SIZE = 256
ROWS, COLUMNS = np.mgrid[:SIZE, :SIZE].astype(np.float32)
_SUBPIXELS = 4

Deformation = Callable[[np.ndarray], np.ndarray]


def spline(corners: ArrayLike, count: int = 160) -> np.ndarray:
    """`count` points of a smooth closed curve, as many after each corner."""
    loop = np.vstack([corners, np.asarray(corners)[:1]])
    curve = CubicSpline(np.linspace(0, 1, len(loop)), loop, bc_type="periodic")
    return curve(np.arange(count) / count)


def blob(rng: np.random.Generator, centre: ArrayLike, radii: ArrayLike, roughness: float = 0.1) -> np.ndarray:
    """The eight corners of an uneven ellipse."""
    turns = np.arange(8) * np.pi / 4
    spokes = np.stack([-np.cos(turns), np.sin(turns)], axis=1) * rng.normal(1, roughness, (8, 1))
    return spokes * np.asarray(radii) + np.asarray(centre)


def turned(degrees: float, scale: float = 1, to: ArrayLike = (0, 0)) -> Pose:
    return Pose(scale * np.exp(1j * np.radians(degrees)), complex(*np.asarray(to)))


def random_warp(rng: np.random.Generator, amplitude: float, wavelength: float) -> Deformation:
    """Waves of random direction, length and phase, so that no few linear modes span the results."""
    waves = rng.normal(0, 2 * np.pi / wavelength, (2, 6))
    phases, pushes = rng.uniform(0, 2 * np.pi, 6), rng.normal(0, amplitude / np.sqrt(3), (6, 2))
    return lambda points: points + np.sin(points @ waves + phases) @ pushes


def random_placement(rng: np.random.Generator, degrees: float, amplitude: float) -> Deformation:
    """Takes a scene drawn around the origin into the image: warped, turned, scaled and shifted."""
    warp = random_warp(rng, amplitude, 260)
    pose = turned(rng.uniform(-degrees, degrees), rng.uniform(0.9, 1.08), SIZE / 2 + rng.uniform(-12, 12, 2))
    return lambda points: pose.apply(warp(points))


def cover(outline: np.ndarray) -> np.ndarray:
    """How much of each pixel lies inside an outline, 0 to 1."""
    covered = np.zeros((SIZE, SIZE), np.float32)
    top, left = np.clip(np.floor(outline.min(axis=0)), 0, SIZE).astype(int)
    bottom, right = np.clip(np.ceil(outline.max(axis=0)) + 1, 0, SIZE).astype(int)
    hits = np.zeros(((bottom - top) * _SUBPIXELS, (right - left) * _SUBPIXELS), np.uint8)
    fine = shapely.Polygon((outline - (top, left) + 0.5) * _SUBPIXELS - 0.5)
    window, inside = pixels_inside(fine, hits.shape)
    hits[window] = inside
    for row, column in np.ndindex(_SUBPIXELS, _SUBPIXELS):
        covered[top:bottom, left:right] += hits[row::_SUBPIXELS, column::_SUBPIXELS]
    return covered / _SUBPIXELS**2


def depth(covered: np.ndarray) -> np.ndarray:
    """Each covered pixel's distance from the edge."""
    distances = np.zeros_like(covered)
    inside = covered > 0.5
    for window in ndimage.find_objects(inside.view(np.uint8)):
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in window)
        distances[around] = blur(ndimage.distance_transform_edt(inside[around]), 0.8)
    return distances


def blur(image: np.ndarray, width: float) -> np.ndarray:
    return ndimage.gaussian_filter(image, width, truncate=3, axes=(0, 1))


def noise(rng: np.random.Generator, width: float | tuple[float, float] = 0) -> np.ndarray:
    """Noise of unit deviation whose grains are about `width` pixels in radius."""
    field = rng.standard_normal((SIZE, SIZE), np.float32)
    if width:
        field = fft.irfft2(ndimage.fourier_gaussian(fft.rfft2(field), width, n=SIZE))
    return (field - field.mean()) / field.std()


def glow(centre: np.ndarray, radius: float) -> np.ndarray:
    """A soft spot, 1 at its centre."""
    row, column = map(float, centre)
    return np.exp(-(((ROWS[:, :1] - row) / radius) ** 2)) * np.exp(-(((COLUMNS[:1] - column) / radius) ** 2))


def paint(image: np.ndarray, opacity: np.ndarray, colour: ArrayLike) -> None:
    image += (opacity if image.ndim == 2 else opacity[..., None]) * (np.asarray(colour, np.float32) - image)


def to_bytes(image: np.ndarray) -> np.ndarray:
    return np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8)
