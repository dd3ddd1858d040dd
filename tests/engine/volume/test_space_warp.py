import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.volume.atlas import LATTICE, SMOOTHING, SpaceWarp, grid_around
from napari_aam.engine.volume.voxels import grid_points


def test_the_warp_is_scipys_biharmonic_spline_even_far_from_the_origin():
    rng = np.random.default_rng(0)
    source = rng.normal(500, 10, (100, 3))
    moves, size = rng.normal(0, 1, source.shape), diagonal(source)
    places = grid_points(*grid_around(source, LATTICE * size))[::7]
    spline = RBFInterpolator(source / size, moves, smoothing=SMOOTHING, kernel="linear")
    assert SpaceWarp(source, source + moves)(places) - places == pytest.approx(
        spline(places / size), abs=1e-3
    )
