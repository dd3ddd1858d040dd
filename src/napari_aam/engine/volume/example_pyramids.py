"""The examples' voxels during training: which channels show the object, and the part around it."""

from collections.abc import Sequence

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.volume.resampling import VolumePyramid
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_search import FINEST_READ, SURROUNDINGS
from napari_aam.engine.volume.volume_set import VolumeSet
from napari_aam.engine.volume.voxels import canonical

KEPT_VOXELS = 2**26  # of all examples together, about 800 MB with their levels; the rest are read again
PROFILE = np.linspace(-0.05, 0.05, 7)  # of the diagonal: places across a surface


class ExamplePyramids(Sequence[VolumePyramid]):
    def __init__(
        self, examples: Sequence[VolumeExample], ready: VolumeSet, channels: tuple[int, ...]
    ) -> None:
        self._examples, self._alignment, self._channels = examples, ready.alignment, channels
        self._kept: dict[int, VolumePyramid] = {}

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> VolumePyramid:  # type: ignore[override]
        if index in self._kept:
            return self._kept[index]
        volume, pose = canonical(self._examples[index].volume), self._alignment.poses[index]
        size = diagonal(self._alignment.mean) * pose.scale
        window = volume.window_around(pose.apply(self._alignment.aligned[index]), SURROUNDINGS * size)
        pyramid = VolumePyramid(volume, self._channels, FINEST_READ * size, window)
        if sum(each.base.values.size for each in (pyramid, *self._kept.values())) <= KEPT_VOXELS:
            self._kept[index] = pyramid
        return pyramid


def choose_channels(
    examples: Sequence[VolumeExample], ready: VolumeSet, wanted: tuple[int, ...] | None
) -> tuple[int, ...]:
    """Those `wanted`, or else the one that shows the labels' surfaces best. For landmarks alone, all."""
    count = examples[0].volume.channels
    for example in examples:
        if example.volume.channels != count:
            raise AamError(
                f"{example.name} has {example.volume.channels} channels, but {examples[0].name} has {count}."
            )
    if wanted and max(wanted) >= count:
        raise AamError(f"There is no channel {max(wanted)}: the volumes have {count}, counted from 0.")
    if wanted or count == 1 or ready.atlas is None:
        return wanted or tuple(range(count))
    clarity = [_clarity(ExamplePyramids(examples, ready, (channel,)), ready) for channel in range(count)]
    return (int(np.argmax(clarity)),)


def _clarity(pyramids: ExamplePyramids, ready: VolumeSet) -> float:
    """How much of the variation across the surfaces is common to all their points, whatever the gain."""
    shares = []
    for index in range(0, len(pyramids), len(pyramids) // 4 + 1):
        surface = ready.objects[index].surface
        offsets = diagonal(surface.points) * PROFILE
        places = surface.points[:, None] + offsets[:, None] * surface.normals[:, None]
        profiles = (
            pyramids[index].level(offsets[1] - offsets[0]).at(places.reshape(-1, 3)).reshape(len(places), -1)
        )
        profiles -= profiles.mean(axis=1, keepdims=True)
        for part in np.unique(surface.parts):
            own = profiles[surface.parts == part]
            shares.append(own.mean(axis=0).var() / (own.var() + 1e-30))
    return float(np.mean(shares))
