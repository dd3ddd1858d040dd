"""Several objects on one image: outlining, selecting, numbering and exporting them."""

import csv

import numpy as np
import pytest
from PIL import Image
from skimage.draw import polygon

from napari_aam.project.entry import Key

CENTRES = [(60, 60), (70, 180), (180, 110)]


def cell(centre, size=1.0, corners=8):
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return centre + size * np.column_stack([20 * np.sin(turns), 28 * np.cos(turns)])


@pytest.fixture
def cells(tmp_path):
    (folder := tmp_path / "cells").mkdir()
    for number in range(3):
        pixels = np.random.default_rng(number).normal(40, 4, (240, 240))
        for centre in CENTRES:
            pixels[polygon(*cell(np.add(centre, 4 * number), corners=60).T)] += 150
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    return folder


def outline(hands, corners):
    hands.press("Outline")
    hands.draw(corners)


def test_cells_are_objects_of_their_own_with_a_number_and_a_row_each(hands, viewer, cells, tmp_path):
    dock, layers = hands.handle, viewer.layers
    project = dock.open(cells)
    outline(hands, cell(CENTRES[0]))
    outline(hands, cell(CENTRES[1]))
    assert [len(shape.paths) for shape in dock.shapes] == [1, 1]
    for paths in ([2], [1, 1]):
        hands.press("These outlines are one object")
        assert [len(shape.paths) for shape in dock.shapes] == paths
    hands.key("Y")
    assert (len(dock.model.mean_shape.paths), dock.model.example_count) == (1, 2)

    assert (dock.key, len(dock.shapes)) == (Key("1.png"), 3)
    assert list(layers["AAM numbers"].text.values) == ["#1", "#2", "#3"]
    np.testing.assert_array_equal(layers["AAM points"].data, dock.shapes[0].points)
    assert layers["AAM others"].edge_width < layers["AAM outline"].edge_width
    hands.click(dock.shapes[2].points.mean(axis=0))
    np.testing.assert_array_equal(layers["AAM points"].data, dock.shapes[2].points)
    assert len(np.unique(layers["AAM shadow"].edge_color, axis=0)) == 1
    hands.click(dock.shapes[2].points[3])
    assert len(np.unique(layers["AAM shadow"].edge_color, axis=0)) == 2, "the selected path is highlighted"

    hands.press("Run all")
    table = hands.dock.steps["Review"].table
    assert [row[1] for row in table.rows if row[2] == "incomplete"] == ["0.png #1", "0.png #2"]
    hands.pick(table, [row[1] for row in table.rows].index("2.png #2"))
    assert (len(table.rows), dock.key) == (8, Key("2.png"))
    np.testing.assert_array_equal(layers["AAM points"].data, dock.shapes[1].points)

    dock.export(tmp_path / "out")
    assert "0.png has 2 objects, but the model finds 1 more" in hands.dock.status.message.text()
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert [row["not_outlined"] for row in rows[:3]] == ["1", "1", ""]
    [second] = [row for row in rows if (row["image"], row["object"]) == ("2.png", "2")]
    assert float(second["area"]) == pytest.approx(dock.shapes[1].surface().area, 1e-3)

    dock.go_to("0.png")
    hands.press("Add to image")
    hands.press("Search")
    assert len(project["0.png"].shapes) == 3
    dock.export(tmp_path / "out")
    assert "Partly" not in hands.dock.status.message.text()
