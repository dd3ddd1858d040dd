"""The search in physical space, its hints, and when it asks for review."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import napari_aam as aam


def moved(volume, rotation):
    affine = np.eye(4)
    affine[:3, :3] = rotation
    return aam.Volume(volume.data, affine @ volume.affine)


def error(points, true):
    return np.linalg.norm(points - true, axis=1).mean()


def test_the_order_of_storage_changes_nothing(kidney_model, kidney_fit, kidneys):
    volume = kidneys[-1].volume
    to_original = np.array([(0, 0, 1, 0), (-1, 0, 0, 63), (0, 1, 0, 0), (0, 0, 0, 1)])
    fit = kidney_model.search(aam.Volume(volume.data.transpose(1, 2, 0)[::-1], volume.affine @ to_original))
    assert fit.points == pytest.approx(kidney_fit.points, abs=1e-6)
    assert np.array_equal(fit.labels[::-1].transpose(2, 0, 1), kidney_fit.labels)


def test_an_orientation_that_no_example_showed_is_found(kidney_model, kidneys, dice):
    new, turn = kidneys[-1], Rotation.from_rotvec((1.5, -1.2, 0.9)).as_matrix()
    fit = kidney_model.search(moved(new.volume, turn))
    assert error(fit.landmarks, new.landmarks @ turn.T) < 1.5
    assert dice(fit.labels, new.labels) > 0.9
    assert not fit.mirrored


def test_labels_come_on_a_finer_volumes_own_grid(kidney_model, kidney_fit, kidneys, dice):
    new = kidneys[-1]
    finer = np.diag([1 / 4, 1 / 3, 1 / 3, 1])
    finer[:3, 3] = -3 / 8, -1 / 3, -1 / 3
    data = ndimage.zoom(new.volume.data, (4, 3, 3), order=1, grid_mode=True, mode="nearest")
    labels = kidney_model.labels(aam.Volume(data, new.volume.affine @ finer), kidney_fit).whole()
    assert dice(labels[2::4, 1::3, 1::3], new.labels) > 0.9


def test_an_absent_object_is_flagged(kidney_model, kidneys):
    new = kidneys[-1]
    noise = np.random.default_rng(0).normal(60, 8, new.labels.shape)
    empty = np.where(ndimage.binary_dilation(new.labels, iterations=2), noise, new.volume.data)
    fit = kidney_model.search(aam.Volume(empty, new.volume.affine), mirror="never")
    assert fit.needs_review
    assert "absent" in fit.reasons[0]


def test_a_blank_volume_and_a_start_far_outside_are_flagged(kidney_model, kidney_fit, kidneys):
    assert kidney_model.search(np.full((40, 40, 40), np.nan), mirror="never").needs_review
    outside = kidney_model.search(kidneys[-1].volume, kidney_fit.points + 500)
    assert outside.needs_review
    assert not outside.labels.any()


def test_an_object_that_is_cut_is_marked_and_flagged(kidney_model, kidney_fit, kidneys):
    volume = kidneys[-1].volume
    end = round(volume.to_voxels(kidney_fit.pose.shift)[1]) + 7
    fit = kidney_model.search(aam.Volume(volume.data[:, :end], volume.affine), kidney_fit)
    assert fit.cut_by_border
    assert "The end of the volume cuts the object." in fit.reasons


def test_a_missing_part_is_flagged(kidney_model, kidney_fit, kidneys):
    volume = kidneys[-1].volume
    away = np.linalg.norm(
        volume.to_world(np.moveaxis(np.indices(volume.size), 0, -1)) - kidney_fit.landmarks[1], axis=-1
    )
    data = np.where(away < 17, np.random.default_rng(0).normal(130, 8, volume.size), volume.data)
    assert kidney_model.search(aam.Volume(data, volume.affine), kidney_fit).needs_review


@pytest.fixture(scope="module")
def twins(kidneys):
    new = kidneys[-1]
    return aam.Volume(np.concatenate([new.volume.data] * 2, axis=2), new.volume.affine), new.landmarks


def test_a_twin_is_flagged_unless_a_click_or_box_chooses(kidney_model, twins):
    volume, first = twins
    second = first + np.array((64, 0, 0))
    assert kidney_model.search(volume).reasons == ("Another placement fits about as well.",)
    clicked = kidney_model.search(volume, near=second.mean(axis=0))
    boxed = kidney_model.search(volume, within=[(20, 20, 10), (44, 44, 40)])
    assert max(error(clicked.landmarks, second), error(boxed.landmarks, first)) < 1.5
    assert (clicked.needs_review, boxed.needs_review) == (False, False)


def test_tracking_follows_a_moving_object(kidney_model, kidney_fit, kidneys):
    volume = kidneys[-1].volume
    fits = kidney_model.track(
        [aam.Volume(np.roll(volume.data, n, 2), volume.affine) for n in (3, 6)], kidney_fit
    )
    assert error(fits[1].landmarks, kidneys[-1].landmarks + np.array((6, 0, 0))) < 1.5


def test_a_volume_in_another_unit_is_refused(kidney_model, kidneys):
    for factor in (1000, 0.001):
        with pytest.raises(aam.AamError, match="voxel size and unit"):
            kidney_model.search(moved(kidneys[0].volume, factor * np.eye(3)))


def nuclei(seed):
    """Bright ellipsoids in the second of two channels, and their labels. The first is loud noise."""
    rng, places = np.random.default_rng(seed), np.moveaxis(np.indices((24, 48, 72)), 0, -1)
    labels = np.zeros(places.shape[:3], np.uint8)
    for number, (row, column) in enumerate(np.ndindex(2, 3), 1):
        centre = rng.normal((12, 14 + 20 * row, 15 + 20 * column), 0.7)
        turned = (places - centre) @ Rotation.from_quat(rng.normal(size=4)).as_matrix()
        labels[np.linalg.norm(turned / rng.normal((6, 7, 9), 0.3), axis=-1) < 1] = number
    signal = ndimage.gaussian_filter(100.0 * (labels > 0), 1) + rng.normal(0, 10, labels.shape)
    return aam.Volume(np.stack([rng.normal(0, 900, labels.shape), signal], axis=-1)), labels


def test_many_nuclei_are_each_found_once_in_the_channel_that_shows_them(dice):
    model = aam.train(aam.VolumeExample("nuclei", *nuclei(0)).split_objects()[:2])
    volume, labels = nuclei(1)
    fits = model.search_all(volume)
    numbers = [np.bincount(labels[fit.labels > 0]).argmax() for fit in fits]
    assert sorted(numbers) == [1, 2, 3, 4, 5, 6]
    assert min(dice(fit.labels, labels == number) for fit, number in zip(fits, numbers, strict=True)) > 0.88
    assert not any(fit.needs_review for fit in fits)


def test_cross_validation_scores_each_nucleus_against_its_own_fit():
    examples = [
        example
        for seed in (0, 1)
        for example in aam.VolumeExample(f"stack {seed}", *nuclei(seed)).split_objects()[:2]
    ]
    report = aam.cross_validate(examples)
    assert report.summary()["failures"] == 0
    assert report.summary()["dice"] > 0.85


@pytest.mark.parametrize("factor", [1 / 1.6, 1.6])
def test_a_search_for_all_finds_an_object_of_another_size(kidney_model, kidneys, dice, factor):
    new = kidneys[-1]
    [fit] = kidney_model.search_all(moved(new.volume, factor * np.eye(3)))
    assert dice(fit.labels, new.labels) > 0.9


def test_a_scan_that_was_resliced_obliquely_gives_the_same_object(kidney_model, kidneys, dice):
    new, size, affine = kidneys[-1], (44, 72, 72), np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec((0.6, -0.5, 0.3)).as_matrix() * (1.8, 1.1, 1.1)
    affine[:3, 3] = new.landmarks.mean(axis=0) - affine[:3, :3] @ np.divide(size, 2.2)
    data, labels = (
        ndimage.affine_transform(array, new.volume.inverse @ affine, output_shape=size, order=order)
        for array, order in ((new.volume.data, 1), (new.labels, 0))
    )
    fit = kidney_model.search(aam.Volume(data, affine))
    assert dice(fit.labels, labels) > 0.88
    assert error(fit.landmarks, new.landmarks) < 1.5
    assert not fit.needs_review


def test_radius90_holds_most_landmarks_and_surface_points_without_being_far_too_wide(kidney_model):
    ratios = []
    for new in aam.sample("kidney", 4, seed=9):
        fit = kidney_model.search(new.volume, new.landmarks)
        true = kidney_model.points_on(aam.Volume(new.labels, new.volume.affine), new.landmarks)
        true[:5] = new.landmarks
        ratios.append(np.linalg.norm(fit.points - true, axis=1) / fit.radius90)
    for kind in np.split(np.array(ratios), [5], axis=1):
        assert 0.4 < np.quantile(kind, 0.9) < 1.3
