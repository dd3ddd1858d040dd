"""A specimen as its file stores it, and conversion between the file's coordinates and pixels."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin
from napari_aam.io.images.axes import NO_POSITION, Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import stored_points, turned_size, upright_points

CoordinateSystem = Literal["upright", "stored", "pixels", "y-up", "fractions", "calibrated", "physical"]
"""What a record's (row, column) points are measured in.

upright     pixels after the image's EXIF turn: what the rest of the package uses
stored      pixels before that turn, as programs that ignore EXIF show them
pixels      the format does not say which: upright, unless the points fit only the stored image
y-up        the same, with rows counted from the bottom
fractions   shares of the upright height and width
calibrated  stored, and in the image's unit if it has one and the points then fit it
physical    upright, in the image's unit
"""


class NotAnnotation(AamError):
    """The file is of another kind altogether, as opposed to a damaged annotation."""


@dataclass(frozen=True)
class ShapeRecord:
    """One specimen, with what its file says about its image.

    A file gives a place in a stack as `plane`, or as a `position` along the stack's axes.
    `freehand` marks outlines that may have any vertex count and start. `may_be_part` marks one of several
    that could also be the pieces of a single specimen. `label` is the specimen's own name.
    `mark` is the origin as text, for a format to write into any spare field.
    """

    shape: Shape
    image: Image = field(default_factory=Image)
    plane: int | None = None
    coordinates: CoordinateSystem = "pixels"
    position: Position = NO_POSITION
    freehand: bool = False
    may_be_part: bool = False
    label: str = ""
    origin: Origin = field(default_factory=Origin)
    mark: str = ""

    def upright(self, image: Image | None = None) -> "ShapeRecord":
        """In upright pixels of `image`, or of the image that the file itself describes."""
        plane = self.plane_in(image or self.image)
        image = self.image if image is None else self.part_of(image).completed_by(self.image)
        points, size, drawn_on = self.shape.points, image.size, self.image.size
        turned = size and turned_size(size, image.orientation)
        if size and turned != size and drawn_on in (size, turned) and self.image.orientation == 1:
            # The size that the file gives tells which way up the photo was seen, whatever the format.
            points = _upright(points, self.coordinates, replace(image, size=drawn_on, orientation=1))
            points = points if drawn_on == size else upright_points(points, size, image.orientation)
        else:
            points = _upright(points, self.coordinates, image)
        shape = self.shape.with_points(points)
        return replace(self, shape=shape, image=image, plane=plane, coordinates="upright")

    def in_coordinates(self, coordinates: CoordinateSystem) -> "ShapeRecord":
        """An upright record as a file with these coordinates stores it."""
        points, image = self.shape.points, self.image
        if coordinates == "fractions":
            points = points / image.known_size
        elif coordinates == "y-up":
            points = _flipped(points, image.known_size)
        elif coordinates == "physical":
            points = points * _spacing(image)
        elif coordinates == "stored" and image.orientation != 1:
            points = stored_points(points, image.known_size, image.orientation)
        is_as_read = self.plane is None or (self.position and not image.axes and not image.file)
        position = self.position if is_as_read else image.position_of(self.plane or 0)
        return replace(self, shape=self.shape.with_points(points), coordinates=coordinates, position=position)

    def part_of(self, image: Image) -> Image:
        """Of a file with several images, the one that this record lies on."""
        plane = self.plane_in(image) or 0
        return image.part_at(plane) if plane < image.planes else image

    def plane_in(self, image: Image) -> int | None:
        return self.plane if self.plane is not None or not self.position else image.plane_at(self.position)


EMPTY_RECORD = {
    coordinates: ShapeRecord(Shape(np.empty((0, 2))), coordinates=coordinates)
    for coordinates in get_args(CoordinateSystem)
}


def share_inside(points: np.ndarray, size: tuple[int, int]) -> float:
    """The share of the points, other than missing ones, that lie on an image of this size."""
    present = points[~np.isnan(points[:, 0])]
    return float(((present >= -1) & (present <= size)).all(axis=1).mean()) if len(present) else 1.0


def _upright(points: np.ndarray, coordinates: CoordinateSystem, image: Image) -> np.ndarray:
    if coordinates == "fractions":
        return points * image.known_size
    if coordinates == "physical":
        return points / _spacing(image)
    shown = _flipped(points, image.known_size) if coordinates == "y-up" else points
    if coordinates == "upright" or image.size is None:
        return shown
    if (
        coordinates == "calibrated"
        and image.spacing
        and share_inside(points / image.spacing, image.size) > 0.9
    ):
        points = points / image.spacing
    if coordinates == "y-up":
        points = _flipped(points, turned_size(image.size, image.orientation))
    turned = upright_points(points, image.size, image.orientation) if image.orientation != 1 else points
    if coordinates in ("stored", "calibrated") or share_inside(shown, image.size) < 1 == share_inside(
        turned, image.size
    ):
        return turned
    return shown


def _spacing(image: Image) -> tuple[float, float]:
    if image.spacing is None:
        raise AamError("this format needs an image with a known pixel size. Put its DICOM file beside it.")
    return image.spacing


def _flipped(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.column_stack([size[0] - points[:, 0], points[:, 1]])
