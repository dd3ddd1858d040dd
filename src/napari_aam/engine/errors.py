"""The exceptions and the warning that callers handle.

None is a RuntimeError, which napari's generator workers swallow.
"""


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
    """Something that the user should know, which does not stop the work."""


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
