import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_aam.engine.geometry.spline import Spline
from napari_aam.engine.statistics import elastic
from napari_aam.engine.statistics.elastic import Evidence, learn_prior


def random_prior(rng, d=2):
    mean = rng.normal(0, 30, (9, d))
    return learn_prior(mean, mean + rng.normal(0, 2, (5, 9, d)))


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_the_posterior_is_that_of_the_full_gaussian(seed, d):
    rng = np.random.default_rng(seed)
    prior = random_prior(rng, d)
    roots = rng.normal(size=(9, d, d))
    roots[0], roots[1, :, 1:] = 0, 0  # one landmark says nothing, one binds along a line only
    precision = roots @ roots.transpose(0, 2, 1)
    pull = np.einsum("nij,nj->ni", precision, prior.mean + rng.normal(0, 3, (9, d)))

    basis = prior.basis.reshape(9 * d, -1)
    before = np.linalg.inv(basis @ basis.T + prior.jitter * np.eye(9 * d))
    after = before + np.einsum("nij,nm->nimj", precision, np.eye(9)).reshape(9 * d, 9 * d)
    expected = np.linalg.solve(after, before @ prior.mean.ravel() + pull.ravel())
    assert prior.posterior(Evidence(precision, pull)).ravel() == pytest.approx(expected, abs=1e-5)


def test_an_unobserved_landmark_is_the_least_certain():
    prior = random_prior(np.random.default_rng(0))
    places = prior.mean.copy()
    places[4] = np.nan
    assert prior.deviations(Evidence.at(places, 0.1)).argmax() == 4


def test_a_small_turn_in_space_needs_only_the_pose_modes():
    prior = random_prior(np.random.default_rng(0), 3)
    turned = 1.05 * prior.mean + np.cross((0.03, -0.02, 0.04), prior.mean) + (3, -2, 1)
    assert prior.posterior(Evidence.at(turned, 0.5), prior.pose_modes) == pytest.approx(turned, abs=0.01)


def test_one_example_can_bend_to_a_shape_that_it_never_saw():
    mean = np.column_stack([np.linspace(-50, 50, 20), np.tile([-10, 10], 10)]).astype(float)
    bent = mean + np.square(mean[:, :1]) * (0, 0.002)
    assert np.abs(learn_prior(mean, mean[None]).posterior(Evidence.at(bent, 0.1)) - bent).max() < 0.2


def test_the_spline_carries_an_affine_move_past_the_outline():
    mean, shear = np.random.default_rng(0).normal(0, 30, (20, 2)), np.array([(0.1, 0.05), (0, -0.1)])
    spline, places = Spline(mean), np.array([(90.0, 0), (0, 0)])
    assert spline.basis(places) @ spline.weights @ (mean @ shear) == pytest.approx(places @ shear, abs=0.05)


def test_the_interpolated_prior_of_many_points_fits_as_the_exact_one_does(monkeypatch):
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    waves = np.column_stack([wave(k * turns) for k in range(1, 7) for wave in (np.sin, np.cos)])
    mean = waves[:, :2] * (100, 60)
    *aligned, new = mean + waves @ rng.normal(0, 2, (9, 12, 2))
    seen = Evidence.at(np.where(np.arange(400)[:, None] % 20, np.nan, new), 0.3)
    exact = learn_prior(mean, np.array(aligned))
    monkeypatch.setattr(elastic, "MOST_EXACT", 100)
    monkeypatch.setattr(elastic, "ANCHORS", 100)
    interpolated = learn_prior(mean, np.array(aligned))
    assert 0 < np.abs(interpolated.posterior(seen) - exact.posterior(seen)).max() < 0.05
    assert interpolated.jitter == pytest.approx(exact.jitter, rel=0.05)
