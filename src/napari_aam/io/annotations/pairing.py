"""Pair a folder's annotations, or its masks, with its images."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import Bulk
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.folders import annotation_levels, scan
from napari_aam.io.annotations.formats.catalogue import is_surely_annotation
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.mask_pairing import images_and_masks, pair_masks, unnamed_masks
from napari_aam.io.annotations.pairs import Pair, PairingResult, without_conflicts
from napari_aam.io.annotations.shape_record import NotAnnotation, OtherProgram, ShapeRecord, share_inside
from napari_aam.io.annotations.shapes import read_records
from napari_aam.io.files import FileName, about, grouped
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import turned_size
from napari_aam.io.provenance.fingerprint import checked

_SMALLEST_EXTENT = 3  # pixels


def pair_annotations(
    folder: FileName,
    masks: FileName | None = None,
    *,
    annotations: FileName | None = None,
    format: str | None = None,
    y_up: bool = False,
    accept: Bulk | None = None,
    progress: Progress = silent,
) -> PairingResult:
    """The annotated planes in a folder, or of one annotation file, in natural order. See `read_examples`.

    Specimens of annotation files come with their origins, proposals too. Of masks, only accepted ones come.
    """
    folder = Path(folder)
    if folder.is_file():
        folder, annotations = folder.parent, folder.name
    contents = scan(folder)
    if masks is not None:
        return pair_masks(*images_and_masks(folder, contents, Path(masks)), accept, progress)
    index = ImageIndex(contents.images, fallback=contents.masks_of_others)
    result = PairingResult()
    # Subfolders often hold results or old copies, so they are read only if no accepted work lies above.
    for files in annotation_levels(folder, contents, annotations, format):
        for file, records in read_files(files, index, format, y_up, result, progress):
            result.pairs += _pairs_of(file, records, index, accept, result.problems)
        if result.errors or any(pair.accepted for pair in result.pairs):
            return without_conflicts(result)
    if annotations is not None and not result.pairs:
        return PairingResult(problems=result.problems + result.unrecognised)
    # Beside our annotation files, our own label images only repeat them.
    masks_here = contents.masks_of_others if result.pairs else contents.masks
    images, unnamed = unnamed_masks(contents, masks_here) if annotations is None else ([], [])
    if images and unnamed:
        from_masks = pair_masks(images, unnamed, accept, progress)
        pairs, problems = from_masks.pairs + result.pairs, result.problems + from_masks.problems
        result = replace(from_masks, pairs=pairs, problems=problems, unrecognised=result.unrecognised)
    return without_conflicts(result)


def read_files(
    files: Sequence[Path],
    index: ImageIndex,
    format: str | None,
    y_up: bool,
    result: PairingResult,
    progress: Progress,
) -> Iterator[tuple[Path, list[ShapeRecord]]]:
    """Each file that is an annotation, with its records. What is wrong with the others goes to `result`."""
    stems = Counter(file.with_suffix("") for file in files)
    for done, file in enumerate(files):
        progress(done, len(files), "Reading annotations")
        try:
            yield file, read_records(file, format, y_up)
        except AamError as error:
            # An unreadable file is an error only if it is probably its image's sole annotation.
            is_sure, is_alone = is_surely_annotation(file), stems[file.with_suffix("")] == 1
            is_likely = is_alone and bool(index.similarly_named(file))
            if not isinstance(error, NotAnnotation):
                (result.errors if is_sure or is_likely else result.problems).append(str(error))
            elif is_sure or (is_likely and not format):
                result.problems.append(str(error))
            else:  # only the first few are shown, and a known program's is the most helpful
                result.unrecognised.insert(
                    0 if isinstance(error, OtherProgram) else len(result.unrecognised), str(error)
                )


def _pairs_of(
    file: Path, records: list[ShapeRecord], index: ImageIndex, accept: Bulk | None, problems: list[str]
) -> list[Pair]:
    usable: list[tuple[Image, int, ShapeRecord]] = []
    several_planes = len({(record.plane, record.position) for record in records}) > 1
    causes = []
    for record, image, cause in index.place(file, records):
        try:
            with about(file):
                if image is None:
                    raise AamError(cause)
                plane, record = _on_image(record, image, several_planes)
                origin = checked(record.origin, image, plane, accept)
                usable.append((image, plane, replace(record, origin=origin)))
        except AamError as error:
            causes.append(str(error))
    problems += dict.fromkeys(causes)
    planes = grouped(usable, lambda entry: (entry[0].file, entry[1]))
    return [Pair(*here[0][:2], file, tuple(record for *_, record in here)) for here in planes.values()]


def _on_image(record: ShapeRecord, image: Image, several_planes: bool) -> tuple[int, ShapeRecord]:
    """The record's plane, and the record in the image's pixels. One that does not fit is refused."""
    drawn_on, image = record.image.size, record.part_of(image)
    if record.coordinates != "fractions" and drawn_on not in (
        None,
        image.size,
        turned_size(image.known_size, max(image.orientation, image.ignored_orientation)),
    ):
        sizes = [f"{size[1]} x {size[0]}" for size in (drawn_on, image.size) if size]
        raise AamError(
            f"it was drawn on {sizes[0]} pixels, but {image.name} has {sizes[1]}. Use that original."
        )
    record = record.upright(image)
    # A ROI keeps its slice number when that slice is saved as an image of its own.
    plane = 0 if image.planes == 1 and not (several_planes and record.plane) else record.plane
    if plane is None or plane >= image.planes:
        which = "no plane" if plane is None else f"plane {plane}"
        raise AamError(f"it names {which} of {image.name}, which has {image.planes}, counted from 0.")
    points = record.shape.points[record.shape.present]
    if not len(points):
        raise AamError(f"all its points for {image.name} are missing.")
    if share_inside(points, image.known_size) < 0.25 or 0 < np.ptp(points, axis=0).max() < _SMALLEST_EXTENT:
        raise AamError(
            f"its points do not lie on {image.name}. Export them in pixels, unscaled and unaligned."
        )
    return plane, record
