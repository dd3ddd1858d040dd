from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_aam import AamError, Path, Shape, read_examples, sample
from napari_aam.engine.correspondence.matching import curve_of
from napari_aam.engine.correspondence.outlines import correspond, densify, layout, put_in_correspondence
from napari_aam.engine.geometry.pose import Pose, as_points, fit_pose, is_mirror_image

CHOPS = [example.shape for example in sample("chop", 5)]
CHOP = CHOPS[0]


def outlines(*runs, closed=True, lone=()):
    ends = np.cumsum([len(run) for run in runs])
    paths = [Path(range(end - len(run), end), closed) for run, end in zip(runs, ends, strict=True)]
    return Shape(np.vstack([*runs, np.reshape(lone, (-1, 2))]), paths)


def circle(count, radius=40, start=0.0, centre=(100, 100), lumps=0.0, phase=0.0):
    turns = start + 2 * np.pi * np.arange(count) / count
    return as_points(radius * (1 + lumps * np.cos(2 * turns + phase)) * np.exp(1j * turns)) + centre


def redrawn(shape, count=200, start=0.3, backwards=False):
    curves = [curve_of(shape, path) for path in shape.paths]
    runs = [as_points(c.at(c.evenly(count) + start * c.closed))[:: -1 if backwards else 1] for c in curves]
    return outlines(*runs, closed=shape.paths[0].closed)


def apart(first, second):
    return np.linalg.norm(first.points - second.points, axis=1)


def off_outline(points, shape):
    return shapely.distance(shapely.points(points), shapely.MultiLineString(list(shape.segments()))).max()


@settings(max_examples=25)
@given(
    st.integers(120, 400), st.floats(0, 1), st.booleans(), st.floats(-3, 3), st.floats(0.5, 2), st.booleans()
)
def test_any_start_direction_pose_and_side_gives_the_same_landmarks(
    count, start, back, angle, scale, mirrored
):
    true = CHOP.with_points(Pose(scale * np.exp(1j * angle), 50j, mirrored).apply(CHOP.points))
    drawn = redrawn(true, count, start, back)
    found = correspond(CHOP, drawn)
    assert found.paths == CHOP.paths
    assert apart(found, true).mean() < 2 * scale
    assert off_outline(found.points, drawn) < 1e-6


def test_another_specimen_keeps_its_outline_and_its_side_is_recognised():
    for true in CHOPS[1:]:
        for side in (1, -1):
            drawn = redrawn(true.with_points(true.points * (1, side)))
            found = correspond(CHOP, drawn)
            assert is_mirror_image(CHOP.points, found.points) == (side < 0)
            assert off_outline(drawn.points, found) < 0.9


@given(st.floats(0, 6.3), st.floats(0, 6.3), st.booleans())
def test_a_round_object_is_neither_spun_nor_mirrored(start, phase, backwards):
    template = outlines(circle(32, lumps=0.03))
    drawn = outlines(circle(57, 30, start, lumps=0.03, phase=phase)[:: -1 if backwards else 1])
    found = correspond(template, drawn)
    assert abs(fit_pose(template.points, found.points).angle) < 4
    assert not is_mirror_image(template.points, found.points)


def test_a_symmetric_object_is_turned_the_short_way():
    template = outlines(circle(40, lumps=0.4))
    drawn = outlines(Pose(np.exp(np.radians(150) * 1j)).apply(circle(90, lumps=0.4))[::-1])
    found = correspond(template, drawn)
    assert fit_pose(template.points, found.points).angle == pytest.approx(-30, abs=2)
    assert not is_mirror_image(template.points, found.points)


def test_a_round_hole_turns_with_its_object_whichever_was_drawn_first():
    template = outlines(CHOP.points, circle(16, 15, centre=CHOP.points.mean(axis=0)))
    true = template.with_points(Pose(1j, mirrored=True).apply(template.points))
    drawn = redrawn(true)
    assert apart(correspond(template, replace(drawn, paths=drawn.paths[::-1])), true).max() < 2.5


def test_names_tell_paths_apart_that_look_alike():
    pair = outlines(circle(20, centre=(0, -60)), circle(20, centre=(0, 60)))
    template = replace(pair, paths=[replace(p, name=n) for p, n in zip(pair.paths, "ab", strict=True)])
    drawn = redrawn(pair)
    drawn = replace(drawn, paths=[replace(p, name=n) for p, n in zip(drawn.paths, "ba", strict=True)])
    assert (correspond(template, drawn).points[:20, 1] > 0).all()


def test_an_open_path_keeps_its_ends_whichever_way_it_was_drawn():
    template = outlines(CHOP.points[:30], closed=False)
    found = correspond(template, redrawn(template, backwards=True))
    np.testing.assert_allclose(found.points[[0, -1]], template.points[[0, -1]])
    assert apart(found, template).max() < 1.5


