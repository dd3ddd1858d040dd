"""Annotations in, results out: the dock's imports, its run over all images, and its exports."""

import csv

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import Qt

import napari_aam as aam
from napari_aam.project.entry import Key


def test_the_doubtful_come_first_a_damaged_image_is_named_and_the_rest_are_exported(
    hands, sample_folder, answer, tmp_path
):
    folder, dock, step = sample_folder("bone", 5, annotated=2), hands.handle, hands.dock.steps["Review"]
    (folder / "bone04.png").write_bytes(b"no picture")
    Image.fromarray(np.zeros((90, 70, 3), np.uint8)).save(folder / "bone06.png")
    dock.open(folder)
    hands.key("N")
    assert "bone04.png" in hands.dock.status.message.text()
    with pytest.raises(aam.AamError, match=r"No image"):
        dock.accept()
    hands.press("Suggest image")
    assert dock.key == Key("bone06.png")

    hands.press("Run all")
    assert [row[2] for row in step.table.rows] == ["error", "review"] + ["proposed"] * 2 + ["accepted"] * 2
    assert step.summary.text() == "1 to review, 1 failed, 1 without a result."
    step.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    assert [row[0].image for row in step.table.rows] == [f"bone0{number}.png" for number in range(6, 0, -1)]
    hands.pick(step.table, 1)
    [shape] = dock.shapes
    labels, outlines = dock.to_layers()
    np.testing.assert_array_equal(labels.data > 0, shape.mask(dock.image.shape))
    np.testing.assert_allclose(outlines.data[0], shape.points, atol=1e-4)
    hands.key("N")
    assert not labels.visible

    answer(tmp_path / "out")
    step.format.value = "geojson"
    hands.press("Export…")
    [written] = aam.read_shapes(tmp_path / "out" / "bone05.geojson")
    np.testing.assert_allclose(written.points, shape.points, atol=1e-3)
    rows = csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["accepted"] * 2 + ["proposed"] * 3


def test_masks_and_annotation_files_are_imported(hands, sample_folder, examples, answer, tmp_path):
    dock, truth = hands.handle, examples("ring")
    folder = sample_folder("ring", 4, annotated=0)
    (tmp_path / "masks").mkdir()
    for one in truth[:2]:
        Image.fromarray(one.shape.mask(one.image.shape).astype(np.uint8)).save(
            tmp_path / "masks" / f"{one.name}.png"
        )
    aam.write_shapes(tmp_path / "ring04.geojson", truth[3].shape, folder / "ring04.png")
    dock.open(folder)
    hands.press("Annotation files")
    answer(tmp_path / "masks")
    hands.press("Import masks…")
    answer(tmp_path / "ring04.geojson")
    hands.press("Import file…")
    assert [key.image for key in dock.project.accepted()] == ["ring01.png", "ring02.png", "ring04.png"]
    assert dock.model.example_count == 3
    assert dock.project["ring04.png"].shapes[0].surface().area == pytest.approx(
        truth[3].shape.surface().area, 0.05
    )


def test_results_written_beside_the_images_open_as_proposals(hands, sample_folder, examples):
    folder, dock = sample_folder("bone", 3, annotated=0), hands.handle
    aam.segment(aam.train(examples("bone")[3:5]), folder, folder)
    dock.open(folder)
    assert [dock.project.status(key) for key in dock.project.keys] == ["proposed"] * 3
    assert dock.model is None
    dock.accept()
    assert dock.model.example_count == 1


def test_run_all_returns_its_results_and_is_undone_as_a_whole(hands, sample_folder, monkeypatch):
    monkeypatch.setattr("napari_aam.viewer.controllers.reviewing.SAVE_SECONDS", 0)
    dock = hands.handle
    project = dock.open(sample_folder("ring", 5, annotated=2))
    assert [example.name for example in dock.examples] == ["ring01.png", "ring02.png"]
    results = dock.run_all().results
    assert [result.source for result in results] == ["ring04.png", "ring05.png"]
    np.testing.assert_allclose(results[1].fits[0].shape.points, project["ring05.png"].shapes[0].points, 1e-4)
    assert dock.run_all().results == []
    hands.key("Z", "Control")
    assert (dock.key, project.counts()["empty"]) == (Key("ring03.png"), 2)
    dock.redo()
    assert project.counts()["empty"] == 0
