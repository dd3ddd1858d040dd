"""What is measured of an object that the volume cuts, and how much of a stack is read for it."""

from dataclasses import replace

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.io.images.arrays import from_array
from napari_aam.io.images.volume_images import volume_of
from napari_aam.measure.volume_sizes import measure_volume

STACK = from_array(np.full((20, 30, 30), 7, np.uint8))


def test_only_the_labels_that_the_volume_cuts_lose_their_sizes():
    labels = np.zeros((20, 30, 30), np.uint8)
    labels[:5, 10:20, 10:20], labels[5:8, 10:20, 10:20] = 1, 2
    row = measure_volume(aam.VolumeShape.of(labels), volume_of(STACK), STACK)
    assert row["cut_by_border"]
    assert [row[name] for name in ("volume", "surface_area", "label_1_volume", "label_1_surface_area")] == [
        None
    ] * 4
    assert (row["visible_volume"], row["label_1_visible_volume"], row["label_2_volume"]) == (800, 500, 300)
    assert row["mean_intensity"] == 7


@pytest.mark.parametrize(("z", "across"), [(-0.8, pytest.approx(19.8)), (-5, None)])
def test_a_measurement_that_needs_a_landmark_outside_is_empty(z, across):
    shape = aam.VolumeShape.of(None, [(5, 5, z), (5, 5, 19), (25, 5, 19), (25, 25, 19)], "abcd")
    editor = aam.TemplateEditor(aam.Template.of_landmarks("abcd"))
    editor.measure("across", "distance", "a", "b")
    editor.measure("inside", "distance", "c", "d")
    row = measure_volume(shape, None, STACK, editor.template)
    assert (row["across"], row["inside"]) == (across, 20)
    assert row["cut_by_border"] == (row["centroid_size"] is None) == (across is None)


class Watched:
    """An array of (channels, slices, rows, columns) that notes which planes are read."""

    def __init__(self, data):
        self.data, self.shape, self.read = data, data.shape, []

    def __getitem__(self, index):
        self.read.append(index)
        return self.data[index]


def test_a_fit_reads_one_channel_near_the_object_and_each_slice_once(kidney_model, kidneys):
    new = kidneys[-1]
    padded = np.pad(new.volume.data, ((0, 100), (0, 0), (0, 0)))
    data = Watched(np.stack([0 * padded, padded]))
    voxels = volume_of(from_array(data, axes=("channel", "slice"))).data
    model = replace(kidney_model, channel_count=2, searcher=replace(kidney_model.searcher, channels=(1,)))
    fit = model.search(aam.Volume(voxels, new.volume.affine), new.landmarks)
    assert np.abs(fit.landmarks - new.landmarks).max() < 3
    assert {channel for channel, _ in data.read} == {1}
    assert len(set(data.read)) == len(data.read) < 45
