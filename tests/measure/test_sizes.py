"""What counts as an object's area, in the table and in its label image."""

import numpy as np

from napari_aam import Path, Shape
from napari_aam.batch.label_images import object_labels
from napari_aam.io.images.image import Image
from napari_aam.measure.sizes import measure

SQUARE = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])


def test_there_is_no_area_until_a_new_hole_is_placed():
    paths = [Path(range(4)), Path(range(4, 8), outer=False, hole=True)]
    placed = Shape([*SQUARE * 10, *SQUARE * 2 + 4], paths)
    assert measure(placed, None, Image(), None)["area"] == 96
    row = measure(Shape([*SQUARE * 10, *SQUARE * np.nan], paths), None, Image(), None)
    assert ("area" in row, row["path1_area"], row["missing_points"]) == (False, 100, 4)


def test_a_label_has_the_area_of_the_table_even_beside_a_curve():
    curve = [(0.5, 12.5), (5.5, 18.5), (10.5, 12.5)]
    shape = Shape([*SQUARE * 10 + 0.5, *curve], [Path(range(4)), Path(range(4, 7), closed=False)])
    assert object_labels([shape], (20, 20)).sum() == 100


def test_a_curve_among_landmarks_is_labelled_like_landmarks_alone():
    points = [*SQUARE * 10 + 0.5, (3, 3), (6, 5), (3, 7)]
    assert object_labels([Shape(points, [Path(range(4, 7), closed=False)])], (20, 20)).sum() == 100
