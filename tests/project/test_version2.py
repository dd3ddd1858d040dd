"""The files under version2/ are frozen. Never change them: every later version must open them whole."""

import json
import re
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.engine.geometry.template_parts import Measurement, Spot, TemplatePart
from napari_aam.io.images.arrays import from_array
from napari_aam.project import colleagues, completeness, grouping, importing, tracking
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, VolumeSpecimen
from napari_aam.project.images import ArrayImages
from napari_aam.project.learning import weights_of
from napari_aam.project.measuring import measured_planes, series_steps
from napari_aam.project.volume_work import project_in

FROZEN = Path(__file__).with_name("version2")
PLANES = ("größe 1.tif", "b.tif", "c.tif", "d.tif", "treated/e.tif")


def pattern(number, *sizes):
    """Pixels by formula, so that the stored fingerprints hold with every version of every library."""
    return (np.arange(np.prod(sizes)) ** 2 * (2 * number + 1) % 251).astype(np.uint8).reshape(sizes)


def write_planes(folder):
    (folder / "treated").mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(PLANES):
        tifffile.imwrite(folder / name, pattern(number, 64, 64))
    tifffile.imwrite(folder / "stack.tif", pattern(9, 2, 3, 64, 64), imagej=True, metadata={"axes": "TZYX"})


def write_volumes(folder):
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(("a.tif", "b.tif")):
        tifffile.imwrite(folder / name, pattern(number, 2, 8, 12, 16), imagej=True, metadata={"axes": "TZYX"})


def layer():
    return ArrayImages({"cells": from_array(pattern(0, 3, 2, 64, 64), axes=["time", "channel"])})


@pytest.fixture
def planes(tmp_path):
    write_planes(folder := shutil.copytree(FROZEN / "planes", tmp_path / "planes"))
    project = Project(folder)
    project.images.count_planes()
    return project


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_the_shapes_open_with_their_statuses(planes):
    assert [planes.status(Key(name)) for name in PLANES] == [
        "accepted",
        "accepted",
        "edited",
        "empty",
        "accepted",
    ]
    statuses = [planes["stack.tif", plane].status for plane in range(6)]
    assert statuses == ["accepted", "proposed", "proposed", "empty", "accepted", "empty"]
    assert planes.accepted() == [(PLANES[0], 0), ("stack.tif", 4), ("b.tif", 0), ("treated/e.tif", 0)]
    assert (planes.is_new(Key("d.tif")), planes[PLANES[0]].rater) == (False, "Ana")

    [first] = planes[PLANES[0]].shapes
    assert (first.points.sum(), first.names) == (740, ("corner", *[""] * 9, "tip", "eye"))
    assert first.paths == (
        aam.Path((0, 1, 2, 3), name="edge"),
        aam.Path((4, 6, 5), outer=False, hole=True, name="höhle"),
        aam.Path((7, 8, 9), closed=False, artificial=True, name="base"),
    )
    eye = planes.template.part("eye").id
    earlier = planes["stack.tif", 4].specimens  # stored before the eye was added
    assert [(np.nansum(one.shape.points), one.pending) for one in earlier] == [(707, (eye,)), (342.5, (eye,))]
    [pinned], [doubtful], [drawn] = (planes[key].specimens for key in ("b.tif", ("stack.tif", 1), "c.tif"))
    assert (pinned.pins, pinned.confidence, pinned.shape.present.sum()) == ((0, 5), 0.75, 10)
    assert (pinned.pending, pinned.proposed) == ((eye,), ((11, 17.5, 42.25),))
    assert (doubtful.confidence, doubtful.needs_review, doubtful.reasons) == (
        0.25,
        True,
        ("It fits poorly.",),
    )
    assert (doubtful.doubtful, doubtful.radius90, planes["stack.tif", 1].model) == ((2, 3), 1.5, "0123abcd")
    np.testing.assert_array_equal(doubtful.alternative, first.points + 4)
    assert (drawn.drawn, drawn.anchors) == (True, ((2, 50, 50),))
    [aside] = planes.set_aside("c.tif")
    assert (aside.rater, aside.shapes[0].points[0].tolist()) == ("Cy", [14, 14])
    assert planes.ratings.conflicts() == {Key(PLANES[0]): ["Ben"]}
    assert colleagues.other_versions(planes, Key(PLANES[0]))["Ben"].entry.shapes[0].points.sum() == 752


def test_the_settings_open(planes):
    assert planes.train_settings == aam.TrainSettings(
        method="classic", features="edges", channels=[0], region="neighborhood", region_width=0.2,
        weighting="variance", variance=0.9, texture_pixels=5000, levels=2, seed=1,
    )  # fmt: skip
    assert planes.search_settings == aam.SearchSettings(
        angles=(-10, 20), scales=(0.5, 2), mirror="both", norm="lorentzian", fine_tune="pattern",
        candidates=5, iterations=7, mode_range=1, seed=2,
    )  # fmt: skip
    weights = weights_of(planes)
    assert (weights.key, weights.weight, weights.painted.sum()) == (("stack.tif", 4), 0.25, 20)
    assert weights.painted[20:24, 30:35].all()
    sizes = [aam.pixel_sizes(planes)[name] for name in ("b.tif", "c.tif")]
    assert [(one.spacing, one.unit, one.source) for one in sizes] == [
        ((0.5, 0.25), "µm", "scale bar"),
        ((0.5, 0.25), "mm", "typed"),
    ]
    assert str(planes.images.sizes.imported.of("c.tif")) == "0.02 unit"
    assert vars(series_steps(planes)) == {"frame_interval": 2.5, "slice_spacing": 3}
    assert grouping.groups_of(planes) == {"b.tif": "well", "c.tif": "sick", "treated/e.tif": "sick"}
    assert [tracking.series_axis(planes, Key(name)) for name in ("stack.tif", "treated/e.tif")] == [1, 0]
    assert completeness.not_outlined(planes, Key("stack.tif", 4)) == 3
    assert (planes.setting("all_objects"), importing.y_up(planes)) == (True, True)
    assert (planes.setting("model"), planes.setting("runs")[0]["point_to_curve"]) == ("models/bone.aam", 0.5)


