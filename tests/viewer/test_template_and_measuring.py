"""Changing the template and defining measurements, with real clicks."""

import csv

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_aam as aam
from napari_aam.project.entry import Key


def type_in(hands, box, text):
    box.native.selectAll()
    QTest.keyClicks(box.native, text)
    QTest.keyClick(box.native, Qt.Key.Key_Return)
    hands.settle()


def test_a_landmark_is_added_proposed_on_the_rest_and_undone(hands, sample_folder, examples):
    dock, fold = hands.handle, hands.dock.steps["Annotate"].parts
    project = dock.open(sample_folder("ring", 3, annotated=2))
    centres = [ring.shape.points[24:].mean(axis=0) for ring in examples("ring")]
    before = project["ring02.png"].shapes[0].points
    dock.go_to("ring01.png")
    hands.press("Template")
    hands.press("Add landmark")
    hands.click(centres[0])
    type_in(hands, fold.name, "centre")
    assert dock.model.template.labels == project.template.labels
    assert fold.parts.rows[0][1:] == ("centre", "49", "")

    hands.key("Y")
    assert (dock.key, fold.parts.rows[0][3]) == (Key("ring02.png"), "proposed")
    assert not dock.shapes[0].present[48]
    hands.key("Y")
    after = project["ring02.png"].shapes[0].points
    np.testing.assert_array_equal(after[:48], before)
    assert np.linalg.norm(after[48] - centres[1]) < 3
    assert dock.shapes[0].present.all()

    while project.template.point_count > 48:
        hands.key("Z", "Control")
    np.testing.assert_array_equal(project["ring02.png"].shapes[0].points, before)
    assert dock.model.template.point_count == 48


def test_redrawing_one_path_of_a_proposal_keeps_the_other(hands, sample_folder):
    dock = hands.handle
    dock.open(sample_folder("ring", 3, annotated=2))
    [before] = dock.shapes
    cavity = before.points[24:]
    smaller = cavity.mean(axis=0) + 0.8 * (cavity - cavity.mean(axis=0))
    hands.press("Outline")
    hands.draw(np.roll(smaller, 7, axis=0)[::-2])
    [after] = dock.shapes
    np.testing.assert_array_equal(after.points[:24], before.points[:24])
    assert np.linalg.norm(after.points[24:] - smaller, axis=1).max() < 2.5


def test_measurements_are_clicked_shown_live_plotted_and_saved(hands, viewer, sample_folder, tmp_path):
    dock, step = hands.handle, hands.dock.steps["Measure"]
    panel, project = step.measurements, dock.open(sample_folder("ring", 3, annotated=3))
    [shape] = dock.shapes
    for kind, clicks in (("Distance", (0, 12)), ("Mean thickness", (3, 30))):
        panel.kind.value = kind
        hands.press("Define")
        for index in clicks:
            hands.click(shape.points[index])
    type_in(hands, panel.name, "thick")
    panel.kind.value = "Ratio"
    hands.press("Define")
    hands.pick(panel.values, 1)
    hands.pick(panel.values, 0)
    across, thick, ratio = dock.measurements.values()
    assert (across, ratio) == pytest.approx(
        (np.linalg.norm(shape.points[0] - shape.points[12]), thick / across)
    )

    live = []
    hands.drag(
        shape.points[0], shape.points[0] - (15, 0), lambda: live.append(dock.measurements["distance 1-13"])
    )
    assert across < live[0] < live[-1]
    assert viewer.layers["AAM values"].text.values[0] == panel.values.rows[0][2] == f"{live[-1]:.4g} px"

    hands.press("Over time and slices")
    assert "type the step" in step.series.summary.text()
    type_in(hands, step.series.steps["frame_interval"], "0,5")
    areas = [one.polygon(one.paths[1]).area for key in project.keys for one in project[key].shapes]
    assert f"area change {100 * (1 - min(areas) / max(areas)):.1f}%" in step.series.summary.text()

    dock.export(tmp_path / "out")
    row = next(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert float(row["thick"]) == pytest.approx(dock.measurements["thick"])
    assert (tmp_path / "out" / "series.csv").exists()
    dock.model.save(tmp_path / "ring.aam")
    assert aam.load_model(tmp_path / "ring.aam").template == project.template
