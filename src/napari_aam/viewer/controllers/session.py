"""Opens projects and images for one dock, and tells its other parts what has changed."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from napari import layers
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.io.annotations.known_sizes import CHOSEN, IMPORTED, STEPS
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.images import Images
from napari_aam.project.volume_work import last_used, switched
from napari_aam.viewer.controllers.jobs import BackgroundJob, Jobs, timer
from napari_aam.viewer.controllers.session_state import SessionState
from napari_aam.viewer.controllers.shown_plane import ShownPlane, read_plane

SAVE_PATIENCE = 0.03  # seconds that the GUI waits for the disk before it lets a save go on behind it
SYNCHRONIZE_MS = 2000  # between looks at what other windows have saved


class Session(SessionState):
    """Every signal is emitted on the GUI thread. `changed` follows all the others."""

    opened = Signal()  # another project
    leaving = Signal()  # the last chance to finish an edit of the image on show
    shown = Signal()  # another plane is on show
    edited = Signal(frozenset)  # the keys whose entries changed
    setting_changed = Signal(str)  # its name in the project
    sizes_changed = Signal()  # the pixel size of some image
    model_changed = Signal()
    closed = Signal()  # time to let go of the viewer

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self.report, self.say)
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

    def open(self, images: Callable[[], Images], volumes: bool | None = None) -> None:
        """Open the project of `images`, which is called on a worker. By default it is the kind last used."""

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
