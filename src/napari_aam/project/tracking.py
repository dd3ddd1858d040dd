"""Follows objects through the planes of a stack, or through a folder's images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.fit import Fit
from napari_aam.project.document import Project
from napari_aam.project.entry import Key

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


def track(
    project: Project,
    model: "Model",
    key: Key,
    starts: Sequence[Shape],
    axis: int = 0,
    progress: Progress = silent,
) -> dict[Key, list[Fit]]:
    """Follow each of the shapes on `key` forwards and backwards through its series."""
    series = project.images.series(key, axis)
    place = series.index(key)
    fits: dict[Key, list[Fit]] = {other: [] for other in series if other != key}
    finished, total = 0, len(starts) * len(fits)

    def report(done: int, _: int, activity: str) -> None:
        progress(finished + done, total, activity)

    for start in starts:
        for run in (series[place + 1 :], series[:place][::-1]):
            frames = map(project.images.read, run)
            found = model.track(frames, start, settings=project.search_settings, progress=report)
            for other, fit in zip(run, found, strict=True):
                fits[other].append(fit)
            finished += len(run)
    return fits
