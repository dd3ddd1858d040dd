"""Keeps the shape statistics of all results up to date for the Groups fold."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_aam.engine.errors import Cancelled
from napari_aam.engine.progress import Progress
from napari_aam.io.files import FileName
from napari_aam.measure.figures import PCA, plot_study, plotted_points, views_of
from napari_aam.measure.groups import read_group_table
from napari_aam.measure.study import Observation, Study
from napari_aam.project import grouping
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers import plots
from napari_aam.viewer.controllers.editing import Editing

NEAR = 0.06  # of the scatter's width: how far from a specimen a click may land


@dataclass(frozen=True)
class StudyView:
    """What the plot shows. The fields are those of `plot_study`."""

    view: str = PCA
    components: tuple[int, int] = (1, 2)
    group: str | None = None
    reference: str | None = None
    magnify: float = 1.0


class ComparingGroups:
    """`columns` are those of the project's table of groups. `draw` is the plot of `study`."""

    def __init__(self, editing: Editing) -> None:
        self.session, self._editing = editing.session, editing
        self.job = self.session.job("Comparing groups")
        self.study: Study | None = None
        self.columns: list[str] = []
        self.shown = StudyView()
        self.draw: plots.Draw | None = None
        self._measured: tuple[Project, object] | None = None
        self._to_select: Observation | None = None
        self.session.opened.connect(lambda: self._take((None, [])))
        self.session.shown.connect(self._select_object)

    def follow(self) -> None:
        """Compute again if the project has changed since. The fold calls this while it is on show."""
        project = self.session.project
        if project and not self.job.is_running and self._measured != (project, project.revision):
            self.update()

    def update(self) -> None:
        project = self.session.need_project()
        self._measured = (project, project.revision)
        self.job.start(partial(_measure, project, self.session.volume_model), self._take)

    def compare(self, table: FileName | None = None, column: str | None = None) -> None:
        """Compute the statistics, with another table or column of groups if one is given."""
        project = self.session.need_project()
        if table or column:
            grouping.use_group_table(project, table or grouping.group_table(project)[0], column)
        self.update()

    def use_subfolders(self) -> None:
        grouping.use_group_table(self.session.need_project(), None)
        self.update()

    def need_study(self) -> Study:
        if self.study is None:
            raise Cancelled
        return self.study

    def show(self, **changes: object) -> None:
        """Change fields of `shown`. A group or a measurement that is gone gives way to the default."""
        shown, study = replace(self.shown, **changes), self.study  # type: ignore[arg-type]
        self.draw = None
        if study and study.specimens:
            shown = replace(shown, group=shown.group if shown.group in study.groups else None)
            shown = replace(shown, reference=shown.reference if shown.reference in study.groups else None)
            shown = replace(shown, view=shown.view if shown.view in views_of(study) else PCA)
            self.draw = lambda axes: plot_study(study, axes=axes, **vars(shown))
        self.shown = shown
        self.session.changed.emit()

    def open_nearest(self, x: float, y: float) -> None:
        """Open the image of the specimen at this place in the scatter, or in a measurement's row."""
        if not (self.study and self.study.specimens):
            return
        found, places = plotted_points(self.study, self.shown.view, self.shown.components)
        if not found:
            return
        extent = np.ptp(places, axis=0).max() if self.shown.view == PCA else np.ptp(places, axis=0)
        distances = np.linalg.norm((places - (x, y)) / np.where(extent, extent, 1), axis=1)
        if distances.min() <= NEAR:
            self._to_select = one = found[distances.argmin()]
            self.session.go_to(Key(one.image, one.plane))
            self.session.say(f"{one.id}: {one.group}" if one.group else one.id)

    def _select_object(self) -> None:
        one, self._to_select = self._to_select, None
        if one and self.session.wanted == Key(one.image, one.plane):
            self._editing.select(one.number - 1)

    def _take(self, result: tuple[Study | None, list[str]]) -> None:
        self.study, self.columns = result
        self.show()


def _measure(project: Project, model: object, progress: Progress) -> tuple[Study, list[str]]:
    table, _ = grouping.group_table(project)
    study = grouping.study_of(project, progress, model)
    if study.specimens:
        progress(0, 0, "Testing")
        study.space, study.tests  # noqa: B018 (computed here, so that the window never waits for them)
    return study, list(read_group_table(table, list(project.images.planes)).columns) if table else []
