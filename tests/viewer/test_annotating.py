"""Annotating with real clicks, drags and keys."""

import csv

import numpy as np

from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.project.document import Project
from napari_aam.project.entry import Key


def rings_of(shape, every):
    """The outline's and then the hole's corners, as a user might click them."""
    return [shape.along(path)[::every] for path in sorted(shape.paths, key=lambda path: path.hole)]


def state_of(project):
    return {
        key: (project.status(key), [s.points.tolist() for s in project[key].shapes]) for key in project.keys
    }


def test_from_an_empty_folder_to_results_that_are_there_after_reopening(
    hands, new_hands, viewer, sample_folder, examples, answer, tmp_path
):
    folder, truth, dock = sample_folder("ring", 5, annotated=0), examples("ring"), hands.handle
    answer(folder)
    hands.press("Open folder…")
    assert "draw an outline" in hands.dock.advice.text()

    outline, hole = rings_of(truth[0].shape, 3)
    hands.press("Outline")
    hands.draw(outline)
    hands.press("Hole")
    hands.draw(hole)
    [drawn] = dock.shapes
    assert [(path.outer, path.hole) for path in drawn.paths] == [(True, False), (False, True)]
    np.testing.assert_allclose(drawn.points, np.vstack([outline, hole]), atol=hands.work.canvas.screen_pixel)

    hands.key("Y")
    [first] = dock.project["ring01.png"].shapes
    assert all(np.linalg.norm(first.points - click, axis=1).min() < 1e-3 for click in drawn.points)
    assert not first.mask((256, 256))[tuple(hole.mean(axis=0).astype(int))]
    assert (dock.key, dock.project.status(dock.key)) == (Key("ring02.png"), "proposed")

    [proposed], centre, live = dock.shapes, viewer.scene.camera.center, []
    target = proposed.points[5] + (6, 5)
    hands.drag(proposed.points[5], target, lambda: live.append(viewer.layers["AAM points"].data[6].copy()))
    [dragged] = dock.shapes
    np.testing.assert_allclose(dragged.points[5], target, atol=hands.work.canvas.screen_pixel)
    assert np.linalg.norm(np.diff(live, axis=0), axis=1).min() > 0.05, "the neighbours follow during the drag"
    assert dock.project[dock.key].specimens[0].pins == (5,)
    assert viewer.scene.camera.center == centre

    hands.key("Z", "Control")
    assert dock.project.status(dock.key) == "proposed"
    np.testing.assert_array_equal(viewer.layers["AAM points"].data, proposed.points)

    hands.press("Accept (Y)")
    assert dock.model.example_count == 2
    hands.press("Run all")
    before = state_of(dock.project)
    assert [status for status, _ in before.values()] == ["accepted"] * 2 + ["proposed"] * 3
    assert before[Key("ring02.png")][1] == [proposed.points.tolist()]

    table = hands.dock.steps["Review"].table
    confidences = [row[3] for row in table.rows[:3]]
    assert confidences == sorted(confidences)
    hands.pick(table, 0)
    assert dock.key == table.rows[0][0]

    answer(tmp_path / "out")
    hands.press("Export…")
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert [row["status"] for row in rows] == [status for status, _ in before.values()]

    viewer.window.remove_dock_widget(hands.dock)
    assert state_of(Project(folder)) == before
    again = new_hands(viewer)
    assert again.dock is not hands.dock
    assert state_of(again.handle.open(folder)) == before
    assert len([layer for layer in viewer.layers if layer.name.startswith("AAM points")]) == 1


def test_a_redrawn_outline_may_start_anywhere_and_run_backwards_and_obeys_its_anchor(
    hands, sample_folder, examples
):
    dock, truth = hands.handle, examples("bone")[4].shape
    dock.open(sample_folder("bone"))
    clicks = np.roll(truth.points[::-3], 4, axis=0)
    hands.press("Outline")
    hands.draw(clicks, finish=False)
    hands.key("N")  # leaving in the middle keeps what was clicked
    hands.key("B")
    assert len(dock.shapes[0].points) == len(clicks)

    point = int(np.linalg.norm(truth.points - clicks[0], axis=1).argmin()) + 1
    hands.press("Objects and anchors")
    hands.work.outlining.anchor_point = point
    hands.press("Anchor template point:")
    hands.click(clicks[0])
    anchored = dock.shapes[0].points[0]
    hands.key("Y")
    [shape] = dock.project["bone05.png"].shapes
    np.testing.assert_array_equal(shape.points[point], anchored)
    assert point_to_curve(shape, truth) < 2
    assert np.median(np.linalg.norm(shape.points - truth.points, axis=1)) < 6


