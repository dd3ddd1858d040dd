import alterations
import numpy as np
import pytest
from scipy import ndimage

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve, point_to_point


@pytest.mark.parametrize("name", ["bone", "chop", "ring"])
@pytest.mark.parametrize(("count", "most"), [(10, 0.35), (2, 0.7), (1, 1.0)])
def test_few_examples_give_sub_pixel_outlines(trained, unseen, error, name, count, most):
    assert error(trained(name, count), unseen(name)) < most


@pytest.mark.parametrize("change", ["turned", "upside_down", "mirrored", "moved", "banded"])
def test_an_unusual_image_is_solved_unasked(trained, unseen, change):
    for example in map(getattr(alterations, change), unseen("chop")[:2]):
        fit = trained("chop").search(example.image)
        # A mirror image is only offered if the usual side is plausible too.
        assert (fit.mirrored or fit.needs_review) == (change == "mirrored")
        shape = fit.alternative if fit.needs_review else fit.shape
        assert point_to_curve(shape, example.shape) < 0.5
        assert point_to_point(shape, example.shape) < 25  # points slide along a smooth outline


def test_an_object_of_twice_the_size_is_found(trained, unseen):
    example = unseen("chop")[0]
    fit = trained("chop").search(example.image.repeat(2, axis=0).repeat(2, axis=1))
    assert point_to_curve(fit.shape, example.shape.with_points(example.shape.points * 2 + 0.5)) < 1


def test_checking_other_turns_leaves_the_candidates_and_the_steps_upright(trained, unseen):
    model, example, steps = trained("chop", 2), unseen("chop")[0], []
    fit = model.search(example.image, watch=steps.append)
    shapes = [fit.candidates[0].shape, *(step.shape for step in steps)]
    assert max(point_to_point(shape, example.shape) for shape in shapes) < 30


def test_left_and_right_specimens_train_together(seen, unseen):
    model = aam.train([alterations.mirrored(e) if i % 3 == 0 else e for i, e in enumerate(seen("chop"))])
    for example, mirrored in ((unseen("chop")[0], False), (alterations.mirrored(unseen("chop")[0]), True)):
        fit = model.search(example.image)
        assert fit.mirrored == mirrored
        assert point_to_curve(fit.shape, example.shape) < 0.5


def test_a_narrowed_pose_is_kept_to(trained, unseen):
    image = alterations.upside_down(unseen("chop")[0]).image
    fit = trained("chop").search(image, angles=(-20, 20), mirror="never")
    assert abs(fit.pose.angle) < 60
    assert not fit.mirrored
    assert fit.needs_review


@pytest.mark.parametrize("name", ["bone", "chop", "ring"])
def test_good_fits_pass_and_everything_else_is_flagged(trained, unseen, name):
    model, noise = trained(name), np.random.default_rng(0).random((200, 200))
    assert not any(model.search(example.image).needs_review for example in unseen(name))
    others = [unseen(other)[0].image for other in ("bone", "chop", "ring") if other != name]
    for image in [noise * 0, noise, ndimage.gaussian_filter(noise, 4), *others]:
        assert model.search(image).needs_review
        assert model.search_all(image) == []


def test_uncertainty_is_about_the_true_error(trained, unseen):
    fits = [trained("ring").search(example.image) for example in unseen("ring")]
    errors = [point_to_point(fit.shape, e.shape) for fit, e in zip(fits, unseen("ring"), strict=True)]
    assert 0.5 < np.mean(errors) / np.mean([fit.uncertainty for fit in fits]) < 2


def test_search_all_finds_each_instance_once_at_any_turn(trained, unseen):
    examples = [
        *unseen("chop"),
        alterations.turned(unseen("chop")[0]),
        alterations.mirrored(unseen("chop")[1]),
    ]
    image, shapes = alterations.mosaic(examples)
    fits = trained("chop").search_all(image)
    assert len(fits) == 6
    assert all(min(point_to_curve(fit.shape, shape) for fit in fits) < 0.5 for shape in shapes)


def test_a_box_a_click_or_a_pin_picks_the_object(trained, unseen):
    image, shapes = alterations.mosaic(unseen("ring"), columns=2)
    for shape in shapes[1:3]:
        box = (*shape.points.min(axis=0), *shape.points.max(axis=0))
        for hint in ({"within": box}, {"near": shape.points[0]}, {"pinned": {0: shape.points[0]}}):
            assert point_to_curve(trained("ring").search(image, **hint).shape, shape) < 0.5


def test_a_pin_is_met_exactly_and_takes_its_neighbours_along(trained, unseen):
    model, example = trained("bone"), unseen("bone")[0]
    free = model.search(example.image).shape
    place = free.points[10] + np.array([4, 4])
    fit = model.search(example.image, free, pinned={10: place})
    for shape in (fit.shape, model.follow(example.image, free)({10: place})):
        moves = np.linalg.norm(shape.points - free.points, axis=1)
        assert (shape.points[10] == place).all()
        assert min(moves[9], moves[11]) > 1
        assert point_to_curve(shape, example.shape) < 1
    assert fit.uncertainty[10] == 0


def test_training_tolerates_missing_landmarks(seen, unseen, error):
    rng = np.random.default_rng(0)
    gappy = [
        e.with_shape(e.shape.with_points(np.where(rng.random((40, 1)) < 0.2, np.nan, e.shape.points)))
        for e in seen("bone")
    ]
    assert error(aam.train(gappy), unseen("bone")) < 0.35


def test_tracking_follows_a_drift_and_recovers_from_a_blank_and_a_jump(trained, unseen):
    example = unseen("ring")[0]
    shifts = [0, 3, 6, None, 9, -40]
    frames = [np.roll(example.image, shift or 0, axis=1) * (shift is not None) for shift in shifts]
    fits = trained("ring").track(iter(frames))
    assert [fit.needs_review for fit in fits] == [shift is None for shift in shifts]
    for fit, shift in zip(fits, shifts, strict=True):
        if shift is not None:
            true = example.shape.with_points(example.shape.points + np.array([0, shift]))
            assert point_to_curve(fit.shape, true) < 0.5


@pytest.mark.parametrize(
    "settings", [{"norm": "lorentzian"}, {"fine_tune": "annealing"}, {"fine_tune": "bfgs"}]
)
def test_norms_and_fine_tuners_apply(trained, unseen, settings):
    example = unseen("bone")[0]
    plain, other = (trained("bone").search(example.image, **each).shape for each in ({}, settings))
    assert point_to_point(plain, other) > 0
    assert point_to_curve(other, example.shape) < 0.4
