"""Texture weighting (paper, 5): from a painted mask, or from each pixel's variance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.geometry.pose import Pose, fit_pose, is_mirror_image
from napari_aam.engine.geometry.spline import Spline
from napari_aam.engine.image.warp import build_frame, mesh_area
from napari_aam.engine.training_set import align_examples

_LEAST = 1e-4  # keeps sums of weights above zero


@dataclass(frozen=True, eq=False)
class PaintedWeights:
    """Weights from 0 to 1 painted on an image whose shape is `pose.apply(mean + departures)`."""

    mask: np.ndarray
    pose: Pose
    departures: np.ndarray
    spline: Spline

    def at(self, places: np.ndarray) -> np.ndarray:
        """(m,): the weights at (m, 2) places around the mean shape."""
        in_image = self.pose.apply(
            places + self.spline.basis(places) @ (self.spline.weights @ self.departures)
        )
        return ndimage.map_coordinates(self.mask, in_image.T, order=1, mode="nearest", output=float) + _LEAST


@dataclass(frozen=True, eq=False)
class WeightMask:
    """Weights from 0 to 1 on the image of one `example`, which cross-validation may leave out."""

    values: np.ndarray
    example: Example


def weight_mask_of(examples: Sequence[Example], mask: ArrayLike | None) -> WeightMask | None:
    """Check a mask that was painted on the first of the examples."""
    if mask is None:
        return None
    align_examples(examples)
    values, first = np.asarray(mask, np.float32), examples[0]
    if values.shape != np.shape(first.image)[:2]:
        raise AamError(
            f"The weight mask has shape {values.shape}, but it must match the first example, {first.name}."
        )
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise AamError("The weight mask must hold weights of zero or more, and not only zeros.")
    return WeightMask(values / values.max(), first)


def painted_weights(mask: WeightMask, mean: np.ndarray, mesh: Mesh) -> PaintedWeights:
    """The mask, carried over to the mean shape."""
    name, points = mask.example.name, mask.example.shape.points
    pose = fit_pose(mean, points, is_mirror_image(mean, points))
    painted = PaintedWeights(mask.values, pose, np.nan_to_num(pose.undo(points) - mean), Spline(mean))
    if painted.at(build_frame(mesh, np.sqrt(mesh_area(mesh) / 1000)).positions(mesh.points)).mean() < 0.01:
        raise AamError(
            f"The weight mask leaves out the whole object in {name}. Paint the parts that should count."
        )
    return painted


def variance_weights(variance: np.ndarray) -> np.ndarray:
    """Inverse variance, held back by the typical variance, since few examples give a poor estimate."""
    typical = np.median(variance) + 1e-9
    return typical / (variance + typical)
