"""3D landmarks from one format to another."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.image_index import image_stem
from napari_aam.io.annotations.volumes.landmark_files import (
    LANDMARK_FORMATS,
    bare_name,
    encode_sets,
    landmark_format,
    read_sets,
)
from napari_aam.io.files import about, grouped
from napari_aam.io.provenance.marks import Mark


def converted_landmarks(
    files: Sequence[Path], target: Path, format: str | None
) -> dict[Path, tuple[bytes, list[Mark]]]:
    """The content and marks of each file to write: one for all specimens, or one for each volume."""
    suffixes = tuple(one.suffix for one in LANDMARK_FORMATS.values())
    to_file = target.name.lower().endswith(suffixes) and not target.is_dir()
    if not (format or to_file):
        raise AamError(f"{target}: name the format to write, or end the target in {', '.join(suffixes)}.")
    chosen, sets = landmark_format(format or target.name), []
    for file in files:
        for one in (own := read_sets(file)):
            is_named = file.suffix.lower() == ".tps" or len({each.label for each in own}) > 1
            name = image_stem(PureWindowsPath(one.image or one.label * is_named).name).strip(".")
            sets.append(replace(one, label=name or bare_name(file)))
    contents = {}
    for file, own in grouped(
        sets, lambda one: target if to_file else target / (one.label + chosen.suffix)
    ).items():
        with about(file):
            contents[file] = encode_sets(own, chosen)
    return contents
