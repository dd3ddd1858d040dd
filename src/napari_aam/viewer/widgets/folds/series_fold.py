"""A size or measurement over time or through the slices, with volume and ejection fraction."""

from magicgui.widgets import ComboBox, LineEdit

from napari_aam.project.measuring import series_steps
from napari_aam.viewer.widgets.panel import Panel, offer, row, show_value, text_label, tooltip
from napari_aam.viewer.widgets.plot_view import PlotView

_STEPS = {
    "frame_interval": ("seconds a frame", "The seconds from one frame to the next."),
    "slice_spacing": ("slice spacing", "From the middle of one slice to the next, in the pixel size's unit."),
}


class SeriesFold(Panel):
    def build(self) -> None:
        view = self.work.series
        self.steps = {name: self._step(name, *texts) for name, texts in _STEPS.items()}
        self.column = self.on_change(
            ComboBox(tooltip="What to plot"), lambda title: setattr(view, "column", title)
        )
        self.picture = PlotView(self.work.viewer, self.session)
        self.picture.clicked.connect(lambda x, _: self.session.attempt(view.open_at, x))
        self.summary = text_label()
        self.add(row(*self.steps.values()), self.column, self.picture, self.summary)

    def refresh(self) -> None:
        super().refresh()
        view, project = self.work.series, self.session.project
        view.update()
        for name, box in self.steps.items():
            if project and not box.native.hasFocus():
                show_value(box, str(getattr(series_steps(project), name) or ""))
        if list(self.column.choices) != (titles := list(view.columns)):
            offer(self.column, [(title, title) for title in titles])
        if view.column in titles:
            show_value(self.column, view.column)
        self.column.visible = bool(titles)
        self.picture.show_plot(view.draw())
        self.summary.setText(view.summary())

    def _step(self, name: str, hint: str, tip: str) -> LineEdit:
        box = LineEdit(tooltip=tooltip(f"{tip} Leave it empty to use the files' own."))
        box.native.setPlaceholderText(hint)
        box.native.editingFinished.connect(
            lambda: self.session.attempt(self.work.series.set_step, name, box.value)
        )
        return box
