"""Runs the model over a whole project, and takes the results away as files or layers."""

import time
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, proposal
from napari_aam.project.images import ArrayImages
from napari_aam.project.learning import is_open_to_proposals
from napari_aam.viewer.controllers.jobs import Job
from napari_aam.viewer.controllers.searching import Searching
from napari_aam.viewer.layers.canvas import Canvas
from napari_aam.viewer.layers.layer_data import to_layer_data
from napari_aam.viewer.layers.open_layers import placement

if TYPE_CHECKING:
    from napari_aam.batch.run import Result
    from napari_aam.engine.model import Model

SAVE_SECONDS = 1.0  # between saves while results stream in


class Reviewing:
    """`errors` says why the last run failed on some images."""

    def __init__(self, canvas: Canvas, searching: Searching) -> None:
        self.canvas, self.searching, self.session = canvas, searching, searching.session
        self.errors: dict[Key, str] = {}
        self._made: WeakKeyDictionary[Layer, tuple] = (
            WeakKeyDictionary()
        )  # the folder's image that each is of
        self.session.opened.connect(lambda: self.errors.clear())
        self.session.shown.connect(self._hide_other_images_layers)

    def run_all(self) -> None:
        """Waits for a training that is under way, so that the last accepted image counts."""
        session, project = self.session, self.session.need_project()
        if "train" not in session.jobs.running:
            session.need_model()
        self.errors = {}
        all_objects, errors = self.searching.all_objects, self.errors

        def work(job: Job) -> str:
            while "train" in session.jobs.running:
                job.progress(0, 0, "Waiting for the training")
                time.sleep(0.05)
            session.wait_for_engine(job)
            return _run_all(project, session.need_model(), all_objects, errors, job.progress)

        session.jobs.start("run all", work, session.say, "Running")

    def export(self, folder: FileName, format: str) -> None:
        """Every image's shapes as they are now, each with its status."""
        session, project, model = self.session, self.session.need_project(), self.session.model

        def work(job: Job) -> str:
            from napari_aam.batch.export import Item, export

            items = []
            for key in project.keys:
                if (entry := project[key]).status != "empty":
                    confidence = [specimen.confidence for specimen in entry.specimens]
                    flags = [one.needs_review and entry.status != "accepted" for one in entry.specimens]
                    image = _file_or_plane(project, key)
                    items.append(Item(image, entry.shapes, key.plane, confidence, flags, entry.status))
            summary = export(items, folder, model, format=format, progress=job.progress)
            return " ".join([str(summary), *summary.notes, *(message for _, message in summary.errors)])

        session.jobs.start("export", work, session.say, "Exporting")

    def to_layers(self) -> None:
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
            stack = project.images.stacks[shown.image]
            keys = [key for key in project.keys if key.image == shown.image]
            positions, extent = {key: stack.position(key.plane) for key in keys}, stack.extent

        def work(job: Job) -> list[Any]:
            from napari_aam.batch.label_images import object_labels

            labels = np.zeros(extent, np.uint16)
            shapes: list[Shape] = []
            planes: list[tuple[int, ...]] = []
            for done, (key, position) in enumerate(positions.items()):
                job.progress(done, len(positions), "Making layers")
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
                    self._made[layer] = project.images.folder, shown

        self.session.jobs.start("layers", work, add, "Making layers")

    def _hide_other_images_layers(self) -> None:
        """They would pass for the shapes of the image on show."""
        folder = self.session.need_project().images.folder
        for layer, source in self._made.items():
            layer.visible = source == (folder, self.session.wanted)


def _run_all(
    project: Project, model: "Model", every: bool, errors: dict[Key, str], progress: Progress
) -> str:
    """Results are saved as they come, so that a cancelled run goes on where it stopped."""
    from napari_aam.batch.run import segment

    project.images.count_planes(progress)
    keys = {project.label(key): key for key in project.keys if _wants_a_search(project, key, model, every)}
    if not keys:
        return "Every image has a result already."
    found: dict[Key, Entry] = {}
    saved = time.monotonic()

    def collect(result: "Result") -> None:
        nonlocal saved
        key = keys[str(result.source)]
        if result.error:
            errors[key] = result.error
        else:
            found[key] = proposal(result.fits, "" if every else model.fingerprint)
        if time.monotonic() > saved + SAVE_SECONDS:
            project.propose(found)
            found.clear()
            saved = time.monotonic()

    planes = [(name, partial(project.images.read, key), None, "px") for name, key in keys.items()]
    try:
        settings = project.search_settings
        return str(
            segment(model, planes, settings=settings, all_objects=every, progress=progress, on_result=collect)
        )
    finally:
        project.propose(found)


def _wants_a_search(project: Project, key: Key, model: "Model", every: bool) -> bool:
    entry = project[key]
    if every:
        return not entry.is_users_work
    return is_open_to_proposals(project, key) and entry.model != model.fingerprint


def _file_or_plane(project: Project, key: Key) -> Any:
    if project.images.folder:
        return project.images.folder / key.image
    info = project.images.info(key.image)
    return project.label(key), partial(project.images.read, key), info.spacing, info.unit
