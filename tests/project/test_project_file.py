"""version1.json was saved from the synthetic rings. Never change it: every later version must open it."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_aam as aam
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.learning import weights_of


def test_a_file_of_version_1_opens_with_the_same_content_and_loses_nothing_when_saved(tmp_path):
    frozen, names = (
        Path(__file__).with_name("version1.json"),
        [f"ring0{number}.png" for number in range(1, 6)],
    )
    for name in names:
        (tmp_path / name).touch()
    shutil.copyfile(frozen, tmp_path / "aam-project.json")
    project = Project(tmp_path)
    entries = [project[name] for name in names]
    assert [entry.status for entry in entries] == ["accepted", "accepted", "proposed", "edited", "accepted"]
    [whole], [pinned], [doubtful], [drawn], [] = (entry.specimens for entry in entries)
    sums = [np.nansum(one.shape.points) for one in (whole, pinned, doubtful, drawn)]
    assert sums == pytest.approx([12478.1037, 12626.7202, 12365.9591, 1549.0427], abs=1e-6)
    assert project.reference().points[[0, -1]].tolist() == [[84.8532, 135.9145], [103.1729, 130.6088]]
    assert [(path.name, path.indices[0], len(path), path.outer, path.hole) for path in whole.shape.paths] == [
        ("wall", 0, 24, True, False),
        ("cavity", 24, 24, False, True),
    ]
    assert (pinned.pins, np.flatnonzero(~pinned.shape.present).tolist()) == ((3,), [7])
    assert (doubtful.confidence, doubtful.needs_review, entries[2].model) == (0.25, True, "0123abcd")
    assert (drawn.drawn, drawn.anchors[0][0], drawn.shape.lone.tolist()) == (True, 5, [6])
    assert len(project.set_aside("ring04.png")[0].shapes[0].points) == 6
    assert (project.train_settings.region, project.search_settings.angles) == ("border", (-10, 20))
    weights = weights_of(project)
    assert (weights.key, weights.weight, weights.painted.sum()) == (Key("ring01.png"), 0.5, 30)
    assert weights.painted[100:103, 50:60].all()

    project.save_copy(tmp_path / "copy.json")
    old, new = (json.loads(file.read_bytes()) for file in (frozen, tmp_path / "copy.json"))
    assert new["version"] == 2
    for before, after in zip(old["images"], new["images"], strict=True):
        assert before.items() <= after.items()


def test_a_file_of_version_1_is_copied_before_it_is_first_changed(tmp_path):
    frozen = Path(__file__).with_name("version1.json")
    shutil.copyfile(frozen, tmp_path / "aam-project.json")
    (tmp_path / "ring03.png").touch()
    project = Project(tmp_path)
    project.synchronize()
    assert project.file.read_bytes() == frozen.read_bytes()
    project.edit("ring03.png", project["ring03.png"].shapes)
    project.undo()
    [copy] = tmp_path.glob("aam-project.json.*")
    assert (copy.name, copy.read_bytes()) == ("aam-project.json.version1", frozen.read_bytes())
    assert json.loads(project.file.read_bytes())["version"] == 2


def test_the_manuals_example_opens(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "project-file.md").read_text("utf-8")
    (tmp_path / "aam-project.json").write_text(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "a.png").touch()
    [shape] = Project(tmp_path)["a.png"].shapes
    assert (shape.surface().area, shape.lone.tolist()) == (600, [3])


def test_every_field_of_version_1_survives(tmp_path):
    tifffile.imwrite(
        tmp_path / "stack.tif", np.zeros((2, 3, 64, 64), np.uint8), imagej=True, metadata={"axes": "TZYX"}
    )
    for name in ("größe 1.png", "b.png"):
        Image.new("L", (64, 64)).save(tmp_path / name)
    shutil.copyfile(Path(__file__).with_name("version1-every-field.json"), tmp_path / "aam-project.json")
    project = Project(tmp_path)
    project.images.count_planes()
    statuses = [project["stack.tif", plane].status for plane in range(6)]
    assert statuses == ["accepted", "proposed", "proposed", "empty", "accepted", "empty"]
    assert project.accepted() == [("stack.tif", 4), ("größe 1.png", 0)]

    large, small = project["stack.tif", 4].shapes
    assert (large.points.sum(), small.points.sum()) == (708, 354)
    assert large.names == (*"abcdefghij", "tip")
    assert large.paths == (
        aam.Path((0, 1, 2, 3), name="edge"),
        aam.Path((4, 6, 5), outer=False, hole=True, name="höhle"),
        aam.Path((7, 8, 9), closed=False, artificial=True),
    )
    [pinned], [doubtful], [drawn] = (
        project[key].specimens for key in ("größe 1.png", ("stack.tif", 1), "b.png")
    )
    assert (pinned.pins, pinned.confidence, pinned.shape.present.tolist()) == (
        (0, 5),
        0.75,
        [True] * 10 + [False],
    )
    assert (doubtful.confidence, doubtful.needs_review) == (0.25, True)
    assert [project["stack.tif", plane].model for plane in (1, 2)] == ["0123abcd", ""]
    assert (drawn.drawn, drawn.anchors) == (True, ((2, 50, 50),))
    assert project.set_aside("b.png")[0].shapes[0].points[0].tolist() == [14, 14]

    assert project.train_settings == aam.TrainSettings(
        method="classic",
        region="neighborhood",
        region_width=0.2,
        weighting="variance",
        variance=0.9,
        texture_pixels=5000,
        levels=2,
        seed=1,
    )
    assert project.search_settings == aam.SearchSettings(
        angles=(-10, 20),
        scales=(0.5, 2),
        mirror="both",
        norm="lorentzian",
        fine_tune="pattern",
        candidates=5,
        iterations=7,
        mode_range=1,
        seed=2,
    )
    weights = weights_of(project)
    assert (weights.key, weights.weight, weights.painted.sum()) == (("stack.tif", 4), 0.25, 20)
    assert weights.painted[20:24, 30:35].all()
    assert project.setting("model") == "models/bone.aam"
    [run] = project.setting("runs")
    assert (run["train"], run["examples"], run["point_to_curve"]) == ({"region": "border"}, 3, 1.5)
