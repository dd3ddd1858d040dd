"""Defining measurements by clicking, and their values on the image on show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import shapely
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_parts import MeasurementKind, TemplatePart
from napari_aam.io.files import numbered
from napari_aam.io.images.units import PIXELS
from napari_aam.measure.measurements import Reading, readings, units_of
from napari_aam.measure.sizes import seen_points
from napari_aam.project.drawing import nearest_point
from napari_aam.project.entry import Specimen
from napari_aam.viewer.controllers.template_editing import TemplateEditing


@dataclass(frozen=True)
class Recipe:
    """What to click for one kind of measurement. A "line" is one path, or else several points.

    With a `count` of 0 the user says when the clicks are enough. `axis_points` are clicked first.
    """

    kind: MeasurementKind
    picks: Literal["point", "path", "part", "line", "measurement"]
    count: int
    prompt: str
    options: dict[str, Any] = field(default_factory=dict)
    axis_points: int = 0


_LINE = "Click a path, or click landmarks and press Finish."
_PARTS = "Click each path or landmark to span, then press Finish."
_ON_AXIS = "Click two points for the axis, then what to span, and press Finish."
_WALL = "Click the two paths."
RECIPES = {
    "Distance": Recipe("distance", "point", 2, "Click the two points."),
    "Angle": Recipe("angle", "point", 3, "Click three points, the corner second."),
    "Angle of two lines": Recipe("angle", "point", 4, "Click the start and end of one line, then the other."),
    "Length": Recipe("length", "line", 0, _LINE),
    "Curvature": Recipe("curvature", "line", 0, _LINE),
    "Area": Recipe("area", "line", 0, _LINE),
    "Width in the image": Recipe("width", "part", 0, _PARTS),
    "Height in the image": Recipe("extent", "part", 0, _PARTS),
    "Longest extent": Recipe("extent", "part", 0, _PARTS, {"axis": "longest"}),
    "Width across the longest": Recipe("width", "part", 0, _PARTS, {"axis": "longest"}),
    "Extent along an axis": Recipe("extent", "part", 0, _ON_AXIS, axis_points=2),
    "Width across an axis": Recipe("width", "part", 0, _ON_AXIS, axis_points=2),
    "Mean thickness": Recipe("thickness", "path", 2, _WALL),
    "Least thickness": Recipe("thickness", "path", 2, _WALL, {"statistic": "min"}),
    "Greatest thickness": Recipe("thickness", "path", 2, _WALL, {"statistic": "max"}),
    "Ratio": Recipe("ratio", "measurement", 2, "In the list, click the numerator and then the denominator."),
}


class Measuring:
    """`picked` holds what was clicked so far: a point's index, a part, or a measurement's name."""

    values_changed = Signal()  # also in the middle of a drag

    def __init__(self, templating: TemplateEditing) -> None:
        self.templating, self.editing, self.session = templating, templating.editing, templating.session
        self.title = next(iter(RECIPES))
        self.picked: list[int | TemplatePart | str] = []
        self.selected: str | None = None
        self.is_drawn = True
        self._dragged: Shape | None = None
        self.editing.dragged.connect(self._on_drag)
        self.editing.changed.connect(self._on_change)
        self.session.setting_changed.connect(lambda: self._on_change())
        self.session.shown.connect(lambda: self._on_change())
        self.session.sizes_changed.connect(lambda: self._on_change())

    @property
    def shape(self) -> Shape | None:
        """The selected object as it is on the screen, if it has the template's points."""
        specimen = self.editing.specimen
        if self.editing.is_hidden or specimen.drawn or not self.editing.template.fits(specimen.shape):
            return None
        return self._dragged or specimen.shape

    def values(self) -> dict[str, tuple[Reading, str]]:
        """Each measurement's reading, with its lines in pixels, and its unit."""
        template, shape, plane = self.editing.template, self.shape, self.session.plane
        spacing = plane.info.spacing if plane else None
        units = units_of(template, plane.info.unit if plane and spacing else PIXELS)
        found = dict.fromkeys(units, Reading())
        if shape and plane and plane.pixels is not None:
            found = readings(template, seen_points(shape, plane.pixels.shape) * (spacing or 1))
        return {
            name: (Reading(reading.value, reading.lines / (spacing or 1)), units[name])
            for name, reading in found.items()
        }

    def choose(self, title: str) -> None:
        self.title, self.picked = title, []
        self.editing.changed.emit()

    def show_on_image(self, is_drawn: bool) -> None:
        self.is_drawn = is_drawn
        self.editing.changed.emit()

    def start(self) -> None:
        """Pick up the tool. The next clicks say what to measure."""
        self.templating.settle()
        if self.shape is None:
            raise AamError("Measurements are defined on a finished shape. Accept this one, or open another.")
        self.picked = []
        self.editing.use("measure")

    def click(self, position: Sequence[float]) -> None:
        """Take the point or part that is nearest to a click on the image."""
        recipe, shape, template = RECIPES[self.title], self.shape, self.editing.template
        if shape is None or recipe.picks == "measurement":
            raise AamError(recipe.prompt)
        wants_point = recipe.picks == "point" or len(self.picked) < recipe.axis_points
        if wants_point or (recipe.picks == "line" and self.picked):
            self._take(nearest_point(shape.points, position))
            return
        part = _nearest_part(shape, template.paths if recipe.picks == "path" else template.parts, position)
        self._take(part.indices[0] if recipe.picks == "line" and part.kind == "landmark" else part)

    def select(self, name: str) -> None:
        """A click on a measurement in the list."""
        if self.editing.tool == "measure" and RECIPES[self.title].picks == "measurement":
            self._take(name)
        else:
            self.selected = name
            self.editing.changed.emit()

    def finish(self) -> None:
        """Define the measurement of what was clicked, and put the tool away."""
        recipe, picked, template = RECIPES[self.title], self.picked, self.editing.template
        self.editing.use("adjust")
        if not picked:
            return
        given: list[Any] = [
            template.spot(one) if isinstance(one, int) else getattr(one, "id", one) for one in picked
        ]
        axis: dict[str, Any] = {"axis": given[: recipe.axis_points]} if recipe.axis_points else {}
        name = _free_name(recipe.kind, picked[recipe.axis_points :], template)
        self.templating.editor().measure(
            name, recipe.kind, *given[recipe.axis_points :], **recipe.options, **axis
        )
        self.select(name)

    def rename(self, new: str) -> None:
        if self.selected and new.strip() != self.selected:
            self.templating.editor().rename(self.selected, new)
            self.select(new.strip())

    def remove(self) -> None:
        if self.selected:
            self.templating.editor().remove(self.selected)

    def _take(self, one: int | TemplatePart | str) -> None:
        recipe = RECIPES[self.title]
        if one not in self.picked[-1:] and (isinstance(one, int) or one not in self.picked):
            self.picked.append(one)
        if len(self.picked) == recipe.count or (recipe.picks == "line" and isinstance(one, TemplatePart)):
            self.finish()
        else:
            self.editing.changed.emit()

    def _on_drag(self, specimens: list[Specimen]) -> None:
        self._dragged = specimens[self.editing.active].shape
        self.values_changed.emit()

    def _on_change(self) -> None:
        self._dragged = None
        if self.editing.tool != "measure":
            self.picked = []
        if all(each.name != self.selected for each in self.editing.template.measurements):
            self.selected = None
        self.values_changed.emit()


