"""What both methods promise, for awkward and for bad input."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

import napari_aam as aam
from napari_aam.engine.compute import one_blas_thread
from napari_aam.engine.geometry.distances import point_to_curve, point_to_point


@pytest.fixture(params=["refined", "classic"])
def method(request):
    return request.param


@pytest.fixture
def model(trained, method):
    return trained("ring", method=method, region="neighborhood")


@pytest.fixture
def example(unseen):
    return unseen("ring")[0]


def with_hot_pixels(image):
    image = image.astype(np.uint16) * 4
    image[5, 7] = image[100, 30] = image[-3, -9] = 65535
    return image


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.astype(np.uint16) * 16 + 900,
        lambda image: image.astype(np.int32) - 1000,
        lambda image: image * 1e-7 + 3,
        lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
        lambda image: np.asfortranarray(image.astype(">u2")),
        with_hot_pixels,
    ],
)
def test_the_fit_does_not_depend_on_how_the_pixels_are_stored(model, example, change):
    plain, changed = (model.search(image) for image in (example.image, change(example.image)))
    assert point_to_point(plain.shape, changed.shape) < 0.05


def test_nan_pixels_are_bridged_in_training_and_search(seen, example, method):
    def holed(image):
        return np.where(np.random.default_rng(0).random(image.shape) < 0.05, np.nan, image)

    examples = [aam.Example(e.name, holed(e.image), e.shape) for e in seen("ring")]
    fit = aam.train(examples, method=method, region="neighborhood").search(holed(example.image))
    assert point_to_curve(fit.shape, example.shape) < 1


def test_an_object_partly_outside_the_image_is_fitted(model, example):
    columns = example.shape.points[:, 1]
    fit = model.search(example.image[:, : int(columns.max() - 0.1 * np.ptp(columns))])
    assert point_to_curve(fit.shape, example.shape) < 1.5


def test_a_fit_half_outside_the_image_is_flagged(model, example):
    middle = int(example.shape.points[:, 1].mean())
    assert model.search(example.image[:, : middle - 10], example.shape).needs_review


def test_a_blank_image_is_flagged(model):
    for image in (np.zeros((90, 90)), np.full((90, 90), np.nan), np.ones((2, 2))):
        assert model.search(image).needs_review


def test_a_search_is_watched_step_by_step_and_can_be_cancelled(model, example):
    steps = []
    fit = model.search(example.image, watch=steps.append)
    assert len({step.stage for step in steps}) > 3
    assert steps[0].candidates
    assert (steps[-1].shape.points == fit.shape.points).all()
    assert (model.search(example.image).shape.points == fit.shape.points).all()

    def cancel(step):
        raise aam.Cancelled

    with pytest.raises(aam.Cancelled):
        model.search(example.image, watch=cancel)


@pytest.mark.filterwarnings("ignore:Expect an error")
@settings(max_examples=15)
@given(
    st.integers(0, 10_000), st.integers(3, 12), st.integers(1, 3), st.sampled_from(["none", "open", "closed"])
)
def test_any_points_on_any_image_train_and_give_a_finite_fit(seed, points, count, kind):
    rng = np.random.default_rng(seed)
    paths = () if kind == "none" else (aam.Path(range(points), kind == "closed"),)
    base = rng.uniform(5, 35, (points, 2))
    examples = [
        aam.Example("random", rng.random((40, 40)), aam.Shape(base + rng.normal(0, 1, base.shape), paths))
        for _ in range(count)
    ]
    region = ["object", "neighborhood", "border"][seed % 3]
    model = aam.train(examples, method=["refined", "classic"][seed % 2], region=region)
    fit = model.search(rng.random((30, 45)))
    assert np.isfinite([*fit.shape.points.ravel(), *fit.uncertainty, *fit.parameters]).all()
    assert 0 <= fit.confidence <= 1


def test_points_on_a_straight_line_train(method):
    image = np.zeros((60, 80))
    image[29:32, 20:61] = 1
    line = aam.Shape([(30, column) for column in range(20, 61, 10)], (aam.Path(range(5), closed=False),))
    fit = aam.train([aam.Example("line", image, line)], method=method).search(np.roll(image, 9, axis=0))
    assert fit.shape.points[:, 0] == pytest.approx(39, abs=0.7)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda e: e.with_shape(aam.Shape(e.shape.points[:-1])), "has .* points"),
        (lambda e: e.with_shape(e.shape.with_points(e.shape.points * 0 + 5)), "degenerate"),
        (lambda e: e.with_shape(e.shape.with_points(e.shape.points + 5000)), "outside"),
        (lambda e: aam.Example(e.name, e.image * np.nan, e.shape), "blank"),
        (lambda e: aam.Example(e.name, np.stack([e.image] * 6), e.shape), "one plane"),
    ],
)
def test_a_bad_example_is_named_with_its_cause(seen, spoil, cause):
    first, second, third = seen("ring")[:3]
    with pytest.raises(aam.AamError, match=f"{third.name}.*{cause}"):
        aam.train([first, second, spoil(third)])


def test_other_mistakes_are_explained(trained, example):
    model = trained("ring")
    for mistake, message in (
        (lambda: aam.train([]), "no examples"),
        (lambda: aam.train("a folder"), "read_examples"),
        (lambda: model.search(example.image, model.search(example.image)), "got a fit"),
        (lambda: aam.train([example], regoin="border"), "no setting 'regoin'"),
        (lambda: aam.cross_validate([example]), "at least two"),
        (lambda: model.search(example.image, norm="huber"), "norm"),
        (lambda: model.search("image.png"), "read_image"),
        (lambda: model.search(example.image, pinned={999: (1, 1)}), "point 999"),
        (lambda: model.search(example.image, aam.Shape(np.eye(3, 2))), "3 points"),
    ):
        with pytest.raises(aam.AamError, match=message):
            mistake()


def test_cross_validation_keeps_each_example_out_of_its_own_model(seen):
    examples = seen("ring")[:4]
    report = aam.cross_validate(examples, folds=2)
    alone = aam.train(examples[1::2]).search(examples[2].image)
    assert [case.name for case in report.cases] == [example.name for example in examples]
    assert report.cases[2].point_to_curve == point_to_curve(alone.shape, examples[2].shape)
    assert report.summary()["failures"] == 0


def test_cross_validation_scores_the_model_with_its_painted_weights(seen):
    examples = seen("ring")[:3]
    mask = np.ones(examples[0].image.shape)
    mask[:, :128] = 0.05
    plain, painted = (aam.cross_validate(examples, weight_mask=each).cases for each in (None, mask))
    alone = aam.train(examples[:2], weight_mask=mask).search(examples[2].image)
    assert (painted[2].fit.shape.points == alone.shape.points).all()
    assert painted[0].point_to_point != plain[0].point_to_point  # the painted image itself was left out


def test_blas_is_limited_on_every_thread_and_restored():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, inside = counts(), []
    record = one_blas_thread()(lambda: inside.extend(counts()))
    record()
    worker = threading.Thread(target=record)
    worker.start()
    worker.join()
    assert inside == [1] * 2 * len(before)
    assert counts() == before
