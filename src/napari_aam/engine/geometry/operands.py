"""Looks up what a user names for a measurement: points, paths or other measurements."""

from collections.abc import Sequence
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_parts import NEEDS, Spot, TemplatePart


def operands_of(
    template: Template, kind: str, of: Sequence[Any], axis: str | Sequence[Any]
) -> dict[str, Any]:
    """The fields of a `Measurement` that say what it is taken of."""
    if kind not in NEEDS:
        raise AamError(f"There is no measurement of the kind {kind!r}. The kinds are: {', '.join(NEEDS)}.")
    if len(set(of)) < min(len(of), 3):
        raise AamError(f"The {kind} needs {NEEDS[kind]}, but one was given twice.")
    if kind == "ratio":
        return {"of": of}
    if kind in ("width", "extent"):
        along = axis if isinstance(axis, str) else [spot_named(template, point) for point in axis]
        return {"parts": [template.part(name).id for name in of], "axis": along}
    is_one_path = len(of) == 1 and isinstance(of[0], str) and kind not in ("distance", "angle")
    if kind == "thickness" or is_one_path:
        return {"parts": [path_named(template, name).id for name in of]}
    return {"points": [spot_named(template, name) for name in of]}


def path_named(template: Template, name: str) -> TemplatePart:
    if (part := template.part(name)).kind != "path":
        raise AamError(f"{name!r} is a landmark, but a path is needed.")
    return part


def spot_named(template: Template, name: str | Spot) -> Spot:
    """A point's name comes before its number, since files may name their landmarks 0, 1, 2."""
    if isinstance(name, Spot):
        return name
    if name and name in template.point_names:
        return template.spot(template.point_names.index(name))
    if isinstance(name, str) and (number := name.removeprefix("point").strip()).isdecimal():
        return template.spot(int(number) - 1)
    if (part := template.part(name)).kind == "path":
        raise AamError(f"{name!r} is a path, but a point is needed. Give the number of one of its points.")
    return Spot(part=part.id)
