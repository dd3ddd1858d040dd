"""What one dock is working on: a project, one of its images, and a model."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from napari.utils.notifications import notification_manager
from psygnal import Signal

from napari_aam.engine.errors import AamError, noting
from napari_aam.engine.progress import Progress
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.annotations.known_sizes import CHOSEN, IMPORTED, STEPS
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key
from napari_aam.project.images import Images
from napari_aam.project.volume_work import last_used, switched
from napari_aam.viewer.controllers.jobs import BackgroundJob, Jobs, timer
from napari_aam.viewer.controllers.shown_plane import ShownPlane, read_plane

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel

SAVE_PATIENCE = 0.03  # seconds that the GUI waits for the disk before it lets a save go on behind it
_ONLY_PLANES = "That is for planes, and these stacks are taken as volumes."
SYNCHRONIZE_MS = 2000  # between looks at what other windows have saved


class Session:
    """Every signal is emitted on the GUI thread. `changed` follows all the others."""

    opened = Signal()  # another project
    leaving = Signal()  # the last chance to finish an edit of the image on show
    shown = Signal()  # another plane is on show
    edited = Signal(frozenset)  # the keys whose entries changed
    setting_changed = Signal(str)  # its name in the project
    sizes_changed = Signal()  # the pixel size of some image
    model_changed = Signal()
    changed = Signal()
    closed = Signal()  # time to let go of the viewer

    def __init__(self) -> None:
        self.jobs = Jobs(self.report, self.say)
        self.project: Project | None = None
        self.plane: ShownPlane | None = None
        self.wanted: Key | None = None  # the image on show, or the one being loaded
        self.model: Model | None = None
        self.volume_model: VolumeModel | None = None  # in place of `model`, in a project of volumes
        self.message = ""
        self.error: Exception | None = None
        self.series_axis = 0  # of a stack with several leading axes, the one that tracking follows
        self.opening, self.loading, self._counting = self.job("Opening"), self.job(), self.job()
        self._timer = timer(self._synchronize, SYNCHRONIZE_MS, repeats=True)
        self.jobs.changed.connect(self.changed.emit)
        self.setting_changed.connect(self._on_setting)
        self.sizes_changed.connect(self._take_size, priority=3)
        for signal in (self.opened, self.shown, self.edited, self.setting_changed, self.model_changed):
            signal.connect(lambda: self.changed.emit(), priority=-1)

    def job(self, title: str = "", needs_engine: bool = False) -> BackgroundJob:
        """A new kind of background work. It is cancelled when another project opens."""
        return BackgroundJob(self.jobs, title, needs_engine)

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

    def need_key(self) -> Key:
        """Of the image or the volume on show."""
        self.need_project()
        plane = self.plane
        if plane is None or (plane.pixels is None and plane.volume is None) or plane.key != self.wanted:
            raise AamError("No image is on show yet.")
        return plane.key

    def need_image(self) -> tuple[Key, np.ndarray]:
        key, pixels = self.need_key(), self.plane.pixels if self.plane else None
        if pixels is None:
            raise AamError(_ONLY_PLANES)
        return key, pixels

    def need_volume(self) -> tuple[Key, Volume]:
        key, volume = self.need_key(), self.plane.volume if self.plane else None
        if volume is None:
            raise AamError("That is for volumes. In the Images step, take each stack as a volume first.")
        return key, volume

    def need_any_model(self) -> Any:
        if self.any_model is None:
            raise AamError("There is no model yet. Accept an annotation and train, or load a model.")
        return self.any_model

    def need_model(self) -> "Model":
        if self.are_volumes:
            raise AamError(_ONLY_PLANES)
        return self.need_any_model()

    @property
    def any_model(self) -> Any:
        return self.model or self.volume_model

    @property
    def are_volumes(self) -> bool:
        return self.project is not None and self.project.images.are_volumes

    @property
    def volume_entry(self) -> Entry:
        """That of the volume on show. `entry` is empty meanwhile, so that nothing takes it for a plane's."""
        return self.project[self.plane.key] if self.project and self.plane and self.plane.volume else Entry()

    @property
    def entry(self) -> Entry:
        project, plane = self.project, self.plane
        return project[plane.key] if project and plane and plane.pixels is not None else Entry()

    # Opening and moving about

    def open(self, images: Callable[[], Images], volumes: bool | None = None) -> None:
        """Open the project of `images`, which is called on a worker. By default, the last used."""

        def find() -> Project:
            project = last_used(images(), SAVE_PATIENCE, by_format=volumes is None)
            return project if volumes in (None, project.images.are_volumes) else switched(project)

        self._open(find)

    def use_volumes(self, volumes: bool) -> None:
        """Take each stack as one volume, or as planes."""
        project = self.need_project()
        if volumes != project.images.are_volumes:
            self._open(lambda: switched(project))

    def _open(self, find: Callable[[], Project]) -> None:
        if not self.save_now():
            raise AamError(self.need_project().save_problem)

        def work(_: Progress) -> tuple[Project, Key | None]:
            project = find()
            _load_layer_types()
            return project, project.first_waiting() or next(iter(project.keys), None)

        self.opening.start(work, lambda result: self._take(*result))

    def save_now(self) -> bool:
        """Finish any edit and wait for the disk. Returns whether everything is saved."""
        self.leaving.emit()
        if self.project and not self.project.is_saved:
            self.project.synchronize()
        return self.project is None or self.project.is_saved

    def _take(self, project: Project, first: Key | None) -> None:
        self._release_project()
        self.project, self.plane, self.wanted, self.model = project, None, None, None
        self.volume_model = None
        project.changed.connect(self._on_edit)
        self._timer.start()
        if first:
            self.go_to(first)
        self.model_changed.emit()
        self.opened.emit()
        self.shown.emit()
        self._counting.start(project.images.count_planes)
        self.jobs.prepare_engine()

    def go_to(self, key: Key) -> None:
        """The image and its shapes change together, once the pixels are there."""
        project = self.need_project()
        self.leaving.emit()
        self.wanted = key
        self.loading.start(lambda _: read_plane(project, key), self._show)

    def _show(self, plane: ShownPlane) -> None:
        self.leaving.emit()
        self.plane, self.need_project().in_hand = plane, None
        self.shown.emit()
        if plane.error:
            self.report(plane.error)

    def step(self, by: int) -> None:
        keys = self.need_project().keys
        if self.wanted in keys:
            self.go_to(keys[(keys.index(self.wanted) + by) % len(keys)])

    def describe_model(self) -> str:
        if (model := self.any_model) is None:
            return "No model yet."
        examples = f"{model.example_count} example{'s' * (model.example_count != 1)}"
        if self.volume_model:
            counts = {"label": len(model.label_values), "landmark": len(model.landmark_names)}
            parts = " and ".join(
                f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count
            )
            mirrored = ", ".join(model.mirrored_examples)
            return (
                f"A 3D model of {parts}, from {examples}."
                + f" Mirror images of the others: {mirrored}." * bool(mirrored)
            )
        features = f", with {'deep' if model.is_deep else 'edge'} features" * (model.method == "refined")
        about = f"A {model.method} model of {len(model.mean_shape.points)} points, from {examples}{features}."
        return f"{about} {model.validation}" if model.validation else about

    def keeping_model(self) -> AbstractContextManager[None]:
        """For a training: if it is refused, the message says what is used instead."""
        return noting("The previous model stays in use." * (self.any_model is not None))

    def set_model(self, model: Any) -> None:
        is_3d = model is not None and model.method == "volume"
        self.model, self.volume_model = (None, model) if is_3d else (model, None)
        self.model_changed.emit()

    def close(self) -> None:
        self.leaving.emit()
        self._release_project()
        self.closed.emit()
        self.jobs.stop_redraws()

    def _release_project(self) -> None:
        self.jobs.cancel_all()
        self._timer.stop()
        if self.project:
            self.project.changed.disconnect(self._on_edit)
            self.project.synchronize()

    def _on_edit(self, changes: list[Key | str]) -> None:
        project = self.project

        def announce() -> None:
            if self.project is not project:
                return
            if keys := frozenset(change for change in changes if isinstance(change, Key)):
                self.edited.emit(keys)
            for name in changes:
                if isinstance(name, str):
                    self.setting_changed.emit(name)

        if threading.current_thread() is threading.main_thread():
            announce()
        else:
            self.jobs.post(announce)

    def _on_setting(self, name: str) -> None:
        if name in (CHOSEN, IMPORTED):
            self.sizes_changed.emit()
        if name in (CHOSEN, STEPS) and self.are_volumes and self.wanted:
            self.go_to(self.wanted)  # a volume holds its voxel size

    def _take_size(self) -> None:
        """The plane on show has its new pixel size before anything is measured or drawn again."""
        if self.project and (plane := self.plane) and plane.pixels is not None:
            with suppress(AamError):  # a file that has gone is reported when it is next read
                plane.info = self.project.images.info(plane.key.image).part_at(plane.key.plane)
        self.changed.emit()

    def _synchronize(self) -> None:
        self.need_project().synchronize(0)
        self.changed.emit()


@cache
def _load_layer_types() -> None:
    """The first layer of each type loads libraries and kernels, which would stall the window for seconds."""
    for layer in (layers.Image(np.zeros((2, 2))), layers.Points([(0, 0)]), layers.Shapes(), layers.Vectors()):
        layer.get_status((0, 0))
