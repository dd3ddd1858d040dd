"""Keeps the session's model in step with what is accepted."""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import differs_in_points
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.progress import Progress
from napari_aam.io.annotations.known_sizes import CHOSEN, STEPS
from napari_aam.io.files import FileName
from napari_aam.project import learning
from napari_aam.project.entry import Key
from napari_aam.project.template_changes import take_measurements
from napari_aam.viewer.controllers.jobs import DWELL, PAUSE, BackgroundJob, giving_way
from napari_aam.viewer.controllers.session import Session

if TYPE_CHECKING:
    from napari_aam.engine.correspondence.checks import Problem
    from napari_aam.engine.model import Model


FEW_EXAMPLES = 8  # up to here each example helps much and training is quick, so a proposal waits for it


class Training:
    """`automatic` retrains after every change to what is accepted. A loaded model switches it off.

    A new model is used as a draft while it is validated. Training pauses while an `urgent` job runs.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.automatic = True
        self._of_shapes: list[tuple[Key, Problem]] = []
        self._misfits: list[tuple[Key, Problem]] = []
        self.urgent: list[BackgroundJob] = []
        self._has_draft = False  # whether the run under way has given its draft
        self._uses_draft = False
        self._before_draft: Model | None = None
        self._is_behind = False  # images were accepted after the run under way began
        self._accepted: set[Key] = set()
        self._template: Template | None = None  # as it was when the last training began
        self.job = session.job("Training", needs_engine=True)
        self._is_idle = threading.Event()  # set after the job's result is taken, unlike its `is_running`
        self._is_idle.set()
        self.job.ended.connect(self._on_end)
        self._checking, self._saving = session.job(), session.job("Saving")
        self._animating = session.job("Drawing")
        session.opened.connect(self._on_open, priority=10)  # before anything changes the new project
        session.edited.connect(self._on_edit, priority=1)
        session.setting_changed.connect(self._on_setting, priority=1)

    @property
    def problems(self) -> "list[tuple[Key, Problem]]":
        """What the checks and the last training found wrong with the accepted shapes."""
        return self._of_shapes + [(key, problem) for key, problem in self._misfits if key in self._accepted]

    @property
    def is_learning(self) -> bool:
        """Whether a model is on its way. One that is only being validated is in use already."""
        return self.job.is_running and not self._has_draft

    @property
    def is_worth_waiting_for(self) -> bool:
        """Whether a model is on its way that will do much better than the one in use."""
        return self.is_learning and self._has_few_examples

    @property
    def _has_few_examples(self) -> bool:
        return (model := self.session.any_model) is None or model.example_count < FEW_EXAMPLES

    def wait(self, progress: Progress) -> None:
        """Block a worker until the model is trained and validated."""
        while not self._is_idle.is_set():
            progress(0, 0, "Waiting for the training")
            self._is_idle.wait(PAUSE)

    def train(self, delay: float = 0) -> None:
        session, project = self.session, self.session.need_project()
        if not project.accepted():
            raise AamError("Nothing is accepted yet. Outline an image and accept it first.")

        def take(model: "Model") -> None:
            project.remember("model", None)
            self._set_model(model)
            if self._is_behind:
                self.train()

        def take_draft(model: "Model") -> None:
            if self.job.state is state:
                if not self._uses_draft:
                    self._before_draft = session.any_model
                self._has_draft = self._uses_draft = True
                take(model)

        def take_validated(result: "tuple[Model, list[tuple[Key, Problem]]]") -> None:
            self._forget_draft()
            take(result[0])
            self._announce(result[1])
            self._misfits = result[1]

        def work(progress: Progress) -> "tuple[Model, list[tuple[Key, Problem]]]":
            with session.keeping_model():
                return learning.train_with_draft(
                    project,
                    lambda draft: session.jobs.post(partial(take_draft, draft)),
                    giving_way(progress, self.urgent),
                )

        self._template, self._has_draft, self._is_behind = project.template, False, False
        self.job.start(work, take_validated, delay=delay)
        self._is_idle.clear()
        state = self.job.state

    def use(self, model: "Model", file: FileName | None = None) -> None:
        """Work with a model that was trained elsewhere."""
        if self.session.project and (model.method == "volume") != self.session.are_volumes:
            kind = "planes" if self.session.are_volumes else "volumes"
            raise AamError(f"This model is for {kind}. In the Images step, take the stacks as {kind} first.")
        self.automatic, self._misfits = False, []
        self._forget_draft()
        self.job.cancel()
        if self.session.project:
            self.session.project.remember("model", str(Path(file).resolve()) if file else "given")
            take_measurements(self.session.project, model.template)
        self.session.set_model(model)

    def load(self, file: FileName) -> None:
        def work(progress: Progress) -> "Model":
            from napari_aam.io.model.file import load_model

            model = load_model(file)
            model.fetch_weights(progress)
            return model

        self.session.need_project()
        self._has_draft = False
        self.job.start(work, lambda model: self.use(model, file), "Loading the model")
        self._is_idle.clear()

    def save(self, file: FileName) -> None:
        """Waits for a training that is under way, so that the file has the validation too."""

        def work(progress: Progress) -> None:
            self.wait(progress)
            self.session.need_any_model().save(file)

        self.session.need_any_model()
        self._saving.start(work, lambda _: self.session.say(f"Saved {file}"))

    def export_animation(self, file: FileName) -> None:
        from napari_aam.viewer.controllers.animation import write_animation

        model, session = self.session.need_model(), self.session
        self._animating.start(partial(write_animation, model, file), lambda _: session.say(f"Saved {file}"))

    def _set_model(self, model: "Model | None") -> None:
        template = self.session.need_project().template
        self.session.set_model(model and model.with_template(template or model.template))

    def _on_end(self) -> None:
        """A draft whose validation was cancelled or failed would flag too few results, so it is withdrawn."""
        before, uses_draft = self._before_draft, self._uses_draft
        self._forget_draft()
        if uses_draft:
            self._set_model(before)
        self._is_idle.set()

    def _forget_draft(self) -> None:
        self._uses_draft, self._before_draft = False, None

    def _on_open(self) -> None:
        project = self.session.need_project()
        self.automatic, self._of_shapes, self._misfits = True, [], []
        self._accepted = set(project.accepted())
        file = project.setting("model")
        if file and Path(file).is_file():
            self.automatic = False
            self.load(file)
        self._check_and_retrain()

    def _on_edit(self, keys: frozenset[Key]) -> None:
        project = self.session.need_project()
        if any(key in self._accepted or project.status(key) == "accepted" for key in keys):
            are_additions = self._accepted.isdisjoint(keys)
            self._accepted = set(project.accepted())
            self._check_and_retrain(are_additions)

    def _on_setting(self, name: str) -> None:
        if name == "template":
            self._follow_template()
        is_resized = self.session.are_volumes and name in (CHOSEN, STEPS)  # a 3D model learns in millimetres
        if self.automatic and self._accepted and (is_resized or name in ("train", "weights")):
            self.train()

    def _follow_template(self) -> None:
        """New names and measurements reach the model without training."""
        session, template = self.session, self.session.need_project().template
        if (
            session.any_model
            and template
            and (model := session.any_model.with_template(template)) is not session.any_model
        ):
            session.set_model(model)
        if self._accepted and differs_in_points(self._template, template):
            self._check_and_retrain()

    def _take_problems(self, problems: "list[tuple[Key, Problem]]") -> None:
        self._announce(problems)
        self._of_shapes = problems

    def _announce(self, problems: "list[tuple[Key, Problem]]") -> None:
        """Only the Annotate step lists them, so a new problem also goes in the dock's message line."""
        known = {(key, problem.kind) for key, problem in self.problems}
        new = [problem for key, problem in problems if (key, problem.kind) not in known]
        if new and not self.session.error:
            self.session.say(f"{new[0]} See the checks in Annotate.")

    def _check_and_retrain(self, are_additions: bool = False) -> None:
        session, project = self.session, self.session.need_project()
        can_wait = are_additions and not self._has_few_examples
        delay = DWELL if can_wait else 0  # the next image and its proposal are drawn first
        self._checking.start(lambda _: learning.problems(project), self._take_problems, delay=delay)
        if self.automatic and can_wait and self.is_learning:
            self._is_behind = True  # if every Accept started afresh, a quick user would never get a model
        elif self.automatic and self._accepted:
            self.train(delay)
        elif self.automatic:
            self._forget_draft()
            self.job.cancel()
            session.set_model(None)
