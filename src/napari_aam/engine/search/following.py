"""Following one object through a series of images or volumes."""

from collections.abc import Callable, Iterable
from operator import length_hint
from typing import Any, Protocol, TypeVar

from napari_aam.engine.progress import Progress

DROP = 0.2  # in confidence from one frame to the next, after which the whole frame is searched
CLEAR_GAIN = 0.1  # in confidence, needed to leave the object; otherwise a look-alike would take its place


class _Judged(Protocol):
    @property
    def confidence(self) -> float: ...

    @property
    def needs_review(self) -> bool: ...


AnyFit = TypeVar("AnyFit", bound=_Judged)


def track_series(
    search: Callable[[Any, Any], AnyFit],
    frames: Iterable[Any],
    start: Any,
    start_from: Callable[[AnyFit], Any],
    progress: Progress,
) -> list[AnyFit]:
    """`search(frame, start)` for each frame, starting from the last fit that needed no review."""
    fits: list[AnyFit] = []
    total = length_hint(frames)
    for frame in frames:
        progress(len(fits), total, "Tracking")
        fit = search(frame, start)
        dropped = fit.needs_review or (fits and fit.confidence < fits[-1].confidence - DROP)
        if start is not None and dropped:
            afresh = search(frame, None)
            if not afresh.needs_review and afresh.confidence > fit.confidence + CLEAR_GAIN:
                fit = afresh
        if not fit.needs_review:
            start = start_from(fit)
        fits.append(fit)
    progress(len(fits), len(fits), "Tracking")
    return fits
