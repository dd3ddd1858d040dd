"""The plots, and the table that compares runs."""

from typing import Any

from magicgui.widgets import ComboBox
from napari.utils.theme import get_theme
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel, QSizePolicy

from napari_aam.viewer.controllers import plots
from napari_aam.viewer.controllers.evaluating import PLOTS
from napari_aam.viewer.widgets.panel import Panel, row
from napari_aam.viewer.widgets.table_view import Table
from napari_aam.viewer.workflow import Workflow

HEIGHT = 190


class EvaluationPanel(Panel):
    def __init__(self, work: Workflow) -> None:
        super().__init__(work)
        self.box.setContentsMargins(0, 0, 0, 0)
        self.kind = ComboBox(choices=PLOTS, tooltip="Errors are measured on images left out of the training")
        self.picture = QLabel()
        self.picture.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.picture.setFixedHeight(HEIGHT)
        self.picture.setScaledContents(True)
        self.picture.mousePressEvent = self._open_bar  # type: ignore[method-assign]
        self.runs = Table(
            ["Run (click to use)", "n", "Error", "Dice", "Fail"],
            lambda run: self.session.attempt(work.evaluating.return_to, run),
        )
        self.runs.setFixedHeight(120)
        plot = self.button("Plot", "Each cross-validation also adds a run to the table.", self._measure)
        self.add(row(self.kind, plot), self.picture, self.runs)
        self.plot: plots.Plot | None = None
        self._rendered: tuple = ()

    def refresh(self) -> None:
        draw, project = self.work.evaluating.draw, self.session.project
        runs = project.setting("runs", []) if project else []
        self.runs.fill([_row(run) for run in runs])
        self.runs.setVisible(bool(runs))
        self.picture.setVisible(draw is not None)
        ink, size = get_theme(self.work.viewer.theme).text.as_hex(), (max(200, self.width()), HEIGHT)
        if draw is not None and (draw, ink, size) != self._rendered:
            self._rendered, sharpness = (draw, ink, size), self.devicePixelRatioF()
            self.session.jobs.start("plot", lambda _: plots.render(draw, size, sharpness, ink), self._show)

    def _measure(self) -> None:
        self.work.evaluating.measure(self.kind.value)

    def _show(self, plot: plots.Plot) -> None:
        self.plot, (height, width, _) = plot, plot.pixels.shape
        image = QImage(plot.pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
        self.picture.setPixmap(QPixmap.fromImage(image))

    def _open_bar(self, event: Any) -> None:
        keys = self.work.evaluating.keys
        bar = round(self.plot.x_at(event.position().x() / self.picture.width())) - 1 if self.plot else -1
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
