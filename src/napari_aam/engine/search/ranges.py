"""Which poses an initializer tries (paper, 3.6): ranges from the examples, or from the user."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.training_set import TrainingSet

Turn = tuple[float, bool]  # an angle in radians, after mirroring or not
Turns = tuple[Turn, ...]

_ANGLE_MARGIN = 0.5  # radians past any example
_SCALE_MARGIN = 1.3
_WIDE_SCALE_MARGIN = 2.3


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

    def scale_limits(self, settings: SearchSettings, wide: bool = False) -> tuple[float, float]:
        margin = _WIDE_SCALE_MARGIN if wide else _SCALE_MARGIN
        return settings.scales or (self.scales.min() / margin, self.scales.max() * margin)

    def sizes(self, settings: SearchSettings, ratio: float, wide: bool = False) -> np.ndarray:
        """Scales, each at most `ratio` times the last."""
        return np.exp(_steps(np.log(self.scale_limits(settings, wide)), np.log(ratio)))


def allows(settings: SearchSettings, pose: Pose) -> bool:
    """Whether the user's limits on angle and mirror images leave room for a pose."""
    low, high = settings.angles or (0, 360)
    return (pose.angle - low) % 360 <= high - low and not (pose.mirrored and settings.mirror == "never")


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
