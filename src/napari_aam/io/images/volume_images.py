"""Between an Image and the engine's Volume, and which files make up a volume."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.files import about, grouped, is_hidden, natural_key
from napari_aam.io.images.arrays import ArrayPixels
from napari_aam.io.images.axes import SLICE, Axis
from napari_aam.io.images.headers import affine_rows, with_step
from napari_aam.io.images.image import HEADER, Image
from napari_aam.io.images.reading import is_dicom, is_zarr, list_images, open_file
from napari_aam.io.images.units import PIXELS, UNNAMED, conversion_factor
from napari_aam.io.images.volumes import read_volume, slice_axis, voxel_to_world


def volume_of(image: Image, time: int = 0) -> Volume:
    """One time point with all its channels, placed in the world."""
    affine = world_affine(image)
    channels = [read_volume(image, time, channel) for channel in range(image.channels)]
    with about(image.path):
        return Volume(channels[0] if len(channels) == 1 else np.stack(channels, axis=-1), affine)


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
    if step is None or not image.spacing:
        return image
    if image.affine is not None:
        affine = np.array(image.affine)
        affine[:3, 0] *= step / unit_of(image)[1] / np.linalg.norm(affine[:3, 0])
        image = replace(image, affine=affine_rows(affine))
    return with_step(image, slice_axis(image).name, step, image.unit)


def from_volume(volume: Volume, name: str) -> Image:
    """A Volume does not say its unit. One with cubes of size 1 has no voxel size."""
    step, row, column = volume.spacing.tolist()
    image = Image(
        name,
        (volume.size[1], volume.size[2]),
        axes=(Axis(SLICE, volume.size[0]),),
        samples=volume.channels,
        pixels=ArrayPixels([volume.data]),
    )
    if np.array_equal(volume.affine, world_affine(image)):
        return image
    image = with_step(image.with_spacing((row, column), UNNAMED, HEADER), SLICE, step, UNNAMED)
    return replace(image, affine=affine_rows(volume.affine))


def list_volumes(folder: Path) -> list[Path]:
    """The images in a folder, and its subfolders that hold a DICOM series. It may be one series itself."""
    with about(folder):
        inner = [
            one for one in folder.iterdir() if one.is_dir() and not (is_hidden(one.name) or is_zarr(one))
        ]
    series = [one for one in inner if one in with_series_joined(list_images(one))]
    return sorted([*with_series_joined(list_images(folder)), *series], key=natural_key)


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
