import numpy as np
import pytest

from napari_aam import Path, Shape
from napari_aam.engine.geometry import distances

SQUARE = Shape(np.array([(0, 0), (0, 10), (10, 10), (10, 0)]), (Path(range(4)),))


def test_the_measures_of_a_shifted_square():
    shifted = SQUARE.with_points(SQUARE.points + np.array([0, 2]))
    assert distances.point_to_point(shifted, SQUARE) == 2
    assert distances.point_to_curve(shifted, SQUARE) == 1  # two corners slid along an edge
    assert distances.hausdorff(shifted, SQUARE) == 2
    assert distances.dice(shifted, SQUARE) == pytest.approx(0.8)


def test_an_open_path_has_no_closing_edge():
    true = Shape(SQUARE.points, (Path(range(4), closed=False),))
    found = true.with_points([(5, 0), (0, 10), (10, 10), (10, 0)])
    assert distances.curve_distances(found, true).tolist() == [5, 0, 0, 0]


def test_a_mask_leaves_out_holes():
    outer, inner = SQUARE.points + 0.5, SQUARE.points * 0.4 + 3.5
    ring = Shape(np.vstack([outer, inner]), (Path(range(4)), Path(range(4, 8), outer=False, hole=True)))
    expected = np.zeros((12, 9), bool)
    expected[1:11, 1:] = True
    expected[4:8, 4:8] = False
    assert (ring.mask((12, 9)) == expected).all()
