"""The parts of one dock's workflow, joined together. Widgets, keys and the console all drive these."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
from napari.layers import Image, Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName
from napari_aam.project import importing
from napari_aam.project.images import ArrayImages, FolderImages
from napari_aam.samples import sample
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.evaluating import Evaluating
from napari_aam.viewer.controllers.retraining import Training
from napari_aam.viewer.controllers.reviewing import Reviewing
from napari_aam.viewer.controllers.searching import Searching
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.layers.annotation_layers import AnnotationLayers
from napari_aam.viewer.layers.canvas import Canvas
from napari_aam.viewer.layers.framing import Framing
from napari_aam.viewer.layers.keys import Keys
from napari_aam.viewer.layers.mouse import Mouse
from napari_aam.viewer.layers.open_layers import drawn_on, stack_of
from napari_aam.viewer.layers.overlays import Overlays
from napari_aam.viewer.layers.weight_painting import WeightPainting
from napari_aam.viewer.sample_data import write_examples


class Workflow:
    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer = viewer
        self.session = Session()
        self.canvas = Canvas(viewer, self.session)
        self.editing = Editing(self.session)
        self.training = Training(self.session)
        self.evaluating = Evaluating(self.session)
        self.searching = Searching(self.editing)
        self.searching.stack_axis = self.canvas.slider_axis
        self.layers = AnnotationLayers(self.canvas, self.editing)
        self.overlays = Overlays(self.layers, self.searching)
        self.mouse = Mouse(self.layers, self.searching)
        self.framing = Framing(self.canvas)
        self.keys = Keys(self.canvas, self.editing)
        self.painting = WeightPainting(self.canvas, self.editing)
        self.reviewing = Reviewing(self.canvas, self.searching)
        self.redraws = [self.layers.timer, self.overlays.timer]
        self.import_problems: list[str] = []
        self._samples: list[TemporaryDirectory] = []
        self.session.opened.connect(self._on_open)

    def open_folder(self, folder: FileName) -> None:
        self.session.open(partial(FolderImages, folder))

    def open_layers(self, layers: Sequence[Image]) -> None:
        if not layers:
            raise AamError("There is no image layer. Drag an image onto napari, or open a folder.")
        self.session.open(partial(ArrayImages, {layer.name: stack_of(layer) for layer in layers}))
        self.canvas.sources = {layer.name: layer for layer in layers}

    def open_sample(self, name: str) -> None:
        """A synthetic folder to try things on, deleted when napari ends."""
        self._samples.append(TemporaryDirectory(prefix="napari-aam-", ignore_cleanup_errors=True))
        folder = Path(self._samples[-1].name) / f"synthetic {name}"
        self.session.open(lambda: FolderImages(write_examples(sample(name), folder)))

    def import_files(self, annotations: FileName | None = None, masks: FileName | None = None) -> None:
        self._import(partial(importing.read_annotations, self.session.need_project(), annotations, masks))

    def import_layers(self, layers: Sequence[Layer], separate: bool = False) -> None:
        """Take the user's own Shapes and Points layers as annotations of the image layer on show."""
        project, (key, _), image = (
            self.session.need_project(),
            self.session.need_image(),
            self.canvas.image_layer,
        )
        if not layers or image is None:
            raise AamError("There is no Shapes or Points layer to take. Draw one, or use the Annotate step.")
        self._import(partial(importing.from_drawings, project, drawn_on(image, key, layers, separate)))
        for layer in layers:
            layer.visible = False

    @property
    def is_drawing(self) -> bool:
        """Whether something is still to be drawn."""
        return any(timer.isActive() for timer in self.redraws)

    def close(self) -> None:
        self.session.close()
        self.searching.hold()
        self.mouse.close()
        self.keys.close()
        self.canvas.close()
        for timer in self.redraws:
            timer.stop()

    def _on_open(self) -> None:
        project, self.import_problems = self.session.need_project(), []
        if project.images.folder:
            self._import(partial(importing.read_beside, project), asked=False)

    def _import(self, read: Callable[[Progress], importing.Import], asked: bool = True) -> None:
        take = partial(self._take_in, asked=asked)
        self.session.jobs.start("import", lambda job: read(job.progress), take, "Importing")

    def _take_in(self, found: importing.Import, asked: bool) -> None:
        session, project = self.session, self.session.need_project()
        taken, self.import_problems = importing.take_in(project, found, asked), found.problems
        if not asked and session.wanted in taken and (waiting := project.first_waiting()):
            session.go_to(waiting)
        kept = len(found.entries) - len(taken)
        if asked or ((taken or found.problems) and not session.error):
            session.say(
                f"Took in the annotations of {len(taken)} image{'s' * (len(taken) != 1)}."
                + (f" {kept} kept your own work." if kept else "")
                + (" Some were left out: see the Images step." if found.problems else "")
            )
        self.searching.propose()
