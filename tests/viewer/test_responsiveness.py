"""What is done ahead or in the background, so that the user does not wait."""

import threading

import numpy as np
import pytest
from PIL import Image
from qtpy.QtTest import QTest

import napari_aam as aam
from napari_aam.engine.warm_up import warm_up
from napari_aam.viewer.controllers import look_ahead


@pytest.fixture
def searched(hands, sample_folder, examples, monkeypatch):
    """Five rings, and a model that passes for a deep one. Lists the images as they are searched."""
    rings, names = examples("ring"), []
    warm_up()  # or its searches would be listed
    model = aam.train(rings[6:8])

    search = type(model).search

    def listed(self, pixels, *arguments, **settings):
        names.extend([one.name for one in rings if np.array_equal(one.image, pixels)] or ["another"])
        return search(self, pixels, *arguments, **settings)

    monkeypatch.setattr(type(model), "search", listed)
    monkeypatch.setattr(type(model), "is_deep", True)
    monkeypatch.setattr(type(model), "fetch_weights", lambda *_: None)
    monkeypatch.setattr("napari_aam.viewer.controllers.dragging.DWELL", 0)
    hands.handle.open(sample_folder("ring", 5, annotated=0))
    hands.handle.model = model
    return names


def test_the_coming_images_are_searched_ahead_and_each_only_once(hands, searched, monkeypatch):
    dock, may_finish, find = hands.handle, threading.Event(), look_ahead.find_unseen
    assert searched == ["ring01", "ring02", "ring03", "ring04"]
    assert dock.project.counts()["proposed"] == 1
    monkeypatch.setattr(look_ahead, "find_unseen", lambda *given: may_finish.wait(30) and find(*given))
    for _ in range(4):
        shown = dock.key
        assert dock.project.status(shown) == "proposed"
        hands.work.editing.accept()
        hands.wait_until(lambda shown=shown: dock.key != shown)
    assert not dock.shapes
    may_finish.set()
    hands.settle()
    assert dock.project.status(dock.key) == "proposed"
    assert searched == [f"ring0{number}" for number in range(1, 6)]


def test_a_result_made_ahead_is_dropped_if_the_image_has_changed(hands, searched, examples):
    dock, ring = hands.handle, examples("ring")[1]
    Image.fromarray(np.roll(ring.image, 9, axis=1)).save(dock.project.images.folder / "ring02.png")
    dock.accept()
    assert "another" in searched
    shift = dock.shapes[0].points.mean(axis=0) - ring.shape.points.mean(axis=0)
    np.testing.assert_allclose(shift, (0, 9), atol=2)


def test_the_value_under_the_cursor_is_read_on_the_gui_thread(hands, viewer, monkeypatch):
    layer, threads = viewer.add_image(np.arange(100).reshape(10, 10)), set()
    hands.handle.open(layer)
    viewer.layers.selection.active, viewer.mouse_over_canvas = layer, True
    read = type(layer).get_status
    monkeypatch.setattr(
        type(layer),
        "get_status",
        lambda *given, **more: threads.add(threading.get_ident()) or read(*given, **more),
    )
    hands.window.status_thread.start()
    viewer.cursor.viewbox, viewer.cursor.position = (0, 0), (4, 7)
    for _ in range(100):
        if "47" in str(viewer.status):
            break
        QTest.qWait(30)
    assert viewer.status["value"] == "47"
    assert threads == {threading.get_ident()}
