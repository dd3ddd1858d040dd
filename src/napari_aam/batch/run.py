"""A model over many images: the one path that the dock, the API and the command line take."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from napari_aam.batch.cluster import ClusterWorkers
from napari_aam.batch.inputs import ImageInput, Source, doubts, gather
from napari_aam.batch.job import Result, SearchJob, Task
from napari_aam.batch.morphometrics import add_scores, image_groups
from napari_aam.batch.output import Extras, Summary
from napari_aam.batch.volume_output import open_output
from napari_aam.batch.workers import LocalWorkers, usable_workers
from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import SearchSettings
from napari_aam.io.files import FileName
from napari_aam.measure.groups import GroupSource
from napari_aam.measure.measurements import length_powers
from napari_aam.measure.series import SeriesSteps

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel

__all__ = ["Result", "Summary", "segment"]

Workers = LocalWorkers | ClusterWorkers


def segment(
    model: "Model | VolumeModel | FileName",
    images: ImageInput | Iterable[ImageInput],
    out: FileName | None = None,
    *,
    format: str = "asf",
    settings: SearchSettings | None = None,
    all_objects: bool = False,
    pixel_size: float | tuple[float, float] | FileName | None = None,
    unit: str = "mm",
    frame_interval: float | None = None,
    slice_spacing: float | None = None,
    groups: GroupSource = None,
    group_by: str | None = None,
    labels: bool = False,
    procrustes: bool = False,
    contact_sheet: bool = False,
    meshes: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    on_result: Callable[[Result], None] | None = None,
    **changes: Any,
) -> Summary:
    """Find and measure the object on every plane of many images.

    An image that cannot be read or searched gets an error row, and the rest finish. Run again, the job
    takes up the results that `out` holds for the same model, settings and file content. Where a person
    has corrected a result there, the correction is measured.

    Parameters
    ----------
    model : Model or path
        A trained model, or its file.
    images : path, array, tuple, or a list of these
        Files, folders, or planes in memory. A plane may be given as (name, pixels or a function that
        reads them, spacing, unit). A 3D model takes each stack, DICOM series or `Volume` as a whole.
    out : path, optional
        The folder for an annotation file for each image, and `results.csv`.
    format : str
        The format of the annotation files. For 3D landmarks it is "markups" (the default), "fcsv" or "tps".
    settings : SearchSettings, optional
        How to search.
    all_objects : bool
        Find every object on a plane, not only the best.
    pixel_size : float, (float, float) or path, optional
        A pixel's size, its height and width, or a table with a size for each image. It replaces the size
        that an image's header, its folder's tables or its project give.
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
        Also write label images, the files for morphometrics, or pictures of the results.
    meshes : {"ply", "stl"}, optional
        With a 3D model, also write each label's surface. Its vertices correspond between volumes.
    workers : int, optional
        How many cores to use. By default all, as far as memory allows.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    progress : callable, optional
        Called with (done, total, activity). It may raise `Cancelled`.
    on_result : callable, optional
        Called on this thread with each plane's `Result` as it finishes.
    **changes
        Fields of `SearchSettings`.

    Returns
    -------
    Summary
        The counts, the errors and the table's path. Without `out` and `on_result`, it holds the results.

    Examples
    --------
    >>> rings = aam.sample("ring", 4)
    >>> model = aam.train(rings[:3])
    >>> aam.segment(model, [("unseen", rings[3].image)], "results").objects
    1
    """
    from napari_aam.engine.compute import one_blas_thread  # numba is slow to import
    from napari_aam.io.model.file import load_model

    if workers is not None and workers < 1:
        raise AamError(f"There must be at least one worker, not {workers}.")
    steps = SeriesSteps(frame_interval, slice_spacing)
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    job = SearchJob(model, (settings or SearchSettings()).updated(**changes), all_objects)
    model.fetch_weights(progress)
    summary = Summary()
    volumes = model.method == "volume"
    sources = gather(images, progress, pixel_size, unit, summary.notes.append, volumes, slice_spacing)
    summary.notes += doubts(sources)
    group_of = image_groups(sources, groups, group_by, summary.notes)
    total = sum(source.stack.planes for source in sources)
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())  # for the measuring too: the workers fill the cores
        pool = stack.enter_context(closing(_workers(job, sources, total, workers, scheduler)))
        output = None
        if out is not None:
            extras = Extras(labels, procrustes, contact_sheet, groups is not None)
            output = stack.enter_context(
                closing(open_output(out, "segment", sources, format, extras, model, meshes))
            )

        def known(task: Task) -> Result | None:
            try:
                earlier = output.earlier(task, job) if output else None
            except AamError as error:
                return task.failed(error)
            summary.reused += bool(earlier)
            return task.failed(task.source.error) if task.source.error else earlier

        tasks = (Task(source, plane) for source in sources for plane in range(source.stack.planes))
        for task, result in _stream(
            tasks, pool, known, lambda: progress(summary.planes, total, "Segmenting")
        ):
            summary.count(task, result)
            if output:
                output.add(task, result, job.fingerprint)
                if output.is_complete(task.source):
                    output.write_image(task.source)
            if on_result:
                on_result(result)
            elif not output:
                summary.results.append(result)
        progress(total, total, "Segmenting")
        powers = length_powers(model.template)
        if output:
            output.finish(summary, steps, group_of, powers, progress)
        elif not on_result:
            summary.study = add_scores(_in_order(summary.results, sources), group_of, powers)
    return summary


def _in_order(results: list[Result], sources: Sequence[Source]) -> list[tuple[Task, Result]]:
    """Sorts the results into the images' order, and gives each with its task."""
    order = {source.file or source.name: index for index, source in enumerate(sources)}
    results.sort(key=lambda result: (order[result.source], result.plane))
    return [(Task(sources[order[one.source]], one.plane), one) for one in results]


def _workers(
    job: SearchJob, sources: Sequence[Source], total: int, workers: int | None, scheduler: str | None
) -> Workers:
    if scheduler:
        return ClusterWorkers(job, scheduler)
    largest = max(
        math.prod(source.image.size or (0,)) * source.image.planes // source.stack.planes
        for source in sources
    )
    return LocalWorkers(job, workers or usable_workers(largest, job.model.is_deep), total)


def _stream(
    tasks: Iterator[Task], pool: Workers, known: Callable[[Task], Result | None], report: Callable[[], None]
) -> Iterator[tuple[Task, Result]]:
    """Results as they finish, with only a few tasks under way. `report` may cancel, so it is called often."""
    running: dict[Future[Result], Task] = {}
    while True:
        report()
        if len(running) < pool.capacity and (task := next(tasks, None)):
            if result := known(task):
                pool.skip()
                yield task, result
            else:
                running[pool.submit(task)] = task
        elif running:
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
        else:
            return
