import json

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import napari_aam as aam
from napari_aam.project.document import Project
from napari_aam.viewer.sample_data import write_volumes


@pytest.fixture
def folder(tmp_path, kidneys, hands):
    """Three kidneys without annotations, open in the dock."""
    folder = write_volumes(kidneys[2:], tmp_path / "kidneys", labelled=0)
    hands.handle.open(folder)
    yield folder
    hands.viewer.dims.ndisplay = 2


def labels_layer(hands):
    return hands.viewer.layers["AAM labels"]


def test_strokes_are_filled_in_saved_and_undone(hands, folder):
    handle = hands.handle
    hands.work.training.automatic = False
    hands.press("Paint")
    labels_layer(hands).brush_size = 12
    for at in (10, 16):
        hands.work.volumes.canvas.go_to((at, 0, 0))
        hands.drag((at, 30, 22), (at, 30, 40))
    assert np.flatnonzero(handle.shapes[0].labels.any(axis=(1, 2))).tolist() == [10, 16]
    assert len(list((folder / "aam-project-labels").iterdir())) == 1

    hands.key("Y")
    assert handle.project[handle.key].status == "edited"
    labels = handle.shapes[0].labels
    np.testing.assert_array_equal(labels[10:17], [labels[10]] * 7)
    np.testing.assert_array_equal(labels_layer(hands).data, labels)
    hands.key("Z", "Control")
    assert not labels_layer(hands).data[13].any()
    hands.key("Z", "Control", "Shift")
    first = handle.key
    hands.key("Y")
    assert not labels_layer(hands).data.any()

    [kept] = (folder / "aam-project-labels").iterdir()
    stamp = kept.stat().st_mtime_ns
    handle.volumes.paint(np.roll(labels, 3))
    handle.project.synchronize()
    assert kept.stat().st_mtime_ns == stamp
    again = Project(folder, volumes=True)[first]
    assert again.status == "accepted"
    np.testing.assert_array_equal(again.shapes[0].labels, labels)


def test_a_proposal_is_brushed_dragged_reviewed_and_exported(
    hands, folder, kidneys, kidney_model, dice, tmp_path
):
    handle, canvas = hands.handle, hands.work.volumes.canvas
    handle.go_to(f"{kidneys[-1].name}.nii.gz")
    handle.model = kidney_model
    assert dice(labels_layer(hands).data, kidneys[-1].labels) > 0.85
    assert labels_layer(hands).data[canvas.cut[1]].any()

    hands.press("Paint")
    corner = (canvas.cut[1], 5, 5)
    hands.click(corner)
    hands.key("Escape")
    before, points = handle.shapes[0].labels, handle.volumes.points
    indices, voxels = hands.work.volumes.canvas.handles
    held = np.where(indices > 4, voxels[:, 2], 0).argmax()
    hands.drag(voxels[held], voxels[held] + (0, 0, 4))
    moves = handle.volumes.points - points
    [pin] = handle.project[handle.key].specimens[0].pins
    np.testing.assert_allclose(moves[pin], (4, 0, 0), atol=0.3)
    assert (np.linalg.norm(moves, axis=1) > 0.5).sum() > 3
    after = labels_layer(hands).data
    assert after[corner] == 1
    assert np.count_nonzero(after) > np.count_nonzero(before)

    handle.accept()
    assert handle.run_all().objects == 1
    hands.dock.show_step("Review")
    hands.settle()
    assert [row[2] for row in hands.dock.steps["Review"].table.rows] == ["proposed", "proposed", "accepted"]
    handle.export(tmp_path / "out", meshes="ply")
    assert len(list((tmp_path / "out/meshes").iterdir())) == 6
    with pytest.warns(UserWarning, match="2 that a model proposed"):
        [example] = aam.read_examples(folder, annotations=tmp_path / "out")
    assert np.count_nonzero(example.labels.data) == np.count_nonzero(after)
    assert handle.study().space.scores.shape == (3, 2)


