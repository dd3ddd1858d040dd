"""From examples to a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.combined import build_combined, texture_step
from napari_aam.engine.appearance.weighting import WeightMask, painted_weights, weight_mask_of
from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.correspondence.checks import check_shapes
from napari_aam.engine.errors import AamError, warn_user
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.mesh import build_mesh
from napari_aam.engine.geometry.procrustes import Alignment
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.image.network.runner import PATCH, uses_network
from napari_aam.engine.image.network.views import close_step
from napari_aam.engine.image.warp import mesh_area
from napari_aam.engine.model import Model
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.classic.classic_searcher import train_classic
from napari_aam.engine.search.ranges import learn_ranges
from napari_aam.engine.search.refined.detector_training import DetectorTraining
from napari_aam.engine.search.refined.edge_detectors import level_steps
from napari_aam.engine.search.refined.leaving_out import LeavingOut
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import learn_prior
from napari_aam.engine.survey import Survey
from napari_aam.engine.training_set import TrainingSet, align_examples, read_pyramid
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_model import VolumeModel
from napari_aam.engine.volume.volume_training import build_volume_model


@overload
def train(
    examples: Iterable[Example],
    settings: TrainSettings | None = None,
    *,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Model: ...
@overload
def train(
    examples: Iterable[VolumeExample],
    settings: TrainSettings | None = None,
    *,
    progress: Progress = silent,
    **changes: Any,
) -> VolumeModel: ...
def train(
    examples: Iterable[Any],
    settings: TrainSettings | None = None,
    *,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Model | VolumeModel:
    """Learn a model from annotated images, or from annotated volumes.

    Parameters
    ----------
    examples : list of Example, or list of VolumeExample
        One or more, each with the same points in the same order, as `read_examples` gives them.
    settings : TrainSettings, optional
    weight_mask : array, optional
        How much each pixel of the first example's image counts, from 0 to 1. Not for volumes.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.
    **changes
        Fields of `TrainSettings`, such as ``method="classic"``.

    Returns
    -------
    Model, or VolumeModel for volumes

    Raises
    ------
    AamError
        If an example cannot be used. The message names it, with the remedy.

    Examples
    --------
    >>> model = aam.train(aam.sample("ring", 3), region="neighborhood")
    >>> model.example_count
    3
    """
    examples = list(examples)
    settings = (settings or TrainSettings()).updated(**changes)
    if are_volumes(examples, weight_mask):
        return build_volume_model(examples, settings, progress)
    model = build_model(examples, settings, weight_mask_of(examples, weight_mask), progress)
    for doubt in doubts_about(model, examples):
        warn_user(doubt, stacklevel=2)
    return model


def doubts_about(model: Model, examples: Sequence[Example]) -> list[str]:
    """What the user should check after training on these examples."""
    if (validation := model.validation) is None:
        return []
    doubts = [
        f"The points of {examples[index].name} fit its image far worse than the others' do. Check them."
        for index in validation.disagreeing
    ]
    return doubts + [str(validation)] * validation.is_unreliable


def are_volumes(examples: Sequence[Any], weight_mask: ArrayLike | None) -> bool:
    kinds = {isinstance(example, VolumeExample) for example in examples}
    if len(kinds) > 1:
        raise AamError("Some examples are volumes and some are images. Train a model for each kind.")
    if True in kinds and weight_mask is not None:
        raise AamError("A weight mask is for 2D images. Leave it out for volumes.")
    return True in kinds


@one_blas_thread()
def build_model(
    examples: Sequence[Example],
    settings: TrainSettings,
    weight_mask: WeightMask | None = None,
    progress: Progress = silent,
    *,
    validate: bool = True,
    on_draft: Callable[[Model], None] | None = None,
) -> Model:
    """Unless told not to `validate`, the search is last tried on left-out examples.

    That gives the error to expect, and tells later searches which shortcuts are safe. `on_draft` gets the
    model before that, so that it can be used meanwhile.
    """
    alignment = align_examples(examples)
    mean_shape = max((each.shape for each in examples), key=lambda shape: len(shape.paths)).with_points(
        alignment.mean
    )
    mesh = build_mesh(mean_shape, settings.region, settings.region_width)
    if not len(mesh.triangles) or not mesh_area(mesh):
        raise AamError(_why_no_mesh(examples))
    refined = settings.method == "refined"
    deep = refined and uses_network(settings.features, progress)
    ready = _read(examples, alignment, mean_shape, settings, texture_step(mesh, settings), deep, progress)
    painted = None if weight_mask is None else painted_weights(weight_mask, alignment.mean, mesh)
    appearance, parameters = build_combined(ready, mesh, settings, 1 if refined else settings.levels, painted)
    parts = (
        mean_shape,
        ready.pyramids[0].choice,
        learn_ranges(ready),
        appearance,
        learn_prior(alignment.mean, alignment.aligned),
    )
    if refined:
        settings = settings.updated(features="deep" if deep else "edges")
        leaving_out = LeavingOut(DetectorTraining(ready, appearance, painted, deep, progress), progress)
        if on_draft:
            on_draft(Model(settings, *parts, leaving_out.searcher))
        model = Model(settings, *parts, leaving_out.validated(progress) if validate else leaving_out.searcher)
    else:
        model = Model(settings, *parts, train_classic(appearance, ready, parameters, settings.seed, progress))
    progress(1, 1, "Trained")
    return model


def _why_no_mesh(examples: Sequence[Example]) -> str:
    problems = check_shapes({example.name: example.shape for example in examples})
    causes = [str(problem) for problem in problems if problem.kind == "crossing"]
    cause = causes[0] if causes else f"The paths of {examples[0].name} enclose nothing, or only holes."
    return f"{cause} That leaves the shape no inside to learn from. Redraw the path."


def _read(
    examples: Sequence[Example],
    alignment: Alignment,
    mean_shape: Shape,
    settings: TrainSettings,
    step: float,
    deep: bool,
    progress: Progress,
) -> TrainingSet:
    """Read and check the examples, keeping only what the search and a texture of this `step` need."""
    filled = [pose.apply(aligned) for pose, aligned in zip(alignment.poses, alignment.aligned, strict=True)]
    survey = Survey(examples, filled)
    choice = survey.choose_channels(settings.channels)
    colour_step = min(step, close_step(alignment.mean) / PATCH) if deep else step
    grey_step = min(colour_step, level_steps(alignment.mean)[-1]) if settings.method == "refined" else step
    pyramids, present = [], []
    for index, (example, pose) in enumerate(zip(examples, alignment.poses, strict=True)):
        progress(index, len(examples), "Reading the examples")
        pyramids.append(
            read_pyramid(example, filled[index], choice, grey_step * pose.scale, colour_step * pose.scale)
        )
        present.append(pyramids[-1].holds(example.shape.points))
    survey.check_annotations(choice)
    return TrainingSet(
        tuple(examples), mean_shape, alignment.aligned, alignment.poses, np.array(present), tuple(pyramids)
    )
