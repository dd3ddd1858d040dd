"""Pair a folder's annotations, or its masks, with its images."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Bulk, Origin, trust
from napari_aam.engine.progress import Progress, silent
from napari_aam.io.annotations.folders import Contents, annotation_levels, scan
from napari_aam.io.annotations.formats.catalogue import is_surely_annotation
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.origins import accepted_part
from napari_aam.io.annotations.shape_record import NotAnnotation, ShapeRecord, share_inside
from napari_aam.io.annotations.shapes import read_records
from napari_aam.io.files import FileName, about, grouped, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.masks import mask_plane, open_mask
from napari_aam.io.images.orientation import turned_size
from napari_aam.io.images.pixels import plain_if_grey
from napari_aam.io.provenance.fingerprint import checked
from napari_aam.io.provenance.labels import MaskOrigins

_SMALLEST_EXTENT = 3  # pixels


@dataclass(frozen=True)
class Pair:
    """One plane of an image, with the specimens that one file has on it."""

    image: Image
    plane: int
    file: Path
    records: tuple[ShapeRecord, ...]

    @property
    def shapes(self) -> list[Shape]:
        return [record.shape for record in self.records]

    @property
    def accepted(self) -> tuple[ShapeRecord, ...]:
        return tuple(record for record in self.records if record.origin.trains)

    def read(self) -> np.ndarray:
        return plain_if_grey(self.image.read_channels(self.plane))


@dataclass
class PairingResult:
    """The annotated planes of a folder, and messages about the rest.

    `problems` are about records that were left out. `errors` are about what the user must put right:
    damaged files, and two files for one image. `unrecognised` says why other files are no annotations,
    and is shown only if none was found.
    """

    pairs: list[Pair] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unrecognised: list[str] = field(default_factory=list)
    left_out: list[Origin] = field(default_factory=list)  # of masks that nobody has accepted


def pair_annotations(
    folder: FileName,
    masks: FileName | None = None,
    *,
    annotations: FileName | None = None,
    format: str | None = None,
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
        return _with_masks(*_images_and_masks(folder, contents, Path(masks)), accept, progress)
    index = ImageIndex(contents.images, fallback=contents.masks_of_others)
    result = PairingResult()
    # Deeper files are often results or old copies, so they count only if nobody's work above them does.
    for files in annotation_levels(folder, contents, annotations, format):
        for file, records in read_files(files, index, format, result, progress):
            result.pairs += _pairs_of(file, records, index, accept, result.problems)
        if result.errors or any(pair.accepted for pair in result.pairs):
            return _without_conflicts(result)
    if annotations is not None and not result.pairs:
        return PairingResult(problems=result.problems + result.unrecognised)
    # Beside our annotation files, our own label images only repeat them.
    unnamed = contents.masks_of_others if result.pairs else contents.masks
    if annotations is None and contents.images and unnamed:
        from_masks = _with_masks(contents.images, unnamed, accept, progress)
        pairs, problems = from_masks.pairs + result.pairs, result.problems + from_masks.problems
        result = replace(from_masks, pairs=pairs, problems=problems)
    return _without_conflicts(result)


def read_files(
    files: Sequence[Path], index: ImageIndex, format: str | None, result: PairingResult, progress: Progress
) -> Iterator[tuple[Path, list[ShapeRecord]]]:
    """Each file that is an annotation, with its records. What is wrong with the others goes to `result`."""
    stems = Counter(file.with_suffix("") for file in files)
    for done, file in enumerate(files):
        progress(done, len(files), "Reading annotations")
        try:
            yield file, read_records(file, format)
        except AamError as error:
            # An unreadable file is an error only if it is probably its image's sole annotation.
            is_sure, is_alone = is_surely_annotation(file), stems[file.with_suffix("")] == 1
            is_likely = is_alone and bool(index.similarly_named(file))
            if not isinstance(error, NotAnnotation):
                (result.errors if is_sure or is_likely else result.problems).append(str(error))
            else:
                (result.problems if is_sure or (is_likely and not format) else result.unrecognised).append(
                    str(error)
                )


def prevailing(claims: Mapping[Path, Sequence[ShapeRecord]]) -> list[Path]:
    """Of the files that annotate one plane, those that count. A person's file prevails over a proposal.

    More than one is a conflict. Among proposals there is none: the file that was written last counts.
    """
    best = {
        file: max((record.origin for record in records), key=trust, default=Origin())
        for file, records in claims.items()
    }
    top = max(best.values(), key=trust)
    files = [file for file, origin in best.items() if origin.status == top.status]
    return files if top.is_users_work else [max(files, key=os.path.getmtime)]


def conflict_message(image: object, files: Sequence[Path]) -> str:
    return (
        f"{' and '.join(map(str, files))} {'both' if len(files) == 2 else 'all'} annotate {image}. "
        "Remove all but one, or choose by a format or by a pattern for the annotations' names."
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
        turned_size(image.known_size, image.orientation),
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


def _without_conflicts(result: PairingResult) -> PairingResult:
    """In natural order. A plane that several files annotate is left out, as an error."""
    pairs = []
    for (image, plane), claims in grouped(result.pairs, lambda pair: (pair.image.file, pair.plane)).items():
        files = prevailing({pair.file: pair.records for pair in claims})
        if len(files) == 1:
            pairs += [pair for pair in claims if pair.file == files[0]]
        else:
            where = image if claims[0].image.planes == 1 else f"plane {plane} of {image}"
            result.errors.append(conflict_message(where, files))
    pairs.sort(key=lambda pair: (natural_key(pair.image.path.with_suffix("")), pair.image.name, pair.plane))
    return replace(result, pairs=pairs)


def _images_and_masks(folder: Path, contents: Contents, masks: Path) -> tuple[list[Path], list[Path]]:
    found = scan(masks)
    if masks.samefile(folder):
        return contents.images, contents.masks
    files = sorted(found.images + found.masks, key=natural_key)
    if any(file.parent == masks for file in files):
        files = [file for file in files if file.parent == masks]
    taken = set(map(os.path.realpath, files))
    return [
        image for image in contents.images + contents.masks if os.path.realpath(image) not in taken
    ], files


def _with_masks(
    images: list[Path], masks: list[Path], accept: Bulk | None, progress: Progress
) -> PairingResult:
    from napari_aam.engine.correspondence.masks import shapes_from_masks

    index, result = ImageIndex(images), PairingResult()
    opened = {}
    for file in masks:
        [(_, image, cause)] = index.place(file, [ShapeRecord(Shape(np.empty((0, 2))))])
        if image is None:
            result.problems.append(f"{file}: {cause}")
            continue
        try:
            opened[file] = open_mask(file, image)
        except AamError as error:
            result.errors.append(str(error))
        else:
            result.pairs += [Pair(image, plane, file, ()) for plane in range(image.planes)]
    result = _without_conflicts(result)
    blank, result.pairs = result.pairs, []
    known = lru_cache(1)(MaskOrigins)
    origins: list[Origin] = []

    def pixels() -> Iterator[np.ndarray]:
        for done, pair in enumerate(blank):
            progress(done, len(blank), "Tracing masks")
            labels = mask_plane(opened[pair.file], pair.image, pair.plane)
            labels, origin = accepted_part(
                labels, known(pair.file), partial(checked, image=pair.image, plane=pair.plane, accept=accept)
            )
            origins.append(origin)
            yield labels

    traced = shapes_from_masks(pixels(), [str(pair.file) for pair in blank], [pair.read for pair in blank])
    for pair, shapes, origin in zip(blank, traced, origins, strict=True):
        if shapes:
            records = tuple(
                ShapeRecord(shape, pair.image, pair.plane, "upright", origin=origin) for shape in shapes
            )
            result.pairs.append(replace(pair, records=records))
        elif not origin.trains:
            result.left_out.append(origin)
        elif pair.image.planes == 1:
            result.problems.append(f"{pair.file}: the mask is empty.")
    return result
