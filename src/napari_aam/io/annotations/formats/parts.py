"""Between specimens and the separate polygons, lines and points that drawing programs keep."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.formats.landmarks import landmark_names, split_at_repeats, with_landmarks
from napari_aam.io.annotations.formats.rings import containers, without_repeat
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.files import grouped, natural_key
from napari_aam.io.images.axes import NO_POSITION, Position

Kind = Literal["closed", "open", "points"]
_RANK = {"closed": 2, "open": 1, "points": 0}
_HOLE_NAME = re.compile(r"\bhole\b\W*\d*\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """One drawn thing. Parts with the same `group` belong to one specimen.

    `tag` is what we stored with it, and `position` its place in a stack.
    """

    points: np.ndarray
    kind: Kind
    name: str = ""
    hole: bool = False
    group: Hashable = None
    position: Position = NO_POSITION
    tag: Any = None


class _Tag(BaseModel):
    specimen: int
    runs: notes.Runs
    note: notes.Note | None = None
    at: tuple[int | None, int | None, int | None] = (None, None, None)  # time, slice and page, as written


def take_apart(records: Sequence[ShapeRecord], single_points: bool = False) -> list[Part]:
    """Parts in the order of their points, tagged so that `put_together` gives the same shapes back."""
    parts = []
    for number, record in enumerate(records, 1):
        shape, note = record.shape, {"note": notes.note_of(record)}
        at = {"at": _place(record.position)} if record.position else {}
        for indices, kind, name, hole in sorted(_pieces(shape, single_points), key=lambda piece: piece[0][0]):
            tag = {"specimen": number, "runs": notes.to_runs(indices), **at, **note}
            parts.append(Part(shape.points[indices], kind, name, hole, number, record.position, tag))
            note = {}
    return parts


def put_together(parts: Sequence[Part], blank: ShapeRecord) -> list[ShapeRecord]:
    """The specimens that the parts make up, each a copy of `blank` with its shape."""
    parts = [replace(p, name=unicodedata.normalize("NFKC", p.name).strip()) for p in parts if len(p.points)]
    limits.check_limit(len(parts), limits.PARTS, "drawn objects", "Split the annotation file.")
    for part in parts:
        limits.check_coordinates(part.points, complete=True)
    records = _from_tags(parts, blank)
    if records is None:
        records = []
        # ImageJ places points by stack index and areas by time and slice, so one plane may come twice.
        mixed = len({part.position.page is None for part in parts if part.position}) > 1
        for position, here in sorted(grouped(parts, lambda part: part.position).items()):
            here = [replace(p, points=without_repeat(p.points)) if p.kind == "closed" else p for p in here]
            specimens, loose = _specimens(here)
            specimens = _with_the_same_landmarks(specimens)
            records += [
                replace(blank, shape=shape, position=position, may_be_part=loose or mixed)
                for shape in specimens
            ]
    return [replace(record, freehand=bool(record.shape.paths)) for record in records]


def _pieces(shape: Shape, single_points: bool) -> Iterator[tuple[list[int], Kind, str, bool]]:
    present = shape.present
    lone = present.copy()
    for number, path in enumerate(shape.paths, 1):
        indices = [index for index in path.indices if present[index]]
        if len(indices) > 1:
            lone[indices] = False
            name = path.name or ("outline" if len(shape.paths) == 1 else f"path {number}")
            name += " (hole)" if path.hole and not _HOLE_NAME.search(name) else ""
            yield indices, "closed" if path.closed and len(indices) > 2 else "open", name, path.hole
    if single_points:
        for index in np.flatnonzero(lone).tolist():
            yield [index], "points", (shape.names and shape.names[index]) or str(index + 1), False
    else:
        for is_lone, run in groupby(np.flatnonzero(present).tolist(), lone.__getitem__):
            if is_lone:
                yield list(run), "points", "landmarks", False


def _from_tags(parts: Sequence[Part], blank: ShapeRecord) -> list[ShapeRecord] | None:
    """The specimens as we wrote them, unless parts or vertices were added or removed since."""
    try:
        tagged = [(_Tag.model_validate(part.tag), part) for part in parts]
    except ValidationError:
        return None
    records, total = [], 0
    for _, members in sorted(grouped(tagged, lambda pair: pair[0].specimen).items()):
        noted = [tag.note for tag, _ in members if tag.note]
        total += sum(note.count for note in noted)
        positions = {part.position for _, part in members}
        if len(noted) != 1 or len(positions) != 1 or total > limits.POINTS:
            return None
        points = np.full((noted[0].count, 2), np.nan)
        for tag, part in members:
            counts, ends = [count for _, count in tag.runs], [sum(run) for run in tag.runs]
            if sum(counts) != len(part.points) or max(ends) > len(points):
                return None
            points[notes.from_runs(tag.runs)] = part.points
        record, position = noted[0].restore(points, blank), positions.pop()
        if record and _was_moved(position, members[0][0], record.plane):
            record = replace(record, plane=None, position=position)
        records.append(record)
    return None if None in records else [record for record in records if record]


def _place(position: Position) -> tuple[int | None, int | None, int | None]:
    return position.time, position.slice, position.page


def _was_moved(position: Position, tag: _Tag, plane: int | None) -> bool:
    """Whether the other program has put a specimen on another plane than the one that we noted."""
    written = [usual if at is None else at for at, usual in zip(tag.at, (0, plane, plane), strict=True)]
    return any(now not in (None, then) for now, then in zip(_place(position), written, strict=True))


def _specimens(parts: list[Part]) -> tuple[list[Shape], bool]:
    """One plane's parts as specimens, and whether those might also be the pieces of a single one."""
    if sets := _landmark_sets(parts):
        return [_shape(parts, members, {}) for members in sets], False
    closed = [at for at, part in enumerate(parts) if part.kind == "closed"]
    holders = containers([parts[at].points for at in closed])
    inside = {at: closed[holder] for at, holder in zip(closed, holders, strict=True) if holder is not None}
    clusters = _clusters(parts, inside)
    kinds = [_kind_of([parts[at] for at in cluster if at not in inside]) for cluster in clusters]
    counts = Counter(kinds)
    main = max(counts, key=lambda kind: (kind[0], counts[kind]))
    in_sets = all(count == counts[main] > 1 for kind, count in counts.items() if kind[0] == main[0])
    if not in_sets or (main[0] == 0 and (len(counts) > 1 or main[2] < 3)):
        return [_shape(parts, range(len(parts)), inside)], False

    # Several alike: each takes the other parts that are nearest to it.
    from scipy.spatial import KDTree

    specimens = [cluster for cluster, kind in zip(clusters, kinds, strict=True) if kind == main]
    outlines = [np.concatenate([parts[at].points for at in cluster]) for cluster in specimens]
    owner = np.repeat(np.arange(len(outlines)), [len(outline) for outline in outlines])
    tree = KDTree(np.concatenate(outlines))
    for cluster, kind in zip(clusters, kinds, strict=True):
        if kind != main:
            specimens[owner[tree.query(parts[cluster[0]].points.mean(axis=0))[1]]].extend(cluster)
    return [_shape(parts, sorted(specimen), inside) for specimen in specimens], main[0] > 0


