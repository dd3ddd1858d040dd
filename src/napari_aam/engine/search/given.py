"""Checks what the user gives a search to go by: a shape to start from, a box, or a click."""

from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose, fit_pose, is_mirror_image
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.search.pins import checked_numbers
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence


def pose_and_points(shape: Shape, mean_shape: Shape, prior: ElasticPrior) -> tuple[Pose, np.ndarray]:
    """A shape's pose, and its points in the mean shape's frame with the missing ones filled in."""
    mean = mean_shape.points
    if isinstance(shape, Fit):
        raise AamError("Expected a shape, but got a fit. Pass its `.shape`.")
    if isinstance(shape, Shape) and shape.template and shape.template is not mean_shape.template:
        shape = adopted(shape, Template.of(mean_shape)) or shape  # the template may have been edited since
    points = shape.points if isinstance(shape, Shape) else Shape(shape).points
    if len(points) != len(mean):
        raise AamError(f"The shape has {len(points)} points, but the model has {len(mean)}.")
    present = ~np.isnan(points[:, 0])
    if present.sum() < 2 or diagonal(points) < 1:
        raise AamError("The shape needs at least two different points.")
    pose = fit_pose(mean, points, bool(present.sum() > 2) and is_mirror_image(mean, points))
    aligned = pose.undo(points)
    if not present.all():
        aligned[~present] = prior.posterior(Evidence.at(aligned, 0.1))[~present]
    return pose, aligned


def centre_box(
    image_size: np.ndarray, within: Sequence[float] | None, on_object: list, radius: float
) -> np.ndarray:
    """(2, 2): where the centre of an object of this `radius` may be, given points that lie on it."""
    box = np.array([(0.0, 0.0), image_size - 1])
    if within is not None:
        box = np.sort(checked_numbers(within, 4, "within").reshape(2, 2), axis=0).clip(*box)
    for point in on_object:
        box = np.array([point - radius, point + radius]).clip(*box)
    return box
