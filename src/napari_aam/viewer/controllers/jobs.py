"""Slow work on threads, with progress and cancelling. Results arrive on the GUI thread."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from napari_aam.engine.errors import Cancelled

# A redraw gives up the GIL hundreds of times, and by default waits 5 ms for a worker each time.
BUSY_SWITCH_INTERVAL = 0.0001


def timer(action: Callable[[], Any], milliseconds: int = 0, repeats: bool = False) -> QTimer:
    """Not yet started. Starting it again before it fires makes one call of many requests."""
    made = QTimer()
    made.setInterval(milliseconds)
    made.setSingleShot(not repeats)
    made.timeout.connect(action)
    return made


@dataclass(eq=False)
class Job:
    """A job without a `title` is too brief, or too far in the background, to show."""

    title: str
    done: int = 0
    total: int = 0
    activity: str = ""
    cancelled: threading.Event = field(default_factory=threading.Event)

    def progress(self, done: int, total: int, activity: str) -> None:
        self.done, self.total, self.activity = done, total, activity
        self.check()

    def check(self) -> None:
        if self.cancelled.is_set() or not threading.main_thread().is_alive():
            raise Cancelled


class Jobs(QObject):
    """At most one job of each name runs: a new one cancels the old, whose result is dropped."""

    changed = Signal()
    _posted = Signal(object)

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        super().__init__()
        self.running: dict[str, Job] = {}
        self._on_error = on_error
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._threads: list[threading.Thread] = []
        self._idle_interval: float | None = None
        self._posted.connect(self.call, Qt.ConnectionType.QueuedConnection)

    def start(
        self, name: str, work: Callable[[Job], Any], then: Callable[[Any], Any] | None = None, title: str = ""
    ) -> None:
        self.cancel(name)
        job = self.running[name] = Job(title)
        turn = self._turns[name]

        def run() -> None:
            result, failure = None, None
            try:
                with turn:
                    job.check()
                    result = work(job)
            except Exception as error:
                failure = error
            self.post(lambda: self._finish(name, job, then, result, failure))

        if self._idle_interval is None and sys.getswitchinterval() > 2 * BUSY_SWITCH_INTERVAL:
            self._idle_interval = sys.getswitchinterval()
            sys.setswitchinterval(BUSY_SWITCH_INTERVAL)
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._threads.append(threading.Thread(target=run, name=f"aam-{name}"))
        self._threads[-1].start()
        self.changed.emit()

    def cancel(self, *names: str) -> None:
        for name in names:
            if job := self.running.pop(name, None):
                job.cancelled.set()
                self.changed.emit()

    def post(self, action: Callable[[], Any]) -> None:
        """Call `action` on the GUI thread, soon. Any thread may ask."""
        with suppress(RuntimeError):  # the application has gone
            self._posted.emit(action)

    def wait(self, is_busy: Callable[[], bool] = bool) -> None:
        """Keep the window live until no job runs, not even a cancelled one."""
        while True:
            working = any(thread.is_alive() for thread in self._threads)
            QCoreApplication.processEvents()
            if not (working or self.running or is_busy()):
                return
            time.sleep(0.002)

    def call(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except Exception as error:
            self._on_error(error)

    def _finish(self, name: str, job: Job, then: Any, result: Any, failure: Exception | None) -> None:
        try:
            if self.running.get(name) is not job:
                return
            del self.running[name]
            if failure is None and then:
                then(result)
            elif failure is not None and not isinstance(failure, Cancelled):
                raise failure
        finally:
            if not self.running and self._idle_interval is not None:
                sys.setswitchinterval(self._idle_interval)
                self._idle_interval = None
            self.changed.emit()
