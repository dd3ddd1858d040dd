import json
import zipfile
from pathlib import Path

import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve

VERSION_1 = Path(__file__).parent / "version1"
RINGS = aam.sample("ring", 4)


@pytest.fixture(scope="module", params=["refined", "classic"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def model(method):
    return aam.train(RINGS[:3], method=method, region="neighborhood", variance=0.9)


def rewritten(file, member, change):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, json.dumps(change(json.loads(content))) if name == member else content)
    return file


def test_a_loaded_model_has_the_settings_and_gives_the_same_fit(model, tmp_path):
    model.save(tmp_path / "ring.aam")
    loaded = aam.load_model(tmp_path / "ring.aam")
    before, after = (each.search(RINGS[3].image) for each in (model, loaded))
    assert loaded.settings == model.settings
    assert after.shape.paths == before.shape.paths
    assert after.shape.points == pytest.approx(before.shape.points, abs=1e-3)
    assert after.confidence == pytest.approx(before.confidence, abs=1e-4)


def test_a_model_of_one_example_saves(method, tmp_path):
    aam.train(RINGS[:1], method=method).save(tmp_path / "one.aam")
    assert aam.load_model(tmp_path / "one.aam").example_count == 1


def test_a_model_of_version_1_finds_the_outline_as_well_as_it_did(method):
    then = json.loads((VERSION_1 / "fits.json").read_text())[method]["points"]
    fit = aam.load_model(VERSION_1 / f"{method}.aam").search(aam.read_image(VERSION_1 / "ring.png"))
    true = fit.shape.with_points(aam.sample("ring", 7)[6].shape.points[::4])
    assert point_to_curve(fit.shape, true) < point_to_curve(true.with_points(then), true) + 0.1
    assert not fit.needs_review
    assert [path.hole for path in fit.shape.paths] == [False, True]


def test_a_newer_file_asks_for_an_update(model, tmp_path):
    model.save(file := tmp_path / "ring.aam")
    with pytest.raises(aam.AamError, match=r"ring\.aam was saved by a newer"):
        aam.load_model(rewritten(file, "header.json", lambda header: header | {"version": 3}))


def test_arrays_that_do_not_fit_together_never_reach_the_kernels(method, tmp_path):
    model = aam.train(RINGS[:2], method=method)
    model.save(file := tmp_path / "ring.aam")
    model.appearance.levels[0].frame.corners[0, 0] = 10**6
    with pytest.raises(ValueError, match="points past its axis"):
        model.save(file)

    def with_shape_for_mesh(tree):
        tree["model"]["appearance"]["mesh"]["points"] = tree["model"]["ranges"]["places"]
        return tree

    assert aam.load_model(file).example_count == 2
    with pytest.raises(aam.AamError, match=r"ring\.aam is damaged"):
        aam.load_model(rewritten(file, "model.json", with_shape_for_mesh))


def test_saving_does_not_replace_another_kind_of_file(model, tmp_path):
    (file := tmp_path / "landmarks.tps").write_text("LM=0")
    with pytest.raises(aam.AamError, match="is not a model"):
        model.save(file)
    assert file.read_text() == "LM=0"
