"""From examples to a model."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.combined import build_combined, texture_step
from napari_aam.engine.appearance.weighting import WeightMask, painted_weights, weight_mask_of
from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.mesh import build_mesh
from napari_aam.engine.model import Model
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.classic.searcher import train_classic
from napari_aam.engine.search.ranges import learn_ranges
from napari_aam.engine.search.refined.detectors import level_steps
from napari_aam.engine.search.refined.searcher import train_refined
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import learn_prior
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
    return build_model(examples, settings, weight_mask_of(examples, weight_mask), progress)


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
) -> Model:
    alignment = align_examples(examples)
    mean_shape = max((example.shape for example in examples), key=lambda s: len(s.paths)).with_points(
        alignment.mean
    )
    mesh = build_mesh(mean_shape, settings.region, settings.region_width)
    refined = settings.method == "refined"
    colour_step = texture_step(mesh, settings)
    grey_step = min(colour_step, level_steps(alignment.mean)[-1]) if refined else colour_step

    pyramids, present = [], []
    for index, (example, pose) in enumerate(zip(examples, alignment.poses, strict=True)):
        progress(index, len(examples), "Reading the examples")
        points = pose.apply(alignment.aligned[index])
        pyramids.append(read_pyramid(example, points, grey_step * pose.scale, colour_step * pose.scale))
        present.append(pyramids[-1].holds(example.shape.points))
    ready = TrainingSet(mean_shape, alignment.aligned, alignment.poses, np.array(present), tuple(pyramids))

    painted = None if weight_mask is None else painted_weights(weight_mask, alignment.mean, mesh)
    appearance, parameters = build_combined(ready, mesh, settings, 1 if refined else settings.levels, painted)
    prior = learn_prior(alignment.mean, alignment.aligned)
    searcher = (
        train_refined(ready, mesh, prior, settings, painted, progress)
        if refined
        else train_classic(appearance, ready, parameters, settings.seed, progress)
    )
    progress(1, 1, "Trained")
    return Model(settings, mean_shape, learn_ranges(ready), appearance, prior, searcher)
