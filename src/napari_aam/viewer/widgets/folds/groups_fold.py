"""Groups: the PCA scatter of all results, mean shapes, a measurement by group, and the tests."""

from magicgui.widgets import ComboBox

from napari_aam.measure.figures import MEAN_SHAPES, PCA, rows_in, views_of
from napari_aam.measure.study import GroupTest, Study
from napari_aam.project.grouping import group_table
from napari_aam.viewer.widgets.panel import Panel, offer, row, show_value, text_label
from napari_aam.viewer.widgets.plot_view import PlotView
from napari_aam.viewer.widgets.table_view import Table

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.xls *.ods)"
TITLES = {PCA: "Shape PCA", MEAN_SHAPES: "Mean shapes"}
PLOT_HEIGHT, ROW_HEIGHT = 280, 14  # screen pixels; a measurement has a row for each group
CHOICE_WIDTH = 130  # screen pixels, to read a group's name
COMPONENTS = [(f"PC{a} and PC{b}", (a, b)) for a, b in ((1, 2), (1, 3), (2, 3), (3, 4))]


class GroupsFold(Panel):
    def build(self) -> None:
        self.groups = groups = self.work.groups
        self.column = ComboBox(tooltip="What gives each image its group")
        self.view = ComboBox(tooltip="Shape, or a measurement by group")
        self.group = ComboBox(tooltip="The group to stand out, or whose mean shape bends the grid")
        self.components = ComboBox(choices=COMPONENTS, tooltip="The principal components to show")
        self.magnify = ComboBox(
            choices=[(f"× {n}", n) for n in (1, 2, 3, 5, 10)], tooltip="Enlarges the differences"
        )
        self.on_change(
            self.column, lambda title: groups.compare(None, title) if title else groups.use_subfolders()
        )
        self.on_change(self.view, lambda view: groups.show(view=view))
        self.on_change(self.group, lambda group: groups.show(group=group or None, reference=None))
        self.on_change(self.components, lambda components: groups.show(components=components))
        self.on_change(self.magnify, lambda magnify: groups.show(magnify=magnify))
        self.view.min_width = self.group.min_width = CHOICE_WIDTH
        self.picture = PlotView(self.work.viewer, self.session)
        self.picture.clicked.connect(lambda x, y: self.session.attempt(groups.open_nearest, x, y))
        self.summary = text_label()
        self.tests = Table(
            ["Pair", "Distance", "p (Holm)"],
            lambda pair: groups.show(view=MEAN_SHAPES, reference=pair[0], group=pair[1]),
        )
        self.tests.setFixedHeight(130)
        table = self.button(
            "Groups from a table…",
            "A CSV or Excel table with a column of image names and a column of groups.",
            lambda: self.with_file("Groups", TABLES, groups.compare),
        )
        self.choices = row(self.view, self.group, self.components, self.magnify)
        self.add(row(table, self.column), self.choices, self.picture, self.summary, self.tests)
        self._listed: tuple = ()

    def refresh(self) -> None:
        super().refresh()
        groups, project = self.groups, self.session.project
        if self.isVisible():
            groups.follow()
        study, shown = groups.study or Study([]), groups.shown
        if self._listed != (groups.study,):
            self._listed = (groups.study,)
            offer(self.column, [("by subfolder", ""), *((f"by {title}", title) for title in groups.columns)])
            offer(self.view, [(TITLES.get(view, view), view) for view in views_of(study)])
            offer(self.group, [("All groups", ""), *((name, name) for name in study.groups)])
            self.tests.fill([_row(test) for test in study.tests if test.distance is not None])
            self.summary.setText(_describe(study))
        column = group_table(project)[1] if project else None
        for box, value in ((self.column, column), (self.view, shown.view), (self.group, shown.group)):
            if (value or "") in box.choices:
                show_value(box, value or "")
        self.choices.setVisible(bool(study.specimens))
        self.group.native.setVisible(bool(study.groups) and shown.view in TITLES)
        self.components.native.setVisible(shown.view == PCA)
        self.magnify.native.setVisible(shown.view == MEAN_SHAPES)
        self.tests.setVisible(bool(self.tests.rows))
        self.picture.setFixedHeight(max(PLOT_HEIGHT, ROW_HEIGHT * rows_in(study, shown.view)))
        self.picture.show_plot(groups.draw)


def _row(test: GroupTest) -> tuple:
    return test.groups, " – ".join(test.groups), f"{test.distance:.4f}", f"{test.p_holm:.4f}"


def _describe(study: Study) -> str:
    if not study.specimens:
        return "There are no results yet. Outline some images, or press Run all in the Review step."
    counts = {
        "need review": sum(bool(one.row.get("needs_review")) for one in study.specimens),
        "have no group": sum(not one.group for one in study.specimens) * bool(study.groups),
        "with other points are left out": len(study.observations) - len(study.specimens),
    }
    text = f"{len(study.specimens)} specimens" + f" in {len(study.groups)} groups" * bool(study.groups)
    text += (
        "".join(f"; {count} {what}" for what, count in counts.items() if count)
        + ". Click a point to open its image."
    )
    if test := next(iter(study.tests), None):
        text += f" The groups explain {test.r_squared:.0%} of the variance in shape"
        chance = (len(test.groups) - 1) / (test.specimens - 1)
        text += f", against {chance:.0%} by chance (p = {test.p:.4f})."
    return text
