"""Between an Image and the engine's Volume, and which files make up a volume."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.voxels import Volume, grid_affine
from napari_aam.io.files import about, grouped
from napari_aam.io.images.arrays import ArrayPixels
from napari_aam.io.images.axes import CHANNEL, SLICE, Axis
from napari_aam.io.images.headers import affine_rows, with_step
from napari_aam.io.images.image import HEADER, Image
from napari_aam.io.images.lazy_voxels import voxels_of
from napari_aam.io.images.pixels import Index, decoding
from napari_aam.io.images.reading import is_dicom, open_file
from napari_aam.io.images.units import PIXELS, UNNAMED, conversion_factor
from napari_aam.io.images.volumes import slice_axis, volume_planes, voxel_to_world


@dataclass(frozen=True, eq=False)
class _VolumeOf:
    image: Image
    fixed: tuple[int | None, ...]  # the index along each of its axes, but None for those that are kept

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        assert self.image.pixels is not None
        whole = [tuple(next(kept) if at is None else at for at in self.fixed) for kept in map(iter, indices)]
        with decoding(self.image.file):
            yield from self.image.pixels.read(whole)


def volume_of(image: Image, time: int = 0) -> Volume:
    """One time point with all its channels, placed in the world. Slices are read when they are needed."""
    affine, voxels = world_affine(image), voxels_of(image, time)
    with about(image.path):
        return Volume(voxels, affine)


def grid_of(image: Image) -> Volume:
    """The size and place of the image's volumes, without reading them. Its voxels are all 0."""
    size = slice_axis(image).length, *image.known_size
    with about(image.path):
        return Volume(np.broadcast_to(np.uint8(0), size), world_affine(image))


def world_affine(image: Image) -> np.ndarray:
    """As `voxel_to_world`, but in voxels unless all three of a voxel's sides are known."""
    if len(image.parts) > 1:
        raise AamError(f"{image.path}: it holds {len(image.parts)} images. Save each volume as a file.")
    if image.geometry_note or has_voxel_size(image):
        return voxel_to_world(image)
    return np.eye(4)[[2, 1, 0, 3]]


def has_voxel_size(image: Image) -> bool:
    axis = slice_axis(image)
    is_stepped = bool(axis.step and conversion_factor(axis.unit, image.unit))
    return bool(image.spacing) and (image.affine is not None or is_stepped)


def voxel_size_doubt(image: Image) -> str:
    """Why a stack that has a pixel size is measured in voxels, if it is."""
    if not image.spacing or has_voxel_size(image):
        return ""
    return "its voxels count as cubes of size 1, since the distance between its slices is not known."


def unit_of(image: Image) -> tuple[str, float]:
    """The unit that the image is measured in, and how many of those make one unit of its world."""
    if not has_voxel_size(image):
        return PIXELS, 1.0
    return image.unit, 1 / (conversion_factor(image.unit, "mm") or 1)


def with_slice_spacing(image: Image, step: float | None) -> Image:
    """With a distance between the slices that the user gave, in the unit of the pixel size."""
    if step is None or not image.spacing or image.planes == 1:
        return image
    if image.affine is not None:
        affine = np.array(image.affine)
        affine[:3, 0] *= step / unit_of(image)[1] / np.linalg.norm(affine[:3, 0])
        image = replace(image, affine=affine_rows(affine))
    return with_step(image, slice_axis(image).name, step, image.unit)


def from_volume(volume: Volume, name: str, unit: str) -> Image:
    """`unit` is that of its world. With cubes of size 1 and no named unit, it has no voxel size."""
    step, row, column = volume.spacing.tolist()
    image = Image(
        name,
        (volume.size[1], volume.size[2]),
        axes=(Axis(SLICE, volume.size[0]),),
        samples=volume.channels,
        pixels=ArrayPixels([volume.data]),
    )
    if unit == UNNAMED and np.array_equal(volume.affine, world_affine(image)):
        return image
    image = with_step(image.with_spacing((row, column), unit, HEADER), SLICE, step, unit)
    return replace(
        image, affine=affine_rows(grid_affine(0, conversion_factor(unit, "mm") or 1) @ volume.affine)
    )


def one_volume(image: Image, time: int, name: str) -> Image:
    """A time point of a stack, still unread, as an image of its own."""
    kept = (slice_axis(image), image.axis(CHANNEL))
    indices = image.indices_of(volume_planes(image, time)[0])
    pixels = _VolumeOf(image, tuple(None if axis in kept else indices[axis.name] for axis in image.axes))
    axes = tuple(axis for axis in image.axes if axis in kept)
    return replace(image, name=name, axes=axes, seconds=(), file=None, pixels=pixels)


def over_time(image: Image) -> Image:
    """The image without its slices, so that its planes are numbered as its volumes are."""
    return replace(
        image, axes=tuple(one for one in image.axes if one != slice_axis(image)), depths=(), pixels=None
    )


def with_series_joined(files: Iterable[Path]) -> list[Path]:
    """The files, with each folder's single DICOM slices replaced by that folder."""
    files = list(files)
    slices = grouped(filter(is_dicom, files), lambda file: file.parent)
    joined = {file for own in slices.values() if len(own) > 1 and _is_one_slice(own[0]) for file in own}
    return list(dict.fromkeys(file.parent if file in joined else file for file in files))


def _is_one_slice(file: Path) -> bool:
    try:
        return open_file(file).planes == 1
    except AamError:
        return True  # the series is then reported as damaged, once