def _landmark_sets(parts: list[Part]) -> list[list[int]]:
    """Named points alone, as specimens: by their groups, or else wherever the names start over."""
    if any(part.kind != "points" or len(part.points) > 1 or not part.name for part in parts):
        return []
    sets = list(grouped(range(len(parts)), lambda at: parts[at].group).values())
    if len(sets) in (1, len(parts)):
        sets = split_at_repeats([part.name for part in parts])
    names = [{parts[at].name for at in members} for members in sets]
    each_once = all(len(own) == len(members) for own, members in zip(names, sets, strict=True))
    return sets if each_once and len(set().union(*names)) < len(parts) else []


def _with_the_same_landmarks(shapes: list[Shape]) -> list[Shape]:
    """A named landmark that some specimens of a file lack is missing in those."""
    names = [landmark_names(shape) for shape in shapes]
    every = sorted({name for own in names for name in own}, key=natural_key)
    if not all(names) or len(every) in (sum(map(len, names)), min(map(len, names))):
        return shapes
    limits.check_points(len(every) * len(shapes))
    return [with_landmarks(shape, own, every, first=False) for shape, own in zip(shapes, names, strict=True)]


def _clusters(parts: list[Part], inside: dict[int, int]) -> list[list[int]]:
    """The parts that share a group or lie within one another."""
    leader = list(range(len(parts)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    first_with: dict[Hashable, int] = {}
    links = [(at, first_with.setdefault(p.group, at)) for at, p in enumerate(parts) if p.group is not None]
    for one, other in [*links, *inside.items()]:
        leader[root(one)] = root(other)
    return list(grouped(range(len(parts)), root).values())


def _kind_of(parts: list[Part]) -> tuple[int, str, int]:
    """What clusters of one kind share: the best kind of part, a name without its number, a point count."""
    rank = max(_RANK[part.kind] for part in parts)
    name = min(re.sub(r"[\W\d_]", "", part.name.casefold()) for part in parts if _RANK[part.kind] == rank)
    count = sum(len(part.points) for part in parts)
    return (rank, name, 0) if rank else (0, name if len(parts) == 1 else "", count)


def _shape(parts: list[Part], members: Sequence[int], inside: dict[int, int]) -> Shape:
    single = [at for at in members if parts[at].kind == "points" and len(parts[at].points) == 1]
    named = len({parts[at].name for at in single} - {""}) == len(single)
    # Named landmarks may have been clicked in any order.
    in_order = sorted(single, key=lambda at: natural_key(parts[at].name)) if named else single
    moved = dict(zip(single, in_order, strict=True))
    order = [moved.get(at, at) for at in members]
    paths: list[Path] = []
    names: list[str] = []
    for at in order:
        part = parts[at]
        if part.kind != "points" and len(part.points) > 1:
            hole = part.hole or (at in inside and bool(_HOLE_NAME.search(part.name)))
            indices = tuple(range(len(names), len(names) + len(part.points)))
            paths.append(
                Path(indices, part.kind == "closed", not hole and at not in inside, hole, name=part.name)
            )
        names += [part.name if named and at in moved else ""] * len(part.points)
    points = np.concatenate([parts[at].points for at in order])
    return Shape(points, tuple(paths), tuple(names) if any(names) else ())
