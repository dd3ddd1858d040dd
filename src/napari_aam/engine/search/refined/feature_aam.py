"""A coarse AAM on features: Gauss-Newton with the texture modes projected out, under the elastic prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_aam.engine.appearance.weighting import PaintedWeights, variance_weights
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.geometry.pose import Pose, fit_pose
from napari_aam.engine.image.edge_features import CHANNELS
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.image.warp import rasterize
from napari_aam.engine.image.warped_features import FeatureWarp
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.statistics.pca import held_out_correlation, principal_components
from napari_aam.engine.training_set import TrainingSet

SHAPE_MODES = 20
TEXTURE_MODES = 6
NOISE = 30.0  # how many neighbouring samples make one independent one
GROW = 3  # canvas pixels


@dataclass(frozen=True, eq=False)
class FeatureAAM:
    """The features at `samples` (m,) of a canvas: `mean`, and `slopes` (r, m) along the prior's first modes.

    The slopes are weighted and free of the texture modes; `information` (r, r) is their Gram matrix.
    `usual_likeness` is what a left-out example reaches, taken high when there are few.
    """

    landmarks: np.ndarray
    step: float
    samples: np.ndarray
    mean: np.ndarray
    pattern: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray
    information: np.ndarray
    noise: float
    usual_likeness: float

    @cached_property
    def canvas(self) -> FeatureWarp:
        return _canvas(self.landmarks, self.step)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return np.linalg.inv(self.information + np.eye(len(self.information)))

    def see(self, pyramid: Pyramid, pose: Pose, aligned: np.ndarray) -> np.ndarray:
        return self.canvas.features(pyramid, pose, aligned).take(self.samples)

    def likeness(self, seen: np.ndarray) -> float:
        """The correlation of the features with the model's."""
        centred = _centred(seen, self.weights)
        return float(self.pattern @ centred / np.sqrt(self.weights @ np.square(centred) + 1e-9))

    def update(
        self, seen: np.ndarray, prior: ElasticPrior, pose: Pose, aligned: np.ndarray, robust: bool
    ) -> tuple[Pose, np.ndarray]:
        residual = seen - self.mean
        if robust:
            residual /= 1 + np.square(residual) / (8 * self.noise**2)
        basis = prior.basis.reshape(aligned.size, -1)[:, : len(self.slopes)]
        current = (
            (aligned - prior.mean).ravel() @ basis / np.maximum(np.einsum("ij,ij->j", basis, basis), 1e-12)
        )
        weights = self._covariance @ (self.information @ current - self.slopes @ residual)
        points = pose.apply(prior.mean + (basis @ weights).reshape(-1, 2))
        pose = fit_pose(prior.mean, points, pose.mirrored)
        return pose, pose.undo(points)


def _canvas(mean: np.ndarray, step: float) -> FeatureWarp:
    return FeatureWarp(mean, np.arange(len(mean)), step, margin=8)


def _centred(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    by_channel = features.reshape(CHANNELS, -1)
    return (by_channel - (by_channel @ weights[: by_channel.shape[1]] * CHANNELS)[:, None]).ravel()


def learn_feature_aam(
    examples: TrainingSet,
    mesh: Mesh,
    prior: ElasticPrior,
    step: float,
    by_variance: bool,
    painted: PaintedWeights | None,
) -> FeatureAAM:
    canvas = _canvas(prior.mean, step)
    seen = np.array(
        [
            canvas.features(examples.pyramids[i], examples.poses[i], examples.aligned[i])[0]
            for i in examples.spread()
        ]
    )
    # The region's pixels, and those that its edges' features spill into.
    inside = rasterize((mesh.points - canvas.corners[0]) / step, mesh.triangles, *canvas.size)[0] >= 0
    inside[tuple(np.rint((prior.mean - canvas.corners[0]) / step).astype(int).T)] = True
    inside = ndimage.binary_dilation(inside, iterations=GROW)
    inside[1::2] = inside[:, 1::2] = False
    places = np.argwhere(inside) * step + canvas.corners[0]
    weights = painted.at(places) if painted else np.ones(len(places))
    if by_variance:
        weights = weights * variance_weights(seen[..., inside].var(axis=0).mean(axis=0))
    weights = np.tile(weights / weights.sum() / CHANNELS, CHANNELS).astype(np.float32)

    textures, average = seen[..., inside].reshape(len(seen), -1), seen.mean(axis=0)
    mean, roots = textures.mean(axis=0), np.sqrt(weights)
    motion = np.tensordot(
        canvas.spline.basis(places) @ canvas.spline.weights, prior.basis[..., : 4 + SHAPE_MODES], 1
    )
    gradients = np.array(np.gradient(average, step, axis=(1, 2)))[..., inside]
    slopes = np.einsum("dcm,mdr->rcm", gradients, motion).reshape(-1, len(mean)) * roots
    modes = principal_components(textures * roots, 0.9).modes(textures)[:TEXTURE_MODES]
    nuisance = np.linalg.qr(
        (np.vstack([mean, modes, np.repeat(np.eye(CHANNELS), len(places), axis=1)]) * roots).T
    )[0]
    slopes -= slopes @ nuisance @ nuisance.T

    noise = float(np.sqrt((weights @ np.square(textures - mean).sum(axis=0) + 0.2**2) / len(seen)))
    certainty = len(mean) / (NOISE * noise**2)
    pattern = _centred(mean, weights)
    return FeatureAAM(
        prior.mean,
        step,
        np.flatnonzero(np.broadcast_to(inside, average.shape)),
        mean,
        weights * pattern / np.sqrt(weights @ np.square(pattern) + 1e-9),
        weights,
        (certainty * slopes * roots).astype(np.float32),
        certainty * slopes @ slopes.T,
        noise,
        _usual_likeness(textures, weights),
    )


def _usual_likeness(textures: np.ndarray, weights: np.ndarray) -> float:
    if len(textures) < 2:
        return 1.0
    each = np.array([_centred(texture, weights) for texture in textures]) * np.sqrt(weights)
    return held_out_correlation(each) + 0.4 / len(each)
