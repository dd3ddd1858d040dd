from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_aam import Path, Shape
from napari_aam.engine.geometry.mesh import build_mesh
from napari_aam.engine.image import pyramid as pyramid_module
from napari_aam.engine.image.edge_features import describe
from napari_aam.engine.image.gaps import bridged
from napari_aam.engine.image.pyramid import Octave, Pyramid
from napari_aam.engine.image.warp import build_frame, sample_points

ROWS, COLUMNS = np.indices((64, 80)).astype(np.float32)
RAMP = 2 * ROWS + COLUMNS


@given(st.integers(0, 1000))
def test_the_warp_agrees_with_scipy_in_and_outside_the_image(seed):
    rng = np.random.default_rng(seed)
    image = rng.random((30, 40, 3), np.float32)
    mesh = build_mesh(Shape(np.array([(0, 0), (0, 20), (15, 25), (20, 0)]), (Path(range(4)),)))
    frame, points = build_frame(mesh, 1.0), rng.uniform(-10, 50, (4, 2))
    places = frame.positions(points).T
    expected = [ndimage.map_coordinates(image[..., c], places, order=1, mode="nearest") for c in range(3)]
    sampled = frame.sample(Octave(image, np.zeros(2), 1), points[None])
    assert np.abs(sampled.reshape(-1, 3).T - expected).max() < 1e-4


@pytest.mark.parametrize("step", [1, 2, 4, 8])
def test_every_octave_keeps_pixel_centres_in_place(step):
    pyramid, places = Pyramid(RAMP), np.array([(20.0, 31.5), (40.25, 12.0)])
    values = sample_points(pyramid.octave(step), places)[:, 0] * pyramid.span + pyramid.offset
    assert values == pytest.approx(places @ (2, 1), abs=1e-3)


@given(st.integers(0, 1000), st.sampled_from([1, 2, 8]), st.sampled_from([1, 3]))
def test_a_part_of_an_octave_gives_the_same_samples_as_the_whole(seed, step, channels):
    rng = np.random.default_rng(seed)
    image, window = rng.integers(0, 255, (304, 416, 3), np.uint8), (np.array([70, 0]), np.array([287, 500]))
    whole, parts = Pyramid(image, window), Pyramid(image, window)
    for corner in rng.uniform(-40, 420, (3, 2)):
        for places in corner + rng.uniform(0, 30, (2, 20, 2)):
            with patch.object(pyramid_module, "_COSTLY_PIXELS", 0):
                part = parts.octave(step, channels, places)
            expected = sample_points(whole.octave(step, channels), places)
            assert sample_points(part, places) == pytest.approx(expected, abs=1e-4)
            assert part.pixels.size < whole.octave(step, channels).pixels.size / 4


def test_gaps_in_a_ramp_are_filled_with_the_ramp():
    gaps = np.zeros(RAMP.shape, bool)
    gaps[10:20, 5:70] = gaps[30:60, 40:43] = True
    assert bridged(np.where(gaps, np.nan, RAMP)[..., None], gaps)[..., 0] == pytest.approx(RAMP, abs=1e-3)


def test_one_real_pixel_fills_the_image():
    image = np.full((5, 6, 1), np.nan)
    image[2, 3] = 7
    assert bridged(image, np.isnan(image[..., 0])) == pytest.approx(7)


@pytest.mark.parametrize("direction", range(8))
def test_a_slope_lights_the_channel_of_its_direction(direction):
    angle = direction * np.pi / 4
    view = (np.cos(angle) * ROWS + np.sin(angle) * COLUMNS).astype(np.float32)
    assert describe(view[None])[0, :8, 32, 40].argmax() == direction
