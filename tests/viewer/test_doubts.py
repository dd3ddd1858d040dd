"""What the dock says of doubtful results and examples, and how it stays live while a model learns."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from napari_aam.engine.image.network import runner
from napari_aam.engine.model import Model
from napari_aam.engine.search.found import POOR_MATCH
from napari_aam.engine.search.refined.confidence import LOST_PART, MIRROR_RIVAL, RIVAL, UNRELIABLE, VAGUE
from napari_aam.engine.search.refined.leaving_out import LeavingOut
from napari_aam.engine.search.result import CUT
from napari_aam.project.entry import Key
from napari_aam.viewer.controllers.review_rows import with_gist


@pytest.fixture
def gate(monkeypatch):
    """While it is clear, a training stops between its draft and its validation."""
    is_open, validated = threading.Event(), LeavingOut.validated

    def waiting(self, progress):
        while not is_open.wait(0.01):
            progress(0, 0, "Held up")
        return validated(self, progress)

    is_open.set()
    monkeypatch.setattr(LeavingOut, "validated", waiting)
    yield is_open
    is_open.set()


def test_each_reason_has_a_gist_of_its_own():
    reasons = (CUT, POOR_MATCH, RIVAL, MIRROR_RIVAL, LOST_PART, VAGUE, UNRELIABLE)
    gists = [with_gist(reason).partition(": ")[0] for reason in reasons]
    assert gists == ["cut off", "absent?", "two fits", "mirrored?", "one part", "unsure", "weak model"]


def test_a_doubtful_proposal_says_why_and_offers_the_other_placement(
    hands, viewer, sample_folder, monkeypatch
):
    search, doubts = Model.search, {"needs_review": True, "reasons": (RIVAL,), "doubtful": (3, 4)}

    def doubting(*arguments, **options):
        fit = search(*arguments, **options)
        return replace(fit, **doubts, alternative=fit.shape.with_points(fit.shape.points + 20))

    monkeypatch.setattr(Model, "search", doubting)
    dock, folder = hands.handle, sample_folder("ring", 3, annotated=2)
    dock.open(folder)
    dock.open(folder)  # so that what is shown was read from the file
    hands.dock.show_step("Review")
    hands.settle()
    first = dock.shapes[0].points
    assert hands.dock.doubts.reasons.text() == f"{RIVAL} Check the ringed points."
    assert hands.dock.steps["Review"].table.rows[0][-1] == f"two fits: {RIVAL}"
    rings = viewer.layers["AAM doubtful"].data[:, 0].reshape(2, -1, 2)
    np.testing.assert_allclose(rings.mean(axis=1), first[3:5], atol=1e-3)
    np.testing.assert_allclose(viewer.layers["AAM other placement"].data[:, 0], first + 20, atol=1e-3)

    hands.key("O")
    np.testing.assert_allclose(dock.shapes[0].points, first + 20, atol=1e-3)
    assert dock.project[dock.key].status == "edited"
    hands.key("Z", "Control")
    np.testing.assert_array_equal(dock.shapes[0].points, first)
    hands.press("Take the other placement (O)")
    dock.use_alternative()
    np.testing.assert_array_equal(dock.shapes[0].points, first)
    hands.key("Y")
    assert not hands.dock.doubts.isVisible()
    assert len(viewer.layers["AAM doubtful"].data) == len(viewer.layers["AAM other placement"].data) == 0


def test_training_tells_its_error_names_a_misfit_and_survives_a_refusal(hands, sample_folder, monkeypatch):
    monkeypatch.setattr(runner, "_offline", False)
    dock, said = hands.handle, []
    hands.work.session.changed.connect(lambda: said.append(hands.work.session.message))
    dock.open(sample_folder("bone", 6, annotated=6))
    assert any(message.startswith("Training with edge features only") for message in said)
    hands.dock.show_step("Train")
    hands.settle()
    assert f"with edge features. {dock.model.validation}" in hands.dock.steps["Train"].status.text()

    key = Key("bone04.png")
    [shape] = dock.project[key].shapes
    dock.project.accept(key, [shape.with_points(shape.points + 25)])
    hands.dock.show_step("Annotate")
    hands.settle()
    checks = hands.dock.steps["Annotate"].checks
    assert [row[1] for row in checks.rows] == [
        "The points of bone04.png fit its image far worse than the others' do. Check them."
    ]
    hands.pick(checks, 0)
    assert dock.key == key

    model, points = dock.model, shape.points.copy()
    points[5] = 9999
    dock.project.accept(key, [shape.with_points(points)])
    hands.settle()
    message = hands.work.session.message
    assert "bone04.png" in message
    assert message.endswith("The previous model stays in use.")
    assert dock.model is model


def test_a_proposal_comes_from_the_draft_and_stays_once_it_is_touched(hands, sample_folder, gate):
    dock = hands.handle
    dock.open(sample_folder("ring", 4, annotated=2))
    gate.clear()
    hands.press("Accept (Y)", settle=False)
    hands.wait_until(lambda: dock.key == Key("ring04.png") and dock.shapes)
    assert (dock.model.example_count, dock.model.validation) == (3, None)

    before = dock.project[dock.key]
    with hands.holding(before.shapes[0].points[0]):
        gate.set()
        dock.train(region="border")
        dock.run_all()
    assert dock.model.validation
    assert dock.project[dock.key].model == before.model != dock.model.fingerprint
    np.testing.assert_array_equal(dock.shapes[0].points, before.shapes[0].points)


def test_the_next_proposal_is_ready_before_accept(deep, hands, sample_folder):
    dock, session, on_arrival = hands.handle, hands.work.session, []
    dock.open(sample_folder("ring", 3, annotated=1))
    model = dock.model
    assert model.is_deep
    assert dock.project["ring03.png"].status == "empty"
    hands.work.training.automatic = False
    session.shown.connect(lambda: on_arrival.append(session.entry), priority=-9)
    hands.key("Y")
    [entry] = on_arrival
    assert (dock.key, entry.status, entry.model) == (Key("ring03.png"), "proposed", model.fingerprint)
    np.testing.assert_allclose(entry.shapes[0].points, model.search(dock.image).shape.points, atol=1e-3)
