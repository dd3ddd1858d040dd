"""Marks each specimen with its origin as a file is written, and finds that origin again as it is read."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin, Status, least_trusted
from napari_aam.io.annotations.formats.catalogue import Format
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.provenance.labels import LabelOrigins
from napari_aam.io.provenance.ledger import marks_within, read_ledger
from napari_aam.io.provenance.marks import Mark, MarkIndex, mark_points, signature_of


def marks_for(records: Sequence[ShapeRecord], format: Format) -> list[Mark]:
    """A mark for each upright record, in the format's coordinates. A person's anonymous work needs none."""
    if all(record.origin == Origin() for record in records):
        return []
    marks = []
    for record in records:
        points, image = record.in_coordinates(format.coordinates).shape.points, record.image
        pixel = {"fractions": 1 / min(image.size or (1,)), "physical": max(image.spacing or (1,))}
        points = points.round() if format.whole_pixels else points
        marks.append(mark_points(record.origin, points, pixel.get(format.coordinates, 1.0)))
    return marks


def with_origins(file: Path, data: bytes, records: Sequence[ShapeRecord]) -> list[ShapeRecord]:
    """The records that were read from `data`, each with the origin of the first mark that fits it.

    The file's own marks come first, then those in its folder's ledger. Without any, it is a person's.
    """
    ledger = read_ledger(file.parent)
    own, line = marks_within(data), ledger.line_for(file.name, data)
    if not (own or ledger.lines):
        return list(records)
    last = ledger.lines[file.name][-1].marks if file.name in ledger.lines else ()
    indexes = [MarkIndex(own), MarkIndex(line.marks if line else last), ledger.unaccepted]
    twins: Counter[tuple] = Counter()

    def origin_of(record: ShapeRecord) -> Origin | None:
        signature = signature_of(record.shape.points, ordered=not record.freehand)
        twins[signature] += 1  # equal shapes on several planes take their marks in turn
        for index in indexes:
            if marks := index.fitting(signature):
                return marks[min(twins[signature], len(marks)) - 1].origin
        return _in_old_journal(record, ledger.old_marks)

    origins = [origin_of(record) for record in records]
    if file.suffix.lower() == ".pts":  # saved again without the comment that its first pixel is 0
        origins = [
            origin or origin_of(replace(record, shape=Shape(record.shape.points + 1)))
            for record, origin in zip(records, origins, strict=True)
        ]
    others = [record for record, origin in zip(records, origins, strict=True) if origin is None]
    rest = None
    if line and line.marks:  # the file is as we wrote it, but was read in other coordinates
        rest = least_trusted([mark.origin for mark in line.marks])
    elif len(others) > 1:  # another program may have saved one specimen's paths as separate objects
        points = np.vstack([record.shape.points for record in others])
        rest = origin_of(replace(others[0], shape=Shape(points), freehand=True))
    return [
        replace(record, origin=origin or rest or Origin())
        for record, origin in zip(records, origins, strict=True)
    ]


def accepted_part(
    labels: np.ndarray, known: LabelOrigins, check: Callable[[Origin], Origin]
) -> tuple[np.ndarray, Origin]:
    """A plane of a mask without the objects that nobody accepted, and the origin of what is left.

    If nothing is left, the origin is that of what was taken out.
    """
    found = [(check(origin), label) for origin, label in known.split(labels)]
    unaccepted = [label for origin, label in found if not origin.trains]
    if unaccepted:
        labels = labels * (False if None in unaccepted else ~np.isin(labels, np.array(unaccepted)))
    left = [origin for origin, _ in found if origin.trains == labels.any()]
    return labels, left[0] if left else Origin()


def left_out_message(origins: Sequence[Origin]) -> str:
    """Says why these specimens do not train, and what would make them."""
    reasons: dict[Status, str] = {
        "proposed": "a model proposed and nobody has accepted",
        "edited": "somebody began and did not accept",
        "held": "were accepted on an image that has since been replaced or turned",
    }
    counts = Counter(origin.status for origin in origins)
    parts = [f"{counts[status]} that {reason}" for status, reason in reasons.items() if counts[status]]
    return (
        f"Only a person's work trains, so shapes were left out: {', '.join(parts)}. Accept them in the dock, "
        'or all at once with --accept (in Python, accept="unflagged", "proposed" or "all").'
    )


def _in_old_journal(record: ShapeRecord, marks: MarkIndex) -> Origin | None:
    try:
        points = record.upright().shape.points if marks.marks else None
    except AamError:  # its note of the image's size is gone
        return None
    found = [] if points is None else marks.fitting(signature_of(points, ordered=not record.freehand))
    return found[-1].origin if found else None
