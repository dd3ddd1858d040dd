"""A stack as a volume: its slices, their place in the world, and label files on the same grid."""

import gzip
import math
from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.axes import SLICE, TIME, Axis, plane_axes, plane_of
from napari_aam.io.images.image import HEADER, Image
from napari_aam.io.images.label_files import label_tiff
from napari_aam.io.images.reading import TIFF_SUFFIXES
from napari_aam.io.images.units import conversion_factor


def slice_axis(image: Image) -> Axis:
    """The axis across the slices: the one of that name, or else the last that is not time."""
    others = [axis for axis in plane_axes(image.axes) if axis.name != TIME]
    if not others:
        raise AamError(f"{image.path}: it has no slices, so it is no volume.")
    return image.axis(SLICE) or others[-1]


def time_points(image: Image) -> int:
    """How many volumes the image holds."""
    return math.prod(axis.length for axis in plane_axes(image.axes)) // slice_axis(image).length


def voxel_to_world(image: Image) -> np.ndarray:
    """The 4 x 4 matrix from (slice, row, column) to LPS millimetres.

    Without `image.affine`, columns, rows and slices are x, y and z from 0. A unit that is no length stays
    as it is, and without a pixel size or a slice distance, voxels are cubes.
    """
    axis = slice_axis(image)
    if image.geometry_note:
        raise AamError(f"{image.path}: {image.geometry_note}")
    to_millimetres = conversion_factor(image.unit, "mm") or 1
    row, column = np.multiply(image.spacing or (1, 1), to_millimetres)
    if image.affine is not None:
        affine = np.array(image.affine)
        if image.spacing_source != HEADER:
            affine[:3, 1:3] *= (row, column) / np.linalg.norm(affine[:3, 1:3], axis=0)
        return affine
    step = axis.step * (conversion_factor(axis.unit, "mm") or 1) if axis.step else min(row, column)
    return np.array([[0, 0, column, 0], [0, row, 0, 0], [step, 0, 0, 0], [0, 0, 0, 1.0]])


def label_suffix(image: Image) -> str:
    """TIFF for a TIFF, otherwise NIfTI."""
    return ".tif" if image.file and image.file.suffix.lower() in TIFF_SUFFIXES else ".nii.gz"


def label_bytes(labels: np.ndarray, image: Image, comment: str = "") -> bytes:
    """The content of a file of labels on the image's grid, to be named with `label_suffix`.

    `labels` is (slices, rows, columns), or (time points, slices, rows, columns).
    """
    if label_suffix(image) == ".tif":
        axes = (slice_axis(image),)
        axes = axes if labels.ndim == 3 else (image.axis(TIME) or Axis(TIME, len(labels)), *axes)  # type: ignore[assignment]
        return label_tiff(iter(labels.reshape(-1, *labels.shape[-2:])), image, axes, comment)
    import nibabel  # slow to import

    from napari_aam.io.images.nifti import RAS_TO_LPS

    affine = RAS_TO_LPS @ voxel_to_world(image)[:, [2, 1, 0, 3]]
    kind = np.uint8 if labels.max(initial=0) < 256 else np.uint16
    nifti = nibabel.Nifti1Image(labels.astype(kind, copy=False).T, affine)
    nifti.header.set_xyzt_units("mm")
    is_placed = int(image.affine is not None)  # a reader takes code 0 for "only the voxel size is known"
    nifti.header.set_qform(affine, is_placed)
    nifti.header.set_sform(affine, is_placed)
    if comment:
        nifti.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", comment.encode()))
    bare = nibabel.Nifti1Image(nifti.dataobj, None, nifti.header)  # an affine would set the codes again
    return gzip.compress(bare.to_bytes(), 1, mtime=0)


def volume_planes(image: Image, time: int) -> Sequence[int]:
    """The planes of one volume, from the first slice to the last."""
    across = slice_axis(image)
    if not 0 <= time < time_points(image):
        raise AamError(f"{image.name} has no time point {time}; it has {time_points(image)}, counted from 0.")
    others = [axis for axis in plane_axes(image.axes) if axis != across]
    indices = np.unravel_index(time, [axis.length for axis in others]) if others else ()
    fixed = {axis.name: int(index) for axis, index in zip(others, indices, strict=True)}
    return [plane_of(image.axes, fixed | {across.name: at}) for at in range(across.length)]
