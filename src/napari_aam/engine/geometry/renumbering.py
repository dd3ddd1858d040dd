"""Numbers a template's points anew when a part is added, removed, moved or resampled.

The other points keep their order. A new point gets a fractional index where it belongs, and
`_closed_up` then numbers all of them from 0 without gaps.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from napari_aam.engine.geometry.template_parts import TemplatePart

Parts = Sequence[TemplatePart]


def with_new_part(parts: Parts, new: TemplatePart) -> list[TemplatePart]:
    """A landmark goes after the last landmark. A path, or the only landmark, goes after all other points."""
    same_kind = [part for part in parts if part.kind == new.kind == "landmark"]
    last = max((max(part.indices) for part in same_kind or parts), default=0)
    return _closed_up([*_own_indices(parts), (new, _after(last, len(new.indices)))])


def without_parts(parts: Parts, ids: Iterable[str]) -> list[TemplatePart]:
    removed = set(ids)
    return _closed_up(_own_indices([part for part in parts if part.id not in removed]))


def with_point_count(parts: Parts, path: TemplatePart, count: int) -> list[TemplatePart]:
    resampled = path.model_copy(update={"point_names": ()}), _after(min(path.indices), count)
    return _closed_up([resampled if part.id == path.id else (part, part.indices) for part in parts])


def with_part_moved(parts: Parts, moved: TemplatePart, place: int) -> list[TemplatePart]:
    """`moved` at `place`, from 0, among the parts of its kind. They share out the indices that they had."""
    same_kind = [part for part in parts if part.kind == moved.kind and part.id != moved.id]
    same_kind.insert(place, moved)
    order = list(dict.fromkeys(chain.from_iterable(sorted(part.indices) for part in same_kind)))
    new_index = dict(zip(order, sorted(order), strict=True))
    renumbered = [(part, [new_index[index] for index in part.indices]) for part in same_kind]
    return _closed_up([*_own_indices([part for part in parts if part.kind != moved.kind]), *renumbered])


def _own_indices(parts: Parts) -> list[tuple[TemplatePart, Sequence[float]]]:
    return [(part, part.indices) for part in parts]


def _after(index: int, count: int) -> list[float]:
    return (index + np.arange(1, count + 1) / (count + 1)).tolist()


def _closed_up(placed: Sequence[tuple[TemplatePart, Sequence[float]]]) -> list[TemplatePart]:
    used = sorted({index for _, indices in placed for index in indices})
    number = {index: rank for rank, index in enumerate(used)}
    parts = [part.model_copy(update={"indices": tuple(map(number.get, indices))}) for part, indices in placed]
    return sorted(parts, key=lambda part: part.kind == "path")
