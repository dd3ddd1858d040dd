"""2D models that 0.2.0 saved, with what it made of them. Never change the files in version2.

They were trained on the synthetic samples, with fewer points and pixels than usual to keep the files small.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve

FOLDER = Path(__file__).parent / "version2"
RECORDED = json.loads((FOLDER / "models.json").read_text())


@pytest.fixture(scope="module", params=RECORDED)
def frozen(request, saved_again):
    return request.param, saved_again(FOLDER / f"{request.param}.aam")


def test_all_that_a_user_could_see_survives(frozen):
    model, recorded = frozen[1], RECORDED[frozen[0]]
    assert model.settings.model_dump(mode="json", include=set(recorded["settings"])) == recorded["settings"]
    assert (model.example_count, model.fingerprint) == (recorded["example_count"], recorded["fingerprint"])
    assert model.template == aam.Template.model_validate(recorded["template"])
    assert (model.validation and round(model.validation.expected_error, 4)) == recorded["expected_error"]
    for kind, shares in recorded["variance_explained"].items():
        assert model.variance_explained[kind] == pytest.approx(shares, abs=1e-5)
    shape, overlay = model.synthesize([1.5])
    assert shape.points == pytest.approx(np.array(recorded["first_mode"]), abs=1e-2)
    assert overlay.texture.sum(dtype=float) == pytest.approx(recorded["texture_sum"], rel=1e-3)


def test_it_searches_as_accurately_and_as_confidently(frozen, request):
    (name, model), recorded = frozen, RECORDED[frozen[0]]
    if model.is_deep:
        request.getfixturevalue("deep")
    fit = model.search(aam.read_image(FOLDER / f"{name}.png"))
    assert point_to_curve(fit.shape, fit.shape.with_points(recorded["points"])) < recorded["error"] + 0.1
    assert fit.confidence == pytest.approx(recorded["confidence"], abs=0.1)


def test_every_part_that_a_model_may_lack_is_in_one_of_them():
    def keys(tree, is_filled, above=""):
        for key, value in tree.items():
            if (value is not None) == is_filled:
                yield above + key
            if isinstance(value, dict) and key not in ("settings", "template"):
                yield from keys(value, is_filled, f"{above}{key}.")

    trees = [json.loads(zipfile.Path(FOLDER / f"{name}.aam", "model.json").read_text()) for name in RECORDED]
    empty, filled = ({key for tree in trees for key in keys(tree, kind)} for kind in (False, True))
    assert empty
    assert empty <= filled
