"""What a format cannot say itself, kept in a comment or spare field that other programs skip.

A note is trusted only while it fits the points beside it, since they may have been edited since.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io import limits
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.images.image import HEADER

MARK = "napari-aam"

Index = Annotated[int, Field(ge=0, le=limits.POINTS)]
_Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Runs = list[tuple[Index, Index]]
"""Indices, as (first, count) of each consecutive run."""


class _PathNote(BaseModel):
    runs: Runs
    closed: bool = True
    outer: bool = True
    hole: bool = False
    artificial: bool = False
    name: str = ""


class Note(BaseModel):
    """The structure of one specimen, with its plane and its image's size, EXIF turn and pixel size."""

    count: Index
    paths: list[_PathNote] = []
    names: list[str] = []
    size: tuple[Index, Index] | None = None
    orientation: Annotated[int, Field(ge=1, le=8)] = 1
    tiff_turn: Annotated[int, Field(ge=1, le=8)] = 1  # applied to the points, for a program that shows it
    y_up: bool = False
    order: Runs = []  # of the points in the file, if it is not the shape's
    y_stretch: Annotated[float, Field(gt=1e-6, lt=1e6)] = 1.0
    plane: Index | None = None
    pixel_size: tuple[_Length, _Length, str, str] | None = None  # row, column, unit and source
    origin: str = ""  # a mark, which is found again wherever it stands in the file

    def restore(self, points: np.ndarray, record: ShapeRecord) -> ShapeRecord | None:
        """`record` with this structure through `points`, or None if they do not fit."""
        on_paths = sum(count for path in self.paths for _, count in path.runs)
        if len(points) != self.count or on_paths > 4 * self.count:
            return None
        if self.order:
            if sum(count for _, count in self.order) != self.count:
                return None
            points = points[np.argsort(from_runs(self.order))]
        points = points / (self.y_stretch, 1)
        try:
            paths = [Path(tuple(from_runs(p.runs)), **p.model_dump(exclude={"runs"})) for p in self.paths]
            shape = Shape(points, tuple(paths), tuple(self.names))
        except AamError:
            return None
        image = record.image
        if self.size and all(self.size) and image.size in (None, self.size):
            image = replace(image, size=self.size, orientation=self.orientation)
        if image.spacing:
            image = replace(image, spacing=(image.spacing[0] * self.y_stretch, image.spacing[1]))
        # A size in the format's own field may have been measured again since.
        if self.pixel_size and np.allclose(image.spacing or self.pixel_size[:2], self.pixel_size[:2], atol=0):
            image = image.with_spacing(self.pixel_size[:2], *self.pixel_size[2:])
        if record.coordinates == "displayed":
            image = replace(image, ignored_orientation=self.tiff_turn)
            record = replace(record, coordinates="upright") if self.tiff_turn == 1 else record
        return replace(
            record.with_y_up() if self.y_up else record, shape=shape, image=image, plane=self.plane
        )


def note_of(record: ShapeRecord, order: Sequence[int] = (), y_stretch: float = 1.0) -> dict[str, Any]:
    paths = [_PathNote(runs=to_runs(path.indices), **_kinds(path)) for path in record.shape.paths]
    image = record.image
    note = Note(
        count=len(record.shape.points),
        paths=paths,
        names=list(record.shape.names),
        size=record.image.size,
        orientation=record.image.orientation,
        tiff_turn=record.image.ignored_orientation if record.coordinates == "displayed" else 1,
        y_up=record.coordinates == "y-up" and record.image.size is None,
        order=[] if list(order) == sorted(order) else to_runs(order),
        y_stretch=y_stretch,
        plane=record.plane,
        pixel_size=image.spacing and (*image.spacing, image.unit, image.spacing_source),
        origin=record.mark,
    )
    return note.model_dump(exclude_defaults=True)


def as_comment(note: dict[str, Any]) -> str:
    return f"{MARK} {json.dumps(note, separators=(',', ':'))}"


def from_comment(comment: str) -> Note | None:
    _, mark, body = comment.partition(f"{MARK} ")
    try:
        return Note.model_validate_json(body) if mark else None
    except ValidationError:
        return None


def comments_if_needed(records: Sequence[ShapeRecord], needed: bool = False) -> list[str]:
    """A note for each record, unless the file is just one specimen's unnamed landmarks."""
    needed |= any(one.shape.paths or one.shape.names or one.plane is not None for one in records)
    needed |= any(one.image.spacing_source not in ("", HEADER) for one in records)
    return [as_comment(note_of(record)) for record in records] if needed or len(records) > 1 else []


def restored(record: ShapeRecord, comment: str) -> ShapeRecord:
    """`record` with the structure that the comment notes, if it has a note that fits."""
    note = from_comment(comment)
    return (note and note.restore(record.shape.points, record)) or record


def split_by_comments(record: ShapeRecord, comments: Iterable[str]) -> list[ShapeRecord]:
    """The specimens that notes say were written one after another as `record`; without notes, itself."""
    notes = [note for note in map(from_comment, comments) if note]
    counts = [note.count for note in notes]
    if not notes or sum(counts) != len(record.shape.points):
        return [record]
    pieces = np.split(record.shape.points, np.cumsum(counts)[:-1])
    found = [note.restore(points, record) for note, points in zip(notes, pieces, strict=True)]
    return [record] if None in found else [one for one in found if one]


def to_runs(indices: Sequence[int]) -> Runs:
    runs: Runs = []
    for index in indices:
        if runs and sum(runs[-1]) == index:
            runs[-1] = (runs[-1][0], runs[-1][1] + 1)
        else:
            runs.append((int(index), 1))
    return runs


def from_runs(runs: Runs) -> list[int]:
    return [index for first, count in runs for index in range(first, first + count)]


def _kinds(path: Path) -> dict[str, Any]:
    return {field: value for field, value in vars(path).items() if field != "indices"}