def formatted(value: float, unit: str) -> str:
    """To four significant digits, without an exponent."""
    if not np.isfinite(value):
        return "–"
    number = np.format_float_positional(value, precision=4, fractional=False, trim="-")
    return f"{number}{unit}" if unit == "°" else f"{number} {unit}".strip()


def _nearest_part(shape: Shape, parts: Sequence[TemplatePart], position: Sequence[float]) -> TemplatePart:
    def gap(part: TemplatePart) -> float:
        own = Shape(shape.points, [part.as_path()])
        lines = [*shapely.linestrings(own.segments()), *shapely.points(own.along(own.paths[0]))]
        return min(shapely.distance(shapely.Point(position), lines), default=np.inf)

    if not parts:
        raise AamError("The template has no path. Add one under Template, in Annotate.")
    return min(parts, key=gap)


def _free_name(kind: str, picked: Sequence[int | TemplatePart | str], template: Template) -> str:
    def label(one: int | TemplatePart | str) -> str:
        if isinstance(one, int):
            return (template.point_names and template.point_names[one]) or str(one + 1)
        return one if isinstance(one, str) else template.labels[one.id]

    labels = list(map(label, picked))
    name = " to ".join(labels) if kind == "ratio" else f"{kind} {'-'.join(labels)}"
    taken = {each.name for each in template.measurements}
    return next(name for name in numbered(name) if name not in taken)
