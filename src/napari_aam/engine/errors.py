"""The exceptions and the warning that callers handle.

None is a RuntimeError, which napari's generator workers swallow.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


class AamError(ValueError):
    """Bad input. The message names the file or example, the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     aam.train([])
    ... except aam.AamError as error:
    ...     print(error)
    There are no examples to train on. Annotate at least one image.
    """


class AamWarning(UserWarning):
    """Something that the user should know, which does not stop the work.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=aam.AamWarning):
    ...     model = aam.train(aam.sample("ring", 2))
    """


def warn_user(message: str, stacklevel: int) -> None:
    """Raise an `AamWarning`, unless the dock or the command line listens on this thread."""
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, AamWarning, stacklevel=stacklevel + 1)


@contextmanager
def warnings_to(listener: Callable[[str], object]) -> Iterator[None]:
    """Python's own way to catch warnings holds for all threads, and drops those that it has shown before."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Cancelled(Exception):
    """Raise this from a `progress` or `watch` callback to stop the work.

    Examples
    --------
    >>> def stop(done, total, activity):
    ...     raise aam.Cancelled
    >>> try:
    ...     aam.train(aam.sample("ring", 2), progress=stop)
    ... except aam.Cancelled:
    ...     print("stopped")
    stopped
    """


@contextmanager
def noting(remark: str) -> Iterator[None]:
    """Add a sentence, if there is one, to the message of an `AamError`."""
    try:
        yield
    except AamError as error:
        error.args = (f"{error} {remark}".rstrip(),)
        raise
