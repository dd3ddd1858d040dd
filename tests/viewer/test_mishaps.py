"""What a user might do in the middle of their work, none of which may lose any."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from napari_aam.project.document import Project
from napari_aam.project.entry import Key
from napari_aam.project.project_file import read_records

CORNERS = [(60, 60), (60, 190), (180, 200), (190, 70)]


def test_stray_clicks_are_undone_and_an_unfinished_outline_outlives_its_layer(hands, viewer, sample_folder):
    hands.handle.open(folder := sample_folder("bone", 2, annotated=0))
    hands.press("Outline")
    for corner in CORNERS:
        hands.click((20, 20))
        hands.key("Z", "Control")
        hands.click(corner)
    viewer.layers.remove("AAM drawing")
    hands.settle()
    np.testing.assert_allclose(Project(folder)["bone01.png"].shapes[0].points, CORNERS, atol=1)
    np.testing.assert_allclose(viewer.layers["AAM points"].data, CORNERS, atol=1)


def test_closing_the_window_keeps_an_unfinished_outline_and_ends_quietly(window, sample_folder):
    folder = sample_folder("bone", 2, annotated=0)
    script = f"""
import sys, napari
from hands import Hands, QTest
hands = Hands(napari.Viewer())
hands.handle.open(sys.argv[1])
hands.press("Outline")
hands.draw({CORNERS}, finish=False)
hands.window.close()
QTest.qWait(50)
print(hands.work.session.error)
"""
    scripts = Path(__file__).parents[2] / "scripts"
    ended = subprocess.run(
        [sys.executable, "-c", script, folder], cwd=scripts, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout.strip()) == (0, "None"), ended.stderr
    assert "Traceback" not in ended.stderr
    np.testing.assert_allclose(Project(folder)["bone01.png"].shapes[0].points, CORNERS, atol=1)


def test_a_full_disk_is_announced_and_closing_asks_for_another_place(
    hands, viewer, sample_folder, examples, answer, monkeypatch, tmp_path
):
    project, rescue, replace = (
        hands.handle.open(sample_folder("bone", 2, 0)),
        tmp_path / "stick.json",
        os.replace,
    )

    def full(draft, target):
        if target != rescue:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", full)
    project.edit("bone01.png", [examples("bone")[0].shape])
    project.synchronize()
    hands.dock.refresh()
    assert hands.dock.status.message.text().startswith("Not saved!")
    answer(rescue)
    viewer.window.remove_dock_widget(hands.dock)
    assert read_records(rescue)[Key("bone01.png")]["status"] == "edited"


def test_a_damaged_line_is_named_and_the_other_images_can_be_worked_on(hands, sample_folder, examples):
    folder = sample_folder("bone", 2, annotated=0)
    (project := Project(folder)).edit("bone01.png", [examples("bone")[0].shape])
    project.file.write_text(project.file.read_text().replace('"points": "', '"points": "oops '))
    hands.work.open_folder(folder)
    hands.settle()
    assert "line of bone01.png is damaged" in hands.dock.status.message.text()
    hands.press("Objects and anchors")
    hands.press("Delete object")
    hands.key("N")
    hands.press("Landmarks")
    hands.click((50, 50))
    assert hands.handle.project.status(Key("bone02.png")) == "edited"
    assert "oops" in project.file.read_text()


def test_keys_work_on_the_image_layer_and_the_next_object_comes_into_a_close_view(
    hands, viewer, sample_folder
):
    dock, camera = hands.handle, viewer.scene.camera
    dock.open(sample_folder("ring", 3, annotated=1))
    camera.zoom, camera.center = 20, (5, 5)
    viewer.layers.selection.active = viewer.layers["ring02.png"]
    hands.key("Y")
    assert dock.key == Key("ring03.png")
    assert all(hands.canvas.rect().contains(hands.on_screen(point)) for point in dock.shapes[0].points)
    assert not hands.canvas.rect().contains(hands.on_screen((0, 0)))


def test_a_second_windows_version_of_an_image_is_offered(hands, sample_folder, examples):
    folder, shape = sample_folder("bone", 1, annotated=0), examples("bone")[0].shape
    project = hands.handle.open(folder)
    Project(folder).edit("bone01.png", [shape.with_points(shape.points + 10)])
    project.edit("bone01.png", [shape])
    project.synchronize()
    hands.settle()
    np.testing.assert_allclose(hands.viewer.layers["AAM points"].data, shape.points, atol=1e-4)
    hands.press("Take the other window's version")
    np.testing.assert_allclose(hands.viewer.layers["AAM points"].data, shape.points + 10, atol=1e-4)
