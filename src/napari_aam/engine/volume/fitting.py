"""Between a 3D model's methods and its search: checking what the user gave, and finishing a fit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import fit_pose_3d, is_mirror_image
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence
from napari_aam.engine.volume.atlas import Atlas
from napari_aam.engine.volume.point_detectors import PointDetectors
from napari_aam.engine.volume.registration import CLOSE_START, register, rigid_start
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.surfaces import LEAST_ACROSS, LabelledObject, SurfacePoints, read_object
from napari_aam.engine.volume.volume_fit import LabelCrop, VolumeFit, VolumeStep, VolumeWatch
from napari_aam.engine.volume.volume_refinement import PIN, PosedShape, pinned_evidence, refine
from napari_aam.engine.volume.volume_request import VolumeRequest
from napari_aam.engine.volume.volume_review import review
from napari_aam.engine.volume.voxel_labels import PlacedAtlas
from napari_aam.engine.volume.voxels import Volume, canonical, cut_off_by

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

SLACK = 0.005  # of the diagonal, times the root of the point count: how loosely a bent shape holds its place


def checked_request(
    model: "VolumeModel",
    volume: Volume,
    settings: SearchSettings,
    pinned: Mapping[int, ArrayLike] | None,
    within: ArrayLike | None,
    near: ArrayLike | None,
    watch: VolumeWatch | None,
) -> VolumeRequest:
    box = None if within is None else _coordinates(within, "within", 2, np.inf)
    return VolumeRequest(
        _view(model, volume),
        settings,
        _checked_pins(model, pinned),
        None if box is None else np.array([box.min(axis=0), box.max(axis=0)]),
        None if near is None else _coordinates(near, "near")[0],
        watch,
    )


def placement_of(model: "VolumeModel", shape: Any) -> PosedShape:
    """A shape's pose, and its points in the mean shape's frame with the missing ones filled in."""
    mean = model.mean_points
    given = np.asarray(shape.points if isinstance(shape, VolumeFit) else shape, float)
    if given.shape not in (mean.shape, (len(model.landmark_names), 3)):
        raise AamError(f"The shape is an array of {given.shape}, but the model has {len(mean)} points in 3D.")
    points = np.vstack([given, np.full((len(mean) - len(given), 3), np.nan)])
    present = np.isfinite(points).all(axis=1)
    points[~present] = np.nan
    if present.sum() < 3 or not diagonal(points):
        raise AamError("The shape needs at least three different points.")
    pose = fit_pose_3d(mean, points, bool(present.sum() > 4) and is_mirror_image(mean, points))
    aligned = pose.undo(points)
    if not present.all():
        aligned[~present] = model.prior.posterior(Evidence.at(aligned, PIN * diagonal(mean)))[~present]
    return PosedShape(pose, aligned)


def bent(prior: ElasticPrior, placement: PosedShape, pins: Mapping[int, np.ndarray]) -> PosedShape:
    """The shape, moved as little as the prior allows so that the pins are met."""
    if not pins:
        return placement
    pose, departure = placement.pose, placement.aligned - prior.mean
    held = Evidence.at(prior.mean, SLACK * diagonal(prior.mean) * np.sqrt(len(prior.mean)))
    shifted = {index: place - pose.scale * pose.rotation @ departure[index] for index, place in pins.items()}
    aligned = departure + prior.posterior(held + pinned_evidence(shifted, pose, prior))
    aligned[list(pins)] = pose.undo(np.array(list(pins.values())))
    return replace(placement, aligned=aligned)


def follower(
    model: "VolumeModel", volume: Volume, shape: Any
) -> Callable[[Mapping[int, ArrayLike]], np.ndarray]:
    start, levels = placement_of(model, shape), model.searcher.levels
    pyramid = pyramid_around(model, volume, start)
    for level in levels:  # reduces the volume now, not during the drag
        pyramid.level(level.step * start.pose.scale)

    @cache
    def drift(level: PointDetectors, indices: tuple[int, ...]) -> np.ndarray:
        """What refinement would do without any drag. It is taken off, so that far parts stay as they are."""
        unmoved = {index: start.points[index] for index in indices}
        return refine(start, level, model.prior, pyramid, unmoved, rounds=1).points - start.points

    @one_blas_thread()
    def around(pinned: Mapping[int, ArrayLike]) -> np.ndarray:
        pins = _checked_pins(model, pinned)
        moved = bent(model.prior, start, pins)
        distance = np.abs(moved.aligned - start.aligned).max()
        level = next((level for level in levels if level.step < distance / 2), levels[-1])
        points = refine(moved, level, model.prior, pyramid, pins, rounds=1).points - drift(level, tuple(pins))
        return bent(model.prior, PosedShape(start.pose, start.pose.undo(points)), pins).points

    return around


def pyramid_around(model: "VolumeModel", volume: Volume, placement: PosedShape) -> VolumePyramid:
    return model.searcher.read_around(_view(model, volume), placement, [])


def label_crop(
    model: "VolumeModel", volume: Volume, placement: PosedShape, pyramid: VolumePyramid
) -> LabelCrop:
    if model.atlas is None or model.classifier is None:
        raise AamError("This model was trained on landmarks alone, so it gives no labels.")
    pose, step = placement.pose, model.classifier.step
    placed = PlacedAtlas(model.atlas, model.mean_points, pyramid, pose, placement.aligned, step)
    window = volume.window_around(model.atlas.on_surfaces(placement.points), placed.band * pose.scale)
    values = np.array([0, *model.atlas.values], np.min_scalar_type(max(model.atlas.values)))
    return LabelCrop(
        values[model.classifier.label(placed, volume, window, step * pose.scale)], window, volume.size
    )


def points_on(model: "VolumeModel", labels: Volume, start: Any) -> np.ndarray:
    try:
        target = read_object(labels, labels)
    except AamError as error:
        raise AamError(f"Cannot use this label volume: {error}") from None
    if model.atlas is None or target.values != model.atlas.values:
        raise AamError(
            f"The labels are {list(target.values)}, but the model's are {list(model.label_values)}."
        )
    if start is None:
        surface = _mean_surface(model.atlas, model.prior)
        shuffled = surface[np.random.default_rng(0).permutation(len(surface.points))]
        placement = PosedShape(rigid_start(shuffled, target.surface), model.mean_points)
    else:
        placement = placement_of(model, start)
    unknown = np.full((len(model.landmark_names), 3), np.nan)
    return placement_of(
        model, np.vstack([unknown, _laid_on(model.atlas, model.prior, placement, target, 0)])
    ).points


def _mean_surface(atlas: Atlas, prior: ElasticPrior) -> SurfacePoints:
    return SurfacePoints(
        atlas.on_surfaces(prior.mean), atlas.normals, atlas.parts, np.zeros(len(atlas.parts), bool)
    )


def _laid_on(
    atlas: Atlas, prior: ElasticPrior, start: PosedShape, target: LabelledObject, skip: int
) -> np.ndarray:
    """The shape's surface points, moved onto the target's surfaces."""
    surface = _mean_surface(atlas, prior)
    on_surfaces = ElasticPrior(surface.points, atlas.on_surfaces(prior.basis), prior.jitter)
    return register(on_surfaces, surface, target, atlas.on_surfaces(start.points), start.pose.mirrored, skip)


def _towards_own_labels(
    model: "VolumeModel", atlas: Atlas, shape: PosedShape, pyramid: VolumePyramid
) -> PosedShape:
    """The shape moved half-way to the surfaces of its own labels, which averages their separate errors."""
    if min(pyramid.base.values.shape) < 2:  # the shape lies outside the volume
        return shape
    volume = Volume(pyramid.base.values, pyramid.base.affine)
    crop = label_crop(model, volume, shape, pyramid)
    if not np.isin(atlas.values, crop.values).all() or np.count_nonzero(crop.values) < LEAST_ACROSS**3:
        return shape
    surfaces = _laid_on(atlas, model.prior, shape, read_object(crop.on_grid_of(volume), volume), CLOSE_START)
    aligned, count = shape.aligned.copy(), len(model.landmark_names)
    aligned[count:] = (aligned[count:] + shape.pose.undo(surfaces)) / 2
    return replace(shape, aligned=aligned)


def finish(
    model: "VolumeModel",
    volume: Volume,
    request: VolumeRequest,
    placements: list[PosedShape],
    pyramid: VolumePyramid,
) -> VolumeFit:
    """The fit for the first of the `placements`. The others are runners-up."""
    searcher, best = model.searcher, bent(model.prior, placements[0], request.pins)
    if model.atlas and not request.pins:
        best = _towards_own_labels(model, model.atlas, best, pyramid)
    points, candidates = best.points, searcher.candidates(placements)
    confidence, reasons = review(searcher, request, placements)
    crop = label_crop(model, volume, best, pyramid) if model.atlas else None
    radius90 = searcher.calibration.radius90(best, model.prior)
    radius90[list(request.pins)] = 0
    if request.watch:
        request.watch(VolumeStep("Result", points, candidates))
    pose = fit_pose_3d(model.mean_points, points, best.pose.mirrored)
    landmarks = points[: len(model.landmark_names)]
    return VolumeFit(
        points,
        landmarks,
        crop,
        confidence,
        bool(reasons),
        reasons,
        radius90,
        bool(crop and crop.cut_labels()) or bool(cut_off_by(volume, landmarks).any()),
        pose,
        model.appearance.shape_scores(pose.undo(points) - model.mean_points),
        candidates,
    )


def _view(model: "VolumeModel", volume: Volume) -> Volume:
    if volume.channels != model.channel_count:
        raise AamError(
            f"The volume has {volume.channels} channels, but the model's examples had {model.channel_count}."
        )
    return canonical(volume)


def _checked_pins(model: "VolumeModel", pinned: Mapping[int, ArrayLike] | None) -> dict[int, np.ndarray]:
    pins = {int(index): _coordinates(place, "A pinned point")[0] for index, place in (pinned or {}).items()}
    if unknown := [index for index in pins if not 0 <= index < len(model.mean_points)]:
        raise AamError(f"Cannot pin point {unknown[0]}: the model has {len(model.mean_points)} points.")
    return pins


def _coordinates(values: ArrayLike, what: str, least: int = 1, most: float = 1) -> np.ndarray:
    numbers = np.asarray(values, float).ravel()
    if len(numbers) % 3 or not least <= len(numbers) // 3 <= most or not np.isfinite(numbers).all():
        raise AamError(f"{what} must be {'corners, each ' * (least > 1)}(x, y, z), not {values!r}.")
    return numbers.reshape(-1, 3)