def test_a_search_and_the_modes_are_drawn_on_the_slice_and_in_3d(hands, folder, kidney_model):
    handle, layers, replay = hands.handle, hands.viewer.layers, hands.work.volumes.searching.replay
    handle.model = kidney_model
    at = hands.work.volumes.canvas.cut[1]
    inside = np.argwhere(labels_layer(hands).data[at] == 2).mean(axis=0)
    hands.press("From click")
    hands.click((at, *inside))
    replay.scrub(len(replay.last.steps) - 1)
    hands.settle()
    found = handle.fit.labels > 0
    starts = np.rint(layers["AAM outline"].data[:, 0]).astype(int)
    assert len(starts) > 20
    assert np.linalg.norm(starts[:, None] - np.argwhere(found), axis=2).min(axis=1).max() < 3
    assert np.count_nonzero(layers["AAM texture"].data) > found.sum() / 2
    assert len(layers["AAM candidates"].data)

    hands.viewer.dims.ndisplay = 3
    hands.press("Modes of variation")
    hands.press("Show")
    mean = layers["AAM surface"].vertices
    hands.dock.steps["Train"].modes.sliders[0].value = 3
    hands.settle()
    assert np.abs(layers["AAM surface"].vertices - mean).max() > 0.5
    assert labels_layer(hands).opacity == 0
    hands.viewer.dims.ndisplay = 2
    hands.dock.show_step("Annotate")
    hands.settle()
    assert labels_layer(hands).opacity > 0


def test_landmarks_are_clicked_measured_and_stay_on_their_voxels(hands, folder):
    handle, voxels = hands.handle, np.array([(8, 20, 20), (12, 20, 50), (20, 44, 30)])
    hands.press("Landmarks")
    for voxel in voxels:
        hands.work.volumes.canvas.go_to(voxel)
        hands.click(voxel)
    np.testing.assert_allclose(handle.shapes[0].landmarks, voxels[:, ::-1] * (1, 1, 1.5), atol=0.2)
    hands.press("Measure between landmarks")
    hands.dock.steps["Measure"].of.value = "1, 2"
    hands.press("Define")
    assert handle.measurements["distance 1-2"] == pytest.approx(np.hypot(30, 6), abs=0.3)
    handle.volumes.set_slice_spacing(10)
    assert handle.measurements["distance 1-2"] == pytest.approx(50, abs=0.3)
    np.testing.assert_allclose(handle.image.to_voxels(handle.shapes[0].landmarks), voxels, atol=0.2)


def test_the_outlines_of_planes_become_a_volume_and_both_are_kept(hands, tmp_path, kidneys):
    handle = hands.handle
    tifffile.imwrite(tmp_path / "stack.tif", kidneys[0].volume.data)
    project = handle.open(tmp_path)
    hands.work.training.automatic = False
    square = aam.Shape(np.array([(10, 10), (10, 30), (30, 30), (30, 10)]) - 0.5, [aam.Path((0, 1, 2, 3))])
    for plane in (4, 8):
        project.accept(("stack.tif", plane), [square])
    hands.dock.steps["Images"].stacks.value = True
    hands.settle()
    hands.press("Objects and outlines")
    hands.press("Take the planes' outlines")
    expected = np.zeros(kidneys[0].volume.size)
    expected[4:9, 10:30, 10:30] = 1
    np.testing.assert_array_equal(labels_layer(hands).data, expected)
    assert handle.open(tmp_path).images.are_volumes
    assert (
        "packed_file" in json.loads((tmp_path / "aam-project-3d.json").read_text())["images"][0]["objects"][0]
    )
    handle.volumes.use(False)
    assert len(handle.project.accepted()) == 2
    assert "AAM labels" not in hands.viewer.layers
    assert not handle.open(tmp_path).images.are_volumes


