"""What the dock has open, and how the handle waits for an action."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from napari_aam.engine.example import Example
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Fit
from napari_aam.project import learning
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.viewer.handle.volume_handle import VolumeHandle

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.viewer.workflow import Workflow


class HandleState:
    def __init__(self, work: "Workflow") -> None:
        self._work, self._session = work, work.session
        self.viewer = work.viewer
        self.volumes = VolumeHandle(work, self._do)

    @property
    def project(self) -> Project | None:
        """Every image's shapes and status, or None before anything is open."""
        return self._session.project

    @property
    def key(self) -> Key | None:
        """The name and plane of the image on show."""
        return self._session.plane.key if self._session.plane else None

    @property
    def image(self) -> Any:
        """The pixels on show or, where stacks are volumes, the `Volume`."""
        return self._session.plane and self._session.plane.data

    @property
    def shapes(self) -> list[Shape]:
        """The shapes on the image on show, one for each object."""
        key = self.key  # decoded anew, so that a script that changes them leaves the dock's own alone
        return self._session.need_project()[key].shapes if key and self.image is not None else []

    @property
    def measurements(self) -> dict[str, float]:
        """The measurements of the selected object by name, as the Measure step shows them."""
        if self._session.are_volumes:
            return self._work.volumes.measuring.measured()
        return {name: reading.value for name, (reading, _) in self._work.measuring.values().items()}

    @property
    def examples(self) -> list[Example]:
        """The accepted shapes with their images, for `aam.train` and `aam.cross_validate`."""
        project = self._session.need_project()
        return learning.examples(project) if project.accepted() else []

    @property
    def fit(self) -> Fit | None:
        """The result of the last search or proposal."""
        return next(iter(self._searching.fits), None)

    @property
    def model(self) -> "Model | None":
        """The model in use. Assigning one switches retraining off."""
        return self._session.any_model

    @model.setter
    def model(self, model: "Model") -> None:
        self._do(self._work.training.use, model)

    @property
    def rater(self) -> str:
        """Your name, which is saved with what you edit and accept. Assign to it to change it."""
        return self._work.teamwork.rater

    @rater.setter
    def rater(self, name: str) -> None:
        self._do(self._work.teamwork.set_rater, name)

    def wait(self) -> None:
        """Return once nothing runs in the background. The window stays live meanwhile.

        Examples
        --------
        >>> aam_dock.wait()  # doctest: +SKIP
        """
        self._session.jobs.wait()

    @property
    def _searching(self) -> Any:
        return self._work.volumes.searching if self._session.are_volumes else self._work.searching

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
