"""Find the images and the annotation files in a folder and its subfolders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.formats.catalogue import ANNOTATION_SUFFIXES, find_format
from napari_aam.io.annotations.formats.other_programs import is_other_program
from napari_aam.io.annotations.image_index import MASK_WORDS, words_of
from napari_aam.io.files import JOURNAL, PROJECT_FILES, FileName, about, grouped, is_hidden, natural_key
from napari_aam.io.images.reading import is_image, is_zarr, list_images
from napari_aam.io.provenance.labels import is_our_label_image
from napari_aam.io.provenance.ledger import Ledger, read_ledger

_NO_SPECIMENS = ("contact-sheets", "thumbnails")  # subfolders with pictures of the images


@dataclass(frozen=True)
class Contents:
    """A folder's files in natural order. `masks` are images that their name or folder calls so."""

    images: list[Path]
    masks: list[Path]
    others: list[Path]

    @property
    def masks_of_others(self) -> list[Path]:
        """Without the label images that we wrote, which must never stand in for a missing image."""
        return [mask for mask in self.masks if not is_our_label_image(mask)]


def scan(folder: Path) -> Contents:
    with about(folder):
        files = sorted(_files(folder, limits.FOLDER_DEPTH), key=natural_key)
    contents = Contents([], [], [])
    for file in files:
        if not is_image(file):
            contents.others.append(file)
        else:
            subfolders = file.parts[len(folder.parts) : -1]
            is_mask = words_of(file.stem) & MASK_WORDS or any(map(_holds_masks, subfolders))
            (contents.masks if is_mask else contents.images).append(file)
    return contents


def images_within(folder: Path, depth: int = limits.FOLDER_DEPTH) -> list[Path]:
    """A folder's images and then those of its subfolders, but for subfolders of masks or of our results."""
    images = list_images(folder)
    with about(folder), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if depth and entry.is_dir() and not is_hidden(entry.name)]
    for inner in (folder / name for name in sorted(names, key=natural_key)):
        is_passed_over = inner.name.lower() in _NO_SPECIMENS or _holds_masks(inner.name) or is_image(inner)
        if not is_passed_over and os.access(inner, os.R_OK | os.X_OK) and not _is_output(inner):
            images += images_within(inner, depth - 1)
    return images


def annotation_levels(
    folder: Path, contents: Contents, choice: FileName | None, format: str | None
) -> list[list[Path]]:
    """The files that may be annotations, in lists from the shallowest to the deepest.

    `choice` is a file, a folder or a pattern such as "*_left.txt".
    """
    suffixes = find_format(format).suffixes if format else ANNOTATION_SUFFIXES
    files = chosen_files(folder, contents, choice)
    if choice is not None and files in ([folder / choice], [Path(choice)]):
        return [files]  # a file that was named is read, whatever its suffix
    levels = grouped(
        (file for file in files if file.suffix.lower() in suffixes or is_other_program(file)),
        lambda file: len(file.parts),
    )
    return [levels[depth] for depth in sorted(levels)]


def chosen_files(folder: Path, contents: Contents, choice: FileName | None) -> list[Path]:
    """The files other than images that a `choice` names, or without one, all of them."""
    if choice is None:
        return contents.others
    place = next((path for path in (folder / choice, Path(choice)) if os.path.exists(path)), None)
    if place and not place.is_dir():
        return [place]
    pattern = os.fspath(choice).lower() or "*"
    files = (
        scan(place).others if place else [f for f in contents.others if Path(str(f).lower()).match(pattern)]
    )
    if not files:
        raise AamError(f"{folder}: no annotation file is or matches {os.fspath(choice)!r}. Check the name.")
    return files


def _holds_masks(subfolder: str) -> bool:
    """Judged by the folder's name. "label" counts only alone, since "label free" may name a group."""
    words = {word for word in words_of(subfolder) if not word.isdecimal()}
    return words in ({"label"}, {"label", "images"}) or bool(words & (MASK_WORDS - {"label"} | {"truth"}))


def _files(folder: Path, depth: int, above: Ledger | None = None) -> Iterator[Path]:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not is_hidden(entry.name) and entry.name not in PROJECT_FILES]
    ledger = read_ledger(folder)
    for entry in entries:
        if is_zarr(entry):
            yield folder / entry.name
        elif entry.is_file():
            file = folder / entry.name
            if not (
                _is_report(file, file.name, ledger) or _is_report(file, f"{folder.name}/{file.name}", above)
            ):
                yield file
        elif depth and entry.is_dir() and os.access(entry, os.R_OK | os.X_OK) and not _is_output(Path(entry)):
            yield from _files(folder / entry.name, depth - 1, ledger)


def _is_report(file: Path, name: str, ledger: Ledger | None) -> bool:
    """Whether it is a table that we wrote about a whole batch, such as procrustes.tps, and unchanged."""
    return bool(ledger and ledger.role_of(name) == "report" and ledger.line_for(name, file.read_bytes()))


def _is_output(folder: Path) -> bool:
    """Unreviewed results must not pass for annotations. They are read only if their folder is named."""
    return (folder / JOURNAL).exists() and not list_images(folder)
