"""When and where DICOM frames were taken, and the time and slice axes that they make up."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pydicom

from napari_aam.io.files import grouped
from napari_aam.io.images.axes import SLICE, TIME, Axis
from napari_aam.io.images.headers import affine_rows
from napari_aam.io.images.image import Image
from napari_aam.io.images.units import positive

_EVEN_STEPS = 0.02  # share by which the steps along an axis may differ: headers round their numbers


@dataclass(frozen=True, eq=False)
class FramePlace:
    """`origin` is the first pixel's centre in LPS mm, and `directions` go down and across from it."""

    instance: int
    time_point: int
    seconds: float | None
    origin: np.ndarray | None
    directions: np.ndarray | None
    thickness: float | None

    @property
    def normal(self) -> np.ndarray:
        return np.zeros(3) if self.directions is None else np.cross(self.directions[1], self.directions[0])

    @property
    def depth(self) -> float:
        return 0.0 if self.origin is None else round(float(self.normal @ self.origin), 2)


def sequence_of_frame(header: pydicom.Dataset, frame: int, name: str) -> list[pydicom.Dataset]:
    """The items of a sequence. An enhanced multi-frame file keeps it for each frame, or once for all."""
    for groups, at in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        items = header.get(groups) or []
        if at < len(items) and items[at].get(name):
            return list(items[at].get(name))
    return list(header.get(name) or ())


def of_frame(header: pydicom.Dataset, frame: int, sequence: str) -> pydicom.Dataset:
    """Where an enhanced multi-frame file keeps a group of tags; in other files, the header itself."""
    return next(iter(sequence_of_frame(header, frame, sequence)), header)


def frame_places(header: pydicom.Dataset) -> list[FramePlace]:
    count, places = int(header.get("NumberOfFrames") or 1), []
    intervals = np.broadcast_to(float(header.get("FrameTime") or np.nan), count)  # in ms
    if np.shape(header.get("FrameTimeVector")) == (count,):
        intervals = np.array(header.FrameTimeVector, float)
    elapsed = np.cumsum(intervals) - intervals[0]
    for frame in range(count):
        origin = _vector(of_frame(header, frame, "PlanePositionSequence").get("ImagePositionPatient"), 3)
        cosines = _vector(
            of_frame(header, frame, "PlaneOrientationSequence").get("ImageOrientationPatient"), 6
        )
        trigger = of_frame(header, frame, "CardiacSynchronizationSequence").get(
            "NominalCardiacTriggerDelayTime"
        )
        known = (elapsed[frame] if count > 1 else None, trigger, header.get("TriggerTime"))
        milliseconds = next((float(one) for one in known if one not in (None, "") and np.isfinite(one)), None)
        time_point = of_frame(header, frame, "FrameContentSequence").get("TemporalPositionIndex")
        measures = of_frame(header, frame, "PixelMeasuresSequence")
        is_placed = origin is not None and cosines is not None
        places.append(
            FramePlace(
                int(header.get("InstanceNumber") or 0),
                int(time_point or header.get("TemporalPositionIdentifier") or 0),
                None if milliseconds is None else milliseconds / 1000,
                origin if is_placed else None,
                cosines.reshape(2, 3)[::-1] if is_placed and cosines is not None else None,
                positive(measures.get("SpacingBetweenSlices")) or positive(measures.get("SliceThickness")),
            )
        )
    return places


