"""A project's sizes and measurements as they are now, without reading any pixels."""

from collections.abc import Sequence

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.measure.series import MeasuredPlane, Series, SeriesSteps, series_among
from napari_aam.measure.sizes import measure
from napari_aam.project.document import Project
from napari_aam.project.entry import Key


def measured_planes(
    project: Project, keys: Sequence[Key] | None = None, progress: Progress = silent
) -> list[MeasuredPlane]:
    """The table's rows, less the intensities and the pose, for each plane that has a result.

    Unfinished drawings and unreadable images are left out.
    """
    keys = [key for key in (project.keys if keys is None else keys) if project.status(key) != "empty"]
    places = {name: place for place, name in enumerate(project.images.planes)}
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


def series_steps(project: Project) -> SeriesSteps:
    return SeriesSteps(**project.setting("steps", {}))


def set_series_steps(project: Project, steps: SeriesSteps) -> None:
    typed = {name: value for name, value in vars(steps).items() if value}
    project.remember("steps", typed or None, undoable=True)


def series_around(project: Project, key: Key, progress: Progress = silent) -> list[Series]:
    """Those of the stack that `key` is a plane of, or else of the project's single images."""
    planes = project.images.planes
    keys = [
        one for one in project.keys if one.image == key.image or planes[one.image] == planes[key.image] == 1
    ]
    return series_among(measured_planes(project, keys, progress), series_steps(project))
