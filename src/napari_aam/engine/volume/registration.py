"""Laying the model's surface points on a labelled object, by closest points in both directions."""

import numpy as np
from scipy.spatial import KDTree

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D, fit_pose_3d, nearest_rotation
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence
from napari_aam.engine.volume.rotations import degrees_between, even_rotations
from napari_aam.engine.volume.surfaces import LabelledObject, SurfacePoints

# Lengths are shares of the shape's diagonal.
STARTS = 60  # rotations; closest points converge from about 45° off
TURN_COST = 0.3  # added to the relative misfit at 90° or more, so that a round object stays as it lies
MIRROR_COST = 0.5  # likewise: only a clearly better fit makes an example a mirror image
STIFF_TO_SUPPLE = np.geomspace(0.25, 0.012, 10)  # length: a match's deviation in each round
CLOSE_START = 4  # of those rounds can be skipped from a start that is already close
NORMAL_WEIGHT = 0.06  # length that a unit of difference in normals counts as; keeps thin walls apart
SLIDING = 0.03  # a match's precision along the surface over that across it
CUT_WEIGHT = 0.1  # of the match of a point outside the volume, since the object may go on there


def rigid_start(reference: SurfacePoints, target: SurfacePoints) -> Pose3D:
    """The pose, out of all orientations and both sides, that lays `reference` best on `target`."""
    centres = [surface.points.mean(axis=0) for surface in (reference, target)]
    radii = [np.sqrt(surface.points.var(axis=0).sum()) for surface in (reference, target)]
    ours, theirs = ((s.points - c) / r for s, c, r in zip((reference, target), centres, radii, strict=True))
    trees = (
        KDTree(_with_parts(ours[:600], reference.parts[:600])),
        KDTree(_with_parts(theirs[:600], target.parts[:600])),
    )
    rotations = np.concatenate([np.eye(3)[None], even_rotations(STARTS)])
    rotations = np.concatenate([rotations, rotations * (-1, 1, 1)])
    shifts = np.zeros((len(rotations), 1, 3))
    for count, rounds, kept in ((30, 4, 16), (100, 6, 4), (300, 3, 1)):
        for _ in range(rounds):
            there = _with_parts(ours[:count] @ rotations.mT + shifts, reference.parts[:count])
            back = _with_parts((theirs[:count] - shifts) @ rotations, target.parts[:count])
            (far, forward), (wide, backward) = trees[1].query(there), trees[0].query(back)
            own = np.broadcast_to(np.arange(count), forward.shape)
            start, end = ours[np.hstack([own, backward])], theirs[np.hstack([forward, own])]
            start_centre, end_centre = start.mean(axis=1, keepdims=True), end.mean(axis=1, keepdims=True)
            rotations = nearest_rotation(end.mT @ (start - start_centre), np.linalg.det(rotations) < 0)
            shifts = end_centre - start_centre @ rotations.mT
        misfit = np.hstack([far, wide]).clip(max=1).mean(axis=1)
        turned = np.minimum(degrees_between(rotations, np.eye(3)[None])[:, 0] / 90, 1)
        costs = misfit * (1 + TURN_COST * turned + MIRROR_COST * (np.linalg.det(rotations) < 0))
        best = np.argsort(costs)[:kept]
        rotations, shifts = rotations[best], shifts[best]
    scale = float(radii[1] / radii[0])
    return Pose3D(
        rotations[0], scale, centres[1] + radii[1] * shifts[0, 0] - scale * rotations[0] @ centres[0]
    )


def register(
    prior: ElasticPrior,
    model: SurfacePoints,
    target: LabelledObject,
    start: np.ndarray,
    mirrored: bool,
    skip: int = 0,
) -> np.ndarray:
    """The prior's points, moved from `start` (n, 3) onto the target. `model` has their normals and parts.

    A start that is already close may `skip` some of the stiff rounds.
    """
    size, points, surface = diagonal(prior.mean), start, target.surface
    length = size * fit_pose_3d(prior.mean, start, mirrored).scale
    theirs = _with_parts(np.hstack([surface.points / length, NORMAL_WEIGHT * surface.normals]), surface.parts)
    tree, count = KDTree(theirs), len(points)
    for turn, deviation in enumerate(STIFF_TO_SUPPLE[skip:]):
        pose = fit_pose_3d(prior.mean, points, mirrored)
        ours = np.hstack([points / length, NORMAL_WEIGHT * model.normals @ pose.rotation.T])
        ours = _with_parts(ours, model.parts)
        sample = (turn * count + np.arange(count)) % len(theirs)
        owners = np.concatenate([np.arange(count), KDTree(ours).query(theirs[sample])[1]])
        matches = surface[np.concatenate([tree.query(ours)[1], sample])]

        weights = np.where(target.volume.holds(points)[owners], 1, CUT_WEIGHT) * (
            matches.parts == model.parts[owners]
        )
        normals = matches.normals @ pose.rotation
        precision = normals[:, :, None] * normals[:, None] + SLIDING * np.eye(3)
        each = Evidence.around(
            pose.undo(matches.points), precision * (weights / (deviation * size) ** 2)[:, None, None]
        )
        summed = Evidence(np.zeros((count, 3, 3)), np.zeros((count, 3)))
        np.add.at(summed.precision, owners, each.precision)
        np.add.at(summed.information, owners, each.information)
        points = pose.apply(prior.posterior(summed))
    return points


def _with_parts(places: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """A further coordinate puts points of different parts far apart. `places` are about 1 in size."""
    return np.concatenate([places, np.broadcast_to(10.0 * parts[:, None], (*places.shape[:-1], 1))], axis=-1)
