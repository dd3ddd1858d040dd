"""How the engine uses the processor: compiled kernels, one BLAS thread, and a share of the cores."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import psutil
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

MOST_THREADS = 4  # for one search: more hardly speed up a pass of the network

Item = TypeVar("Item")
Result = TypeVar("Result")

_kernels: list[Any] = []
_share: ContextVar[int] = ContextVar("share", default=MOST_THREADS)  # of the cores, for this thread


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk if any cache folder is writable, and release the GIL."""
    compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # how numba says that it has nowhere to write
        compiled.enable_caching()
    _kernels.append(compiled)
    return compiled


def kernels_can_be_cached() -> bool:
    return all(each.stats.cache_path for each in _kernels)


def kernels_are_cached() -> bool:
    """Whether every kernel is on disk, and newer than its source."""
    for each in _kernels:
        source = Path(each.py_func.__code__.co_filename)
        indexes = Path(each.stats.cache_path).glob(
            f"{source.stem}.{each.__name__}-*py3{sys.version_info.minor}*.nbi"
        )
        if not any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes):
            return False
    return True


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_users = 0
_limit: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The engine's products are too small to share out, and batches already fill every core.

    The limit is process-wide, so it is lifted only when the last thread leaves.
    """
    global _users, _limit
    with _lock:
        if not _users and any(library.num_threads > 1 for library in _blas().lib_controllers):
            _limit = _blas().limit(limits=1)
            _hand_over()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users and _limit is not None:
                _limit.restore_original_limits()
                _limit = None
                _hand_over()


def _hand_over() -> None:
    """threadpoolctl ignores other threads' limits until the thread that set one has left a `with` block."""
    with _blas().limit():
        pass


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def share_of_cores(most: int) -> Iterator[None]:
    """This thread's searches use at most so many cores, since a batch's other workers fill the rest."""
    token = _share.set(min(most, MOST_THREADS))
    try:
        yield
    finally:
        _share.reset(token)


def thread_count() -> int:
    """Worker processes of loky and Dask are told their share of the cores through OMP_NUM_THREADS."""
    told = os.environ.get("OMP_NUM_THREADS", "")
    cores = min(psutil.cpu_count(False) or 1, usable_cores())
    return min(int(told) if told.isdigit() and int(told) else cores, _share.get())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in order, computed on this search's share of the cores."""
    if (count := thread_count()) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(count, "aam-search") as pool:
        return list(pool.map(function, items))
