"""A specimen as its file stores it, and conversion between the file's coordinates and pixels."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin
from napari_aam.io.annotations.imagej_calibration import ImagejCalibration, imagej_calibration
from napari_aam.io.images.axes import NO_POSITION, Position
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import stored_points, turned_size, upright_points
from napari_aam.io.images.units import convert

_MOSTLY = 0.9  # of the points, for them to count as lying on an image

CoordinateSystem = Literal[
    "upright", "stored", "displayed", "pixels", "y-up", "fractions", "imagej", "physical"
]
"""What a record's (row, column) points are measured in.

upright     pixels after the image's EXIF turn: what the rest of the package uses
stored      pixels before that turn, as programs that ignore EXIF show them
displayed   upright, and a TIFF turned by its Orientation tag too, as LabelMe shows it
pixels      the format does not say which: upright, unless the points fit only the stored image
y-up        the same, with rows counted from the bottom
fractions   shares of the upright height and width
imagej      stored, and in ImageJ's calibration of the image if the points then fit it
physical    upright, in the record's unit or else in millimetres
"""


class NotAnnotation(AamError):
    """The file is of another kind altogether, as opposed to a damaged annotation."""


class OtherProgram(NotAnnotation):
    """The file is known to be another program's. The message names it and says what to export."""


@dataclass(frozen=True)
class ShapeRecord:
    """One specimen, with what its file says about its image.

    A file gives a place in a stack as `plane`, or as a `position` along the stack's axes. With
    `omits_first_plane`, giving neither means the first plane.
    `freehand` marks outlines that may have any vertex count and start. `may_be_part` marks one of several
    that could also be the pieces of a single specimen. `label` is the specimen's own name, and
    `individual` the animal that it shows. `y_up` turns over "imagej" and "physical" coordinates.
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
    individual: str = ""
    unit: str = ""
    y_up: bool = False
    omits_first_plane: bool = False

    def with_y_up(self) -> "ShapeRecord":
        """The same numbers, with y counted from the image's bottom."""
        return replace(self, coordinates="y-up") if self.coordinates == "pixels" else replace(self, y_up=True)

    def upright(self, image: Image | None = None) -> "ShapeRecord":
        """In upright pixels of `image`, or of the image that the file itself describes."""
        if self.coordinates == "displayed":
            return self._without_tiff_turn(image).upright(image)
        plane = self.plane_in(image or self.image)
        image = self.image if image is None else self.part_of(image).completed_by(self.image)
        (points, coordinates), size, drawn_on = self._in_pixels(image), image.size, self.image.size
        turned = size and turned_size(size, image.orientation)
        if size and turned != size and drawn_on in (size, turned) and self.image.orientation == 1:
            # The size that the file gives tells which way up the photo was seen, whatever the format.
            points = _upright(points, coordinates, replace(image, size=drawn_on, orientation=1))
            points = points if drawn_on == size else upright_points(points, size, image.orientation)
        else:
            points = _upright(points, coordinates, image)
        shape = self.shape.with_points(points).with_origin(self.origin)
        return replace(self, shape=shape, image=image, plane=plane, coordinates="upright")

    def in_coordinates(self, coordinates: CoordinateSystem) -> "ShapeRecord":
        """An upright record as a file with these coordinates stores it.

        One with y up, whose image's height is unknown, stays as it is.
        """
        points, image = self.shape.points, self.image
        if self.coordinates == "y-up":
            return self
        if coordinates == "fractions":
            points = points / image.known_size
        elif coordinates == "y-up":
            points = _flipped(points, image.known_size)
        elif coordinates == "physical":
            points = points * _spacing(image)
        elif coordinates == "stored" and image.orientation != 1:
            points = stored_points(points, image.known_size, image.orientation)
        elif coordinates == "displayed" and image.ignored_orientation != 1:
            shown = replace(image, size=turned_size(image.known_size, image.ignored_orientation))
            points, image = upright_points(points, shown.known_size, image.ignored_orientation), shown
        is_as_read = self.plane is None or (self.position and not image.axes and not image.file)
        position = self.position if is_as_read else image.position_of(self.plane or 0)
        shape = self.shape.with_points(points).with_origin(self.origin)
        return replace(self, shape=shape, image=image, coordinates=coordinates, position=position)

    def part_of(self, image: Image) -> Image:
        """Of a file with several images, the one that this record lies on."""
        plane = self.plane_in(image) or 0
        return image.part_at(plane) if plane < image.planes else image

    def plane_in(self, image: Image) -> int | None:
        if self.plane is None and self.position:
            if len(self.position.indices) > 1 and not (image.axes or image.file):
                return None  # only the image can tell which of its axes are channels
            return image.plane_at(self.position)
        return 0 if self.plane is None and self.omits_first_plane and image.planes > 1 else self.plane

    def _in_pixels(self, image: Image) -> tuple[np.ndarray, CoordinateSystem]:
        """The points without any calibration, and the coordinates that they are then in."""
        points = self.shape.points
        if self.coordinates == "physical":
            return points / _spacing(image, self.unit), "y-up" if self.y_up else "upright"
        if self.coordinates != "imagej":
            return points, self.coordinates
        if image.size is None and not self.y_up:
            return points, "stored"
        size, stated = turned_size(image.known_size, image.orientation), imagej_calibration(image)
        scaled, plain = (
            replace(one, inverted_y=one.inverted_y or self.y_up).to_pixels(points, size[0])
            for one in (stated, ImagejCalibration())  # the scale may have been removed before measuring
        )
        return scaled if share_inside(scaled, size) > _MOSTLY else plain, "stored"

    def _without_tiff_turn(self, image: Image | None) -> "ShapeRecord":
        """Undo a TIFF's Orientation tag, unless the annotation's image size shows that it was not applied."""
        turn = max(self.image.ignored_orientation, image.ignored_orientation if image else 1)
        shown = turned_size(image.size, turn) if image and image.size else self.image.size
        if turn == 1 or shown is None or self.image.size not in (None, shown):
            return replace(self, coordinates="upright")
        shape = self.shape.with_points(stored_points(self.shape.points, shown, turn))
        unturned = replace(self.image, size=turned_size(shown, turn))
        return replace(self, shape=shape, image=unturned, coordinates="upright")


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
    shown = _flipped(points, image.known_size) if coordinates == "y-up" else points
    if coordinates == "upright" or image.size is None:
        return shown
    if coordinates == "y-up":
        points = _flipped(points, turned_size(image.size, image.orientation))
    turned = upright_points(points, image.size, image.orientation) if image.orientation != 1 else points
    if coordinates == "stored" or share_inside(shown, image.size) < 1 == share_inside(turned, image.size):
        return turned
    return shown


def _spacing(image: Image, unit: str = "") -> np.ndarray:
    if image.spacing is None:
        raise AamError(
            f"its coordinates are in {unit or 'millimetres'}, but the pixel size of "
            f"{image.name or 'its image'} is not known. Give it a pixel size, or use coordinates in pixels."
        )
    return np.multiply(image.spacing, convert(1, image.unit, unit or "mm"))


def _flipped(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.column_stack([size[0] - points[:, 0], points[:, 1]])
