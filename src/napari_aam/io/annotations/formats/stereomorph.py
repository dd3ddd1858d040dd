"""StereoMorph's shape files: tagged blocks of named landmarks and traced curves, in pixels with y down.

Its `image.name` is often left over from another photo, so only the file's own name tells its image.
"""

import re

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.images.image import Image, valid_spacing
from napari_aam.io.images.units import UNNAMED
from napari_aam.io.tables import text

_START = re.compile(rb"<shapes\s+type=list", re.IGNORECASE)
_OPENING_TAG = re.compile(r"<([^<>=/][^<>=]*) (type=[^<>]*)>([^<]*)(</)?")

_Blocks = dict[tuple[str, ...], tuple[str, list[text.Line]]]
"""By the names of the enclosing tags, a block's attributes and its lines."""


def decode(data: bytes) -> list[ShapeRecord]:
    if not _START.search(text.opening(data)):
        raise NotAnnotation("it has no <shapes>, so it is no StereoMorph file.")
    blocks = _blocks(text.filled_lines(data))
    if any("ncol=3" in kind or "type=array" in kind for key, (kind, _) in blocks.items() if _is_points(key)):
        raise AamError(f"it was digitised in stereo. {text.ONLY_2D}")
    names, landmarks = _matrix(*blocks.get(("landmarks.pixel",), ("", [])))
    pieces, paths = [landmarks], []
    for key in sorted(key for key in blocks if len(key) == 2 and key[0] == "curves.pixel"):
        curve, start = _matrix(*blocks[key])[1], sum(map(len, pieces))
        if len(curve := curve[~np.isnan(curve).any(axis=1)]) > 1:
            paths.append(Path(tuple(range(start, start + len(curve))), closed=False, name=key[1]))
            pieces.append(curve)
    points = np.concatenate(pieces)
    named = (*names, *[""] * (len(points) - len(names))) if any(names) else ()
    return [ShapeRecord(Shape(points, tuple(paths), named), _image(blocks), freehand=bool(paths))]


def _blocks(lines: list[text.Line]) -> _Blocks:
    blocks: _Blocks = {}
    inside: list[str] = []
    for line in lines:
        if tag := _OPENING_TAG.match(line.text):
            value = [text.Line(line.number, tag[3].strip())] if tag[3].strip() else []
            blocks[(*inside, tag[1])[1:4]] = (tag[2], value)
            inside += [] if tag[4] else [tag[1]]
        elif line.text.startswith("</"):
            del inside[-1:]
        elif inside:
            blocks[tuple(inside[1:4])][1].append(line)
    if inside:
        raise AamError(
            f"it ends within <{inside[-1][:40]}>, so it was cut short. Save it again in StereoMorph."
        )
    return blocks


def _is_points(key: tuple[str, ...]) -> bool:
    return bool(key) and key[0] in ("landmarks", "curves", "landmarks.pixel", "curves.pixel")


def _matrix(attributes: str, lines: list[text.Line]) -> tuple[list[str], np.ndarray]:
    """The rows' names, and their points as (row, column)."""
    names, points = [], []
    for line in lines["colnames=TRUE" in attributes :] if "type=matrix" in attributes else []:
        *name, x, y = ["", "", *line.text.rsplit(None, 2)]
        names.append(name[-1].strip())
        points.append(text.row_and_column(text.Line(line.number, f"{x} {y}")))
    return names, np.array(points).reshape(-1, 2)


def _image(blocks: _Blocks) -> Image:
    scaling, unit = (
        "".join(line.text for line in blocks.get((name,), ("", []))[1])
        for name in ("scaling", "scaling.units")
    )
    spacing = valid_spacing(*[text.as_number(scaling)] * 2)
    if spacing is None:
        return Image()
    return Image(spacing=spacing, unit=UNNAMED if unit in ("", "NA") else unit, spacing_source="StereoMorph")
