"""Zeiss CZI, through pylibCZIrw. Each scene is an image, with its tiles put together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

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
from napari_aam.io.images.units import positive

_NAMES = AXIS_OF_LETTER | {"R": "rotation", "I": "illumination", "H": "phase", "V": "view", "B": "block"}


@dataclass(frozen=True)
class _CziPixels:
    """`starts` holds the letter and the first index of each axis, and `box` is (x, y, width, height)."""

    file: Path
    starts: tuple[tuple[str, int], ...]
    scene: int | None
    box: tuple[int, int, int, int]

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        with czi.open_czi(str(self.file)) as document:
            for index in indices:
                plane = {letter: start + at for (letter, start), at in zip(self.starts, index, strict=True)}
                yield document.read(self.box, plane, self.scene)[..., ::-1]  # colours are stored as BGR


def open_zeiss(file: Path) -> Image:
    with czi.open_czi(str(file)) as document:
        ranges = document.total_bounding_box_no_pyramid
        boxes = document.scenes_bounding_rectangle_no_pyramid or {
            None: document.total_bounding_rectangle_no_pyramid
        }
        colour = any(kind.startswith("Bgr") for kind in document.pixel_types.values())
        metadata = ElementTree.fromstring(document.raw_metadata)
    ranges = {letter: span for letter, span in ranges.items() if letter in _NAMES and span[1] - span[0] > 1}
    axes = tuple(Axis(_NAMES[letter], end - start) for letter, (start, end) in ranges.items())
    starts = tuple((letter, start) for letter, (start, _) in ranges.items())
    parts = []
    for scene, box in sorted(boxes.items()):
        pixels = _CziPixels(file, starts, scene, (box.x, box.y, box.w, box.h))
        image = Image(
            size=(box.h, box.w), axes=axes, samples=3 if colour else 1, colour=colour, pixels=pixels
        )
        parts.append(_with_metadata(image, metadata))
    return joined(parts)


def _with_metadata(image: Image, metadata: ElementTree.Element) -> Image:
    def micrometres(letter: str) -> float | None:
        metres = positive(metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{letter}']/Value"))
        return metres and metres * 1e6

    image = with_header_spacing(image, micrometres("Y"), micrometres("X"), "µm")
    image = with_step(image, SLICE, micrometres("Z"), "µm")
    dimensions = "Metadata/Information/Image/Dimensions"
    seconds = np.array((metadata.findtext(f"{dimensions}/T/Positions/List/Offsets") or "").split(), float)
    interval = metadata.findtext(f"{dimensions}/T/Positions/Interval/Increment")
    image = with_times(with_step(image, TIME, interval, "s"), seconds.tolist())
    channels = metadata.findall(f"{dimensions}/Channels/Channel")
    return with_channel_names(image, [channel.get("Name") for channel in channels])
