"""Measures the model for the dock's plots, and keeps a table of cross-validation runs."""

import math
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress
from napari_aam.engine.settings import SearchSettings, TrainSettings
from napari_aam.project import learning
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.saving import changes_in
from napari_aam.project.volume_work import volume_examples
from napari_aam.viewer.controllers import plots
from napari_aam.viewer.controllers.session import Session

VARIANCE, ERRORS, LEARNING = "Variance explained", "Error for each image", "Error against examples"
DISPLACEMENTS = {f"Displacement: {axis}": axis for axis in ("row", "column", "angle", "scale")}
PLOTS = (ERRORS, LEARNING, VARIANCE, *DISPLACEMENTS)


class Evaluating:
    """`draw` is the latest plot, and `keys` the image of each of its bars."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.draw: plots.Draw | None = None
        self.keys: list[Key] = []
        self.job = session.job("Measuring", needs_engine=True)
        session.opened.connect(lambda: self._take((None, [])))

    def measure(self, plot: str) -> None:
        session, project = self.session, self.session.need_project()
        if session.are_volumes and plot not in (ERRORS, VARIANCE):
            raise AamError(f'For volumes, the plots are "{ERRORS}" and "{VARIANCE}".')
        model = None if plot in (ERRORS, LEARNING) else session.need_any_model()

        def work(progress: Progress) -> tuple[plots.Draw, list[Key]]:
            from napari_aam.engine import evaluation  # numba is slow to import

            if model is not None and plot == VARIANCE:
                return plots.variance(model.variance_explained), []
            examples, weight_mask = learning.training_data(project)
            if model is not None:
                axis: Any = DISPLACEMENTS[plot]
                return plots.displacement(axis, *evaluation.displacement_curve(model, examples, axis)), []
            if plot == LEARNING:
                curve = evaluation.learning_curve(
                    examples, settings=project.train_settings, weight_mask=weight_mask, progress=progress
                )
                return plots.learning(curve), []
            return _cross_validate(project, progress)

        self.job.start(work, self._take)

    def return_to(self, run: dict[str, Any]) -> None:
        """Take the settings of an earlier run."""
        project = self.session.need_project()
        project.train_settings = TrainSettings().updated(**run["train"])
        project.search_settings = SearchSettings().updated(**run["search"])

    def _take(self, result: tuple[plots.Draw | None, list[Key]]) -> None:
        self.draw, self.keys = result


def _cross_validate(project: Project, progress: Progress) -> tuple[plots.Draw, list[Key]]:
    from napari_aam.engine.evaluation import cross_validate

    shapes: dict[str, Any] = (
        volume_examples(project) if project.images.are_volumes else learning.accepted_shapes(project)
    )
    examples, weight_mask = learning.training_data(project)
    settings, search = project.train_settings, project.search_settings
    report = cross_validate(
        examples, settings=settings, search=search, weight_mask=weight_mask, progress=progress
    )
    run = {"train": changes_in(settings), "search": changes_in(search), "examples": len(examples)}
    run |= {name: None if math.isnan(value) else float(value) for name, value in report.summary().items()}
    project.remember("runs", [*project.setting("runs", []), run])
    cases = report.cases
    plot = plots.errors([case.point_to_curve for case in cases], [case.failed for case in cases])
    return plot, [shapes[case.name][0] for case in cases]
