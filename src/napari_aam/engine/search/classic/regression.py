"""The matrix R that predicts a displacement from a texture residual (paper, 2.5)."""

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel, TextureLevel
from napari_aam.engine.search.classic.population import POSE_SIZE, Population
from napari_aam.engine.training_set import TrainingSet

EXPERIMENTS = 800
REACH, FINEST_REACH = 1.0, 0.5  # typical displacement, in pixels of the level's frame
COMPONENTS = 3.0  # principal components kept for each parameter


def pixel_steps(model: CombinedModel) -> np.ndarray:
    """(4 + modes,): the change of each parameter that moves the shape by about one pixel."""
    count = model.point_count
    radius = np.sqrt(np.square(model.mesh.points[:count]).sum(axis=1).mean())
    moves = np.sqrt(np.square(model.mesh_modes[:, :count]).sum(axis=2).mean(axis=1))
    return np.concatenate([[1 / radius, 1 / radius, 1, 1], 1 / np.maximum(moves, 1)])


def learn_regression(
    model: CombinedModel,
    level: TextureLevel,
    examples: TrainingSet,
    parameters: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """R (4 + modes, m), by principal component regression on displaced copies of the examples."""
    reach = FINEST_REACH if level is model.levels[0] and len(model.levels) > 1 else REACH
    spread = pixel_steps(model) * reach * level.frame.step
    spread[POSE_SIZE:] = np.minimum(spread[POSE_SIZE:], 0.5)
    chosen = rng.permutation(len(examples))[: EXPERIMENTS // 8]
    pairs = EXPERIMENTS // len(chosen) // 2
    displacements, residuals = [], []
    for index in chosen:
        changes = rng.standard_normal((pairs, len(spread))) * spread
        changes = np.vstack([changes, -changes])
        pose = examples.poses[index]
        displaced = Population.of(pose, parameters[index], len(changes)).moved(changes)
        changes[:, POSE_SIZE:] = displaced.parameters - parameters[index]
        displacements.append(changes)
        residuals.append(displaced.residuals(model, level, examples.pyramids[index], pose.scale)[0])
    roots = np.sqrt(level.weights)
    observed = np.vstack(residuals) * roots
    variances, vectors = np.linalg.eigh(observed @ observed.T)
    kept = min(int(COMPONENTS * len(spread)) + len(chosen), int((variances > 1e-5 * variances[-1]).sum()))
    variances, vectors = variances[len(variances) - kept :], vectors[:, len(variances) - kept :]
    mixing = (np.vstack(displacements).T @ vectors / variances) @ vectors.T
    return mixing.astype(np.float32) @ observed * roots
