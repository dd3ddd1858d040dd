import pickle
from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps

from napari_aam import AamError, read_image
from napari_aam.io import limits
from napari_aam.io.images.axes import Position
from napari_aam.io.images.orientation import stored_points, upright_points
from napari_aam.io.images.reading import list_images, open_image

RAMP = np.arange(48, dtype=np.uint16).reshape(6, 8) * 80
BYTES = (RAMP // 16).astype(np.uint8)


def numbered(*sizes):
    return np.arange(np.prod(sizes), dtype=np.uint16).reshape(sizes)


def save_dicom(file, pixels, meaning="MONOCHROME2", **tags):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SeriesInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    data.set_pixel_data(pixels, meaning, 12 if pixels.itemsize == 2 else 8)
    data.update(tags)
    data.save_as(file, enforce_file_format=True)
    return file


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", RAMP),
        ("a.bmp", BYTES),
        ("a.tif", RAMP / np.float32(7)),
        ("a.PNG", np.dstack([BYTES, BYTES, ~BYTES])),
    ],
)
def test_pixels_keep_their_depth(save_image, name, pixels):
    found = read_image(save_image(name, pixels))
    assert found.dtype == pixels.dtype
    np.testing.assert_array_equal(found, pixels)


def test_sixteen_bit_colour_is_not_cut(tmp_path):
    pixels = np.dstack([RAMP, RAMP + 1, RAMP + 2])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_alpha_is_dropped(save_image, name):
    np.testing.assert_array_equal(read_image(save_image(name, np.dstack([BYTES, ~BYTES]))), BYTES)
    assert read_image(save_image(name, np.dstack([BYTES] * 4))).shape == (6, 8, 3)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_gives_its_colours(tmp_path, name):
    image = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    image.putpalette([255, 0, 0, 0, 0, 255])
    image.save(tmp_path / name)
    assert read_image(tmp_path / name).tolist() == [[[255, 0, 0], [0, 0, 255]]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_and_points_turn_together(save_image, orientation):
    stored = np.zeros((24, 40), np.uint8)
    stored[3, 30] = 255
    file = save_image("a.jpg", stored, orientation)
    image = open_image(file)
    with Image.open(file) as photo:
        np.testing.assert_array_equal(image.read(), ImageOps.exif_transpose(photo))
    point = upright_points(np.array([[3, 30]]), image.size, orientation)
    assert tuple(point[0]) == np.unravel_index(image.read().argmax(), image.size)
    assert stored_points(point, image.size, orientation).tolist() == [[3, 30]]


def test_ome_stack_has_planes_colours_and_oblong_pixels(tmp_path):
    data = numbered(2, 2, 3, 6, 8)
    sizes = {"axes": "TCZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", data, metadata=sizes, photometric="minisblack")
    image = pickle.loads(pickle.dumps(open_image(tmp_path / "a.ome.tif")))
    assert (image.size, image.planes, image.spacing, image.unit) == ((6, 8), 6, (0.5, 0.25), "µm")
    np.testing.assert_array_equal(
        image.read(image.plane_at(Position(1, 1))), np.dstack([*data[1, :, 1], 0 * RAMP])
    )
    assert read_image(image.file).shape == (6, 6, 8, 3)


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "lzw"}, {"byteorder": ">"}])
def test_imagej_stack(tmp_path, options):
    data, about = numbered(3, 6, 8), {"axes": "ZYX", "unit": "micron"}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(4, 2), metadata=about, **options)
    image = open_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == ((0.5, 0.25), "µm")
    np.testing.assert_array_equal(image.read(2), data[2])
    np.testing.assert_array_equal(read_image(image.file), data)


@pytest.mark.parametrize(("channels", "planes"), [(4, 6), (5, 30)])
def test_a_slice_of_a_hyperstack_with_many_channels(tmp_path, channels, planes):
    data = numbered(2, 3, channels, 6, 8)[:, :, ::-1]
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    image = open_image(tmp_path / "a.tif")
    assert image.planes == planes
    np.testing.assert_array_equal(
        np.atleast_3d(image.read(image.plane_at(Position(1, 2))))[..., 0], data[1, 2, 0]
    )


def test_planes_that_were_appended_one_by_one(tmp_path):
    for plane in numbered(3, 6, 8):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), numbered(3, 6, 8))


