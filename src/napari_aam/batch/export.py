"""The files of a batch from shapes that are given, such as reviewed ones."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from napari_aam.batch.inputs import ImageInput, absolute, doubts, gather
from napari_aam.batch.job import Result, Task
from napari_aam.batch.morphometrics import image_groups
from napari_aam.batch.output import Extras, Summary
from napari_aam.batch.volume_output import open_output
from napari_aam.batch.volume_results import reference_model, with_surface
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import USERS_WORK, Origin
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.slice_filling import sparse_axis
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.files import FileName, grouped
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import volume_of
from napari_aam.io.provenance.fingerprint import fingerprint, has_changed, volume_fingerprint
from napari_aam.measure.groups import GroupSource
from napari_aam.measure.series import SeriesSteps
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


def export(
    items: Iterable[Item],
    out: FileName,
    model: "Model | VolumeModel | None" = None,
    *,
    format: str | None = "asf",
    pixel_size: float | tuple[float, float] | FileName | None = None,
    unit: str = "mm",
    frame_interval: float | None = None,
    slice_spacing: float | None = None,
    groups: GroupSource = None,
    group_by: str | None = None,
    labels: bool = True,
    procrustes: bool = True,
    contact_sheet: bool = True,
    meshes: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Measure given shapes, and write the files that `segment` writes.

    Parameters
    ----------
    items : iterable of Item
        The images and their shapes.
    out : path
        The folder to write into.
    model : Model, optional
        Adds each object's pose to the table.
    format : str or None
        The format of the annotation files. With None, none are written.
    pixel_size : float, (float, float) or path, optional
        A pixel's size, its height and width, or a table with a size for each image, in place of its own.
    unit : str
        The unit of `pixel_size`.
    frame_interval, slice_spacing : float, optional
        For the tables about series, in place of the headers' values: the seconds between frames, and the
        distance between slices in the unit of the pixel size.
    groups : path or dict, optional
        A table with a column of image names and a column of groups, or the groups by image name. They
        are then compared in `morphometrics/`. By default the subfolders give the groups.
    group_by : str, optional
        The table's column of groups, if it has several.
    labels, procrustes, contact_sheet : bool
        Also write label images, the files for morphometrics, or pictures of the shapes.
    meshes : {"ply", "stl"}, optional
        For label volumes, also write each label's surface. Its vertices correspond between volumes.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.

    Returns
    -------
    Summary
        The counts, the errors and the table's path.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> aam.export([aam.Item(("ring", ring.image), [ring.shape])], "measured").table.name
    'results.csv'
    """
    steps = SeriesSteps(frame_interval, slice_spacing)
    by_image = grouped(items, _image_key)
    if not by_image:
        raise AamError("There is nothing to export yet. Outline or search some images first.")
    images, summary = [group[0].image for group in by_image.values()], Summary()
    volumes = any(
        isinstance(one, VolumeShape) for group in by_image.values() for item in group for one in item.shapes
    )
    if (
        model
        and any(item.shapes for group in by_image.values() for item in group)
        and volumes != (model.method == "volume")
    ):
        raise AamError(
            f"The model is for {'planes' if volumes else 'volumes'}, and these shapes are not. Leave it out."
        )
    sources = gather(images, progress, pixel_size, unit, None, volumes, slice_spacing)
    if volumes and model is None and (meshes or procrustes or groups is not None):
        progress(0, 0, "Matching the surfaces")
        given = zip(sources, by_image.values(), strict=True)
        model = reference_model(
            [
                (one.image, item.plane, shape)
                for one, group in given
                if not one.error
                for item in group
                for shape in item.shapes
            ]
        )
    summary.notes += doubts(sources)
    group_of = image_groups(sources, groups, group_by, summary.notes)
    extras = Extras(labels, procrustes, contact_sheet, groups is not None)
    total = sum(map(len, by_image.values()))
    with closing(
        open_output(out, "export" if format else "measure", sources, format, extras, model, meshes)
    ) as output:
        for source, group in zip(sources, by_image.values(), strict=True):
            for item in group:
                progress(summary.planes, total, "Measuring")
                task = Task(source, item.plane if source.file or source.image.axes else 0)
                result = task.failed(source.error) if source.error else _measured(task, item, model)
                summary.count(task, result)
                output.add(task, result)
            output.write_image(source)
        output.finish(summary, steps, group_of, progress)
    return summary


def _image_key(item: Item) -> object:
    """What the items of one image share. Pixels that are given as such are an image each."""
    if isinstance(item.image, Image):
        return absolute(item.image.file) if item.image.file else (item.image.name, id(item.image.pixels))
    return absolute(item.image) if isinstance(item.image, str | os.PathLike) else item


def _measured(task: Task, item: Item, model: Any) -> Result:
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
