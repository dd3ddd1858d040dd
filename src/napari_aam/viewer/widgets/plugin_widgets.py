"""Train and Search as magicgui widgets of their own, which work on plain layers and keep no project."""

from functools import partial
from typing import TYPE_CHECKING, Any

import napari
from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_aam.engine.errors import AamError
from napari_aam.engine.settings import Settings
from napari_aam.viewer.controllers.session import Session
from napari_aam.viewer.layer_workflows import LayerSearch, LayerTraining
from napari_aam.viewer.layers.open_layers import layer_choices
from napari_aam.viewer.widgets.panel import Controls, Fold, native, offer, row, text_label, tooltip
from napari_aam.viewer.widgets.replay_controls import ReplayControls
from napari_aam.viewer.widgets.settings_form import SettingsForm
from napari_aam.viewer.widgets.status_bar import StatusBar

if TYPE_CHECKING:
    from napari_aam.engine.model import Model


class LayerBox(ComboBox):
    """Its value is a tuple of one layer, or false. napari resets its choices when the layers change."""

    def __init__(
        self, viewer: napari.Viewer, label: str, kind: type[Layer], tip: str, nothing: str = ""
    ) -> None:
        self._layer_choices = partial(layer_choices, viewer, kind, nothing)
        super().__init__(label=label, tooltip=tooltip(tip))

    def reset_choices(self, *_: Any) -> None:
        offer(self, self._layer_choices())


class PluginWidget(Container):
    """magicgui's fields for the layers, and under them the dock's own parts."""

    def __init__(self, viewer: napari.Viewer, session: Session, fields: list[Any]) -> None:
        super().__init__(widgets=fields)
        self.viewer, self.session = viewer, session
        self.controls, self.status = Controls(session), StatusBar(session)
        self.controls.box.setContentsMargins(0, 0, 0, 0)
        self._parts: list[Any] = [self.controls, self.status]
        self._refresher = session.jobs.delayed(self.refresh)
        session.changed.connect(self._refresh_soon)
        self.native_parent_changed.connect(self._on_new_parent)

    def lay_out(self, owner: LayerTraining | LayerSearch, *widgets: Any) -> None:
        """These widgets, then a fold with the owner's settings, then the status bar."""

        def change(settings: Settings) -> None:
            owner.settings = settings  # type: ignore[assignment]

        self.settings = SettingsForm(self.session, type(owner.settings), lambda: owner.settings, change)
        self._parts.append(self.settings)
        self.controls.add(*widgets, Fold("Settings", self.settings), self.status)
        self.controls.box.addStretch()
        self.native.layout().addWidget(self.controls, 1)
        self.refresh()

    def refresh(self) -> None:
        for part in self._parts:
            part.refresh()

    def _refresh_soon(self) -> None:
        self._refresher.start()

    def _on_new_parent(self) -> None:
        """napari takes a widget out of its frame when the user closes it."""
        if native(self).parent() is None:
            self.session.changed.disconnect(self._refresh_soon)
            self.session.close()


class TrainWidget(PluginWidget):
    """Trains on an image layer, with annotations in a Shapes and a Points layer, or in a Labels layer."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.training = LayerTraining(viewer)
        self.image = LayerBox(viewer, "Image", Image, "One image, or a stack with one example a plane.")
        self.shapes = LayerBox(viewer, "Shapes", Shapes, "Outlines and open paths.", "none")
        self.points = LayerBox(viewer, "Points", Points, "Landmarks, in one order on every plane.", "none")
        self.masks = LayerBox(viewer, "Labels", Labels, "Masks, used if there are no others.", "none")
        self.separate = _check_box("One object a path", "Otherwise all that is on a plane makes one object.")
        self.accept = _check_box(
            "Accept results", "Also learn from results of a search that you have not changed."
        )
        super().__init__(
            viewer,
            self.training.session,
            [self.image, self.shapes, self.points, self.masks, self.separate, self.accept],
        )
        self.summary, button = text_label(), self.controls.button
        train = button("Train", "Learn from every plane that is annotated.", self.train)
        save = button("Save model…", "For the dock, scripts and the command line.", self._save)
        self.lay_out(self.training, row(train, save), self.summary)

    def train(self) -> None:
        drawings = [*(self.shapes.value or ()), *(self.points.value or ())]
        self.training.train(
            _chosen_image(self.image),
            drawings or self.masks.value or (),
            self.separate.value,
            self.accept.value,
        )

    def refresh(self) -> None:
        super().refresh()
        self.summary.setText(self.session.describe_model())

    def _save(self) -> None:
        self.session.need_model()
        self.controls.with_new_file("Save the model", "model.aam", self.training.save)


class SearchWidget(PluginWidget):
    """Searches an image layer in view, and adds the result as Labels, Shapes and Points layers."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.searching = LayerSearch(viewer)
        self.image = LayerBox(viewer, "Image", Image, "The image or stack to search.")
        self.file = FileEdit(
            label="Model", filter="*.aam", tooltip=tooltip("A saved model, if you have one.")
        )
        self.file.line_edit.native.setPlaceholderText("as trained")
        self.file.choose_btn.text = "File…"
        self.all_objects = _check_box("All objects", "Find every object, not only the best.")
        self.all_planes = _check_box("All planes", "Go on to search the stack's other planes.")
        super().__init__(
            viewer, self.searching.session, [self.image, self.file, self.all_objects, self.all_planes]
        )
        self.replay = ReplayControls(self.searching.replay)
        self._parts.append(self.replay)
        search = self.controls.button("Search", "Look over the plane on show.", self.search)
        self.lay_out(self.searching, search, self.replay)

    def search(self) -> None:
        model = self.file.line_edit.value.strip() or self._trained_model()
        self.searching.search(_chosen_image(self.image), model, self.all_objects.value, self.all_planes.value)

    def _trained_model(self) -> "Model":
        """The model of the Train widget, or else of the dock."""
        widgets = sorted(
            self.viewer.window.dock_widgets.values(), key=lambda widget: not isinstance(widget, TrainWidget)
        )
        for widget in widgets:
            session = getattr(widget, "session", None)
            if isinstance(session, Session) and session is not self.session and session.model:
                return session.model
        raise AamError("There is no model yet. Train one in Plugins ▸ Train, or choose a model's file.")


def _check_box(text: str, tip: str) -> CheckBox:
    return CheckBox(text=text, tooltip=tooltip(tip))


def _chosen_image(box: ComboBox) -> Image:
    if not box.value:
        raise AamError("There is no image layer. Drag an image onto napari first.")
    return box.value[0]