def arranged(image: Image, places: list[FramePlace], sort: bool) -> tuple[Image, np.ndarray]:
    """The image with its axes and affine, and the number of the frame at each index along the axes.

    Unless `sort`, planes keep the order of the frames, as every DICOM viewer numbers them.
    """
    grid, is_slice_by_slice = _grid(places), False
    if grid is not None and not sort:
        grid = grid[:, ::-1] if grid[0, 0] > grid[0, -1] else grid
        is_slice_by_slice = not _counts_up(grid)
        grid = grid if _counts_up(grid.T if is_slice_by_slice else grid) else None
    if grid is None or (
        grid.shape[1] == 1 and len({(one.seconds, one.time_point) for one in places}) < min(2, len(grid))
    ):
        return _as_frames(image, places, sort)
    times = [places[at].seconds for at in grid[:, 0]]
    seconds = tuple(one for one in times if one is not None) if None not in times else ()
    seconds = seconds if len(set(seconds)) == len(seconds) else ()
    image, slice_step = _with_affine(replace(image, seconds=seconds), [places[at] for at in grid[0]])
    axes = [
        Axis(TIME, len(grid), _even_step(seconds), "s", is_slice_by_slice),
        Axis(SLICE, grid.shape[1], slice_step, "mm"),
    ]
    axes, grid = (axes[::-1], grid.T) if is_slice_by_slice else (axes, grid)
    return replace(image, axes=tuple(axis for axis in axes if axis.length > 1)), grid.squeeze()


def _as_frames(image: Image, places: list[FramePlace], sort: bool) -> tuple[Image, np.ndarray]:
    """One run of planes, for frames that make up no grid of times and slices."""
    order = sorted(range(len(places)), key=lambda at: (places[at].depth, places[at].instance) if sort else ())
    is_placed = any(one.origin is not None for one in places)
    note = "Its frames are no complete, ordered set of slices. Are some files missing?" if is_placed else ""
    step = None if is_placed else places[0].thickness
    return replace(image, axes=(Axis("frame", len(places), step, "mm"),), geometry_note=note), np.array(order)


def _counts_up(numbers: np.ndarray) -> bool:
    return bool((numbers.ravel() == np.arange(numbers.size)).all())


def _grid(places: list[FramePlace]) -> np.ndarray | None:
    """Frame numbers as (times, slices), or None if the slices differ in their number of frames."""
    by_depth = grouped(range(len(places)), lambda at: places[at].depth)
    if len({len(frames) for frames in by_depth.values()}) > 1:
        return None

    def moment(at: int) -> tuple[float, ...]:
        return places[at].time_point, places[at].seconds or 0, places[at].instance

    grid = np.transpose([sorted(by_depth[depth], key=moment) for depth in sorted(by_depth)])
    # Scanners count in either direction; slice 0 is the end that has the first instance.
    return grid[:, ::-1] if places[grid[0, 0]].instance > places[grid[0, -1]].instance else grid


def _with_affine(image: Image, slices: list[FramePlace]) -> tuple[Image, float | None]:
    """Also returns the distance between the slices, if it is even."""
    first, last = slices[0], slices[-1]
    if image.spacing is None or any(one.origin is None for one in slices):
        return image, None
    assert first.origin is not None and last.origin is not None and first.directions is not None  # noqa: PT018
    image = replace(image, depths=tuple(float(first.normal @ np.asarray(one.origin)) for one in slices))
    step = _even_step(image.depths)
    if not all(np.allclose(one.normal, first.normal, atol=0.01) for one in slices):
        return replace(image, geometry_note="Its slices are not parallel."), None
    if len(slices) > 1 and step is None:
        return replace(image, geometry_note="Its slices are unevenly spaced. Are some files missing?"), None
    across_slices = (
        (last.origin - first.origin) / (len(slices) - 1) if step else first.normal * (first.thickness or 1)
    )
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [across_slices, *(first.directions.T * np.array(image.spacing)).T, first.origin]
    )
    return replace(image, affine=affine_rows(affine)), step


def _even_step(coordinates: tuple[float, ...]) -> float | None:
    steps = np.diff(coordinates)
    is_even = len(steps) and np.ptp(steps) <= _EVEN_STEPS * abs(steps.mean()) + 1e-3
    return positive(abs(steps.mean())) if is_even else None


def _vector(value: Any, length: int) -> np.ndarray | None:
    return np.array(value, float) if np.shape(value) == (length,) else None
