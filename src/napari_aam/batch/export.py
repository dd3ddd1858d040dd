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
from napari_aam.measure.sizes import measure

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


@dataclass(frozen=True, eq=False)
class Item:
    """The shapes on one plane of an image, which is a file or (name, pixels, spacing, unit).

    `confidence` and `needs_review` have a value for each shape, or none. `status` goes into the table.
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
    """Write what `segment` writes. Without a model, the table has no pose and no shape scores."""
    by_image = grouped(
        items, lambda item: absolute(item.image) if isinstance(item.image, str | os.PathLike) else item
    )
    if not by_image:
        raise AamError("There is nothing to export yet. Outline or search some images first.")
    sources, summary = gather([group[0].image for group in by_image.values()], progress), Summary()
    total = sum(map(len, by_image.values()))
    with closing(Output(out, "export", sources, format, Extras(labels, procrustes, contact_sheet))) as output:
        for source, group in zip(sources, by_image.values(), strict=True):
            for item in group:
                progress(summary.planes, total, "Measuring")
                task = Task(source, item.plane if source.file else 0)
                result = task.failed(source.error) if source.error else _measured(task, item, model)
                summary.count(task, result)
                output.add(task, result)
            output.write_image(source)
        output.finish(summary, progress)
    return summary


def _measured(task: Task, item: Item, model: "Model | None") -> Result:
    try:
        pixels = task.source.intensities(task.plane, task.source.read(task.plane))
        objects = [
            each
            for each in zip_longest(item.shapes, item.confidence, item.needs_review)
            if each[0].present.any()
        ]
        rows = tuple(
            {"confidence": None if confidence is None else float(confidence), "needs_review": bool(flagged)}
            | ({"status": item.status} if item.status else {})
            | measure(shape, pixels, task.source.image, model)
            for shape, confidence, flagged in objects
        )
    except AamError as error:
        return task.failed(error)
    return Result(task.origin, task.plane, pixels.shape[:2], tuple(shape for shape, *_ in objects), rows)
