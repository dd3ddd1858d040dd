"""Convert annotations from one format to another, moving no point and replacing no file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from napari_aam.engine.errors import AamError
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.folders import annotation_levels, scan
from napari_aam.io.annotations.formats.catalogue import ANNOTATION_SUFFIXES, Format, writable_format
from napari_aam.io.annotations.image_index import ImageIndex, distinct_names
from napari_aam.io.annotations.pairing import read_files
from napari_aam.io.annotations.pairs import PairingResult, conflict_message, prevailing
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.annotations.shapes import encode_marked, read_records, write_marked
from napari_aam.io.annotations.volumes.landmark_conversion import converted_landmarks
from napari_aam.io.annotations.volumes.landmark_files import is_landmark_file
from napari_aam.io.annotations.volumes.volume_pairing import has_3d_landmarks
from napari_aam.io.files import FileName, about, grouped, report, summary
from napari_aam.io.provenance.marks import Mark

_KEEP_Y_UP = ("tps", "geomorph", "table", "tsv", "wide")

_Entry = tuple[Path, Path, ShapeRecord]
"""An image (if it is not at hand, where it would be), an annotation file, and an upright record."""


def convert(
    source: FileName,
    target: FileName,
    format: str | None = None,
    *,
    images: FileName | None = None,
    source_format: str | None = None,
    y_up: bool = False,
    on_problem: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Convert annotations to another format, without moving a point or replacing a file.

    Parameters
    ----------
    source : str or path
        An annotation file, or a folder of them.
    target : str or path
        One file for all specimens, or a folder that gets a file for each image.
    format : str, optional
        The format to write, such as "geojson". By default the target's suffix decides.
    images : str or path, optional
        The images' folder, if it is not the source's. Some formats count from an image's size.
    source_format : str, optional
        Read only files of this format.
    y_up : bool
        Whether the source's y counts from the image's bottom, as in ml-morph's tables. It applies
        to tables, workbooks, plain text and .pts files, which cannot say so themselves.
    on_problem : callable, optional
        Takes the message about each specimen that cannot be converted. By default these are warnings.
    progress : callable, optional
        Called with the steps done, their total and a description.

    Returns
    -------
    list of pathlib.Path
        The files written.

    Examples
    --------
    >>> [ring] = aam.sample("ring", 1)
    >>> aam.write_shapes("ring.tps", ring.shape, ring.image)
    >>> [file.name for file in aam.convert("ring.tps", "for-qupath", "geojson")]
    ['ring.geojson']
    """
    source, target = Path(source), Path(target)
    if has_3d_landmarks(source, None):
        files = list(filter(is_landmark_file, scan(source).others)) if source.is_dir() else [source]
        return _written(converted_landmarks(files, target, format), progress)
    to_file = target.suffix.lower() in ANNOTATION_SUFFIXES and not target.is_dir()
    if not (format or to_file):
        raise AamError(f"{target}: name the format to write, or give the target a format's suffix.")
    chosen = writable_format(format or target.suffix, many_images=to_file)
    entries, problems = _read(source, images, source_format, y_up, chosen, progress)
    if not entries:
        raise AamError(summary(problems or [f"{source}: no annotation was found."]))

    entries = list(_without_rivals(entries))
    by_image = grouped(entries, lambda entry: entry[0])
    if to_file:
        names = distinct_names(by_image, suffix=True)
        jobs = {
            target: [replace(one, image=replace(one.image, name=names[image])) for image, _, one in entries]
        }
    else:
        names = distinct_names(by_image)
        jobs = {
            target / f"{names[image]}{chosen.suffix}": [e[2] for e in here]
            for image, here in by_image.items()
        }

    contents = {file: encode_marked(file, records, format) for file, records in jobs.items()}
    written = _written(contents, progress)
    report(problems, on_problem)
    return written


def _written(contents: dict[Path, tuple[bytes, list[Mark]]], progress: Progress) -> list[Path]:
    for file, (data, _) in contents.items():
        with about(file):
            if file.exists() and file.read_bytes() != data:
                raise AamError(
                    "it exists already, so nothing was written. Choose another target, or remove it."
                )
    for done, (file, (data, marks)) in enumerate(contents.items()):
        progress(done, len(contents), "Writing annotations")
        if not file.exists():
            write_marked(file, data, marks)
    return list(contents)


def _without_rivals(entries: list[_Entry]) -> Iterator[_Entry]:
    """One file's specimens for each plane."""
    for (image, _), here in grouped(entries, lambda entry: (entry[0], entry[2].plane or 0)).items():
        by_file = grouped(here, lambda entry: entry[1])
        files = prevailing({file: [entry[2] for entry in own] for file, own in by_file.items()})
        if len(files) > 1:
            raise AamError(conflict_message(image, files))
        yield from by_file[files[0]]


def _read(
    source: Path, images: FileName | None, format: str | None, y_up: bool, target: Format, progress: Progress
) -> tuple[list[_Entry], list[str]]:
    outcome = PairingResult()
    found = [] if source.is_dir() else [(source, read_records(source, format, y_up))]
    folder = source.parent if found else source
    contents = scan(folder)
    pictures = contents if images is None else scan(Path(images))
    index = ImageIndex(pictures.images, fallback=pictures.masks_of_others)
    for files in [] if found else annotation_levels(folder, contents, None, format):
        found = list(read_files(files, index, format, y_up, outcome, progress))
        if outcome.errors:
            raise AamError(summary(outcome.errors))
        if found:
            break
    placed = [(file, *one[:2]) for file, records in found for one in index.place(file, records)]
    # Without any image's height, y cannot be counted from the top. TPS and our tables can keep it up.
    as_stored = target.name in _KEEP_Y_UP and all(
        record.coordinates == "y-up" and not (image or record.image.size) for _, record, image in placed
    )
    by_label = (
        source.is_file()
        and target.many_images
        and len({record.label for _, record, _ in placed}) == len(placed) > 1
    )
    entries = []
    for file, record, image in placed:
        name = PureWindowsPath(record.image.name or record.label * by_label).name.strip(".") or file.stem
        try:
            with about(file):
                upright = record if as_stored else record.upright(image)
                if image and not upright.image.parts:
                    upright = replace(upright, image=index.with_known_size(upright.image))
                upright.in_coordinates(target.coordinates)
        except AamError as error:
            outcome.problems.append(str(error))
        else:
            named = upright if image else replace(upright, image=replace(upright.image, name=name))
            entries.append((image.path if image else file.parent / name, file, named))
    return entries, list(dict.fromkeys(outcome.problems + outcome.unrecognised * (not entries)))