def test_colour_stored_plane_by_plane(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", numbered(3, 6, 8), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), np.dstack(numbered(3, 6, 8)))


@pytest.mark.parametrize(
    ("dots", "unit", "spacing"), [(300, "INCH", None), (1000, "CENTIMETER", (0.01, 0.01))]
)
def test_a_printers_resolution_is_no_pixel_size(tmp_path, dots, unit, spacing):
    tifffile.imwrite(tmp_path / "a.tif", RAMP, resolution=(dots, dots), resolutionunit=unit)
    assert open_image(tmp_path / "a.tif").spacing == (spacing and pytest.approx(spacing))


def test_dicom_is_rescaled(tmp_path):
    file = save_dicom(tmp_path / "a.dcm", RAMP, RescaleSlope=2, RescaleIntercept=-1000, PixelSpacing=[0.5, 2])
    np.testing.assert_array_equal(read_image(file), RAMP * 2.0 - 1000)
    assert (open_image(file).spacing, open_image(file).unit) == ((0.5, 2), "mm")


def test_radiograph_is_inverted_and_has_the_imagers_spacing(tmp_path):
    file = save_dicom(
        tmp_path / "IM0001", RAMP, "MONOCHROME1", ImagerPixelSpacing=[0.1, 0.2], PatientName="Doe"
    )
    np.testing.assert_array_equal(read_image(file), 4095 - RAMP)
    assert open_image(file).spacing == (0.1, 0.2)
    assert b"Doe" not in pickle.dumps(open_image(file))


def test_multi_frame_dicom_with_functional_groups(tmp_path):
    shared, measures = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing, shared.PixelMeasuresSequence = [3, 4], [measures]
    file = save_dicom(tmp_path / "a.dcm", numbered(3, 6, 8), SharedFunctionalGroupsSequence=[shared])
    assert open_image(file).spacing == (3, 4)
    np.testing.assert_array_equal(read_image(file), numbered(3, 6, 8))


@pytest.mark.parametrize(
    ("syntax", "encode", "offset"),
    [
        ("JPEGLosslessSV1", partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12), 0),
        ("JPEGLosslessSV1", partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12), -100),
        ("JPEGLSLossless", imagecodecs.jpegls_encode, 0),
        ("JPEG2000Lossless", partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=12), 0),
    ],
)
def test_compressed_dicom(tmp_path, syntax, encode, offset):
    frames = numbered(3, 6, 8).astype(np.int16) + offset if offset else numbered(3, 6, 8)
    data = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", frames))
    data.PixelData = pydicom.encaps.encapsulate([encode(frame.view(np.uint16) & 4095) for frame in frames])
    data.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    data.save_as(tmp_path / "b.dcm")
    np.testing.assert_array_equal(read_image(tmp_path / "b.dcm"), frames)
    np.testing.assert_array_equal(open_image(tmp_path / "b.dcm").read(2), frames[2])


def test_a_series_follows_position_not_name(tmp_path):
    for name, depth in (("a", 2), ("b", 0), ("c", 1)):
        place = {"ImagePositionPatient": [0, 0, depth], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        save_dicom(tmp_path / f"{name}.dcm", RAMP + depth, **place)
    assert read_image(tmp_path)[:, 0, 0].tolist() == [0, 1, 2]
    save_dicom(tmp_path / "d.dcm", RAMP, SeriesInstanceUID="1.2.4")
    with pytest.raises(AamError, match="2 DICOM series"):
        read_image(tmp_path)


def test_real_cine_is_a_stack_in_time(shared):
    image = open_image(shared / "data/cine")
    assert (image.planes, image.size, image.unit) == (20, (256, 256), "mm")
    np.testing.assert_array_equal(image.read(7), read_image(shared / "data/cine/128.dcm"))


def test_listing_is_natural_and_skips_strays(tmp_path, save_image, save_text):
    for name in ("img10.png", "img2.JPG", "._img2.png", "sub/img1.png"):
        save_image(name)
    save_text("README", "hello")
    save_dicom(tmp_path / "IM1", RAMP)
    assert [file.name for file in list_images(tmp_path)] == ["IM1", "img2.JPG", "img10.png"]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.dcm", "absent.png"])
def test_what_is_no_image_is_named(tmp_path, save_text, name):
    save_text(name.replace("absent", "other"), "hello")
    with pytest.raises(AamError, match=name):
        read_image(tmp_path / name)


def test_a_huge_plane_is_refused_by_its_header(tmp_path):
    data = pydicom.dcmread(save_dicom(tmp_path / "a.dcm", RAMP))
    data.Rows = data.Columns = 60_000
    data.save_as(tmp_path / "a.dcm")
    (tmp_path / "a.pgm").write_bytes(b"P5 60000 60000 255 ")
    for name in ("a.dcm", "a.pgm"):
        with pytest.raises(AamError, match=f"limit of {limits.PLANE_PIXELS:,}"):
            open_image(tmp_path / name)


def test_a_stack_too_large_for_memory_is_still_read_by_plane(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_BYTES", 200)
    tifffile.imwrite(tmp_path / "a.tif", numbered(5, 6, 8))
    with pytest.raises(AamError, match="one plane at a time"):
        read_image(tmp_path / "a.tif")
    assert open_image(tmp_path / "a.tif").read(4)[0, 0] == 4 * 48


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.tif", "a.dcm"])
def test_damaged_images_give_pixels_or_our_error(tmp_path, save_image, damaged, monkeypatch, name):
    monkeypatch.setattr(limits, "PLANE_PIXELS", 10**6)
    file = save_dicom(tmp_path / name, RAMP) if name == "a.dcm" else save_image(name, BYTES)
    refused = 0
    for data in damaged(file.read_bytes(), 80):
        file.write_bytes(data)
        try:
            assert read_image(file).ndim >= 2
        except AamError:
            refused += 1
    assert refused
