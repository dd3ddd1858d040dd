"""Each format's rules on axes, units and values, beyond the one file that showed a fault."""

import sys

import imagecodecs
import numpy as np
import PIL.Image
import pydicom
import pytest
import tifffile
import zarr
from pylibCZIrw import czi

import napari_aam as aam
from napari_aam.io import limits
from napari_aam.io.images.axes import Position
from napari_aam.io.images.lazy_voxels import voxels_of
from napari_aam.io.images.reading import list_images, open_file
from napari_aam.project.images import FolderImages

RAMP = np.arange(48, dtype=np.uint8).reshape(6, 8)


def numbered(*sizes):
    return np.arange(np.prod(sizes), dtype=np.uint16).reshape(sizes)


@pytest.mark.parametrize(
    ("pixels", "about", "expected"),
    [
        (RAMP, {"cf": 1, "c0": 1, "c1": 2, "c2": 3}, 1 + 2 * 10 + 3 * 100),
        (RAMP, {"cf": 0, "c0": -20, "c1": 1, "zeroclip": "true"}, 0),
        (RAMP, {"cf": 7, "c0": 2, "c1": 1, "c2": 10, "c3": 4}, 3),
        (RAMP, {"cf": 21}, np.log10(25.5)),
        (RAMP.astype(np.int16), {"cf": 0, "c0": -32768, "c1": 1}, 10),
        (RAMP.astype(np.float32), {"cf": 0, "c0": 5, "c1": 2}, 10),
    ],
)
def test_imagej_curves(tmp_path, pixels, about, expected):
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata=about | {"vunit": "OD"})
    assert open_file(tmp_path / "a.tif").read_values()[1, 2, 0] == pytest.approx(expected)


def test_ome_sizes_each_have_a_unit(tmp_path):
    about = {"axes": "ZYX", "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    about |= {"PhysicalSizeZ": 0.002, "PhysicalSizeZUnit": "mm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", numbered(5, 6, 8), metadata=about)
    image = open_file(tmp_path / "a.ome.tif")
    assert (image.spacing, image.unit, image.depth_at(1)) == ((500, 250), "nm", 2000)


@pytest.mark.parametrize(("dots", "is_size"), [(118, False), (236.22, False), (28.35, False), (200, True)])
def test_resolutions_in_centimetres(tmp_path, dots, is_size):
    tifffile.imwrite(tmp_path / "a.tif", RAMP, resolution=(dots, dots), resolutionunit="CENTIMETER")
    assert (open_file(tmp_path / "a.tif").spacing is not None) == is_size


@pytest.mark.parametrize("order", [1, -1])
def test_an_unmarked_thumbnail_is_no_image(tmp_path, order):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for size in [(6, 8), (60, 80)][::order]:
            tiff.write(numbered(*size), metadata=None)
    assert aam.read_image(tmp_path / "a.tif").shape == (60, 80)


def test_white_at_zero_is_measured_as_stored(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP, photometric="miniswhite")
    np.testing.assert_array_equal(aam.read_image(tmp_path / "a.tif"), 255 - RAMP)
    np.testing.assert_array_equal(open_file(tmp_path / "a.tif").read_values()[..., 0], RAMP)


@pytest.mark.parametrize(
    "content",
    [b"P5 2 1 4095\n\x03\xe8\x00\x07", b"P5 2 1 65535\n\x03\xe8\x00\x07", b"P2 2 1 1023\n1000 # remark\n7\n"],
)
def test_pgm_values_are_not_stretched(tmp_path, content):
    (tmp_path / "a.pgm").write_bytes(content)
    assert aam.read_image(tmp_path / "a.pgm").tolist() == [[1000, 7]]


def test_deep_colour_jpeg_2000(tmp_path):
    pixels = numbered(40, 40, 3) % 4096
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(pixels, reversible=True, bitspersample=12))
    np.testing.assert_array_equal(aam.read_image(tmp_path / "a.jp2"), pixels)


