"""Leica LIF, through liffile. A file is a project with any number of images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.images.axes import AXIS_OF_LETTER, SLICE, TIME, Axis
from napari_aam.io.images.headers import joined, with_header_spacing, with_step
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import Index

_NAMES = AXIS_OF_LETTER | {"λ": "emission wavelength", "Λ": "excitation wavelength", "M": "tile"}


@dataclass(frozen=True)
class _LifPixels:
    file: Path
    number: int
    letters: tuple[str, ...]

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        with liffile.LifFile(self.file) as document:
            stored: Any = document.images[self.number]
            for index in indices:
                yield stored.frame(**dict(zip(self.letters, index, strict=True)))


def open_leica(file: Path) -> Image:
    with liffile.LifFile(file) as document:
        parts = [
            _image_of(file, number, stored)
            for number, stored in enumerate(document.images)
            if not stored.is_flim and [one for one in stored.dims if one != "S"][-2:] == ["Y", "X"]
        ]
    if not parts:
        raise AamError("it holds no image of rows and columns. Export one from LAS X as TIFF.")
    return joined(parts)


def _image_of(file: Path, number: int, stored: Any) -> Image:
    def step(letter: str, factor: float = 1) -> float | None:
        """Coordinates are in metres and seconds."""
        places = stored.coords.get(letter, ())
        return factor * abs(places[-1] - places[0]) / (len(places) - 1) if len(places) > 1 else None

    sizes = stored.sizes
    letters = tuple(letter for letter in sizes if letter not in ("Y", "X", "S"))
    image = Image(
        size=(sizes["Y"], sizes["X"]),
        axes=tuple(Axis(_NAMES.get(one, f"axis-{at}"), sizes[one]) for at, one in enumerate(letters)),
        samples=sizes.get("S", 1),
        colour="S" in sizes,
        pixels=_LifPixels(file, number, letters),
    )
    in_metres = stored.xml_element.find(".//DimensionDescription[@DimID='1'][@Unit='m']") is not None
    if in_metres:  # an image that is not calibrated has no unit
        image = with_header_spacing(image, step("Y", 1e6), step("X", 1e6), "µm")
    return with_step(with_step(image, SLICE, step("Z", 1e6), "µm"), TIME, step("T"), "s")
