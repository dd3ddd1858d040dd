"""The plots, and the table that compares runs."""

from typing import Any

from magicgui.widgets import ComboBox

from napari_aam.viewer.controllers.evaluating import PLOTS
from napari_aam.viewer.widgets.panel import Panel, row, text_label
from napari_aam.viewer.widgets.plot_view import PlotView
from napari_aam.viewer.widgets.table_view import Table


class EvaluationFold(Panel):
    def build(self) -> None:
        work = self.work
        self.kind = ComboBox(choices=PLOTS, tooltip="Errors are measured on images left out of the training")
        self.picture = PlotView(work.viewer, self.session)
        self.picture.clicked.connect(self._open_bar)
        self.runs = Table(
            ["Run (click to use)", "n", "Error", "Dice", "Fail"],
            lambda run: self.session.attempt(work.evaluating.return_to, run),
        )
        self.runs.setFixedHeight(120)
        self.variance = text_label()
        plot = self.button("Plot", "Each cross-validation also adds a run to the table.", self._measure)
        self.add(row(self.kind, plot), self.picture, self.runs, self.variance)

    def refresh(self) -> None:
        super().refresh()
        draw, project = self.work.evaluating.draw, self.session.project
        runs = project.setting("runs", []) if project else []
        self.runs.fill([_row(run) for run in runs])
        self.runs.setVisible(bool(runs))
        kept = runs[-1].get("variance_kept") if runs else None
        self.variance.setText(
            f"In the last run, automatic landmarks kept {kept or 0:.0%} of the Procrustes variance."
        )
        self.variance.setVisible(kept is not None)
        self.picture.show_plot(draw)

    def _measure(self) -> None:
        self.work.evaluating.measure(self.kind.value)

    def _open_bar(self, x: float, y: float) -> None:
        keys, bar = self.work.evaluating.keys, round(x) - 1
        if 0 <= bar < len(keys):
            self.session.attempt(self.session.go_to, keys[bar])


def _row(run: dict[str, Any]) -> tuple:
    changes = ", ".join(f"{name} {value}" for name, value in (run["train"] | run["search"]).items())
    return (
        run,
        changes or "defaults",
        run["examples"],
        run["point_to_curve"],
        run["dice"],
        round(run["failures"]),
    )
