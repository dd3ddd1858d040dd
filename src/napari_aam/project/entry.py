"""What a project holds for one plane of one image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.search.fit import Fit

Status = Literal["empty", "proposed", "edited", "accepted"]
USERS_WORK: tuple[Status, ...] = ("edited", "accepted")


class Key(NamedTuple):
    """An image's name within its folder, and a plane of it."""

    image: str
    plane: int = 0

    def __str__(self) -> str:
        return f"{self.image} [{self.plane}]" if self.plane else self.image


@dataclass(frozen=True)
class Specimen:
    """One object on an image.

    A `drawn` shape is as the user clicked it, not yet in correspondence with the template; its
    `anchors` say where template points belong, as (point, row, column). `pins` are the points that
    the user dragged. `confidence` is the model's, if the shape came from a search.
    """

    shape: Shape
    drawn: bool = False
    pins: tuple[int, ...] = ()
    anchors: tuple[tuple[int, float, float], ...] = ()
    confidence: float | None = None
    needs_review: bool = False


@dataclass(frozen=True)
class Entry:
    """`model` is the fingerprint of the model that proposed this unasked; a later one may do better."""

    status: Status = "empty"
    specimens: tuple[Specimen, ...] = ()
    model: str = ""

    @property
    def shapes(self) -> list[Shape]:
        return [specimen.shape for specimen in self.specimens]

    @property
    def is_users_work(self) -> bool:
        return self.status in USERS_WORK

    def __repr__(self) -> str:
        return f"Entry({', '.join([self.status, *map(repr, self.shapes)])})"


def proposal(fits: Iterable[Fit], model: str = "") -> Entry:
    specimens = [
        Specimen(fit.shape, confidence=float(fit.confidence), needs_review=bool(fit.needs_review))
        for fit in fits
    ]
    return Entry("proposed", tuple(specimens), model)
