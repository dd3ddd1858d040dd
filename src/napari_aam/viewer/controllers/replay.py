"""Runs a search in view, and plays its steps at a pace that the eye can follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.progress import Progress
from napari_aam.engine.search.fit import Candidate, Fit, Step
from napari_aam.engine.settings import SearchSettings
from napari_aam.viewer.controllers.jobs import BackgroundJob, timer
from napari_aam.viewer.controllers.session import Session

if TYPE_CHECKING:
    from napari_aam.engine.model import Model

FRAME_MS = 100  # the shortest time that a step stays on screen
SHOW_MS = 2400  # about how long a whole replay takes
MOST_FRAMES = 24  # a longer search skips steps


@dataclass(frozen=True, eq=False)
class SearchRun:
    """One search of the image on show. A proposal has no `steps`; a running search's worker adds to them."""

    model: "Model"
    fits: tuple[Fit, ...]
    steps: Sequence[Step] = ()
    is_running: bool = False


class Replay:
    """`position` is the step of the `last` search that is on show. One past its steps is its result."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.overlays = {
            "shape": True,
            "texture": True,
            "candidates": True,
            "residual": False,
            "uncertainty": False,
        }
        self.last: SearchRun | None = None
        self.position = 0
        self._player = timer(self._advance, FRAME_MS, repeats=True)
        self.changed.connect(session.changed.emit)

    @property
    def is_playing(self) -> bool:
        return self._player.isActive()

    @property
    def is_unused(self) -> bool:
        """Whether the result on show was kept out of the project, which has the user's work there."""
        search = self.last
        return bool(search and search.steps and search.fits and self.session.any_entry.is_users_work)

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

    def run(
        self,
        job: BackgroundJob,
        model: "Model",
        search: Callable[[Callable[[Step], None]], tuple[Fit, ...]],
        then: Callable[[SearchRun], bool],
    ) -> None:
        """Call `search(watch)` on `job`, showing its steps as they come, and `then` with its result.

        `then` returns whether the rest of the steps are to be played.
        """
        steps: list[Step] = []

        def work(progress: Progress) -> SearchRun:
            def watch(step: Step) -> None:
                progress(0, 0, step.stage)
                if not steps or not _repeats(step, steps[-1]):
                    steps.append(step)

            model.fetch_weights(progress)
            return SearchRun(model, search(watch), tuple(steps))

        def take(finished: SearchRun) -> None:
            position = self.position
            if then(finished):
                self.show(finished)
                self.play(position)

        job.ended.connect(self._drop_unfinished, unique=True)
        job.start(work, take)
        self.show(SearchRun(model, (), steps, is_running=True))

    def show(self, search: SearchRun | None) -> None:
        """Show a finished search's result, or follow a running one from its start."""
        self.last = search
        self.scrub(len(search.steps) if search and not search.is_running else 0)
        if search and search.is_running:
            self._player.start()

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

    def put_away(self) -> None:
        """Take a finished search's overlays off the image."""
        if self.last and not self.last.is_running:
            self.show(None)

    def _drop_unfinished(self) -> None:
        """The steps of a search that failed or was cancelled are not left on show."""
        if self.last and self.last.is_running:
            self.show(None)

    def _advance(self) -> None:
        if (search := self.last) is None:
            return
        count = len(search.steps)
        self._player.setInterval(FRAME_MS if search.is_running else max(FRAME_MS, SHOW_MS // max(count, 8)))
        self.position = min(max(0, count - search.is_running), self.position + -(-count // MOST_FRAMES))
        if self.position == count and not search.is_running:
            self._player.stop()
        self.changed.emit()


def find(
    model: "Model",
    pixels: Any,
    settings: SearchSettings,
    every: bool,
    watch: Callable[[Step], None],
    start: Shape | None = None,
    near: Any = None,
    within: Any = None,
) -> tuple[Fit, ...]:
    """Every object, or the best one. With a 3D model, `pixels` is a Volume."""
    if every:
        return tuple(model.search_all(pixels, within=within, settings=settings, watch=watch))
    return (model.search(pixels, start, near=near, within=within, settings=settings, watch=watch),)


def find_unseen(
    model: "Model", pixels: Any, settings: SearchSettings, every: bool, progress: Progress
) -> SearchRun:
    """An automatic search whose steps are not kept, for a proposal."""
    model.fetch_weights(progress)
    return SearchRun(model, find(model, pixels, settings, every, lambda _: progress(0, 0, "")))


def _repeats(step: Step, last: Step) -> bool:
    """Whether nothing has moved. A slow stage repeats its last step, so that it can be cancelled."""
    shapes: list[Any] = [getattr(one, "shape", one) for one in (step, last)]  # a 3D step has only points
    return step.stage == last.stage and np.array_equal(shapes[0].points, shapes[1].points)
