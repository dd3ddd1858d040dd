"""An image's plane with the specimens on it, and which file counts where several annotate one plane."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin, trust
from napari_aam.io.annotations.shape_record import ShapeRecord
from napari_aam.io.files import grouped, natural_key
from napari_aam.io.images.image import Image
from napari_aam.io.images.pixels import plain_if_grey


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


def without_conflicts(result: PairingResult) -> PairingResult:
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
