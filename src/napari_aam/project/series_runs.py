"""Tracks through every series of a project, unattended."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.project import tracking
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, proposal

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def track_all(
    project: Project, model: "Model", all_objects: bool = False, progress: Progress = silent
) -> Iterator[str]:
    """Propose shapes on each series in turn, yielding a sentence about each. Time goes before slices."""
    project.images.count_planes(progress)
    done: set[Key] = set()
    for first in project.keys:
        if first in done:
            continue
        try:
            axis = tracking.series_axis(project, first) or 0
            series = project.images.series(first, axis)
        except AamError as error:
            yield str(error)
            continue
        done.update(series)
        name = project.label(first) if series[-1].image == first.image else first.image.rpartition("/")[0]
        name = name or project.images.title
        if start := _start(project, model, series, all_objects, progress):
            tracks = tracking.track(project, model, *start, axis, progress)
            tracking.store(project, tracks, None)
            tracking.mark_as_series(project, first, axis, None)
            yield f"{name}: {tracking.describe(project, tracks)}"
        else:
            yield f"{name}: no frame shows the object clearly. Outline it on one frame, and accept that."


def _start(
    project: Project, model: "Model", series: Sequence[Key], every: bool, progress: Progress
) -> tuple[Key, list[Shape]] | None:
    """The first accepted frame with its shapes, or else the first on which the search is confident."""
    for key in series:
        if project.status(key) == "accepted" and (own := tracking.own_shapes(project[key].specimens, model)):
            return key, own
    settings = project.search_settings
    for done, key in enumerate(series):
        progress(done, len(series), "Looking for a frame to start from")
        try:
            frame = project.images.read(key)
        except AamError:
            continue
        found = (
            model.search_all(frame, settings=settings) if every else [model.search(frame, settings=settings)]
        )
        if fits := [fit for fit in found if not fit.needs_review]:
            tracking.store(project, {key: proposal(fits).specimens}, None)
            return key, [fit.shape for fit in fits]
    return None
