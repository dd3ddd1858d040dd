"""The synthetic samples, for napari's File > Open Sample menu and as a folder to try the dock on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from napari_aam.engine.example import Example
from napari_aam.io.annotations.shapes import write_shapes
from napari_aam.samples import sample
from napari_aam.viewer.layers.layer_data import LayerData, to_layer_data

ANNOTATED = 8  # of 12, so that some are left to search


def bone() -> list[LayerData]:
    return _as_layers("bone")


def chop() -> list[LayerData]:
    return _as_layers("chop")


def ring() -> list[LayerData]:
    return _as_layers("ring")


def _as_layers(name: str) -> list[LayerData]:
    examples = sample(name)
    stack = np.stack([example.image for example in examples])
    shapes = [example.shape for example in examples[:ANNOTATED]]
    outlines = to_layer_data(shapes, f"synthetic {name} outlines", [(plane,) for plane in range(ANNOTATED)])
    return [(stack, {"name": f"synthetic {name}", "rgb": stack.ndim == 4}, "image"), *outlines]


def write_examples(examples: Sequence[Example], folder: Path, annotated: int = ANNOTATED) -> Path:
    """The images as PNG files, the first few with their annotations beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(examples):
        Image.fromarray(example.image).save(folder / f"{example.name}.png")
        if number < annotated:
            write_shapes(folder / f"{example.name}.asf", example.shape, folder / f"{example.name}.png")
    return folder
