"""The dock, for scripts and napari's console (docs/scripting.md)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Fit
from napari_aam.io.files import FileName
from napari_aam.project.document import KeyLike, Project
from napari_aam.project.entry import Key
from napari_aam.viewer.workflow import Workflow

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


class Handle:
    """Each method does what its button does, returns when that is done, and raises what the dock shows."""

    def __init__(self, work: Workflow) -> None:
        self._work, self._session = work, work.session
        self.viewer = work.viewer

    @property
    def project(self) -> Project | None:
        return self._session.project

    @property
    def key(self) -> Key | None:
        """The name and plane of the image on show."""
        return self._session.plane.key if self._session.plane else None

    @property
    def image(self) -> np.ndarray | None:
        return self._session.plane.pixels if self._session.plane else None

    @property
    def shapes(self) -> list[Shape]:
        return self._session.entry.shapes

    @property
    def fit(self) -> Fit | None:
        """The result of the last search or proposal."""
        return self._work.searching.fit

    @property
    def model(self) -> "Model | None":
        return self._session.model

    @model.setter
    def model(self, model: "Model") -> None:
        self._do(self._work.training.use, model)

    def open(self, images: FileName | Image | Sequence[Image]) -> Project:
        """Open a folder, an image layer or several image layers."""
        if isinstance(images, Image | list | tuple):
            layers = [images] if isinstance(images, Image) else images
            self._do(self._work.open_layers, [getattr(layer, "__wrapped__", layer) for layer in layers])
        else:
            self._do(self._work.open_folder, images)
        return self._session.need_project()

    def import_annotations(self, annotations: FileName | None = None, masks: FileName | None = None) -> None:
        self._do(self._work.importing.from_files, annotations, masks)

    def import_layers(self, *layers: Layer, separate: bool = False) -> None:
        self._do(self._work.import_layers, layers, separate)

    def go_to(self, image: KeyLike) -> None:
        self._do(self._session.go_to, self._session.need_project().key(image))

    def accept(self) -> None:
        self._do(self._work.editing.accept)

    def undo(self) -> None:
        self._do(self._work.editing.undo)

    def redo(self) -> None:
        self._do(self._work.editing.undo, True)

    def train(self, **changes: Any) -> "Model":
        """Train on what is accepted. `changes` become the project's training settings."""
        project = self._session.need_project()
        project.train_settings = project.train_settings.updated(**changes)
        self._do(self._work.training.train)
        return self._session.need_model()

    def search(
        self, start: Shape | None = None, *, near: Any = None, within: Any = None, **changes: Any
    ) -> Fit:
        """Search the image on show for one object. `changes` become the project's search settings."""
        return self._search(False, False, (start, near, within), changes)[0]

    def search_all(self, *, within: Any = None, **changes: Any) -> list[Fit]:
        return self._search(True, False, (None, None, within), changes)

    def track(self, start: Shape | None = None, **changes: Any) -> None:
        """Search the image on show and follow the object through the stack. The project gets the results."""
        self._search(False, True, (start, None, None), changes)

    def suggest(self) -> Key | None:
        self._do(self._work.searching.suggest)
        return self.key

    def run_all(self) -> None:
        self._do(self._work.run_all)

    def to_layers(self) -> list[Layer]:
        before = list(self.viewer.layers)
        self._do(self._work.result_layers.add)
        return [layer for layer in self.viewer.layers if layer not in before]

    def export(self, folder: FileName, format: str = "asf") -> None:
        self._do(self._work.reviewing.export, folder, format)

    def wait(self) -> None:
        """Return once nothing runs in the background. The window stays live meanwhile."""
        self._session.jobs.wait()

    def _search(self, every: bool, tracked: bool, where: tuple, changes: dict[str, Any]) -> list[Fit]:
        project, searching = self._session.need_project(), self._work.searching
        project.search_settings = project.search_settings.updated(**changes)
        searching.all_objects, searching.through_stack, searching.adds_object = every, tracked, False
        self._do(searching.search, *where)
        last = self._work.replay.last
        return list(last.fits) if last else []

    def _do(self, action: Callable[..., Any], *arguments: Any) -> None:
        self.wait()
        self._session.say("")
        action(*arguments)
        self.wait()
        if self._session.error:
            raise self._session.error

    def __repr__(self) -> str:
        shown = repr(str(self.key)) if self.key else None
        return f"Handle(project={self.project}, key={shown}, model={self.model}, fit={self.fit})"
