"""What the table says about one object in a volume."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy  # loads ndimage, which is slow to import, only on use

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.pose import centroid_size
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.engine.volume.voxels import Volume, cut_off_by
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import grid_of, over_time, unit_of
from napari_aam.measure.measurements import measured
from napari_aam.measure.sizes import Row, mean_intensities
from napari_aam.measure.study import Observation, specimen_id

_SMOOTHING = 1.2  # voxels: enough to see a surface's direction through the steps of the voxels
_MARGIN = 4  # voxels around the object, within which that smoothing fades


def measure_volume(
    shape: VolumeShape, volume: Volume | None, image: Image, template: Template | None = None
) -> Row:
    """The place is in voxels, and sizes are in the image's unit. Without `volume` there are no intensities.

    `template` has the measurements to take, unless the shape has its own.
    A size that the end of the volume cuts short would be wrong, and is left empty.
    """
    grid, (unit, factor) = grid_of(image), unit_of(image)
    if shape.crop and shape.crop.size != grid.size:
        raise AamError(f"its labels were made on {shape.crop.size} voxels, but it has {grid.size}.")
    row: Row = {"unit": unit}
    if shape.crop:
        centre = shape.crop.corner + scipy.ndimage.center_of_mass(shape.crop.values > 0)
    else:
        centre = grid.to_voxels(np.nanmean(shape.landmarks, axis=0))
    row |= dict(zip(("centre_slice", "centre_row", "centre_column"), centre.tolist(), strict=True))
    outside, cut = cut_off_by(grid, shape.landmarks), shape.crop.cut_labels() if shape.crop else set()
    row["cut_by_border"] = bool(cut or outside.any())
    if len(shape.landmarks):
        missing = int(np.count_nonzero(~shape.present))
        row["centroid_size"] = None if missing or outside.any() else centroid_size(shape.landmarks) * factor
        row |= {"missing_points": missing} if missing else {}
        for defined in (shape.template, template):
            if defined and defined.measurements and defined.point_count == len(shape.landmarks):
                row |= measured(defined, np.where(outside[:, None], np.nan, shape.landmarks * factor))
                break
    if shape.crop:
        labels, sides = shape.crop.values, grid.affine[:3, :3] * factor
        values = None if volume is None else np.asarray(volume.data[shape.crop.window])
        if values is not None and image.inverted_about is not None:
            values = image.inverted_about - values
        row |= (whole := _within(labels > 0, values, sides, image, bool(cut)))
        for label in (present := shape.label_values):
            found = (
                _within(labels == label, values, sides, image, label in cut) if len(present) > 1 else whole
            )
            row |= {f"label_{label}_{quantity}": value for quantity, value in found.items()}
    return row


def volume_observations(
    name: str,
    image: Image,
    time: int,
    shapes: Sequence[VolumeShape],
    rows: Sequence[Row],
    groups: Mapping[str, str],
) -> list[Observation]:
    """Shape statistics compare the landmarks or, without any, the surface points: (z, y, x) in the unit."""
    return [
        Observation(
            specimen_id(name, over_time(image), time, number, len(shapes)),
            name,
            time,
            number,
            (shape.landmarks if len(shape.landmarks) > 2 else shape.surface)[:, ::-1] * unit_of(image)[1],
            row=row,
            group=groups.get(name, ""),
        )
        for number, (shape, row) in enumerate(zip(shapes, rows, strict=True), 1)
    ]


def surface_area(mask: np.ndarray, sides: np.ndarray) -> float:
    """Of the smooth surface that the voxels sample. The columns of `sides` (3, 3) are a voxel's edges.

    Each face between inside and outside counts with its area as seen along the surface's normal there.
    The faces' own areas would make a ball half as large again.
    """
    mask = np.pad(mask, _MARGIN)
    smooth = scipy.ndimage.gaussian_filter(mask.astype(np.float32), _SMOOTHING)
    inverse, steps, area = np.linalg.inv(sides), np.eye(3, dtype=int), 0.0
    for axis, face in enumerate(abs(np.linalg.det(sides)) * inverse):
        before = np.argwhere(np.diff(mask, axis=axis))
        slopes = [
            sum(smooth[*(at + step).T] - smooth[*(at - step).T] for at in (before, before + steps[axis]))
            for step in steps
        ]
        normals = np.column_stack(slopes) @ inverse
        lengths = np.linalg.norm(normals, axis=1)
        is_known = lengths > 0
        area += (np.abs(normals @ face)[is_known] / lengths[is_known]).sum()
        area += np.count_nonzero(~is_known) * np.linalg.norm(face)
    return float(area)


def _within(
    mask: np.ndarray, values: np.ndarray | None, sides: np.ndarray, image: Image, is_cut: bool
) -> Row:
    visible = float(np.count_nonzero(mask) * abs(np.linalg.det(sides)))
    found: Row = {
        "volume": None if is_cut else visible,
        "surface_area": None if is_cut else surface_area(mask, sides),
        "visible_volume": visible,
        "mean_intensity": None,
    }
    if values is None:
        return found
    return found | mean_intensities(np.moveaxis(values.reshape(*mask.shape, -1), -1, 0), mask, image)