@pytest.mark.parametrize(("meaning", "stored"), [("YBR_FULL", (84, 114, 211)), ("RGB", (200, 30, 60))])
def test_colour_in_lossless_jpeg_follows_the_dicom_header(tmp_path, meaning, stored):
    data, pixels = pydicom.Dataset(), np.full((8, 8, 3), stored, np.uint8)
    data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    data.set_pixel_data(pixels, meaning, 8)
    data.PixelData = pydicom.encaps.encapsulate([imagecodecs.jpeg8_encode(pixels, lossless=True)])
    data.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert aam.read_image(tmp_path / "a.dcm")[0, 0] == pytest.approx((200, 30, 60), abs=1)


def test_cine_slices_are_put_in_order_by_trigger_time(tmp_path):
    for number, (depth, time) in enumerate((depth, time) for depth in (0, 1) for time in (2, 0, 1)):
        data = pydicom.Dataset()
        data.SOPClassUID, data.SeriesInstanceUID = pydicom.uid.MRImageStorage, "1.2.3"
        data.set_pixel_data(RAMP * 0 + 10 * time + depth, "MONOCHROME2", 8)
        data.ImagePositionPatient, data.ImageOrientationPatient = [0, 0, 8 * depth], [1, 0, 0, 0, 1, 0]
        data.TriggerTime, data.InstanceNumber, data.PixelSpacing = 40 * time, number, [1, 1]
        data.save_as(tmp_path / f"{number}.dcm", enforce_file_format=True)
    assert aam.read_image(tmp_path)[:, 0, 0].tolist() == [0, 1, 10, 11, 20, 21]
    assert (open_file(tmp_path).seconds_at(3), open_file(tmp_path).depth_at(3)) == (0.04, 8)


@pytest.mark.parametrize("order", ["TZCYX", "TCZYX", "CZTYX"])
def test_every_way_to_name_a_place_gives_one_plane(tmp_path, order):
    data = numbered(4, 3, 5, 6, 8)
    stored = data.transpose(["TZCYX".index(letter) for letter in order])
    tifffile.imwrite(tmp_path / "a.ome.tif", stored, metadata={"axes": order}, photometric="minisblack")
    image, at = open_file(tmp_path / "a.ome.tif"), {"T": 2, "Z": 1, "C": 4}
    assert (image.planes, image.channels) == (12, 5)
    for position in (
        Position(2, 1, 4),
        Position(page=2 * 15 + 1 * 5 + 4),
        Position(indices=tuple(at[letter] for letter in order[:3])),
        Position(indices=tuple(at[letter] for letter in order[:3] if letter != "C")),
        image.position_of(7),
    ):
        assert image.plane_at(position) == 7
    np.testing.assert_array_equal(image.read_channels(7), np.dstack(data[2, 1]))
    np.testing.assert_array_equal(aam.read_image(image.file)[12 * 4 + 7], data[2, 1, 4])
    with pytest.raises(aam.AamError, match="slice 3 of a stack with 3"):
        image.plane_at(Position(0, 3))


