"""Shapes that are given, not found, and their rows of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from napari_aam.batch.inputs import ImageInput
from napari_aam.batch.job import Result, Task
from napari_aam.batch.volume_results import with_surface
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import USERS_WORK, Origin
from napari_aam.engine.volume.slice_filling import sparse_axis
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import volume_of
from napari_aam.io.provenance.fingerprint import fingerprint, has_changed, volume_fingerprint
from napari_aam.measure.sizes import Row, measure
from napari_aam.measure.volume_sizes import measure_volume

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel

HELD = "The image was replaced or turned after this shape was accepted."


@dataclass(frozen=True, eq=False)
class Item:
    """The shapes on one plane of an image, for `export`.

    Parameters
    ----------
    image : path, Image or tuple
        The image's file, the result of `open_image`, or (name, pixels, spacing, unit).
    shapes : sequence of Shape, or of VolumeShape
        One for each object.
    plane : int
        The plane of a stack or, for volumes, the time point, from 0.
    confidence : sequence of float, optional
        One for each shape, from the search that found it.
    needs_review : sequence of bool, optional
        One for each shape.
    status : str, optional
        "proposed", "edited" or "accepted", in place of the shapes' own origins. Only accepted shapes train.
    not_outlined : int, optional
        How many further objects the plane is known to have. The table then has a column for it.
    reasons : sequence of sequence of str, optional
        For each shape, why its search flagged it. The table gives them while it needs review.
    radius90 : sequence of float, optional
        For each shape, the mean of its fit's `radius90`.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> item = aam.Item(("ring", ring.image, (0.5, 0.5), "mm"), [ring.shape])
    """

    image: ImageInput
    shapes: Sequence[Any]
    plane: int = 0
    confidence: Sequence[float | None] = ()
    needs_review: Sequence[bool] = ()
    status: str = ""
    not_outlined: int = 0
    reasons: Sequence[Sequence[str]] = ()
    radius90: Sequence[float | None] = ()


def measured_item(task: Task, item: Item, model: Any) -> Result:
    try:
        return (_measured_volume if task.source.is_volume else _measured_plane)(task, item, model)
    except AamError as error:
        return task.failed(error)


def _measured_plane(task: Task, item: Item, model: "Model | None") -> Result:
    image = task.source.image.part_at(task.plane)
    pixels = image.read_values(task.plane)
    shapes, about = _with_origins(item, image, task.plane, fingerprint(image, task.plane, pixels))
    incomplete = {"not_outlined": item.not_outlined} if item.not_outlined else {}
    rows = tuple(
        row | incomplete | measure(shape, pixels, image, model)
        for shape, row in zip(shapes, about, strict=True)
    )
    return Result(task.file_or_name, task.plane, pixels.shape[:2], shapes, rows)


def _measured_volume(task: Task, item: Item, model: "VolumeModel | None") -> Result:
    image, template = task.source.image, model.template if model else None
    volume = volume_of(image, task.plane)
    given, about = _with_origins(item, image, task.plane, volume_fingerprint(image, task.plane))
    shapes = tuple(with_surface(shape, image, model) for shape in given)
    rows = tuple(
        row | measure_volume(one, volume, image, template) for one, row in zip(shapes, about, strict=True)
    )
    for shape, row in zip(shapes, rows, strict=True):
        if shape.crop and sparse_axis(shape.crop) is not None:
            row |= {"needs_review": True, "reasons": "It is painted on some slices only."}
    return Result(task.file_or_name, task.plane, rows=rows, volume_shapes=shapes)


def _with_origins(item: Item, image: Image, plane: int, seen: str) -> tuple[tuple[Any, ...], list[Row]]:
    """The item's shapes that have anything to measure, and the start of each one's row.

    `seen` is the fingerprint of their pixels now.
    """
    has_changed_from = cache(partial(has_changed, image=image, plane=plane))

    def check(origin: Origin) -> Origin:
        if origin.trains and has_changed_from(origin.pixels):
            return replace(origin, status="held")
        return replace(origin, pixels=origin.pixels or seen) if item.status else origin

    shapes, rows = [], []
    for shape, confidence, flagged, reasons, radius in zip_longest(
        item.shapes, item.confidence, item.needs_review, item.reasons, item.radius90
    ):
        if shape.present.any() or (isinstance(shape, VolumeShape) and shape.crop):
            shapes.append(shape.with_origin(check(_origin(item.status, shape, confidence, flagged))))
            row = _about(shapes[-1].origin, item.status, reasons or ())
            rows.append(row | ({} if radius is None else {"radius90": float(radius)}))
    return tuple(shapes), rows


def _origin(status: str, shape: Shape, confidence: float | None, flagged: bool | None) -> Origin:
    """What the item says, and otherwise what the shape itself knows."""
    said: dict[str, Any] = {"status": status} if status in ("proposed", *USERS_WORK) else {}
    said |= {} if confidence is None else {"confidence": float(confidence)}
    said |= {} if flagged is None else {"needs_review": bool(flagged)}
    return replace(shape.origin, **said)


def _about(origin: Origin, status: str, reasons: Sequence[str]) -> Row:
    """The columns that tell whose work a shape is."""
    is_held = origin.status == "held"
    status = origin.status if is_held or not (status or origin == Origin()) else status
    why = HELD if is_held else " ".join(reasons) * origin.needs_review
    row = {"confidence": origin.confidence, "needs_review": origin.needs_review or is_held, "reasons": why}
    return row | {name: text for name, text in (("status", status), ("rater", origin.rater)) if text}
