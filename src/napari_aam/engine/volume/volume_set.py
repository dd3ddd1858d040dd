"""Annotated volumes, checked and brought into correspondence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import fit_pose_3d, is_mirror_image
from napari_aam.engine.geometry.procrustes import Alignment, align
from napari_aam.engine.geometry.shape import MAX_POINTS
from napari_aam.engine.geometry.spline import spread_out
from napari_aam.engine.progress import Progress
from napari_aam.engine.statistics.elastic import learn_prior
from napari_aam.engine.volume.atlas import Atlas, SpaceWarp, mean_distances
from napari_aam.engine.volume.registration import CLOSE_START, register, rigid_start
from napari_aam.engine.volume.surfaces import LabelledObject, SurfacePoints, read_object, surface_points
from napari_aam.engine.volume.volume_example import VolumeExample

SURFACE_POINTS = 600  # on all parts together: about a twentieth of the diagonal apart
LEAST_POINTS = 12  # on the smallest part
ATLAS_ACROSS = (48, 90)  # least and most samples over the diagonal; between these, one for each voxel
MOST_SIZE_RATIO = 8  # between two examples; more means that they are in different units


@dataclass(frozen=True, eq=False)
class VolumeSet:
    """Each shape holds the landmarks, then the surface points. `placed` (examples, n) is False if missing."""

    alignment: Alignment
    placed: np.ndarray
    objects: tuple[LabelledObject, ...]
    atlas: Atlas | None


def correspond_volumes(examples: Sequence[VolumeExample], progress: Progress) -> VolumeSet:
    landmarks, objects = _landmarks(examples), _objects(examples, progress)
    shapes, model = landmarks, None
    if objects:
        step = min(each.volume.spacing.min() for each in objects)
        surfaces, model = _surface_points(objects, landmarks, step, progress)
        shapes = np.concatenate([landmarks, surfaces], axis=1)
    _check_sizes(examples, shapes)
    alignment, atlas = align(shapes), None
    if model:
        count, mean = len(model.points), alignment.mean
        blocks = mean_distances(
            objects, alignment.poses, alignment.aligned[:, -count:], mean[-count:], _atlas_step(mean, step)
        )
        turn = fit_pose_3d(model.points, mean[-count:]).rotation
        distances, affine = np.array([block.values for block in blocks]), blocks[0].affine
        atlas = Atlas(
            objects[0].values, distances, affine[:3, 3], affine[0, 0], model.parts, model.normals @ turn.T
        )
    return VolumeSet(alignment, ~np.isnan(shapes[..., 0]), objects, atlas)


def _surface_points(
    objects: Sequence[LabelledObject], landmarks: np.ndarray, step: float, progress: Progress
) -> tuple[np.ndarray, SurfacePoints]:
    """Two rounds: points from the least cut example are laid on all, and then points from their mean."""
    first = int(np.argmin([each.surface.cut.mean() for each in objects]))
    reference = objects[first].surface
    model = _spread(reference)
    centred = model.points - model.points.mean(axis=0)
    prior, shapes = learn_prior(centred, centred[None]), []
    for index, each in enumerate(objects):
        progress(index, 2 * len(objects), "Matching the surfaces")
        shared = ~np.isnan(landmarks[first] + landmarks[index])[:, 0]
        if index == first:
            shapes.append(model.points)
            continue
        if shared.sum() > 3 and _spans_space(landmarks[first][shared]):
            pair = landmarks[first], landmarks[index]
            pose = fit_pose_3d(*pair, is_mirror_image(*pair))
        else:
            pose = rigid_start(reference, each.surface)
        shapes.append(register(prior, model, each, pose.apply(model.points), pose.mirrored))

    rough = align(np.array(shapes))
    blocks = mean_distances(objects, rough.poses, rough.aligned, rough.mean, _atlas_step(rough.mean, step))
    model = _spread(surface_points(blocks))
    starts = np.array([SpaceWarp(rough.mean, points)(model.points) for points in rough.aligned])
    prior, shapes = learn_prior(model.points, starts), []
    for index, (each, pose) in enumerate(zip(objects, rough.poses, strict=True)):
        progress(len(objects) + index, 2 * len(objects), "Matching the surfaces")
        shapes.append(register(prior, model, each, pose.apply(starts[index]), pose.mirrored, CLOSE_START))
    return np.array(shapes), model


def _spread(surface: SurfacePoints) -> SurfacePoints:
    chosen = []
    for part in np.unique(surface.parts):
        members = np.flatnonzero(surface.parts == part)
        count = max(SURFACE_POINTS * len(members) // len(surface.parts), LEAST_POINTS)
        chosen.append(members[spread_out(surface.points[members], 0, count)])
    return surface[np.concatenate(chosen)]


def _atlas_step(mean: np.ndarray, voxel: float) -> float:
    return float(diagonal(mean) / np.clip(diagonal(mean) / voxel, *ATLAS_ACROSS))


def _spans_space(points: np.ndarray, dimensions: int = 3) -> bool:
    """Whether the points spread clearly in so many directions."""
    if len(points) <= dimensions:
        return False
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spreads[dimensions - 1] > 0.02 * spreads[0])


def _objects(examples: Sequence[VolumeExample], progress: Progress) -> tuple[LabelledObject, ...]:
    if all(example.labels is None for example in examples):
        return ()
    objects = []
    for index, example in enumerate(examples):
        progress(index, len(examples), "Reading the labels")
        if example.labels is None:
            raise AamError(f"{example.name} has no labels, but other examples do. Paint it, or leave it out.")
        try:
            objects.append(read_object(example.label_volume, example.volume))
        except AamError as error:
            raise AamError(f"{example.name}: {error}") from None
        if objects[-1].values != objects[0].values:
            raise AamError(
                f"{example.name} has the labels {list(objects[-1].values)}, but {examples[0].name} has "
                f"{list(objects[0].values)}. Give each part the same number in every example. If each label "
                "is an object of its own, train on `example.split_objects()`."
            )
        if not example.volume.holds(objects[-1].surface.points, example.volume.spacing).mean() > 0.5:
            raise AamError(f"{example.name}: its labels lie outside its volume. Check both files' affines.")
    return tuple(objects)


def _landmarks(examples: Sequence[VolumeExample]) -> np.ndarray:
    """(examples, landmarks, 3). A labelled example may lack them all."""
    marked = [(example, example.landmarks) for example in examples if example.landmarks is not None]
    count = len(marked[0][1]) if marked else 0
    if count > MAX_POINTS:
        raise AamError(f"{marked[0][0].name} has {count} landmarks, and a model may have {MAX_POINTS}.")
    names = next((example.landmark_names for example in examples if example.landmark_names), ())
    for example, points in marked:
        if example.landmark_names != names and sorted(example.landmark_names) == sorted(names):
            raise AamError(
                f"{example.name} has its landmarks in another order. Put them in this one: {names}."
            )
        if len(points) != count:
            raise AamError(
                f"{example.name} has {len(points)} landmarks, but {marked[0][0].name} has {count}."
            )
        present = ~np.isnan(points[:, 0])
        if example.labels is None and not _spans_space(points[present], 2):
            raise AamError(f"{example.name} needs at least three landmarks that are not on one line.")
        slack = 0.1 * np.linalg.norm(example.volume.size * example.volume.spacing)
        if (outside := present & ~example.volume.holds(points, slack)).any():
            raise AamError(
                f"{example.name}: landmark {outside.argmax() + 1} lies outside its volume. Check that both "
                "are in the same unit and the same coordinates, LPS or RAS."
            )
    nowhere = np.full((count, 3), np.nan)
    landmarks = np.array(
        [nowhere if example.landmarks is None else example.landmarks for example in examples]
    )
    if (never := np.isnan(landmarks[..., 0]).all(axis=0)).any():
        raise AamError(f"Landmark {never.argmax() + 1} is missing in every example. Place it in one.")
    return landmarks


def _check_sizes(examples: Sequence[VolumeExample], shapes: np.ndarray) -> None:
    sizes = np.array([diagonal(points) for points in shapes])
    if sizes.max() > MOST_SIZE_RATIO * sizes.min():
        large, small = examples[int(sizes.argmax())], examples[int(sizes.argmin())]
        raise AamError(
            f"The object in {large.name} is {sizes.max() / sizes.min():.0f} times the size of that in "
            f"{small.name}. Check their voxel sizes and units."
        )
