"""3D models that 0.2.0 saved, with what it made of them. Never change the files in version2.

They were trained on synthetic kidneys, with fewer points and modes than usual to keep the files small.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import napari_aam as aam

FOLDER = Path(__file__).parent / "version2"
RECORDED = json.loads((FOLDER / "volume-models.json").read_text())


@pytest.fixture(scope="module", params=RECORDED)
def frozen(request, saved_again):
    return saved_again(FOLDER / f"{request.param}.aam"), RECORDED[request.param]


def test_all_that_a_user_could_see_survives(frozen):
    model, recorded = frozen
    assert model.settings.model_dump(mode="json", include=set(recorded["settings"])) == recorded["settings"]
    assert (model.example_count, model.fingerprint) == (recorded["example_count"], recorded["fingerprint"])
    assert list(model.label_values) == recorded["label_values"]
    assert list(model.landmark_names) == recorded["landmark_names"]
    assert [one.name for one in model.template.measurements] == recorded["measurements"]
    for kind, shares in recorded["variance_explained"].items():
        assert model.variance_explained[kind] == pytest.approx(shares, abs=1e-5)
    points, texture = model.synthesize([1.5])
    assert points == pytest.approx(np.array(recorded["first_mode"]), abs=1e-2)
    assert np.nansum(np.abs(texture.data)) == pytest.approx(recorded["texture_size"], rel=1e-2)


def test_it_finds_a_kidney_that_it_has_not_seen(frozen, dice):
    model, recorded = frozen
    with np.load(FOLDER / "volume-kidney.npz") as kidney:
        fit = model.search(aam.Volume(kidney["voxels"], kidney["affine"]))
        if recorded["label_values"]:
            assert dice(fit.labels, kidney["labels"]) > 0.93
        else:
            assert np.linalg.norm(fit.landmarks - kidney["landmarks"], axis=1).mean() < 1.5
    assert fit.confidence == pytest.approx(recorded["confidence"], abs=0.1)
    assert fit.radius90.mean() == pytest.approx(recorded["radius90"], rel=0.2)
