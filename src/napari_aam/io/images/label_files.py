"""Label images as TIFF files that have the axes and the pixel size of their image."""

import io
from collections.abc import Iterator, Sequence

import numpy as np

from napari_aam.io.images.axes import SLICE, TIME, Axis, plane_axes
from napari_aam.io.images.image import Image


def label_tiff(
    planes: Iterator[np.ndarray], image: Image, axes: Sequence[Axis] | None = None, comment: str = ""
) -> bytes:
    """A compressed 16-bit ImageJ stack, written one plane at a time. `axes` are by default the image's."""
    import tifffile  # slow to import

    axes = [axis for axis in (plane_axes(image.axes) if axes is None else axes) if axis.length > 1]
    if len(axes) > 2:  # ImageJ has only time and slices
        axes = [Axis(SLICE, int(np.prod([axis.length for axis in axes])))]
    letters = "TZ" if len(axes) == 2 else "".join("T" if axis.name == TIME else "Z" for axis in axes)
    about: dict[str, object] = {"axes": letters + "YX"}
    if image.spacing:
        about["unit"] = _escaped(image.unit)
    for letter, axis in zip(letters, axes, strict=True):
        if axis.step and (axis.name == TIME) == (letter == "T"):
            step, unit = ("finterval", "tunit") if letter == "T" else ("spacing", "zunit")
            about |= {step: axis.step, unit: _escaped(axis.unit)}
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        (plane.astype(np.uint16, copy=False) for plane in planes),
        shape=(*(axis.length for axis in axes), *image.known_size),
        dtype=np.uint16,
        compression="zlib",
        imagej=True,
        resolution=(1 / image.spacing[1], 1 / image.spacing[0]) if image.spacing else None,
        metadata=about | ({"Info": comment} if comment else {}),
    )
    return buffer.getvalue()


def _escaped(unit: str) -> str:
    """As ImageJ spells a unit in its description."""
    plain = " ".join(unit.replace("µ", "u").split())
    return "".join(letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in plain)
