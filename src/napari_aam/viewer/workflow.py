"""The controllers and layers of one dock, joined together. Widgets, keys and the console all drive these."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari
from napari.layers import Image, Layer

from napari_aam.engine.errors import AamError
from napari_aam.io.files import FileName
from napari_aam.project.images import FolderImages
from napari_aam.samples import VOLUME_SAMPLES, sample
from napari_aam.viewer.controllers.annotation_import import AnnotationImport
from napari_aam.viewer.controllers.calibrating import Calibrating
from napari_aam.viewer.controllers.comparing_groups import ComparingGroups
from napari_aam.viewer.controllers.dragging import Dragging
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.evaluating import Evaluating
from napari_aam.viewer.controllers.measurement_editing import Measuring
from napari_aam.viewer.controllers.outlining import Outlining
from napari_aam.viewer.controllers.plane_searching import PlaneSearching
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.reviewing import Reviewing
from napari_aam.viewer.controllers.series_view import SeriesView
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.controllers.teamwork import Teamwork
from napari_aam.viewer.controllers.template_editing import TemplateEditing
from napari_aam.viewer.layers.annotation_layers import AnnotationLayers
from napari_aam.viewer.layers.canvas import NapariCanvas
from napari_aam.viewer.layers.doubt_layers import DoubtLayers
from napari_aam.viewer.layers.drawing_layer import DrawingLayer
from napari_aam.viewer.layers.folder_slider import FolderSlider
from napari_aam.viewer.layers.framing import Framing
from napari_aam.viewer.layers.image_display import ImageDisplay
from napari_aam.viewer.layers.keys import Keys
from napari_aam.viewer.layers.measurement_layers import MeasurementLayers
from napari_aam.viewer.layers.mouse import Mouse
from napari_aam.viewer.layers.open_layers import drawn_on
from napari_aam.viewer.layers.overlays import Overlays
from napari_aam.viewer.layers.plane_slider import PlaneSlider
from napari_aam.viewer.layers.rater_layers import RaterLayers
from napari_aam.viewer.layers.result_layers import ResultLayers
from napari_aam.viewer.layers.scale_bar import ScaleBar
from napari_aam.viewer.layers.user_layers import UserLayers
from napari_aam.viewer.layers.weight_painting import WeightPainting
from napari_aam.viewer.sample_data import write_examples, write_volumes
from napari_aam.viewer.volume_workflow import VolumeWorkflow


class Workflow:
    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer = viewer

        # Controllers
        self.session = session = Session()
        self.editing = Editing(session)
        self.outlining = Outlining(self.editing)
        self.templating = TemplateEditing(self.editing)
        self.measuring = Measuring(self.templating)
        self.series = SeriesView(session)
        self.groups = ComparingGroups(self.editing)
        self.dragging = Dragging(self.editing)
        self.training = Training(session)
        self.evaluating = Evaluating(session)
        self.importing = AnnotationImport(session)
        self.calibrating = Calibrating(self.editing)
        self.searching = PlaneSearching(self.editing, self.training, self.importing)
        self.replay = self.searching.replay
        self.reviewing = Reviewing(session, self.training)
        self.teamwork = Teamwork(session)

        # Layers
        self.canvas = canvas = NapariCanvas(viewer, session)
        self.display = ImageDisplay(canvas)
        self.user_layers = UserLayers(self.display)
        self.scale_bar = ScaleBar(canvas, self.calibrating)
        self.slider = PlaneSlider(self.display)
        self.folder_slider = FolderSlider(canvas)
        self.layers = AnnotationLayers(DrawingLayer(canvas, self.outlining), self.dragging)
        self.overlays = Overlays(canvas, self.editing, self.replay)
        self.mouse = Mouse(
            canvas, self.outlining, self.dragging, self.searching, self.measuring, self.scale_bar
        )
        self.measurement_layers = MeasurementLayers(canvas, self.measuring)
        self.rater_layers = RaterLayers(canvas, self.teamwork)
        self.doubt_layers = DoubtLayers(canvas, self.searching)
        self.framing = Framing(canvas)
        self.volumes = VolumeWorkflow(self.display, self.overlays, self.training, self.importing)
        self.keys = Keys(canvas, self.outlining, self.volumes.editing, self.searching)
        self.painting = WeightPainting(canvas, self.editing)
        self.result_layers = ResultLayers(canvas)

        self._samples: list[TemporaryDirectory] = []

    def open_folder(self, folder: FileName, volumes: bool | None = None) -> None:
        self.session.open(partial(FolderImages, folder), volumes)

    def open_layers(
        self, layers: Sequence[Image], as_channels: bool = False, volumes: bool | None = None
    ) -> None:
        self.user_layers.open(layers, as_channels, volumes)

    def open_sample(self, name: str) -> None:
        """A synthetic folder to try things on, deleted when napari ends."""
        self._samples.append(TemporaryDirectory(prefix="napari-aam-", ignore_cleanup_errors=True))
        folder = Path(self._samples[-1].name) / f"synthetic {name}"
        write: Any = write_volumes if name in VOLUME_SAMPLES else write_examples
        self.session.open(lambda: FolderImages(write(sample(name), folder)))

    def add_result_layers(self) -> None:
        (self.volumes.add_result_layers if self.session.are_volumes else self.result_layers.add)()

    def import_layers(self, layers: Sequence[Layer], separate: bool = False) -> None:
        """Take the user's own Shapes and Points layers as annotations of the image layer on show."""
        if self.session.are_volumes:
            self.volumes.import_layers(layers)
            return
        (key, _), image = self.session.need_image(), self.canvas.image_layer
        if not layers or image is None:
            raise AamError("There is no Shapes or Points layer to take. Draw one, or use the Annotate step.")
        on_sliders = self.folder_slider.key_at if self.folder_slider.keys else None
        self.importing.from_shapes(
            drawn_on(
                image, self.session.need_project().images.info(key.image), key, layers, separate, on_sliders
            )
        )
        for layer in layers:
            layer.visible = False
