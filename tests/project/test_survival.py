"""Each mishap by itself, with what the user is told."""

import errno
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from napari_aam.engine.errors import AamError
from napari_aam.io.images.arrays import from_array
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, proposal
from napari_aam.project.images import ArrayImages

SAVING_FOR_EVER = """
import itertools, sys
from napari_aam.project.document import Project
project = Project(sys.argv[1])
[shape] = project["img1.png"].shapes
for step in itertools.count(1):
    project.edit("img2.png", [shape.with_points(shape.points + step)])
    print(step, flush=True)
"""

NEEDS_MODES = pytest.mark.skipif(os.name == "nt", reason="a folder's mode does not protect it on Windows")


def holds(project, name, shape):
    return np.allclose(project[name].shapes[0].points, shape.points, rtol=0, atol=1e-9)


@pytest.mark.parametrize("steps", [1, 7, 30])
def test_a_killed_process_loses_no_finished_edit_and_leaves_no_lock(folder, egg, steps):
    Project(folder).accept("img1.png", [egg()])
    with subprocess.Popen([sys.executable, "-c", SAVING_FOR_EVER, folder], stdout=subprocess.PIPE) as child:
        told = [child.stdout.readline() for _ in range(steps)]
        child.kill()
        last = int([*told, *child.stdout][-1])
    project = Project(folder)
    assert holds(project, "img1.png", egg())
    assert holds(project, "img2.png", egg(last)) or holds(project, "img2.png", egg(last + 1))
    project.accept("img2.png")
    assert len(Project(folder).accepted()) == 2


def test_when_the_images_disk_is_full_the_work_is_kept_elsewhere_and_comes_back(folder, egg, monkeypatch):
    project, replace = Project(folder), os.replace
    project.accept("img1.png", [egg()])
    before = project.file.read_bytes()

    def full(draft, target):
        if target.parent == folder:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        project.accept("img2.png", [egg(1)])
    assert "No space left" in project.save_problem
    assert "safe in" in project.save_problem
    assert project.file.read_bytes() == before
    assert not list(folder.glob(".*.tmp"))
    Project(folder).synchronize()
    assert [line["image"] for line in json.loads(project.file.read_bytes())["images"]] == [
        "img1.png",
        "img2.png",
    ]


@pytest.mark.parametrize(
    "mode", [0o755, pytest.param(0o555, marks=NEEDS_MODES)], ids=["writable", "read-only"]
)
def test_a_moved_folder_keeps_its_work(folder, egg, tmp_path, mode):
    folder.chmod(mode)
    Project(folder).accept("img3.png", [egg()])
    assert (folder / "aam-project.json").exists() == (mode == 0o755)
    folder.chmod(0o755)
    moved = folder.rename(tmp_path / "elsewhere")
    moved.chmod(mode)
    assert holds(Project(moved), "img3.png", egg())


def test_work_done_after_the_open_folder_was_moved_is_found_at_its_new_place(folder, egg, tmp_path):
    project = Project(folder)
    project.accept("img1.png", [egg()])
    moved = folder.rename(tmp_path / "elsewhere")
    project.accept("img2.png", [egg(1)])
    assert not folder.exists()
    assert holds(Project(moved), "img2.png", egg(1))


@NEEDS_MODES
def test_other_images_at_a_read_only_path_get_none_of_its_work(folder, egg, make_folder):
    folder.chmod(0o555)
    Project(folder).accept("img1.png", [egg()])
    folder.chmod(0o755)
    make_folder(folder, seed=1).chmod(0o555)
    assert Project(folder).accepted() == []


def test_added_and_missing_images_shift_nothing(folder, egg, tmp_path):
    project = Project(folder)
    project.accept("img2.png", [egg()])
    project.accept("img3.png", [egg(1)])
    away = (folder / "img2.png").rename(tmp_path / "img2.png")
    (folder / "img0.png").write_bytes(away.read_bytes())
    project = Project(folder)
    project.accept("img4.png", [egg(2)])
    assert project.accepted() == [Key("img3.png"), Key("img4.png")]
    assert project.having("accepted", missing=True) == [Key("img2.png")]
    away.rename(folder / "img2.png")
    assert all(holds(Project(folder), f"img{2 + shift}.png", egg(shift)) for shift in range(3))


def test_two_windows_keep_each_others_work_even_on_one_image(folder, egg):
    first, second = Project(folder), Project(folder)
    first.accept("img1.png", [egg()])
    second.propose({Key("img1.png"): proposal([])})
    first.edit("img2.png", [egg(1)])
    second.edit("img2.png", [egg(2)])
    first.synchronize()
    for project in (first, second, Project(folder)):
        assert holds(project, "img1.png", egg())
        assert holds(project, "img2.png", egg(2))
    first.swap_set_aside("img2.png")
    assert holds(Project(folder), "img2.png", egg(1))
    np.testing.assert_array_equal(first.set_aside("img2.png")[0].shapes[0].points, egg(2).points)


def test_a_deleted_project_file_is_written_again(folder, egg):
    project = Project(folder)
    project.accept("img1.png", [egg()])
    project.file.unlink()
    project.synchronize()
    assert holds(Project(folder), "img1.png", egg())


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": "napari-aam pro', "damaged"), ('{"format": "napari-aam project", "version": 99}', "newer")],
)
def test_a_file_that_cannot_be_read_is_left_as_it_is(folder, text, cause):
    (file := folder / "aam-project.json").write_text(text)
    with pytest.raises(AamError, match=rf"aam-project\.json.*{cause}"):
        Project(folder)
    assert file.read_text() == text


def test_stacks_that_share_a_name_and_a_blank_plane_do_not_share_their_work(egg):
    stacks = np.random.default_rng(0).random((2, 3, 8, 8))
    stacks[:, 1] = 0
    Project(ArrayImages({"cells": from_array(stacks[0])})).accept(("cells", 2), [egg()])
    assert Project(ArrayImages({"cells": from_array(stacks[1])})).accepted() == []
    assert Project(ArrayImages({"renamed": from_array(stacks[0])})).accepted() == [Key("cells", 2)]
