import shutil

import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.engine.volume.slice_filling import filled, sparse_axis
from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import cropped, painted
from napari_aam.project import importing, learning, volume_edits
from napari_aam.project.accepting import accept_all
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, volume_proposal


@pytest.fixture
def project(tmp_path, kidneys, save):
    for name, kidney in zip("ab", kidneys, strict=False):
        save(tmp_path / f"scans/{name}.nii.gz", kidney.volume.data, kidney.volume)
    project = Project(tmp_path / "scans", volumes=True)
    project.accept("a.nii.gz", [aam.VolumeShape.of(kidneys[0].labels, kidneys[0].landmarks)])
    return project


@pytest.mark.parametrize("axis", range(3))
def test_every_third_slice_gives_the_object_back(kidneys, dice, axis):
    labels = kidneys[0].labels
    slices = np.flatnonzero(np.moveaxis(labels, axis, 0).any(axis=(1, 2)))
    kept = np.isin(np.arange(labels.shape[axis]), [*slices[::3], slices[-1]])
    sparse = cropped(labels * np.expand_dims(kept, [other for other in range(3) if other != axis]))
    assert (sparse_axis(sparse), sparse_axis(cropped(labels))) == (axis, None)
    whole = filled(sparse, axis, kidneys[0].volume.spacing).whole()
    assert dice(whole, labels) > 0.85
    np.testing.assert_array_equal(whole.compress(kept, axis), labels.compress(kept, axis))


def test_a_slanting_rod_that_changes_label_keeps_its_width():
    labels = np.zeros((5, 10, 30), int)
    labels[0, 3:7, 2:6], labels[4, 3:7, 18:22] = 1, 2
    whole = filled(cropped(labels), 0, np.ones(3)).whole()
    assert np.count_nonzero(whole, axis=(1, 2)).tolist() == [16] * 5
    assert (whole[1, 3:7, 6:10] == 1).all()
    assert (whole[3, 3:7, 14:18] == 2).all()


@pytest.mark.parametrize("by_object", [False, True])
def test_the_objects_always_look_as_the_layer_did(by_object):
    rng, specimens, size = np.random.default_rng(0), (), (8, 9, 10)
    for _ in range(60):
        layer = painted([one.shape for one in specimens], size, by_object)
        window = tuple(slice(start, start + 3) for start in rng.integers(0, 6, 3))
        layer[window] = rng.integers(0, len(specimens) + 2 if by_object else 3)
        specimens = volume_edits.brushed(specimens, LabelCrop(layer[window], window, size), by_object, 0)
        closed_up = np.searchsorted(np.unique(layer), layer) if by_object else layer
        np.testing.assert_array_equal(painted([one.shape for one in specimens], size, by_object), closed_up)


def test_a_missing_label_file_is_named_and_its_reference_kept(project, kidneys):
    folder = project.images.folder
    (folder / "aam-project-labels").rename(folder.parent / "elsewhere")
    again = Project(folder, volumes=True)
    with pytest.raises(aam.AamError, match=r"aam-project-labels/\w+\.npz, which is missing"):
        again["a.nii.gz"]
    again.edit("b.nii.gz", [aam.VolumeShape.of(kidneys[1].labels)])
    shutil.copytree(folder.parent / "elsewhere", folder / "aam-project-labels", dirs_exist_ok=True)
    np.testing.assert_array_equal(
        Project(folder, volumes=True)["a.nii.gz"].shapes[0].labels, kidneys[0].labels
    )


def test_a_copy_needs_no_other_file(project, kidneys, tmp_path):
    (tmp_path / "copy").mkdir()
    shutil.copy(project.images.folder / "a.nii.gz", tmp_path / "copy")
    project.save_copy(tmp_path / "copy/aam-project-3d.json")
    [shape] = Project(tmp_path / "copy", volumes=True)["a.nii.gz"].shapes
    np.testing.assert_array_equal(shape.labels, kidneys[0].labels)
    np.testing.assert_allclose(shape.landmarks, kidneys[0].landmarks, atol=1e-6)


