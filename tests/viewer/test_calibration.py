import csv

import dask.array
import numpy as np
import pytest
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_aam as aam
from napari_aam.project.document import Project
from napari_aam.project.entry import Key

SQUARE = aam.Shape(np.array([(0, 0), (0, 10), (10, 10), (10, 0)]) + 9.5, [aam.Path(range(4))])


def noise(*shape):
    return np.random.default_rng(0).integers(0, 200, shape, np.uint8)


def exported(hands, folder):
    hands.handle.export(folder)
    return list(csv.DictReader((folder / "results.csv").read_text("utf-8-sig").splitlines()))


def test_a_scale_bar_calibrates_one_image_and_a_typed_size_all(hands, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(folder / name, noise(100, 140))
    project = hands.handle.open(folder)
    for name in ("a.tif", "b.tif"):
        project.edit(name, [SQUARE])
    hands.press("Pixel size")
    fold = hands.dock.steps["Images"].pixel_size
    fold.number.value, fold.unit.value = "0,5", "µm"
    hands.press("Set")
    hands.press("Draw along a scale bar")
    hands.drag((80, 20), (80, 120))
    hands.press("For all images")
    fold.number.value, fold.unit.value = "10", "mm"
    hands.press("Set")
    hands.wait_until(lambda: fold.table.rows and fold.table.rows[0][3] == "scale bar")
    assert fold.table.rows[1][1:] == ("b.tif", "0.5 µm", "typed")
    rows = exported(hands, tmp_path / "out")
    assert [(float(row["area"]), row["unit"]) for row in rows] == [(pytest.approx(1, 0.02), "mm"), (25, "µm")]
    hands.handle.undo()
    assert hands.work.session.plane.info.spacing == aam.pixel_sizes(folder)["a.tif"].spacing == (0.5, 0.5)


def test_channels_are_layers_of_their_own(hands, tmp_path):
    (folder := tmp_path / "cells").mkdir()
    pixels = noise(5, 40, 50)
    tifffile.imwrite(folder / "a.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(folder / "b.tif", pixels[0])
    hands.handle.open(folder)
    shown = [layer for layer in hands.viewer.layers if layer.name.endswith("a.tif")]
    assert [layer.name for layer in shown] == [f"channel {n} of a.tif" for n in range(1, 6)]
    np.testing.assert_array_equal([layer.data for layer in shown], pixels)
    hands.press("Channels")
    hands.press("Search channel 2")
    hands.press("Search channel 5")
    assert Project(folder).train_settings.channels == (1, 4)
    hands.dock.show_step("Train")
    hands.settle()
    typed = hands.dock.steps["Train"].settings.fields["channels"].native
    assert typed.text() == "2, 5"
    QTest.keyClicks(typed, " 1")
    QTest.keyClick(typed, Qt.Key.Key_Return)
    assert hands.handle.project.train_settings.channels == (0, 1, 4)
    hands.handle.go_to("b.tif")
    assert [layer.name for layer in hands.viewer.layers if ".tif" in layer.name] == ["b.tif"]


def test_a_layer_is_read_as_it_is_now(hands, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 2, 40, 50), imagej=True, metadata={"axes": "TCYX"})
    [layer] = hands.viewer.open(tmp_path / "a.tif", plugin="napari")
    project = hands.handle.open(layer)
    hands.viewer.dims.set_point((0, 1), (3, 1))
    hands.settle()
    assert (hands.handle.key, len(project.keys)) == (Key("a", 3), 6)
    project.edit(("a", 3), [SQUARE])
    layer.scale, layer.units = (1, 1, 500, 0.25), ("s", "px", "nm", "um")
    layer.data = np.ones_like(layer.data) * np.array([[[3]], [[7]]], np.uint8)
    [row] = exported(hands, tmp_path / "out")
    expected = {"plane": "3", "time_point": "3", "area": "12.5", "unit": "µm", "mean_channel_2": "7"}
    assert {name: row[name] for name in expected} == expected
    labels = aam.open_image(tmp_path / "out/labels/a.tif")
    assert (labels.planes, labels.spacing, labels.read(3).sum()) == (6, (0.5, 0.25), 100)


def test_layers_as_the_channels_of_one_image(hands, tmp_path):
    layers = hands.viewer.add_image(noise(40, 50) // 100 + np.array([[[0]], [[10]]]), channel_axis=0)
    hands.handle.open(layers, as_channels=True).edit(layers[0].name, [SQUARE])
    [row] = exported(hands, tmp_path / "out")
    assert float(row["mean_channel_2"]) == pytest.approx(float(row["mean_channel_1"]) + 10)
    assert all(layer.visible for layer in layers)


def test_a_whole_slide_is_read_by_level_and_region(hands, tmp_path):
    levels = [
        dask.array.full((100_000 // 4**n, 80_000 // 4**n), 5 + n, dtype=np.uint8, chunks=2048)
        for n in range(5)
    ]
    project = hands.handle.open(hands.viewer.add_image(levels, name="slide", scale=(2, 2)))
    project.edit("slide", [SQUARE.with_points(SQUARE.points + 60_000)])
    [row] = exported(hands, tmp_path / "out")
    assert (row["mean_intensity"], row["area"]) == ("5", "400")
    assert [type(layer).__name__ for layer in hands.handle.to_layers()] == ["Shapes"]
