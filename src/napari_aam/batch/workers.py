"""Runs tasks on this machine's cores: in threads, and in child processes once a job proves long.

Threads share one copy of the model and the network, but wait for each other at the GIL. A process does
not wait, but takes seconds to start and has its own copy, so one starts only where threads do wait.
The processes are loky's, because `multiprocessing` would run the user's script again in each. Every child
has an executor of its own, so that an image which kills one child costs no other image its result.
"""

import os
import pickle
import signal
import statistics
import threading
import time
from collections import deque
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import loky
import psutil

from napari_aam.batch.job import Result, SearchJob, Task
from napari_aam.engine.compute import share_of_cores
from napari_aam.engine.image.network.weights import FOLDER_VARIABLE, weights_file

_SECONDS_FOR_PROCESSES = 5.0  # of work left, above which starting processes pays
_BUSY_ENOUGH = 0.9  # share of its time that a thread computes, above which a process gains too little
_THREADS_AT_ONCE = 3  # searching in this process; more only queue for the GIL
_BYTES_A_WORKER, _BYTES_A_PIXEL = 300e6, 16  # a child's libraries and model; an image's working copies
_BYTES_A_NETWORK = 400e6  # while a worker loads it
_CHILD_ENVIRONMENT = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONSAFEPATH"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # else loky takes the loaded model for a leak, and restarts
}
_CHILD_DIED = (BrokenExecutor, OSError, RuntimeError)  # the last, if its executor was shut down

_child_job: SearchJob | None = None


def usable_workers(largest_image: int, is_deep: bool = False) -> int:
    """One for each core that we may use, as far as memory allows for images of this many pixels."""
    each = _BYTES_A_WORKER + _BYTES_A_NETWORK * is_deep + _BYTES_A_PIXEL * largest_image
    return max(1, min(loky.cpu_count(), int(psutil.virtual_memory().available / each)))


class LocalWorkers:
    """Each thread but the first hands its tasks to a child of its own when that is worth its start."""

    def __init__(self, job: SearchJob, workers: int, tasks: int) -> None:
        self.capacity = 3 * workers
        self._job, self._left = job, tasks
        self._cores_each = max(1, workers // max(1, tasks))
        # Children are told where the weights are, so that none of them ever downloads.
        weights = {FOLDER_VARIABLE: str(weights_file().parent)} if job and job.model.is_deep else {}
        self._environment = _CHILD_ENVIRONMENT | weights
        # Pickled before any search: a model fills its caches as it works, which would upset the pickler.
        self._pickled_job = pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
        self._costs: deque[tuple[float, float]] = deque(maxlen=5)  # seconds computing, and in all
        self._own, self._thread_numbers = threading.local(), count()
        self._in_process = threading.Semaphore(_THREADS_AT_ONCE)
        self._children: list[loky.ProcessPoolExecutor] = []
        self._lock, self._closed = threading.Lock(), False
        self._threads = ThreadPoolExecutor(workers, "aam-batch", self._start_thread)

    def submit(self, task: Task) -> "Future[Result]":
        return self._threads.submit(self._run, task)

    def skip(self) -> None:
        """Count one task less, since its result is known already."""
        self._left -= 1

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for child in self._children:
            child.shutdown(kill_workers=True)
        self._threads.shutdown(cancel_futures=True)

    def _start_thread(self) -> None:
        number = next(self._thread_numbers)
        self._own.child, self._own.may_delegate, self._own.is_extra = (
            None,
            number > 0,
            number >= _THREADS_AT_ONCE,
        )

    def _run(self, task: Task) -> Result:
        self._left -= 1
        own = self._own
        if own.may_delegate and own.child is None and self._is_worth_a_child():
            self._start_child()
        if own.child is None:
            return self._run_here(task)
        try:
            portable = task.portable()
        except Exception as error:
            return task.failed(error)
        for _ in range(2):
            try:
                return (
                    own.child.submit(_run_in_child, portable).result()
                    or own.child.submit(_run_in_child, portable, self._pickled_job).result()
                )
            except _CHILD_DIED:
                self._start_child()
                if own.child is None:
                    break
        return task.failed("the process working on it died. It may be too large for the memory, or damaged.")

    def _run_here(self, task: Task) -> Result:
        with self._in_process, share_of_cores(self._cores_each):
            computing, clock = time.thread_time(), time.perf_counter()
            result = self._job.run(task)
            self._costs.append((time.thread_time() - computing, time.perf_counter() - clock))
        return result

    def _is_worth_a_child(self) -> bool:
        if len(costs := self._costs.copy()) != costs.maxlen:
            return False
        # The median ignores the first tasks, which are slow because they load the kernels.
        computing, in_all = map(statistics.median, zip(*costs, strict=True))
        is_waiting = self._own.is_extra or computing < _BUSY_ENOUGH * in_all
        return is_waiting and computing * self._left > _SECONDS_FOR_PROCESSES

    def _start_child(self) -> None:
        """If no child can be started, this thread does the work itself from now on."""
        self._own.child, self._own.may_delegate = None, False
        with suppress(*_CHILD_DIED):
            with self._lock:
                if self._closed:
                    return
                child = loky.ProcessPoolExecutor(
                    1, initializer=_prepare_child, initargs=(os.getpid(),), env=self._environment
                )
                self._children.append(child)
                started = child.submit(os.getpid)
            started.result()
            self._own.child = child


def _prepare_child(parent: int) -> None:
    """Ctrl+C is for the parent, which then ends its children. If the parent is killed, they end too."""

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_in_child(task: Task, pickled_job: bytes | None = None) -> Result | None:
    """Returns None if this child has no job yet. The job is large, so it is only sent then."""
    global _child_job
    if pickled_job:
        _child_job = pickle.loads(pickled_job)
    return _child_job.run(task) if _child_job else None
