"""Carries a shape's points from one version of a template to another, part by part."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import only_parts
from napari_aam.engine.geometry.template_parts import TemplatePart


def adopted(shape: Shape, template: Template) -> Shape | None:
    """`shape` with the parts of `template`, missing where it has none. None if no part's id is shared.

    A path with another number of points is interpolated between the old ones. That treats every shape
    alike, so their points still correspond.
    """
    own = Template.of(shape)
    if own.parts == template.parts:
        return template.shape(shape.points)
    pairs = shared_parts(own, template)
    points = np.full((template.point_count, 2), np.nan)
    for old, new in pairs:
        shares = np.arange(len(new.indices)) / new.steps
        line = old.model_copy(update={"closed": new.closed})
        points[list(new.indices)] = points_along(shape.points, line, shares)
    return template.shape(points) if pairs else None


def absent_parts(shape: Shape) -> set[str]:
    """The ids of the parts none of whose points are there."""
    present = shape.present
    return {part.id for part in Template.of(shape).parts if not present[list(part.indices)].any()}


def learnable(shapes: Sequence[Shape], training_sets: Iterable[Sequence[Shape]]) -> list[Shape]:
    """The shapes without the parts that some training set has on none of its shapes, such as a new one."""
    template = Template.of(shapes[0])
    unplaced = set().union(*(set.intersection(*map(absent_parts, chosen)) for chosen in training_sets))
    if not unplaced & template.labels.keys():
        return list(shapes)
    placed = only_parts(template, template.labels.keys() - unplaced)
    return [adopted(shape, placed) or shape for shape in shapes]


def shared_parts(old: Template, new: Template) -> list[tuple[TemplatePart, TemplatePart]]:
    by_id = {(part.kind, part.id): part for part in old.parts}
    return [(by_id[part.kind, part.id], part) for part in new.parts if (part.kind, part.id) in by_id]


def new_indices(old: Template, new: Template) -> dict[int, int]:
    """Where each point of `old` is in `new`. Removed and resampled points are left out."""
    return {
        before: after
        for first, second in shared_parts(old, new)
        if len(first.indices) == len(second.indices)
        for before, after in zip(first.indices, second.indices, strict=True)
    }


def points_along(points: np.ndarray, part: TemplatePart, shares: np.ndarray) -> np.ndarray:
    """The places at some shares of a part's steps, in any dimension. Beside a missing point they are NaN."""
    own = points[list(part.indices)]
    steps = np.round(np.asarray(shares, float) * part.steps, 9)
    before, after = (own[rounded(steps).astype(int) % len(own)] for rounded in (np.floor, np.ceil))
    return before + (steps % 1)[:, None] * (after - before)


def with_ids(shape: Shape, ids: Iterable[str]) -> Shape:
    """The same shape, whose landmarks and then paths are the parts with these ids."""
    return _with_ids(Template.of(shape), tuple(ids)).shape(shape.points)


@lru_cache(maxsize=64)
def _with_ids(template: Template, ids: tuple[str, ...]) -> Template:
    parts = zip(template.parts, ids, strict=True)
    return Template(parts=tuple(part.model_copy(update={"id": id}) for part, id in parts))


def identified(shape: Shape, template: Template) -> Shape:
    """A shape from elsewhere, such as a file or a colleague, with the ids of the parts that it shows.

    Parts are known by their names. Failing that, a shape that remembers a version of this template
    keeps its ids, and any other with the template's layout has its parts taken in order.
    """
    own = Template.of(shape)
    if own.parts == template.parts:
        return shape
    is_related = bool(shared_parts(own, template))
    in_order = template.fits(shape) and not (is_related and own is shape.template)
    ids = [part.id for part in (template if in_order else own).parts]
    named = {(part.kind, part.name): part.id for part in template.parts if part.name}
    by_name = [named.get((part.kind, part.name), id) for part, id in zip(own.parts, ids, strict=True)]
    counts = {part.id: len(part.indices) for part in template.parts}
    # Another program's path may share a name, but with other points it has yet to be put in correspondence.
    is_sound = len(set(by_name)) == len(ids) and all(
        (is_related and new == old) or counts.get(new) == len(part.indices)
        for part, old, new in zip(own.parts, ids, by_name, strict=True)
    )
    return with_ids(shape, by_name if is_sound else ids)


def differs_in_points(first: Template | None, second: Template | None) -> bool:
    """Whether two templates need different models. Names and measurements do not count."""
    ours, theirs = (
        [part.model_dump(exclude={"name"}) for part in (template or Template()).parts]
        for template in (first, second)
    )
    return ours != theirs


def relabelled(old: Template, new: Template) -> Template:
    """The parts of `old`, with their names in `new` and those of its measurements that they allow."""
    names = {part.id: renamed.name for part, renamed in shared_parts(old, new)}
    if not names:
        return old
    parts = tuple(part.model_copy(update={"name": names.get(part.id, part.name)}) for part in old.parts)
    return Template(parts=parts, measurements=only_parts(new, set(names)).measurements)
