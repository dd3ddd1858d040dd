"""A project's sizes and measurements as they are now, without reading any pixels."""

from collections.abc import Sequence

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.files import grouped
from napari_aam.measure import time_course
from napari_aam.measure.series import MeasuredPlane, Series, SeriesSteps, series_among
from napari_aam.measure.sizes import Row, measure
from napari_aam.project.document import Project
from napari_aam.project.entry import Key


def measured_planes(
    project: Project, keys: Sequence[Key] | None = None, progress: Progress = silent
) -> list[MeasuredPlane]:
    """The table's rows, less the intensities and the pose, for each plane that has a result.

    Unfinished drawings, unreadable images and images that changed under their shapes are left out.
    """
    keys = [
        key
        for key in (project.keys if keys is None else keys)
        if project.status(key) not in ("empty", "held")
    ]
    folders = grouped(project.images.planes, lambda name: name.rpartition("/")[0])
    places = {name: place for names in folders.values() for place, name in enumerate(names)}
    images, planes = {}, []
    for done, key in enumerate(keys):
        progress(done, len(keys), "Measuring")
        try:
            if key.image not in images:
                images[key.image] = project.images.info(key.image)
            entry, image = project[key], images[key.image]
        except AamError:
            continue
        if not any(specimen.drawn for specimen in entry.specimens):
            rows = [
                {"needs_review": origin.needs_review} | measure(shape, None, image.part_at(key.plane), None)
                for shape, origin in zip(entry.shapes, entry.origins, strict=True)
                if shape.present.any()
            ]
            planes.append(MeasuredPlane(key.image, image, key.plane, rows, places[key.image]))
    return planes


def series_steps(
    project: Project, frame_interval: float | None = None, slice_spacing: float | None = None
) -> SeriesSteps:
    """Those that are given, or else those that were typed in the dock."""
    given = SeriesSteps(frame_interval, slice_spacing)
    return SeriesSteps(**project.setting("steps", {})) if given == SeriesSteps() else given


def set_series_steps(project: Project, steps: SeriesSteps) -> None:
    typed = {name: value for name, value in vars(steps).items() if value}
    project.remember("steps", typed or None, undoable=True)


def series_tables(
    project: Project, frame_interval: float | None = None, slice_spacing: float | None = None
) -> tuple[list[Row], list[Row]]:
    """The sizes at each time point of a project's series, and how much they change.

    Parameters
    ----------
    project : Project
        Its stacks are series, and so are single images whose times or depths are known.
    frame_interval, slice_spacing : float, optional
        In seconds, and in the unit of the pixel size. By default those typed in the dock, or else the files'.

    Returns
    -------
    sizes, changes : list of dict
        The rows of `series.csv` and of `series-changes.csv`.

    Examples
    --------
    >>> sizes, [change] = series_tables(Project("cine"))  # doctest: +SKIP
    >>> change["fractional_area_change"]  # doctest: +SKIP
    16.6
    """
    project.images.count_planes()
    found = series_among(measured_planes(project), series_steps(project, frame_interval, slice_spacing))
    if hindrance := next(filter(None, map(time_course.hindrance, found)), None):
        raise AamError(hindrance)
    sizes, changes = (
        [row for series in found for row in rows_of(series)]
        for rows_of in (time_course.time_rows, time_course.change_rows)
    )
    return sizes, changes


def series_around(project: Project, key: Key, progress: Progress = silent) -> list[Series]:
    """Those of the stack that `key` is a plane of, or else of the project's single images."""
    planes = project.images.planes
    keys = [
        one for one in project.keys if one.image == key.image or planes[one.image] == planes[key.image] == 1
    ]
    return series_among(measured_planes(project, keys, progress), series_steps(project))
