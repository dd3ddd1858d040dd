"""Programs whose own files are not read, and what to export from each of them instead."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

from napari_aam.io.annotations.shape_record import OtherProgram
from napari_aam.io.tables import text

_COCO = "COCO keypoints"
_TABLE = "a table with the columns image, x and y"
_MASKS = "label images, and use them as masks"

# A program, a pattern for the file's name, and what to export.
_BY_NAME = (
    ("SLEAP", "*.slp", "the labels as a DeepLabCut CSV or as COCO keypoints"),
    ("DeepLabCut HDF5", "collecteddata*.h5", "the CSV of the same name, which DeepLabCut also saves"),
    ("QuPath", "*.qpdata", "the objects as GeoJSON"),
    ("QuPath", "*.qpproj", "the objects as GeoJSON"),
    ("MorphoJ", "*.morphoj", "the dataset's raw coordinates as text"),
    ("NTSYS", "*.nts", "a TPS file, which tpsUtil converts to"),
    ("Cellpose", "*_seg.npy", "the masks as PNG or TIFF"),
    ("ilastik", "*.ilp", _MASKS),
    ("NDP.view", "*.ndpa", "GeoJSON, after importing it into QuPath"),
)
# A program, what its files start with or hold, and what to export.
_BY_CONTENT = (
    ("CVAT", rb"<annotations>\s*<(version|meta|image|track)\b", f"{_COCO}, or segmentation masks"),
    (
        "Pascal VOC (labelImg)",
        rb"(?s)<annotation\b.{0,5000}<bndbox>",
        f"outlines as LabelMe or points as {_COCO}",
    ),
    ("LabelMe web XML", rb"<polygon>\s*<(pt|username)>", "the JSON of the LabelMe desktop program, or masks"),
    ("VIA (VGG Image Annotator)", rb'shape_attributes["\s,:]|"_via_|"vid_list"', f"masks, or {_TABLE}"),
    ("Label Studio", rb'"from_name"\s*:|"(keypoint|polygon)labels"', f"{_COCO}, or PNG masks"),
    ("Supervisely", rb'"geometryType"\s*:|"exterior"\s*:', f"{_COCO}, or masks"),
    ("Labelbox", rb'"data_row"\s*:|"DataRow ID"', f"{_COCO}, or masks"),
    ("V7 Darwin", rb"darwin-json|darwin\.v7labs", f"{_COCO}, or masks"),
    ("SLEAP", rb"frame_idx,instance\.score", "the labels as a DeepLabCut CSV or as COCO keypoints"),
    ("ImageScope", rb"<Annotations\s+MicronsPerPixel", "GeoJSON, after importing it into QuPath"),
    ("ASAP", rb"<ASAP_Annotations", _MASKS),
    ("ImageJ Cell Counter", rb"<CellCounter_Marker_File", "the Results table that its Measure button makes"),
    ("TrackMate", rb"<TrackMate\b", "the spots as ImageJ ROIs, or a label image"),
    ("Icy", rb"<classname>plugins\.kernel\.roi", "ImageJ ROIs, or a label image"),
    ("OsiriX or Horos", rb"<key>Point_px</key>", f"masks, or {_TABLE}"),
    ("Morphologika", rb"(?im)^\[individuals]", "a TPS file"),
)
# A YOLO line is a class and then fractions of the image, with visibilities of up to 2 among them.
_YOLO_LINE = re.compile(rb"\d{1,3}(?: +(?:[012](?:\.0*)?|0?\.\d+|\d\.\d+e-\d+)){4,}")
_LINES_LOOKED_AT = 20


def is_other_program(file: PurePath) -> bool:
    """Whether the name alone shows a file that `refuse_by_name` explains."""
    return any(fnmatchcase(file.name.lower(), pattern) for _, pattern, _ in _BY_NAME)


def refuse_by_name(file: PurePath) -> None:
    for program, pattern, export in _BY_NAME:
        if fnmatchcase(file.name.lower(), pattern):
            raise _refusal(program, export)


def refuse_by_content(data: bytes) -> None:
    start = text.opening(data)
    for program, pattern, export in _BY_CONTENT:
        if re.search(pattern, start):
            raise _refusal(program, export)
    lines = [line.strip() for line in start.strip().splitlines()[:_LINES_LOOKED_AT]]
    if lines and all(_YOLO_LINE.fullmatch(line) for line in lines):
        raise _refusal("YOLO", f"{_COCO} or LabelMe from the program that made it")


def _refusal(program: str, export: str) -> OtherProgram:
    return OtherProgram(f"it is a file of {program}, which is not read. Export {export}.")
