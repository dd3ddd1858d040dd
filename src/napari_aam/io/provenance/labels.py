"""The origin of the objects in a label image, of any dimension."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_aam.engine.origin import Origin, least_trusted
from napari_aam.io import limits
from napari_aam.io.files import about
from napari_aam.io.provenance.ledger import marks_within, read_ledger
from napari_aam.io.provenance.marks import Mark, MarkIndex, Signature

_PIXELS_AT_ONCE = 1 << 18  # their coordinates stay in the processor's cache
_CHECKSUM_PRIME = 9973  # part of the stored marks, so it cannot change


def mark_objects(labels: np.ndarray, origins: Sequence[Origin]) -> list[Mark]:
    """A mark for each label. Label 1 has the first origin."""
    return [Mark(origins[label - 1], signature) for label, signature in _signatures(labels).items()]


def mark_parts(labels: np.ndarray, origins: Sequence[Origin]) -> list[Mark]:
    """One mark for all labels, where they are the parts of an object: correcting one vouches for all."""
    return [Mark(least_trusted(origins), _together(_signatures(labels)))] if origins else []


def is_our_label_image(file: Path) -> bool:
    folder = file.absolute().parent
    return read_ledger(folder.parent).role_of(f"{folder.name}/{file.name}") == "labels"


class LabelOrigins:
    """Tells the origin of the objects in a label image from these marks."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self._whole_file: Origin | None = None
        self._indexes = [MarkIndex(marks)]

    def split(self, labels: np.ndarray) -> list[tuple[Origin, int | None]]:
        """The origin of each marked object, with its label. None stands for all labels at once."""
        if self._whole_file:
            return [(self._whole_file, None)]
        if labels.dtype.kind not in "iub" or not any(index.marks for index in self._indexes):
            return []
        signatures = _signatures(labels)
        if whole := self._find(_together(signatures)):
            return [(whole, None)]
        return [(origin, label) for label, each in signatures.items() if (origin := self._find(each))]

    def _find(self, signature: Signature) -> Origin | None:
        return next((found[0].origin for index in self._indexes if (found := index.fitting(signature))), None)


class MaskOrigins(LabelOrigins):
    """With the marks of one mask file: those within it, and those in the ledgers around it."""

    def __init__(self, file: Path) -> None:
        super().__init__(())
        marks: list[Mark] = []
        ledgers = {file.name: read_ledger(file.parent)}
        ledgers[f"{file.parent.name}/{file.name}"] = read_ledger(file.absolute().parent.parent)
        with about(file):
            may_be_ours = file.suffix.lower() in (".tif", ".tiff") or any(
                one.lines for one in ledgers.values()
            )
            is_small = file.is_file() and file.stat().st_size <= limits.ANNOTATION_BYTES
            data = file.read_bytes() if may_be_ours and is_small else b""
        if file.name.lower().endswith((".nii", ".nii.gz")):
            from napari_aam.io.images.nifti import comments_of  # nibabel is slow to import

            marks += marks_within(comments_of(file))
        for name, ledger in ledgers.items():
            if line := ledger.line_for(name, data):
                marks += line.marks
                if line.marks and not line.marks[0].signature:  # written by 0.1.0
                    self._whole_file, marks = line.marks[0].origin, []
        self._indexes = [MarkIndex(marks_within(data) + marks), *(one.unaccepted for one in ledgers.values())]


def _signatures(labels: np.ndarray) -> dict[int, Signature]:
    """For each label: its pixel count, the sums of its pixels' coordinates, and a checksum of them."""
    step = max(1, _PIXELS_AT_ONCE // labels[0].size)
    blocks = [_runs(labels[start : start + step], start) for start in range(0, len(labels), step)]
    run_labels, *weights = map(np.concatenate, zip(*blocks, strict=True))
    values, groups = np.unique(run_labels, return_inverse=True)
    sums = [np.bincount(groups, each, len(values)).tolist() for each in weights]
    return {int(value): tuple(row) for value, *row in zip(values, *sums, strict=True)}


def _runs(block: np.ndarray, start: int) -> list[np.ndarray]:
    """The label of each run of equal pixels, and its share of each number of the signature."""
    first, *rest = np.nonzero(block)
    found, first = block[first, *rest], first + start
    starts = np.flatnonzero(np.r_[True, found[1:] != found[:-1]][: len(found)])
    sums = (np.add.reduceat(each, starts) for each in (first, *rest, first * rest[-1] % _CHECKSUM_PRIME))
    return [found[starts], np.diff(starts, append=len(found)), *sums]


def _together(signatures: dict[int, Signature]) -> Signature:
    """One signature for all labels. Its count is negative, so that no single label has the same."""
    weighted = [np.multiply(signature, rank) for rank, signature in enumerate(signatures.values(), 1)]
    count, *sums = np.sum(weighted, axis=0).tolist() if weighted else (0, 0, 0)
    return -count, *sums
