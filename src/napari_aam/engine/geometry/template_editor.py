"""The changes that a user can make to a template."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry import renumbering
from napari_aam.engine.geometry.operands import operands_of, path_named
from napari_aam.engine.geometry.shape import MAX_POINTS
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_parts import (
    Measurement,
    MeasurementKind,
    Spot,
    Statistic,
    TemplatePart,
)

_Checked = TypeVar("_Checked", bound=BaseModel)


class TemplateEditor:
    """Changes a template step by step. `project.edit_template()` gives one that saves each step.

    Parts are given by name, or as "path 2", and points by name or by their number from 1, as text: "7".

    Parameters
    ----------
    template : Template or callable
        Where to start, or a function that gives the template as it is now.
    save : callable, optional
        Is given each new template, and may refuse it by raising an error.

    Examples
    --------
    >>> editor = aam.TemplateEditor(aam.Template.of(aam.sample("ring", 1)[0].shape))
    >>> editor.add_landmark("apex")
    >>> editor.set_point_count("cavity", 12)
    >>> editor.measure("wall thickness", "thickness", "wall", "cavity")
    >>> editor.template.point_count
    37
    """

    def __init__(
        self, template: Template | Callable[[], Template], save: Callable[[Template], None] | None = None
    ) -> None:
        self._template, self._save = template, save

    @property
    def template(self) -> Template:
        """With the changes so far."""
        return self._template() if callable(self._template) else self._template

    def add_landmark(self, name: str = "") -> None:
        """Add a landmark, after the last one."""
        self._add(kind="landmark", name=name, indices=(0,))

    def add_path(
        self, name: str = "", points: int = 20, closed: bool = True, outer: bool = True, hole: bool = False
    ) -> None:
        """Add a path of so many `points`, after the last one. The flags are those of `Path`."""
        indices = range(_checked_count(points, closed))
        self._add(kind="path", name=name, indices=tuple(indices), closed=closed, outer=outer, hole=hole)

    def remove(self, name: str) -> None:
        """Remove a landmark, path or measurement, and every measurement that depends on it."""
        template, ids = self.template, {part.id for part in self.template.parts}
        others = tuple(each for each in template.measurements if each.name != name)
        if others == template.measurements:
            ids.remove(template.part(name).id)
        rest = only_parts(template.model_copy(update={"measurements": others}), ids)
        self._change(rest.parts, rest.measurements)

    def rename(self, name: str, new: str) -> None:
        """Give a landmark, path or measurement a new name."""
        measurements, new = self.template.measurements, new.strip()
        if all(each.name != name for each in measurements):
            part = self.template.part(name)
            self._update(part, name=self._free(new, part))
            return
        renamed = {name: self._free(new, name)}
        self._change(
            measurements=[
                vars(each)
                | {
                    "name": renamed.get(each.name, each.name),
                    "of": [renamed.get(one, one) for one in each.of],
                }
                for each in measurements
            ]
        )

    def move(self, name: str, place: int) -> None:
        """Move a landmark to a `place` among the landmarks, or a path among the paths, counted from 1."""
        part = self.template.part(name)
        count = sum(other.kind == part.kind for other in self.template.parts)
        if not 1 <= place <= count:
            raise AamError(f"A {part.kind}'s place must be from 1 to {count}, not {place}.")
        self._change(renumbering.with_part_moved(self.template.parts, part, place - 1))

    def set_point_count(self, name: str, points: int) -> None:
        """Give a path another number of `points`. On each shape they are placed along the old line."""
        path = path_named(self.template, name)
        if points != len(path.indices):
            count = _checked_count(points, path.closed)
            self._change(renumbering.with_point_count(self.template.parts, path, count))

    def set_flags(self, name: str, **flags: bool) -> None:
        """Set a path's `flags`: closed, outer or hole."""
        if unknown := flags.keys() - {"closed", "outer", "hole"}:
            raise AamError(f"A path has the flags closed, outer and hole, but no {unknown.pop()!r}.")
        self._update(path_named(self.template, name), **flags)

    def measure(
        self,
        name: str,
        kind: MeasurementKind,
        *of: str | Spot,
        axis: str | Sequence[str | Spot] = "vertical",
        statistic: Statistic = "mean",
    ) -> None:
        """Define a measurement, which becomes a column of the results.

        Parameters
        ----------
        name : str
            The column's title.
        kind : str
            "distance", "angle", "length", "curvature", "area", "width", "extent", "thickness" or "ratio".
        *of : str
            The points, paths or, for a ratio, measurements that it is taken of.
        axis : str or pair of str
            A width is taken across it and an extent along it: the image's "vertical" or "horizontal",
            the "longest" direction of what is measured, or the line through two points.
        statistic : {"mean", "min", "max"}
            Which thickness to report.
        """
        operands = operands_of(self.template, kind, of, axis)
        new = _validated(
            Measurement, name=self._free(name.strip()), kind=kind, statistic=statistic, **operands
        )
        self._change(measurements=[*self.template.measurements, new])

    def _free(self, name: str, owner: TemplatePart | str | None = None) -> str:
        """Parts and measurements are picked by name, so no two may share one."""
        taken = [part.name for part in self.template.parts if part != owner]
        taken += [each.name for each in self.template.measurements if each.name != owner]
        if name and name.casefold() in map(str.casefold, taken):
            raise AamError(f"The template has something called {name!r} already. Choose another name.")
        return name

    def _add(self, name: str, **fields: Any) -> None:
        new = _validated(TemplatePart, id=uuid.uuid4().hex[:8], name=self._free(name.strip()), **fields)
        self._change(renumbering.with_new_part(self.template.parts, new))

    def _update(self, part: TemplatePart, **changes: Any) -> None:
        """Opening or closing a path changes its steps, and the spots on it must stay on their points."""
        changed = _validated(TemplatePart, **vars(part) | changes)

        def kept(spots: tuple[Spot, ...]) -> tuple[Spot, ...]:
            factors = {part.id: part.steps / changed.steps}
            return tuple(
                Spot(part=one.part, along=min(one.along * factors.get(one.part, 1), 1)) for one in spots
            )

        self._change(
            [changed if each == part else each for each in self.template.parts],
            [
                vars(each)
                | {
                    "points": kept(each.points),
                    "axis": each.axis if isinstance(each.axis, str) else kept(each.axis),
                }
                for each in self.template.measurements
            ],
        )

    def _change(self, parts: Iterable[Any] | None = None, measurements: Iterable[Any] | None = None) -> None:
        template = _validated(
            Template,
            parts=self.template.parts if parts is None else tuple(parts),
            measurements=self.template.measurements if measurements is None else tuple(measurements),
        )
        if template.point_count > max(MAX_POINTS, self.template.point_count):
            raise AamError(f"That would make {template.point_count} points; the limit is {MAX_POINTS}.")
        if self._save:
            self._save(template)
        if not callable(self._template):
            self._template = template


def only_parts(template: Template, ids: set[str]) -> Template:
    """The template with these parts alone, and the measurements that can still be taken."""
    kept: dict[str, Measurement] = {}
    for each in template.measurements:
        if each.part_ids <= ids and kept.keys() >= set(each.of):
            kept[each.name] = each
    parts = renumbering.without_parts(template.parts, {part.id for part in template.parts} - ids)
    return Template(parts=tuple(parts), measurements=tuple(kept.values()))


def _checked_count(points: int, closed: bool) -> int:
    fewest = 3 if closed else 2
    if not fewest <= points <= MAX_POINTS:
        raise AamError(f"This path can have from {fewest} to {MAX_POINTS} points, not {points}.")
    return points


def _validated(kind: type[_Checked], /, **fields: Any) -> _Checked:
    try:
        return kind(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        where = f"{first['loc'][0]}: " if first["type"] != "value_error" else ""
        raise AamError(f"The template stays as it is: {where}{cause}.") from None
