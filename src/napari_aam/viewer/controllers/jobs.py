"""Slow work on threads, with progress and cancelling. Results arrive on the GUI thread."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import psygnal
from qtpy.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from napari_aam.engine.errors import Cancelled, warnings_to
from napari_aam.engine.progress import Progress

# Seconds. A redraw gives up the GIL hundreds of times, and by default waits 5 ms for a worker each time.
BUSY_SWITCH_INTERVAL = 0.0001
# Seconds for which costly work is put off after another image opens, since nobody needs it sooner.
DWELL = 0.3
PAUSE = 0.02  # seconds between a waiting worker's checks
T = TypeVar("T")


def timer(action: Callable[[], Any], milliseconds: int = 0, repeats: bool = False) -> QTimer:
    """A timer that is not yet started. Starting it again before it fires still gives one call."""
    made = QTimer()
    made.setInterval(milliseconds)
    made.setSingleShot(not repeats)
    made.timeout.connect(action)
    return made


@dataclass(eq=False)
class JobState:
    """How far one run of a job has come."""

    title: str
    done: int = 0
    total: int = 0
    activity: str = ""
    cancelled: threading.Event = field(default_factory=threading.Event)

    def progress(self, done: int, total: int, activity: str) -> None:
        self.done, self.total, self.activity = done, total, activity
        self.stop_if_cancelled()

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set() or not threading.main_thread().is_alive():
            raise Cancelled


class BackgroundJob:
    """One kind of slow work. Starting it again cancels the run under way, whose result is dropped.

    A job with a `title` shows in the dock's progress bar, and its Cancel button stops it.
    A job that `needs_engine` first waits until the numba kernels are compiled.
    """

    ended = psygnal.Signal()  # it finished, failed or was cancelled, and was not started again

    def __init__(self, jobs: "Jobs", title: str = "", needs_engine: bool = False) -> None:
        self.jobs, self.title, self.needs_engine = jobs, title, needs_engine
        self.state: JobState | None = None
        self._one_at_a_time = threading.Lock()
        self._queued: Callable[[], None] | None = None

    @property
    def is_running(self) -> bool:
        return self.state is not None

    def start(
        self,
        work: Callable[[Progress], T],
        then: Callable[[T], object] | None = None,
        title: str = "",
        delay: float = 0,
    ) -> None:
        """Call `work(progress)` on a thread after `delay` seconds, and `then(result)` on the GUI thread.

        `progress` raises `Cancelled` once the job is cancelled. Other errors are shown in the dock.
        """
        self._drop_run()
        state = self.state = JobState(title or self.title)

        said: list[str] = []

        def warn(message: str) -> None:
            said.append(message)
            self.jobs.post(lambda: self.jobs.on_warning(" ".join(said)))

        def run() -> None:
            result, failure = None, None
            state.cancelled.wait(delay)
            try:
                with self._one_at_a_time, warnings_to(warn):
                    state.stop_if_cancelled()
                    while self.needs_engine and not self.jobs.engine_is_ready.wait(0.05):
                        state.progress(0, 0, "Preparing (slow only once)")
                    result = work(state.progress)
            except Exception as error:
                failure = error
            self.jobs.post(lambda: self._finish(state, then, result, failure))

        self.jobs.launch(self, run)

    def queue(self, work: Callable[[Progress], T], then: Callable[[T], object]) -> None:
        """Like `start`, but a run under way finishes first. Only the latest of those waiting is run."""
        if self.is_running:
            self._queued = partial(self.start, work, then)
        else:
            self.start(work, then)

    def cancel(self) -> None:
        if self.state:
            self._drop_run()
            self.ended.emit()
            self.jobs.changed.emit()

    def _drop_run(self) -> None:
        self._queued = None
        if self.state:
            self.state.cancelled.set()
            self.state = None
            self.jobs.running.remove(self)

    def _finish(self, state: JobState, then: Any, result: Any, failure: Exception | None) -> None:
        if self.state is not state:
            self.jobs.restore_switch_interval()
            return
        queued = self._queued
        self._drop_run()
        try:
            if queued:
                queued()
            if failure is None and then:
                then(result)
            elif failure is not None and not isinstance(failure, Cancelled):
                raise failure
        finally:
            if not self.is_running:
                self.ended.emit()
            self.jobs.restore_switch_interval()
            self.jobs.changed.emit()


def giving_way(progress: Progress, urgent: Sequence[BackgroundJob]) -> Progress:
    """A `progress` that pauses its worker while any of the `urgent` jobs runs, to leave them the cores."""

    def report(done: int, total: int, activity: str) -> None:
        progress(done, total, activity)
        while any(job.is_running for job in urgent):
            time.sleep(PAUSE)
            progress(done, total, activity)

    return report


class Jobs(QObject):
    """The background jobs and the delayed redraws of one session."""

    changed = Signal()
    _posted = Signal(object)

    def __init__(self, on_error: Callable[[Exception], None], on_warning: Callable[[str], None]) -> None:
        super().__init__()
        self.running: list[BackgroundJob] = []
        self.engine_is_ready = threading.Event()
        self._on_error, self.on_warning = on_error, on_warning
        self._compiling = BackgroundJob(self)
        self._threads: list[threading.Thread] = []
        self._redraws: list[QTimer] = []
        self._idle_interval: float | None = None
        self._posted.connect(self.call, Qt.ConnectionType.QueuedConnection)

    def delayed(self, redraw: Callable[[], Any], *signals: Any) -> QTimer:
        """A timer that calls `redraw` once when the window is next idle. Each of the `signals` starts it."""
        made = timer(lambda: self.call(redraw))
        self._redraws.append(made)
        for signal in signals:
            signal.connect(lambda: made.start())
        return made

    def post(self, action: Callable[[], Any]) -> None:
        """Call `action` on the GUI thread, soon. Any thread may ask."""
        with suppress(RuntimeError):  # the application has gone
            self._posted.emit(action)

    def call(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except Exception as error:
            self._on_error(error)

    def wait(self, is_busy: Callable[[], bool] = bool) -> None:
        """Keep the window live until all is drawn and no job runs, not even a cancelled one."""
        while True:
            working = any(thread.is_alive() for thread in self._threads)
            QCoreApplication.processEvents()
            if not (working or self.running or is_busy() or any(map(QTimer.isActive, self._redraws))):
                return
            time.sleep(0.002)

    def prepare_engine(self) -> None:
        """Compile the kernels in another process, since compiling them here would stall the window."""

        def work(progress: Progress) -> None:
            try:
                from napari_aam.engine.warm_up import warm_up

                warm_up()
            finally:
                self.engine_is_ready.set()

        if not self.engine_is_ready.is_set() and not self._compiling.is_running:
            self._compiling.start(work)

    def cancel_all(self) -> None:
        """Also the jobs that are started in answer to another one's end."""
        while job := next((job for job in self.running if job is not self._compiling), None):
            job.cancel()

    def stop_redraws(self) -> None:
        for redraw in self._redraws:
            redraw.stop()

    def launch(self, job: BackgroundJob, run: Callable[[], None]) -> None:
        if self._idle_interval is None and sys.getswitchinterval() > 2 * BUSY_SWITCH_INTERVAL:
            self._idle_interval = sys.getswitchinterval()
            sys.setswitchinterval(BUSY_SWITCH_INTERVAL)
        self.running.append(job)
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(threading.Thread(target=run, name=f"aam {job.title}"))
        self._threads[-1].start()
        self.changed.emit()

    def restore_switch_interval(self) -> None:
        if not self.running and self._idle_interval is not None:
            sys.setswitchinterval(self._idle_interval)
            self._idle_interval = None
