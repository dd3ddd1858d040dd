"""Where in the anatomy a small object lies, and which way up the image is, from one wide picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.pyramid import Octave, Pyramid
from napari_aam.engine.image.warp import sample_points
from napari_aam.engine.search.ranges import Turn, Turns
from napari_aam.engine.search.refined.pattern import EdgePattern, cell_features, view_around
from napari_aam.engine.search.refined.surroundings import steadiness
from napari_aam.engine.training_set import TrainingSet

UPRIGHT = (0.0, False)
RADIUS = 12  # cells
WIDTH = 6.0  # of the picture, over the shape's extent
SMALL = 0.3  # of the image's extent: a larger object is its own landscape
SLACK = 2  # cells
WEAK_LEAD = 0.15
USUAL = 0.9  # an upright score that settles it
ENOUGH_TRUST = 0.25  # to tell which way up an image is
CLEARLY = 1.2  # times the score, for a turn to be believed, and again for a mirror image
_MOST_CELLS = 600**2  # bounds memory; in so wide a field, one picture says little anyway

Familiarity = Callable[[np.ndarray], np.ndarray]
"""For places (k, 2), how much the image around each looks like the examples'."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """`picture` lies along the image's axes, not the object's. `trust` is 0 where the examples disagree.

    It does not choose between places within `slack` cells, which it leaves to finer evidence.
    """

    picture: EdgePattern
    trust: float
    slack: int

    def survey(self, pyramid: Pyramid, others: Turns) -> tuple[Turn, Familiarity]:
        """The way up that the image is, upright or one of the `others`, and its places' familiarity."""
        cell = self.picture.cell
        counts = (pyramid.size / cell).astype(int) + 2
        if not self.trust or counts.prod() > _MOST_CELLS:
            return UPRIGHT, lambda places: np.zeros(len(places))
        features = cell_features(pyramid, Pose(cell), np.zeros(2), counts)
        size = tuple(fft.next_fast_len(int(count) + 2 * RADIUS, real=True) for count in counts)
        spectrum = fft.rfft2(features - features.mean(axis=(1, 2), keepdims=True), size)

        def scores(turn: Turn) -> np.ndarray:
            return fft.irfft2((spectrum * self.picture.spectra((turn,), size)[0]).sum(axis=0), size)

        maps = {UPRIGHT: scores(UPRIGHT)}
        if maps[UPRIGHT].max() < USUAL and self.trust > ENOUGH_TRUST:
            maps |= {turn: scores(turn) for turn in others}
        best = max(maps, key=lambda turn: maps[turn].max() / CLEARLY ** (bool(turn[0]) + turn[1]))
        found = ndimage.maximum_filter(np.roll(maps[best], RADIUS, axis=(0, 1)), 2 * self.slack + 1)
        layer = Octave(found[..., None] * np.float32(self.trust), np.zeros(2), 1)
        return best, lambda places: sample_points(layer, places / cell)[:, 0]


def learn_landscape(examples: TrainingSet, lead: float) -> Landscape:
    """`lead` is the finder's own. Where that is weak, the landscape has to be exact."""
    size, side = extent(examples.mean_shape.points), 2 * RADIUS + 1
    cell, chosen = WIDTH * size / side, examples.spread()
    views = np.array(
        [view_around(examples.pyramids[i], Pose(cell, examples.poses[i].shift), RADIUS) for i in chosen]
    )
    flat, mean = views.reshape(len(views), -1), views.mean(axis=0)
    trust = steadiness(flat) * np.linalg.norm(mean) / (np.linalg.norm(flat, axis=1).mean() + 1e-9)
    small = size < SMALL * np.median([np.sqrt(2 * pyramid.size.prod()) for pyramid in examples.pyramids])
    picture = EdgePattern(np.moveaxis(mean, 0, -1).copy(), np.ones((side, side), np.float32), cell, 0.0)
    return Landscape(picture, float(trust * small), SLACK if lead > WEAK_LEAD else 0)
