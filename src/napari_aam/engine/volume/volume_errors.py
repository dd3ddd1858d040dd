"""How far a fit in a volume lies from an example's annotation."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.volume.surfaces import LEAST_ACROSS, read_object
from napari_aam.engine.volume.volume_confidence import FAILED
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_fit import LabelCrop, VolumeFit
from napari_aam.engine.volume.volume_model import VolumeModel

LEAST_DICE = 0.7  # of all labels merged; under it, a fit has failed


def volume_errors(model: VolumeModel, example: VolumeExample, fit: VolumeFit) -> dict[str, Any]:
    """The fields of a cross-validation's `Case`. Distances are in world units.

    With labels, "point to curve" is from the found surfaces to the true ones, and Dice is the labels' mean.
    """
    marked = (
        np.zeros(0)
        if example.landmarks is None
        else np.linalg.norm(fit.landmarks - example.landmarks, axis=1)
    )
    distances = marked = marked[~np.isnan(marked)]
    dice, failed = np.nan, bool(len(marked) and marked.mean() > FAILED * diagonal(fit.points))
    if fit.crop is not None and example.labels is not None:
        dice, merged, distances = _against_labels(fit.crop, fit.points, example)
        failed |= merged < LEAST_DICE
    return {
        "point_to_curve": float(distances.mean()),
        "point_to_point": float((marked if len(marked) else distances).mean()),
        "hausdorff": float(distances.max()),
        "dice": dice,
        "intensity_deviation": float(np.nanmean(np.abs(model.overlay(example.volume, fit).residual.data))),
        "failed": failed,
    }


def _against_labels(
    crop: LabelCrop, points: np.ndarray, example: VolumeExample
) -> tuple[float, float, np.ndarray]:
    """The mean Dice of the labels, that of all merged, and the distances between the surfaces, both ways."""
    volume, truth = example.volume, read_object(example.label_volume, example.volume)
    if np.count_nonzero(crop.values) < LEAST_ACROSS**3:
        return 0.0, 0.0, KDTree(truth.surface.points).query(points)[0]
    labels = crop.on_grid_of(volume)
    found = read_object(labels, volume)
    indices = np.argwhere(crop.values)
    ours = crop.values[tuple(indices.T)]
    theirs = np.array([0, *truth.values])[truth.parts_at(labels.to_world(indices + 1))]
    voxel_ratio = abs(np.linalg.det(truth.block.affine) / np.linalg.det(labels.affine))
    counts = np.bincount(truth.block.values.ravel())[1:] * voxel_ratio
    each = [
        2 * ((ours == value) & (theirs == value)).sum() / ((ours == value).sum() + count)
        for value, count in zip(truth.values, counts, strict=True)
    ]
    distances = [
        np.abs([block.at(one.surface.points) for block in other.distances]).min(axis=0)
        for one, other in ((found, truth), (truth, found))
    ]
    return (
        float(np.mean(each)),
        float(2 * (theirs > 0).sum() / (len(ours) + counts.sum())),
        np.concatenate(distances),
    )
