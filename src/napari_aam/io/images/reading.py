"""Find, inspect and read images of every kind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.files import FileName, about, is_hidden, natural_key
from napari_aam.io.images.image import Image

_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".lsm")
_PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm", ".jp2")
IMAGE_SUFFIXES = _PHOTO_SUFFIXES + _TIFF_SUFFIXES + _DICOM_SUFFIXES
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class _Source:
    """One file, the module that reads it, and what that module noted about it."""

    file: Path
    kind: str
    info: Image
    layout: Any = None

    def read(self, planes: range) -> list[np.ndarray]:
        with _reading(self.file):
            found = _reader(self.kind).read(self.file, self.info, self.layout, planes)
            if any(plane.shape[:2] != self.info.size for plane in found):
                raise AamError("its pixels do not have the size that its header gave. Open it again.")
            if found[0].dtype.kind not in "buif":
                raise AamError(f"its pixels are of type {found[0].dtype}. Save them as integers or floats.")
            return found


@dataclass(frozen=True, kw_only=True)
class ImageFile(Image):
    """An image whose header has been read. It holds no open file, so it can go to another process."""

    file: Path
    size: tuple[int, int]
    sources: tuple[_Source, ...]

    def read(self, plane: int = 0, *, alpha: bool = False) -> np.ndarray:
        """One plane, (rows, columns) or (rows, columns, 3). With `alpha`, that channel stays, last."""
        return _tidy(self.read_channels(plane), self, alpha)

    def read_channels(self, plane: int) -> np.ndarray:
        """One plane with its channels as stored, before any are dropped or blended into colours."""
        if not 0 <= plane < self.planes:
            raise AamError(f"{self.file}: there is no plane {plane}; it has {self.planes}, counted from 0.")
        which, index = divmod(plane, self.sources[0].info.planes)
        return self.sources[which].read(range(index, index + 1))[0]

    def __repr__(self) -> str:
        return f"ImageFile({self.name!r}, size={self.size}, planes={self.planes}, spacing={self.spacing})"


def open_image(file: FileName) -> ImageFile:
    return open_file(file)


def open_file(file: FileName) -> ImageFile:
    """Read the header of an image file, or those of a folder that holds one DICOM series."""
    file = Path(file)
    with _reading(file):
        sources = _series(file) if file.is_dir() else (_inspect(file),)
        info = sources[0].info
        info = replace(info, name=file.name, planes=info.planes * len(sources))
        rows, columns = info.size or (0, 0)
        if min(rows, columns, info.planes) < 1:
            raise AamError("the image has no pixels. Export it again.")
        limits.check_limit(rows * columns, limits.PLANE_PIXELS, "pixels in a plane", "Crop or reduce it.")
        limits.check_limit(info.planes, limits.PLANES, "planes", "Split the stack.")
        return ImageFile(**vars(info), file=file, sources=sources)


def read_image(file: FileName) -> np.ndarray:
    """(rows, columns) or (rows, columns, 3), upright. A stack or a DICOM folder has its planes first."""
    image = open_image(file)
    first = image.read()
    if image.planes == 1:
        return first
    with about(image.file):
        remedy = "Read one plane at a time with open_image, or split the stack."
        limits.check_limit(first.nbytes * image.planes, limits.IMAGE_BYTES, "bytes of pixels", remedy)
        planes = [
            _tidy(plane, image)
            for source in image.sources
            for plane in source.read(range(source.info.planes))
        ]
        if len({plane.shape for plane in planes}) > 1:
            raise AamError("it mixes grey and colour planes. Open its files one by one.")
    return np.stack(planes)


def list_images(folder: FileName) -> list[Path]:
    """The images directly in a folder, in natural order. A broken link counts, so that it gets reported."""
    folder = Path(folder)
    with about(folder), os.scandir(folder) as entries:
        names = [
            entry.name
            for entry in entries
            if is_image(entry) and (entry.is_file() or not os.path.exists(entry))
        ]
    return [folder / name for name in sorted(names, key=natural_key)]


def is_image(file: FileName) -> bool:
    """Judged by name. Only a file without a real suffix, as scanners write them, is looked into."""
    name = os.path.basename(file)
    suffix = os.path.splitext(name)[1].lower()
    if is_hidden(name) or name.upper() == "DICOMDIR":
        return False
    if suffix and not suffix[1:].isdigit():
        return suffix in IMAGE_SUFFIXES
    try:
        return os.path.isfile(file) and _kind(Path(file)) == "dicom"
    except OSError:
        return False


def _kind(file: Path) -> str:
    with file.open("rb") as stream:
        start = stream.read(132)
    if start[128:] == b"DICM" or file.suffix.lower() in _DICOM_SUFFIXES:
        return "dicom"
    return "tiff" if start.startswith(_TIFF_STARTS) else "photo"


def _reader(kind: str) -> ModuleType:
    # On first use, since pydicom and tifffile are slow to import.
    return import_module(f"napari_aam.io.images.{kind}")


def _inspect(file: Path) -> _Source:
    kind = _kind(file)
    return _Source(file, kind, *_reader(kind).inspect(file))


def _series(folder: Path) -> tuple[_Source, ...]:
    files = [file for file in list_images(folder) if _kind(file) == "dicom"]
    if not files:
        raise AamError("this folder holds no DICOM series. Name one of its images instead.")
    sources = tuple(_Source(file, "dicom", info) for file, info in _reader("dicom").in_series_order(files))
    if len({(source.info.size, source.info.planes) for source in sources}) > 1:
        raise AamError("its DICOM files differ in size, so they are no stack. Open them one by one.")
    return sources


def _tidy(pixels: np.ndarray, info: Image, alpha: bool = False) -> np.ndarray:
    if info.channels == 2:
        pixels = np.dstack([pixels, np.zeros_like(pixels[..., 0])])
    elif info.channels == 4:  # the fourth is laid over the others in white
        pixels = np.maximum(pixels[..., :3], pixels[..., 3:])
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4) and not alpha:
        pixels = pixels[..., :-1]
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    usual = {"b1": np.uint8, "f2": np.float32}.get(pixels.dtype.str[1:], pixels.dtype.newbyteorder("="))
    return np.require(pixels, usual, ["C", "W"])


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    with about(file):
        try:
            yield
        except (AamError, FileNotFoundError, PermissionError):
            raise
        except Exception as error:  # the decoders raise errors of every type on damaged files
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise AamError(
                f"it cannot be read as an image ({cause}). Export it again as PNG, TIFF or plain DICOM."
            ) from error
