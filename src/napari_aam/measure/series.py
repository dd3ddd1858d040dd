"""Puts measured planes in order of time and depth: the planes of a stack, or the files of a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.files import grouped, numbered
from napari_aam.io.images.axes import SLICE, TIME
from napari_aam.io.images.image import Image
from napari_aam.io.images.units import positive
from napari_aam.measure.sizes import Row

_UNEVEN = 0.02  # of the step between slices: headers round their positions by less
_FEWEST_FILES_DEEP = 3  # slices: any two unrelated files are evenly spaced


@dataclass(frozen=True)
class SeriesSteps:
    """What the user typed, in place of the headers: seconds, and a distance in the unit of the pixel size."""

    frame_interval: float | None = None
    slice_spacing: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and positive(value) != value:
                raise AamError(f"The {name.replace('_', ' ')} must be a number above 0, not {value!r}.")


@dataclass(frozen=True, eq=False)
class MeasuredPlane:
    """A plane's rows of the table, one for each object. `place` is its file's among the folder's, from 0."""

    name: str
    image: Image
    plane: int
    rows: Sequence[Row]
    place: int = 0


@dataclass(frozen=True, eq=False)
class Series:
    """`planes` are by (time point, slice), from 0. `seconds` and `depths` hold those that are known."""

    name: str
    planes: dict[tuple[int, int], MeasuredPlane]
    seconds: dict[int, float] = field(default_factory=dict)
    depths: dict[int, float] = field(default_factory=dict)

    @cached_property
    def time_points(self) -> list[int]:
        return sorted({time for time, _ in self.planes})

    @cached_property
    def slices(self) -> list[int]:
        """From the first to the last in which the object is seen at any time."""
        seen = [depth for (_, depth), plane in self.planes.items() if plane.rows]
        first, last = min(seen, default=0), max(seen, default=-1)
        return sorted({depth for _, depth in self.planes if first <= depth <= last})


def may_be_in_series(image: Image, steps: SeriesSteps) -> bool:
    """False for a lone image, such as a photograph, so that a large batch of them costs nothing here."""
    return image.planes > 1 or steps != SeriesSteps() or bool(image.seconds or image.depths)


def series_among(planes: Iterable[MeasuredPlane], steps: SeriesSteps) -> list[Series]:
    """Each stack is a series, and so are single files that headers or `steps` put in order."""
    planes = list(planes)
    found = [
        _of_stack(group, steps)
        for group in grouped((one for one in planes if one.image.planes > 1), _stack_key).values()
    ]
    for group in grouped((one for one in planes if one.image.planes == 1), _folder_key).values():
        found += _of_files(group, steps)
    taken: set[str] = set()
    named = []
    for series in found:
        if series.slices and (len(series.time_points) > 1 or (len(series.slices) > 1 and series.depths)):
            taken.add(name := next(name for name in numbered(series.name) if name not in taken))
            named.append(Series(name, series.planes, series.seconds, series.depths))
    return named


def even_step(places: Sequence[float]) -> float | None:
    """The step between two or more places, if it is the same throughout."""
    gaps = np.abs(np.diff(places))
    is_even = len(gaps) and gaps.min() > 0 and np.ptp(gaps) <= _UNEVEN * gaps.mean()
    return float(gaps.mean()) if is_even else None


def _stack_key(one: MeasuredPlane) -> tuple:
    """A file may hold several stacks: as separate parts, or along further axes such as stage positions."""
    part = sum(end <= one.plane for end in accumulate(part.planes for part in one.image.parts))
    indices = one.image.indices_of(one.plane)
    others = [index for axis, index in indices.items() if axis not in (TIME, SLICE)]
    return one.name, part, *(others if len(indices) > 1 else ())


def _folder_key(one: MeasuredPlane) -> tuple:
    return one.image.path.parent, one.image.spacing, one.image.unit


def _of_stack(planes: list[MeasuredPlane], steps: SeriesSteps) -> Series:
    """A stack of one axis runs in time or depth as the user typed, since files often mislabel it."""
    series = Series(planes[0].name, {})
    for one in planes:
        indices = one.image.indices_of(one.plane)
        time, depth = indices.get(TIME, 0), indices.get(SLICE, 0)
        if len(indices) == 1 and bool(steps.frame_interval) != bool(steps.slice_spacing):
            [index] = indices.values()
            time, depth = (index, 0) if steps.frame_interval else (0, index)
        series.planes[time, depth] = one
        seconds = time * steps.frame_interval if steps.frame_interval else one.image.seconds_at(one.plane)
        position = depth * steps.slice_spacing if steps.slice_spacing else one.image.depth_at(one.plane)
        series.seconds.update({} if seconds is None else {time: seconds})
        series.depths.update({} if position is None else {depth: position})
    return series


def _of_files(planes: list[MeasuredPlane], steps: SeriesSteps) -> Iterator[Series]:
    name = planes[0].image.path.parent.name or planes[0].name
    by_depth = grouped(planes, lambda one: None if (at := one.image.depth_at(0)) is None else round(at, 3))
    has_times = all(one.image.seconds_at(0) is not None for one in planes)
    if has_times and None not in by_depth and len(planes) > len(by_depth) > 1:
        yield from _by_headers(name, by_depth, steps)
    elif steps.frame_interval:
        seconds = {one.place: one.place * steps.frame_interval for one in planes}
        yield Series(name, {(one.place, 0): one for one in planes}, seconds)
    elif steps.slice_spacing:
        depths = {one.place: one.place * steps.slice_spacing for one in planes}
        yield Series(name, {(0, one.place): one for one in planes}, depths=depths)
    elif has_times or (None not in by_depth and len(planes) == len(by_depth)):
        yield from _by_headers(name, by_depth, steps)


def _by_headers(name: str, by_depth: dict, steps: SeriesSteps) -> Iterator[Series]:
    """Evenly spaced slices make one series. Otherwise each depth has its own."""
    depths = sorted(by_depth, key=lambda depth: depth or 0)
    is_volume = None not in depths and len(depths) >= _FEWEST_FILES_DEEP and even_step(depths)
    for together in [depths] if is_volume else [[depth] for depth in depths]:
        runs = [sorted(by_depth[depth], key=_seconds) for depth in together]
        times = np.array([_seconds(one) for one in max(runs, key=len)])
        # Each slice of a heart is taken over other beats, so its times differ a little from the others'.
        planes = {
            (rank if len(run) == len(times) else int(np.abs(times - _seconds(one)).argmin()), at): one
            for at, run in enumerate(runs)
            for rank, one in enumerate(run)
        }
        if len(planes) < sum(map(len, runs)) or len(set(times)) < len(times):
            continue  # two files claim one place
        title = name if len(together) == len(depths) else f"{name} at {together[0]}"
        typed = steps.slice_spacing
        places = {at: at * typed if typed else depth for at, depth in enumerate(together) if is_volume}
        yield Series(title, planes, dict(enumerate(times.tolist())) if len(times) > 1 else {}, places)


def _seconds(one: MeasuredPlane) -> float:
    return one.image.seconds_at(0) or 0.0
