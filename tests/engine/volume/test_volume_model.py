from dataclasses import replace

import numpy as np
import pytest

import napari_aam as aam


def enclosed_volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6


def test_an_unseen_volume_is_labelled_and_its_landmarks_are_placed(kidney_fit, kidneys, dice):
    assert dice(kidney_fit.labels, kidneys[-1].labels) > 0.92
    assert np.linalg.norm(kidney_fit.landmarks - kidneys[-1].landmarks, axis=1).mean() < 1.5
    assert (kidney_fit.needs_review, kidney_fit.reasons, kidney_fit.cut_by_border) == (False, (), False)


def test_meshes_correspond_face_outwards_and_enclose_the_labels(kidney_model, kidney_fit, kidneys):
    meshes = kidney_model.surfaces(kidney_fit)
    mirrored = kidney_model.surfaces(kidney_fit.points * (-1, 1, 1))
    for mesh, other in zip(meshes, mirrored, strict=True):
        true = (kidneys[-1].labels == mesh.label).sum() * 1.5
        assert (enclosed_volume(mesh), enclosed_volume(other)) == pytest.approx((true, true), rel=0.12)
        assert other.vertices * (-1, 1, 1) == pytest.approx(mesh.vertices, abs=1e-3)


def test_the_synthesized_texture_is_the_volumes_own(kidney_model, kidney_fit):
    overlay = kidney_model.overlay(aam.sample("kidney", 5)[-1].volume, kidney_fit)
    texture = overlay.texture
    core = np.rint(texture.to_voxels(kidney_model.surfaces(kidney_fit)[1].vertices.mean(axis=0))).astype(int)
    assert texture.data[tuple(core)] == pytest.approx(190, abs=25)
    assert np.isnan(texture.data[0, 0, 0])
    assert np.nanstd(overlay.residual.data) < 0.5 * np.nanstd(texture.data)


def test_a_mode_moves_the_shape_to_either_side_of_the_mean(kidney_model):
    (one, texture), other = kidney_model.synthesize([2]), kidney_model.shape_at([-2])
    assert (one + other) / 2 == pytest.approx(kidney_model.mean_points)
    assert np.abs(one - other).max() > 1
    assert texture.holds(one).all()


def test_a_pin_is_met_and_its_neighbours_follow(kidney_model, kidney_fit, kidneys):
    pins = {0: kidney_fit.points[0] + (0, -3, 0)}
    fit = kidney_model.search(kidneys[-1].volume, kidney_fit, pinned=pins)
    assert (fit.points[0], fit.radius90[0]) == (pytest.approx(pins[0]), 0)
    moves = np.linalg.norm(
        kidney_model.follow(kidneys[-1].volume, kidney_fit)(pins) - kidney_fit.points, axis=1
    )
    order = np.argsort(np.linalg.norm(kidney_fit.points - kidney_fit.points[0], axis=1))
    assert moves[0] == pytest.approx(3)
    assert moves[order[1:6]].mean() > 2 * moves[order[-100:]].mean()


def test_a_drag_of_no_length_moves_nothing(kidney_model, kidney_fit, kidneys):
    around = kidney_model.follow(kidneys[-1].volume, kidney_fit)
    assert around({20: kidney_fit.points[20]}) == pytest.approx(kidney_fit.points, abs=1e-3)


def test_points_laid_on_labels_give_those_labels_back(kidney_model, kidneys, dice):
    new = kidneys[3]
    points = kidney_model.points_on(new.label_volume)
    assert dice(kidney_model.labels(new.volume, points).whole(), new.labels) > 0.92


def test_a_saved_model_gives_the_same_result(kidney_model, kidney_fit, kidneys, tmp_path):
    kidney_model.save(tmp_path / "kidney.aam")
    assert b"kidney01" not in (tmp_path / "kidney.aam").read_bytes()
    loaded = aam.load_model(tmp_path / "kidney.aam")
    assert (loaded.fingerprint, loaded.landmark_names) == (
        kidney_model.fingerprint,
        kidneys[0].landmark_names,
    )
    assert np.array_equal(loaded.search(kidneys[-1].volume).labels, kidney_fit.labels)


def test_a_model_whose_parts_do_not_fit_together_is_not_saved(kidney_model, tmp_path):
    searcher = replace(kidney_model.searcher, channels=(3,))
    with pytest.raises(ValueError, match="fit together"):
        replace(kidney_model, searcher=searcher).save(tmp_path / "kidney.aam")


def test_cross_validation_reports_the_dice_that_a_search_gives(kidneys, dice):
    report = aam.cross_validate(kidneys[:2])
    assert report.summary()["failures"] == 0
    for case, example in zip(report.cases, kidneys, strict=False):
        assert case.dice == pytest.approx(dice(case.fit.labels, example.labels))
        assert 0 < case.point_to_curve < 1


def test_a_watcher_sees_candidates_and_can_cancel(kidney_model, kidneys):
    steps = []

    def stop(step):
        steps.append(step)
        raise aam.Cancelled

    with pytest.raises(aam.Cancelled):
        kidney_model.search(kidneys[0].volume, watch=stop)
    assert len(steps[0].candidates) > 10
