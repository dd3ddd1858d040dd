"""Following objects through a series, and what a correction does to its neighbours."""

import numpy as np
import pytest
from PIL import Image

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.project import completeness, drawing, tracking
from napari_aam.project.document import Project
from napari_aam.project.entry import Entry, Key, Specimen
from napari_aam.project.instances import merged, not_among
from napari_aam.project.series_runs import track_all

SIDE, DRIFT = 256, 3  # pixels: the sample's width, and how far its ring moves between frames


@pytest.fixture(scope="module")
def rings():
    return aam.sample("ring", 5)


@pytest.fixture(scope="module")
def model(rings):
    return aam.train(rings[:4])


def moved(shape, columns):
    return shape.with_points(shape.points + np.array([0, columns]))


def series_of(folder, ring, present, twin=False):
    """The ring drifts over the frames where it is `present`. A twin to its right stays on all of them."""
    blank = np.random.default_rng(0).normal(np.median(ring.image), 4, ring.image.shape).astype(np.uint8)
    for number, is_there in enumerate(present):
        frame = np.roll(ring.image, DRIFT * number, axis=1) if is_there else blank
        Image.fromarray(np.hstack([frame, ring.image]) if twin else frame).save(folder / f"{number}.png")
    project = Project(folder)
    return project, project.keys


def areas(project):
    return np.array([project[key].shapes[0].surface().area for key in project.keys])


@pytest.mark.parametrize("twin", [False, True])
def test_a_gap_is_bridged_and_tracking_stops_where_the_object_ends(tmp_path, rings, model, twin):
    present = [0, 1, 1, 0, 1, 0, 0, 0, 1]
    project, keys = series_of(tmp_path, rings[4], present, twin)
    tracks = tracking.track(project, model, keys[1], [moved(rings[4].shape, DRIFT)])
    assert [number for number, key in enumerate(keys) if tracks.get(key)] == [2, 4]
    assert point_to_curve(tracks[keys[4]][0].shape, moved(rings[4].shape, 4 * DRIFT)) < 2.5
    assert tracking.describe(project, tracks).startswith("Tracked through 3 of 9 frames")


def test_tracking_keeps_other_objects_and_their_numbers_and_is_undone_at_once(tmp_path, rings, model):
    project, keys = series_of(tmp_path, rings[4], [1, 1, 1], twin=True)
    ours, twin = rings[4].shape, moved(rings[4].shape, SIDE)
    project.propose({keys[1]: Entry("proposed", (Specimen(moved(ours, 12)), Specimen(twin)))})
    project.propose({keys[2]: Entry("proposed", (Specimen(twin),))})
    before = [[shape.points.tolist() for shape in project[key].shapes] for key in keys]
    tracking.store(project, tracking.track(project, model, keys[0], [ours]), {})
    for number, order in ((1, (0, 1)), (2, (1, 0))):
        shapes = project[keys[number]].shapes
        assert point_to_curve(shapes[order[0]], moved(ours, number * DRIFT)) < 2.5
        np.testing.assert_allclose(shapes[order[1]].points, twin.points, atol=1e-3)
    project.undo()
    assert [[shape.points.tolist() for shape in project[key].shapes] for key in keys] == before


def test_a_correction_leaves_no_dip_in_the_series(tmp_path, rings, model):
    project, keys = series_of(tmp_path, rings[4], [1] * 7)
    first = model.search(rings[4].image).shape
    tracking.store(project, tracking.track(project, model, keys[0], [first]), {})
    project.accept(keys[0], [first])
    before = areas(project)
    [shape] = project[keys[3]].shapes
    centre = shape.points.mean(axis=0)
    project.edit(keys[3], [shape.with_points(centre + 0.9 * (shape.points - centre))])
    tracking.store(project, tracking.update_neighbours(project, model, keys[3]), project.last_step)
    sizes = np.sqrt(areas(project) / before)
    np.testing.assert_allclose(sizes, [1, 0.967, 0.933, 0.9, 0.9, 0.905, 0.91], atol=0.015)
    project.undo()
    np.testing.assert_array_equal(areas(project), before)


def test_tracking_ends_at_a_frame_accepted_as_empty_and_skips_one_that_cannot_be_read(tmp_path, rings, model):
    project, keys = series_of(tmp_path, rings[4], [1] * 5)
    (tmp_path / "1.png").write_bytes(b"no picture")
    project.accept(keys[3], [])
    tracks = tracking.track(project, model, keys[0], [rings[4].shape])
    assert [key for key in tracks if tracks[key]] == [Key("2.png")]


def test_rows_of_landmarks_and_touching_neighbours_are_told_apart():
    row = aam.Shape(np.array([(0.0, 0), (0, 50), (0, 100)]))
    square = aam.Shape(np.array([(20.0, 0), (20, 10), (30, 10), (30, 0)]))
    known = [Specimen(row), Specimen(square)]
    found = [Specimen(moved(square, 9)), Specimen(moved(square, 1)), Specimen(moved(row, 5))]
    assert not_among(found, known) == (found[0],)
    assert merged(known, found) == (found[2], found[1], found[0])


def test_an_unattended_run_starts_where_the_object_is_clear(tmp_path, rings, model):
    project, keys = series_of(tmp_path, rings[4], [0, 1, 1, 0])
    [outcome] = track_all(project, model)
    assert "Tracked through 2 of 4 frames" in outcome
    assert [len(project[key].shapes) for key in keys] == [0, 1, 1, 0]


def test_a_drawing_that_lacks_a_part_is_named(tmp_path, rings):
    project, keys = series_of(tmp_path, rings[4], [1, 1])
    shape = rings[4].shape
    project.accept(keys[0], [shape])
    assert completeness.describe(project) == ""
    project.edit(keys[1], [drawing.with_stroke(drawing.BLANK, shape.along(shape.paths[0]), closed=True)])
    assert completeness.describe(project).startswith("Unfinished: the drawing on 1.png")
