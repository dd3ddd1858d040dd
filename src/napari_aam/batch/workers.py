"""Runs tasks on this machine's cores: in threads, and in child processes once a job proves long.

A search holds the GIL for part of its time, so only processes fill every core, but each takes a second
or two to start. They are loky's, because `multiprocessing` would run the user's script again in each. Every
child has an executor of its own, so that an image which kills one child costs no other image its result.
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
from napari_aam.engine.image.network.runner import network_threads, usable_cores
from napari_aam.engine.image.network.weights import FOLDER_VARIABLE, weights_file

_SECONDS_FOR_PROCESSES = 5.0  # of work left, above which starting processes pays
_THREADS_AT_ONCE = 3  # searching in this process; more only queue for the GIL
_BYTES_A_WORKER, _BYTES_A_PIXEL = 300e6, 16  # a child's libraries and model; an image's working copies
_BYTES_A_NETWORK = 400e6  # while a worker loads it
_CHILD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONSAFEPATH"), "1"
)
_CHILD_DIED = (BrokenExecutor, OSError, RuntimeError)  # the last, if its executor was shut down

_child_job: SearchJob | None = None


def usable_workers(largest_image: int, is_deep: bool = False) -> int:
    """One for each core that we may use, as far as memory allows for images of this many pixels."""
    each = _BYTES_A_WORKER + _BYTES_A_NETWORK * is_deep + _BYTES_A_PIXEL * largest_image
    return max(1, min(usable_cores(), int(psutil.virtual_memory().available / each)))


class LocalWorkers:
    """Each thread but the first hands its tasks to a child of its own when enough work is left."""

    def __init__(self, job: SearchJob, workers: int, tasks: int) -> None:
        self.capacity = 3 * workers
        self._job, self._left = job, tasks
        self._cores_each = max(1, workers // max(1, tasks))
        # Children are told where the weights are, so that none of them ever downloads.
        weights = {FOLDER_VARIABLE: str(weights_file().parent)} if job and job.model.is_deep else {}
        self._environment = _CHILD_ENVIRONMENT | weights
        # Pickled before any search: a model fills its caches as it works, which would upset the pickler.
        self._pickled_job = pickle.dumps(job, pickle.HIGHEST_PROTOCOL)
        self._costs: deque[float] = deque(maxlen=5)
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
        self._own.child, self._own.may_delegate = None, next(self._thread_numbers) > 0

    def _run(self, task: Task) -> Result:
        self._left -= 1
        own = self._own
        if own.may_delegate and own.child is None and self._is_long():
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
        with self._in_process, network_threads(self._cores_each):
            start = time.thread_time()
            result = self._job.run(task)
            self._costs.append(time.thread_time() - start)
        return result

    def _is_long(self) -> bool:
        # The median ignores the first tasks, which are slow because they load the kernels.
        costs = self._costs.copy()
        return len(costs) == costs.maxlen and statistics.median(costs) * self._left > _SECONDS_FOR_PROCESSES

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
