import tracemalloc

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile

import napari_aam as aam
from napari_aam.io.images.arrays import from_array
from napari_aam.io.images.lazy_voxels import voxels_of
from napari_aam.io.images.reading import open_file
from napari_aam.io.images.volumes import label_bytes, label_suffix, time_points, voxel_to_world

VOXELS = np.arange(4 * 6 * 8, dtype=np.int16).reshape(4, 6, 8)
DIRECTIONS = np.array([[0, 0.6, -0.8], [1, 0, 0], [0, -0.8, -0.6]])  # columns: across, down, next slice
SIZES, ORIGIN = (0.5, 0.25, 2.0), (10.0, -20.0, 30.0)


def save_itk(file, voxels=VOXELS):
    image = SimpleITK.GetImageFromArray(voxels)
    image.SetSpacing(SIZES)
    image.SetOrigin(ORIGIN)
    image.SetDirection(DIRECTIONS.ravel())
    SimpleITK.WriteImage(image, file)
    return image


def save_series(folder, slices=range(4)):
    for number in slices:
        data = pydicom.Dataset()
        data.SOPClassUID, data.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
        data.set_pixel_data(VOXELS[number], "MONOCHROME2", 16)
        data.PixelSpacing, data.InstanceNumber = [SIZES[1], SIZES[0]], number + 1
        data.ImageOrientationPatient = DIRECTIONS.T[:2].ravel().tolist()
        data.ImagePositionPatient = (ORIGIN + number * SIZES[2] * DIRECTIONS[:, 2]).round(4).tolist()
        data.save_as(folder / f"{9 - number}.dcm", enforce_file_format=True)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.mhd", "series"])
def test_voxels_lie_where_itk_puts_them_and_so_do_labels(tmp_path, name):
    reference = save_itk(tmp_path / name.replace("series", "other.mha"))
    if name == "series":
        (tmp_path / name).mkdir()
        save_series(tmp_path / name)
    image = open_file(tmp_path / name)
    assert (image.planes, image.spacing, image.unit) == (4, pytest.approx((0.25, 0.5)), "mm")
    np.testing.assert_array_equal(voxels_of(image), VOXELS)
    np.testing.assert_array_equal(voxels_of(image)[1::2, :3, 2:], VOXELS[1::2, :3, 2:])
    np.testing.assert_array_equal(image.read(2), VOXELS[2])
    point = reference.TransformIndexToPhysicalPoint((7, 5, 3))
    assert (voxel_to_world(image) @ (3, 5, 7, 1))[:3] == pytest.approx(point, abs=1e-3)

    suffix, data = label_suffix(image), label_bytes(VOXELS % 3, image)
    (tmp_path / f"labels{suffix}").write_bytes(data)
    labels = SimpleITK.ReadImage(tmp_path / "labels.nii.gz")
    np.testing.assert_array_equal(SimpleITK.GetArrayFromImage(labels), VOXELS % 3)
    assert labels.TransformIndexToPhysicalPoint((7, 5, 3)) == pytest.approx(point, abs=1e-3)


def test_a_tiff_volume_and_its_labels_have_the_slice_distance(tmp_path):
    data, about = np.stack([VOXELS, VOXELS + 1]), {"axes": "TZYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(2, 4), metadata=about)
    image = open_file(tmp_path / "a.tif")
    assert time_points(image) == 2
    np.testing.assert_array_equal(voxels_of(image, time=1), VOXELS + 1)
    assert voxel_to_world(image) @ (1, 1, 1, 1) == pytest.approx((0.0005, 0.00025, 0.003, 1))
    suffix, content = label_suffix(image), label_bytes(VOXELS % 3, image)
    (tmp_path / f"labels{suffix}").write_bytes(content)
    np.testing.assert_allclose(voxel_to_world(open_file(tmp_path / "labels.tif")), voxel_to_world(image))


def test_nifti_in_time_with_scaled_values_and_microns(tmp_path):
    nifti = nibabel.Nifti1Image(np.stack([VOXELS, -VOXELS]).T, np.diag([5, 5, 20, 1]))
    nifti.header.set_slope_inter(0.5, 100)
    nifti.header.set_xyzt_units("micron", "msec")
    nifti.header["pixdim"][4] = 40
    nifti.to_filename(tmp_path / "a.nii.gz")
    image = open_file(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(voxels_of(image, time=1), 100 - VOXELS / 2)
    assert (image.spacing, image.indices_of(6)) == ((0.005, 0.005), {"time": 1, "slice": 2})
    assert (image.seconds_at(6), image.depth_at(6)) == pytest.approx((0.04, 0.04))


def test_a_header_that_contradicts_itself_gives_no_size(tmp_path):
    nifti = nibabel.Nifti1Image(VOXELS.T, np.eye(4))
    nifti.header.set_zooms((1.5, 1.5, 10))
    nifti.to_filename(tmp_path / "a.nii")
    assert open_file(tmp_path / "a.nii").spacing is None
    with pytest.raises(aam.AamError, match=r"1 x 1 x 1.*1.5 x 1.5 x 10"):
        voxel_to_world(open_file(tmp_path / "a.nii"))


def test_a_series_with_a_missing_slice_is_no_volume(tmp_path):
    save_series(tmp_path, [0, 1, 3])
    image = open_file(tmp_path)
    assert abs(image.depth_at(2) - image.depth_at(0)) == pytest.approx(6)
    with pytest.raises(aam.AamError, match="unevenly"):
        voxel_to_world(image)


@pytest.mark.parametrize(("name", "copies"), [("a.nii", 0.1), ("a.nii.gz", 1.2)])
def test_a_volume_is_copied_at_most_once(tmp_path, name, copies):
    voxels = np.zeros((64, 256, 256), np.int16)
    save_itk(tmp_path / name, voxels)
    image = open_file(tmp_path / name)
    tracemalloc.start()
    try:
        assert voxels_of(image).shape == voxels.shape
        assert tracemalloc.get_traced_memory()[1] < copies * voxels.nbytes
    finally:
        tracemalloc.stop()


def test_voxels_of_unknown_size_are_unit_cubes():
    assert voxel_to_world(from_array(VOXELS)) @ (1, 2, 3, 1) == pytest.approx((3, 2, 1, 1))


@pytest.mark.parametrize(
    "key",
    [2, np.s_[1:3, 2:, :5], np.s_[::-1, 3], np.s_[:, :, :, 1], np.s_[..., 0], np.s_[2:2], ([0, 3], [1, 1])],
)
def test_a_stack_is_sliced_as_its_array_would_be(tmp_path, key):
    data = np.stack([VOXELS, -VOXELS], axis=1)
    tifffile.imwrite(tmp_path / "a.tif", data, ome=True, metadata={"axes": "ZCYX"})
    voxels = voxels_of(open_file(tmp_path / "a.tif"))
    np.testing.assert_array_equal(voxels[key], np.moveaxis(data, 1, -1)[key], strict=True)
