"""The synthetic samples, for napari's File > Open Sample menu and as a folder to try the dock on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from napari_aam.engine.example import Example
from napari_aam.engine.volume.volume_example import VolumeExample
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.annotations.shapes import write_shapes
from napari_aam.io.annotations.volumes.landmark_files import write_landmarks
from napari_aam.io.files import write_atomically
from napari_aam.io.images.volume_images import from_volume
from napari_aam.io.images.volumes import label_bytes
from napari_aam.samples import sample
from napari_aam.viewer.layers.layer_data import LayerData, to_layer_data

LABELLED = 2  # sample volumes that come with labels
ANNOTATED = 8  # sample images out of 12, so that some are left to search


def bone() -> list[LayerData]:
    return _as_layers("bone")


def chop() -> list[LayerData]:
    return _as_layers("chop")


def ring() -> list[LayerData]:
    return _as_layers("ring")


def kidney() -> list[LayerData]:
    """One volume, with its labels."""
    [example] = sample("kidney", 1)
    place = {"scale": example.volume.spacing, "units": "mm", "axis_labels": ("slice", "row", "column")}
    return [
        (example.volume.data, {"name": "synthetic kidney"} | place, "image"),
        (example.labels, {"name": "synthetic kidney labels"} | place, "labels"),
    ]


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


def write_volumes(examples: Sequence[VolumeExample], folder: Path, labelled: int = LABELLED) -> Path:
    """The volumes as NIfTI files, the first few with their labels and landmarks beside them."""
    for number, example in enumerate(examples):
        image = from_volume(example.volume, example.name, "mm")
        voxels = label_bytes(example.volume.data, image)  # the samples are 8-bit, like labels
        write_atomically(folder / f"{example.name}.nii.gz", voxels)
        if number < labelled:
            write_atomically(folder / f"{example.name}_labels.nii.gz", label_bytes(example.labels, image))
            shape = VolumeShape.of(None, example.landmarks, example.landmark_names)
            write_landmarks(folder / f"{example.name}.mrk.json", shape)
    return folder
