"""Files from other programs, with the values that those programs give."""

import csv

import liffile
import nd2
import numpy as np
import pytest

import napari_aam as aam


@pytest.fixture
def cases(shared):
    return shared / "cases"


@pytest.fixture
def measured(tmp_path):
    """The table's row for a square of ten pixels on one plane of a file."""

    def measure(file, plane=0, corner=2):
        square = np.array([(0, 0), (0, 10), (10, 10), (10, 0)]) + corner - 0.5
        item = aam.Item(file, [aam.Shape(square, [aam.Path(range(4))])], plane)
        summary = aam.export([item], tmp_path / f"{file.name}{plane}", contact_sheet=False, procrustes=False)
        [row] = csv.DictReader(summary.table.read_text("utf-8-sig").splitlines())
        return row

    return measure


def test_imagej_value_calibration_applies(cases, measured):
    row = measured(cases / "imagej/calibrated_values.tif", corner=50)
    assert float(row["mean_intensity"]) == pytest.approx(45.7, abs=0.05)


@pytest.mark.parametrize(
    ("name", "spacing", "unit"),
    [
        ("imagej/two_units.tif", (0.5, 0.5), "µm"),
        ("imagej/angstrom.tif", (2, 2), "Å"),
        ("images/print_resolution.tif", None, "px"),
        ("dicom/ultrasound.dcm", (0.3, 0.2), "mm"),
    ],
)
def test_pixel_size(cases, name, spacing, unit):
    image = aam.open_image(cases / name)
    assert (image.spacing, image.unit) == (spacing and pytest.approx(spacing), unit)


@pytest.mark.parametrize(
    "name", ["images/grey12.jp2", "images/colour16.ppm", "dicom/htj2k.dcm", "dicom/float.dcm"]
)
def test_values_are_as_stored(cases, name):
    assert np.unique(aam.read_image(cases / name)).tolist() == [1000]


def test_each_image_of_a_file_has_its_own_pixel_size(cases, measured):
    areas = [float(measured(cases / "images/two_pixel_sizes.ome.tif", plane)["area"]) for plane in (0, 1)]
    assert areas == pytest.approx([25, 1])


def test_images_of_different_sizes_are_all_there(cases, measured):
    image = aam.open_image(cases / "images/three_sizes.ome.tif")
    assert [image.read(plane).shape for plane in range(image.planes)] == [(30, 40), (32, 44), (50, 50)]
    assert measured(image.file, 2, corner=38)["mean_intensity"]
    with pytest.raises(aam.AamError, match="differ in size"):
        aam.read_image(image.file)


def test_a_thumbnail_is_passed_over(cases):
    assert aam.read_image(cases / "images/thumbnail_first.tif").shape == (300, 410)


def test_a_radiograph_is_shown_inverted_but_measured_as_stored(cases, measured):
    file = cases / "dicom/monochrome1.dcm"
    assert float(measured(file)["mean_intensity"]) == 1900
    assert aam.read_image(file)[5, 5] == aam.open_image(file).read_channels(0)[5, 5, 0] == 6090


def test_ybr_becomes_rgb(cases):
    assert aam.read_image(cases / "dicom/ybr_jpeg_ls.dcm")[5, 5] == pytest.approx((200, 30, 60), abs=1)


def test_a_series_in_time_and_depth(cases):
    image = aam.open_image(cases / "dicom/time_and_slice")
    assert [(axis.name, axis.length) for axis in image.axes] == [("time", 3), ("slice", 2)]
    assert aam.read_image(image.file)[:, 0, 0].tolist() == [0, 1, 10, 11, 20, 21]


@pytest.mark.parametrize("name", ["leaf.mha", "leaf.nii.gz"])
def test_mha_and_nifti_lie_as_the_photo_does(cases, name):
    image = aam.open_image(cases / "mha_and_nifti" / name)
    assert (image.spacing, image.unit) == ((0.25, 0.25), "mm")
    np.testing.assert_array_equal(image.read(), aam.read_image(cases / "mha_and_nifti/reference.png"))


def test_a_nifti_mask_pairs_with_its_image(cases, tmp_path):
    for name in ("leaf.nii.gz", "leaf_gt.nii.gz"):
        (tmp_path / name).symlink_to(cases / "mha_and_nifti" / name)
    [example] = aam.read_examples(tmp_path)
    found, mask = example.shape.mask((120, 200)), aam.read_image(tmp_path / "leaf_gt.nii.gz") > 0
    assert example.name == "leaf"
    assert (found & mask).sum() > 0.95 * (found | mask).sum()


@pytest.mark.parametrize(
    ("name", "lengths", "size", "spacing", "step"),
    [
        ("cluster.nd2", {"time": 3, "slice": 10, "channel": 2}, (31, 38), 0.1678, 0.5),
        ("time_channels_slices.czi", {"time": 3, "slice": 5, "channel": 2}, (170, 240), 0.0906, 0.32),
    ],
)
def test_microscope_stacks(cases, name, lengths, size, spacing, step):
    image = aam.open_image(cases / "microscopes" / name)
    assert {axis.name: axis.length for axis in image.axes} == lengths
    assert (image.size, image.unit, len(image.channel_names)) == (size, "µm", 2)
    assert (*image.spacing, image.depth_at(1)) == pytest.approx((spacing, spacing, step), abs=1e-4)
    assert image.seconds_at(lengths["slice"]) > image.seconds_at(0) == 0
    assert image.read_channels(image.planes - 1).shape == (*size, 2)


def test_nd2_planes_are_the_librarys_own(cases):
    stored = nd2.imread(file := cases / "microscopes/cluster.nd2")
    np.testing.assert_array_equal(aam.open_image(file).read_values(13), np.dstack(stored[1, 3]))


def test_a_leica_project_has_three_images(cases):
    image = aam.open_image(cases / "microscopes/wavelength_sweep.lif")
    assert [(part.size, part.unit) for part in image.parts] == [((64, 64), "µm")] * 3
    assert [part.spacing for part in image.parts] == [pytest.approx((0.1048, 0.1048), abs=1e-4)] * 3
    with liffile.LifFile(image.file) as document:
        np.testing.assert_array_equal(
            image.read(20 + 15 + 110 + 2 * 11 + 3), document.images[2].asarray()[1, 2, 3]
        )
    assert image.indices_of(21) == {"excitation wavelength": 1}
