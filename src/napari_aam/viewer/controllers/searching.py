"""Searches on the image on show: proposals, the user's own searches, and their replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Candidate, Fit, Step
from napari_aam.project import learning, tracking
from napari_aam.project.entry import Entry, Key, proposal
from napari_aam.project.template import conformed
from napari_aam.viewer.controllers.editing import Editing
from napari_aam.viewer.controllers.jobs import Job, timer

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

# Most searches are over at once, so their steps are shown at a pace for the eye.
FRAME_MS, SHOW_MS, MOST_FRAMES = 100, 2400, 24
FEW_EXAMPLES = 8  # up to here each example helps much and training is quick, so a proposal waits for it


@dataclass(frozen=True, eq=False)
class Search:
    """One that nobody asked for has no steps. While it `is_running`, its worker adds to them."""

    model: "Model"
    fits: tuple[Fit, ...]
    steps: Sequence[Step] = ()
    is_running: bool = False


class Searching:
    """`position` counts the steps of the `last` search; one past them is its result."""

    changed = Signal()

    def __init__(self, editing: Editing) -> None:
        self.editing, self.session = editing, editing.session
        self.all_objects = self.through_stack = self.adds_object = False
        self.overlays = {
            "shape": True,
            "texture": True,
            "candidates": True,
            "residual": False,
            "uncertainty": False,
        }
        self.last: Search | None = None
        self.fit: Fit | None = None  # outlives `last`, for the console
        self.position = 0
        self.stack_axis = lambda: 0
        self._is_storing = False
        self._player = timer(self._advance, FRAME_MS, repeats=True)
        self.session.shown.connect(self._on_shown)
        self.session.model_changed.connect(self.propose)
        self.session.edited.connect(self._on_edit)
        self.changed.connect(self.session.changed.emit)

    # Searching

    def propose(self) -> None:
        """Fill an image that has no work on it, or only an earlier model's proposal."""
        session, model, plane, project = (
            self.session,
            self.session.model,
            self.session.plane,
            self.session.project,
        )
        if model is None or project is None or plane is None or (pixels := plane.pixels) is None:
            return
        if "train" in session.jobs.running and model.example_count < FEW_EXAMPLES:
            return
        entry, settings = session.entry, project.search_settings
        if {"search", "import"} & session.jobs.running.keys() or not learning.is_open_to_proposals(
            project, plane.key
        ):
            return

        def work(job: Job) -> Fit:
            session.wait_for_engine(job)
            return model.search(pixels, settings=settings, watch=lambda _: job.check())

        def take(fit: Fit) -> None:
            self._store(plane.key, proposal([fit], model.fingerprint))
            self._show(Search(model, (fit,)))

        if entry.model != model.fingerprint:
            session.jobs.start("propose", work, take, "Proposing")

    def search(self, start: Shape | None = None, near: Any = None, within: Any = None) -> None:
        """A search that the user asked for. Its result is only shown if the image has work on it."""
        session, project, model = self.session, self.session.need_project(), self.session.need_model()
        (key, pixels), settings, axis = session.need_image(), project.search_settings, self.stack_axis()
        every, tracked = self.all_objects and start is None and near is None, self.through_stack
        self.editing.use("adjust")
        self.hold()
        steps: list[Step] = []

        def work(job: Job) -> tuple[Search, dict[Key, list[Fit]]]:
            def watch(step: Step) -> None:
                job.progress(0, 0, step.stage)
                if not steps or not _repeats(step, steps[-1]):
                    steps.append(step)

            session.wait_for_engine(job)
            if every:
                fits = model.search_all(pixels, within=within, settings=settings, watch=watch)
            else:
                fits = [model.search(pixels, start, near=near, within=within, settings=settings, watch=watch)]
            starts = [fit.shape for fit in fits] if tracked else []
            others = tracking.track(project, model, key, starts, axis, job.progress) if starts else {}
            return Search(model, tuple(fits), tuple(steps)), others

        def take(result: tuple[Search, dict[Key, list[Fit]]]) -> None:
            search, others = result
            project.propose({other: proposal(fits) for other, fits in others.items()})
            automatic = not every and start is None and near is None and within is None
            self._take(key, search, model.fingerprint if automatic else "")

        session.jobs.start("search", work, take, "Tracking" if tracked else "Searching")
        self._show(Search(model, (), steps, is_running=True))
        self._player.start()

    def search_from_shape(self) -> None:
        if not len(self.editing.specimen.shape.points):
            raise AamError(
                "This image has no shape to start from. Draw a rough one, or search automatically."
            )
        self.search(start=conformed([self.editing.specimen], self.session.need_model().mean_shape)[0].shape)

    def suggest(self) -> None:
        """Open the image that would teach the model most."""
        session, project, model = self.session, self.session.need_project(), self.session.need_model()

        def work(job: Job) -> Key:
            session.wait_for_engine(job)
            return learning.most_instructive(project, model, job.progress)

        session.jobs.start("suggest", work, session.go_to, "Suggesting")

    @property
    def is_unused(self) -> bool:
        """Whether the result on show was kept out of the project, which has the user's work there."""
        return bool(self.last and self.last.steps and self.last.fits and self.session.entry.is_users_work)

    def use_result(self) -> None:
        """Replace the user's work by the result on show, as an edit that can be undone."""
        if self.last:
            self.session.need_project().edit(self.session.need_image()[0], proposal(self.last.fits).specimens)

    def _take(self, key: Key, search: Search, fingerprint: str) -> None:
        found, entry = proposal(search.fits, fingerprint), self.session.entry
        if self.adds_object and entry.specimens:
            self.session.need_project().edit(key, entry.specimens + found.specimens)
            self.fit = next(iter(search.fits), self.fit)
            return
        self._store(key, found)
        if not search.fits:
            self.session.say("Nothing was found.")
        position = self.position
        self._show(search)
        self.play(position)

    def _store(self, key: Key, entry: Entry) -> None:
        self._is_storing = True
        try:
            self.session.need_project().propose({key: entry})
        finally:
            self._is_storing = False

    # Replaying

    @property
    def is_playing(self) -> bool:
        return self._player.isActive()

    @property
    def step(self) -> Step | None:
        return self.last.steps[self.position] if self.last and self.position < len(self.last.steps) else None

    @property
    def visible_candidates(self) -> tuple[Candidate, ...]:
        if not (self.last and self.last.steps and self.overlays["candidates"]):
            return ()
        if self.step is None and len(self.last.fits) == 1 and self.last.fits[0].candidates:
            return self.last.fits[0].candidates
        earlier = reversed(self.last.steps[: self.position + 1])
        return next((step.candidates for step in earlier if step.candidates), ())

    def show_overlay(self, name: str, visible: bool) -> None:
        self.overlays[name] = visible
        self.changed.emit()

    def play(self, position: int = 0) -> None:
        if self.last and self.last.steps:
            self.position = position
            self._player.start()
            self.changed.emit()

    def scrub(self, position: int) -> None:
        if not (self.last and self.last.is_running):
            self._player.stop()
        self.position = position
        self.changed.emit()

    def hold(self) -> None:
        """The user takes over: no search changes the image on show, and the last one's overlays go."""
        self.session.jobs.cancel("propose", "search")
        if self.last:
            self._show(None)

    def put_away(self) -> None:
        """Take a finished search's overlays off the image, whose own pixels the texture hides."""
        if self.last and not self.last.is_running:
            self._show(None)

    def _advance(self) -> None:
        search = self.last
        if search is None or (search.is_running and "search" not in self.session.jobs.running):
            self._show(None)  # cancelled, or failed
            return
        count = len(search.steps)
        self._player.setInterval(FRAME_MS if search.is_running else max(FRAME_MS, SHOW_MS // max(count, 8)))
        self.position = min(max(0, count - search.is_running), self.position + -(-count // MOST_FRAMES))
        if self.position == count and not search.is_running:
            self._player.stop()
        self.changed.emit()

    def _show(self, search: Search | None) -> None:
        self.last = search
        self.fit = search.fits[0] if search and search.fits else self.fit
        self.scrub(len(search.steps) if search and not search.is_running else 0)

    def _on_shown(self) -> None:
        self.hold()
        self.propose()

    def _on_edit(self, keys: list) -> None:
        if self.session.plane and self.session.plane.key in keys and not self._is_storing:
            self.session.jobs.cancel("propose")
            self._show(None)


def _repeats(step: Step, last: Step) -> bool:
    """A slow stage shows its last step again and again, so that it can be cancelled."""
    return step.stage == last.stage and bool((step.shape.points == last.shape.points).all())
