"""Find and open image files of every kind."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.files import FileName, about, is_hidden, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import as_picture, decoding
from napari_aam.io.images.planes import read_planes

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")  # one plane each, but for an animated PNG
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".lsm")
# The suffixes that each module reads. Module `x` has the function `open_x`.
_SUFFIXES_OF = {
    "photo": (*PHOTO_SUFFIXES, ".gif", ".webp", ".pgm", ".ppm", ".jp2"),
    "tiff": TIFF_SUFFIXES,
    "dicom": DICOM_SUFFIXES,
    "nifti": (".nii", ".nii.gz"),
    "itk": (".nrrd", ".nhdr", ".mha", ".mhd"),
    "zeiss": (".czi",),
    "nikon": (".nd2",),
    "leica": (".lif",),
    "ome_zarr": (".zarr",),
}
_MODULE_OF = {suffix: module for module, suffixes in _SUFFIXES_OF.items() for suffix in suffixes}
IMAGE_SUFFIXES = tuple(_MODULE_OF)
_MICROSCOPES = ("zeiss", "nikon", "leica", "ome_zarr")  # need the extra "microscopes"
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_image(file: FileName) -> Image:
    """Read the header of an image, and leave its pixels to be read plane by plane.

    Parameters
    ----------
    file : str or Path
        An image file, or a folder that holds one DICOM series.

    Returns
    -------
    Image
        With `size` (rows, columns), `planes`, `axes`, `channels`, and the pixel size `spacing`
        (row, column) in `unit`, or None. ``read(plane)`` gives that plane of `read_image`,
        ``read_channels(plane)`` gives (rows, columns, channels) to search, and ``read_values(plane)``
        the same to measure. With more than four channels, each channel has its own planes.

    Examples
    --------
    >>> import tifffile
    >>> about = {"axes": "ZCYX", "PhysicalSizeX": 0.5}
    >>> tifffile.imwrite("cells.ome.tif", np.zeros((5, 2, 60, 80), "uint16"), metadata=about)
    >>> image = aam.open_image("cells.ome.tif")
    >>> image.size, image.planes, image.spacing, image.unit
    ((60, 80), 5, (0.5, 0.5), 'µm')
    >>> image.read_channels(4).shape
    (60, 80, 2)
    """
    return open_file(file).with_channels_as_planes()


def read_image(file: FileName) -> np.ndarray:
    """Read all the pixels of an image, upright and with white as the high value.

    Parameters
    ----------
    file : str or Path
        An image file, or a folder that holds one DICOM series.

    Returns
    -------
    ndarray
        (rows, columns), or (rows, columns, 3) for colour and for two to four channels. A stack has
        its planes first. Values are calibrated if the file says how.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("stack.tif", np.zeros((5, 60, 80), "uint16"))
    >>> aam.read_image("stack.tif").shape
    (5, 60, 80)
    """
    image = open_image(file)
    first = image.read()
    with about(Path(file)):
        if image.planes == 1 or image.is_lazy:  # a lazy plane is past the limit, so this refuses it
            return np.asarray(first)
        remedy = "Read one plane at a time with open_image, or split the stack."
        limits.check_limit(first.nbytes * image.planes, limits.IMAGE_BYTES, "bytes of pixels", remedy)
        planes = [as_picture(plane) for plane in read_planes(image, range(image.planes))]
        if len({plane.shape for plane in planes}) > 1:
            raise AamError("its images differ in size or colour. Read one at a time with open_image.")
    return np.stack(planes)


def open_file(file: FileName) -> Image:
    """An image file or a folder of one DICOM series, with any number of channels as an axis of their own."""
    file = Path(file)
    with decoding(file):
        image = _open_series(file) if file.is_dir() and not is_zarr(file) else _reader_of(file)(file)
        parts = tuple(replace(part, name=file.name, file=part.file or file) for part in image.parts)
        image = replace(image, name=file.name, file=file, parts=parts)
        for part in parts or (image,):
            rows, columns = part.size or (0, 0)
            if min(rows, columns, part.planes) < 1:
                raise AamError("the image has no pixels. Export it again.")
            if not part.is_lazy:
                limits.check_limit(
                    rows * columns, limits.PLANE_PIXELS, "pixels in a plane", "Crop or reduce it."
                )
        limits.check_limit(image.planes, limits.PLANES, "planes", "Split the stack.")
    return image


def list_images(folder: FileName) -> list[Path]:
    """The images directly in a folder, in natural order. A broken link counts, so that it gets reported."""
    folder = Path(folder)
    with about(folder), os.scandir(folder) as entries:
        names = [
            entry.name
            for entry in entries
            if is_image(entry) and (entry.is_file() or is_zarr(entry) or not os.path.exists(entry))
        ]
    return [folder / name for name in sorted(names, key=natural_key)]


def is_image(file: FileName) -> bool:
    """Judged by name. Only a file without a real suffix, as scanners write them, is looked into."""
    name = os.path.basename(file)
    suffix = split_suffix(name)[1].lower()
    if is_hidden(name) or name.upper() == "DICOMDIR":
        return False
    if suffix and not suffix[1:].isdigit():
        return suffix in IMAGE_SUFFIXES
    try:
        return os.path.isfile(file) and _module_of(Path(file)) == "dicom"
    except OSError:
        return False


def is_dicom(file: Path) -> bool:
    with about(file):
        return file.is_file() and _module_of(file) == "dicom"


def may_be_stack(file: Path) -> bool:
    """A quick look, which spares opening thousands of photos."""
    from napari_aam.io.images.photo import is_animated

    if file.suffix.lower() != ".png":
        return file.suffix.lower() not in PHOTO_SUFFIXES
    with decoding(file):
        return _module_of(file) != "photo" or is_animated(file)


def split_suffix(name: str) -> tuple[str, str]:
    """A file name's stem and suffix, with .nii.gz as one suffix."""
    return (name[:-7], name[-7:]) if name.lower().endswith(".nii.gz") else os.path.splitext(name)


def is_zarr(file: FileName) -> bool:
    """An OME-Zarr image is a folder."""
    return os.fspath(file).lower().endswith(".zarr")


def _reader_of(file: Path) -> Callable[[Path], Image]:
    """Imported on first use, since the libraries are slow to import, and some may not be installed."""
    module = "ome_zarr" if is_zarr(file) else _module_of(file)
    try:
        return getattr(import_module(f"napari_aam.io.images.{module}"), f"open_{module}")
    except ModuleNotFoundError as error:
        if module not in _MICROSCOPES:
            raise
        raise AamError(
            f'{file.suffix} files need further libraries. Run: pip install "napari-aam[microscopes]"'
        ) from error


def _module_of(file: Path) -> str:
    """By its first bytes where those tell, since photos, TIFFs and DICOM files often have a wrong suffix."""
    with file.open("rb") as stream:
        start = stream.read(132)
    named = _MODULE_OF.get(split_suffix(file.name)[1].lower(), "photo")
    if start[128:] == b"DICM":
        return "dicom"
    if named in ("photo", "tiff"):
        return "tiff" if start.startswith(_TIFF_STARTS) else "photo"
    return named


def _open_series(folder: Path) -> Image:
    from napari_aam.io.images.dicom import open_series

    files = [file for file in list_images(folder) if is_dicom(file)]
    if not files:
        raise AamError("this folder holds no DICOM series. Name one of its images instead.")
    return open_series(files)
