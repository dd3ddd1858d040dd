"""The Train step: settings, weights, modes, plots and model files."""

import io
import threading
import time

import numpy as np
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_aam.project import learning
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers import evaluating


def test_modes_and_plots_show_the_model_and_a_run_can_be_returned_to(
    hands, viewer, sample_folder, answer, tmp_path
):
    dock, step = hands.handle, hands.dock.steps["Train"]
    dock.open(sample_folder("ring", 2))
    hands.press("Modes of variation")
    drawn = []
    for deviation in (-2, 2):
        step.modes.sliders[0].value = deviation
        hands.settle()
        drawn.append([viewer.layers[name].data for name in ("AAM search", "AAM texture")])
    assert np.abs(drawn[0][0] - drawn[1][0]).max() > 1
    assert not np.array_equal(drawn[0][1], drawn[1][1])
    answer(tmp_path / "modes.gif")
    hands.press("Export animation…")
    assert Image.open(io.BytesIO((tmp_path / "modes.gif").read_bytes())).n_frames > 20

    hands.press("Plots and runs")
    pictures = set()
    for plot in (evaluating.VARIANCE, "Displacement: row", evaluating.LEARNING, evaluating.ERRORS):
        step.evaluation.kind.value = plot
        hands.press("Plot")
        assert not hands.dock.status.message.text()
        pictures.add(step.evaluation.picture.plot.pixels.tobytes())
    assert len(pictures) == 4
    picture = step.evaluation.picture
    x = min(range(picture.width()), key=lambda x: abs(picture.plot.value_at(x / picture.width(), 0)[0] - 2))
    QTest.mouseClick(picture, Qt.MouseButton.LeftButton, pos=QPoint(x, 50))
    hands.settle()
    assert dock.key == Key("ring02.png")
    np.testing.assert_array_equal(viewer.layers["AAM points"].data, dock.shapes[0].points)

    step.settings.fields["region"].value = "border"
    hands.press("Plot")
    assert dock.model.settings.region == "border"
    assert [row[1] for row in step.evaluation.runs.rows] == ["defaults", "region border"]
    hands.pick(step.evaluation.runs, 0)
    assert (dock.model.settings.region, step.settings.fields["region"].value) == ("object", "object")


def test_painted_weights_change_the_model_and_a_loaded_model_stays(hands, sample_folder, answer, tmp_path):
    dock, folder = hands.handle, sample_folder("chop", 2, annotated=1)
    dock.open(folder)
    dock.go_to("chop01.png")
    plain = dock.model.fingerprint
    hands.dock.steps["Train"].settings.parent().parent().set_open(True)
    hands.press("Paint weights")
    middle = dock.shapes[0].points.mean(axis=0)
    hands.drag(middle - 10, middle + 10)
    assert learning.weights_of(dock.project).painted[tuple(middle.astype(int))]
    weighted = dock.model.fingerprint
    assert weighted != plain
    answer(tmp_path / "chop.aam")
    hands.press("Save model…")
    hands.key("Z", "Control")
    assert dock.model.fingerprint == plain

    hands.press("Load model…")
    dock.go_to("chop02.png")
    dock.accept()
    dock.open(folder)
    assert dock.model.fingerprint == weighted, "a loaded model is not replaced behind the user's back"


def test_long_work_shows_progress_and_can_be_cancelled(hands, sample_folder, monkeypatch):
    dock, started = hands.handle, threading.Event()
    dock.open(sample_folder("bone", 1))
    model = dock.model

    def endless(project, on_draft, progress):
        while True:
            progress(1, 4, "Thinking")
            started.set()

    monkeypatch.setattr(learning, "train_with_draft", endless)
    hands.press("Train", settle=False)
    assert started.wait(30)
    hands.dock.refresh()
    assert (hands.dock.status.activity.text(), hands.dock.status.progress.value()) == ("Thinking", 1)
    hands.press("Cancel")
    assert (dock.model, hands.dock.status.activity.text()) == (model, "Ready")


def test_cancelling_during_validation_brings_the_previous_model_back(hands, sample_folder, monkeypatch):
    dock, train = hands.handle, learning.train_with_draft
    dock.open(sample_folder("ring", 3, annotated=2))
    model = dock.model

    def stuck_in_validation(project, on_draft, progress):
        def report(done, total, activity):
            while activity == "Searching left-out examples":
                progress(done, total, activity)
                time.sleep(0.01)

        return train(project, on_draft, report)

    monkeypatch.setattr(learning, "train_with_draft", stuck_in_validation)
    hands.work.editing.accept()
    hands.wait_until(lambda: dock.model is not model)
    assert (dock.model.example_count, dock.model.validation) == (3, None)
    hands.dock.refresh()
    hands.press("Cancel")
    assert dock.model is model
    assert model.validation is not None


def test_a_quick_user_does_not_keep_the_model_from_learning(hands, sample_folder, monkeypatch):
    dock, train, may_go_on, counts = hands.handle, learning.train_with_draft, threading.Event(), []
    monkeypatch.setattr("napari_aam.viewer.controllers.retraining.FEW_EXAMPLES", 1)
    dock.open(sample_folder("ring", 3, annotated=1))

    def slow(project, on_draft, progress):
        def report(done, total, activity):
            if activity == "Calibrating":
                counts.append(total)
                may_go_on.wait(30)
            progress(done, total, activity)

        return train(project, on_draft, report)

    monkeypatch.setattr(learning, "train_with_draft", slow)
    used = set()
    hands.work.session.model_changed.connect(lambda: used.add(dock.model.example_count))
    hands.work.editing.accept()
    hands.wait_until(lambda: counts and dock.project.status(dock.key) == "proposed")
    hands.work.editing.accept()
    may_go_on.set()
    hands.settle()
    assert used == {2, 3}
    assert dock.model.example_count == 3
    assert dock.model.validation is not None
