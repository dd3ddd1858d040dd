"""Finds examples whose points do not fit their images as the others' do."""

from collections.abc import Callable

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import fit_pose, is_mirror_image
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.refined.edge_detectors import EdgeDetectors
from napari_aam.engine.training_set import TrainingSet

FEWEST = 4  # examples, so that most of them can outvote one
MISFIT, SUSPECT, FITS = 0.2, 0.5, 0.8  # of the median example's response
MOST_TRIED = 4  # suspects that are tried upside down and on each other's images
LEVELS = slice(1, 4)  # fine enough to tell, and coarse enough to forgive a shaky hand


def misfits(
    examples: TrainingSet, levels_without: Callable[[int], tuple[EdgeDetectors, ...]]
) -> tuple[int, ...]:
    """Their indices. Raises AamError if one fits well upside down, or on another one's image.

    `levels_without` gives the detectors that an example, by index, had no part in.
    """
    if len(examples) < FEWEST:
        return ()

    def response(index: int, points: np.ndarray, pyramid: Pyramid) -> float:
        mean = examples.mean_shape.points
        pose = fit_pose(mean, points, is_mirror_image(mean, points))
        seen = [level.respond(pyramid, pose, pose.undo(points)) for level in levels_without(index)[LEVELS]]
        return float(np.mean([each.score(each.values(each.seen_at)) for each in seen]))

    own = np.array([response(i, examples.points(i), pyramid) for i, pyramid in enumerate(examples.pyramids)])
    tried = [
        index for index in np.argsort(own)[:MOST_TRIED].tolist() if own[index] < SUSPECT * np.median(own)
    ]
    for index in tried if np.median(own) > MISFIT else []:  # else there is no usual example to go by
        points, height = examples.points(index), examples.pyramids[index].size[0]
        readings = {
            "upside down. Their y axis seems to point up": (index, (height - 1, 0) + points * (-1, 1))
        }
        readings |= {f"on the image of {examples.examples[i].name}": (i, points) for i in tried if i != index}
        for reading, (image, moved) in readings.items():
            pyramid = Pyramid.around(examples.examples[image].image, moved, 1.0, examples.pyramids[0].choice)
            if response(index, moved, pyramid) > FITS * np.median(own):
                raise AamError(
                    f"The points of {examples.examples[index].name} fit far better {reading}, so no model "
                    "was trained. Correct that annotation, or leave it out."
                )
    return tuple(np.flatnonzero(own < MISFIT * np.median(own)).tolist())
