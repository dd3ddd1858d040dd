"""Like a radiograph of a hand: one plain bone among others of much the same look (the paper's case A)."""

import numpy as np

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.samples import brushes as d

# Corners run clockwise from the far end. Each bone's near end is at the origin.
_METACARPAL = np.array([
    (-132, 0), (-128, 10), (-117, 14), (-105, 14), (-90, 9), (-68, 6.5), (-44, 7), (-24, 10.5),
    (-9, 15), (1, 12), (-2, 1), (2, -10), (-8, -14), (-23, -10), (-44, -7), (-68, -7),
    (-90, -9.5), (-104, -15), (-116, -14), (-128, -10),
])  # fmt: skip
_PHALANX = np.array([
    (-84, 0), (-82, 9), (-70, 8), (-48, 7), (-24, 9), (-9, 14), (1, 13), (-3, 0),
    (1, -13), (-9, -14), (-24, -9), (-48, -7), (-70, -8), (-82, -9),
])  # fmt: skip
# For each ray of the hand: its base, tilt in degrees, length and width. The third is the annotated one.
_RAYS = [
    ((72, -54), 21, 0.78, 0.9),
    ((66, -28), 10, 0.87, 0.8),
    ((68, 0), 0, 1.0, 1.0),
    ((72, 30), -9, 1.08, 1.08),
    ((92, 58), -42, 0.66, 1.15),
]
_ANNOTATED = 2
_WRIST = [(89, -42), (90, -12), (92, 17), (100, 43), (119, -36), (122, -5), (123, 27)]
_PALM = [(-56, -92), (-92, -40), (-100, 10), (-88, 66), (-20, 78), (16, 122), (70, 112), (130, 62),
         (190, 50), (190, -55), (120, -64), (60, -88), (0, -106)]  # fmt: skip


def draw(rng: np.random.Generator) -> tuple[np.ndarray, Shape]:
    place = d.random_placement(rng, degrees=10, amplitude=2.0)
    flesh = d.cover(place(d.spline(_PALM)))
    bones, ends = [], np.zeros_like(flesh)
    for base, tilt, length, width in _RAYS:
        ray = d.turned(tilt + rng.normal(0, 1), to=base)
        corners = d.random_warp(rng, 1.1, 110)(_METACARPAL) * (length, width * rng.uniform(0.9, 1.1))
        finger = d.turned(rng.normal(-tilt / 4, 3), to=corners[0] - (1.5, 0))
        bones.append(place(ray.apply(d.spline(corners))))
        phalanx = d.spline(_PHALANX * (length, width))
        for part in (phalanx, phalanx * 0.72 - (84 * length + 2, 0)):
            bones.append(place(ray.apply(finger.apply(part))))
        skin = d.spline([(-150, -14), (-150, 14), (-60, 19), (30, 19), (30, -19), (-60, -19)])
        flesh = np.maximum(flesh, d.cover(place(ray.apply(finger.apply(skin)))))
        ends += sum(d.glow(end, 24) for end in place(ray.apply(corners[[0, 10]])))
    carpals = [place(d.spline(d.blob(rng, centre, (16, 15)))) for centre in _WRIST]

    # X-rays add up along their way: flesh, then each bone's dense wall and spongy ends.
    image = 0.05 + 0.25 * np.tanh(d.depth(flesh) / 12) * (0.75 + 0.7 * d.glow(place(np.array([90, 15])), 110))
    ends = np.minimum(ends, 1)
    sponge = 1 + (0.03 + 0.09 * ends) * d.noise(rng, (1.3, 0.7))
    for outline in bones + carpals:
        covered = d.cover(outline)
        inward = d.depth(covered)
        wall = np.exp(-(((inward - 2.2) / 2) ** 2)) * (0.19 - 0.13 * ends)
        image += covered * (0.2 + 0.006 * inward + wall) * sponge * rng.uniform(0.92, 1.08)
    image = d.blur(image, 0.6) * rng.uniform(0.9, 1.15) + 0.012 * d.noise(rng, 14) + 0.012 * d.noise(rng)
    landmarks = bones[3 * _ANNOTATED][::4]
    return d.to_bytes(image), Shape(landmarks, (Path(tuple(range(len(landmarks))), name="bone"),))
