"""TPS files as geomorph's `readland.tps` wants them, and the sliders table that its `gpagen` takes.

Landmarks come first, and every path is a curve. A missing point is NA, since geomorph would take
tpsDig's -1 for a coordinate.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.io.annotations.formats import notes, tps
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.images.units import conversion_factor
from napari_aam.io.tables import text

decode = tps.decode


def encode(records: Sequence[ShapeRecord]) -> bytes:
    """All scales are in the first specimen's unit, since geomorph knows no units."""
    unit = next((record.image.unit for record in records if record.image.spacing), "")
    ids = tps.specimen_ids(records)
    return text.to_bytes(
        [line for one, id in zip(records, ids, strict=True) for line in _specimen(one, id, unit)]
    )


def blocks_of(shape: Shape) -> list[list[int]]:
    """The indices of the landmarks and then of each curve. geomorph needs at least one landmark."""
    taken = dict.fromkeys(shape.lone.tolist() or shape.paths[0].indices[:1])
    ends = [0, len(taken)]
    for path in shape.paths:
        taken |= dict.fromkeys(path.indices)
        ends.append(len(taken))
    order = list(taken)
    return [order[start:end] for start, end in pairwise(ends) if end > start]


def sliders(shape: Shape) -> list[tuple[int, int, int]]:
    """For each semilandmark: the points before it, itself and after it, numbered from 1 as in the file.

    Landmarks, named points and the ends of open paths stay fixed.
    """
    blocks = blocks_of(shape)
    number = {index: at for at, index in enumerate((index for block in blocks for index in block), 1)}
    fixed = {*blocks[0], *(index for index, name in enumerate(shape.names) if name)}
    fixed |= {path.indices[end] for path in shape.paths for end in (0, -1) if not path.closed}
    rows = {}
    for path in shape.paths:
        ring = [path.indices[-1], *path.indices, path.indices[0]]
        for before, index, after in zip(ring, ring[1:], ring[2:], strict=False):
            if index not in fixed:
                rows[index] = (number[before], number[index], number[after])
    return list(rows.values())


def _specimen(record: ShapeRecord, id: str, unit: str) -> list[str]:
    blocks, image = blocks_of(record.shape), record.image
    # A TPS file has one scale, so pixels that are not square are made so by stretching y.
    stretch = round(image.spacing[0] / image.spacing[1], 9) if image.spacing else 1.0
    lines = []
    for at, block in enumerate(blocks):
        lines += [f"CURVES={len(blocks) - 1}"] * (at == 1) + [f"{'POINTS' if at else 'LM'}={len(block)}"]
        lines += [
            "NA NA" if np.isnan(y) else tps.point_row(y * stretch, x) for y, x in record.shape.points[block]
        ]
    fields = {"IMAGE": text.one_line(image.name), "ID": id, "SCALE": ""}
    if image.spacing and (factor := conversion_factor(image.unit, unit)):
        spacing = (image.spacing[0] * factor, image.spacing[1] * factor)
        fields["SCALE"] = f"{spacing[1]:.10g}"
        record = replace(record, image=replace(image, spacing=spacing, unit=unit))
    # geomorph takes the first line with "ID" or "SCALE" anywhere in it, as in IMAGE=SLIDE1.jpg.
    is_mistakable = any(key in image.name + id for key in ("ID", "SCALE"))
    lines += [f"{key}={value}" for key, value in list(fields.items())[:: -1 if is_mistakable else 1] if value]
    note = notes.note_of(record, [index for block in blocks for index in block], stretch)
    return [*lines, f"COMMENT={notes.as_comment(note)}"]
