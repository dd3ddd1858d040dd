"""What 3D examples may be, and what is said when they cannot be used."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import napari_aam as aam
from napari_aam.engine.progress import silent
from napari_aam.engine.volume import resampling
from napari_aam.engine.volume.volume_set import correspond_volumes
from napari_aam.engine.volume.voxels import canonical


def test_landmarks_alone_train_with_one_missing(kidneys):
    examples = [replace(each, labels=None) for each in kidneys[:3]]
    examples[0].landmarks[2] = np.nan
    fit = aam.train(examples).search(kidneys[-1].volume)
    assert np.linalg.norm(fit.landmarks - kidneys[-1].landmarks, axis=1).mean() < 1.5
    with pytest.raises(aam.AamError, match="landmarks alone"):
        fit.labels  # noqa: B018


def test_surface_points_correspond_through_a_turn_and_a_reflection():
    crank = np.zeros((24, 30, 40), int)
    crank[4:10, 4:10, 4:36] = crank[4:10, 4:26, 4:10] = crank[4:20, 4:10, 30:36] = 1
    first = aam.VolumeExample("crank", 100 * crank, crank)
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec((2, 1, -0.5)).as_matrix()
    moves = [np.eye(4), turn, np.diag([-1.2, 1.2, 1.2, 1])]
    copies = [
        replace(first, volume=aam.Volume(first.volume.data, move @ first.volume.affine)) for move in moves
    ]
    alignment = correspond_volumes(copies, silent).alignment
    assert [pose.mirrored for pose in alignment.poses] == [False, False, True]
    shapes = [pose.apply(points) for pose, points in zip(alignment.poses, alignment.aligned, strict=True)]
    for move, shape in zip(moves, shapes, strict=True):
        assert np.linalg.norm(shapes[0] @ move[:3, :3].T - shape, axis=1).mean() < 0.6


def test_a_ring_that_the_volume_cuts_keeps_its_hole(dice):
    def pipe(radius, seed):
        _, y, x = np.indices((8, 44, 44))
        labels = (np.abs(np.hypot(y - 22, (x - 22) / 1.2) - radius) < 3) * 7
        noise = np.random.default_rng(seed).normal(0, 8, labels.shape)
        return aam.VolumeExample("pipe", aam.Volume(12 * labels + noise, spacing=(4, 1, 1)), labels)

    new = pipe(11, 1)
    fit = aam.train([pipe(10, 0)]).search(new.volume)
    assert dice(fit.labels, new.labels) > 0.93
    assert fit.cut_by_border
    assert not fit.needs_review  # the example was cut as much


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: {"labels": 0 * e.labels}, "labels are empty"),
        (lambda e: {"labels": e.labels * 0.3}, "whole numbers"),
        (lambda e: {"labels": e.labels * 2}, "the same number"),
        (lambda e: {"labels": e.volume.data}, "split_objects"),
        (lambda e: {"labels": e.labels[1:]}, "but its volume is"),
        (lambda e: {"labels": np.pad([[[1]]], [(0, n - 1) for n in e.labels.shape])}, "too small"),
        (lambda e: {"landmark_names": e.landmark_names[::-1]}, "another order"),
        (lambda e: {"labels": None}, "has no labels"),
        (lambda e: {"landmarks": e.landmarks * (-1, -1, 1)}, "LPS or RAS"),
        (lambda e: {"landmarks": e.landmarks[1:], "landmark_names": ()}, "4 landmarks"),
    ],
)
def test_a_bad_example_is_named(kidneys, change, message):
    with pytest.raises(aam.AamError, match=f"kidney02.*{message}"):
        aam.train([kidneys[0], replace(kidneys[1], **change(kidneys[1]))])


def test_an_affine_and_a_spacing_that_disagree_are_refused():
    with pytest.raises(aam.AamError, match="but the spacing is"):
        aam.Volume(np.zeros((4, 4, 4)), np.eye(4), spacing=(5, 1, 1))


def test_a_volume_past_the_limit_is_refused_unread():
    with pytest.raises(aam.AamError, match="2,147,483,648 voxels"):
        aam.Volume(np.broadcast_to(np.uint8(0), (1400, 1400, 1400)))


@given(st.integers(0, 1000))
def test_a_linear_ramp_is_sampled_exactly_at_any_obliquity_and_level(seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix() * rng.choice([-1, 0.7, 1.3], 3)
    indices, slope = np.moveaxis(np.indices((40, 41, 42)), 0, -1), rng.normal(size=3)
    volume = canonical(aam.Volume(indices @ affine[:3, :3].T @ slope, affine))
    pyramid = resampling.VolumePyramid(volume, (0,), rng.uniform(0.5, 2), volume.whole)
    points = volume.to_world(rng.uniform(16, 24, (5, 3)))
    assert pyramid.level(rng.uniform(0.5, 4)).at(points) == pytest.approx(points @ slope, abs=1e-3)


def test_a_large_volume_is_read_in_slabs_and_held_reduced(monkeypatch):
    monkeypatch.setattr(resampling, "SLAB_VOXELS", 20_000)
    monkeypatch.setattr(resampling, "MOST_HELD", 50_000)
    reads = []

    class Lazy:
        shape = (64, 64, 64)

        def __getitem__(self, window):
            reads.append(np.ones(self.shape)[window].size)
            return np.ones(self.shape)[window]

    volume = aam.Volume(Lazy())
    assert resampling.VolumePyramid(volume, (0,), 1, volume.whole).base.values.size <= 50_000
    assert (sum(reads), max(reads) <= 20_000) == (64**3, True)
