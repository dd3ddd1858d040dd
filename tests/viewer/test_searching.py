"""Searching, through the dock's own widgets."""

import shutil
import time

import numpy as np
from PIL import Image

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.engine.search.fit import Step
from napari_aam.project.entry import Key
from napari_aam.viewer.launch import start_demo


def is_empty(layer):
    return not layer.data.any()


def test_cardiac_opens_read_only_trains_and_is_searched_in_view(hands, viewer, shared, tmp_path):
    folder, dock, seen = shutil.copytree(shared / "data" / "cardiac", tmp_path / "cardiac"), hands.handle, []
    folder.chmod(0o555)
    files = sorted(folder.iterdir())
    assert dock.open(folder).counts()["accepted"] == 14
    hands.press("Train")
    hands.work.overlays.timer.timeout.connect(lambda: seen.append(viewer.layers["AAM search"].data.tobytes()))
    hands.press("Search")
    assert len(set(seen)) > 3
    assert not any(is_empty(viewer.layers[f"AAM {role}"]) for role in ("search", "texture", "candidates"))
    assert point_to_curve(dock.fit.shape, dock.shapes[0]) < 1.5
    assert sorted(folder.iterdir()) == files


def test_the_demo_searches_an_unseen_sample_and_its_overlays_can_be_scrubbed_and_switched(
    hands, viewer, examples, sample_folder
):
    hands.handle.open(sample_folder("bone", 1))  # the demo also starts from a dock that is in use
    start_demo(hands.dock)
    hands.settle()
    dock, replay, layers = hands.handle, hands.work.replay, viewer.layers
    assert (dock.key, dock.model.example_count) == (Key("bone09.png"), 8)
    assert point_to_curve(dock.fit.shape, examples("bone")[8].shape) < 2
    assert len(np.unique(layers["AAM candidates"].edge_color, axis=0)) > 1
    centre = np.argwhere(layers["AAM texture"].data[..., 3]).mean(axis=0)
    inside = np.argwhere(dock.fit.shape.mask(dock.image.shape)).mean(axis=0)
    np.testing.assert_allclose(layers["AAM texture"].data_to_world(centre), inside, atol=1.5)

    for name in ("Overlays", "Residual", "Uncertainty", "Texture"):
        hands.press(name)
    assert [is_empty(layers[f"AAM {role}"]) for role in ("residual", "uncertainty", "texture")] == [0, 0, 1]
    hands.dock.steps["Search"].replay.steps.value = 0
    hands.settle()
    np.testing.assert_allclose(layers["AAM search"].data[0, 0], replay.last.steps[0].shape.points[0], 1e-5)


def test_searches_from_a_click_a_box_a_shape_and_a_candidate(hands, sample_folder, examples):
    dock, truth, folder = hands.handle, examples("ring")[4], sample_folder("ring", 4)
    Image.fromarray(np.hstack([truth.image, truth.image])).save(folder / "twins.png")
    dock.open(folder)
    width, centre = truth.image.shape[1], truth.shape.points.mean(axis=0)
    left, right = truth.shape, truth.shape.with_points(truth.shape.points + np.array([0, width]))

    hands.press("From click")
    hands.click(right.points[0])
    assert point_to_curve(dock.shapes[0], right) < 3
    hands.press("In box")
    hands.drag(centre - 50, centre + 50)
    assert point_to_curve(dock.shapes[0], left) < 3
    hands.press("From shape")
    assert point_to_curve(dock.shapes[0], left) < 3

    hands.press("Search")
    [found], replay = dock.shapes, hands.work.replay
    other = left if found.points[0, 1] > width else right
    rival = min(replay.visible_candidates, key=lambda one: point_to_curve(one.shape, other))
    hands.click(rival.shape.points[0])
    assert point_to_curve(dock.shapes[0], other) < 3

    hands.press("All objects")
    hands.press("Search")
    assert sorted(shape.points[0, 1] > width for shape in dock.shapes) == [False, True]

    hands.press("Objects and anchors")
    hands.press("Delete object")
    [kept] = dock.shapes
    gone = left if kept.points[0, 1] > width else right
    hands.press("From click")
    hands.click(gone.points[0])
    np.testing.assert_array_equal(dock.shapes[0].points, kept.points, "a search left the user's edit alone")
    hands.press("Use this result")
    assert point_to_curve(dock.shapes[0], gone) < 3
    hands.press("Add to image")
    hands.press("From click")
    hands.click(kept.points[0])
    dock.accept()
    assert dock.model.example_count == 6


def test_a_slow_search_is_seen_while_it_runs_and_leaves_nothing_when_cancelled(
    hands, viewer, sample_folder, monkeypatch
):
    dock = hands.handle
    dock.open(sample_folder("bone", 3, annotated=2))
    [proposed] = dock.shapes
    start = proposed.with_points(proposed.points + 9)

    def endless(model, *_, watch, **__):
        while True:
            watch(Step("Thinking", start))
            time.sleep(0.01)

    monkeypatch.setattr(aam.Model, "search", endless)
    hands.press("Search", settle=False)
    hands.wait_until(lambda: len(viewer.layers["AAM search"].data))
    np.testing.assert_allclose(viewer.layers["AAM search"].data[0, 0], start.points[0], 1e-5)
    hands.press("Cancel")
    assert is_empty(viewer.layers["AAM search"])
    np.testing.assert_array_equal(viewer.layers["AAM points"].data, proposed.points)
