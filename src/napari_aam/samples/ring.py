"""Like a short-axis MR slice of the heart: the left ventricle's wall around a hole (the paper's case C)."""

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.samples import brushes as d

_BODY = np.array(
    [(-112, 20), (-90, 84), (-10, 112), (90, 112), (190, 80), (190, -90), (90, -112), (0, -100), (-74, -52)]
)
_LUNG = np.array([(-90, 22), (-72, 72), (-10, 92), (52, 90), (42, 50), (10, 10), (-40, -30), (-64, -26)])
_LIVER = np.array([(44, -30), (52, 14), (90, 28), (150, 10), (150, -70), (96, -92), (54, -76)])
_RIGHT_VENTRICLE = np.array([(-38, -12), (-10, 0), (28, -10), (33, -42), (22, -66), (-6, -62), (-32, -42)])
_POINTS = 24


def draw(rng: np.random.Generator) -> tuple[np.ndarray, Shape]:
    place = d.random_placement(rng, degrees=15, amplitude=2.5)

    def organ(corners: np.ndarray) -> np.ndarray:
        return d.cover(place(d.spline(corners)))

    body, grain = organ(_BODY), d.noise(rng, 2.2)
    inward = d.depth(body)
    image = body * (0.3 + 0.05 * d.noise(rng, 5) + 0.02 * grain)
    d.paint(image, body * np.clip(rng.uniform(6, 10) + grain - inward, 0, 1), 0.8)
    d.paint(image, np.exp(-(((inward - 16) / 2) ** 2)) * np.clip(d.noise(rng, 4), 0, 1), 0.65)
    vessels = 0.2 * np.clip(d.noise(rng, 1.3) - 1.6, 0, 2)
    d.paint(image, d.blur(organ(_LUNG + rng.normal(0, 2, _LUNG.shape)), 1), 0.04 + vessels)
    liver = organ(_LIVER + rng.normal(0, 2, _LIVER.shape))
    d.paint(image, d.blur(liver, 2.5), 0.12)
    d.paint(image, liver, 0.38 + 0.02 * grain + vessels)
    stomach = d.blob(rng, rng.normal((80, 60), 4), rng.uniform(18, 27, 2))
    d.paint(image, organ(stomach), 0.27)
    d.paint(image, organ(_shrunk(stomach, 0.72)), rng.uniform(0.35, 0.65) + 0.06 * grain)

    radius = rng.uniform(33, 39)
    outer = d.blob(rng, (0, 6), (radius, radius), 0.025)
    inner = _shrunk(outer, rng.uniform(0.56, 0.76)) + rng.normal(0, 0.7, (8, 2)) + rng.normal(0, 0.8, 2)
    right = _shrunk(_RIGHT_VENTRICLE + rng.normal(0, 2, _RIGHT_VENTRICLE.shape), rng.uniform(0.9, 1.05))
    fat = np.maximum(organ(_shrunk(right, 1.2)), organ(_shrunk(outer, 1.09)))
    d.paint(image, fat * np.clip(0.6 + 0.35 * d.noise(rng, 9), 0, 1), 0.68)
    muscle, blood = (
        rng.uniform(0.24, 0.32) + 0.012 * grain,
        rng.uniform(0.72, 0.88) + 0.025 * d.noise(rng, 3.5),
    )
    d.paint(image, organ(_shrunk(right, 1.1)), muscle)
    d.paint(image, organ(right), 0.88 * blood)
    d.paint(image, organ(outer), muscle)
    d.paint(image, organ(inner), blood)
    for corner in (1, 3):  # papillary muscles
        centre = _shrunk(inner, rng.uniform(0.55, 0.75))[corner] + rng.normal(0, 1.5, 2)
        d.paint(image, 0.85 * organ(d.blob(rng, centre, rng.uniform(2.5, 5, 2), 0.15)), muscle)

    # A surface coil lights the front of the chest most, and a magnitude image has Rician noise.
    image = (
        d.blur(image, 0.8) * (0.7 + 0.5 * d.glow(place(np.array([-20, -70])), 130)) * rng.uniform(0.85, 1.05)
    )
    image = np.hypot(image + 0.022 * d.noise(rng), 0.022 * d.noise(rng))
    points = place(np.vstack([d.spline(outer, _POINTS), d.spline(inner, _POINTS)]))
    paths = (
        Path(tuple(range(_POINTS)), name="wall"),
        Path(tuple(range(_POINTS, 2 * _POINTS)), outer=False, hole=True, name="cavity"),
    )
    return d.to_bytes(image), Shape(points, paths)


def _shrunk(corners: np.ndarray, factor: float) -> np.ndarray:
    centre = corners.mean(axis=0)
    return centre + factor * (corners - centre)
