"""Whether a second outline is another object, or a part of the first."""

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.project import drawing, instances

TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def ellipse(centre, radii, angle=0.0):
    points = (radii[0] * np.cos(TURNS) + 1j * radii[1] * np.sin(TURNS)) * np.exp(1j * angle)
    return centre + np.column_stack([points.real, points.imag])


@pytest.mark.parametrize(
    ("second", "is_another"),
    [
        (ellipse((0, 100), (35, 20), -0.4), True),
        (ellipse((0, 33), (40, 16), 0.4), True),  # touching
        (ellipse((0, 0), (25, 10), 0.4), False),  # nested
        (ellipse((0, 100), (10, 8)), False),  # far smaller
        (ellipse((0, 55), (40, 16), -0.4), False),  # its mirror image, close beside it
    ],
)
def test_a_second_outline(second, is_another):
    first = drawing.with_stroke(drawing.BLANK, ellipse((0, 0), (40, 16), 0.4), closed=True)
    assert instances.is_another_object(first.shape, second) == is_another


def test_the_parts_of_a_chest_are_one_object(shared):
    shapes = [example.shape for example in aam.read_examples(shared / "data" / "chest" / "train")]
    apart = []
    for shape in shapes:
        right, left, heart = (shape.along(path) for path in shape.paths[:3])
        for first, second in ((right, left), (heart, right), (left, heart)):
            drawn = drawing.with_stroke(drawing.BLANK, first, closed=True)
            apart.append(instances.is_another_object(drawn.shape, second))
    assert np.mean(apart) <= 0.1


def test_separating_gives_each_outline_its_own_hole_and_landmark():
    specimens = []
    for column in (0, 100):
        specimen = drawing.with_stroke(drawing.BLANK, ellipse((0, column), (30, 30)), closed=True)
        specimen = drawing.with_stroke(specimen, ellipse((0, column), (9, 9)), closed=True, hole=True)
        specimens.append(drawing.with_landmark(specimen, 0, (20, column)))
    again = instances.as_separate_objects(instances.as_one_object(specimens))
    for before, after in zip(specimens, again, strict=True):
        np.testing.assert_array_equal(before.shape.points, after.shape.points)
        assert [path.hole for path in after.shape.paths] == [False, True]
