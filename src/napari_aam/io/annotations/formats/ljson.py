"""The .ljson files of menpo and landmarker.io, versions 1 to 3. Points are (row, column) already."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, RootModel

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.formats import documents, notes
from napari_aam.io.annotations.shape_record import ShapeRecord

_Edges = list[tuple[int, int]]


class _Landmarks(BaseModel):
    points: list[list[float | None]]
    connectivity: _Edges | None = None


class _Label(BaseModel):
    label: str = ""
    mask: list[int] = []


class _Group(BaseModel):
    """The whole of version 2, and each group of version 3."""

    landmarks: _Landmarks
    labels: list[_Label] | None = None
    note: str = Field(default="", validation_alias=notes.MARK)


class _Point(BaseModel):
    point: list[float | None]


class _FirstVersionGroup(BaseModel):
    label: str = ""
    landmarks: list[_Point]
    connectivity: _Edges | None = None


class _Groups(BaseModel):
    groups: dict[str, _Group] | list[_FirstVersionGroup]


class _LjsonDocument(RootModel[_Group | _Groups]):
    pass


def decode(data: bytes) -> list[ShapeRecord]:
    root = documents.parse(
        data, _LjsonDocument, "LJSON", "version", "groups" if b'"groups"' in data else "landmarks"
    ).root
    if isinstance(root, _Group):
        return [_record(root)]
    if isinstance(root.groups, list):
        return [_record(_joined(root.groups))]
    # Groups of unlike sizes describe different features of one specimen.
    loose = len({len(group.landmarks.points) for group in root.groups.values()}) > 1
    return [
        replace(_record(group), label=name, may_be_part=loose and not group.note)
        for name, group in root.groups.items()
    ]


def encode(records: Sequence[ShapeRecord]) -> bytes:
    if len(records) == 1:
        return documents.to_bytes({"version": 2, **_group(records[0])})
    groups = {f"object {number}": _group(record) for number, record in enumerate(records, 1)}
    return documents.to_bytes({"version": 3, "groups": groups})


def _joined(groups: list[_FirstVersionGroup]) -> _Group:
    points: list[list[float | None]] = []
    edges, labels = [], []
    for group in groups:
        first = len(points)
        points += [landmark.point for landmark in group.landmarks]
        edges += [(first + a, first + b) for a, b in group.connectivity or []]
        labels.append(_Label(label=group.label, mask=list(range(first, len(points)))))
    return _Group.model_construct(landmarks=_Landmarks(points=points, connectivity=edges), labels=labels)


def _record(group: _Group) -> ShapeRecord:
    points = documents.pairs(group.landmarks.points)
    edges = group.landmarks.connectivity or []
    if any(not 0 <= index < len(points) for edge in edges for index in edge):
        raise AamError(f"its connectivity names a point beyond the {len(points)} it has. Export it again.")
    label_of = {index: label.label for label in reversed(group.labels or []) for index in label.mask}
    paths = [replace(path, name=label_of.get(path.indices[0], "")) for path in _paths_from_edges(edges)]
    return notes.restored(ShapeRecord(Shape(points, tuple(paths))), group.note)


def _paths_from_edges(edges: _Edges) -> list[Path]:
    """Paths that use each edge once, each starting at its lowest end."""
    neighbours: dict[int, list[int]] = defaultdict(list)
    unused = {(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]}
    for a, b in sorted(unused, reverse=True):
        neighbours[a].append(b)
        neighbours[b].append(a)
    paths = []
    for start in sorted(neighbours, key=lambda index: (len(neighbours[index]) % 2 == 0, index)):
        while neighbours[start]:
            trail = [start]
            while neighbours[here := trail[-1]]:
                there = neighbours[here].pop()
                if (edge := (min(here, there), max(here, there))) in unused:
                    unused.remove(edge)
                    trail.append(there)
            if len(trail) > 1:
                closed = trail[-1] == start
                paths.append(Path(tuple(trail[:-1] if closed else trail), closed))
    return sorted(paths, key=lambda path: path.indices[0])


def _group(record: ShapeRecord) -> dict[str, Any]:
    shape = record.shape
    edges: _Edges = []
    labels = []
    for number, path in enumerate(shape.paths, 1):
        edges += zip(path.indices, path.indices[1:] + path.indices[: path.closed], strict=False)
        labels.append({"label": f"{number} {path.name}".strip(), "mask": path.indices})
    if len(shape.lone):
        labels.append({"label": "landmarks", "mask": shape.lone.tolist()})
    landmarks = {"points": documents.listed(shape.points), "connectivity": edges}
    return {"labels": labels, "landmarks": landmarks, notes.MARK: notes.as_comment(notes.note_of(record))}