def test_the_measurements_keep_their_meaning(planes):
    aam.calibrate(planes, 1)
    [row] = measured_planes(planes, [Key(PLANES[0])])[0].rows
    span, half_base = np.hypot(5, 22), np.hypot(3, 25)
    expected = {"span": span, "rim": 160, "room": 1600, "wide": 40, "wall": 10, "form": 1600 / span}
    expected |= {"reach": np.hypot(45, 18), "long": 40 * (5 + 22) / span}
    expected |= {
        "bend": np.degrees(np.arctan(5 / 22) + np.arctan(5 / 30)),
        "curl": 2 * np.arctan(3 / 25) / half_base,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_the_fingerprints_still_tell_a_changed_image(planes):
    tifffile.imwrite(planes.images.folder / "b.tif", pattern(7, 64, 64))
    tifffile.imwrite(planes.images.folder / PLANES[0], pattern(0, 64, 64), compression="zlib")
    assert Project(planes.images.folder).having("held") == [Key("b.tif")]


@pytest.mark.parametrize("name", ["volumes", "volumes-copy"])
def test_volumes_open_with_their_labels_and_landmarks(tmp_path, name):
    write_volumes(folder := shutil.copytree(FROZEN / name, tmp_path / name))
    project = Project(folder, volumes=True)
    entries = [project[key] for key in (("a.tif", 1), ("b.tif", 0), ("b.tif", 1))]
    assert [entry.status for entry in entries] == ["accepted", "proposed", "edited"]
    [painted], [found], [clicked] = (entry.specimens for entry in entries)
    labels = np.zeros((8, 12, 16), np.uint8)
    labels[2:6, 3:9, 4:12], labels[3:5, 5:7, 6:8] = 1, 2
    landmarks = np.array([(2, 1.5, 4), (5.5, 1.5, 4), (2, 4, 10), (5.5, 4, 10)])  # in mm

    np.testing.assert_array_equal(painted.shape.labels, labels)
    np.testing.assert_allclose(painted.shape.landmarks, landmarks)
    assert (painted.drawn, painted.shape.names) == (True, ("top", "side", "back", "far"))
    np.testing.assert_array_equal(found.shape.labels, np.roll(labels, 1, axis=2))
    np.testing.assert_allclose(found.shape.surface, landmarks + 1)
    assert (found.model, found.confidence, found.needs_review) == ("0123abcd", 0.25, True)
    assert (clicked.shape.crop, clicked.pins, clicked.shape.present.tolist()) == (
        None,
        (1,),
        [True] * 3 + [False],
    )
    assert [one.name for one in project.template.measurements] == ["span"]
    assert not project_in(folder).images.are_volumes  # it was last used as planes


def test_a_layer_finds_its_project(tmp_path):
    shutil.copytree(FROZEN / "layer", tmp_path / "home/projects/any")
    project = Project(layer())
    assert (project.accepted(), project["cells", 2].shapes[0].points.sum()) == ([("cells", 2)], 685)


@pytest.mark.parametrize("name", ["planes/aam-project.json", "volumes/aam-project-3d.json"])
def test_saving_a_change_keeps_every_other_line(tmp_path, name):
    file = shutil.copytree(FROZEN, tmp_path / "all") / name
    project = Project(file.parent, volumes=name.startswith("volumes"))
    project.remember("added", 1)
    old, new = (json.loads(one.read_bytes()) for one in (FROZEN / name, file))
    assert (new["images"], new["settings"][:-1]) == (old["images"], old["settings"])


def test_the_files_use_every_field_and_the_manual_explains_each():
    documents = [json.loads(file.read_bytes()) for file in FROZEN.glob("*/aam-project*.json")]
    settings = {one["name"].split()[0] for document in documents for one in document["settings"]}
    used = keys_in(documents) | settings
    stored = {field.name for kind in (VolumeSpecimen, Entry, aam.Path) for field in fields(kind)}
    stored |= {name for kind in (TemplatePart, Measurement, Spot) for name in kind.model_fields}
    assert stored - used == {"shape", "specimens"}  # which are stored as `points` and `objects`

    manual = (Path(__file__).parents[2] / "docs/project-file.md").read_text("utf-8")
    explained = set(re.findall(r"`(\w+)[ `]", manual))
    explained |= {*aam.TrainSettings.model_fields, *aam.SearchSettings.model_fields}
    names = re.compile(r"[0-9a-f]{8}|.*[./].*")  # of windows and of images
    assert {key for key in used - explained if not names.fullmatch(key)} == set()
