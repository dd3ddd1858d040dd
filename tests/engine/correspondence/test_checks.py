import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_aam import Path, Shape, read_examples, sample
from napari_aam.engine.correspondence.checks import check_shapes

BONES = {example.name: example.shape for example in sample("bone", 7)}


def problems_with(points, shapes=BONES):
    changed = Shape(points, shapes["bone02"].paths)
    return [(found.name, found.kind, found.point) for found in check_shapes(shapes | {"bone02": changed})]


def test_mirrored_turned_and_incomplete_shapes_are_fine():
    points = BONES["bone02"].points[:, ::-1] * 3
    points[[0, 5]] = np.nan
    assert problems_with(points) == []


def test_a_wrong_count_names_the_image_and_both_counts():
    short = Shape(BONES["bone01"].points[:39], (Path(range(39)),))
    (problem,) = check_shapes(BONES | {"bone01": short})
    assert (problem.name, problem.kind) == ("bone01", "count")
    assert "39 points" in problem.message
    assert "40 points" in problem.message


@given(st.integers(0, 19), st.integers(2, 20), st.sampled_from([2, 7]))
def test_swapped_points_are_named(first, step, count):
    points = BONES["bone02"].points.copy()
    points[[first, first + step]] = points[[first + step, first]]
    assert problems_with(points, dict(list(BONES.items())[:count])) == [("bone02", "swapped", first)]


def test_a_path_that_crosses_itself_is_found_in_a_single_shape():
    bow = Shape(
        np.array([(0, 0), (0, 50), (40, 50), (50, 70), (50, 50), (40, 70), (60, 0)]), (Path(range(7)),)
    )
    (problem,) = check_shapes({"bow": bow})
    assert problem.kind == "crossing"
    assert f"near point {problem.point + 1}" in problem.message
    assert problem.point in (2, 3, 4, 5)


def test_a_stray_point_and_another_kind_of_object_are_outliers():
    points = BONES["bone02"].points.copy()
    points[10, 1] += 35
    assert problems_with(points) == [("bone02", "outlier", 10)]
    turns = np.arange(40) * np.pi / 20
    disc = 50 * np.stack([-np.cos(turns), np.sin(turns)], axis=1)
    assert [kind for _, kind, _ in problems_with(disc)] == ["outlier"]


@pytest.mark.parametrize("fill", [0.0, np.nan])
def test_a_shape_without_extent_does_not_disturb_the_others(fill):
    assert problems_with(np.full((40, 2), fill)) == []


@pytest.mark.parametrize("name", ["metacarpals", "chest", "hands", "wings"])
@pytest.mark.parametrize("part", ["train", "test"])
def test_real_annotations_raise_no_alarm(shared, name, part):
    assert (
        check_shapes({each.name: each.shape for each in read_examples(shared / "data" / name / part)}) == []
    )
