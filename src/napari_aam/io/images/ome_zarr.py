"""OME-Zarr, versions 0.1 to 0.5, through zarr. Its levels let any size of image be read by region."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_aam.engine.errors import AamError
from napari_aam.io.files import natural_key
from napari_aam.io.images.arrays import from_array
from napari_aam.io.images.axes import AXIS_OF_LETTER, CHANNEL, SLICE, TIME
from napari_aam.io.images.headers import joined, with_channel_names, with_header_spacing, with_step
from napari_aam.io.images.image import Image

_NAME_OF_TYPE = {"time": TIME, "channel": CHANNEL, "space": SLICE}
_DEPTH = 3  # of groups above an image: a plate's rows, wells and fields


def open_ome_zarr(file: Path) -> Image:
    parts = list(_images(zarr.open(file, mode="r"), _DEPTH))
    if not parts:
        raise AamError("it is Zarr without OME's axes. Open it in napari, and use its layer.")
    return joined(parts)


def _images(node: Any, depth: int) -> Iterator[Image]:
    about = node.attrs.get("ome", node.attrs)
    if "multiscales" in about:
        yield _image_of(node, about)
    elif depth and isinstance(node, zarr.Group):
        for name in sorted(node.group_keys(), key=natural_key):
            yield from _images(node[name], depth - 1)


def _image_of(group: Any, about: Any) -> Image:
    [scales, *_] = about["multiscales"]
    finest, *reduced = (group[level["path"]] for level in scales["datasets"])
    axes = [{"name": one} if isinstance(one, str) else one for one in scales.get("axes", "tczyx")]
    names = [
        AXIS_OF_LETTER.get(one["name"].upper()) or _NAME_OF_TYPE.get(one.get("type", ""), "") for one in axes
    ]
    image = from_array(finest, axes=names[:-2], reduced=reduced)
    steps = np.ones(len(axes))
    for owner in (scales["datasets"][0], scales):
        for transform in owner.get("coordinateTransformations", ()):
            steps *= transform.get("scale", 1)
    units = [axis.get("unit", "") for axis in axes]
    image = with_header_spacing(image, steps[-2], steps[-1], units[-1], units[-2])
    for name, step, unit in zip(names[:-2], steps, units, strict=False):
        image = with_step(image, name, step, unit) if unit else image
    channels = about.get("omero", {}).get("channels", ())
    return with_channel_names(image, [channel.get("label") for channel in channels])