def test_an_open_layer_takes_its_own_labels_as_separate_objects(hands, kidneys):
    handle, viewer, labels = hands.handle, hands.viewer, np.zeros(kidneys[0].volume.size, int)
    labels[4:9, 5:15, 5:15], labels[10:20, 30:40, 30:40] = 3, 7
    image = viewer.add_image(kidneys[0].volume.data, scale=(2, 0.5, 0.5), units="um")
    own = viewer.add_labels(labels, scale=image.scale, units="um")
    handle.open(image, volumes=True)
    handle.import_layers(own)
    hands.press("Objects and outlines")
    hands.press("Each label is an object of its own")
    assert [np.count_nonzero(shape.labels) for shape in handle.shapes] == [500, 1000]
    assert (handle.measurements["volume"], handle.measurements["unit"]) == (pytest.approx(250), "µm")
    labels_layer(hands).paint((25, 50, 50), 9)
    hands.settle()
    assert len(handle.shapes) == 3
    assert labels_layer(hands).data[25, 50, 50] == 3


def test_a_box_finds_it_and_tracking_follows_it_in_time(hands, kidneys, kidney_model, dice):
    handle, kidney = hands.handle, kidneys[-1]
    frames = np.stack([kidney.volume.data, np.roll(kidney.volume.data, 2, axis=2)])
    handle.open(hands.viewer.add_image(frames, scale=(1, 1.5, 1, 1), units="mm"), volumes=True)
    handle.model = kidney_model
    searching, at = hands.work.volumes.searching, hands.work.volumes.canvas.cut[1]
    searching.replay.show_overlay("uncertainty", True)
    hands.press("Track in time")
    hands.press("In box")
    hands.drag((at, 18, 18), (at, 46, 46))
    assert len(hands.viewer.layers["AAM outline"].data) > 200
    later = handle.project.keys[1]
    assert dice(handle.project[later].shapes[0].labels, np.roll(kidney.labels, 2, axis=2)) > 0.85
    assert handle.project.undo() == [later]
    assert handle.project[later].status == "empty"


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_point_is_dragged_across_the_3d_view(hands, folder, order):
    handle, camera, voxel = hands.handle, hands.viewer.scene.camera, np.array([12, 20, 40])
    handle.volumes.place(before := handle.image.to_world([voxel, (3, 60, 5), (30, 60, 60)]))
    hands.viewer.dims.order, hands.viewer.dims.ndisplay = order, 3
    camera.angles, camera.center = (20, 30, 10), tuple((voxel * (1.5, 1, 1))[list(order)])
    hands.settle()
    middle, left = hands.canvas.rect().center(), Qt.MouseButton.LeftButton
    QTest.mousePress(hands.canvas, left, pos=middle)
    QTest.qWait(20)
    QTest.mouseMove(hands.canvas, middle + QPoint(20, 0))
    QTest.mouseRelease(hands.canvas, left, pos=middle + QPoint(40, 0))
    hands.settle()
    moves, expected = np.linalg.norm(handle.shapes[0].landmarks - before, axis=1), 40 / camera.zoom
    hands.viewer.dims.order = (0, 1, 2)
    np.testing.assert_allclose(moves, (expected, 0, 0), atol=0.1)


def test_in_the_3d_view_a_candidate_is_clicked_and_the_surface_dragged(hands, folder, kidney_model):
    handle, volumes = hands.handle, hands.work.volumes
    handle.model = kidney_model
    hands.press("Search")
    hands.viewer.dims.ndisplay, hands.viewer.scene.camera.angles = 3, (20, 30, 10)
    hands.settle()
    starts = []
    volumes.searching.search = starts.append
    points, dots = volumes.canvas.candidates[0]
    hands.click(dots[-3])
    assert [start is points for start in starts] == [True]

    before, (_, voxels), count = (
        handle.volumes.points,
        volumes.canvas.handles,
        len(kidney_model.landmark_names),
    )
    held = voxels[count + np.linalg.norm(voxels[count:, None] - voxels[:count], axis=2).min(axis=1).argmax()]
    up = 4 * np.array(hands.viewer.scene.camera.up_direction) / (1.5, 1, 1)
    with hands.holding(held, held + up):
        pass
    [pin] = handle.project[handle.key].specimens[0].pins
    assert pin >= count
    np.testing.assert_allclose(handle.volumes.points[pin] - before[pin], (up * (1.5, 1, 1))[::-1], atol=0.3)