def test_two_windows_keep_both_versions(project, kidneys):
    other = Project(project.images.folder, volumes=True)
    project.edit("b.nii.gz", [aam.VolumeShape.of(kidneys[1].labels)])
    other.edit("b.nii.gz", [aam.VolumeShape.of(kidneys[2].labels)])
    project.edit("a.nii.gz", [])
    again = Project(project.images.folder, volumes=True)
    np.testing.assert_array_equal(again["b.nii.gz"].shapes[0].labels, kidneys[2].labels)
    np.testing.assert_array_equal(again.set_aside("b.nii.gz")[0].shapes[0].labels, kidneys[1].labels)


def test_only_accepted_volumes_train_and_a_flipped_one_is_held(project, kidneys, kidney_model, save):
    fit = kidney_model.search(kidneys[1].volume)
    project.propose({Key("b.nii.gz"): volume_proposal([fit], kidney_model)})
    assert [one.name for one in learning.examples(project)] == ["a.nii.gz"]
    assert accept_all(project, "proposed") == [Key("b.nii.gz")]
    save(project.images.folder / "a.nii.gz", kidneys[0].volume.data[::-1], kidneys[0].volume)
    [example] = learning.examples(project)
    assert (example.name, project["a.nii.gz"].status) == ("b.nii.gz", "held")
    np.testing.assert_allclose(example.landmarks, fit.landmarks, atol=1e-6)


def test_landmarks_follow_the_template_and_measure_reads_the_project(project, kidneys, table, tmp_path):
    editor = project.edit_template()
    editor.measure("length", "distance", "1", "2")
    editor.move("5", 1)
    editor.remove("5")
    np.testing.assert_allclose(
        project["a.nii.gz"].shapes[0].landmarks, kidneys[0].landmarks[[4, 0, 1, 2]], atol=1e-6
    )
    aam.measure_folder(project.images.folder, tmp_path / "out")
    [row] = table(tmp_path / "out")
    assert float(row["length"]) == pytest.approx(np.linalg.norm(np.subtract(*kidneys[0].landmarks[:2])))
    assert (row["status"], float(row["volume"])) == ("accepted", 1.5 * np.count_nonzero(kidneys[0].labels))


def test_files_beside_the_volumes_come_in_but_replace_no_work(project, kidneys, save):
    folder = project.images.folder
    for name in "ab":
        save(folder / f"{name}_labels.nrrd", kidneys[1].labels, kidneys[1].volume)
    aam.write_landmarks(folder / "b.fcsv", aam.VolumeShape.of(None, kidneys[1].landmarks))
    again = importing.opened(folder, or_volumes=True)
    assert again.keys == [Key("a.nii.gz"), Key("b.nii.gz")]
    for key, kidney in zip(again.accepted(), kidneys[:2], strict=True):
        np.testing.assert_array_equal(again[key].shapes[0].labels, kidney.labels)
        np.testing.assert_allclose(again[key].shapes[0].landmarks, kidney.landmarks, atol=1e-5)


def test_of_many_objects_a_corrected_one_trains_and_the_rest_do_not(tmp_path):
    labels = np.zeros((12, 20, 30), np.uint8)
    labels[3:9, 5:12, 3:10], labels[3:9, 5:12, 15:25] = 1, 2
    tifffile.imwrite(tmp_path / "cells.tif", labels * 50 + np.arange(30, dtype=np.uint8))
    shapes = [aam.VolumeShape.of(labels == number) for number in (1, 2)]
    items = [aam.Item(tmp_path / "cells.tif", shapes, status="proposed")]
    aam.export(items, tmp_path / "out", procrustes=False, contact_sheet=False)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/labels/cells.tif"), labels)
    labels[3, 5, 15] = 0
    tifffile.imwrite(tmp_path / "out/labels/cells.tif", labels)
    with pytest.warns(UserWarning, match="1 that a model proposed"):
        [example] = aam.read_examples(tmp_path, tmp_path / "out/labels", volumes=True)
    assert np.count_nonzero(example.labels.data) == 6 * 7 * 10 - 1
