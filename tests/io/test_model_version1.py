"""Models that 0.1.0 saved, with what it made of them. Never change the files in version1."""

import json
from pathlib import Path

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve

FOLDER = Path(__file__).parent / "version1"
RECORDED = json.loads((FOLDER / "hard.json").read_text())


@pytest.fixture(scope="module", params=RECORDED)
def frozen(request, saved_again):
    return saved_again(FOLDER / f"{request.param}.aam"), RECORDED[request.param]


def test_all_that_a_user_could_see_survives(frozen):
    model, recorded = frozen
    assert model.settings.model_dump(include=set(recorded["settings"])) == recorded["settings"]
    assert (model.example_count, model.fingerprint) == (recorded["example_count"], recorded["fingerprint"])
    assert list(model.mean_shape.names) == recorded["names"]
    for kind, shares in recorded["variance_explained"].items():
        assert model.variance_explained[kind] == pytest.approx(shares, abs=1e-5)
    shape, overlay = model.synthesize([1.5])
    assert shape.points == pytest.approx(np.array(recorded["first_mode"]), abs=1e-2)
    assert overlay.texture.sum(dtype=float) == pytest.approx(recorded["texture_sum"], rel=1e-3)


def offered(fit):
    """A flagged fit may offer a look-alike, or the mirror image that 0.1.0 took without asking."""
    return [fit.shape, fit.alternative] if fit.needs_review else [fit.shape]


def test_it_searches_at_least_as_accurately(frozen):
    model, recorded = frozen
    fits = [model.search(aam.read_image(FOLDER / case["image"])) for case in recorded["cases"]]
    errors = [
        min(point_to_curve(shape, fit.shape.with_points(case["points"])) for shape in offered(fit))
        for fit, case in zip(fits, recorded["cases"], strict=True)
    ]
    assert np.mean(errors) <= np.mean([case["error"] for case in recorded["cases"]]) + 0.05
