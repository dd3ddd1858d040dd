"""Read and write annotations in any format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.io import limits
from napari_aam.io.annotations.formats.catalogue import (
    ANNOTATION_SUFFIXES,
    FORMATS,
    decode_any,
    find_format,
    formats_of,
    writable_format,
)
from napari_aam.io.annotations.formats.other_programs import refuse_by_content, refuse_by_name
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.origins import marks_for, with_origins
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord
from napari_aam.io.files import PROJECT_FILES, FileName, about, write_atomically
from napari_aam.io.images.arrays import of_shape
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import is_image, open_file
from napari_aam.io.provenance.ledger import add_to_ledger, marks_within
from napari_aam.io.provenance.marks import Mark
from napari_aam.io.tables import text
from napari_aam.io.tables.workbook import is_workbook

ImageLike = Image | np.ndarray | tuple[int, ...] | FileName
"""An image as its file, the result of `open_image`, its pixels, or just its (rows, columns)."""


def read_shapes(
    file: FileName, image: ImageLike | None = None, *, format: str | None = None, y_up: bool = False
) -> list[Shape]:
    """Read every specimen in one annotation file.

    Parameters
    ----------
    file : str or path
        The annotation file.
    image : str, path, array or (rows, columns), optional
        The annotated image, for formats that count from its size. By default it is looked for
        beside the file.
    format : str, optional
        The format's name, such as "pts0". It is needed only for the variants of .pts, and for a file
        with an unusual suffix.
    y_up : bool
        Whether y counts from the image's bottom, as in tables made from tpsDig or by ml-morph. It applies
        to tables, workbooks, plain text and .pts files, which cannot say so themselves.

    Returns
    -------
    list of Shape
        In the file's order, in (row, column) pixels of the upright image. Nothing is resampled.
        Each shape's `origin` tells whether it is a model's proposal.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> aam.write_shapes("ring.tps", ring.shape, ring.image)
    >>> [shape] = aam.read_shapes("ring.tps")
    >>> np.allclose(shape.points, ring.shape.points, atol=0.001)
    True
    """
    records = read_placed(file, image, format=format, y_up=y_up)
    return [record.shape for record in records]


def read_placed(
    file: FileName, image: ImageLike | None = None, *, format: str | None = None, y_up: bool = False
) -> list[ShapeRecord]:
    """As `read_shapes`, with each specimen's image and plane."""
    file = Path(file)
    records = read_records(file, format, y_up)
    with about(file):
        given = None if image is None else as_image(image)
        if given and given.name:
            return [record.upright(given) for record in records]
        # Bare pixels lack the EXIF turn and the pixel size that their file, if it is at hand, still has.
        return [
            record.upright(found if not given or (found and found.size == given.size) else given)
            for record, found, _ in ImageIndex.beside(file, records).place(file, records, by_place=not given)
        ]


def read_records(file: FileName, format: str | None = None, y_up: bool = False) -> list[ShapeRecord]:
    """The specimens as the file holds them, each still in its format's own coordinates."""
    file = Path(file)
    with about(file):
        size = file.stat().st_size
        refuse_by_name(file)
        formats = [find_format(format)] if format else formats_of(file.suffix)
        if not formats:
            raise NotAnnotation(f"its suffix is none of {', '.join(sorted(ANNOTATION_SUFFIXES))}. Rename it.")
        limits.check_limit(size, limits.ANNOTATION_BYTES, "bytes", "Split the annotation file.")
        data = file.read_bytes()
        if not data.strip():
            raise NotAnnotation("it is empty. Export it again.")
        if is_workbook(data, file.suffix):
            formats = [FORMATS["xlsx"]]
        elif not formats[0].binary:
            formats, data = [one for one in formats if not one.binary], text.to_utf8(data)
            if b"\0" in data:
                raise NotAnnotation("it is not text. Save it again as plain text.")
        try:
            records = decode_any(formats, data, y_up)
        except AamError:
            refuse_by_content(data)
            raise
        return with_origins(file, data, _checked(records))


