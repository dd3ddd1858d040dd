"""The controllers and layers that a dock has for volumes. The rest of its workflow serves both."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.volume_shape import painted
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.volume_dragging import VolumeDragging
from napari_aam.viewer.controllers.volume_editing import VolumeEditing
from napari_aam.viewer.controllers.volume_measuring import VolumeMeasuring
from napari_aam.viewer.controllers.volume_searching import VolumeSearching
from napari_aam.viewer.layers.image_display import ImageDisplay
from napari_aam.viewer.layers.layer_data import RESULT
from napari_aam.viewer.layers.layer_images import in_pixels
from napari_aam.viewer.layers.overlays import Overlays
from napari_aam.viewer.layers.volume_canvas import VolumeCanvas
from napari_aam.viewer.layers.volume_mouse import VolumeMouse
from napari_aam.viewer.layers.volume_overlays import VolumeOverlays
from napari_aam.viewer.layers.volume_painting import VolumePainting


class VolumeWorkflow:
    def __init__(
        self, display: ImageDisplay, modes: Overlays, training: Training, importing: AnnotationImport
    ) -> None:
        self.session = display.session
        self.editing = VolumeEditing(modes.editing)
        self.dragging = VolumeDragging(self.editing)
        self.searching = VolumeSearching(self.editing, training, importing)
        self.measuring = VolumeMeasuring(self.editing)

        self.canvas = VolumeCanvas(display)
        self.painting = VolumePainting(self.canvas, self.editing)
        self.overlays = VolumeOverlays(self.canvas, self.dragging, self.searching.replay, modes)
        self.mouse = VolumeMouse(self.canvas, self.dragging, self.searching)

    def show_landmark(self, index: int) -> None:
        """Select a landmark and, if it is placed, go to its slice."""
        editing, shape = self.editing.editing, self.editing.specimen.shape
        editing.select(editing.active, index)
        if shape.present[index : index + 1].any():
            self.canvas.go_to(self.session.need_volume()[1].to_voxels(shape.landmarks[index]))

    def import_layers(self, layers: Sequence[Layer]) -> None:
        """Take the user's own Labels and Points layers as the annotation of the volume on show."""
        (_, volume), image = self.session.need_volume(), self.canvas.image_layer
        if (
            not layers
            or image is None
            or not all(isinstance(one, Labels | Points) and one.ndim == 3 for one in layers)
        ):
            raise AamError("A volume takes a Labels or a Points layer that has its three axes.")
        for layer in layers:
            if isinstance(layer, Labels):
                self.editing.paint(layer.data[0] if layer.multiscale else layer.data)
            else:
                self.editing.set_landmarks(volume.to_world(in_pixels([layer.data], layer, image)[0]))
            layer.visible = False

    def add_result_layers(self) -> list[Layer]:
        """Ordinary Labels and Points layers of the volume on show, which are the user's to keep."""
        (key, volume), shapes = self.session.need_volume(), [one.shape for one in self.editing.specimens]
        name = f"{self.session.need_project().label(key)} result"
        if not shapes or self.canvas.volume is None:
            raise AamError(f"There is no object on {key} to make layers of.")
        points = np.vstack([shape.landmarks[shape.present] for shape in shapes])
        common: dict[str, Any] = self.canvas.placement()
        made: list[Layer] = []
        if any(shape.crop for shape in shapes):
            made.append(
                Labels(
                    painted(shapes, volume.size, self.editing.shows_objects), name=f"{name} labels", **common
                )
            )
        if len(points):
            made.append(Points(volume.to_voxels(points), name=f"{name} landmarks", size=2, **common))
        for layer in made:
            layer.metadata[RESULT] = True
            self.canvas.viewer.add_layer(layer)
        return made
