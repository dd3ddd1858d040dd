"""Many model instances at once, so that each step of the search is one batched product."""

from dataclasses import dataclass

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel, TextureLevel
from napari_aam.engine.appearance.texture import compare
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.pyramid import Pyramid

POSE_SIZE = 4
PARAMETER_LIMIT = 3.0  # standard deviations


@dataclass(eq=False)
class Population:
    """k poses, as complex `factors`, `shifts` and `mirrored` (see Pose), with `parameters` (k, modes)."""

    factors: np.ndarray
    shifts: np.ndarray
    mirrored: np.ndarray
    parameters: np.ndarray

    @classmethod
    def of(cls, pose: Pose, parameters: np.ndarray, count: int = 1) -> "Population":
        poses = (
            np.full(count, value) for value in (complex(pose.factor), complex(pose.shift), pose.mirrored)
        )
        return cls(*poses, np.tile(parameters, (count, 1)))  # type: ignore[call-arg]

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, which: np.ndarray | slice) -> "Population":
        return Population(
            self.factors[which], self.shifts[which], self.mirrored[which], self.parameters[which]
        )

    def __setitem__(self, which: np.ndarray | slice, other: "Population") -> None:
        self.factors[which], self.shifts[which] = other.factors, other.shifts
        self.parameters[which] = other.parameters

    def pose(self, index: int) -> Pose:
        return Pose(complex(self.factors[index]), complex(self.shifts[index]), bool(self.mirrored[index]))

    def moved(self, changes: np.ndarray) -> "Population":
        """Apply (k, 4 + modes): log scale, angle, row and column in the model's frame, then parameters."""
        pose = changes[:, :POSE_SIZE].astype(float).view(complex)
        np.conjugate(pose, out=pose, where=self.mirrored[:, None])
        return Population(
            self.factors * np.exp(pose[:, 0]),
            self.shifts + self.factors * pose[:, 1],
            self.mirrored,
            (self.parameters + changes[:, POSE_SIZE:]).clip(-PARAMETER_LIMIT, PARAMETER_LIMIT),
        )

    def meshes(self, model: CombinedModel) -> np.ndarray:
        """(k, mesh points, 2), in the image."""
        points = model.meshes(self.parameters).view(complex)
        np.conjugate(points, out=points, where=self.mirrored[:, None, None])
        return (points * self.factors[:, None, None] + self.shifts[:, None, None]).view(float)

    def residuals(
        self, model: CombinedModel, level: TextureLevel, pyramid: Pyramid, scale: float, robust: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Image less model (k, m), and the errors (k,) of equation 10, or 12 if `robust`."""
        textures = level.sample(pyramid, self.meshes(model), scale)
        errors = compare(textures, level.synthesize(self.parameters), level.weights, robust * level.noise)
        return textures, errors
