"""What one dock is working on: a project, one of its images, a model, and the latest message."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils.notifications import notification_manager
from psygnal import Signal

from napari_aam.engine.errors import AamError, noting
from napari_aam.engine.volume.voxels import Volume
from napari_aam.io.files import counted
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key

if TYPE_CHECKING:
    from napari_aam.engine.model import Model
    from napari_aam.engine.volume.volume_model import VolumeModel
    from napari_aam.viewer.controllers.shown_plane import ShownPlane

_ONLY_PLANES = "That is for planes, and these stacks are taken as volumes."


class SessionState:
    """Each `need_...` method returns what an action needs, or tells the user what to do first."""

    changed = Signal()

    def __init__(self) -> None:
        self.project: Project | None = None
        self.plane: ShownPlane | None = None
        self.wanted: Key | None = None  # the image on show, or the one being loaded
        self.model: Model | None = None
        self.volume_model: VolumeModel | None = None  # in place of `model`, in a project of volumes
        self.message = ""
        self.error: Exception | None = None
        self._decoded: tuple[object, Entry] = None, Entry()

    # Messages

    def say(self, message: str, error: Exception | None = None) -> None:
        self.message, self.error = message, error
        self.changed.emit()

    def report(self, error: Exception) -> None:
        while error.__cause__ and type(error).__name__ == "EmitLoopError":
            error = error.__cause__  # type: ignore[assignment]
        if repr(error) == repr(self.error):
            return  # showing an error refreshes the dock, which may raise the same one again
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
        """The key of the image or the volume on show."""
        self.need_project()
        plane = self.plane
        if plane is None or plane.data is None or plane.key != self.wanted:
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
        """The entry of the volume on show. `entry` is that of a plane, and is empty for a volume."""
        return self.any_entry if self.plane and self.plane.volume else Entry()

    @property
    def entry(self) -> Entry:
        return self.any_entry if self.plane and self.plane.pixels is not None else Entry()

    @property
    def any_entry(self) -> Entry:
        """The entry on show. It is kept until the project changes, since decoding many objects is slow."""
        project, plane = self.project, self.plane
        if project is None or plane is None or plane.data is None:
            return Entry()
        if (state := (plane, project.revision)) != self._decoded[0]:
            self._decoded = state, project[plane.key]
        return self._decoded[1]

    def describe_model(self) -> str:
        if (model := self.any_model) is None:
            return "No model yet."
        examples = counted(model.example_count, "example")
        if self.volume_model:
            counts = {"label": len(model.label_values), "landmark": len(model.landmark_names)}
            parts = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
            mirrored = ", ".join(model.mirrored_examples)
            return (
                f"A 3D model of {parts}, from {examples}."
                + f" Mirror images of the others: {mirrored}." * bool(mirrored)
            )
        features = f", with {'deep' if model.is_deep else 'edge'} features" * (model.method == "refined")
        about = f"A {model.method} model of {len(model.mean_shape.points)} points, from {examples}{features}."
        return f"{about} {model.validation}" if model.validation else about

    def keeping_model(self) -> AbstractContextManager[None]:
        """Adds to a training's error message that the previous model stays in use."""
        return noting("The previous model stays in use." * (self.any_model is not None))