def test_lone_landmarks_stay_and_turn_a_round_outline():
    template = outlines(circle(24), lone=[(130, 100), (120, 110), (100, 100)])
    lone = [(100, 130), (90, 120), (np.nan, np.nan)]
    found = correspond(template, outlines(circle(50, start=2), lone=lone))
    np.testing.assert_array_equal(found.points[24:], lone)
    np.testing.assert_allclose(found.points[0], (100, 140), atol=3)


def test_anchors_stay_and_the_rest_are_spaced_between_them():
    template, drawn = outlines(circle(24)), outlines(circle(96)[::-1])
    found = correspond(template, drawn, anchors={0: 40, 8: 8})
    np.testing.assert_array_equal(found.points[[0, 8]], drawn.points[[40, 8]])
    steps = np.linalg.norm(np.diff(found.points, axis=0), axis=1)
    np.testing.assert_allclose(steps, 2 * np.pi * 40 / 24, rtol=0.3)


def test_every_click_of_a_coarse_outline_is_kept():
    drawn = outlines(CHOPS[1].points[1::3][::-1])
    found = correspond(CHOP, drawn)
    assert np.linalg.norm(drawn.points[:, None] - found.points, axis=2).min(axis=1).max() < 1e-6


def test_points_clicked_one_for_one_are_at_most_renumbered():
    true = CHOPS[2]
    np.testing.assert_array_equal(correspond(CHOP, true).points, true.points)
    found = correspond(CHOP, outlines(np.roll(true.points, 17, axis=0)[::-1]))
    assert sorted(map(tuple, found.points)) == sorted(map(tuple, true.points))
    assert apart(found, true).mean() < 12  # within a step of the true numbers


def test_missing_points_and_repeated_vertices_do_no_harm():
    points = CHOP.points.copy()
    points[[0, 7]] = np.nan
    gappy = CHOP.with_points(points)
    assert apart(correspond(gappy, outlines(np.repeat(CHOP.points, 2, axis=0))), CHOP).max() < 3
    np.testing.assert_array_equal(correspond(CHOP, gappy).points, points)


@pytest.mark.parametrize(
    ("drawn", "anchors", "cause"),
    [
        (outlines(circle(9), circle(9)), None, "number of paths is 2, but the template has 1"),
        (outlines(circle(9), lone=[(0, 0)]), None, "number of lone landmarks is 1"),
        (outlines(np.ones((5, 2))), None, "no length"),
        (outlines(circle(40)), {0: 0, 10: 20, 20: 10, 30: 30}, "order"),
        (outlines(circle(40)), {0: 40}, "not there"),
    ],
)
def test_a_drawing_that_cannot_correspond_says_why(drawn, anchors, cause):
    with pytest.raises(AamError, match=cause):
        correspond(CHOP, drawn, anchors=anchors)


def test_densify_keeps_clicks_names_and_lone_landmarks():
    corners = np.array([(0, 0), (0, 100), (50, 100), (50, 0)], float)
    dense = densify(replace(outlines(corners, lone=[(25, 25)]), names=tuple("abcde")))
    assert len(dense.paths[0]) == 40
    kept = [index for index, name in enumerate(dense.names) if name]
    np.testing.assert_allclose(dense.points[kept], [*corners, (25, 25)], atol=1e-9)
    assert list(dense.lone) == [40]
    assert densify(CHOP) is CHOP


def test_densify_thins_a_traced_outline_without_moving_it():
    traced = redrawn(CHOP, 900)
    thinned = densify(traced)
    assert len(thinned.points) < 70
    assert off_outline(traced.points, thinned) < 0.9


def test_free_outlines_come_to_correspond():
    drawn = [redrawn(shape, 100 + 9 * i, i / 5, i % 2) for i, shape in enumerate(CHOPS)]
    found = put_in_correspondence(drawn)
    assert len({layout(shape) for shape in found}) == 1
    tip = np.linalg.norm(found[0].points - CHOP.points[15], axis=1).argmin()
    for shape, true in zip(found, CHOPS, strict=True):
        assert np.linalg.norm(shape.points[tip] - true.points[15]) < 12


def test_only_the_odd_ones_of_a_set_are_changed():
    rolled, two_paths = outlines(np.roll(CHOP.points, 20, axis=0)), outlines(circle(9), circle(9))
    shapes = [*CHOPS, two_paths, rolled, redrawn(CHOP)]
    found = put_in_correspondence(shapes)
    assert found[:6] == shapes[:6]
    assert all(apart(shape, CHOP).mean() < 12 for shape in found[6:])


@pytest.mark.parametrize("name", ["metacarpals", "chest", "hands"])
def test_real_outlines_drawn_anew_get_their_published_landmarks(shared, name):
    shapes = [example.shape for example in read_examples(shared / "data" / name / "test")][:6]
    assert put_in_correspondence(shapes) == shapes
    errors = [apart(correspond(shapes[0], redrawn(true, 300, backwards=True)), true) for true in shapes[1:]]
    assert np.mean(errors) < 0.02 * np.hypot(*np.ptp(shapes[0].points, axis=0))
