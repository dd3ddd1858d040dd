"""Compares two raters, or the model with a person."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import ComboBox

from napari_aam.project.colleagues import MODEL, raters
from napari_aam.viewer.controllers import plots
from napari_aam.viewer.widgets.panel import Panel, column, offer, row, text_label, tooltip
from napari_aam.viewer.widgets.plot_view import PlotView
from napari_aam.viewer.widgets.table_view import Table

if TYPE_CHECKING:
    from napari_aam.measure.agreement_report import Agreement

_NUMBER_WIDTH = 52  # screen pixels; narrow, to leave room for the names


class AgreementFold(Panel):
    def build(self) -> None:
        team = self.work.teamwork
        self.first = ComboBox(choices=[], tooltip=tooltip("The first rater"))
        tip = "The second rater. The model searches each image without having learned from it."
        self.second = ComboBox(choices=[], tooltip=tooltip(tip))
        compare = self.button("Compare", "Differences are the second less the first.", self._compare)
        self.headline = text_label()
        self.parts = Table(["Distance", "Mean", "Max", "Dice"], lambda _: None)
        self.measurements = Table(["Measure", "Bias", "Limits", "ICC"], self._plot)
        self.measurements.setToolTip(
            tooltip("95% of the differences lie within the limits around the bias. Click for a plot.")
        )
        for table in (self.parts, self.measurements):
            table.setFixedHeight(110)
            for place in range(1, 4):
                table.setColumnWidth(place, _NUMBER_WIDTH)
        self.picture = PlotView(self.work.viewer, self.session)
        self.picture.clicked.connect(self._open_point)
        save = self.button(
            "Save the tables…",
            "By landmark, by measurement and by object.",
            lambda: self.with_folder("Save the tables in", team.save_report),
        )
        self.outcome = column(self.headline, self.parts, self.measurements, self.picture, save)
        self.add(
            text_label("Compare two people, or a person and the model:"),
            row(self.first, self.second),
            compare,
            self.outcome,
        )
        self._offered: Any = None
        self._report: Agreement | None = None
        self._plotted: tuple[str, plots.Draw | None] = ("", None)

    def refresh(self) -> None:
        super().refresh()
        project, report = self.session.project, self.work.teamwork.report
        names = raters(project) if project else []
        if names != self._offered:
            self._offered = names
            offer(self.first, [(name, name) for name in names])
            with self.second.changed.blocked():
                self.second.choices = []  # a rater who was just merged is the likely choice
            offer(self.second, [(name, name) for name in dict.fromkeys([*names[1:], MODEL, *names[:1]])])
        self.outcome.setVisible(report is not None)
        if report is not self._report and report is not None:
            self._report = report
            self._fill(report)
        self.picture.show_plot(self._plotted[1])

    def _compare(self) -> None:
        self.work.teamwork.compare(self.first.value, self.second.value)

    def _fill(self, report: "Agreement") -> None:
        from napari_aam.measure.agreement_report import short_number

        self.headline.setText(f"{report.headline} Lengths are in {report.unit}.")
        parts = report.parts.items()
        self.parts.fill(
            [
                (name, name, one.mean_distance, one.largest_distance, short_number(one.dice))
                for name, one in parts
            ]
        )
        self.parts.setColumnHidden(3, all(math.isnan(one.dice) for _, one in parts))
        rows = []
        for name, one in report.measurements.items():
            bias, reach = (short_number(value, 2) for value in (one.bias, one.upper_limit - one.bias))
            rows.append((name, report.title_of(name), bias, reach and f"±{reach}", short_number(one.icc)))
        self.measurements.fill(rows)
        self._plot(next(iter(report.measurements), ""))

    def _plot(self, name: str) -> None:
        report = self.work.teamwork.need_report()
        self._plotted = name, _bland_altman(report, name) if name else None
        self.picture.show_plot(self._plotted[1])

    def _open_point(self, x: float, y: float) -> None:
        report, project = self.work.teamwork.need_report(), self.session.need_project()
        points = _means_and_differences(report, self._plotted[0])
        spans = np.nanmax(points, axis=0) - np.nanmin(points, axis=0)
        nearest = report.rows[np.nanargmin(np.hypot(*((points - (x, y)) / np.where(spans, spans, 1)).T))]
        self.session.attempt(self.session.go_to, project.key((nearest["image"], nearest["plane"])))


def _means_and_differences(report: "Agreement", name: str) -> np.ndarray:
    first, second = report.values[name].T
    return np.column_stack([(first + second) / 2, second - first])


def _bland_altman(report: "Agreement", name: str) -> plots.Draw:
    def draw(axes: Any) -> None:
        figures = report.measurements[name]
        axes.plot(*_means_and_differences(report, name).T, ".", color=plots.COLOURS[0])
        for level, style in ((figures.bias, "-"), (figures.lower_limit, ":"), (figures.upper_limit, ":")):
            axes.axhline(level, linestyle=style, color=plots.COLOURS[1])
        axes.set_xlabel(f"Mean {report.title_of(name)}", parse_math=False)
        axes.set_ylabel(" − ".join(rater[:12] for rater in report.raters[::-1]), parse_math=False)

    return draw
