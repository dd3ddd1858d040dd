import numpy as np
import pytest
import shapely
from scipy import ndimage

from napari_aam import AamError, sample
from napari_aam.samples import SAMPLES
from napari_aam.samples.brushes import cover


@pytest.mark.parametrize("name", SAMPLES)
def test_an_example_depends_on_its_number_and_seed_alone(name):
    few, more, other = sample(name, 1), sample(name, 2), sample(name, 1, seed=1)
    np.testing.assert_array_equal(few[0].image, more[0].image)
    np.testing.assert_array_equal(few[0].shape.points, more[0].shape.points)
    assert not np.array_equal(few[0].image, more[1].image)
    assert not np.array_equal(few[0].image, other[0].image)


@pytest.mark.parametrize("name", SAMPLES)
def test_landmarks_lie_on_the_object_s_edge(name):
    for example in sample(name, 3):
        grey = np.atleast_3d(example.image).mean(axis=2)
        edges = ndimage.gaussian_gradient_magnitude(grey, 1)
        outline = example.shape.along(example.shape.paths[-1])
        strength = {
            shift: ndimage.map_coordinates(edges, (outline + shift).T, order=1).mean()
            for shift in [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
        }
        assert max(strength, key=strength.get) == (0, 0)
        assert shapely.LinearRing(outline).is_simple


def test_covering_keeps_a_polygon_s_area_and_place():
    covered = cover(np.array([(10.25, 20.0), (10.25, 30.0), (15.75, 30.0), (15.75, 20.0)]))
    assert covered.sum() == pytest.approx(55)
    assert ndimage.center_of_mass(covered) == pytest.approx((13, 25), abs=0.01)


def test_an_unknown_sample_lists_the_known_ones():
    with pytest.raises(AamError, match="bone, chop, ring"):
        sample("wing")
