"""Tell masks from the images beside them, and fill a mask that is only an outline."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy  # loads ndimage, which is slow to import, only on use

from napari_aam.engine.errors import AamError
from napari_aam.io.annotations.image_index import (
    MASK_WORDS,
    ImageIndex,
    image_stem,
    without_role_word,
    words_of,
)
from napari_aam.io.files import folded, grouped
from napari_aam.io.images.reading import open_file

_SAMPLES = 3  # files of one suffix whose pixels are looked at
_FEW_IMAGES = 6  # among more, a suffix that only one file has is not looked into
_ROWS_LOOKED_AT = 500
_FEW_VALUES = 16  # a photograph has more, even in its background
_FLAT = 0.7  # of a label image's painted pixels, at least this share equal their neighbour
_MOST_GREY = 0.3  # a JPEG or a resized mask has at most this many grey pixels for each white one
_WIDEST_LINE = 4  # pixels; a closed line up to this wide is an outline, and anything wider a ring
_LINE_SHARE = 0.15  # and it covers at most this share of what it encloses


def split_by_suffix(images: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The images and, apart, the masks among them that add a suffix to an image's name: a_Annotation.png.

    A second channel is named in the same way, so the pixels decide.
    """
    stems = {image: image_stem(folded(image.name)) for image in images}
    pairs = [
        ((image.parent, key), image)
        for image, stem in stems.items()
        for key in {stem, without_role_word(stem)}
    ]
    by_stem = grouped(pairs, lambda pair: pair[0])
    by_suffix: dict[tuple[str, str], list[tuple[Path, Path]]] = {}
    for file, stem in stems.items():
        ends = (
            end
            for end in range(len(stem), 0, -1)
            if not stem[end - 1 : end + 1].isdecimal() or end == len(stem)
        )
        owners = (
            (end, one) for end in ends for _, one in by_stem.get((file.parent, stem[:end]), ()) if one != file
        )
        if found := next(owners, None):
            by_suffix.setdefault((stem[found[0] :], file.suffix.lower()), []).append((file, found[1]))
    masks = {
        file
        for (suffix, _), here in by_suffix.items()
        if len(here) > 1 or len(images) <= _FEW_IMAGES
        if all(_is_mask(mask) and (suffix or not _is_mask(image)) for mask, image in here[:_SAMPLES])
        for file, _ in here
    }
    return [image for image in images if image not in masks], [image for image in images if image in masks]


def masks_among(files: Sequence[Path]) -> set[Path]:
    """The files that are masks of other images in the list, by their names and by their pixels."""
    images, masks = split_by_suffix(files)
    named = {file for file in images if (words_of(file.stem) | words_of(file.parent.name)) & MASK_WORDS}
    others = ImageIndex(file for file in images if file not in named)
    return {*masks, *(file for file in named if others.similarly_named(file) and _is_mask(file))}


def filled_outline(mask: np.ndarray) -> np.ndarray:
    """A mask that only draws its object's outline, filled up to the middle of the line. Others pass."""
    line = np.atleast_3d(mask).any(axis=2)
    if not 0 < line.mean() < _LINE_SHARE:
        return mask
    whole = scipy.ndimage.binary_fill_holes(line)
    if line.sum() > _LINE_SHARE * whole.sum():
        return mask
    to_outside, to_inside = (scipy.ndimage.distance_transform_edt(~side) for side in (~whole, whole & ~line))
    return mask if np.median((to_outside + to_inside)[line]) > _WIDEST_LINE + 1 else to_inside <= to_outside


def _is_mask(file: Path) -> bool:
    try:
        image = open_file(file)
        pixels = image.read_channels(image.planes // 2)
    except AamError:
        return False
    pixels = pixels[:: 1 + len(pixels) // _ROWS_LOOKED_AT].sum(axis=2, dtype=float)
    pixels -= pixels.min()
    painted, top = pixels > 0, pixels.max()
    return bool(
        len(np.unique(pixels)) <= _FEW_VALUES
        or (pixels[:, 1:] == pixels[:, :-1])[painted[:, 1:]].mean() > _FLAT
        or ((pixels > 0.1 * top) & (pixels < 0.9 * top)).sum() < _MOST_GREY * (pixels >= 0.9 * top).sum()
    )
