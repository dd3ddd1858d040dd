"""The Train and Search widgets, on plain layers."""

import numpy as np
import pytest
import shapely
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QPushButton

import napari_aam as aam
from napari_aam.viewer.layers.layer_data import to_layer_data


@pytest.fixture
def widget(viewer, monkeypatch):
    monkeypatch.setattr("napari_aam.viewer.controllers.replay.SHOW_MS", 0)
    monkeypatch.setattr("napari_aam.viewer.controllers.replay.FRAME_MS", 10)
    return lambda name: viewer.window.add_plugin_dock_widget("napari-aam", name)[1]


def gap(points, truth):
    return shapely.distance(shapely.points(points), shapely.multilinestrings(truth.segments())).mean()


def press(widget, text):
    [button] = [one for one in widget.native.findChildren(QPushButton) if one.text() == text]
    QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(5, 5))
    widget.session.jobs.wait(lambda: hasattr(widget, "replay") and widget.searching.replay.is_playing)


@pytest.mark.parametrize("kind", ["shapes", "points", "labels"])
def test_a_model_trained_on_layers_finds_the_other_planes(viewer, widget, examples, kind):
    rings, place = examples("ring")[:4], {"scale": (1, 0.5, 0.5), "translate": (0, 30, -10)}
    train, search = widget("Train"), widget("Search")
    image = viewer.add_image(np.stack([ring.image for ring in rings]), name="rings", **place)
    press(search, "Search")
    assert "no model yet" in search.status.message.text()
    press(train, "Train")
    assert "Choose a Shapes, Points or Labels layer" in train.status.message.text()

    shapes, planes = [ring.shape for ring in rings[:2]], [(0,), (1,)]
    if kind == "labels":
        masks = [ring.shape.mask(ring.image.shape) * (number < 2) for number, ring in enumerate(rings)]
        viewer.add_labels(np.array(masks, np.uint8), **place)
    else:
        shapes = shapes if kind == "shapes" else [aam.Shape(shape.points[::2]) for shape in shapes]
        [(data, attributes, _)] = to_layer_data(shapes, "mine", planes)
        getattr(viewer, f"add_{kind}")(data, **attributes | place)
    press(train, "Train")
    assert "from 2 examples, with edge features. Expect an error" in train.summary.text(), (
        train.status.message.text()
    )

    viewer.dims.set_point(0, 2)
    search.all_planes.value, seen = kind == "shapes", set()
    search.searching.overlays.timer.timeout.connect(
        lambda: seen.update(one.data.tobytes() for one in viewer.layers if one.name == "AAM live search")
    )
    press(search, "Search")
    assert len(seen - {b""}) > 1, "the search is seen as it goes"
    assert viewer.layers["AAM live texture"].data.any()
    labels = viewer.layers["rings result labels"]
    assert labels.data.any(axis=(1, 2)).tolist() == [kind == "shapes" or plane == 2 for plane in range(4)]
    assert labels.data_to_world((2, 8, 6)) == image.data_to_world((2, 8, 6))
    *_, result = (layer for layer in viewer.layers if layer.name.startswith("rings result"))
    points = np.vstack(result.data)
    assert gap(points[points[:, 0] == 2, 1:], rings[2].shape) < 3
    assert bool(train.masks.value) == (kind == "labels"), "a result is not picked to train on"
    viewer.dims.set_point(0, 3)
    search.session.jobs.wait()
    assert not viewer.layers["AAM live texture"].data.any()

    box = {"shapes": train.shapes, "points": train.points, "labels": train.masks}[kind]
    box.value = (labels if kind == "labels" else result,)
    press(train, "Train")
    assert "nobody has corrected" in train.status.message.text()
    if kind == "labels":
        labels.data[2, :200, 120] = 1
    train.accept.value = kind != "labels"
    press(train, "Train")
    assert f"from {4 if kind == 'shapes' else 1} example" in train.summary.text(), train.status.message.text()


def test_a_saved_model_is_searched_with_while_the_dock_keeps_its_layers(
    hands, viewer, widget, sample_folder, examples, tmp_path
):
    hands.handle.open(sample_folder("ring", 3, annotated=2))
    hands.handle.model.save(tmp_path / "ring.aam")
    points, search = viewer.layers["AAM points"], widget("Search")
    image = viewer.add_image(examples("ring")[5].image, name="other")
    hands.settle()
    assert viewer.layers.index(points) > viewer.layers.index(image), "a new image does not hide the overlays"
    search.image.value = (image,)
    search.file.value = tmp_path / "ring.aam"
    press(search, "Search")
    assert gap(np.vstack(viewer.layers["other result"].data), examples("ring")[5].shape) < 3
    assert points in viewer.layers
