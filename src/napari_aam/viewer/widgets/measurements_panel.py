"""The user's measurements: defining them, and their values on the image on show."""

from magicgui.widgets import ComboBox, LineEdit

from napari_aam.viewer.controllers.measurement_editing import RECIPES, formatted
from napari_aam.viewer.widgets.panel import Panel, row, show_value, text_label, tooltip
from napari_aam.viewer.widgets.table_view import Table

_LIST_HEIGHT = 130  # screen pixels, about five rows
_VALUE_WIDTH = 100  # screen pixels, for four digits and a unit


class MeasurementsPanel(Panel):
    def build(self) -> None:
        measuring, editing = self.work.measuring, self.work.editing
        self._shown_name: str | None = None
        self.kind = self.on_change(
            ComboBox(choices=list(RECIPES), tooltip="What to measure"), measuring.choose
        )
        self.define = self.button(
            "Define",
            "Click what to measure, once. It is then measured on every image.",
            lambda: measuring.finish() if editing.tool == "measure" else measuring.start(),
        )
        self.values = Table(
            ["Measurement", "Value"], lambda name: self.session.attempt(measuring.select, name)
        )
        self.values.setSortingEnabled(False)
        self.values.setFixedHeight(_LIST_HEIGHT)
        self.values.setColumnWidth(1, _VALUE_WIDTH)
        self.name = LineEdit(tooltip=tooltip("Its name, which is the title of its column in the results."))
        self.name.native.editingFinished.connect(lambda: self.session.attempt(self._rename))
        delete = self.button("Delete", "Delete this measurement, and any ratio of it.", measuring.remove)
        self.of_selected = row(self.name, delete, shares=(3, 1))
        self.is_drawn = self.toggle(
            "Draw on the image",
            "Show each measurement's lines and value on the selected object.",
            lambda: measuring.is_drawn,
            measuring.show_on_image,
        )
        self.hint = text_label(
            "Areas and sizes are always exported. To measure more, choose what, and press Define."
        )
        self.add(
            self.hint,
            row(self.kind, self.define, shares=(3, 1)),
            self.values,
            self.of_selected,
            self.is_drawn,
        )
        self.session.jobs.delayed(self._show_values, measuring.values_changed)

    def refresh(self) -> None:
        super().refresh()
        measuring, editing = self.work.measuring, self.work.editing
        self.define.text = "Finish" if editing.tool == "measure" else "Define"
        self.hint.setVisible(not editing.template.measurements)
        self.values.setVisible(bool(editing.template.measurements))
        self.is_drawn.visible = bool(editing.template.measurements)
        self.of_selected.setVisible(measuring.selected is not None)
        if not self.name.native.hasFocus() or measuring.selected != self._shown_name:
            show_value(self.name, measuring.selected or "")
        self._shown_name = measuring.selected
        self._show_values()

    def _show_values(self) -> None:
        if self.isVisible():
            measuring = self.work.measuring
            found = measuring.values().items()
            rows = [(name, name, formatted(reading.value, unit)) for name, (reading, unit) in found]
            self.values.fill(rows, measuring.selected)

    def _rename(self) -> None:
        if self.work.measuring.selected == self._shown_name:
            self.work.measuring.rename(self.name.value)
