"""Pair masks with their images, one mask for each or one for each part, and trace them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Bulk, Origin, least_trusted
from napari_aam.engine.progress import Progress
from napari_aam.io.annotations.folders import Contents, scan
from napari_aam.io.annotations.image_index import ImageIndex, image_stem, without_role_word
from napari_aam.io.annotations.mask_files import filled_outline, split_by_suffix
from napari_aam.io.annotations.origins import accepted_part
from napari_aam.io.annotations.pairs import Pair, PairingResult, conflict_message, without_conflicts
from napari_aam.io.annotations.shape_record import EMPTY_RECORD, ShapeRecord
from napari_aam.io.files import folded, grouped, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.mask_pixels import mask_plane, open_mask
from napari_aam.io.provenance.fingerprint import checked
from napari_aam.io.provenance.labels import MaskOrigins

_NUMBERED = re.compile(r"(.+?)[-_ .]+\d+")
_SAME_OBJECT = 0.75  # intersection over union; masks that overlap more are two outlines of one thing


def unnamed_masks(contents: Contents, masks: list[Path]) -> tuple[list[Path], list[Path]]:
    """A folder's images and masks. If no name or subfolder says "mask", a shared suffix may."""
    return (contents.images, masks) if masks else split_by_suffix(contents.images)


def images_and_masks(folder: Path, contents: Contents, masks: Path) -> tuple[list[Path], list[Path]]:
    found = scan(masks)
    if masks.samefile(folder):
        return unnamed_masks(contents, contents.masks)
    files = sorted(found.images + found.masks, key=natural_key)
    if any(file.parent == masks for file in files):
        files = [file for file in files if file.parent == masks]
    taken = set(map(os.path.realpath, files))
    return [
        image for image in contents.images + contents.masks if os.path.realpath(image) not in taken
    ], files


def pair_masks(
    images: list[Path], masks: list[Path], accept: Bulk | None, progress: Progress
) -> PairingResult:
    from napari_aam.engine.correspondence.masks import shapes_from_masks

    result = PairingResult()
    claims = _claims(images, masks, result)
    names = sorted({name for _, parts in claims for name in parts}, key=natural_key)
    if all(len(parts) == 1 for _, parts in claims):
        names = []
    elif all(name.isdecimal() for name in names) and any(len(parts) < len(names) for _, parts in claims):
        names = []  # numbered files, more for some images than for others, hold an object each
    jobs = [
        (Pair(image, plane, next(iter(parts.values())).path, ()), parts)
        for image, parts in claims
        for plane in range(image.planes)
    ]
    known = lru_cache(max(len(names), 1))(MaskOrigins)
    origins: list[Origin] = []

    def pixels() -> Iterator[np.ndarray | dict[int, np.ndarray]]:
        for done, (pair, parts) in enumerate(jobs):
            progress(done, len(jobs), "Tracing masks")
            check = partial(checked, image=pair.image, plane=pair.plane, accept=accept)
            found = [
                accepted_part(mask_plane(one, pair.image, pair.plane), known(one.path), check)
                for one in parts.values()
            ]
            origins.append(least_trusted([origin for _, origin in found]))
            planes = [filled_outline(labels) for labels, _ in found]
            yield (
                {names.index(name) + 1: plane for name, plane in zip(parts, planes, strict=True)}
                if names
                else _merged(planes)
            )

    traced = shapes_from_masks(
        pixels(), [str(pair.file) for pair, _ in jobs], [pair.read for pair, _ in jobs]
    )
    for (pair, _), shapes, origin in zip(jobs, traced, origins, strict=True):
        if shapes:
            records = tuple(
                ShapeRecord(_with_part_names(shape, names), pair.image, pair.plane, "upright", origin=origin)
                for shape in shapes
            )
            result.pairs.append(replace(pair, records=records))
        elif not origin.trains:
            result.left_out.append(origin)
        elif pair.image.planes == 1:
            result.problems.append(f"{pair.file}: the mask is empty.")
    return without_conflicts(result)


def _claims(
    images: list[Path], masks: list[Path], result: PairingResult
) -> list[tuple[Image, dict[str, Image]]]:
    """Each image that has masks, with them by the name of their part. What is wrong goes to `result`."""
    index = ImageIndex(images)
    claims: list[tuple[Image, dict[str, Image]]] = []
    placed, numbered_files = [], {}
    for file in masks:
        [(_, image, cause)] = index.place(file, [EMPTY_RECORD["pixels"]])
        if image is None and (numbered := _NUMBERED.fullmatch(without_role_word(image_stem(file.name)))):
            unnumbered = file.with_name(numbered[1] + file.suffix)
            [(_, image, _)] = index.place(unnumbered, [EMPTY_RECORD["pixels"]], by_place=False)
            numbered_files[file] = cause
        if image is None:
            result.problems.append(f"{file}: {cause}")
        else:
            placed.append((image, file))
    for here in grouped(placed, lambda one: one[0].path).values():
        image, files = here[0][0], [file for _, file in here]
        # bone_2.png is a part of bone.png only if all that image's masks are numbered, and it has several.
        if len(files) == 1 or not all(file in numbered_files for file in files):
            result.problems += [f"{file}: {numbered_files[file]}" for file in files if file in numbered_files]
            files = [file for file in files if file not in numbered_files]
        try:
            parts = {_part_name(file, image): open_mask(file, image) for file in files}
            if len(parts) < len(files) or (not claims and _show_one_object(image, list(parts.values()))):
                raise AamError(conflict_message(image.path, files))
        except AamError as error:
            result.errors.append(str(error))
        else:
            claims += [(image, parts)] if parts else []
    return sorted(claims, key=lambda claim: (natural_key(claim[0].path.with_suffix("")), claim[0].name))


def _part_name(mask: Path, image: Image) -> str:
    """What the mask's name adds to the image's, or else the mask's folder: "heart" for heart/a.png."""
    rest = without_role_word(image_stem(folded(mask.name))).replace(
        without_role_word(image_stem(folded(image.name))), "", 1
    )
    return rest.strip("-_ .") or folded(mask.parent.name)


def _show_one_object(image: Image, masks: Sequence[Image]) -> bool:
    """Whether two of an image's masks nearly coincide, as those of two raters do."""
    plane = image.planes // 2
    areas = [
        np.atleast_3d(filled_outline(mask_plane(mask, image, plane))).any(axis=2)
        for mask in masks[:2]
        if len(masks) > 1
    ]
    return len(areas) == 2 and (areas[0] & areas[1]).sum() > _SAME_OBJECT * (areas[0] | areas[1]).sum()


def _merged(masks: list[np.ndarray]) -> np.ndarray:
    """The masks of several objects as one label image."""
    if len(masks) == 1:
        return masks[0]
    labels = np.zeros(masks[0].shape[:2], np.int32)
    for number, mask in enumerate(masks, 1):
        labels[np.atleast_3d(mask).max(axis=2) > mask.max() / 2] = number
    return labels


def _with_part_names(shape: Shape, names: Sequence[str]) -> Shape:
    name_of = {f"label {n}": f"part {name}" if name.isdecimal() else name for n, name in enumerate(names, 1)}
    paths = tuple(replace(path, name=name_of.get(path.name, path.name)) for path in shape.paths)
    return replace(shape, paths=paths) if names else shape