def write_shapes(
    file: FileName,
    shapes: Shape | Sequence[Shape],
    image: ImageLike | None = None,
    *,
    format: str | None = None,
    image_name: str = "",
    planes: Sequence[int] | None = None,
) -> None:
    """Write the specimens of one image to one annotation file.

    Parameters
    ----------
    file : str or path
        The file to write. Missing folders are made. An image is never replaced.
    shapes : Shape or sequence of Shape
        The specimens, in (row, column) pixels of the upright image. A proposal is marked as one.
    image : str, path, array or (rows, columns), optional
        The annotated image. ASF and TPS need it for its size.
    format : str, optional
        The format's name, such as "geojson". By default the file's suffix decides.
    image_name : str, optional
        The image's name as the file should state it, if `image` is not a file.
    planes : sequence of int, optional
        Each shape's plane in a stack, counted from 0.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> aam.write_shapes("ring.zip", ring.shape)  # for ImageJ's ROI Manager
    """
    shapes = [shapes] if isinstance(shapes, Shape) else shapes
    info = Image() if image is None else as_image(image)
    info = replace(info, name=image_name or info.name)
    on_planes: Sequence[int | None] = [None] * len(shapes) if planes is None else planes
    records = [
        ShapeRecord(shape, info, plane, "upright", origin=shape.origin)
        for shape, plane in zip(shapes, on_planes, strict=True)
    ]
    write_records(file, records, format)


def write_records(file: FileName, records: Sequence[ShapeRecord], format: str | None = None) -> None:
    """Write upright records with their origins. An annotation file is replaced, but never an image."""
    file = Path(file)
    if file.exists() and (is_image(file) or file.name in PROJECT_FILES):
        kind = "a project" if file.name in PROJECT_FILES else "an image"
        raise AamError(f"{file} is {kind}, so it was not replaced. Give the annotation a name of its own.")
    write_marked(file, *encode_marked(file, records, format))


def write_marked(file: Path, data: bytes, marks: Sequence[Mark]) -> None:
    """Write what `encode_marked` gave. Marks that the format has no field for go into the folder's ledger."""
    if marks and (len(marks_within(data)) < len(marks) or not all(mark.origin.trains for mark in marks)):
        add_to_ledger(file.parent, file.name, data, "shapes", marks)
    write_atomically(file, data)


def encode_records(file: FileName, records: Sequence[ShapeRecord], format: str | None = None) -> bytes:
    """The content of a file for upright records, which may be of several images if the format allows."""
    return encode_marked(file, records, format)[0]


def encode_marked(
    file: FileName, records: Sequence[ShapeRecord], format: str | None = None
) -> tuple[bytes, list[Mark]]:
    """As `encode_records`, with the marks that give the records' origins."""
    with about(file):
        many_images = len({record.image.name for record in records}) > 1
        chosen = writable_format(format or Path(file).suffix, many_images)
        if many_images and not chosen.many_images:
            raise AamError(f"a {chosen.name} file holds the shapes of one image. Write to a folder instead.")
        if chosen.name != "napari" and any(one.plane is None and one.position.indices[1:] for one in records):
            raise AamError("its shapes lie in a stack whose axes are not known. Say which image they are on.")
        if chosen.name == "labelme":
            records = [_with_path_from(Path(file).parent, record) for record in records]
        marks = marks_for(records, chosen)
        marked = [replace(record, mark=str(mark)) for record, mark in zip(records, marks, strict=False)]
        return chosen.encode(marked or records), marks


def as_image(image: ImageLike) -> Image:
    if isinstance(image, str | os.PathLike):
        image = open_file(image)
    if isinstance(image, Image):
        return image
    sizes: Any = getattr(image, "shape", image)
    return of_shape(sizes[:-1] if len(sizes) > 2 and sizes[-1] <= 4 else sizes)


def _with_path_from(folder: Path, record: ShapeRecord) -> ShapeRecord:
    """LabelMe opens a file only if it finds the image by a path from the file's own folder."""
    image = record.image
    if image.file is None or image.file.name != PurePath(image.name).name:
        return record
    target = image.file.parent.resolve() / image.file.name
    try:
        path = Path(os.path.relpath(target, folder.resolve()))
    except ValueError:  # it is on another drive
        path = target
    return replace(record, image=replace(image, name=path.as_posix()))


def _checked(records: list[ShapeRecord]) -> list[ShapeRecord]:
    records = [record for record in records if len(record.shape.points)]
    points = np.concatenate([np.empty((0, 2)), *(record.shape.points for record in records)])
    limits.check_points(len(points))
    limits.check_coordinates(points)
    return records