def test_landmarks_are_placed_in_guided_order_and_may_be_missing(hands, sample_folder, examples):
    dock, truth = hands.handle, [example.shape.points[::8] for example in examples("bone")]
    dock.open(sample_folder("bone", 3, annotated=0))
    hands.press("Landmarks")
    hands.draw(truth[0], finish=False)
    hands.key("Y")
    hands.press("Landmarks")
    hands.click(truth[1][0])
    assert "landmark 2 of 5" in hands.dock.advice.text()
    hands.key("M")
    hands.draw(truth[1][2:], finish=False)
    assert hands.work.editing.tool == "adjust"
    placed = dock.shapes[0].points
    hands.key("Y")
    np.testing.assert_array_equal(dock.project["bone02.png"].shapes[0].points, placed)
    expected = np.where(np.arange(5)[:, None] == 1, np.nan, truth[1])
    np.testing.assert_allclose(placed, expected, atol=hands.work.canvas.screen_pixel)
    assert dock.model.example_count == 2


def test_accepted_work_outlives_searches_deleted_layers_and_napari_tools(hands, viewer, sample_folder):
    dock = hands.handle
    dock.open(sample_folder("bone"))
    dock.go_to("bone01.png")
    [before] = dock.shapes
    hands.press("Search")
    hands.press("Run all")
    viewer.layers.clear()
    dock.go_to("bone01.png")
    np.testing.assert_array_equal(viewer.layers["AAM points"].data, before.points)

    hands.drag(before.points[9], before.points[9] + 8)
    moved = np.flatnonzero((dock.shapes[0].points != before.points).any(axis=1))
    assert (moved.tolist(), dock.project.status(dock.key)) == ([9], "accepted")

    points = viewer.layers["AAM points"]
    points.mode = "select"
    hands.drag(before.points[30], before.points[30] + 8)
    np.testing.assert_allclose(dock.shapes[0].points[30], before.points[30] + 8, atol=1.5)
    hands.click(before.points[20])
    hands.key("Delete")
    assert np.flatnonzero(~dock.shapes[0].present).tolist() == [20]

    hands.key("N")
    for _ in range(3):
        hands.key("Z", "Control")
    assert dock.key == Key("bone01.png")
    np.testing.assert_array_equal(dock.shapes[0].points, before.points)


def test_paths_are_named_described_previewed_and_edited_with_napari_tools(hands, viewer, sample_folder):
    dock, step = hands.handle, hands.dock.steps["Annotate"]
    dock.open(sample_folder("ring", 2, annotated=0))
    hands.press("Outline")
    hands.draw([(40, 40), (40, 200), (200, 200), (200, 40)])
    hands.press("Outline")
    hands.draw([(90, 90), (90, 150), (150, 120)])
    hands.press("Template")
    hands.pick(step.parts.parts, 1)
    step.parts.name.value = "<b>lumen"
    step.parts.name.native.editingFinished.emit()
    hands.press("Mesh")
    hands.press("Numbers")
    solid = len(viewer.layers["AAM mesh"].data)
    assert list(viewer.layers["AAM numbers"].text.values) == list("1234567")
    step.parts.flags["hole"].value = True
    dock.project.train_settings = dock.project.train_settings.updated(region="neighborhood")
    hands.settle()
    assert len(viewer.layers["AAM mesh"].data) > solid

    drawing = viewer.layers["AAM drawing"]
    viewer.layers.selection.active, drawing.mode, drawing.selected_data = drawing, "vertex_insert", {0}
    hands.click((30, 120))
    outline, inner = dock.shapes[0].paths
    assert (len(outline), inner.name, inner.outer, inner.hole) == (5, "<b>lumen", False, True)


def test_a_check_names_the_image_and_opens_it_at_the_point(hands, sample_folder):
    dock = hands.handle
    project = dock.open(sample_folder("bone", 6, annotated=6))
    [shape] = project["bone03.png"].shapes
    order = np.arange(len(shape.points))
    order[[4, 30]] = 30, 4
    project.accept("bone03.png", [shape.with_points(shape.points[order])])
    hands.dock.show_step("Annotate")
    hands.settle()
    checks = hands.dock.steps["Annotate"].checks
    assert "bone03.png" in checks.rows[0][1]
    assert hands.dock.status.message.text().startswith(checks.rows[0][1])
    hands.pick(checks, 0)
    assert dock.key == Key("bone03.png")
    assert hands.work.editing.point in (4, 30)
