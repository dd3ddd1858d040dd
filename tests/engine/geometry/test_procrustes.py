import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from napari_aam.engine.geometry.pose import Pose, Pose3D, fit_pose
from napari_aam.engine.geometry.procrustes import align

HOOK = np.array([(0, 0), (0, 30), (10, 30), (10, 8), (50, 8), (50, 0)], float)
poses = st.builds(
    lambda scale, angle, row, column, side: Pose(scale * np.exp(1j * angle), complex(row, column), side),
    st.floats(0.2, 5),
    st.floats(-3.1, 3.1),
    st.floats(-500, 500),
    st.floats(-500, 500),
    st.booleans(),
)


def test_a_quarter_turn_is_anticlockwise_on_the_screen():
    pose = Pose(2j, 10 + 20j)
    assert (pose.angle, pose.scale) == (90, 2)
    assert pose.apply(np.array([(0, 1)])).tolist() == [[8, 20]]  # right becomes up


@given(poses)
def test_a_pose_is_recovered_and_undone(pose):
    moved = pose.apply(HOOK)
    found = fit_pose(HOOK, moved, pose.mirrored)
    assert (found.factor, found.shift) == pytest.approx((pose.factor, pose.shift), abs=1e-8)
    assert pose.undo(moved) == pytest.approx(HOOK, abs=1e-8)


@given(st.lists(poses, min_size=1, max_size=6))
def test_copies_of_one_shape_align_exactly_whatever_their_side(copies):
    shapes = np.array([pose.apply(HOOK) for pose in copies])
    alignment = align(shapes)
    assert np.abs(alignment.aligned - alignment.mean).max() < 1e-6
    for pose, aligned, points in zip(alignment.poses, alignment.aligned, shapes, strict=True):
        assert pose.apply(aligned) == pytest.approx(points, abs=1e-6)


def test_a_missing_point_is_filled_in_from_the_other_examples():
    shapes = np.array([HOOK, Pose(1.5j, 7).apply(HOOK)])
    true, shapes[1, 2] = shapes[1, 2].copy(), np.nan
    alignment = align(shapes)
    assert alignment.poses[1].apply(alignment.aligned[1])[2] == pytest.approx(true, abs=1e-6)


@given(st.integers(0, 1000))
def test_copies_of_one_shape_align_in_space_and_the_mirror_image_is_named(seed):
    rng = np.random.default_rng(seed)
    shape = rng.normal(size=(30, 3))
    turns = Rotation.from_quat(rng.normal(size=(4, 4))).as_matrix() * np.array([1, 1, -1, 1])[:, None, None]
    shapes = np.array([Pose3D(turn, rng.uniform(1, 3), rng.normal(size=3)).apply(shape) for turn in turns])
    alignment = align(shapes)
    assert np.abs(alignment.aligned - alignment.mean).max() < 1e-6
    assert [pose.mirrored for pose in alignment.poses] == [False, False, True, False]
    assert alignment.poses[2].apply(alignment.mean) == pytest.approx(shapes[2], abs=1e-6)
