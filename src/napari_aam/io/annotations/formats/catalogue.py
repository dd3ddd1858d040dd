"""The formats that are known, and the module that reads and writes each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import Any

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.shape_record import CoordinateSystem, NotAnnotation, OtherProgram, ShapeRecord
from napari_aam.io.files import grouped
from napari_aam.io.tables.workbook import WORKBOOK_SUFFIXES


@dataclass(frozen=True)
class Format:
    """`suffixes` are those read, the first being the one written. `coordinates` are those written.

    With `many_images`, one file can hold the specimens of a whole folder. A `binary` format is decoded
    from the file's own bytes, and the others from its text as UTF-8. In an `any_y` format, the file does not
    say whether y points down or up.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]
    module: str
    coordinates: CoordinateSystem = "pixels"
    many_images: bool = False
    binary: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    whole_pixels: bool = False
    any_y: bool = False
    read_only: bool = False

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    def decode(self, data: bytes) -> list[ShapeRecord]:
        return self._codec().decode(data, **self.options)

    def encode(self, records: Sequence[ShapeRecord]) -> bytes:
        return self._codec().encode(
            [record.in_coordinates(self.coordinates) for record in records], **self.options
        )

    def _codec(self) -> ModuleType:
        return import_module(f"napari_aam.io.annotations.formats.{self.module}")


_TABLES = (".csv", ".tsv", ".txt", ".xls")  # ImageJ long gave its tab-separated text the suffix .xls

# Where formats share a suffix, the first that recognises the content reads it.
FORMATS = {
    format.name: format
    for format in (
        Format("asf", "AAM-API shape", (".asf",), "asf", "fractions"),
        Format("tps", "tpsDig", (".tps", ".txt"), "tps", "y-up", many_images=True),
        Format("geomorph", "TPS for geomorph", (".tps",), "geomorph", "y-up", many_images=True),
        Format("pts", "Points, first pixel 1", (".pts", ".txt"), "pts", any_y=True),
        Format(
            "pts0", "Points, first pixel 0", (".pts", ".txt"), "pts", any_y=True, options={"first_pixel": 0}
        ),
        Format(
            "pts-mm",
            "Points in millimetres",
            (".pts", ".txt"),
            "pts",
            "physical",
            options={"first_pixel": 0, "coordinates": "physical"},
        ),
        Format("imagej", "ImageJ ROI set", (".zip", ".roi"), "imagej", "stored", binary=True),
        Format(
            "roi", "ImageJ ROI", (".roi", ".zip"), "imagej", "stored", binary=True, options={"archive": False}
        ),
        Format("labelme", "LabelMe", (".json",), "labelme", "displayed"),
        Format("coco", "COCO keypoints", (".json",), "coco", many_images=True, read_only=True),
        Format("geojson", "QuPath GeoJSON", (".geojson", ".json"), "geojson", "stored"),
        Format("ljson", "menpo LJSON", (".ljson", ".json"), "ljson"),
        Format(
            "dlib", "dlib XML", (".xml",), "dlib", "stored", many_images=True, whole_pixels=True, binary=True
        ),
        Format("stereomorph", "StereoMorph", (".txt",), "stereomorph", read_only=True),
        Format("napari", "napari CSV", _TABLES, "napari_csv", "stored"),
        Format("deeplabcut", "DeepLabCut", _TABLES, "deeplabcut", many_images=True),
        Format("table", "Table, a row for each point", _TABLES, "long_table", many_images=True, any_y=True),
        Format(
            "tsv",
            "Table with tabs",
            (".tsv",),
            "long_table",
            many_images=True,
            any_y=True,
            options={"separator": "\t"},
        ),
        Format("wide", "Table, a row for each specimen", _TABLES, "wide_table", many_images=True, any_y=True),
        Format("xy", "Text, x and y", (".txt", ".csv", ".tsv", ".xls", ".pts", ".xy"), "xy", any_y=True),
        Format(
            "xlsx",
            "Excel workbook",
            WORKBOOK_SUFFIXES,
            "excel",
            many_images=True,
            binary=True,
            any_y=True,
            read_only=True,
        ),
    )
}
WRITTEN_FORMATS = {name: format for name, format in FORMATS.items() if not format.read_only}
_OWN_SUFFIXES = (".asf", ".tps", ".pts", ".roi", ".geojson", ".ljson")
ANNOTATION_SUFFIXES = frozenset(suffix for format in FORMATS.values() for suffix in format.suffixes)


def is_surely_annotation(file: PurePath) -> bool:
    """Whether the suffix is one that only annotations have, unlike .csv or .json."""
    return file.suffix.lower() in _OWN_SUFFIXES


def find_format(name: str, many_images: bool = False) -> Format:
    """A format by its name, or by its suffix. Of those that share one, `many_images` helps to choose."""
    key = name.lower().lstrip(".")
    by_suffix = [format for format in FORMATS.values() if f".{key}" in format.suffixes]
    by_suffix.sort(
        key=lambda format: (
            format.read_only or format.name == "deeplabcut",  # which cannot hold paths
            format.suffix != f".{key}",
            many_images and not format.many_images,
        )
    )
    if key not in FORMATS and not by_suffix:
        raise AamError(f"There is no annotation format {name!r}. Choose from {', '.join(FORMATS)}.")
    return FORMATS.get(key) or by_suffix[0]


def writable_format(name: str, many_images: bool = False) -> Format:
    """As `find_format`, for writing."""
    if (format := find_format(name, many_images)).read_only:
        raise AamError(
            f"{format.title} files are only read. To write, choose from {', '.join(WRITTEN_FORMATS)}."
        )
    return format


def formats_of(suffix: str) -> list[Format]:
    """The formats to try on a file. Of a format's variants only the first is, since the file cannot tell."""
    formats = (format for format in FORMATS.values() if suffix.lower() in format.suffixes)
    return [variants[0] for variants in grouped(formats, lambda format: format.module).values()]


def decode_any(formats: Sequence[Format], data: bytes, y_up: bool = False) -> list[ShapeRecord]:
    """The records that the first of these formats to recognise `data` finds in it."""
    for format in formats:
        try:
            return [record.with_y_up() if y_up and format.any_y else record for record in format.decode(data)]
        except NotAnnotation as refusal:
            if isinstance(refusal, OtherProgram) or format is formats[-1]:
                raise
    return []
