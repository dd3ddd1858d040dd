"""Parts that were added to the template after a shape was made, and the model's proposals for them.

In a project, `specimen.shape` holds only the person's work, and a proposal lies apart in
`specimen.proposed`. The two are joined for display and editing, and for good on accepting.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.settings import SearchSettings
from napari_aam.project.entry import Specimen

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def pending_points(specimen: Specimen) -> list[int]:
    """The indices of the points of its pending parts."""
    parts = Template.of(specimen.shape).parts if specimen.pending else ()
    return [index for part in parts if part.id in specimen.pending for index in part.indices]


def with_proposal(specimen: Specimen) -> Specimen:
    """The proposed points put into the shape. Their parts are still pending."""
    if not specimen.proposed:
        return specimen
    points = specimen.shape.points.copy()
    for index, *place in specimen.proposed:
        points[index] = place
    return replace(specimen, shape=specimen.shape.with_points(points), proposed=())


def without_proposal(specimen: Specimen) -> Specimen:
    """The points of pending parts taken out of the shape, and kept as the proposal."""
    if not specimen.pending:
        return specimen
    shape, indices = with_proposal(specimen).shape, pending_points(specimen)
    proposed = _numbered(shape, indices)
    points = shape.points.copy()
    points[indices] = np.nan
    return replace(specimen, shape=shape.with_points(points), proposed=proposed)


def completed(specimen: Specimen, model: "Model", pixels: np.ndarray, settings: SearchSettings) -> Specimen:
    """With a proposal for the pending parts that the model knows. Every other point stays where it is."""
    shape, known = with_proposal(specimen).shape, {part.id for part in model.template.parts}
    template = Template.of(shape)
    wanted = [
        index
        for part in template.parts
        if part.id in specimen.pending and part.id in known and not shape.present[list(part.indices)].any()
        for index in part.indices
    ]
    if not wanted or (start := adopted(shape, model.template)) is None or start.present.sum() < 2:
        return specimen
    pins = {index: start.points[index] for index in np.flatnonzero(start.present).tolist()}
    found = adopted(model.search(pixels, start, pinned=pins, settings=settings).shape, template)
    assert found is not None
    return replace(specimen, proposed=specimen.proposed + _numbered(found, wanted))


def _numbered(shape: Shape, indices: list[int]) -> tuple[tuple[int, float, float], ...]:
    places = zip(indices, shape.points[indices].tolist(), strict=True)
    return tuple((index, row, column) for index, (row, column) in places if not np.isnan(row))
