"""ImageJ's .roi and RoiSet.zip. Areas count from pixel corners; points and lines from pixel centres."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.formats.parts import Part, put_together, take_apart
from napari_aam.io.annotations.formats.rings import even_odd_holes
from napari_aam.io.annotations.formats.roi_outlines import LINE_TYPES, outlines_of
from napari_aam.io.annotations.shape_record import EMPTY_RECORD, NotAnnotation, ShapeRecord
from napari_aam.io.files import is_hidden
from napari_aam.io.images.axes import NO_POSITION, Position

_TYPES = {"closed": ROI_TYPE.POLYGON, "open": ROI_TYPE.POLYLINE, "points": ROI_TYPE.POINT}
_AUTOMATIC_NAME = re.compile(r"\d{4,6}(-\d+){1,3}|[0-9a-f]{8}-[0-9a-f-]{27}")
_NAME_WITH_SLICE = re.compile(r"(\d{4,6})-\d{4,6}-\d{4,6}")  # slice, y and x
_RANGE = (-5000, 60_000)  # of the 16-bit corners in a ROI's header


def decode(data: bytes, archive: bool = True) -> list[ShapeRecord]:
    """Either kind is read, whatever its suffix."""
    members = [data] if data.startswith(b"Iout") else _members(data)
    with _damage_reported():
        parts = [
            part for at, member in enumerate(members) for part in _parts(ImagejRoi.frombytes(member), at)
        ]
    return put_together(parts, EMPTY_RECORD["stored"])


def encode(records: Sequence[ShapeRecord], archive: bool = True) -> bytes:
    rois = [_roi(part) for part in take_apart(records)]
    if not archive:
        if len(rois) != 1:
            raise AamError(f"a .roi file holds one path or set of points, not {len(rois)}. Name it .zip.")
        return rois[0].tobytes()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as target:
        for number, roi in enumerate(rois, 1):
            name = re.sub(r"[^\w ()-]", "_", roi.name)[:60]
            target.writestr(zipfile.ZipInfo(f"{number:04d} {name}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except AamError:
        raise
    except Exception as error:  # zipfile and roifile raise errors of many types
        raise AamError(f"it is damaged ({error}). Save it again from ImageJ's ROI Manager.") from error


def _members(data: bytes) -> list[bytes]:
    if not data.startswith(b"PK"):
        raise AamError("it is neither an ImageJ ROI nor a zip of them. Save it again from the ROI Manager.")
    with _damage_reported(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        everything = archive.infolist()
        names = [PurePosixPath(member.filename).name for member in everything]
        rois = [
            member
            for member, name in zip(everything, names, strict=True)
            if name.lower().endswith(".roi") and not is_hidden(name)
        ]
        if everything and not rois:
            raise NotAnnotation("this zip holds no ImageJ .roi file.")
        limits.check_limit(len(rois), limits.PARTS, "ROIs", "Split the set.")
        unpacked = sum(member.file_size for member in rois)
        limits.check_limit(unpacked, limits.ANNOTATION_BYTES, "unpacked bytes", "Split the set.")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in rois):
            raise AamError("its compression is not ImageJ's. Save it again from the ROI Manager.")
        return [archive.open(member).read(member.file_size) for member in rois]


def _parts(roi: ImagejRoi, number: int) -> list[Part]:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW):
        return []
    name = "" if _AUTOMATIC_NAME.fullmatch(roi.name) else roi.name
    rings, position, tag = [ring[:, ::-1] for ring in outlines_of(roi)], _position(roi), _tag(roi)
    if roi.roitype == ROI_TYPE.POINT:
        pages = roi.counter_positions  # a multi-point has a stack index for each point
        if pages is None or (position.time is not None and len(set(pages)) == 1):
            pages = np.zeros(len(rings[0]), np.uint32)
        order = np.argsort(pages, kind="stable")
        found, starts = np.unique(pages[order], return_index=True)
        return [
            Part(points, "points", name, position=Position(page=int(at) - 1) if at else position, tag=tag)
            for at, points in zip(found, np.split(rings[0][order], starts[1:]), strict=False)
        ]
    if roi.roitype in LINE_TYPES:
        return [Part(rings[0], "open", name, position=position, tag=tag)]
    for ring in rings:
        limits.check_coordinates(ring, complete=True)
    holes = even_odd_holes(rings)
    return [
        Part(ring - 0.5, "closed", name, hole, number, position, tag)
        for ring, hole in zip(rings, holes, strict=True)
    ]


def _position(roi: ImagejRoi) -> Position:
    """As the ROI Manager finds it: a hyperstack position, a stack index, or the start of the name."""
    if roi.z_position > 0 or roi.t_position > 0:
        return Position(max(roi.t_position - 1, 0), max(roi.z_position - 1, 0))
    named = _NAME_WITH_SLICE.match(roi.name)
    page = roi.position if roi.position > 0 or not named else int(named[1])
    return Position(page=page - 1) if page > 0 else NO_POSITION


def _tag(roi: ImagejRoi) -> object:
    for line in roi.props.split("\n"):
        with suppress(ValueError, RecursionError):
            if line.startswith(f"{notes.MARK}: "):
                return json.loads(line.partition(": ")[2])
    return None


def _roi(part: Part) -> ImagejRoi:
    xy = part.points[:, ::-1] + 0.5 * (part.kind == "closed")
    if xy.min() < _RANGE[0] or xy.max() > _RANGE[1]:
        raise AamError(
            f"an ImageJ ROI holds coordinates from {_RANGE[0]} to {_RANGE[1]}. Choose another format."
        )
    position = part.position
    place = {"position": position.number}
    if position.time is not None and position.slice is not None and len(position.indices) != 1:
        place |= {"t": position.time, "z": position.slice}
    roi = ImagejRoi.frompoints(xy, name=part.name, **place)
    roi.roitype = _TYPES[part.kind]
    if part.kind == "points" and position.number is not None:  # ImageJ keeps a stack index for each point
        roi.counters = np.zeros(len(xy), np.uint8)
        roi.counter_positions = np.full(len(xy), position.number + 1, np.uint32)
    roi.props = f"{notes.MARK}: {json.dumps(part.tag, separators=(',', ':'))}\n"
    return roi
