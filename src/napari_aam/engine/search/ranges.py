"""Which poses an initializer tries (paper, 3.6): ranges from the examples, or from the user."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.training_set import TrainingSet

Turn = tuple[float, bool]  # an angle in radians, after mirroring or not
Turns = tuple[Turn, ...]

_ANGLE_MARGIN = 0.5  # radians past any example
_SCALE_MARGIN, _WIDE_SCALE_MARGIN = 1.3, 2.3  # times past any example, at first and when nothing is found
_SIZE_SPREAD, _FEW_SIZES_SPREAD = 0.15, 0.3  # of the log scale: always added, and added for one example
_NOVEL_SIZE = 2.5  # spreads from the usual size, at which one is wholly new
_PLACE_SPREAD, _FEW_PLACES_SPREAD = 0.08, 0.15  # of the image: always added, and added for one example


@dataclass(frozen=True, eq=False)
class PoseRanges:
    """Each example's angle in radians, scale, handedness, and centre as a fraction of its image's size."""

    angles: np.ndarray
    scales: np.ndarray
    mirrored: np.ndarray
    places: np.ndarray
    image_sizes: np.ndarray

    def turns(self, settings: SearchSettings, count: int, wide: bool = False) -> Turns:
        """(angle, mirrored) pairs, out of `count` angles around the circle. `wide` takes them all."""
        step = 2 * np.pi / count
        seen = self.mirrored.any()
        both = settings.mirror == "both" or (settings.mirror == "auto" and (wide or seen))
        turns = []
        for side in (False, True) if both else (False,):
            if settings.angles:
                angles = _steps(np.radians(settings.angles), step)
            else:
                usual = self.angles[self.mirrored == side] if seen or not side else -self.angles
                angles = (np.arange(count) - count // 2) * step
                away = np.abs(np.angle(np.exp(1j * (angles[:, None] - usual)))).min(axis=1)
                angles = angles[wide | (away <= _ANGLE_MARGIN + step / 2)]
            turns += [(float(angle), side) for angle in angles]
        return tuple(turns)

    def of(self, examples: np.ndarray) -> "PoseRanges":
        """Those of some examples only."""
        return PoseRanges(*(getattr(self, each.name)[examples] for each in fields(self)))

    def novelty(self, pose: Pose, settings: SearchSettings) -> tuple[float, float, float]:
        """How unlike the examples' a pose's side, angle and size are, each from 0 to 1.

        What the user asks for is not novel. Nor, much, is a new angle if the examples' are few or varied.
        """
        unseen, usual, agreement = self._sides[pose.mirrored]
        away = math.acos(min(max((usual * pose.factor).real.max() / pose.scale, -1.0), 1.0))
        size, spread = self._sizes
        return (
            float(unseen and settings.mirror != "both"),
            0.0 if settings.angles else agreement * min(max(away / _ANGLE_MARGIN - 1, 0.0), 1.0),
            0.0
            if settings.scales
            else min(((math.log(pose.scale) - size) / (_NOVEL_SIZE * spread)) ** 2, 1.0),
        )

    @cached_property
    def _sides(self) -> list[tuple[bool, np.ndarray, float]]:
        """Plain and mirrored: whether no example was, what undoes the usual angles, and their agreement."""
        sides = []
        for alike in (~self.mirrored, self.mirrored):
            usual = np.exp(-1j * (self.angles[alike] if alike.any() else -self.angles))
            sides.append((not alike.any(), usual, float(abs(usual.sum())) / (len(usual) + 1)))
        return sides

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """The usual log scale, and its spread."""
        sizes = np.log(self.scales)
        return float(np.median(sizes)), math.hypot(sizes.std(), _SIZE_SPREAD + _FEW_SIZES_SPREAD / len(sizes))

    @cached_property
    def _places(self) -> tuple[np.ndarray, ...]:
        """The usual place, its variance, and the smallest and largest image that is framed alike."""
        variance = 4 * self.places.var(axis=0) + _PLACE_SPREAD**2 + _FEW_PLACES_SPREAD**2 / len(self.places)
        return (
            self.places.mean(axis=0),
            variance,
            self.image_sizes.min(axis=0) / 1.25,
            self.image_sizes.max(axis=0) * 1.25,
        )

    def position_penalty(self, centres: np.ndarray, image_size: np.ndarray) -> np.ndarray:
        """From 0, where the examples sat in their images, to 1 far from there."""
        usual, variance, low, high = self._places
        squared = ((centres / image_size - usual) ** 2 / variance).sum(axis=-1)
        # An image of another size was framed differently, so places in it say little.
        return (1 - np.exp(-squared / 2)) * (1 if ((low < image_size) & (image_size < high)).all() else 0.25)

    def scale_limits(self, settings: SearchSettings, wide: bool = False) -> tuple[float, float]:
        margin = _WIDE_SCALE_MARGIN if wide else _SCALE_MARGIN
        return settings.scales or (self.scales.min() / margin, self.scales.max() * margin)

    def sizes(self, settings: SearchSettings, ratio: float, wide: bool = False) -> np.ndarray:
        """Scales, each at most `ratio` times the last."""
        return np.exp(_steps(np.log(self.scale_limits(settings, wide)), np.log(ratio)))


def learn_ranges(examples: TrainingSet) -> PoseRanges:
    poses = examples.poses
    return PoseRanges(
        np.radians([pose.angle for pose in poses]),
        np.array([pose.scale for pose in poses]),
        np.array([pose.mirrored for pose in poses]),
        np.array(
            [pose.centre / pyramid.size for pose, pyramid in zip(poses, examples.pyramids, strict=True)]
        ),
        np.array([pyramid.size for pyramid in examples.pyramids]),
    )


def _steps(limits: np.ndarray, step: float) -> np.ndarray:
    """The middles of equal parts of the range, none longer than `step`."""
    low, high = limits
    count = max(1, int(np.ceil((high - low) / step)))
    return low + (np.arange(count) + 0.5) * (high - low) / count
