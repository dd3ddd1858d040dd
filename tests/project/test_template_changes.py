"""A template that changes after shapes were accepted."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_aam as aam
from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.measure.measurements import measured
from napari_aam.project import drawing, learning
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.pending import completed

CLICKS = np.array([(10.0, 10), (10, 50), (40, 30), (70, 5)])


@pytest.fixture
def project(folder, egg):
    """Two accepted images with four landmarks and then an outline."""
    project = Project(folder)
    for shift in (0, 1):
        drawn = drawing.assembled(drawing.strokes_of(egg(shift)), CLICKS + shift)
        project.accept(f"img{shift + 1}.png", [Specimen(drawn, drawn=True)])
    return project


def shape_on(project, number):
    return project[f"img{number}.png"].shapes[0]


def test_landmarks_keep_the_numbers_that_they_were_clicked_with(folder, egg):
    specimen = drawing.BLANK
    for place, click in enumerate(CLICKS):
        specimen = drawing.with_landmark(specimen, place, click)
    project = Project(folder)
    project.accept("img1.png", [drawing.with_stroke(specimen, egg().points, closed=False)])
    assert len(shape_on(project, 1).points) > 30
    np.testing.assert_array_equal(shape_on(project, 1).points[:4], CLICKS)


def test_every_change_reaches_all_shapes_survives_reopening_and_is_undone(project, folder):
    before, editor = shape_on(project, 2), project.edit_template()
    editor.rename("3", "chin")
    editor.move("chin", 1)
    editor.add_landmark("ear")
    editor.remove("4")
    editor.set_point_count("path 1", 2 * len(before.paths[0]))
    editor.measure("jaw", "distance", "chin", "3")
    after = shape_on(Project(folder), 2)
    np.testing.assert_array_equal(after.points[:4], [*(CLICKS + 1)[[2, 0, 1]], (np.nan, np.nan)])
    np.testing.assert_allclose(after.points[4::2], before.points[4:])
    assert after.names[:4] == ("chin", "", "", "ear")
    assert measured(aam.Template.of(after), after.points) == {"jaw": pytest.approx(np.hypot(30, 20))}
    assert project.status(Key("img2.png")) == "accepted"
    for _ in range(6):
        project.undo()
    np.testing.assert_array_equal(shape_on(project, 2).points, before.points)
    assert project.template == aam.Template.of(before)


def test_shapes_from_before_a_reordering_land_on_the_right_landmarks(project, folder):
    stale, other_window = shape_on(project, 1), Project(folder)
    project.edit("img4.png", [Specimen(aam.Shape(CLICKS[:3]), drawn=True)])
    project.edit_template().move("1", 3)
    project.propose({Key("img3.png"): Entry(specimens=(Specimen(stale),))})
    other_window.accept("img1.png", [stale.with_points(stale.points + 5)])
    project.synchronize()
    reordered = CLICKS[[1, 2, 0, 3]]
    np.testing.assert_array_equal(shape_on(project, 3).points[:4], reordered)
    np.testing.assert_array_equal(shape_on(project, 1).points[:4], reordered + 5)
    np.testing.assert_array_equal(shape_on(project, 4).points, reordered[:3])

    now = shape_on(project, 3)
    project.accept("img3.png", [aam.Shape(now.points, now.paths)])  # as from an exported file
    np.testing.assert_array_equal(shape_on(project, 3).points[:4], reordered)


def test_a_measured_point_of_a_path_stays_when_the_path_is_opened_or_resampled(project):
    editor, before = project.edit_template(), shape_on(project, 1)
    editor.measure("reach", "distance", "1", "30")
    editor.set_flags("path 1", closed=False)
    editor.set_point_count("path 1", 2 * len(before.paths[0]) - 1)
    after = shape_on(project, 1)
    np.testing.assert_allclose(after.points[4::2], before.points[4:])
    assert measured(project.template, after.points)["reach"] == pytest.approx(
        np.linalg.norm(before.points[29] - CLICKS[0])
    )


def test_a_change_that_would_leave_nothing_of_an_accepted_shape_is_refused(project):
    editor = project.edit_template()
    editor.remove("path 1")
    editor.remove("1")
    with pytest.raises(aam.AamError, match=r"leave img1\.png with fewer than three points"):
        editor.remove("1")
    assert project.template.point_count == 3


def test_redrawing_the_only_accepted_shape_keeps_names_and_measurements(folder, egg):
    project = Project(folder)
    project.accept("img1.png", [egg()])
    project.edit_template().rename("path 1", "shell")
    project.edit_template().measure("round", "length", "shell")
    project.accept("img1.png", [Specimen(egg(3, count=17), drawn=True)])
    assert shape_on(project, 1).paths == (aam.Path(range(12), name="shell"),)
    assert [each.name for each in project.template.measurements] == ["round"]
    project.accept("img1.png", [aam.Shape(CLICKS)])
    assert project.template == aam.Template.of(aam.Shape(CLICKS))


def test_a_version_1_project_keeps_its_order_when_a_landmark_is_added(tmp_path):
    for number in range(1, 6):
        (tmp_path / f"ring0{number}.png").touch()
    frozen = Path(__file__).with_name("version1.json")
    shutil.copyfile(frozen, tmp_path / "aam-project.json")
    before = Project(tmp_path)["ring02.png"].specimens[0]
    Project(tmp_path).edit_template().add_landmark("apex")
    after = Project(tmp_path)["ring02.png"].specimens[0]
    np.testing.assert_array_equal(after.shape.points[:48], before.shape.points)
    assert (after.pins, after.shape.names[48], len(after.pending)) == (before.pins, "apex", 1)
    assert (tmp_path / "aam-project.json.version1").read_bytes() == frozen.read_bytes()


def test_a_new_path_is_proposed_but_trains_only_once_it_is_accepted(tmp_path):
    rings, names = aam.sample("ring", 3), ["a.png", "b.png", "c.png"]
    for name, ring in zip(names, rings, strict=True):
        Image.fromarray(ring.image).save(tmp_path / name)
    project = Project(tmp_path)
    for name, ring in zip(names, rings, strict=True):
        project.accept(name, [aam.Shape(ring.shape.points[:24], ring.shape.paths[:1])])
    project.edit_template().add_path("cavity", 24, outer=False, hole=True)
    assert [len(example.shape.points) for example in learning.examples(project)] == [24] * 3
    assert project.first_waiting() is None

    project.place("b.png", "cavity", rings[1].shape.points[24:])
    assert project.first_waiting(Key("b.png")) == Key("c.png")
    assert project.reference().present.all()
    model, [held] = learning.train_project(project), project["c.png"].specimens
    project.put(
        {Key("c.png"): Entry("accepted", (completed(held, model, rings[2].image, aam.SearchSettings()),))}
    )
    assert [example.shape.present.sum() for example in learning.examples(project)] == [24, 48, 24]

    project.accept("c.png")
    [done] = project["c.png"].specimens
    np.testing.assert_array_equal(done.shape.points[:24], held.shape.points[:24])
    assert not done.pending
    assert point_to_curve(done.shape, rings[2].shape) < 1
    assert project.first_waiting() == Key("a.png")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["landmark", "path", "remove", "move"]), st.integers(0, 99))))
def test_no_sequence_of_changes_moves_a_point_to_another_part(changes):
    paths = [aam.Path((1, 3, 2)), aam.Path((2, 5, 6), closed=False)]
    shape = aam.Shape(np.arange(16).reshape(8, 2), paths)
    first = aam.Template.of(shape)
    editor = aam.TemplateEditor(first)
    for action, number in changes:
        parts = editor.template.parts
        part = parts[number % len(parts)]
        if action in ("landmark", "path"):
            getattr(editor, f"add_{action}")()
        elif action == "move":
            editor.move(part.id, 1)
        elif part.id != first.parts[0].id:
            editor.remove(part.id)
    result, old = adopted(shape, editor.template), {part.id: part for part in first.parts}
    for part in editor.template.parts:
        expected = shape.points[list(old[part.id].indices)] if part.id in old else np.nan
        np.testing.assert_array_equal(result.points[list(part.indices)], expected)