def test_czi_scenes_and_colours(tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as document:
        document.write(np.full((6, 8, 3), (1, 2, 3), np.uint8), scene=0)
        document.write(np.full((7, 9, 3), (4, 5, 6), np.uint8), location=(100, 50), scene=1)
        document.write_metadata(scale_x=2e-7, scale_y=4e-7)
    image = open_file(tmp_path / "a.czi")
    assert (image.read(1).shape, image.read(1)[0, 0].tolist()) == ((7, 9, 3), [6, 5, 4])
    assert image.part_at(1).spacing == pytest.approx((0.4, 0.2))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_is_read_by_level_and_region(tmp_path, monkeypatch, version):
    group, data = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version), numbered(2, 64, 80)
    group.create_array("0", data=data)
    group.create_array("1", data=data[:, ::4, ::4] + 1)  # so that the values tell which level was read
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    levels = [
        {"path": path, "coordinateTransformations": [{"type": "scale", "scale": [1, size, size]}]}
        for path, size in (("0", 0.5), ("1", 2))
    ]
    about = {"multiscales": [{"axes": axes, "datasets": levels}]}
    group.attrs.update({"ome": about} if version == 3 else about)
    [file] = list_images(tmp_path)
    assert (open_file(file).spacing, open_file(file).unit) == ((0.5, 0.5), "µm")
    np.testing.assert_array_equal(open_file(file).read_channels(), np.dstack(data))

    aam.write_shapes(tmp_path / "a.pts", aam.Shape([(5, 5), (5, 30), (40, 9)]))
    assert [example.image.shape for example in aam.read_examples(tmp_path)] == [(64, 80, 2)]

    monkeypatch.setattr(limits, "PLANE_PIXELS", 1000)
    plane = open_file(file).read_channels()
    assert (plane.shape, plane.dtype) == ((64, 80, 2), np.uint16)
    np.testing.assert_array_equal(plane[10:20, 30:50:2], np.dstack(data)[10:20, 30:50:2])
    np.testing.assert_array_equal(plane[..., 1][8::8, ::4], data[1, 8::8, ::4] + 1)
    with pytest.raises(aam.AamError, match="region"):
        np.asarray(plane)


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nd2", None)
    monkeypatch.delitem(sys.modules, "napari_aam.io.images.nikon", raising=False)
    (tmp_path / "a.nd2").write_bytes(b"")
    with pytest.raises(aam.AamError, match=r"a.nd2.*napari-aam\[microscopes\]"):
        aam.open_image(tmp_path / "a.nd2")


def test_frames_stored_slice_by_slice_keep_their_order_and_get_their_axes(tmp_path):
    data, places = pydicom.Dataset(), [(time, depth) for depth in (0, 1) for time in (0, 1, 2)]
    data.SOPClassUID = pydicom.uid.EnhancedMRImageStorage
    data.set_pixel_data(np.stack([RAMP * 0 + 10 * time + depth for time, depth in places]), "MONOCHROME2", 8)
    data.ImageOrientationPatient, data.PixelSpacing = [1, 0, 0, 0, 1, 0], [1, 1]
    data.PerFrameFunctionalGroupsSequence = [pydicom.Dataset() for _ in places]
    for group, (time, depth) in zip(data.PerFrameFunctionalGroupsSequence, places, strict=True):
        group.PlanePositionSequence = group.FrameContentSequence = [item := pydicom.Dataset()]
        item.ImagePositionPatient, item.TemporalPositionIndex = [0, 0, -5 * depth], time + 1
    data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    image = open_file(tmp_path / "a.dcm")
    assert aam.read_image(image.file)[:, 0, 0].tolist() == [0, 10, 20, 1, 11, 21]
    assert (image.indices_of(5), image.plane_at(Position(1, 1))) == ({"time": 2, "slice": 1}, 4)
    assert voxels_of(image, time=2)[:, 0, 0].tolist() == [20, 21]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
@pytest.mark.parametrize("colour", [False, True])
def test_an_animation_is_a_stack_without_times(tmp_path, suffix, colour):
    frames = np.zeros((3, 6, 8, 3), np.uint8)  # the first is black, so only the others show the colour
    frames[1, 2:4], frames[2, :, 5:] = 90, (200, 30, 60) if colour else 200
    first, *rest = map(PIL.Image.fromarray, frames if colour else frames[..., 0])
    first.save(file := tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True, duration=40)
    expected = frames if colour or suffix == ".webp" else frames[..., 0]  # WebP has no grey
    np.testing.assert_array_equal(aam.read_image(file), expected)
    assert (open_file(file).indices_of(2), open_file(file).seconds_at(2)) == ({"time": 2}, None)
    (images := FolderImages(tmp_path)).count_planes()
    assert images.planes == {file.name: 3}


def test_an_animated_png_keeps_16_bits_and_drops_its_poster(tmp_path):
    poster, *frames = map(PIL.Image.fromarray, 300 * numbered(3, 6, 8))
    poster.save(tmp_path / "a.png", save_all=True, append_images=frames, default_image=True)
    np.testing.assert_array_equal(aam.read_image(tmp_path / "a.png"), 300 * numbered(3, 6, 8)[1:])


