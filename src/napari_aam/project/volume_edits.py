"""What a stroke of the brush, a drag or a click does to the objects of a volume."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_aam.engine.volume.slice_filling import filled, sparse_axis
from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import (
    VolumeShape,
    crop_at,
    cropped,
    painted,
    separate_objects,
    trimmed,
)
from napari_aam.engine.volume.voxels import Window, window_size, window_start
from napari_aam.project.entry import VolumeSpecimen

_SAME_OBJECT = 0.5  # of the smaller one's voxels; two objects that share more are one

Specimens = tuple[VolumeSpecimen, ...]


def shows_objects(specimens: Sequence[VolumeSpecimen], all_objects: bool) -> bool:
    """Whether a label's number stands for an object, and not for a part of one."""
    return all_objects and all(len(one.shape.label_values) < 2 for one in specimens)


def brushed(specimens: Specimens, now: LabelCrop, by_object: bool, active: int) -> Specimens:
    """The objects once their labels look like `now` within its window. New paint goes to the `active` one.

    With `by_object` it goes to the object of its number, which may be a new one.
    """
    before = np.zeros(now.values.shape, now.values.dtype)
    for number, one in reversed(list(enumerate(specimens, 1))):
        if one.shape.crop:
            own = within(one.shape.crop, now.window)
            before[own > 0] = number if by_object else own[own > 0]
    if not (changed := before != now.values).any():
        return specimens
    numbers = np.unique(now.values[changed]).tolist() if by_object else [active + 1]
    edited = []
    for number in sorted({*range(1, len(specimens) + 1), *numbers} - {0}):
        one = specimens[number - 1] if number <= len(specimens) else VolumeSpecimen(VolumeShape())
        paint = (now.values == number) * _label_of(one) if by_object else now.values * (number == active + 1)
        edited.append(_repainted(one, now, changed, paint))
    return tuple(one for one in edited if not one.shape.is_empty)


def moved(
    specimen: VolumeSpecimen, labels_before: Callable[[], LabelCrop], after: LabelCrop
) -> LabelCrop | None:
    """Its labels, changed only where the model's have, so that a drag keeps the brush work elsewhere."""
    if not specimen.drawn or specimen.shape.crop is None:
        return trimmed(after)
    before = labels_before()
    window = _joined(before.window, after.window, specimen.shape.crop.window)
    old, new, own = (within(crop, window) for crop in (before, after, specimen.shape.crop))
    return trimmed(LabelCrop(np.where(old == new, own, new), window, after.size))


def with_landmark(specimen: VolumeSpecimen, index: int, place: np.ndarray) -> VolumeSpecimen:
    """With one landmark at (x, y, z), or missing if that is NaN. The others stay."""
    points = specimen.shape.landmarks.copy()
    points[index] = place
    pins = {*specimen.pins, index} - ({index} if np.isnan(place).any() else set())
    return replace(specimen, shape=replace(specimen.shape, landmarks=points), pins=tuple(sorted(pins)))


def has_gaps(specimens: Sequence[VolumeSpecimen]) -> bool:
    """Whether an object is painted on every few slices only."""
    return any(one.drawn and one.shape.crop and sparse_axis(one.shape.crop) is not None for one in specimens)


def with_gaps_filled(specimens: Specimens, axis: int, spacing: np.ndarray) -> Specimens:
    """Along the axis on which an object was painted sparsely, or else along `axis`."""

    def fill(one: VolumeSpecimen) -> VolumeSpecimen:
        if (crop := one.shape.crop) is None or not one.drawn:
            return one
        along = sparse_axis(crop)
        whole = filled(crop, axis if along is None else along, spacing)
        return one if np.array_equal(whole.values, crop.values) else _with_crop(one, whole)

    return tuple(map(fill, specimens))


def regrouped(specimens: Specimens, separate: bool) -> Specimens:
    """One object for each label's piece, or one object that has the others' numbers as its labels."""
    crops = [one.shape.crop for one in specimens if one.shape.crop]
    if not crops or separate == (len(specimens) > 1) or specimens[0].shape.present.any():
        return specimens
    if not separate:
        labels = painted([one.shape for one in specimens], crops[0].size, shows_objects(specimens, True))
        return (VolumeSpecimen(VolumeShape(cropped(labels)), drawn=True),)
    shape, crop = specimens[0].shape, crops[0]
    if sparse_axis(crop) is None:
        return tuple(VolumeSpecimen(one, drawn=True) for one in separate_objects(shape))
    own = (trimmed(replace(crop, values=crop.values == label)) for label in shape.label_values)
    return tuple(VolumeSpecimen(VolumeShape(one), drawn=True) for one in own)


def object_number_at(specimens: Specimens, voxel: np.ndarray) -> int | None:
    """The place, from 0, of the first object whose labels hold this (slice, row, column)."""
    window = tuple(slice(at, at + 1) for at in np.rint(voxel).astype(int).tolist())
    return next(
        (at for at, one in enumerate(specimens) if one.shape.crop and within(one.shape.crop, window).any()),
        None,
    )


def elsewhere(found: Sequence[Any], known: Sequence[Any]) -> Specimens:
    """Those of the `found` objects that none of the `known` ones stands for."""
    return tuple(one for one in found if not any(_are_one(one.shape, other.shape) for other in known))


def within(crop: LabelCrop, window: Window) -> np.ndarray:
    """A copy of the labels in another window of the same volume."""
    low, high = window_start(window), window_start(window) + window_size(window)
    corner = crop.corner
    first, last = np.maximum(low, corner), np.minimum(high, corner + crop.values.shape)
    values = np.zeros(high - low, np.uint16)
    if (first < last).all():
        values[*map(slice, first - low, last - low)] = crop.values[*map(slice, first - corner, last - corner)]
    return values


def _repainted(
    one: VolumeSpecimen, stroke: LabelCrop, changed: np.ndarray, paint: np.ndarray
) -> VolumeSpecimen:
    crop = one.shape.crop or crop_at(np.zeros((1, 1, 1), np.uint8), stroke.corner, stroke.size)
    if np.array_equal(within(crop, stroke.window)[changed], paint[changed]):
        return one
    window = _joined(crop.window, stroke.window)
    values, offset = within(crop, window), stroke.corner - window_start(window)
    values[*map(slice, offset, offset + changed.shape)][changed] = paint[changed]
    return _with_crop(one, LabelCrop(values, window, crop.size))


def _with_crop(one: VolumeSpecimen, crop: LabelCrop) -> VolumeSpecimen:
    return replace(one, shape=replace(one.shape, crop=trimmed(crop)), drawn=True)


def _are_one(one: VolumeShape, other: VolumeShape) -> bool:
    if one.crop and other.crop:
        sides = zip(one.crop.window, other.crop.window, strict=True)
        if any(a.stop <= b.start or b.stop <= a.start for a, b in sides):  # most pairs, among many objects
            return False
        shared = np.count_nonzero(within(other.crop, one.crop.window)[one.crop.values > 0])
        smaller = min(np.count_nonzero(crop.values) for crop in (one.crop, other.crop))
        return bool(shared > _SAME_OBJECT * smaller)
    if not (one.present.any() and other.present.any()):
        return False
    first, second = (shape.landmarks[shape.present] for shape in (one, other))
    reach = np.linalg.norm(np.ptp(first, axis=0)) / 4
    return bool(np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) < reach)


def _label_of(one: VolumeSpecimen) -> int:
    return next(iter(one.shape.label_values), 1)


def _joined(*windows: Window) -> Window:
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*windows, strict=True)
    )
