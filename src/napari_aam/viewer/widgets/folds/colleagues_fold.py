"""Your name, merging a colleague's work, and the images on which you differ."""

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QLineEdit

from napari_aam.io.files import summary
from napari_aam.project.colleagues import rater_of
from napari_aam.project.document import Project
from napari_aam.viewer.widgets.panel import Panel, column, offer, row, text_label, tooltip
from napari_aam.viewer.widgets.table_view import Table, TableRow


class ColleaguesFold(Panel):
    def build(self) -> None:
        team = self.work.teamwork
        self.own_name = _name_box("Your name", "It is saved with what you edit and accept from now on.")
        self.own_name.setText(team.rater)
        self.own_name.textEdited.connect(lambda name: self.session.attempt(team.set_rater, name))
        self.their_name = _name_box(
            "Their name", "For merged shapes that carry no name. By default, the folder's."
        )
        merging = [
            self.button("Merge a file…", "A colleague's project, or one annotation file.", self._merge_file),
            self.button(
                "Merge a folder…", "A colleague's folder, export or annotations.", self._merge_folder
            ),
        ]
        self.problems, self.legend = text_label(), text_label()
        self.conflicts = Table(
            ["Image in conflict", "With"],
            lambda key: self.session.attempt(self.session.go_to, key),
            lists_images=True,
        )
        self.conflicts.setFixedHeight(110)
        self.other = ComboBox(choices=[], tooltip=tooltip("The rater whose version to use"))
        keep = self.button("Keep this one", "The other version is kept for comparing.", team.choose)
        use = self.button(
            "Use theirs", "The present version is kept for comparing.", lambda: team.choose(self.other.value)
        )
        self.choice = column(self.legend, self.other, row(keep, use))
        self.always = self.toggle(
            "Always show theirs",
            "Also where no conflict is open.",
            lambda: team.shows_all_versions,
            team.show_all_versions,
        )
        self.add(
            row(self.own_name, self.their_name),
            row(*merging),
            self.problems,
            self.choice,
            self.conflicts,
            self.always,
        )

    def refresh(self) -> None:
        super().refresh()
        team, project = self.work.teamwork, self.session.project
        if not self.own_name.hasFocus():
            self.own_name.setText(team.rater)
        self.problems.setText(summary(team.merged.problems) if team.merged else "")
        self.problems.setVisible(bool(self.problems.text()))
        if project:
            self.conflicts.follow((project, project.revision), lambda: _rows(project), self.session.wanted)
        self.conflicts.setVisible(bool(project and self.conflicts.rows))
        self.always.visible = bool(project and project.ratings.names)
        versions = team.versions
        self.choice.setVisible(bool(versions))
        if tuple(versions) != self.other.choices:
            offer(self.other, [(name, name) for name in versions])
        self.other.visible = len(versions) > 1
        if versions:
            shown = team.shows_all_versions or any(rating.is_open for rating in versions.values())
            theirs = f"{'In violet' if shown else 'Also kept'}: {', '.join(versions)}."
            self.legend.setText(f"This one: {rater_of(self.session.entry)}. {theirs}")

    def _merge_file(self) -> None:
        self.session.need_project()
        self.with_file("Merge a colleague's project or annotations", "*", self._merge)

    def _merge_folder(self) -> None:
        self.session.need_project()
        self.with_folder("Merge a colleague's folder", self._merge)

    def _merge(self, other: str) -> None:
        self.work.teamwork.merge(other, self.their_name.text())


def _name_box(title: str, tip: str) -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText(title)
    box.setToolTip(tooltip(f"{title}. {tip}"))
    return box


def _rows(project: Project) -> list[TableRow]:
    return [
        (key, project.label(key), ", ".join(raters)) for key, raters in project.ratings.conflicts().items()
    ]
