"""Makes specimens follow the template, point by point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.correspondence.outlines import correspond, densify, layout
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import absent_parts, adopted, identified, new_indices, with_ids
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import only_parts
from napari_aam.project import drawing
from napari_aam.project.entry import Specimen, VolumeSpecimen
from napari_aam.project.pending import with_proposal, without_proposal
from napari_aam.project.volume_edits import has_gaps


def adapted(specimen: Specimen, template: Template | None) -> Specimen:
    """A specimen of an earlier version of the template, with the parts of this one. New parts are pending.

    A drawing, or a shape of another template altogether, comes back as it is.
    """
    if template is None or specimen.drawn:
        return specimen
    own = Template.of(specimen.shape)
    if own.parts == template.parts:
        return replace(specimen, shape=template.shape(specimen.shape.points))
    if (shape := adopted(with_proposal(specimen).shape, template)) is None:
        return specimen
    settled, moved = {part.id for part in own.parts} - set(specimen.pending), new_indices(own, template)
    pending = tuple(part.id for part in template.parts if part.id not in settled)
    pins = tuple(moved[pin] for pin in specimen.pins if pin in moved)
    doubtful = tuple(moved[point] for point in specimen.doubtful if point in moved)
    specimen = replace(specimen, doubtful=doubtful, alternative=())
    return without_proposal(replace(specimen, shape=shape, pins=pins, pending=pending, proposed=()))


def recognised(specimen: Specimen, template: Template | None) -> Specimen:
    """A specimen on its way into a project, with the ids of the parts that it shows."""
    if template is None or specimen.drawn:
        return specimen
    return replace(specimen, shape=identified(specimen.shape, template))


def adapted_drawing(specimen: Specimen, old: Template, new: Template) -> Specimen:
    """A drawing's landmarks count by their order and its anchors by number, so both follow a change."""
    shape, moved = specimen.shape, new_indices(old, new)
    clicked = dict(zip((part.id for part in old.landmarks), shape.points[shape.lone], strict=False))
    ids = [part.id for part in new.landmarks]
    while ids and ids[-1] not in clicked:  # they are still to be clicked
        ids.pop()
    landmarks = [
        *(clicked.get(id, drawing.MISSING) for id in ids),
        *shape.points[shape.lone[len(old.landmarks) :]],
    ]
    anchors = tuple((moved[point], row, column) for point, row, column in specimen.anchors if point in moved)
    return Specimen(drawing.assembled(drawing.strokes_of(shape), landmarks), drawn=True, anchors=anchors)


def conformed(
    specimens: Sequence[Specimen], reference: Shape | None, template: Template | None = None
) -> tuple[Specimen, ...]:
    """The specimens as they are accepted: with the reference's points and paths, and any proposed parts.

    Without a reference, the first becomes it. It keeps the project's `template` if it has as many parts.
    """
    done: list[Specimen] = []
    for specimen in specimens:
        if isinstance(specimen, VolumeSpecimen):
            done.append(_finished(specimen))
            continue
        shape = specimen.shape
        if len(np.unique(shape.points[shape.present], axis=0)) < 3:
            raise AamError("a shape needs at least three points. Add more, or delete this object.")
        template = Template.of(reference) if reference else template
        specimen = with_proposal(adapted(recognised(specimen, template), template))
        if reference is None:
            specimen = as_first(specimen, template)
            reference = specimen.shape
        elif specimen.drawn or layout(specimen.shape) != layout(reference):
            specimen = adapted(_corresponded(specimen, reference), template)
        else:
            specimen = replace(specimen, shape=reference.with_points(specimen.shape.points))
        done.append(replace(with_proposal_settled(specimen), doubtful=(), alternative=()))
    return tuple(done)


def with_proposal_settled(specimen: Specimen) -> Specimen:
    """The proposed parts joined to the shape for good. Parts without a proposal stay pending."""
    specimen = with_proposal(specimen)
    absent = absent_parts(specimen.shape)
    return replace(specimen, pending=tuple(id for id in specimen.pending if id in absent))


def as_first(specimen: Specimen, template: Template | None = None) -> Specimen:
    """A drawing with enough points for later shapes to follow."""
    if not specimen.drawn:
        return specimen
    shape = densify(specimen.shape)
    if template and (len(shape.lone), len(shape.paths)) == (len(template.landmarks), len(template.paths)):
        shape = with_ids(shape, (part.id for part in template.parts))
    return adapted(replace(specimen, shape=shape, drawn=False, anchors=(), pins=()), template)


def _corresponded(specimen: Specimen, reference: Shape) -> Specimen:
    """A path that is not placed on any image yet need not be drawn."""
    shape, template = specimen.shape, Template.of(reference)
    unplaced = absent_parts(reference) & {path.id for path in template.paths}
    placed = only_parts(template, {part.id for part in template.parts} - unplaced)
    moved = new_indices(template, placed)
    anchors = {
        moved.get(point, point): drawing.nearest_point(shape.points, place)
        for point, *place in specimen.anchors
    }
    shape = correspond(adopted(reference, placed) or reference, shape, anchors=anchors)
    return replace(specimen, shape=shape, drawn=False, anchors=(), pins=(), pending=())


def _finished(specimen: VolumeSpecimen) -> VolumeSpecimen:
    if specimen.shape.crop is None and specimen.shape.present.sum() < 3:
        raise AamError("an object needs labels or at least three landmarks. Add more, or delete it.")
    if has_gaps([specimen]):
        raise AamError("it is painted on some slices only. Fill the slices between them first.")
    return specimen
