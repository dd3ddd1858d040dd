"""The rows of the Review table: one for each object, and one for each image without any."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from napari_aam.project.completeness import not_outlined
from napari_aam.project.document import Project
from napari_aam.project.entry import Key

TO_REVIEW = ("review", "held", "new part", "incomplete")
# The table has room for a word or two of each reason, which is known by its wording in 2D and in 3D.
_GISTS = {
    "weak model": "own examples",
    "cut off": "is cut|cuts the",
    "absent?": "may be absent",
    "two fits": "Another placement",
    "mirrored?": "mirror",
    "one part": "one part|The part near",
    "unsure": "far off",
}


@dataclass(frozen=True)
class ObjectKey:
    """One of several objects on an image, counted from 0."""

    key: Key
    number: int


class ReviewRow(NamedTuple):
    opens: Key | ObjectKey
    name: str
    status: str
    confidence: float | None
    reasons: str = ""


def review_rows(project: Project, errors: dict[Key, str]) -> list[ReviewRow]:
    return [row for key in project.keys for row in _rows_of(project, key, errors.get(key))]


def _rows_of(project: Project, key: Key, error: str | None) -> Iterator[ReviewRow]:
    """Objects are numbered as on the image and in the table of results."""
    status, name, objects = project.status(key), project.label(key), project.confidences(key)
    if status == "empty":
        if error:
            yield ReviewRow(key, error, "error", 0.0)
        return
    if not objects:
        yield ReviewRow(key, name, "no object", None if status == "accepted" else 0.0)
    note = _note(project, key)
    for number, (confidence, flagged, reasons) in enumerate(objects):
        if note or status == "accepted":
            cells = note or status, 0.0 if status == "held" else None, ""
        else:
            cells = "review" if flagged else status, confidence, with_gist(reasons)
        if len(objects) == 1:
            yield ReviewRow(key, name, *cells)
        else:
            yield ReviewRow(ObjectKey(key, number), f"{name} #{number + 1}", *cells)


def with_gist(reasons: str) -> str:
    gist = ", ".join(words for words, wording in _GISTS.items() if re.search(wording, reasons))
    return f"{gist}: {reasons}" if gist else reasons


def _note(project: Project, key: Key) -> str:
    """Why a person's own image needs another look."""
    if not project.is_users_work(key):
        return ""
    if project.status(key) == "held":
        return "held"
    if project.status(key) == "accepted" and project.awaits_parts(key):
        return "new part"
    return "incomplete" if not_outlined(project, key) else ""
