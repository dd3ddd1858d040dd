"""Read and write files of 3D landmarks, each specimen with its origin."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import Origin
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io import limits
from napari_aam.io.annotations.shapes import write_marked
from napari_aam.io.annotations.volumes import slicer_fcsv, slicer_json, tps_3d
from napari_aam.io.annotations.volumes.landmark_set import LandmarkSet
from napari_aam.io.files import FileName, about
from napari_aam.io.provenance.ledger import read_ledger
from napari_aam.io.provenance.marks import Mark, MarkIndex, find_marks, mark_points, signature_of
from napari_aam.io.tables import text

_TIME = re.compile(r"napari-aam-time:(\d{1,6}):")
_LM3 = re.compile(rb"LM3\s*=", re.IGNORECASE)
_TPS_START = 1 << 12  # bytes within which the first specimen starts
_VOXELS_ACROSS = 100  # over an object's extent, about: it scales how far a point must move to count as moved


@dataclass(frozen=True)
class LandmarkFormat:
    name: str
    suffix: str
    title: str
    decode: Callable[[bytes], list[LandmarkSet]]
    encode: Callable[[Sequence[LandmarkSet]], bytes]


LANDMARK_FORMATS = {
    "markups": LandmarkFormat(
        "markups", ".mrk.json", "Slicer markups", slicer_json.decode, slicer_json.encode
    ),
    "fcsv": LandmarkFormat("fcsv", ".fcsv", "Slicer point list", slicer_fcsv.decode, slicer_fcsv.encode),
    "tps": LandmarkFormat("tps", ".tps", "TPS with LM3", tps_3d.decode, tps_3d.encode),
}


def read_landmarks(file: FileName) -> list[VolumeShape]:
    """Read a file of 3D landmarks: Slicer markups (.mrk.json or .fcsv), or TPS with LM3.

    Parameters
    ----------
    file : str or path

    Returns
    -------
    list of VolumeShape
        One for each specimen. Its `landmarks` are LPS millimetres, also where the file is in RAS.

    Examples
    --------
    >>> aam.write_landmarks("three.fcsv", aam.VolumeShape.of(landmarks=np.eye(3)))
    >>> aam.read_landmarks("three.fcsv")[0].landmarks[1].tolist()
    [0.0, 1.0, 0.0]
    """
    return [VolumeShape(None, one.points, one.names, origin=one.origin) for one in read_sets(Path(file))]


def write_landmarks(file: FileName, shapes: VolumeShape | Sequence[VolumeShape]) -> None:
    """Write 3D landmarks in the format that the file's name ends in: .mrk.json, .fcsv or .tps.

    Parameters
    ----------
    file : str or path
    shapes : VolumeShape or list of VolumeShape
        Their landmarks are taken for LPS millimetres. A proposal stays one in the file.

    Examples
    --------
    >>> [kidney] = aam.sample("kidney", 1)
    >>> shape = aam.VolumeShape.of(landmarks=kidney.landmarks, names=kidney.landmark_names)
    >>> aam.write_landmarks("kidney.mrk.json", shape)
    """
    listed = [shapes] if isinstance(shapes, VolumeShape) else shapes
    sets = [LandmarkSet(one.landmarks, one.names, origin=one.origin) for one in listed if len(one.landmarks)]
    with about(file):
        write_marked(Path(file), *encode_sets(sets, landmark_format(Path(file).name)))


def landmark_format(name: str) -> LandmarkFormat:
    """By its own name, its suffix or a file's name."""
    for format in LANDMARK_FORMATS.values():
        if name.lower() == format.name or f".{name.lower()}".endswith(format.suffix):
            return format
    raise AamError(f"{name!r} is no format for 3D landmarks. Choose from {', '.join(LANDMARK_FORMATS)}.")


def is_landmark_file(file: Path) -> bool:
    """By its name and, for TPS, by its start."""
    if file.suffix.lower() == ".tps" and file.is_file():
        with about(file), file.open("rb") as stream:
            return bool(_LM3.search(stream.read(_TPS_START).replace(b"\0", b"")))
    return file.name.lower().endswith((".mrk.json", ".fcsv"))


def bare_name(file: Path) -> str:
    return file.name[: -len(landmark_format(file.name).suffix)]


def read_sets(file: Path) -> list[LandmarkSet]:
    """A specimen is a person's work unless a mark in the file, or in its folder's ledger, still fits it."""
    with about(file):
        format, size = landmark_format(file.name), file.stat().st_size
        limits.check_limit(size, limits.ANNOTATION_BYTES, "bytes", "Split the annotation file.")
        sets = [one for one in format.decode(text.to_utf8(file.read_bytes())) if len(one.points)]
        if not sets:
            raise AamError("it holds no landmarks. Place them, and save it again.")
        unaccepted, found = read_ledger(file.parent).unaccepted, []
        for one in sets:
            points = np.where(np.isnan(one.points).any(axis=1, keepdims=True), np.nan, one.points)
            limits.check_coordinates(points)
            signature, time = signature_of(points), _TIME.search(one.note)
            marks = MarkIndex(find_marks(one.note)).fitting(signature) or unaccepted.fitting(signature)
            origin = marks[0].origin if marks else Origin()
            found.append(replace(one, points=points, origin=origin, time=int(time[1]) if time else 0))
    return found


def encode_sets(sets: Sequence[LandmarkSet], format: LandmarkFormat) -> tuple[bytes, list[Mark]]:
    """A file's content, and the marks that it holds. A person's anonymous work needs none."""
    if not sets:
        raise AamError("there are no landmarks to write.")
    noted, marks = [], []
    for one in sets:
        placed = one.points[~np.isnan(one.points[:, 0])]
        extent = float(np.ptp(placed, axis=0).max()) if len(placed) else 0
        own = [mark_points(one.origin, placed, extent / _VOXELS_ACROSS or 1)] * (one.origin != Origin())
        words = [*map(str, own), *[f"napari-aam-time:{one.time}:"] * bool(one.time)]
        noted.append(replace(one, note=" ".join(words)))
        marks += own
    return format.encode(noted), marks
