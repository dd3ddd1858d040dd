"""Runs tasks on a Dask cluster. Its workers read the image files; only this process writes."""

import pickle
import warnings
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any

from napari_aam.batch.job import Result, SearchJob, Task
from napari_aam.engine.compute import share_of_cores
from napari_aam.engine.errors import AamError
from napari_aam.engine.image.network import weights

_CONNECT_SECONDS = 10


class ClusterWorkers:
    def __init__(self, job: SearchJob, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise AamError('A scheduler needs Dask. Install it: pip install "napari-aam[cluster]"') from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise AamError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
        self._address = address
        self.capacity = max(32, 3 * sum(self._client.nthreads().values()))
        self._job = self._share(job)
        self._executor = self._client.get_executor(pure=False)

    def submit(self, task: Task) -> "Future[Result]":
        outcome: Future[Result] = Future()
        try:
            portable = task.portable()
        except Exception as error:
            outcome.set_result(task.failed(error))
            return outcome
        try:
            sent = self._executor.submit(_run_on_worker, self._job, portable)
        except Exception as error:
            raise self._broken(error) from error
        sent.add_done_callback(partial(self._settle, portable, outcome))
        return outcome

    def skip(self) -> None:
        """The cluster's size does not depend on how much work is left."""

    def close(self) -> None:
        self._client.close()

    def _share(self, value: object) -> Any:
        """Unlike scattered data, the result of a task is made again if the workers that hold it die."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(partial(pickle.loads, pickle.dumps(value)), pure=False)

    @cached_property
    def _weights(self) -> Any:
        """They go to the cluster only once a worker turns out to lack them."""
        return self._share(weights.weights_file().read_bytes())

    def _settle(self, task: Task, outcome: "Future[Result]", sent: "Future[Result | None]") -> None:
        from distributed import KilledWorker

        try:
            if result := sent.result():
                outcome.set_result(result)
            else:
                again = self._executor.submit(_run_on_worker, self._job, task, self._weights)
                again.add_done_callback(partial(self._settle, task, outcome))
        except KilledWorker:
            outcome.set_result(task.failed("the workers that took it died. It may be too large, or damaged."))
        except BaseException as error:  # a lost scheduler cancels, and that is no Exception
            outcome.set_exception(self._broken(error))

    def _broken(self, error: BaseException) -> AamError:
        return AamError(
            f"The cluster at {self._address} failed ({type(error).__name__}: {error}). "
            "Check that it is running and has this version of napari-aam, then run again to resume."
        )


def _run_on_worker(job: SearchJob, task: Task, sent_weights: bytes | None = None) -> Result | None:
    """Returns None if the model needs weights that this worker lacks. It never downloads them."""
    if job.model.is_deep and not weights.is_usable():
        if sent_weights is None:
            return None
        weights.receive(sent_weights)
    with share_of_cores(1):  # Dask runs a task on each core
        return job.run(task)
