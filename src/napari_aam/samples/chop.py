"""Like a photo of a pork chop: a steady outline around an inside that never repeats (the paper's case B)."""

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.samples import brushes as d

_OUTLINE = np.array([
    (-52, -40), (-59, -6), (-53, 28), (-38, 58), (-18, 82), (4, 97), (19, 90), (17, 66),
    (22, 40), (40, 16), (57, -12), (60, -44), (44, -72), (14, -86), (-16, -82), (-39, -65),
])  # fmt: skip
_RIB = np.array(
    [(10, 84), (7, 60), (12, 34), (28, 8), (30, -16), (42, -36), (49, -20), (35, 12), (18, 38), (13, 62)]
)
_FAT, _BONE, _MARROW = (0.95, 0.88, 0.78), (0.9, 0.82, 0.72), (0.66, 0.36, 0.3)
_PALE_MEAT, _DARK_MEAT = np.array([0.88, 0.55, 0.52]), np.array([0.66, 0.22, 0.24])


def draw(rng: np.random.Generator) -> tuple[np.ndarray, Shape]:
    place = d.random_placement(rng, degrees=14, amplitude=4.0)
    outline = place(d.spline(_OUTLINE + rng.normal(0, 1.2, _OUTLINE.shape), 192))
    covered = d.cover(outline)
    inward = d.depth(covered)

    image = _board(rng)
    d.paint(image, 0.6 * np.roll(d.blur(covered, 4), (5, 4), axis=(0, 1)), (0.02, 0.02, 0.03))
    meat = _muscles(rng, place)
    rind = 3 + rng.uniform(7, 13) * d.glow(place(np.array([-62, 10])), 75) + 0.8 * d.noise(rng, 5)
    d.paint(meat, np.clip((rind - inward) / 1.5, 0, 1), _FAT)
    rib = d.cover(place(d.spline(_RIB + rng.normal(0, 1.2, _RIB.shape))))
    d.paint(meat, rib, _BONE)
    d.paint(meat, np.clip((d.depth(rib) - 2.5) / 3, 0, 1) * (0.7 + 0.15 * d.noise(rng, 0.8)), _MARROW)
    meat *= (0.8 + 0.2 * np.tanh(inward / 3) + 0.018 * d.noise(rng, 1))[..., None]
    d.paint(image, covered, meat)

    light = rng.uniform(0.72, 0.85) + 0.25 * d.glow(rng.uniform(40, 216, 2), 190)
    image = d.blur(image, 0.5) * light[..., None] + 0.012 * d.noise(rng)[..., None]
    return d.to_bytes(image), Shape(outline[::4], (Path(tuple(range(48)), name="chop"),))


def _board(rng: np.random.Generator) -> np.ndarray:
    """A scratched slate with a ruler and scraps of fat."""
    grain = 1 + 0.07 * d.noise(rng, (0.8, 12)) + 0.08 * d.noise(rng, 12)
    image = grain[..., None] * np.array([0.2, 0.25, 0.29], np.float32)
    edge = d.ROWS - rng.uniform(230, 240) - rng.normal(0, 0.025) * (d.COLUMNS - 128)
    d.paint(image, np.clip(edge, 0, 1), (0.86, 0.85, 0.78))
    ticks = (d.COLUMNS % 6 < 1) & (edge > 0) & (edge < np.where(d.COLUMNS % 30 < 1, 11, 6))
    d.paint(image, 0.8 * ticks, (0.1, 0.1, 0.1))
    for _ in range(5):
        scrap = d.blob(rng, rng.uniform((8, 8), (220, 248)), rng.uniform(2, 6, 2), 0.2)
        d.paint(image, 0.85 * d.cover(d.spline(scrap, 32)), _FAT if rng.random() < 0.5 else _PALE_MEAT)
    return image


def _muscles(rng: np.random.Generator, place: d.Deformation) -> np.ndarray:
    """Muscles of random place and shade, with seams and streaks of fat."""
    centres = place(rng.uniform((-40, -75), (45, 75), (6, 2))).astype(np.float32)
    rows, columns = d.ROWS + 3 * d.noise(rng, 9), d.COLUMNS + 3 * d.noise(rng, 9)
    distances = np.sqrt((rows - centres[:, :1, None]) ** 2 + (columns - centres[:, 1:, None]) ** 2)
    shade = rng.uniform(0, 0.9, len(centres))[distances.argmin(axis=0)] + 0.07 * d.noise(rng, (0.8, 2.5))
    meat = (_PALE_MEAT + shade[..., None] * (_DARK_MEAT - _PALE_MEAT)).astype(np.float32)
    # A soft minimum widens the seams where three muscles meet.
    crowding = np.exp((distances.min(axis=0) - distances) / 5).sum(axis=0) - 1
    patchy = d.noise(rng, 8)
    d.paint(meat, 0.9 * np.clip(4 * (crowding - 0.5 + 0.16 * patchy), 0, 1), _FAT)
    streaks = np.exp(-((d.noise(rng, (2.5, 5)) / 0.16) ** 2))
    d.paint(meat, streaks * np.clip(0.2 + 0.25 * d.noise(rng, 4), 0, 0.8), _FAT)
    return meat
