"""The files of a batch from shapes that are given, such as reviewed ones."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from napari_aam.batch.inputs import ImageInput, absolute, gather
from napari_aam.batch.job import Result, Task
from napari_aam.batch.output import Extras, Output, Summary
from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import FileName, grouped
from napari_aam.io.images.image import Image
from napari_aam.measure.sizes import measure

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


@dataclass(frozen=True, eq=False)
class Item:
    """The shapes on one plane of an image, for `export`.

    Parameters
    ----------
    image : path, Image or tuple
        The image's file, the result of `open_image`, or (name, pixels, spacing, unit).
    shapes : sequence of Shape
        One for each object.
    plane : int
        The plane of a stack, from 0.
    confidence : sequence of float, optional
        One for each shape, from the search that found it.
    needs_review : sequence of bool, optional
        One for each shape.
    status : str, optional
        Goes into the table's column of that name.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> item = aam.Item(("ring", ring.image, (0.5, 0.5), "mm"), [ring.shape])
    """

    image: ImageInput
    shapes: Sequence[Shape]
    plane: int = 0
    confidence: Sequence[float | None] = ()
    needs_review: Sequence[bool] = ()
    status: str = ""


def export(
    items: Iterable[Item],
    out: FileName,
    model: "Model | None" = None,
    *,
    format: str = "asf",
    labels: bool = True,
    procrustes: bool = True,
    contact_sheet: bool = True,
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
        Adds each object's pose and shape scores to the table.
    format : str
        The format of the annotation files.
    labels, procrustes, contact_sheet : bool
        Also write label images, aligned coordinates, or pictures of the shapes.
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
    by_image = grouped(items, _image_key)
    if not by_image:
        raise AamError("There is nothing to export yet. Outline or search some images first.")
    sources, summary = gather([group[0].image for group in by_image.values()], progress), Summary()
    total = sum(map(len, by_image.values()))
    with closing(Output(out, "export", sources, format, Extras(labels, procrustes, contact_sheet))) as output:
        for source, group in zip(sources, by_image.values(), strict=True):
            for item in group:
                progress(summary.planes, total, "Measuring")
                task = Task(source, item.plane if source.file or source.image.axes else 0)
                result = task.failed(source.error) if source.error else _measured(task, item, model)
                summary.count(task, result)
                output.add(task, result)
            output.write_image(source)
        output.finish(summary, progress)
    return summary


def _image_key(item: Item) -> object:
    """What the items of one image share. Pixels that are given as such are an image each."""
    if isinstance(item.image, Image):
        return id(item.image)
    return absolute(item.image) if isinstance(item.image, str | os.PathLike) else item


def _measured(task: Task, item: Item, model: "Model | None") -> Result:
    try:
        image = task.source.image.part_at(task.plane)
        pixels = image.read_values(task.plane)
        objects = [
            each
            for each in zip_longest(item.shapes, item.confidence, item.needs_review)
            if each[0].present.any()
        ]
        rows = tuple(
            {"confidence": None if confidence is None else float(confidence), "needs_review": bool(flagged)}
            | ({"status": item.status} if item.status else {})
            | measure(shape, pixels, image, model)
            for shape, confidence, flagged in objects
        )
    except AamError as error:
        return task.failed(error)
    return Result(
        task.file_or_name, task.plane, pixels.shape[:2], tuple(shape for shape, *_ in objects), rows
    )
