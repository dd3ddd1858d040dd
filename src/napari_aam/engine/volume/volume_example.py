"""An annotated volume."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume import volume_shape
from napari_aam.engine.volume.voxels import Volume, as_volume


@dataclass(frozen=True, eq=False, repr=False)
class VolumeExample:
    """A named volume with a label volume, 3D landmarks, or both.

    Parameters
    ----------
    name : str
    volume : Volume or array
    labels : array or Volume, optional
        Whole numbers: 0 for the background, and the same number for the same part in every example. An
        array has the volume's shape. A `Volume` has a grid of its own, which may cover just the object.
    landmarks : (n, 3) array, optional
        (x, y, z) in the volume's world coordinates, in the same order in every example. NaN if missing.
    landmark_names : tuple of str, optional

    Examples
    --------
    >>> labels = np.zeros((20, 30, 30), int)
    >>> labels[5:15, 8:20, 10:25] = 1
    >>> aam.VolumeExample("box", aam.Volume(100 * labels, spacing=(2, 1, 1)), labels)
    VolumeExample('box', Volume(20 x 30 x 30, spacing (2, 1, 1)), labels)
    """

    name: str
    volume: Volume
    labels: Any = None
    landmarks: np.ndarray | None = None
    landmark_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "volume", as_volume(self.volume))
            if self.landmarks is not None:
                object.__setattr__(self, "landmarks", volume_shape.as_landmarks(self.landmarks))
        except AamError as error:
            raise AamError(f"{self.name}: {error}") from None
        if self.labels is None and self.landmarks is None:
            raise AamError(f"{self.name} has neither labels nor landmarks.")
        on_own_grid = self.labels is None or isinstance(self.labels, Volume)
        if not on_own_grid and (size := tuple(np.shape(self.labels))) != self.volume.size:
            raise AamError(f"{self.name}: its labels are {size}, but its volume is {self.volume.size}.")
        if self.landmarks is not None and len(self.landmark_names) not in (0, count := len(self.landmarks)):
            raise AamError(f"{self.name}: {len(self.landmark_names)} names for {count} landmarks.")

    @property
    def label_volume(self) -> Volume:
        """The labels with their place in the world."""
        return self.labels if isinstance(self.labels, Volume) else Volume(self.labels, self.volume.affine)

    def split_objects(self) -> "list[VolumeExample]":
        """One example for each object, where the labels mark many of a kind, such as nuclei.

        An object is a connected piece of one label. Those cut by the volume's end are left out, unless
        all are.

        Examples
        --------
        >>> labels = np.zeros((20, 30, 30), int)
        >>> labels[5:15, 3:12, 5:15], labels[5:15, 16:27, 5:15] = 1, 2
        >>> len(aam.VolumeExample("nuclei", 100 * labels, labels).split_objects())
        2
        """
        grid = None if self.labels is None else self.label_volume
        if grid is None or (crop := volume_shape.cropped(np.asarray(grid.data[grid.whole]))) is None:
            raise AamError(f"{self.name} has no labels to split.")
        objects = volume_shape.whole_objects(volume_shape.separate_objects(volume_shape.VolumeShape(crop)))
        return [
            VolumeExample(f"{self.name} #{number}", self.volume, each.crop and each.crop.on_grid_of(grid))
            for number, each in enumerate(objects, 1)
        ]

    def __repr__(self) -> str:
        parts = ["labels"] * (self.labels is not None)
        parts += [] if self.landmarks is None else [f"{len(self.landmarks)} landmarks"]
        return f"VolumeExample({self.name!r}, {self.volume!r}, {', '.join(parts)})"


def example_of(shape: volume_shape.VolumeShape, name: str, volume: Volume) -> VolumeExample:
    labels = shape.crop and volume_shape.placed(shape.crop, volume)
    marked = (shape.landmarks, shape.names) if shape.present.any() else ()
    return VolumeExample(name, volume, labels, *marked)
