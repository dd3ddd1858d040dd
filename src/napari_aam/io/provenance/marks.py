"""A mark: a shape's origin with a signature of its points, as one word that fits in any file.

A mark applies only to a shape with that signature. So a result stays a proposal when another program
merely saves it again, and becomes a person's work as soon as someone moves a point.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, unquote

import numpy as np

from napari_aam.engine.origin import Origin

Signature = tuple[float, ...]
"""A count, which must agree exactly, and then sums that must agree within a tolerance."""

PREFIX = "napari-aam-origin"
_NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?(?:e[-+]\d\d)?"
_MARK = re.compile(
    rf"{PREFIX}:(proposed|edited|held|accepted):([\w.~%-]*):([\w-]*):({_NUMBER})?:(review)?:"
    rf"({_NUMBER}(?:_{_NUMBER}){{3,9}}):",
    re.ASCII,
)
_TOLERANCE = 0.05, 0.01  # pixels, and more for each root of the point count: allows for two decimals


@dataclass(frozen=True)
class Mark:
    origin: Origin
    signature: Signature
    tolerance: float = 0.0

    def fits(self, signature: Signature) -> bool:
        """`signature` may leave out sums at its end."""
        return signature[0] == self.signature[0] and all(
            abs(one - other) <= self.tolerance
            for one, other in zip(signature[1:], self.signature[1:], strict=False)
        )

    def __str__(self) -> str:
        origin = self.origin
        confidence = "" if origin.confidence is None else f"{origin.confidence:.4f}"
        numbers = "_".join(f"{number:.16g}" for number in (self.tolerance, *self.signature))
        rater, review = quote(origin.rater, "", errors="replace"), "review" * origin.needs_review
        return f"{PREFIX}:{origin.status}:{rater}:{origin.pixels}:{confidence}:{review}:{numbers}:"


def find_marks(text: str) -> list[Mark]:
    """Every mark in a text, in order."""
    marks = []
    for status, rater, pixels, confidence, review, numbers in _MARK.findall(text):
        origin = Origin(
            status, unquote(rater), pixels, float(confidence) if confidence else None, bool(review)
        )
        tolerance, *signature = map(float, numbers.split("_"))
        marks.append(Mark(origin, tuple(signature), tolerance))
    return marks


def mark_points(origin: Origin, points: np.ndarray, pixel: float = 1.0) -> Mark:
    """`pixel` is the size of a pixel in the points' own unit."""
    count, *sums = signature_of(points)
    tolerance = pixel * (_TOLERANCE[0] + _TOLERANCE[1] * count**0.5)
    decimals = 2 - int(np.floor(np.log10(tolerance)))
    return Mark(origin, (count, *(round(each, decimals) for each in sums)), round(tolerance, decimals))


def signature_of(points: np.ndarray, ordered: bool = True) -> Signature:
    """The count of (n, d) points, their sums and spreads by axis, and the length of a loop through them.

    The loop is left out unless `ordered`, since drawing programs may renumber an outline's vertices.
    """
    points = points[~np.isnan(points[:, 0])]
    sums = points.sum(axis=0)
    spreads = np.abs(points - sums / max(len(points), 1)).sum(axis=0)
    loop = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
    return len(points), *sums.tolist(), *spreads.tolist(), *[float(loop)] * ordered


class MarkIndex:
    """Finds the marks that fit a signature, quickly even among many."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self.marks = list(marks)
        self._order = sorted(range(len(self.marks)), key=self._key)
        self._reach = max((mark.tolerance for mark in self.marks), default=0.0)

    def fitting(self, signature: Signature) -> list[Mark]:
        """In the order in which they were given."""
        count, first = signature[:2]
        start = bisect_left(self._order, (count, first - self._reach), key=self._key)
        end = bisect_right(self._order, (count, first + self._reach), key=self._key)
        return [self.marks[at] for at in sorted(self._order[start:end]) if self.marks[at].fits(signature)]

    def _key(self, at: int) -> tuple[float, float]:
        count, first, *_ = self.marks[at].signature or (0, 0)
        return count, first
