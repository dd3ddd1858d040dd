"""Results as ordinary Shapes, Points and Labels layers, which are the user's to keep."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.project.entry import Key
from napari_aam.project.images import ArrayImages
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.layer_data import to_layer_data
from napari_aam.viewer.layers.open_layers import placement


class ResultLayers:
    def __init__(self, canvas: NapariCanvas) -> None:
        self.canvas, self.session = canvas, canvas.session
        self._job = self.session.job("Making layers")
        self._source_of: WeakKeyDictionary[Layer, tuple] = WeakKeyDictionary()  # a folder and a key
        self.session.shown.connect(self._hide_other_images_layers)

    def add(self) -> None:
        """Of the image on show or, if that is a plane of the user's own stack, of every plane."""
        project, (shown, pixels), image = (
            self.session.need_project(),
            self.session.need_image(),
            self.canvas.image_layer,
        )
        if image is None:
            raise AamError("The image's layer was deleted. Open the image again first.")
        positions: dict[Key, tuple[int, ...]] = {shown: ()}
        extent = pixels.shape[:2]
        if isinstance(project.images, ArrayImages) and image.ndim > 2:
            stack = project.images.info(shown.image)
            keys = [key for key in project.keys if key.image == shown.image]
            positions = {key: stack.stored_indices(key.plane)[0] for key in keys}
            extent = (*(axis.length for axis in stack.axes), *stack.known_size)

        def work(progress: Progress) -> list[Any]:
            from napari_aam.batch.label_images import object_labels

            labels = np.zeros(extent, np.uint16)
            shapes: list[Shape] = []
            planes: list[tuple[int, ...]] = []
            for done, (key, position) in enumerate(positions.items()):
                progress(done, len(positions), "Making layers")
                if here := project[key].shapes:
                    labels[position] = object_labels(here, extent[-2:])
                    shapes, planes = shapes + here, planes + [position] * len(here)
            if not shapes:
                raise AamError(f"{shown.image} has no result yet.")
            name = f"{shown.image} result"
            return [(labels, {"name": f"{name} labels"}, "labels"), *to_layer_data(shapes, name, planes)]

        def add(layers: list[Any]) -> None:
            for data, attributes, kind in layers:
                layer = Layer.create(data, attributes | placement(image, len(extent)), kind)
                self.canvas.viewer.add_layer(layer)
                if project.images.folder:
                    self._source_of[layer] = project.images.folder, shown

        self._job.start(work, add)

    def _hide_other_images_layers(self) -> None:
        """Layers made for another image of the folder would pass for the shapes of this one."""
        folder = self.session.need_project().images.folder
        for layer, source in self._source_of.items():
            layer.visible = source == (folder, self.session.wanted)
