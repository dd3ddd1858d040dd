"""Find the image that an annotation or a mask belongs to, by name."""

import operator
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.known_sizes import known_sizes
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.files import folded, grouped, is_hidden, natural_key
from napari_aam.io.images.axes import NO_POSITION
from napari_aam.io.images.image import Image
from napari_aam.io.images.reading import IMAGE_SUFFIXES, is_image, list_images, open_file, split_suffix

MASK_WORDS = frozenset(["mask", "masks", "label", "labels", "seg", "segmentation", "gt"])
_ROLE_WORDS = MASK_WORDS | {"img", "image", "images", "raw", "roi", "rois", "roiset", "results"}
_ROLE_WORDS |= {"landmarks", "points", "shapes", "annotation", "annotations"}
_WORD = re.compile(r"[^\W\d_]+|\d+")
_MOST_WORDS = 24

Placed = tuple[ShapeRecord, Image | None, str]
"""A record with its image, or else None and the reason."""


class ImageIndex:
    """Images by their names, ignoring letter case."""

    def __init__(self, images: Iterable[Path], fallback: Iterable[Path] = ()) -> None:
        """`fallback` images, such as masks, are found only by exact name, and only failing the others."""
        self._images = list(images)
        self._opened: dict[Path, Image] = {}
        self._sizes_in = cache(known_sizes)
        self._by_name = grouped(self._images, lambda image: folded(image.name))
        self._by_stem = grouped(self._images, _key)
        self._by_stem_and_folder = grouped(
            self._images, lambda image: (_key(image), folded(image.parent.name))
        )
        self._fallback = grouped(fallback, _key)

    @classmethod
    def beside(cls, file: Path, records: Sequence[ShapeRecord]) -> "ImageIndex":
        """The images in a file's folder. The folder is not listed if the file's own image is there."""
        names = {PureWindowsPath(record.image.name).name for record in records}
        if names == {""} and len(records) == 1:
            names = {file.stem + suffix for suffix in IMAGE_SUFFIXES}
        elif len(names) > 1:
            names = set()
        own = [path for name in names if os.path.isfile(path := file.parent / name) and is_image(path)]
        return cls(own or list_images(file.parent))

    def place(self, file: Path, records: Sequence[ShapeRecord], by_place: bool = True) -> list[Placed]:
        """Each record of an annotation file with its image: by name, or else, if allowed, by place."""
        names = {record.image.name for record in records}
        given = {record.image.name or record.label for record in records}
        # tpsDig and pandas number specimens from 0, so their 1 need not be the image 001.
        by_number = "0" not in given or bool(self._numbered("0", file))

        def named(name: str) -> list[Path]:
            return self._named(name, file) or (self._numbered(name, file) if by_number else [])

        by_name = {name: named(name) for name in names - {""}}
        if len(names) == 1 and not any(by_name.values()):
            # A file that was renamed along with its image still holds the old name.
            by_name = dict.fromkeys(
                names, self.similarly_named(file) if "" in names else self._named(file.stem, file)
            )
        labelled = len({record.label for record in records}) > 1
        many_planes = len({record.position for record in records}) > 1
        placed = []
        for record in records:
            found = by_name.get(record.image.name, [])
            if not record.image.name and record.label and (labelled or not found):
                found = self._named(record.label, file) or found or named(record.label)
            if by_place and not found and not record.image.name:
                record, found = self._by_place(file, record, many_planes)
            placed.append(self._opened_for(record, found))
        return placed

    def similarly_named(self, file: Path) -> list[Path]:
        """The images with the file's name, or with the longest run of its words: a.png for a_left.txt."""
        stem = image_stem(folded(file.stem))
        found = self._named(file.stem, file)
        words = _words(stem)[:_MOST_WORDS]
        for length in range(len(words), 0, -1):
            if found:
                break
            for start in range(len(words) - length + 1):
                rest = words[:start] + words[start + length :]
                # A number next to those words makes another name: bone_2.txt does not belong to bone.png.
                if not rest or not (rest[start : start + 1] or rest[-1:])[0].isdecimal():
                    found = found + self._by_words.get(words[start : start + length], [])
        return _nearest(list(dict.fromkeys(found)), file, ())

    def open(self, image: Path) -> Image:
        if image not in self._opened:
            self._opened[image] = open_file(image)
        return self._opened[image]

    def with_known_size(self, image: Image) -> Image:
        """With the pixel size that the image's folder or its project gives."""
        return self._sizes_in(image.path.parent).applied_to(image, image.path.name)

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[Path]]:
        return grouped(self._images, lambda image: _words(_key(image)))

    @cached_property
    def _by_folder(self) -> dict[Path, list[Path]]:
        return grouped(sorted(self._images, key=natural_key), lambda image: image.parent)

    def _named(self, given: str, file: Path) -> list[Path]:
        """The images of this name, or failing that of this name with another suffix."""
        *folders, name = PureWindowsPath(folded(given)).parts or [""]
        found = (
            self._by_name.get(name)
            or self._by_stem.get(image_stem(name))
            or self._fallback.get(image_stem(name), [])
        )
        if len(found) > 2:  # a folder for each specimen may repeat a name thousands of times
            folder = folders[-1] if folders else folded(file.parent.name)
            beside = self._by_stem_and_folder.get((image_stem(name), folder), [])
            found = [image for image in beside if folded(image.name) == name] or beside or found
        return _nearest(found, file, folders)

    def _numbered(self, given: str, file: Path) -> list[Path]:
        """007.png or img_007.png for 7, since a spreadsheet drops leading zeros."""
        number = image_stem(folded(given)).removesuffix(".0")
        return _nearest(self._by_words.get(_words(number), []), file, ()) if number.isdecimal() else []

    def _by_place(self, file: Path, record: ShapeRecord, many_planes: bool) -> tuple[ShapeRecord, list[Path]]:
        """The only image in the file's folder, or one of a folder that was annotated as a stack."""
        folders = self._by_folder
        images = folders.get(file.parent) or (next(iter(folders.values())) if len(folders) == 1 else [])
        for_all = many_planes or not _words(folded(file.stem))  # such as RoiSet.zip
        if len(images) == 1:
            return record, images if for_all or _is_alone_with(file, images[0]) else []
        if for_all and (number := record.position.number) is not None and number < len(images):
            return replace(record, position=NO_POSITION), [images[number]]
        return record, []

    def _opened_for(self, record: ShapeRecord, found: list[Path]) -> Placed:
        if len(found) > 1:
            return record, None, f"it fits both {found[0]} and {found[1]}. Rename or move one of them."
        if not found:
            wanted = record.image.name or record.label
            cause = f"its image {wanted} was not found." if wanted else "no image has its name."
            return record, None, cause
        try:
            image = self.open(found[0])
            # Only where it is needed, since it takes a look at every table in the image's folder.
            return record, self.with_known_size(image) if record.coordinates == "physical" else image, ""
        except AamError as error:
            return record, None, str(error)


