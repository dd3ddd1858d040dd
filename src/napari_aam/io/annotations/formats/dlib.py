"""dlib's and ml-morph's XML: images with boxes of named parts, in whole pixels."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import grouped, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.tables import text


def decode(data: bytes) -> list[ShapeRecord]:
    boxes = [
        (image.get("file", ""), box, _parts(box, image.get("file", "")))
        for image in _root(data).iterfind("images/image")
        for box in image.iterfind("box")
        if box.get("ignore", "0") == "0"
    ]
    names = sorted({name for _, _, parts in boxes for name in parts}, key=natural_key)
    limits.check_points(len(names) * len(boxes))
    if boxes and not names:
        raise NotAnnotation("it holds boxes but no landmarks. Add parts to the boxes in imglab.")
    records = []
    for file, box, parts in boxes:
        points = np.array([parts.get(name, (np.nan, np.nan)) for name in names])
        record = ShapeRecord(Shape(points, names=tuple(names)), Image(file), coordinates="stored")
        note = notes.from_comment(box.get(notes.MARK, ""))
        if note and note.count * len(boxes) <= limits.POINTS:
            # A point that every box lacks has no name in the file, but the note counts it.
            ours = [parts.get(_name(index, note.count), (np.nan, np.nan)) for index in range(note.count)]
            if np.isfinite(ours).sum() == 2 * len(parts):
                record = note.restore(np.array(ours).reshape(-1, 2), record) or record
        records.append(record)
    return records


def encode(records: Sequence[ShapeRecord]) -> bytes:
    root = Element("dataset")
    images = SubElement(root, "images")
    for name, on_image in grouped(records, lambda record: record.image.name).items():
        image = SubElement(images, "image", file="".join(filter(str.isprintable, name)))
        for record in on_image:
            present = np.flatnonzero(record.shape.present)
            whole = record.shape.points[present].round().astype(int)
            corners = whole if len(whole) else np.zeros((1, 2), int)
            (top, left), (height, width) = corners.min(axis=0), np.ptp(corners, axis=0) + 1
            box = SubElement(image, "box", top=str(top), left=str(left), width=str(width), height=str(height))
            box.set(notes.MARK, notes.as_comment(notes.note_of(record)))
            for index, (y, x) in zip(present.tolist(), whole, strict=True):
                SubElement(box, "part", name=_name(index, len(record.shape.points)), x=str(x), y=str(y))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _name(index: int, count: int) -> str:
    """Zero-padded, since dlib orders names as text."""
    return str(index).zfill(max(2, len(str(count - 1))))


def _root(data: bytes) -> Element:
    if b"<dataset" not in data.replace(b"\0", b""):
        raise NotAnnotation("it has no <dataset>, so it is no dlib XML.")
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise AamError("it declares XML entities, which dlib never writes. Remove them.")
    limits.check_points(data.count(b"<"))
    try:
        return ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise AamError(f"it is not valid XML ({error}). Correct it or export it again.") from error


def _parts(box: Element, file: str) -> dict[str, tuple[float, float]]:
    parts = {}
    for part in box.iterfind("part"):
        name, y, x = (
            part.get("name", ""),
            text.as_number(part.get("y", "x")),
            text.as_number(part.get("x", "x")),
        )
        if y is None or x is None:
            raise AamError(f"part {name!r} in {file} has no numbers for x and y. Correct it.")
        if "z" in part.attrib:
            raise AamError(f"part {name!r} in {file} has a z. {text.ONLY_2D}")
        if name in parts:
            raise AamError(f"a box in {file} has two parts named {name!r}. Rename or remove one.")
        parts[name] = (y, x)
    return parts
