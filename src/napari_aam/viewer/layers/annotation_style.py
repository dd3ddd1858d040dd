"""How annotations look: their colours, and the numbers beside them."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.project import drawing
from napari_aam.project.entry import Specimen
from napari_aam.project.pending import pending_points
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.layers import lines

STATUS_COLOURS = {
    "empty": "#ffd633",
    "proposed": "#ff9933",
    "edited": "#ffd633",
    "held": "#ff9933",
    "accepted": "#4ddb6b",
}
PINNED, SELECTED = "#ff3355", "#ffffff"
SHADOW, HIGHLIGHT = "#000000a6", "#1a73ff"  # beside every line, and beside the selected path
LABEL_OFFSET = (-13, 13)  # screen pixels, from a point to the middle of its number


def repeated(colours: Sequence[str], parts: Sequence[Sized]) -> np.ndarray:
    """(n, 4): each part's colour for each of its items. napari is slow to parse thousands of names."""
    return np.repeat(transform_color(list(colours)), [len(part) for part in parts], axis=0)


def point_colours(editing: Editing, specimen: Specimen) -> list[str]:
    """A colour for each of the selected object's points that is present."""
    colours = np.full(len(specimen.shape.points), STATUS_COLOURS[editing.session.entry.status], object)
    colours[pending_points(specimen)] = STATUS_COLOURS["proposed"]
    colours[[index for index in _selected_points(editing, specimen) if index < len(colours)]] = SELECTED
    colours[list(specimen.pins)] = PINNED
    return colours[specimen.shape.present].tolist()


def doubtful_points(editing: Editing, specimen: Specimen) -> list[int]:
    """The points that the image does not support, until the user drags them or accepts the shape."""
    if specimen.drawn or editing.session.entry.status not in ("proposed", "edited"):
        return []
    present = set(np.flatnonzero(specimen.shape.present).tolist())
    return sorted(present.intersection(specimen.doubtful).difference(specimen.pins))


def selected_path(editing: Editing, specimen: Specimen) -> Path | None:
    """The path of the selected point, or else the one that is selected in the template."""
    chosen = _selected_points(editing, specimen) or _selected_part(editing, specimen)
    return next((path for path in specimen.shape.paths if chosen and chosen[0] in path.indices), None)


def path_lines(shape: Shape, path: Path | None) -> np.ndarray:
    return lines.path_lines([Shape(shape.points, (path,))] if path else [])


def point_labels(editing: Editing, specimen: Specimen) -> dict[int, str]:
    """Lone landmarks, anchors and the selected point are always numbered, as in the template."""
    shape, reference = specimen.shape, editing.reference if specimen.drawn else None
    lone = shape.lone.tolist()
    numbers = reference.lone.tolist() if reference is not None and len(lone) <= len(reference.lone) else lone
    labels = {index: str(index + 1) for index in _selected_points(editing, specimen)}
    labels |= {index: str(number + 1) for index, number in zip(lone, numbers, strict=False)}
    for point, *position in specimen.anchors:
        labels[drawing.nearest_point(shape.points, position)] = f"={point + 1}"
    return {
        index: text for index, text in labels.items() if index < len(shape.points) and shape.present[index]
    }


def object_labels(shapes: Sequence[Shape], first: int) -> list[tuple[Any, str]]:
    """Each object's number, as in the table of results, at its uppermost point. One object has none."""
    return [
        (shape.points[np.nanargmin(shape.points[:, 0])], f"#{number}")
        for number, shape in sorted(enumerate(shapes, 1), key=lambda item: item[0] != first + 1)
        if len(shapes) > 1 and shape.present.any()
    ]


def uncrowded(places: np.ndarray, widths: np.ndarray, always: int) -> list[int]:
    """The first `always` labels, and each later one that touches none before it. Zooming in shows more."""
    from scipy.spatial import KDTree  # SciPy is slow to import

    shown = np.ones(len(places), bool)
    if len(places) > always:
        for number, near in enumerate(KDTree(places).query_ball_point(places, 0.9 * widths)):
            shown[number] = number < always or not any(shown[other] for other in near if other < number)
    return np.flatnonzero(shown).tolist()


def _selected_points(editing: Editing, specimen: Specimen) -> Sequence[int]:
    if editing.point is not None:
        return [editing.point]
    part = _selected_part(editing, specimen)
    return part if len(part) == 1 else ()


def _selected_part(editing: Editing, specimen: Specimen) -> Sequence[int]:
    if editing.selected_part is None or not len(specimen.shape.points):
        return ()
    parts = Template.of(specimen.shape).parts
    return next((part.indices for part in parts if part.id == editing.selected_part), ())
