import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.batch.inputs import gather
from napari_aam.cli import app
from napari_aam.io.images.arrays import from_array
from napari_aam.project import images
from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.images import ArrayImages
from napari_aam.project.importing import opened

VERSION_1 = Path(__file__).parent / "version1-layer"  # an outline on plane 7 of CELLS
CELLS = np.arange(6 * 2 * 12 * 14, dtype=np.uint16).reshape(6, 2, 12, 14)


def on_layer(array):
    return Project(ArrayImages({"cells": from_array(array, axes=["time", "channel"])}))


def look_alike():
    """Differs from CELLS in one pixel of one plane."""
    other = CELLS.copy()
    other[1, 1, 5, 5] = 0
    return other


def test_stacks_that_differ_in_one_pixel_do_not_share_their_work(egg):
    on_layer(CELLS).accept(("cells", 2), [egg()])
    assert (on_layer(CELLS).accepted(), on_layer(look_alike()).accepted()) == ([Key("cells", 2)], [])


def test_the_planes_of_a_version_1_layer_keep_their_meaning(tmp_path, egg):
    shutil.copytree(VERSION_1, tmp_path / "home/projects/old")
    on_layer(look_alike()).edit(("cells", 7), [])
    for _ in range(2):
        project = on_layer(CELLS)
        assert project.accepted() == [Key("cells", 7)]
        np.testing.assert_array_equal(project.images.read(Key("cells", 7)), CELLS[3, 1])
    assert (tmp_path / "home/projects/old/aam-project.json").read_text() == (
        VERSION_1 / "aam-project.json"
    ).read_text()


@pytest.mark.parametrize(("plane", "planes"), [(7, 15), (2, 3)])
def test_version_1_work_on_a_later_channel_stays_on_it(tmp_path, plane, planes):
    data = np.arange(3 * 5 * 12 * 14, dtype=np.uint16).reshape(3, 5, 12, 14)
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata={"axes": "TCYX"})
    stored = json.loads((VERSION_1 / "aam-project.json").read_text())
    stored["images"][0] |= {"image": "a.tif", "plane": plane}
    (tmp_path / "aam-project.json").write_text(json.dumps(stored))
    project = Project(tmp_path)
    pixels = np.atleast_3d(project.images.read(*project.accepted()))
    np.testing.assert_array_equal(pixels[..., 0], data[plane % 3, plane // 3])
    assert len(project.keys) == planes


def test_the_command_stores_and_lists_sizes(folder, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, ["calibrate", str(folder), *map(str, arguments)])
        return [" ".join(line.split()) for line in result.output.splitlines()]

    (tmp_path / "sizes.csv").write_text("image;mm_per_px\nimg3;0,3\n")
    run("--pixel-size", 2, "--unit", "um")
    run("--line", 0, 0, 30, 40, "--length", 10, "--image", "img2.png")
    assert run("--table", tmp_path / "sizes.csv")[:3] == [
        "img1.png 2 µm typed",
        "img2.png 0.2 mm scale bar",
        "img3.png 0.3 mm sizes.csv",
    ]
    square = aam.Shape([(1, 1), (1, 11), (11, 11), (11, 1)], [aam.Path(range(4))])
    table = aam.export([aam.Item(folder / "img2.png", [square])], tmp_path / "out").table
    assert ",mm," in table.read_text()
    assert "above 0" in run("--pixel-size", -1)[0]
    assert run("--reset")[1] == "img2.png none"


@pytest.mark.parametrize("format", ["asf", "tps", "geojson", "imagej", "labelme", "pts"])
def test_a_size_goes_with_the_export_into_another_project(folder, make_folder, tmp_path, egg, format):
    aam.calibrate(folder, 0.25, "µm")
    shape = egg().with_points(egg().points / 6)
    aam.export([aam.Item(folder / "img1.png", [shape], status="accepted")], tmp_path / "out", format=format)
    other = make_folder(tmp_path / "other")
    [file] = (tmp_path / "out").glob("img1.*")
    shutil.copy(file, other)
    opened(other)
    (other / file.name).unlink()
    sizes = aam.pixel_sizes(other)
    assert (str(sizes["img1.png"]), sizes["img2.png"]) == ("0.25 µm", None)


def test_a_stereomorph_scale_reaches_the_project(shared, tmp_path):
    shutil.copytree(shared / "cases/stereomorph", tmp_path / "leaves")
    for path in (tmp_path / "leaves").rglob("*.*"):
        path.rename(tmp_path / "leaves" / path.name)
    sizes = aam.pixel_sizes(opened(tmp_path / "leaves")).values()
    assert {(str(size), size.source) for size in sizes} == {("0.02 cm", "StereoMorph")}


def test_the_dock_and_a_batch_agree_on_the_sizes_in_subfolders(make_folder, tmp_path):
    for name in ("a", "b"):
        make_folder(tmp_path / "study" / name, 2)
    (tmp_path / "study/sizes.csv").write_text("image,mm/px\na/img1,1\na/img2,2\nb/img1,3\nb/img2,4\n")
    (tmp_path / "study/b/sizes.csv").write_text("image,mm/px\nimg1,5\nimg2,6\n")
    aam.calibrate(tmp_path / "study", 7, image="b/img2.png")
    assert [size.spacing[0] for size in aam.pixel_sizes(tmp_path / "study").values()] == [1, 2, 5, 7]
    assert [source.image.spacing[0] for source in gather(tmp_path / "study")] == [1, 2, 5, 7]


def test_a_stack_is_opened_once_until_its_file_changes(tmp_path, monkeypatch):
    opened_files, open_file = [], images.open_file
    monkeypatch.setattr(images, "open_file", lambda file: opened_files.append(file) or open_file(file))
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((20, 6, 8), np.uint8))
    stack = images.FolderImages(tmp_path)
    for plane in range(20):
        stack.read(Key("a.tif", plane))
    assert len(opened_files) <= 2
    tifffile.imwrite(tmp_path / "a.tif", np.ones((30, 6, 8), np.uint8))
    assert (stack.read(Key("a.tif", 25)).min(), stack.planes) == (1, {"a.tif": 30})
