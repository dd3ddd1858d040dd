"""From examples to a model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.combined import build_combined, texture_spacing
from napari_aam.engine.appearance.weighting import painted_weights
from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.mesh import build_mesh
from napari_aam.engine.model import Model
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.classic.searcher import train_classic
from napari_aam.engine.search.ranges import learn_ranges
from napari_aam.engine.search.refined.detectors import spacings
from napari_aam.engine.search.refined.searcher import train_refined
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import learn_prior
from napari_aam.engine.training_set import TrainingSet, align_examples, read_pyramid


@one_blas_thread()
def build_model(
    examples: Sequence[Example],
    settings: TrainSettings,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
) -> Model:
    alignment = align_examples(examples)
    mean_shape = max((example.shape for example in examples), key=lambda s: len(s.paths)).with_points(
        alignment.mean
    )
    mesh = build_mesh(mean_shape, settings.region, settings.region_width)
    refined = settings.method == "refined"
    colour_spacing = texture_spacing(mesh, settings)
    grey_spacing = min(colour_spacing, spacings(alignment.mean)[-1]) if refined else colour_spacing

    pyramids, present = [], []
    for index, (example, pose) in enumerate(zip(examples, alignment.poses, strict=True)):
        progress(index, len(examples), "Reading the examples")
        points = pose.apply(alignment.aligned[index])
        pyramids.append(read_pyramid(example, points, grey_spacing * pose.scale, colour_spacing * pose.scale))
        present.append(pyramids[-1].holds(example.shape.points))
    ready = TrainingSet(mean_shape, alignment.aligned, alignment.poses, np.array(present), tuple(pyramids))

    painted = None if weight_mask is None else painted_weights(weight_mask, examples[0].name, ready, mesh)
    appearance, parameters = build_combined(ready, mesh, settings, 1 if refined else settings.levels, painted)
    prior = learn_prior(alignment.mean, alignment.aligned)
    searcher = (
        train_refined(ready, mesh, prior, settings, painted, progress)
        if refined
        else train_classic(appearance, ready, parameters, settings.seed, progress)
    )
    progress(1, 1, "Trained")
    return Model(settings, mean_shape, learn_ranges(ready), appearance, prior, searcher)
