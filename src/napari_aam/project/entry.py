"""What a project holds for one plane of one image."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import USERS_WORK, Origin, Status, least_trusted, trust
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.volume.volume_fit import VolumeFit
from napari_aam.engine.volume.volume_shape import VolumeShape, shape_of

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

_SAME_PLACE = 0.01  # pixels; a round trip through a file moves a point by less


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
    the user dragged. `confidence` is the model's, if the shape came from a search. `pending` are the
    ids of template parts that nobody has placed on this object yet. Their points are missing from
    `shape`, and `proposed` holds any proposal for them, as (point, row, column).

    `reasons`, `doubtful` and `alternative` are the fit's, the last as (row, column) for each point.
    `radius90` is the mean of the fit's.

    A new field needs a default, and a value made of numbers, text and tuples. It is then saved too.
    """

    shape: Shape
    drawn: bool = False
    pins: tuple[int, ...] = ()
    anchors: tuple[tuple[int, float, float], ...] = ()
    confidence: float | None = None
    needs_review: bool = False
    pending: tuple[str, ...] = ()
    proposed: tuple[tuple[int, float, float], ...] = ()
    reasons: tuple[str, ...] = ()
    doubtful: tuple[int, ...] = ()
    alternative: tuple[tuple[float, ...], ...] = ()
    radius90: float | None = None


@dataclass(frozen=True)
class VolumeSpecimen(Specimen):
    """One object in a volume. It is `drawn` if a person painted any of its labels.

    `model` is the fingerprint of the model whose points its surface has.
    """

    shape: VolumeShape  # type: ignore[assignment]
    model: str = ""


@dataclass(frozen=True)
class Entry:
    """The objects on one plane, and how far the work on them has come.

    `model` is the fingerprint of the model that proposed them unasked. A later model may replace those.
    `rater` is the name that the person typed, and `pixels` a fingerprint of the image at the time.
    """

    status: Status = "empty"
    specimens: tuple[Specimen, ...] = ()
    model: str = ""
    rater: str = ""
    pixels: str = ""

    @property
    def shapes(self) -> list[Shape]:
        return [specimen.shape for specimen in self.specimens]

    @property
    def origins(self) -> list[Origin]:
        """One for each shape. Accepting a shape lifts its flag, and being held raises it."""
        return [
            Origin(
                self.status,
                self.rater,
                self.pixels,
                specimen.confidence,
                self.status == "held" or (specimen.needs_review and self.status != "accepted"),
            )
            for specimen in self.specimens
        ]

    @property
    def is_users_work(self) -> bool:
        return self.status in USERS_WORK

    def with_origins(self) -> "Entry":
        """With shapes that know their origin, and so keep it in any file or layer."""
        both = zip(self.specimens, self.origins, strict=True)
        return replace(self, specimens=tuple(replace(one, shape=one.shape.with_origin(o)) for one, o in both))

    def has_shapes(self, shapes: Sequence[Shape]) -> bool:
        """Whether it has just these points, as far as files keep them."""
        if own := volume_specimens(self):
            return len(shapes) == len(own) and all(map(_are_alike, (one.shape for one in own), shapes))
        return len(shapes) == len(self.specimens) and all(
            one.points.shape == other.points.shape
            and np.allclose(one.points, other.points, rtol=0, atol=_SAME_PLACE, equal_nan=True)
            for one, other in zip(self.shapes, shapes, strict=True)
        )

    def is_like(self, other: "Entry") -> bool:
        return self.status == other.status and self.has_shapes(other.shapes)

    def __repr__(self) -> str:
        return f"Entry({', '.join([self.status, *map(repr, self.shapes)])})"


def proposal(fits: Iterable[Fit], model: str = "") -> Entry:
    specimens = [
        Specimen(
            fit.shape,
            confidence=float(fit.confidence),
            needs_review=bool(fit.needs_review),
            reasons=fit.reasons,
            doubtful=fit.doubtful,
            alternative=() if fit.alternative is None else _pairs(fit.alternative),
            radius90=float(fit.radius90.mean()),
        )
        for fit in fits
    ]
    return Entry("proposed", tuple(specimens), model)


def with_alternative(specimen: Specimen) -> Specimen:
    """In its other placement. The present one becomes the alternative."""
    shape = specimen.shape.with_points(np.array(specimen.alternative))
    back = _pairs(specimen.shape) if specimen.shape.present.all() else ()
    return replace(specimen, shape=shape, alternative=back, doubtful=(), pins=())


def _pairs(shape: Shape) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, shape.points.tolist()))


def volume_proposal(fits: Iterable[VolumeFit], model: "VolumeModel", is_unasked: bool = False) -> Entry:
    """A later model may replace a proposal that `is_unasked`."""
    found = [(fit, replace(shape_of(fit, model.landmark_names), template=model.template)) for fit in fits]
    specimens = tuple(
        VolumeSpecimen(
            shape,
            confidence=shape.origin.confidence,
            needs_review=shape.origin.needs_review,
            reasons=tuple(fit.reasons),
            model=model.fingerprint,
        )
        for fit, shape in found
        if not shape.is_empty
    )
    return Entry("proposed", specimens, model.fingerprint * is_unasked)


def volume_specimens(entry: Entry) -> tuple[VolumeSpecimen, ...]:
    return tuple(one for one in entry.specimens if isinstance(one, VolumeSpecimen))


def entry_with(specimens: tuple[Specimen, ...], origins: Sequence[Origin]) -> Entry:
    """An image on which a person corrected only some of the proposals is unfinished."""
    least, most = least_trusted(origins), max(origins, key=trust)
    status = "edited" if most.is_users_work and not least.is_users_work else least.status
    return Entry(status, specimens, rater=most.rater, pixels=least.pixels)


def _are_alike(one: VolumeShape, other: Any) -> bool:
    if not isinstance(other, VolumeShape) or (one.crop and one.crop.window) != (
        other.crop and other.crop.window
    ):
        return False
    landmarks = [shape.landmarks[shape.present] for shape in (one, other)]
    return (
        landmarks[0].shape == landmarks[1].shape
        and np.allclose(landmarks[0], landmarks[1], rtol=1e-6, atol=1e-9)
        and (one.crop is None or other.crop is None or np.array_equal(one.crop.values, other.crop.values))
    )
