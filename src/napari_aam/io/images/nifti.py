"""NIfTI, through nibabel. Its axes i, j, k are our columns, rows and slices, as ITK and Slicer read them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from napari_aam.io import limits
from napari_aam.io.images.axes import CHANNEL, SLICE, TIME, Axis
from napari_aam.io.images.headers import with_step
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import decoding
from napari_aam.io.images.values import Rescale
from napari_aam.io.images.whole_files import WholeFilePixels, with_affine

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}  # any other unit is mm, as in every medical viewer
_SECONDS = {"sec": "s", "msec": "ms", "usec": "µs"}
_COMMENT = 6  # the code of a header extension that is plain text
_AGREEMENT = 0.01  # share by which the affine's voxel size may differ from the header's own


def open_nifti(file: Path) -> Image:
    nifti: Any = nibabel.load(file)
    header, stored = nifti.header, nifti.dataobj
    lengths = (*nifti.shape, 1, 1)[: max(3, len(nifti.shape))]
    names = [SLICE, TIME, CHANNEL, "axis-1", "axis-0"]
    axes = tuple(Axis(name, length) for name, length in zip(names, lengths[2:], strict=False) if length > 1)
    colour = header.get_data_dtype().names is not None
    image = Image(
        size=(lengths[1], lengths[0]),
        axes=axes[::-1],
        samples=3 if colour else 1,
        colour=colour,
        calibration=None if (stored.slope, stored.inter) == (1, 0) else Rescale(stored.slope, stored.inter),
    )
    length_unit, time_unit = header.get_xyzt_units()
    if time_unit in _SECONDS:
        image = with_step(image, TIME, header["pixdim"][4], _SECONDS[time_unit])
    scale, stated = _MILLIMETRES.get(length_unit, 1.0), np.abs(header["pixdim"][1:4]).astype(float)
    is_placed = bool(header["sform_code"] or header["qform_code"])
    affine = RAS_TO_LPS @ nifti.affine if is_placed else np.diag([*np.where(stated > 0, stated, 1), 1])
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    used = np.greater(lengths[:3], 1)
    if np.allclose(sizes[used], stated[used], rtol=_AGREEMENT):
        image = with_affine(image, np.diag([scale, scale, scale, 1]) @ affine, is_placed)
    else:  # either may be the wrong one, so the image gets no pixel size
        note = "Its affine has voxels of {}, but its spacing (pixdim) is {}. Correct one of them."
        listed = [" x ".join(f"{size:.4g}" for size in one) for one in (sizes, stated)]
        image = replace(image, geometry_note=note.format(*listed))
    return replace(image, pixels=WholeFilePixels(file, _load, image))


def _load(file: Path) -> np.ndarray:
    """The stored values with their axes reversed: mapped from a plain file, or unpacked into one array."""
    stored: Any = nibabel.load(file).dataobj  # type: ignore[attr-defined]
    if file.suffix.lower() == ".gz":
        size = int(np.prod(stored.shape)) * stored.dtype.itemsize
        limits.check_limit(size, limits.IMAGE_BYTES, "bytes of pixels", "Unpack the file to .nii.")
        array = np.empty(stored.shape[::-1], stored.dtype)
        with nibabel.openers.ImageOpener(str(file)) as stream:
            stream.seek(stored.offset)
            for plane in array.reshape(-1, *array.shape[-2:]):  # one read would hold a second copy
                plane[:] = np.frombuffer(stream.read(plane.nbytes), array.dtype).reshape(plane.shape)
    else:
        array = np.memmap(file, stored.dtype, "r", stored.offset, stored.shape[::-1])
    return array[..., None].view(np.uint8) if array.dtype.names else array


def comments_of(file: Path) -> bytes:
    """The comments among the header's extensions."""
    with decoding(file):
        extensions = nibabel.load(file).header.extensions  # type: ignore[attr-defined]
    return b"\n".join(one.content for one in extensions if one.get_code() == _COMMENT)
