import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.appearance.texture import compare, normalise
from napari_aam.engine.statistics.pca import principal_components


def test_the_small_sample_pca_has_the_covariance_matrix_s_eigenvalues():
    data = np.random.default_rng(0).normal(size=(8, 50)) * np.geomspace(10, 0.1, 50)
    expected = np.linalg.eigvalsh(np.cov(data.T, bias=True))[::-1]
    assert principal_components(data, 1.0).variances == pytest.approx(expected[:7])
    shares = principal_components(data, 0.8).shares
    assert shares[:-1].sum() < 0.8 <= shares.sum()


def test_normalisation_removes_gain_and_offset():
    texture, weights = np.random.default_rng(0).random(100, np.float32), np.full(100, 0.01, np.float32)
    expected = (texture - texture.mean()) / texture.std()
    assert np.abs(normalise(np.array([texture, 3 * texture + 5]), weights) - expected).max() < 1e-4


def test_the_lorentzian_norm_discounts_outliers():
    weights = np.full(1000, 0.001, np.float32)
    model = normalise(np.random.default_rng(0).random((1, 1000), np.float32), weights)
    spoilt = model.copy()
    spoilt[0, :20] = 20
    quadratic, lorentzian = (compare(spoilt.copy(), model, weights, scale)[0] for scale in (0.0, 0.2))
    assert lorentzian < quadratic / 20


@pytest.mark.parametrize("name", ["ring", "chop"])
def test_all_modes_together_give_back_a_training_example(seen, name):
    examples = seen(name)[:5]
    model = aam.train(examples, method="classic", variance=1.0, levels=1)
    fit = model.search(examples[2].image, examples[2].shape)
    assert np.abs(fit.shape.points - examples[2].shape.points).max() < 0.1
    assert fit.intensity_deviation < 0.5


def test_the_overlay_repaints_a_training_image(seen):
    example = seen("ring")[0]
    overlay = aam.train([example]).overlay(example.image, example.shape)
    rows, columns = np.nonzero(overlay.texture[..., 3])
    under = example.image[rows + int(overlay.origin[0]), columns + int(overlay.origin[1])]
    assert len(rows) == pytest.approx(example.shape.mask(example.image.shape).sum(), rel=0.05)
    assert np.corrcoef(overlay.texture[rows, columns, 0], under)[0, 1] > 0.95


def test_synthesis_is_linear_about_the_mean(trained):
    model = trained("bone")
    low, middle, high = (model.synthesize([amount])[0].points for amount in (-2, 0, 2))
    assert middle == pytest.approx(model.mean_shape.points)
    assert (low + high) / 2 == pytest.approx(middle)
    assert np.abs(high - middle).max() > 1


def test_the_texture_is_bounded_whatever_the_image_s_size(seen):
    example = seen("ring")[0]
    large = aam.Example("large", np.kron(example.image, np.ones((12, 12), np.uint8)), example.shape)
    model = aam.train([large.with_shape(example.shape.with_points(example.shape.points * 12 + 5.5))])
    assert len(model.appearance.levels[0].frame) == pytest.approx(model.settings.texture_pixels, rel=0.05)


def test_variance_weighting_trusts_the_steady_pixels(seen):
    example, rng = seen("bone")[0], np.random.default_rng(0)
    middle = int(example.shape.points[:, 0].mean())
    noisy = []
    for _ in range(6):
        image = example.image.astype(float)
        image[:middle] += rng.normal(0, 30, image[:middle].shape)
        noisy.append(aam.Example("noisy", image, example.shape))
    appearance = aam.train(noisy, weighting="variance").appearance
    level = appearance.levels[0]
    upper = level.frame.positions(appearance.mesh.points)[:, 0] < 0
    assert level.weights[upper].mean() < level.weights[~upper].mean() / 2


@pytest.mark.parametrize("method", ["classic", "refined"])
def test_pixels_painted_out_do_not_move_the_fit(seen, unseen, method):
    def upper_third(example, margin):
        return np.s_[: int(np.percentile(example.shape.points[:, 0], 30)) + margin]

    examples, example = seen("bone"), unseen("bone")[0]
    mask = np.ones(examples[0].image.shape)
    mask[upper_third(examples[0], 15)] = 0
    shifted = example.image.copy()
    shifted[upper_third(example, 0)] = np.roll(shifted[upper_third(example, 0)], 3, axis=1)
    moves = []
    for weight_mask in (None, mask):
        model = aam.train(examples, method=method, region="neighborhood", weight_mask=weight_mask)
        first, second = (
            model.search(image, example.shape).shape.points for image in (example.image, shifted)
        )
        moves.append(np.abs(first - second).mean())
    assert moves[1] < moves[0] / 3