def distinct_names(images: Iterable[Path], suffix: bool = False) -> dict[Path, str]:
    """Each image's stem, or its name with `suffix`. Namesakes keep their suffixes, and if need be folders."""
    names = {}
    for namesakes in grouped(dict.fromkeys(images), _key).values():
        whole = [Path(os.path.abspath(image)) for image in namesakes]
        root = os.path.commonpath([image.parent for image in whole])
        for image, path in zip(namesakes, whole, strict=True):
            stem, ending = split_suffix(image.name)
            is_plain = len(namesakes) == 1 and not suffix and ending.lower() in IMAGE_SUFFIXES
            names[image] = stem if is_plain else path.relative_to(root).as_posix()
    return names


def words_of(name: str) -> set[str]:
    return set(_WORD.findall(folded(name)))


def without_role_word(stem: str) -> str:
    """A stem without a last word such as "raw" or "mask"."""
    match = re.fullmatch(r"(.+?)[-_ .]+([^\W\d_]+)", stem)
    return match[1] if match and match[2].casefold() in _ROLE_WORDS else stem


def _key(image: Path) -> str:
    return image_stem(folded(image.name))


def image_stem(name: str) -> str:
    stem, suffix = split_suffix(name)
    return stem.removesuffix(".ome") if suffix in IMAGE_SUFFIXES else name


def _words(stem: str) -> tuple[str, ...]:
    """The words that identify a specimen: "Mask_007" and "img7" both give ("7",)."""
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(stem) if word not in _ROLE_WORDS)


def _is_alone_with(file: Path, image: Path) -> bool:
    """Whether a folder is one specimen's, and no number in the file's name ties it to another image."""
    if file.parent != image.parent or any(word.isdecimal() for word in _words(folded(file.stem))):
        return False
    return sum(name.endswith(file.suffix) and not is_hidden(name) for name in os.listdir(file.parent)) == 1


def _common_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def _nearest(images: list[Path], file: Path, given: Sequence[str]) -> list[Path]:
    """Among images of one name, prefer the folders that the annotation names, and then the nearest."""

    named = words_of(file.stem)

    def closeness(image: Path) -> tuple[int, ...]:
        folders = [folded(folder) for folder in image.parts[-2::-1]]
        ours = [folded(folder) for folder in file.parts[-2::-1]]
        shared = _common_start(image.parts[:-1], file.parts[:-1])
        alike = _common_start(folders, given[::-1])
        # Our results of namesakes start with their folders, as in control_1.asf.
        in_name = sum(
            bool(words) and words <= named for words in map(words_of, folders[: limits.FOLDER_DEPTH])
        )
        return alike, shared, in_name, len(set(folders) & set(ours)), -len(folders)

    if len(images) < 2:
        return images
    ranked = grouped(images, closeness)
    return ranked[max(ranked)]
