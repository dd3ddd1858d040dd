"""Give the specimens of many annotation files the same points and paths, or name the file that differs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats.landmarks import landmark_names, with_landmarks
from napari_aam.io.annotations.pairs import Pair
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.files import about, folded, natural_key, summary


def make_consistent(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs with shapes that share one structure. Only freely drawn outlines are resampled."""
    if not pairs:
        return []
    if _are_parts_of_one(pairs):
        pairs = [replace(pair, records=(_joined(pair.records),)) for pair in pairs]
    places = [f"{pair.file} (on {pair.image.name})" for pair in pairs for _ in pair.records]
    records = [record for pair in pairs for record in pair.records]
    shapes = _matched_by_name([record.shape for record in records], places)
    fixed = [at for at, record in enumerate(records) if not record.freehand]
    _check_alike([f"{len(shapes[at].points)} points" for at in fixed], [places[at] for at in fixed])
    # Formats without paths take them from the others. Drawn outlines follow the landmarks, if any.
    reference = max((shapes[at] for at in fixed), key=lambda shape: len(shape.paths), default=None)
    if len(fixed) < len(records):
        shapes = _resampled(shapes, pairs, places, reference)
    if reference is not None and reference.paths:
        shapes = [shape if shape.paths else replace(shape, paths=reference.paths) for shape in shapes]
    done = (
        replace(record, shape=shape, freehand=False) for record, shape in zip(records, shapes, strict=True)
    )
    return [replace(pair, records=tuple(next(done) for _ in pair.records)) for pair in pairs]


def _resampled(
    shapes: list[Shape], pairs: Sequence[Pair], places: list[str], reference: Shape | None
) -> list[Shape]:
    from napari_aam.engine.correspondence.outlines import correspond, put_in_correspondence

    if reference is None:
        _check_alike(
            [f"{len(shape.paths)} path(s) and {len(shape.lone)} lone landmark(s)" for shape in shapes], places
        )
        images = [pair.read for pair in pairs for _ in pair.records]
        shapes = put_in_correspondence(_without_unique_path_names(shapes), images)
    elif reference.paths:
        for at, record in enumerate(record for pair in pairs for record in pair.records):
            with about(places[at]):
                shapes[at] = correspond(reference, shapes[at]) if record.freehand else shapes[at]
    _check_alike([f"{len(shape.points)} points" for shape in shapes], places)
    return shapes


def _without_unique_path_names(shapes: list[Shape]) -> list[Shape]:
    """Drop path names that occur once, such as "cell 7": they name the specimen, not the part."""
    counts = Counter(name for shape in shapes for name in {path.name for path in shape.paths})
    own = {name for name, count in counts.items() if count == 1 < len(shapes)}
    return [
        replace(
            shape, paths=tuple(replace(path, name="") if path.name in own else path for path in shape.paths)
        )
        for shape in shapes
    ]


def _check_alike(descriptions: list[str], places: list[str]) -> None:
    if len(set(descriptions)) > 1:
        usual = Counter(descriptions).most_common(1)[0][0]
        typical = places[descriptions.index(usual)]
        odd = [
            f"{place} has {description}, but {typical} has {usual}."
            for place, description in zip(places, descriptions, strict=True)
            if description != usual
        ]
        advice = "Give every specimen the same, marking a landmark as missing if need be."
        raise AamError(f"{summary(list(dict.fromkeys(odd)))} {advice}")


def _are_parts_of_one(pairs: Sequence[Pair]) -> bool:
    """Whether the outlines on each image are parts of one specimen, such as two lungs and a heart."""
    loose = [
        pair.shapes for pair in pairs if len(pair.records) > 1 and all(r.may_be_part for r in pair.records)
    ]
    if len(loose) <= len(pairs) / 2:
        return False
    # Outlines that differ in structure, but have the same total on every image, can only be parts.
    builds = [[(len(shape.paths), len(shape.lone)) for shape in pair.shapes] for pair in pairs]
    if len({build for here in builds for build in here}) > 1:
        return len({tuple(np.sum(here, axis=0)) for here in builds}) == 1
    if not all(record.freehand for pair in pairs for record in pair.records):
        return True
    from napari_aam.engine.correspondence.masks import are_parts
    from napari_aam.engine.correspondence.regions import Region

    def region(shape: Shape) -> Region:
        path = max(shape.paths, key=lambda path: shape.polygon(path).area)
        return Region(shape.along(path), 1, shape.polygon(path).area)

    scenes = [[[region(shape)] for shape in shapes] for shapes in loose]
    return all(part[0].area > 0 for scene in scenes for part in scene) and are_parts(scenes)


def _joined(records: Sequence[ShapeRecord]) -> ShapeRecord:
    shapes = [record.shape for record in records]
    starts = np.cumsum([0, *(len(shape.points) for shape in shapes)])
    paths = [
        replace(path, indices=tuple(start + index for index in path.indices))
        for shape, start in zip(shapes, starts, strict=False)
        for path in shape.paths
    ]
    names = tuple(name for shape in shapes for name in shape.names or [""] * len(shape.points))
    points = np.vstack([shape.points for shape in shapes])
    return replace(
        records[0], shape=Shape(points, tuple(paths), names if any(names) else ()), may_be_part=False
    )


def _matched_by_name(shapes: list[Shape], places: list[str]) -> list[Shape]:
    """If all lone landmarks have names, put them in one order. Those that a specimen lacks are missing."""
    spelling: dict[str, str] = {}
    names = [[spelling.setdefault(folded(name), name) for name in landmark_names(shape)] for shape in shapes]
    if all(name.isdecimal() for name in spelling) and spelling:  # the others' points are 1, 2, 3 and so on
        names = [
            own or [str(at + 1) for at in range(len(one.lone))]
            for own, one in zip(names, shapes, strict=True)
        ]
    counts = Counter(name for own in names for name in own)
    named = all(own and len(set(own)) == len(own) for own in names)
    if not named or all(own == names[0] for own in names) or max(counts.values()) == 1:
        return shapes
    for own, place in zip(names, places, strict=True):
        if len(own) < len(counts) and (rare := [name for name in own if counts[name] == 1]):
            raise AamError(f"{place} has a landmark {rare[0]!r} that no other specimen has. Is it misspelt?")
    order = max(names, key=len)
    order = order if len(order) == len(counts) else sorted(counts, key=natural_key)
    first = bool(shapes[0].lone[0] == 0)
    return [with_landmarks(shape, own, order, first) for shape, own in zip(shapes, names, strict=True)]