def test_frames_that_cannot_be_read_are_not_dropped(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 255\nab" * 2)
    (tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(numbered(2, 6, 8, 3)))
    for name in ("a.pgm", "a.png"):
        with pytest.raises(aam.AamError, match="as a TIFF stack"):
            aam.read_image(tmp_path / name)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_an_lsm_file_has_its_voxel_size_and_no_display_colours(tmp_path, compression):
    about = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    stated = {"MagicNumber": 67127628, "StructureSize": about.nbytes, "ScanType": 6, "TimeIntervall": 1.5}
    stated |= {"DimensionX": 8, "DimensionY": 6, "DimensionZ": 2, "DimensionTime": 2, "DimensionChannels": 1}
    for name, value in (stated | {"VoxelSizeX": 2e-7, "VoxelSizeY": 4e-7, "VoxelSizeZ": 3e-6}).items():
        about[name] = value
    green, tag = np.outer([0, 257, 0], range(256)).astype(np.uint16), (34412, "B", 0, about.tobytes(), True)
    with tifffile.TiffWriter(file := tmp_path / "a.lsm") as tiff:
        for number in range(4):  # each plane is followed by its thumbnail
            options = {"metadata": None, "compression": compression, "extratags": [tag] * (number == 0)}
            tiff.write(RAMP + number, colormap=green, **options)
            tiff.write(np.zeros((3, 3, 4), np.uint8), photometric="rgb", subfiletype=1, metadata=None)
    image = open_file(file)
    assert (image.spacing, image.unit, image.depth_at(3), image.seconds_at(3)) == ((0.4, 0.2), "µm", 3, 1.5)
    np.testing.assert_array_equal(aam.read_image(file), [RAMP + number for number in range(4)])


def mapping(first, last, unit="mm2/s", **values):
    item, code = pydicom.Dataset(), pydicom.Dataset()
    code.CodeValue, item.MeasurementUnitsCodeSequence = unit, [code]
    item.add_new("RealWorldValueFirstValueMapped", "US", first)
    item.add_new("RealWorldValueLastValueMapped", "US", last)
    item.update({f"RealWorldValue{name}": value for name, value in values.items()})
    return item


@pytest.mark.parametrize("is_enhanced", [False, True])
@pytest.mark.parametrize(("modality", "expected"), [("MR", [np.nan, 7, 9, 2.5]), ("CT", [0, 10, 20, 30])])
def test_dicom_real_world_values(tmp_path, is_enhanced, modality, expected):
    data, group = pydicom.Dataset(), pydicom.Dataset()
    data.SOPClassUID, data.Modality = pydicom.uid.MRImageStorage, modality
    data.set_pixel_data(RAMP, "MONOCHROME2", 8)
    data.RescaleSlope, data.RescaleIntercept, data.SharedFunctionalGroupsSequence = 10, 0, [group]
    (group if is_enhanced else data).RealWorldValueMappingSequence = [
        mapping(3, 255, Slope=0.5, Intercept=1.0),
        mapping(0, 255, "um2/s", Slope=500.0, Intercept=0.0),
        mapping(1, 2, LUTData=[7.0, 9.0]),
    ]
    data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    np.testing.assert_array_equal(open_file(tmp_path / "a.dcm").read_values()[0, :4, 0], expected)


@pytest.mark.parametrize(
    "syntax", ["ImplicitVRLittleEndian", "DeflatedExplicitVRLittleEndian", "RLELossless"]
)
def test_frames_are_read_in_any_order_and_again_after_a_change(tmp_path, syntax):
    for frames in (numbered(3, 6, 8), numbered(4, 6, 8) + 1):
        data = pydicom.Dataset()
        data.SOPClassUID = pydicom.uid.MRImageStorage
        data.set_pixel_data(frames, "MONOCHROME2", 16)
        if syntax == "RLELossless":
            data.compress(pydicom.uid.RLELossless)
        data.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
        data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
        image = open_file(tmp_path / "a.dcm")
        np.testing.assert_array_equal([image.read(2), image.read(0)], frames[[2, 0]])
        np.testing.assert_array_equal(aam.read_image(image.file), frames)
