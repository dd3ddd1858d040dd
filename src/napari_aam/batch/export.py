"""The files of a batch from shapes that are given, such as reviewed ones."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from napari_aam.batch.inputs import absolute, doubts, gather
from napari_aam.batch.items import Item, measured_item
from napari_aam.batch.job import Task
from napari_aam.batch.morphometrics import image_groups
from napari_aam.batch.output import Extras, Summary
from napari_aam.batch.volume_output import open_output
from napari_aam.batch.volume_results import reference_model
from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.files import FileName, grouped
from napari_aam.io.images.image import Image
from napari_aam.measure.groups import GroupSource
from napari_aam.measure.measurements import length_powers
from napari_aam.measure.series import SeriesSteps

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel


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
    shapes = [shape for group in by_image.values() for item in group for shape in item.shapes]
    volumes = any(isinstance(shape, VolumeShape) for shape in shapes)
    if model and shapes and volumes != (model.method == "volume"):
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
                result = task.failed(source.error) if source.error else measured_item(task, item, model)
                summary.count(task, result)
                output.add(task, result)
            output.write_image(source)
        output.finish(summary, steps, group_of, _length_powers([model, *shapes]), progress)
    return summary


def _length_powers(owners: list[Any]) -> dict[str, int]:
    """Of the measurements that the model and the shapes have. Most share one template."""
    templates = {id(owner.template): owner.template for owner in owners if owner and owner.template}
    return {title: power for one in templates.values() for title, power in length_powers(one).items()}


def _image_key(item: Item) -> object:
    """What the items of one image share. Pixels that are given as such are an image each."""
    if isinstance(item.image, Image):
        return absolute(item.image.file) if item.image.file else (item.image.name, id(item.image.pixels))
    return absolute(item.image) if isinstance(item.image, str | os.PathLike) else item
