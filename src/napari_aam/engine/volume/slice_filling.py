"""Fills the slices between those that were painted, by blending their signed distances."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy  # loads ndimage, which is slow to import, only on use

from napari_aam.engine.volume.volume_fit import LabelCrop


def sparse_axis(crop: LabelCrop) -> int | None:
    """The axis along which the labels were painted on single slices with gaps between them, if any."""

    def lone_slices(axis: int) -> int:
        is_painted = np.pad(_painted_slices(crop.values, axis), 1)
        is_lone = is_painted[1:-1] & ~is_painted[:-2] & ~is_painted[2:]
        return int(is_lone.sum()) * (2 * is_lone.sum() >= is_painted.sum() > 1)

    axis = max(range(3), key=lone_slices)
    return axis if lone_slices(axis) else None


def filled(crop: LabelCrop, axis: int, spacing: np.ndarray, empty: Collection[int] = ()) -> LabelCrop:
    """With each run of blank slices filled from the painted ones at its ends, which stay as they are.

    A run that holds one of the volume's `empty` slices stays blank.
    """
    values = crop.values.copy()
    slices, steps, first = np.moveaxis(values, axis, 0), np.delete(spacing, axis), crop.window[axis].start
    for start, end in pairwise(np.flatnonzero(_painted_slices(values, axis)).tolist()):
        if end - start > 1 and not any(start < at - first < end for at in empty):
            slices[start + 1 : end] = _between(slices[start], slices[end], end - start, steps)
    return replace(crop, values=values)


def _painted_slices(values: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(np.moveaxis(values, axis, 0).any(axis=(1, 2)))


def _between(first: np.ndarray, last: np.ndarray, gap: int, steps: np.ndarray) -> list[np.ndarray]:
    """The outline of all labels together is blended first, so that touching labels leave no hole."""
    ends = [np.pad(first, 1), np.pad(last, 1)]
    labels = np.setdiff1d(ends, [0])
    # A single piece is shifted from one centre to the other, since blending it in place would thin it.
    is_one_piece = all(scipy.ndimage.label(end > 0)[1] == 1 for end in ends)
    travel = np.subtract(*(scipy.ndimage.center_of_mass(end > 0) for end in ends[::-1])) * is_one_piece
    distances = [_distances(ends[0] > 0, ends[1] > 0, steps)]
    distances += [_distances(ends[0] == label, ends[1] == label, steps) for label in labels]

    def blend(pair: tuple[np.ndarray, np.ndarray], share: float) -> np.ndarray:
        before = scipy.ndimage.shift(pair[0], share * travel, order=1, mode="nearest")
        after = scipy.ndimage.shift(pair[1], (share - 1) * travel, order=1, mode="nearest")
        return ((1 - share) * before + share * after)[1:-1, 1:-1]

    slices = []
    for share in np.arange(1, gap) / gap:
        whole, *parts = (blend(pair, share) for pair in distances)
        slices.append(labels[np.argmin(parts, axis=0)] * (whole < 0))
    return slices


def _distances(first: np.ndarray, last: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Negative inside. A label that one slice lacks shrinks to nothing halfway there."""

    def signed(mask: np.ndarray) -> np.ndarray:
        return scipy.ndimage.distance_transform_edt(~mask, steps) - scipy.ndimage.distance_transform_edt(
            mask, steps
        )

    if first.any() and last.any():
        return signed(first), signed(last)
    known = signed(first | last)
    vanished = known - 2 * known.min()
    return (known, vanished) if first.any() else (vanished, known)
