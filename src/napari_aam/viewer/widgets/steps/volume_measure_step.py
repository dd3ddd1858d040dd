"""Step 6 for volumes: the sizes of the object on show, and the user's measurements."""

from magicgui.widgets import ComboBox, LineEdit
from qtpy.QtWidgets import QHeaderView

from napari_aam.viewer.controllers.volume_measuring import KINDS
from napari_aam.viewer.widgets.folds.groups_fold import GroupsFold
from napari_aam.viewer.widgets.panel import Fold, Panel, row, tooltip
from napari_aam.viewer.widgets.table_view import Table


class VolumeMeasureStep(Panel):
    def build(self) -> None:
        self._selected = ""
        self.values = Table(["Measurement", "Value"], lambda name: setattr(self, "_selected", name))
        self.values.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)  # type: ignore[union-attr]
        self.values.setMinimumHeight(220)
        self.kind = self.on_change(ComboBox(choices=list(KINDS), tooltip="What to measure"), lambda _: None)
        self.of = LineEdit(tooltip=tooltip("Landmarks by number or name. For a ratio, two measurements."))
        self.name = LineEdit(tooltip=tooltip("Its name, which is the title of its column in the results."))
        self.name.native.setPlaceholderText("Name")
        self.add(self.values, stretch=1)
        self.add(
            Fold(
                "Measure between landmarks",
                row(self.kind, self.of),
                row(
                    self.name,
                    self.button("Define", "It is then measured in every volume.", self._define),
                    self.button("Delete", "Delete the measurement that is selected above.", self._delete),
                ),
            )
        )
        self.groups = self.add_fold("Groups", GroupsFold)

    def refresh(self) -> None:
        super().refresh()
        measuring = self.work.volumes.measuring
        measuring.follow()
        self.of.native.setPlaceholderText(KINDS[self.kind.value])
        self.values.fill([(name, name, value) for name, value in measuring.values()], self._selected)

    def _define(self) -> None:
        self.work.volumes.measuring.define(self.name.value, self.kind.value, self.of.value)
        self.name.value = self.of.value = ""

    def _delete(self) -> None:
        self.work.volumes.measuring.remove(self._selected)
