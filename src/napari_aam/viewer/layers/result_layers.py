"""Results as ordinary Shapes, Points and Labels layers, which are the user's to keep."""

from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.io.images.axes import CHANNEL
from napari_aam.io.images.image import Image
from napari_aam.io.provenance.labels import mark_objects
from napari_aam.io.provenance.marks import Mark
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import MARKS, RESULT, LayerData, to_layer_data
from napari_aam.viewer.layers.layer_images import placement


class ResultLayers:
    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self._job = self.session.job("Making layers")
        self._source_of: WeakKeyDictionary[Layer, tuple] = WeakKeyDictionary()  # a folder and a key
        self.session.shown.connect(self._hide_other_images_layers)

    def add(self) -> None:
        """Add layers for the image on show or, in the user's own stack, for every plane."""
        project, (shown, _) = self.session.need_project(), self.session.need_image()
        if (under := self.canvas.image_layer) is None:
            raise AamError("The image's layer was deleted. Open the image again first.")
        as_stack = under.ndim > 2
        keys = [key for key in project.keys if key.image == shown.image] if as_stack else [shown]

        def work(progress: Progress) -> list[LayerData]:
            shapes = {key.plane: project[key].shapes for key in keys}
            return result_data(project.images.info(shown.image), shapes, as_stack, progress)

        def add(data: list[LayerData]) -> None:
            for layer in add_results(self.canvas.viewer, under, data):
                if project.images.folder:
                    self._source_of[layer] = project.images.folder, shown

        self._job.start(work, add)

    def _hide_other_images_layers(self) -> None:
        """Layers made for another image of the folder would pass for the shapes of this one."""
        folder = self.session.need_project().images.folder
        for layer, source in self._source_of.items():
            layer.visible = source == (folder, self.session.wanted)


def result_data(
    image: Image, shapes: Mapping[int, Sequence[Shape]], as_stack: bool, progress: Progress
) -> list[LayerData]:
    """Labels, Shapes and Points for the shapes on each plane: with the stack's axes, or else of one plane.

    An image too large for memory gets no Labels.
    """
    from napari_aam.batch.label_images import object_labels

    if not any(shapes.values()):
        raise AamError(f"There is no object on {image.name} to make layers of.")
    size = image.part_at(min(shapes)).known_size
    axes = image.axes if as_stack else ()
    labels = np.zeros((*(axis.length for axis in axes), *size) if not image.is_lazy else (), np.uint16)
    every: list[Shape] = []
    marks: list[Mark] = []
    positions: list[tuple[int, ...]] = []
    for done, (plane, here) in enumerate(shapes.items()):
        progress(done, len(shapes), "Making layers")
        if here:
            position = image.stored_indices(plane)[0] if as_stack else ()
            if labels.ndim:  # an object is the same on every channel
                on_all = (
                    slice(None) if axis.name == CHANNEL else at
                    for axis, at in zip(axes, position, strict=True)
                )
                labels[tuple(on_all)] = painted = object_labels(here, size)
                marks += mark_objects(painted, [shape.origin for shape in here])
            every += here
            positions += [position] * len(here)
    name = f"{image.name} result"
    outlines = to_layer_data(every, name, positions)
    return (
        [(labels, {"name": f"{name} labels", "metadata": {MARKS: marks}}, "labels"), *outlines]
        if labels.ndim
        else outlines
    )


def add_results(viewer: napari.Viewer, under: ImageLayer, data: Sequence[LayerData]) -> list[Layer]:
    """Add what `result_data` gave, with the scale and place of the image layer."""
    place = placement(under, under.ndim)
    layers = [Layer.create(one, attributes | place, kind) for one, attributes, kind in data]
    for layer in layers:
        layer.metadata[RESULT] = True
        viewer.add_layer(layer)
    return layers
