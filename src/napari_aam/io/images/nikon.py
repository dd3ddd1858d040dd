"""Nikon ND2, through nd2. Each stage position is an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nd2
import numpy as np

from napari_aam.io.images.axes import AXIS_OF_LETTER, SLICE, TIME, Axis
from napari_aam.io.images.headers import (
    joined,
    with_channel_names,
    with_header_spacing,
    with_step,
    with_times,
)
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index

_STAGE = "P"


@dataclass(frozen=True, eq=False)
class _Nd2Pixels:
    """`frames` (axes but the channels) numbers the stored frames, each of which holds every channel."""

    file: Path
    frames: np.ndarray

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        with nd2.ND2File(self.file) as document:
            shape = document.sizes.get("C", 1), document.sizes["Y"], document.sizes["X"], -1
            for index in indices:
                frame = document.read_frame(int(self.frames[index[: self.frames.ndim]])).reshape(shape)
                channel = sum(index[self.frames.ndim :])
                yield frame[channel, ..., ::-1].copy()  # colours are stored as BGR


def open_nikon(file: Path) -> Image:
    with nd2.ND2File(file) as document:
        loops = {letter: length for letter, length in document.sizes.items() if letter not in "CYXS"}
        frames = np.arange(np.prod(list(loops.values()), dtype=int)).reshape(list(loops.values()))
        by_stage = np.moveaxis(frames, list(loops).index(_STAGE), 0) if _STAGE in loops else frames[None]
        return joined([_image_of(file, document, np.asarray(here)) for here in by_stage])


def _image_of(file: Path, document: nd2.ND2File, frames: np.ndarray) -> Image:
    sizes = document.sizes
    stored = [(letter, length) for letter, length in sizes.items() if letter not in f"{_STAGE}YXS"]
    image = Image(
        size=(sizes["Y"], sizes["X"]),
        axes=tuple(Axis(AXIS_OF_LETTER.get(one, f"axis-{at}"), n) for at, (one, n) in enumerate(stored)),
        samples=3 if document.is_rgb else 1,
        colour=document.is_rgb,
        pixels=_Nd2Pixels(file, frames),
    )
    channels = document.metadata.channels or []
    voxel = document.voxel_size()  # 1 where there is no calibration
    is_calibrated = channels[0].volume.axesCalibrated if channels else (False,) * 3
    if is_calibrated[0]:
        image = with_header_spacing(image, voxel.y, voxel.x, "µm")
    if is_calibrated[2]:
        image = with_step(image, SLICE, voxel.z, "µm")
    if image.axis(TIME) and not document.is_legacy:
        firsts = np.moveaxis(frames, [letter for letter, _ in stored].index("T"), 0).reshape(sizes["T"], -1)
        stamps = [document.frame_metadata(int(frame)).channels[0].time for frame in firsts[:, 0]]  # type: ignore[union-attr]
        image = with_times(image, [stamp.relativeTimeMs / 1000 for stamp in stamps])
    return with_channel_names(image, [channel.channel.name for channel in channels])
