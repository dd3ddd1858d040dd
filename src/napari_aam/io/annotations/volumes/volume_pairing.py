"""Pair label volumes and files of 3D landmarks with their volumes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from napari_aam.engine.errors import AamError
from napari_aam.engine.origin import Bulk, Origin, least_trusted, trust
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.volume.volume_shape import VolumeShape, separate_objects
from napari_aam.io.annotations.folders import Contents, chosen_files, scan
from napari_aam.io.annotations.formats.catalogue import is_surely_annotation
from napari_aam.io.annotations.image_index import ImageIndex
from napari_aam.io.annotations.known_sizes import known_sizes
from napari_aam.io.annotations.mask_pairing import images_and_masks, unnamed_masks
from napari_aam.io.annotations.pairs import conflict_message
from napari_aam.io.annotations.shape_record import EMPTY_RECORD
from napari_aam.io.annotations.volumes.label_volumes import read_labels
from napari_aam.io.annotations.volumes.landmark_files import bare_name, is_landmark_file, read_sets
from napari_aam.io.files import FileName, grouped, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.volume_images import with_series_joined
from napari_aam.io.images.volumes import time_points
from napari_aam.io.provenance.fingerprint import checked
from napari_aam.io.provenance.ledger import read_ledger


@dataclass(frozen=True)
class AnnotatedVolume:
    """One time point of an image with its objects, and the file that they came from."""

    image: Image
    time: int
    file: Path
    shapes: tuple[VolumeShape, ...]


@dataclass
class VolumePairing:
    """`problems` are about files that were left out, and `errors` about what the user must put right."""

    volumes: list[AnnotatedVolume] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def has_3d_landmarks(folder: FileName, annotations: FileName | None) -> bool:
    """Whether the annotations that would be read are 3D landmarks, which only volumes have."""
    folder, annotations = _folder_and_choice(folder, annotations)
    files = chosen_files(folder, scan(folder), annotations)
    kinds = {is_landmark_file(file) for file in files if is_surely_annotation(file) or is_landmark_file(file)}
    return kinds == {True}


def pair_volumes(
    folder: FileName,
    masks: FileName | None = None,
    annotations: FileName | None = None,
    accept: Bulk | None = None,
    separate: bool = False,
    progress: Progress = silent,
) -> VolumePairing:
    """The annotated volumes of a folder in natural order, proposals too. See `read_examples`."""
    folder, annotations = _folder_and_choice(folder, annotations)
    contents, result = scan(folder), VolumePairing()
    images, mask_files, landmark_files = _files(folder, contents, masks, annotations)
    index = ImageIndex(with_series_joined(images))
    labelled: list[AnnotatedVolume] = []
    marked: list[AnnotatedVolume] = []
    for done, file in enumerate(files := mask_files + landmark_files):
        progress(done, len(files), "Reading annotations")
        try:
            if done < len(mask_files):
                labelled += _labelled(file, index, accept, separate, result.problems)
            else:
                marked += _marked(file, index, accept, result.problems)
        except AamError as error:
            result.errors.append(str(error))
    kinds = [one for found in (labelled, marked) for one in _prevailing(found, result.errors)]
    sizes = known_sizes(folder, volumes=True)
    for first, *rest in grouped(kinds, _place).values():
        image = sizes.applied_to(first.image, Path(os.path.relpath(first.image.path, folder)).as_posix())
        shapes = _joined(first, rest[0], result.errors) if rest else first.shapes
        result.volumes.append(replace(first, image=image, shapes=shapes))
    result.volumes.sort(key=lambda one: (natural_key(one.image.path), one.time))
    return result


def _folder_and_choice(folder: FileName, annotations: FileName | None) -> tuple[Path, FileName | None]:
    folder = Path(folder)
    return (folder.parent, folder.name) if folder.is_file() else (folder, annotations)


def _files(
    folder: Path, contents: Contents, masks: FileName | None, annotations: FileName | None
) -> tuple[list[Path], list[Path], list[Path]]:
    """The images, label volumes and landmark files. A folder of our results gives both kinds."""
    named = [place for one in (masks, annotations) if one for place in (folder / one, Path(one))]
    if results := next((one for one in named if one.is_dir() and read_ledger(one).lines), None):
        annotations = annotations or results
        if (results / "labels").is_dir() and (masks is None or Path(masks) == results):
            masks = results / "labels"
    is_free = masks is None and annotations is None
    images, mask_files = contents.images, contents.masks * is_free
    if is_free:
        images, mask_files = unnamed_masks(contents, mask_files)
    elif masks is not None:
        images, mask_files = images_and_masks(folder, contents, Path(masks))
    files = chosen_files(folder, contents, annotations) if is_free or annotations else []
    return images, mask_files, [file for file in files if is_landmark_file(file) and not _is_report(file)]


def _is_report(file: Path) -> bool:
    """Such as the one TPS file for all specimens, which only repeats the others."""
    return read_ledger(file.parent.parent).role_of(f"{file.parent.name}/{file.name}") == "report"


def _labelled(
    file: Path, index: ImageIndex, accept: Bulk | None, separate: bool, problems: list[str]
) -> Iterator[AnnotatedVolume]:
    [(_, image, cause)] = index.place(file, [EMPTY_RECORD["pixels"]])
    if image is None:
        problems.append(f"{file}: {cause}")
        return
    found = list(read_labels(file, image, partial(_checked, image, accept)))
    if not found:
        problems.append(f"{file}: the mask is empty.")
    for time, shapes in found:
        shapes = separate_objects(shapes[0]) if separate and len(shapes) == 1 else shapes
        yield AnnotatedVolume(image, time, file, tuple(shapes))


def _marked(file: Path, index: ImageIndex, accept: Bulk | None, problems: list[str]) -> list[AnnotatedVolume]:
    sets, found = read_sets(file), []
    records = [replace(EMPTY_RECORD["pixels"], image=Image(one.image), label=one.label) for one in sets]
    placed = index.place(file.with_name(f"{bare_name(file)}.json"), records)
    for one, (_, image, cause) in zip(sets, placed, strict=True):
        if image is None or one.time >= time_points(image):
            problems.append(f"{file}: {cause or f'its image has no time point {one.time}.'}")
            continue
        shape = VolumeShape(None, one.points, one.names, origin=_checked(image, accept, one.origin, one.time))
        found.append(AnnotatedVolume(image, one.time, file, (shape,)))
    by_place = grouped(found, _place).values()
    return [replace(own[0], shapes=tuple(one.shapes[0] for one in own)) for own in by_place]


def _checked(image: Image, accept: Bulk | None, origin: Origin, time: int) -> Origin:
    return checked(origin, image, time, accept)


def _place(one: AnnotatedVolume) -> tuple[Path, int]:
    return one.image.path, one.time


def _prevailing(found: Sequence[AnnotatedVolume], errors: list[str]) -> Iterator[AnnotatedVolume]:
    """One file for each volume. A person's prevails over a proposal, and two of a person's are an error."""
    for rivals in grouped(found, _place).values():
        ranked = grouped(rivals, lambda one: max(trust(shape.origin) for shape in one.shapes))
        best = ranked[max(ranked)]
        if len(best) > 1 and any(shape.origin.is_users_work for shape in best[0].shapes):
            errors.append(conflict_message(best[0].image.path, [one.file for one in best]))
        yield best[-1]


def _joined(labelled: AnnotatedVolume, marked: AnnotatedVolume, errors: list[str]) -> tuple[VolumeShape, ...]:
    """Each object's labels with its landmarks. If only one of the two is a person's, it counts alone."""
    if len(labelled.shapes) != len(marked.shapes):
        errors.append(
            f"{marked.file} has {len(marked.shapes)} point lists, but {labelled.file} has "
            f"{len(labelled.shapes)} objects. Give each object one list, or use only one of the two."
        )
        return ()
    shapes = []
    for labels, points in zip(labelled.shapes, marked.shapes, strict=True):
        if labels.origin.is_users_work != points.origin.is_users_work:
            shapes.append(labels if labels.origin.is_users_work else points)
        else:
            origin = least_trusted([labels.origin, points.origin])
            shapes.append(replace(points, crop=labels.crop, origin=origin))
    return tuple(shapes)
