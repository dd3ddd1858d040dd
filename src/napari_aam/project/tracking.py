"""Follows objects through the planes of a stack, or through a folder's images."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import as_complex, as_points
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.search.fit import Fit
from napari_aam.io.files import first_few
from napari_aam.io.images.axes import TIME
from napari_aam.project.conforming import conformed
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen, proposal
from napari_aam.project.history import Change
from napari_aam.project.instances import is_same_object, merged, same_objects

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

LOST = 0.5  # of the confidence at the start; a flagged fit below it shows no object at all
LONGEST_GAP = 2  # frames without the object, such as a flash or a dropped frame, that tracking bridges
REACH = 20  # frames on each side of a corrected one over which the correction fades out

Tracks = dict[Key, list[Specimen]]
"""What was found on each frame. A frame that none of the objects reaches has an empty list."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object on one frame: the model's fit, and the person's own shape if the frame has one."""

    fit: Fit
    own: Shape | None = None

    @property
    def shape(self) -> Shape:
        return self.own or self.fit.shape


def track(
    project: Project,
    model: "Model",
    key: Key,
    starts: Sequence[Shape],
    axis: int = 0,
    progress: Progress = silent,
) -> Tracks:
    """Follow each of the shapes on `key` forwards and backwards through its series, until it ends."""
    series = project.images.series(key, axis)
    place, tick = series.index(key), _counter(progress, len(starts) * (len(series) - 1), "Tracking")
    runs = series[place + 1 :], series[:place][::-1]
    tracks: Tracks = {other: [] for other in series if other != key}
    for start in starts:
        seen = _follow(project, model, key, start, runs, tick)
        for other, specimen in _with_corrections(series, seen).items():
            if other != key:
                tracks[other].append(specimen)
    return tracks


def update_neighbours(
    project: Project, model: "Model", key: Key, axis: int = 0, progress: Progress = silent
) -> Tracks:
    """New proposals for the frames around `key`, which agree with the person's corrections on it."""
    series = project.images.series(key, axis)
    place = series.index(key)
    runs = [_up_to_users_work(project, run[:REACH]) for run in (series[place + 1 :], series[:place][::-1])]
    starts = own_shapes(corrected(project[key]), model)
    tick = _counter(progress, len(starts) * sum(map(len, runs)), "Updating the neighbouring frames")
    tracks: Tracks = {}
    for start in starts:
        seen = _follow(project, model, key, start, runs, tick)
        specimens = _with_corrections(series, seen)
        for run in runs:
            is_bounded = bool(run) and run[-1] in seen and seen[run[-1]].own is not None
            for steps, other in enumerate(run):
                if other in seen and project.status(other) == "proposed":
                    share = 1 if is_bounded else 1 - steps / REACH
                    tracks.setdefault(other, []).append(_blended(specimens[other], project[other], share))
    return tracks


def store(project: Project, tracks: Mapping[Key, Sequence[Specimen]], step: Change | None) -> None:
    """Propose what was tracked, beside the other objects of each frame, as part of the undo `step`."""
    entries = {}
    for key, found in tracks.items():
        entry = project[key]
        is_guess = entry.model and not project.all_objects  # an automatic guess at the image's one object
        entries[key] = Entry("proposed", merged(() if is_guess else entry.specimens, found))
    project.propose(entries, step)


def describe(project: Project, tracks: Tracks) -> str:
    """How far the tracking came. The frame that it started from is counted too."""
    without = [key for key, found in tracks.items() if not found and not project[key].is_users_work]
    if not without:
        return f"Tracked through all {len(tracks) + 1} frames."
    names = first_few([project.label(key) for key in without])
    return (
        f"Tracked through {len(tracks) + 1 - len(without)} of {len(tracks) + 1} frames. The object was not "
        f"found on {names}, and is not measured there. If it is there, track again from such a frame."
    )


def corrected(entry: Entry) -> list[Specimen]:
    """The objects that a person drew or moved, as against proposals that they only accepted."""
    return [one for one in entry.specimens if entry.is_users_work and (one.pins or one.confidence is None)]


def mark_as_series(project: Project, key: Key, axis: int, step: Change | None) -> None:
    """Until `step` is undone, correcting a frame of this series updates its neighbours."""
    project.remember("series", project.setting("series", {}) | {_series_name(project, key): axis}, step=step)


def series_axis(project: Project, key: Key) -> int | None:
    """The axis that was tracked or that has times, or None if the images may be unrelated specimens."""
    name, tracked = _series_name(project, key), project.setting("series", {})
    if name == key.image and name not in tracked:
        image = project.images.info(name)
        if (time := image.axis(TIME)) and not image.parts and image.seconds_at(key.plane) is not None:
            return image.axes.index(time)
    return tracked.get(name)


