"""Step 3: train, tune and look inside the model."""

from typing import Any

from magicgui.widgets import FloatSpinBox

from napari_aam.engine.settings import TrainSettings
from napari_aam.viewer.widgets.folds.evaluation_fold import EvaluationFold
from napari_aam.viewer.widgets.folds.modes_fold import ModesFold
from napari_aam.viewer.widgets.panel import Fold, Panel, row, text_label, tooltip
from napari_aam.viewer.widgets.settings_form import project_form


class TrainStep(Panel):
    def build(self) -> None:
        work = self.work
        training = work.training
        self.status = text_label()
        self.settings = project_form(self.session, TrainSettings, "train_settings")
        self.add(
            row(
                self.button("Train", "Learn from every accepted image.", training.train),
                self.button("Save model…", "For other folders, scripts and the command line.", self._save),
                self.button(
                    "Load model…",
                    "Work with a model that was trained elsewhere.",
                    lambda: self.with_file("Load a model", "*.aam", training.load),
                ),
            ),
            self.option(
                "Retrain after every change",
                "Whenever you accept an image or change a setting. Loading a model switches this off.",
                training,
                "automatic",
            ),
            self.status,
            Fold("Settings", self.settings, *map(self.only_for_planes, self._weight_widgets())),
        )
        self.modes = self.add_fold("Modes of variation", ModesFold)
        self.evaluation = self.add_fold("Plots and runs", EvaluationFold)
        self.box.addStretch()

    def refresh(self) -> None:
        super().refresh()
        self.status.setText(self.session.describe_model())
        self.settings.refresh()

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        if not is_current:
            self.work.overlays.show_modes(None)

    def _weight_widgets(self) -> list[Any]:
        painting = self.work.painting
        weight = FloatSpinBox(
            min=0, max=1, step=0.1, tooltip=tooltip("What a painted pixel counts; others count 1.")
        )
        weight.native.setPrefix("weight ")
        weight.native.setKeyboardTracking(False)
        return [
            row(
                self.tool(
                    "Paint weights",
                    "Paint, on an accepted image, what should count less.",
                    "weights",
                    painting.start,
                ),
                self.on_change(weight, painting.set_weight, lambda: painting.weight),
                self.button("Clear weights", "Let every pixel count again.", painting.clear),
            )
        ]

    def _save(self) -> None:
        self.session.need_any_model()
        self.with_new_file("Save the model", "model.aam", self.work.training.save)
