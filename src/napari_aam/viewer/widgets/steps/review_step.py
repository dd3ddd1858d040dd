"""Step 5: run every image, look at the doubtful ones, and take the results away."""

from collections import Counter
from functools import partial
from typing import Any

from magicgui.widgets import ComboBox

from napari_aam.io.annotations.formats.catalogue import WRITTEN_FORMATS
from napari_aam.io.annotations.volumes.landmark_files import LANDMARK_FORMATS
from napari_aam.io.meshes import MESH_FORMATS
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.review_rows import TO_REVIEW, ObjectKey, review_rows
from napari_aam.viewer.widgets.folds.accept_fold import AcceptFold
from napari_aam.viewer.widgets.folds.colleagues_fold import ColleaguesFold
from napari_aam.viewer.widgets.panel import Panel, row, text_label
from napari_aam.viewer.widgets.table_view import Table

REASONS = 3  # the table's column
ROOM_FOR_REASONS = 350  # screen pixels


class ReviewStep(Panel):
    def build(self) -> None:
        work = self.work
        self.table = Table(
            ["Image", "Status", "Confidence", "Why"],
            lambda key: self.session.attempt(self._open, key),
            sorted_by=2,
            ends_in_text=True,
            lists_images=True,
        )
        self.summary = text_label()
        self.format = ComboBox(
            choices=[(f"as {format.title}", name) for name, format in WRITTEN_FORMATS.items()],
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
                    work.add_result_layers,
                ),
            ),
            self.summary,
        )
        self.add(self.table, stretch=1)
        export = self.button(
            "Export…", "Measurements, annotations, label images and a contact sheet.", self._export
        )
        self.landmark_format = ComboBox(
            choices=[(format.title, name) for name, format in LANDMARK_FORMATS.items()],
            tooltip="The format of the landmarks. Labels are written as NIfTI or TIFF.",
        )
        meshes = [("No meshes", ""), *((f"{name.upper()} meshes", name) for name in MESH_FORMATS)]
        self.meshes = ComboBox(
            choices=meshes, tooltip="A surface for each label, with corresponding vertices"
        )
        self.add(self.only_for_volumes(row(self.landmark_format, self.meshes)))
        self.add(row(export, self.only_for_planes(self.format)))
        self.accepting = self.add_fold("Accept many", AcceptFold)
        self.colleagues = self.add_fold("Colleagues", ColleaguesFold, planes_only=True)

    def refresh(self) -> None:
        super().refresh()
        project, errors = self.session.project, self.work.reviewing.errors
        if project is None:
            return
        self.table.follow(
            (project, project.revision, len(errors)), partial(review_rows, project, errors), self._current()
        )
        statuses = Counter(row[2] for row in self.table.rows)
        doubtful, failed = sum(statuses[status] for status in TO_REVIEW), statuses["error"]
        without = project.counts()["empty"] + statuses["no object"]
        failures = f", {failed} failed" if failed else ""
        self.summary.setText(f"{doubtful} to review{failures}, {without} without a result.")

    def resizeEvent(self, event: Any) -> None:
        """In a narrow dock the reasons give way to the names. They still show when a row is opened."""
        self.table.setColumnHidden(REASONS, self.width() < ROOM_FOR_REASONS)

    def set_current(self, is_current: bool) -> None:
        super().set_current(is_current)
        self.work.editing.review_order = is_current

    def _current(self) -> Key | ObjectKey | None:
        plane, editing = self.session.plane, self.work.editing
        if plane and plane.key == self.session.wanted and len(editing.specimens) > 1:
            return ObjectKey(plane.key, editing.active)
        return self.session.wanted

    def _open(self, chosen: Key | ObjectKey) -> None:
        if isinstance(chosen, Key):
            self.session.go_to(chosen)
        else:
            self.work.editing.open_at(chosen.key, active=chosen.number)

    def _export(self) -> None:
        self.session.need_project()
        chosen = (
            (self.landmark_format.value, self.meshes.value)
            if self.session.are_volumes
            else (self.format.value,)
        )
        self.with_folder("Export into", lambda folder: self.work.reviewing.export(folder, *chosen))