def _series_name(project: Project, key: Key) -> str:
    """A stack's name, or for single images their subfolder's, followed by a slash."""
    return key.image if project.images.planes.get(key.image, 1) > 1 else f"{key.image.rpartition('/')[0]}/"


def _follow(
    project: Project,
    model: "Model",
    key: Key,
    start: Shape,
    runs: Iterable[Sequence[Key]],
    tick: Callable[[], None],
) -> dict[Key, Sighting]:
    """Where one object is seen on `key`, and on each run of frames that leads away from it."""
    read, settings = project.images.read, project.search_settings

    def sighting(key: Key, frame: np.ndarray, fit: Fit, before: Shape) -> Sighting:
        own = own_shapes(project[key].specimens, model) if project[key].is_users_work else []
        same = same_objects([fit.shape, before], own)
        if not same:
            return Sighting(fit)
        shape = own[same[min(same)]]
        return Sighting(model.search(frame, shape, settings=settings), shape)

    def is_lost(fit: Fit, last: Shape, last_frame: np.ndarray) -> bool:
        if fit.needs_review and fit.confidence < LOST * seen[key].fit.confidence:
            return True
        if is_same_object(fit.shape, last):
            return False
        earlier = model.search(last_frame, fit.shape, settings=settings)  # a look-alike was there before
        return not earlier.needs_review and same_objects([earlier.shape], [fit.shape, last]) == {0: 0}

    first_frame = read(key)
    seen = {key: sighting(key, first_frame, model.search(first_frame, start, settings=settings), start)}
    for run in runs:
        last, last_frame, gap = seen[key].shape, first_frame, 0
        for other in takewhile(lambda one: project[one].specimens or not project[one].is_users_work, run):
            tick()
            gap += 1
            with suppress(AamError):  # a frame that cannot be read is a gap
                frame = read(other)
                here = sighting(other, frame, model.track([frame], last, settings=settings)[0], last)
                if here.own or not is_lost(here.fit, last, last_frame):
                    seen[other], last, last_frame, gap = here, here.shape, frame, 0
            if gap > LONGEST_GAP:
                break
    return seen


def _with_corrections(series: Sequence[Key], seen: Mapping[Key, Sighting]) -> dict[Key, Specimen]:
    """Each fit, moved by what the person changed on their own frames, interpolated between those.

    The model's fit differs a little from a person's shape even on the person's own frame. Without
    this, that frame would stand out as a dip or a peak in every measurement over the series.
    """
    specimens = {key: proposal([sighting.fit]).specimens[0] for key, sighting in seen.items()}
    places = {key: place for place, key in enumerate(series) if key in seen}
    keyframes = [key for key in places if seen[key].own]
    for key in places if keyframes else ():
        fit = seen[key].fit.shape
        shares = [
            np.interp(places[key], [places[one] for one in keyframes], np.arange(len(keyframes)) == number)
            for number in range(len(keyframes))
        ]
        moves = [
            share * _correction(seen[one], fit) for share, one in zip(shares, keyframes, strict=True) if share
        ]
        specimens[key] = replace(specimens[key], shape=fit.with_points(fit.points + sum(moves)))
    return specimens


def _correction(keyframe: Sighting, onto: Shape) -> np.ndarray:
    """(n, 2): from the model's points to the person's, turned and scaled as the object is in `onto`."""
    before, after = (as_complex(one.points - one.points.mean(axis=0)) for one in (keyframe.fit.shape, onto))
    moves = as_complex(np.nan_to_num(keyframe.shape.points - keyframe.fit.shape.points))
    return as_points(moves * np.vdot(before, after) / np.vdot(before, before))


def _blended(new: Specimen, old: Entry, share: float) -> Specimen:
    """`share` of the way from the frame's earlier proposal to the new one, so that no step is left."""
    place = same_objects([new.shape], old.shapes).get(0)
    if place is None or old.specimens[place].needs_review:
        return new
    before = old.shapes[place].points
    if before.shape != new.shape.points.shape:
        return new
    points = new.shape.points + (1 - share) * np.nan_to_num(before - new.shape.points)
    return replace(new, shape=new.shape.with_points(points))


def own_shapes(specimens: Iterable[Specimen], model: "Model") -> list[Shape]:
    """With the model's points. A drawing that does not have all its parts yet is left out."""
    shapes = []
    for specimen in specimens:
        with suppress(AamError):
            shapes.append(conformed([specimen], model.mean_shape)[0].shape)
    return shapes


def _up_to_users_work(project: Project, run: Sequence[Key]) -> Sequence[Key]:
    """The proposed frames at the start of `run`, and the person's own frame if one follows them."""
    count = len(list(takewhile(lambda key: project.status(key) == "proposed", run)))
    return run[: count + bool(0 < count < len(run) and project[run[count]].is_users_work)]


def _counter(progress: Progress, total: int, activity: str) -> Callable[[], None]:
    counts = iter(range(total))
    return lambda: progress(next(counts), total, activity)
