"""From annotated volumes to a 3D model."""

from collections.abc import Sequence

import numpy as np

from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose3D
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior, learn_prior
from napari_aam.engine.volume.point_detectors import PatchStatistics, detector_steps
from napari_aam.engine.volume.pose_search import cell_size, learn_finder, pattern_view
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.rotations import random_turn
from napari_aam.engine.volume.volume_appearance import learn_appearance
from napari_aam.engine.volume.volume_confidence import calibrate
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_model import VolumeModel
from napari_aam.engine.volume.volume_refinement import Placement, refine
from napari_aam.engine.volume.volume_search import SURROUNDINGS, VolumeSearcher, finest_read
from napari_aam.engine.volume.volume_set import VolumeSet, correspond_volumes
from napari_aam.engine.volume.voxel_labels import (
    TRAINING_VOXELS,
    PlacedAtlas,
    VoxelClassifier,
    learn_classifier,
    training_voxels,
)
from napari_aam.engine.volume.voxels import canonical

FOLDS = 5  # of examples that are left out in turn; each costs a prior
START_ERROR = (8, 0.03)  # degrees, and share of the diagonal: about as far off as a proposal is
DISTURBANCE = 0.018  # of the diagonal: how far the shapes that train the voxel classifier are bent, at least
SHAPES_FOR_VOXELS = 40  # at least, over all examples
MOST_ACROSS = 128  # the voxel classifier's steps over the diagonal; finer ones would see too little


@one_blas_thread()
def build_volume_model(
    examples: Sequence[VolumeExample], settings: TrainSettings, progress: Progress = silent
) -> VolumeModel:
    if settings.method == "classic":
        raise AamError("The classic method is for 2D images. Train on volumes with the default method.")
    ready = correspond_volumes(examples, progress)
    alignment, mean = ready.alignment, ready.alignment.mean
    voxel = np.median(
        [each.volume.spacing.min() / pose.scale for each, pose in zip(examples, alignment.poses, strict=True)]
    )
    count = len(mean) - (len(ready.atlas.parts) if ready.atlas else 0)
    steps, channels = detector_steps(mean, voxel, count > 0), _channels(examples)
    statistics = [PatchStatistics(mean, step, len(examples), count) for step in steps]
    pyramids, views = [], []
    for index, (example, pose, aligned) in enumerate(
        zip(examples, alignment.poses, alignment.aligned, strict=True)
    ):
        progress(index, len(examples), "Learning the detectors")
        volume = canonical(example.volume)
        window = volume.window_around(pose.apply(aligned), SURROUNDINGS * diagonal(mean) * pose.scale)
        pyramids.append(VolumePyramid(volume, channels, finest_read(mean) * pose.scale, window))
        if not np.ptp(pyramids[-1].base.values):
            raise AamError(f"{example.name}: the volume is blank where it is annotated.")
        views.append(pattern_view(pyramids[-1], pose, cell_size(mean)))
        for level in statistics:
            level.add(pyramids[-1], pose, aligned, ready.placed[index])

    prior = learn_prior(mean, alignment.aligned)
    fits = _left_out_fits(ready, pyramids, statistics, progress)
    truths = [
        np.where(placed[:, None], pose.apply(points), np.nan)
        for pose, points, placed in zip(alignment.poses, alignment.aligned, ready.placed, strict=True)
    ]
    searcher = VolumeSearcher(
        channels,
        prior,
        learn_finder(views, alignment.poses, mean),
        tuple(level.detectors(range(len(examples))) for level in statistics),
        calibrate(fits, truths, prior, len(examples) > 1),
    )
    classifier = _classifier(
        ready, pyramids, fits, prior, np.clip(voxel, *diagonal(mean) / np.array([MOST_ACROSS, 40])), progress
    )
    appearance = learn_appearance(pyramids, alignment, ready.atlas, min(voxel, diagonal(mean) / 40), settings)
    names = next(
        (each.landmark_names for each in examples if each.landmark_names),
        tuple(str(n + 1) for n in range(count)),
    )
    progress(1, 1, "Trained")
    return VolumeModel(
        settings,
        tuple(each.name for each in examples),
        tuple(names),
        examples[0].volume.channels,
        searcher,
        appearance,
        ready.atlas,
        classifier,
    )


def _channels(examples: Sequence[VolumeExample]) -> tuple[int, ...]:
    count = examples[0].volume.channels
    for example in examples:
        if example.volume.channels != count:
            raise AamError(
                f"{example.name} has {example.volume.channels} channels, but {examples[0].name} has {count}."
            )
    return tuple(range(count))


def _left_out_fits(
    ready: VolumeSet,
    pyramids: Sequence[VolumePyramid],
    statistics: Sequence[PatchStatistics],
    progress: Progress,
) -> list[Placement]:
    """Each example refined from a rough start, by a model of the others. A lone one has only itself."""
    alignment, count, rng = ready.alignment, len(pyramids), np.random.default_rng(0)
    fits: dict[int, Placement] = {}
    for fold in range(min(FOLDS, count)):
        others = [index for index in range(count) if index % FOLDS != fold] or [0]
        prior = learn_prior(alignment.aligned[others].mean(axis=0), alignment.aligned[others])
        levels = [level.detectors(others) for level in statistics]
        for index in range(fold, count, FOLDS):
            progress(len(fits), count, "Trying left-out examples")
            pose = alignment.poses[index]
            shift = rng.normal(0, START_ERROR[1] * diagonal(prior.mean) * pose.scale / np.sqrt(3), 3)
            fit = Placement(
                Pose3D(pose.rotation @ random_turn(rng, START_ERROR[0]), pose.scale, pose.shift + shift),
                prior.mean,
            )
            for level in levels:
                fit = refine(fit, level, prior, pyramids[index], {})
            fits[index] = fit
    return [fits[index] for index in range(count)]


def _classifier(
    ready: VolumeSet,
    pyramids: Sequence[VolumePyramid],
    fits: Sequence[Placement],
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
