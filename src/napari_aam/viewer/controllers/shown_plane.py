"""The pixels on show, as they are read on a worker."""

from dataclasses import dataclass, field

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.images.image import Image
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.volume_work import read_volume_at


@dataclass(eq=False)
class ShownPlane:
    """`limits` are the contrast limits. If the plane cannot be read, it has an `error` and no `pixels`.

    In a project of volumes it has a `volume` in their place.
    Only `info` ever changes: when the image gets another pixel size.
    """

    key: Key
    pixels: np.ndarray | None = None
    info: Image = field(default_factory=Image)
    limits: tuple[float, float] = (0, 1)
    error: AamError | None = None
    volume: Volume | None = None

    @property
    def data(self) -> np.ndarray | Volume | None:
        return self.volume or self.pixels


def read_plane(project: Project, key: Key) -> ShownPlane:
    try:
        project[key]  # a damaged line of the project file is reported once, here
        if project.images.are_volumes:
            volume = read_volume_at(project, key)
            project.checks.note_volume_shown(key)
            project.check_images(key)
            return ShownPlane(key, info=project.images.info(key.image), volume=volume)
        pixels = project.images.read(key)
        project.checks.note_shown(key, pixels)
        project.check_images(key)
        return ShownPlane(
            key, pixels, project.images.info(key.image).part_at(key.plane), contrast_limits(pixels)
        )
    except AamError as error:
        return ShownPlane(key, error=error)


def contrast_limits(pixels: np.ndarray, black: float = 0.001) -> tuple[float, float]:
    """Quantiles of a sample of the pixels, so that a few saturated ones do not darken the rest.

    `black` is the share of the pixels that are shown black.
    """
    sample = pixels[:: max(1, pixels.shape[0] // 300), :: max(1, pixels.shape[1] // 300)].astype(float)
    sample = sample[np.isfinite(sample)]
    low, high = np.quantile(sample, [black, 0.999]).tolist() if sample.size else (0, 1)
    return (low, high) if high > low else (low, low + 1)
