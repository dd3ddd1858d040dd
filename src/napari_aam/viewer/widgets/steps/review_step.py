"""Step 5: run every image, look at the doubtful ones, and take the results away."""

from functools import partial

from magicgui.widgets import ComboBox

from napari_aam.io.annotations.formats.catalogue import WRITTEN_FORMATS
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.viewer.widgets.panel import Panel, row, text_label
from napari_aam.viewer.widgets.table_view import Table, TableRow


class ReviewStep(Panel):
    def build(self) -> None:
        work = self.work
        self.table = Table(
            ["Image", "Status", "Confidence"],
            lambda key: self.session.attempt(self.session.go_to, key),
            sorted_by=2,
        )
        self.summary = text_label()
        self.format = ComboBox(
            choices=[(format.title, name) for name, format in WRITTEN_FORMATS.items()],
            tooltip="The format of the exported annotations",
        )
        self.add(
            row(
                self.button(
                    "Run all", "Search every image that has no work of yours on it.", work.reviewing.run_all
                ),
                self.button(
                    "To layers",
                    "Ordinary Shapes, Points and Labels layers of this image or stack.",
                    work.result_layers.add,
                ),
            ),
            self.summary,
        )
        self.add(self.table, stretch=1)
        export = self.button(
            "Export…", "Measurements, annotations, label images and a contact sheet.", self._export
        )
        self.add(row(self.format, export))

    def refresh(self) -> None:
        super().refresh()
        project, errors = self.session.project, self.work.reviewing.errors
        if project is None:
            return
        self.table.follow(
            (project, project.revision, len(errors)), partial(_rows, project, errors), self.session.wanted
        )
        doubtful, failed = (
            sum(row[2] == status for row in self.table.rows) for status in ("review", "error")
        )
        failures = f", {failed} failed" if failed else ""
        self.summary.setText(f"{doubtful} to review{failures}, {project.counts()['empty']} without a result.")

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        self.work.editing.review_order = is_current

    def _export(self) -> None:
        self.session.need_project()
        self.with_folder("Export into", lambda folder: self.work.reviewing.export(folder, self.format.value))


def _rows(project: Project, errors: dict[Key, str]) -> list[TableRow]:
    rows: list[TableRow] = []
    for key in project.keys:
        (confidence, flagged), status = project.confidence(key), project.status(key)
        if status != "empty":
            shown = None if status == "accepted" else confidence
            rows.append((key, project.label(key), "review" if flagged else status, shown))
        elif key in errors:
            rows.append((key, errors[key], "error", 0.0))
    return rows
