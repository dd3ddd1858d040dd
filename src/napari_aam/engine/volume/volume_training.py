"""From annotated volumes to a 3D model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior, learn_prior
from napari_aam.engine.volume.example_pyramids import ExamplePyramids, choose_channels
from napari_aam.engine.volume.point_detectors import PatchStatistics, detector_steps
from napari_aam.engine.volume.pose_search import cell_size, learn_finder, pattern_view
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.rotations import random_turn
from napari_aam.engine.volume.volume_appearance import learn_appearance
from napari_aam.engine.volume.volume_confidence import calibrate
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_model import VolumeModel
from napari_aam.engine.volume.volume_refinement import PosedShape, refine
from napari_aam.engine.volume.volume_request import VolumeRequest
from napari_aam.engine.volume.volume_review import share_outside
from napari_aam.engine.volume.volume_search import VolumeSearcher
from napari_aam.engine.volume.volume_set import VolumeSet, correspond_volumes
from napari_aam.engine.volume.voxel_labels import (
    TRAINING_VOXELS,
    PlacedAtlas,
    VoxelClassifier,
    learn_classifier,
    training_voxels,
)
from napari_aam.engine.volume.voxels import Volume

FOLDS = 5  # of examples that are left out in turn; each costs a prior
START_ERROR = (8, 0.03)  # degrees, and share of the diagonal: about as far off as a proposal is
DISTURBANCE = 0.018  # of the diagonal: how far the shapes that train the voxel classifier are bent, at least
SHAPES_FOR_VOXELS = 40  # at least, over all examples
VOXEL_STEPS = (40, 128)  # least and most over the diagonal, for the texture and the voxel classifier


@one_blas_thread()
def build_volume_model(
    examples: Sequence[VolumeExample], settings: TrainSettings, progress: Progress = silent
) -> VolumeModel:
    if settings.method == "classic":
        raise AamError("The classic method is for 2D images. Train on volumes with the default method.")
    ready = correspond_volumes(examples, progress)
    mean, poses = ready.alignment.mean, ready.alignment.poses
    sides = [each.volume.spacing.min() / pose.scale for each, pose in zip(examples, poses, strict=True)]
    voxel = float(np.median(sides))
    channels = choose_channels(examples, ready, settings.channels)
    pyramids = ExamplePyramids(examples, ready, channels)
    searcher, fits = _searcher(examples, ready, pyramids, channels, voxel, progress)
    step = diagonal(mean) / np.clip(diagonal(mean) / voxel, *VOXEL_STEPS)
    classifier = _classifier(ready, pyramids, fits, searcher.prior, step, progress)
    appearance = learn_appearance(pyramids, ready.alignment, ready.atlas, step, settings)
    names = next(
        (each.landmark_names for each in examples if each.landmark_names), ("",) * searcher.landmark_count
    )
    progress(1, 1, "Trained")
    return VolumeModel(
        settings,
        Template.of_landmarks(names),
        examples[0].volume.channels,
        searcher,
        appearance,
        ready.atlas,
        classifier,
        tuple(each.name for each in examples),
    )


def _searcher(
    examples: Sequence[VolumeExample],
    ready: VolumeSet,
    pyramids: ExamplePyramids,
    channels: tuple[int, ...],
    voxel: float,
    progress: Progress,
) -> tuple[VolumeSearcher, list[PosedShape]]:
    """The searcher, and the fits of the left-out examples that calibrated it."""
    alignment, mean, count = ready.alignment, ready.alignment.mean, len(examples)
    landmarks = len(mean) - (len(ready.atlas.parts) if ready.atlas else 0)
    statistics = [
        PatchStatistics(mean, step, count, landmarks) for step in detector_steps(mean, voxel, landmarks > 0)
    ]
    views, truths, outside = [], [], 0.0
    for index, (pose, aligned) in enumerate(zip(alignment.poses, alignment.aligned, strict=True)):
        progress(index, count, "Learning the detectors")
        pyramid, points = pyramids[index], pose.apply(aligned)
        if not np.ptp(pyramid.base.values):
            raise AamError(f"{examples[index].name}: the volume is blank where it is annotated.")
        views.append(pattern_view(pyramid, pose, cell_size(mean)))
        truths.append(np.where(ready.placed[index, :, None], points, np.nan))
        outside = max(outside, share_outside(pyramid.volume, points))
        for level in statistics:
            level.add(pyramid, pose, aligned, ready.placed[index])

    prior, fits = learn_prior(mean, alignment.aligned), _left_out_fits(ready, pyramids, statistics, progress)
    trained_on = max(count - count / min(FOLDS, count), 1)
    calibration = calibrate(fits, np.array(truths), outside, prior, trained_on, landmarks)
    levels = tuple(level.detectors(range(count)) for level in statistics)
    searcher = VolumeSearcher(
        channels, landmarks, prior, learn_finder(views, alignment.poses, mean), levels, calibration
    )
    progress(0, 1, "Trying a volume without the object")
    request = VolumeRequest(
        _scrambled(pyramids[0], alignment.poses[0].shift), SearchSettings(candidates=6, mirror="never")
    )
    by_chance = replace(searcher, channels=(0,)).find(request)[0][0]
    return replace(searcher, calibration=calibration.with_chance(by_chance.scores)), fits


def _scrambled(pyramid: VolumePyramid, centre: np.ndarray) -> Volume:
    """The same tissue without the object: cut into eight through its centre, swapped about and mirrored."""
    block = Volume(pyramid.base.values, pyramid.base.affine)
    rolled = np.roll(block.data, -np.rint(block.to_voxels(centre)).astype(int), axis=(0, 1, 2))
    return Volume(rolled[:, :, ::-1], block.affine)


def _left_out_fits(
    ready: VolumeSet,
    pyramids: Sequence[VolumePyramid],
    statistics: Sequence[PatchStatistics],
    progress: Progress,
) -> list[PosedShape]:
    """Each example refined from a rough start, by a model of the others. A lone one has only itself."""
    alignment, count, rng = ready.alignment, len(pyramids), np.random.default_rng(0)
    fits: dict[int, PosedShape] = {}
    for fold in range(min(FOLDS, count)):
        others = [index for index in range(count) if index % FOLDS != fold] or [0]
        prior = learn_prior(alignment.aligned[others].mean(axis=0), alignment.aligned[others])
        levels = [level.detectors(others) for level in statistics]
        for index in range(fold, count, FOLDS):
            progress(len(fits), count, "Trying left-out examples")
            pose = alignment.poses[index]
            shift = rng.normal(0, START_ERROR[1] * diagonal(prior.mean) * pose.scale / np.sqrt(3), 3)
            fit = PosedShape(
                Pose3D(pose.rotation @ random_turn(rng, START_ERROR[0]), pose.scale, pose.shift + shift),
                prior.mean,
            )
            pyramid = pyramids[index]
            for level in levels:
                fit = refine(fit, level, prior, pyramid, {})
            fits[index] = fit
    return [fits[index] for index in range(count)]


def _classifier(
    ready: VolumeSet,
    pyramids: Sequence[VolumePyramid],
    fits: Sequence[PosedShape],
    prior: ElasticPrior,
    step: float,
    progress: Progress,
) -> VoxelClassifier | None:
    """Trained on shapes that are as wrong as the search's: the left-out fits, and bent copies of them."""
    if ready.atlas is None:
        return None
    rng, mean, voxels = np.random.default_rng(0), prior.mean, []
    copies = max(-(-SHAPES_FOR_VOXELS // len(fits)), 2)
    count = min(TRAINING_VOXELS // (copies * len(fits)), 4000 * len(fits)) + 1
    modes = prior.basis[..., prior.pose_modes :]
    for index, (pyramid, truth, fit) in enumerate(zip(pyramids, ready.objects, fits, strict=True)):
        progress(index, len(fits), "Sampling voxels")
        for copy in range(copies):
            bend = modes @ rng.normal(size=modes.shape[2])
            bend *= bool(copy) * DISTURBANCE * diagonal(mean) / np.sqrt(np.square(bend).sum(axis=1).mean())
            pose = Pose3D(
                fit.pose.rotation @ random_turn(rng, 5 * bool(copy)), fit.pose.scale, fit.pose.shift
            )
            points = fit.pose.apply(fit.aligned + bend)
            placed = PlacedAtlas(ready.atlas, mean, pyramid, pose, pose.undo(points), step)
            voxels.append(training_voxels(placed, truth, ready.atlas.on_surfaces(points), count, rng))
    return learn_classifier(voxels, step, len(fits), progress)
