"""Label volumes as files: on their image's grid, and marked with whose work they are."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import Origin, least_trusted
from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import (
    VolumeShape,
    crop_at,
    cropped,
    painted,
    trimmed,
)
from napari_aam.engine.volume.voxels import Volume, canonical, grid_affine, window_corners
from napari_aam.io.files import about
from napari_aam.io.images.image import Image
from napari_aam.io.images.lazy_voxels import voxels_of
from napari_aam.io.images.reading import open_file
from napari_aam.io.images.volume_images import grid_of
from napari_aam.io.images.volumes import label_bytes, slice_axis, time_points
from napari_aam.io.provenance.labels import MaskOrigins, mark_objects, mark_parts
from napari_aam.io.provenance.marks import Mark

_SAME_GRID = 0.1  # voxels by which two headers may differ over a whole volume, since they round


def encode_labels(
    times: Sequence[Sequence[VolumeShape]], image: Image, by_object: bool
) -> tuple[bytes, list[Mark]]:
    """The content and marks of one file with each time point's objects."""
    grid, marking = grid_of(image), mark_objects if by_object else mark_parts
    volumes = [painted(shapes, grid.size, by_object) for shapes in times]
    marks = [
        mark
        for shapes, labels in zip(times, volumes, strict=True)
        if labels.any() and any(shape.origin != Origin() for shape in shapes)
        for mark in marking(_upright(labels, grid), [shape.origin for shape in shapes])
    ]
    labels = np.stack(volumes) if len(volumes) > 1 else volumes[0]
    return label_bytes(labels, image, "\n".join(map(str, marks))), marks


def read_labels(
    file: Path, image: Image, check: Callable[[Origin, int], Origin]
) -> Iterator[tuple[int, list[VolumeShape]]]:
    """Each time point that has labels, with one shape, or one for each label if they were written so.

    `check` takes an origin and its time point, and gives the origin that counts.
    """
    mask, known = open_file(file), MaskOrigins(file)
    with about(file):
        if mask.channels > 1:
            raise AamError("it has several channels or layers. Export the segments as one label map.")
        if (count := time_points(mask)) != time_points(image):
            raise AamError(f"it has {count} time points, but {image.name} has {time_points(image)}.")
        grid, to_image = grid_of(image), _to_image(mask, image)
        for time in range(count):
            if crop := _moved(cropped(np.asarray(voxels_of(mask, time))), to_image, grid):
                found = {label: check(one, time) for one, label in known.split(_upright(crop.whole(), grid))}
                yield time, _shapes(crop, found)


def _shapes(crop: LabelCrop, origins: dict[int | None, Origin]) -> list[VolumeShape]:
    """Labels that were marked one by one are objects, so the others, which someone changed, are too."""
    if None in origins or not origins:
        return [VolumeShape(crop, origin=least_trusted(origins.values() or [Origin()]))]
    return [
        VolumeShape(
            trimmed(LabelCrop(crop.values == label, crop.window, crop.size)),
            origin=origins.get(label, Origin()),
        )
        for label in VolumeShape(crop).label_values
    ]


def _upright(labels: np.ndarray, grid: Volume) -> np.ndarray:
    """Marks are made on this view, so that they hold when a program stores the axes in another order."""
    view = canonical(Volume(labels, grid.affine))
    return view.data[view.whole]


def _to_image(mask: Image, image: Image) -> np.ndarray:
    """The 4 x 4 matrix of whole numbers from a mask's voxels to its image's. It may be a turned crop."""
    grid, size = grid_of(image), (slice_axis(mask).length, *mask.known_size)
    if mask.affine is None or image.affine is None:
        if size != grid.size:
            raise AamError(f"it has {size} voxels, but {image.name} has {grid.size}. Export it at that size.")
        return np.eye(4, dtype=int)
    own = grid_of(mask)
    matrix, corners = np.rint(grid.inverse @ own.affine), window_corners(own.whole)
    drift = grid.to_voxels(own.to_world(corners)) - (corners @ matrix[:3, :3].T + matrix[:3, 3])
    is_turn = np.array_equal(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3))
    is_shifted = size == grid.size and not grid.holds(own.to_world(corners)).all()
    if not is_turn or is_shifted or np.abs(drift).max() > _SAME_GRID:
        raise AamError(
            f"its header puts its voxels elsewhere than those of {image.name}. "
            "Export it with that image's geometry."
        )
    return matrix.astype(int)


def _moved(crop: LabelCrop | None, matrix: np.ndarray, grid: Volume) -> LabelCrop | None:
    if crop is None:
        return None
    matrix = matrix @ grid_affine(crop.corner, 1).astype(int)
    turn = matrix[:3, :3]
    flipped = tuple(np.flatnonzero(turn.sum(axis=1) < 0).tolist())
    values = np.flip(crop.values.transpose(np.abs(turn).argmax(axis=1)), flipped)
    corner = matrix[:3, 3] + np.minimum(turn @ np.subtract(crop.values.shape, 1), 0)
    if (corner < 0).any() or (corner + values.shape > grid.size).any():
        raise AamError("its labels reach outside its image. Check both files' affines.")
    return crop_at(np.ascontiguousarray(values), corner, grid.size)
