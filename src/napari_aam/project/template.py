"""Makes what is accepted follow the template, point by point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.correspondence.outlines import correspond, densify, layout
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.project.drawing import nearest_point
from napari_aam.project.entry import Specimen


def conformed(specimens: Sequence[Specimen], template: Shape | None) -> tuple[Specimen, ...]:
    """The specimens with the template's points and paths. Without a template, the first becomes it."""
    done = []
    for specimen in specimens:
        shape = specimen.shape
        if len(np.unique(shape.points[shape.present], axis=0)) < 3:
            raise AamError("a shape needs at least three points. Add more, or delete this object.")
        if template is None:
            template = shape = densify(shape) if specimen.drawn else shape
        elif specimen.drawn or layout(shape) != layout(template):
            anchors = {point: nearest_point(shape.points, place) for point, *place in specimen.anchors}
            shape = correspond(template, shape, anchors=anchors)
        else:
            shape = template.with_points(shape.points)
        pins = specimen.pins if layout(shape) == layout(specimen.shape) and not specimen.drawn else ()
        done.append(replace(specimen, shape=shape, drawn=False, anchors=(), pins=pins))
    return tuple(done)
