import alterations
import numpy as np
import pytest

from napari_aam.engine.evaluation import displacement_curve
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.engine.search.fine_tune import fine_tune

TUNERS = ["annealing", "pattern", "steepest", "cg", "bfgs"]


@pytest.fixture(scope="module")
def model(trained):
    return trained("ring", method="classic", region="neighborhood")


def test_the_automatic_search_finds_the_object_the_same_way_twice(model, unseen):
    example = unseen("ring")[0]
    first, second = model.search(example.image), model.search(example.image)
    assert point_to_curve(first.shape, example.shape) < 1
    assert not first.needs_review
    assert (first.shape.points == second.shape.points).all()
    scores = [candidate.score for candidate in first.candidates]
    assert len(scores) > 1
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("axis", ["row", "column", "scale"])
def test_the_regression_predicts_small_displacements(model, seen, axis):
    actual, predicted, _ = displacement_curve(model, seen("ring")[:4], axis)
    assert np.polyfit(actual[6:11], predicted[6:11], 1)[0] == pytest.approx(1, abs=0.4)


def test_several_objects_are_each_found_once(model, unseen):
    image, shapes = alterations.mosaic(unseen("ring")[:2], columns=2)
    fits = sorted(model.search_all(image), key=lambda fit: fit.pose.centre[1])
    assert [point_to_curve(fit.shape, shape) < 1.5 for fit, shape in zip(fits, shapes, strict=True)] == [
        True
    ] * 2


def test_the_border_beats_the_inside_of_a_varied_object(trained, unseen, error):
    inside, border = (trained("chop", method="classic", region=region) for region in ("object", "border"))
    assert error(border, unseen("chop")) < error(inside, unseen("chop")) / 2


def test_the_lorentzian_norm_sees_past_a_ring_across_a_bone(trained, unseen):
    """The paper's figure 5."""
    model = trained("bone", method="classic", region="neighborhood")
    errors = {"quadratic": [], "lorentzian": []}
    for example in unseen("bone"):
        ring = alterations.banded(example).image != example.image
        image = np.where(ring, 3.0 * example.image.max(), example.image)
        start = example.shape.with_points(example.shape.points + 2)
        for norm, found in errors.items():
            fit = model.search(image, start, norm=norm, fine_tune="annealing")
            found.append(point_to_curve(fit.shape, example.shape))
    assert np.mean(errors["lorentzian"]) < min(2.4, np.mean(errors["quadratic"]) / 3)


@pytest.mark.parametrize("method", TUNERS)
def test_each_fine_tuner_finds_the_bottom_of_a_bowl(method):
    bottom = np.array([1.0, -0.7, 0.3])

    def cost(changes):
        return 1 + np.square((changes - bottom) * (1, 2, 1)).sum(axis=1)

    first, second = (fine_tune(cost, 3, method, 0, lambda _: None) for _ in range(2))
    assert first == pytest.approx(bottom, abs=0.2)
    assert (first == second).all()


@pytest.mark.parametrize("method", TUNERS)
def test_each_fine_tuner_improves_the_texture_fit(model, unseen, method):
    example = unseen("ring")[1]
    plain, tuned = (model.search(example.image, example.shape, fine_tune=each) for each in (None, method))
    assert tuned.confidence > plain.confidence
    assert point_to_curve(tuned.shape, example.shape) < 1
