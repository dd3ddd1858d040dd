"""What one dock is working on: a project, one of its images, and a model."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from napari.utils.notifications import notification_manager
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.io.images.image import Image
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key
from napari_aam.project.images import Images
from napari_aam.viewer.controllers.jobs import Job, Jobs, timer

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

SAVE_PATIENCE = 0.03  # seconds that the GUI waits for the disk before it lets a save go on behind it
SYNCHRONIZE_MS = 2000


@dataclass(frozen=True, eq=False)
class Plane:
    """The image on show. `pixels` is None if it cannot be read. `limits` are its contrast limits."""

    key: Key
    pixels: np.ndarray | None = None
    info: Image = field(default_factory=Image)
    limits: tuple[float, float] = (0, 1)


class Session:
    """Every signal is emitted on the GUI thread. `changed` follows all the others."""

    opened = Signal()
    leaving = Signal()  # the last chance to finish an edit of the image on show
    shown = Signal()
    edited = Signal(list)
    model_changed = Signal()
    changed = Signal()

    def __init__(self) -> None:
        self.jobs = Jobs(self.report)
        self.project: Project | None = None
        self.plane: Plane | None = None
        self.wanted: Key | None = None  # the image on show, or the one being loaded
        self.model: Model | None = None
        self.message = ""
        self.error: Exception | None = None
        self._engine_is_ready = threading.Event()
        self._timer = timer(self._synchronize, SYNCHRONIZE_MS, repeats=True)
        self.jobs.changed.connect(self.changed.emit)
        for signal in (self.opened, self.shown, self.edited, self.model_changed):
            signal.connect(lambda: self.changed.emit(), priority=-1)

    # Messages

    def say(self, message: str, error: Exception | None = None) -> None:
        self.message, self.error = message, error
        self.changed.emit()

    def report(self, error: Exception) -> None:
        while error.__cause__ and type(error).__name__ == "EmitLoopError":
            error = error.__cause__  # type: ignore[assignment]
        if repr(error) == repr(self.error):
            return  # the dock may meet it again while showing it, and so on for ever
        if not isinstance(error, AamError | OSError | MemoryError):
            notification_manager.receive_error(type(error), error, error.__traceback__)
        self.say(str(error) or type(error).__name__, error)

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Do what a button, key or click asks, and show in the dock why if it cannot be done."""
        self.say("")
        try:
            action(*arguments)
        except Exception as error:
            self.report(error)

    # What an action needs

    def need_project(self) -> Project:
        if self.project is None:
            raise AamError("Open a folder of images first, or use an open layer.")
        return self.project

    def need_image(self) -> tuple[Key, np.ndarray]:
        self.need_project()
        if self.plane is None or self.plane.pixels is None or self.plane.key != self.wanted:
            raise AamError("No image is on show yet.")
        return self.plane.key, self.plane.pixels

    def need_model(self) -> "Model":
        if self.model is None:
            raise AamError("There is no model yet. Accept an annotation and train, or load a model.")
        return self.model

    def wait_for_engine(self, job: Job) -> None:
        """On a worker, before anything that would compile kernels in this process and stall the GUI."""
        while not self._engine_is_ready.wait(0.05):
            job.progress(0, 0, "Preparing (slow only once)")

    @property
    def entry(self) -> Entry:
        project, plane = self.project, self.plane
        return project[plane.key] if project and plane and plane.pixels is not None else Entry()

    # Opening and moving about

    def open(self, images: Callable[[], Images]) -> None:
        """Open the project of `images`, which is called on a worker."""
        if not self.save_now():
            raise AamError(self.need_project().save_problem)

        def work(_: Job) -> tuple[Project, Key | None]:
            project = Project(images(), SAVE_PATIENCE)
            _load_layer_types()
            return project, project.first_waiting() or next(iter(project.keys), None)

        self.jobs.start("open", work, lambda result: self._take(*result), "Opening")

    def save_now(self) -> bool:
        """Finish any edit and wait for the disk. Returns whether everything is saved."""
        self.leaving.emit()
        if self.project and not self.project.is_saved:
            self.project.synchronize()
        return self.project is None or self.project.is_saved

    def _take(self, project: Project, first: Key | None) -> None:
        self._let_go()
        self.project, self.plane, self.wanted, self.model = project, None, None, None
        project.changed.connect(self._on_edit)
        self._timer.start()
        if first:
            self.go_to(first)
        self.model_changed.emit()
        self.opened.emit()
        self.shown.emit()
        self.jobs.start("headers", lambda job: project.images.count_planes(job.progress), self._on_headers)
        if not self._engine_is_ready.is_set() and "engine" not in self.jobs.running:
            self.jobs.start("engine", self._warm_up)

    def go_to(self, key: Key) -> None:
        """The image and its shapes change together, once the pixels are there."""
        project = self.need_project()
        self.leaving.emit()
        self.wanted = key

        def work(_: Job) -> tuple[Plane, AamError | None]:
            try:
                project[key]  # a damaged line is reported once, here
                pixels = project.images.read(key)
                return Plane(key, pixels, project.images.info(key.image), contrast_limits(pixels)), None
            except AamError as error:
                return Plane(key), error

        def show(result: tuple[Plane, AamError | None]) -> None:
            self.leaving.emit()
            self.plane, error = result
            self.shown.emit()
            if error:
                self.report(error)

        self.jobs.start("image", work, show)

    def step(self, by: int) -> None:
        keys = self.need_project().keys
        if self.wanted in keys:
            self.go_to(keys[(keys.index(self.wanted) + by) % len(keys)])

    def set_model(self, model: "Model | None") -> None:
        self.model = model
        self.model_changed.emit()

    def close(self) -> None:
        self.leaving.emit()
        self._let_go()

    def _let_go(self) -> None:
        self.jobs.cancel(*(name for name in list(self.jobs.running) if name != "engine"))
        self._timer.stop()
        if self.project:
            self.project.changed.disconnect(self._on_edit)
            self.project.synchronize()

    def _on_edit(self, keys: list) -> None:
        project = self.project

        def announce() -> None:
            if self.project is project:
                self.edited.emit(keys)

        if threading.current_thread() is threading.main_thread():
            announce()
        else:
            self.jobs.post(announce)

    def _on_headers(self, _: None) -> None:
        self.edited.emit([])

    def _synchronize(self) -> None:
        self.need_project().synchronize(0)
        self.changed.emit()

    def _warm_up(self, _: Job) -> None:
        try:
            from napari_aam.engine.warm_up import warm_up

            warm_up()
        finally:
            self._engine_is_ready.set()


@cache
def _load_layer_types() -> None:
    """The first layer of each type loads libraries and kernels, which would stall the window for seconds."""
    for layer in (layers.Image(np.zeros((2, 2))), layers.Points([(0, 0)]), layers.Shapes(), layers.Vectors()):
        layer.get_status((0, 0))


def contrast_limits(pixels: np.ndarray) -> tuple[float, float]:
    """From a sample, so that a few saturated pixels do not darken the rest."""
    sample = pixels[:: max(1, pixels.shape[0] // 300), :: max(1, pixels.shape[1] // 300)].astype(float)
    sample = sample[np.isfinite(sample)]
    low, high = np.quantile(sample, [0.001, 0.999]).tolist() if sample.size else (0, 1)
    return (low, high) if high > low else (low, low + 1)
