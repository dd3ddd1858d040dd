import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_aam import AamError, Path, Shape, read_shapes, write_shapes
from napari_aam.io.annotations.formats.catalogue import WRITTEN_FORMATS as FORMATS
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.io.images.axes import Axis
from napari_aam.io.images.image import Image
from napari_aam.io.images.orientation import stored_points

IMAGE = Image("=Müller 1.png", (600, 1000), (0.5, 0.25), "mm")
GENERAL = [name for name in FORMATS if name not in ("roi", "deeplabcut")]  # these hold less


def again(folder, name, shapes, image=IMAGE, **options):
    file = folder / f"a{FORMATS[name].suffix}"
    write_shapes(file, shapes, image, format=name, **options)
    return read_placed(file, image, format=name if name.startswith("pts") else None)


def assert_same(found, shapes, name):
    assert [record.shape.paths for record in found] == [shape.paths for shape in shapes]
    for record, shape in zip(found, shapes, strict=True):
        np.testing.assert_allclose(
            record.shape.points, shape.points, atol=0.5 if name == "dlib" else 1e-3, rtol=0
        )


@st.composite
def any_shapes(draw):
    paths, count = [], 0
    for size in draw(st.lists(st.integers(1, 6), min_size=3, max_size=5)):
        if size > 1:
            flags = draw(st.tuples(*[st.booleans()] * 4))
            paths.append(
                Path(tuple(range(count, count + size)), *flags, draw(st.sampled_from(["", 'é, "x"'])))
            )
        count += size
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    points = rng.uniform(-20, 590, (count, 2)).round(draw(st.sampled_from([0, 3, 9])))
    points[1:][rng.random(count - 1) < draw(st.sampled_from([0, 0.3]))] = np.nan
    return Shape(points, tuple(paths))


@pytest.mark.parametrize("name", GENERAL)
@settings(max_examples=15)
@given(shape=any_shapes(), copies=st.integers(1, 3))
def test_any_shapes_come_back(tmp_path_factory, name, shape, copies):
    shapes = [shape.with_points(shape.points + copy) for copy in range(copies)]
    assert_same(again(tmp_path_factory.getbasetemp(), name, shapes), shapes, name)


@pytest.mark.parametrize("name", GENERAL)
@pytest.mark.parametrize("times", [1, 2, 6])
def test_planes_come_back(tmp_path, rich_shape, name, times):
    stack = Image(
        "a.tif",
        (60, 100),
        (1, 1),
        "mm",
        axes=tuple(Axis(*axis) for axis in (("time", times), ("slice", 6 // times)) if axis[1] > 1),
    )
    assert [r.plane for r in again(tmp_path, name, [rich_shape] * 3, stack, planes=[0, 4, 4])] == [0, 4, 4]


@pytest.mark.parametrize("name", GENERAL)
def test_shapes_on_a_turned_photo_come_back(tmp_path, rich_shape, name):
    photo = Image("a.jpg", (60, 100), (1, 1), "mm", orientation=6)
    assert_same(again(tmp_path, name, [rich_shape], photo), [rich_shape], name)


@pytest.mark.parametrize("suffix", [".zip", ".geojson", ".json", ".tps", ".asf"])
def test_a_photos_turn_is_not_lost_where_only_its_pixels_are_given(tmp_path, save_image, rich_shape, suffix):
    photo = save_image("photos/a.jpg", np.zeros((100, 60), np.uint8), orientation=6)
    file, pixels = tmp_path / f"a{suffix}", np.zeros((60, 100))
    stored = rich_shape.with_points(stored_points(rich_shape.points, (60, 100), 6))
    for shape, written_on, read_on in (
        (rich_shape, photo, pixels),
        (rich_shape, photo, None),
        (rich_shape, pixels, photo),
        (stored, pixels.T, photo),
    ):
        write_shapes(file, shape, written_on)
        np.testing.assert_allclose(read_shapes(file, read_on)[0].points, rich_shape.points, atol=1e-3)


@pytest.mark.parametrize("name", [name for name in GENERAL if name not in ("tps", "geomorph", "xy")])  # empty
def test_no_shapes_come_back_as_none(tmp_path, name):
    assert again(tmp_path, name, []) == []


@pytest.mark.parametrize("suffix", [".asf", ".tps"])
def test_our_files_are_read_without_their_image(tmp_path, rich_shape, suffix):
    write_shapes(tmp_path / f"a{suffix}", rich_shape, np.zeros((60, 100, 3)))
    np.testing.assert_allclose(read_shapes(tmp_path / f"a{suffix}")[0].points, rich_shape.points, atol=1e-4)
    with pytest.raises(AamError, match="size of its image"):
        write_shapes(tmp_path / f"b{suffix}", rich_shape)


def test_a_roi_file_takes_one_path(tmp_path, rich_shape, egg):
    shape = Shape(egg(9) + 7000, (Path(tuple(range(9))),))
    assert_same(again(tmp_path, "roi", [shape]), [shape], "roi")
    with pytest.raises(AamError, match=r"\.zip"):
        write_shapes(tmp_path / "b.roi", rich_shape)


@pytest.mark.parametrize("name", [name for name in GENERAL if not name.startswith("pts") or name == "pts"])
def test_damaged_files_give_shapes_or_our_error(tmp_path, rich_shape, damaged, name):
    file = tmp_path / f"a{FORMATS[name].suffix}"
    write_shapes(file, [rich_shape] * 2, IMAGE, format=name, planes=[0, 1])
    assert_only_our_errors(file, damaged(file.read_bytes(), 100))


def test_damaged_real_files_give_shapes_or_our_error(tmp_path, shared, damaged):
    for source in sorted((shared / "formats").glob("*/*")):
        if source.stat().st_size < 10_000:
            assert_only_our_errors(tmp_path / source.name, damaged(source.read_bytes(), 30))


def assert_only_our_errors(file, contents):
    messages = []
    for data in contents:
        file.write_bytes(data)
        try:
            assert all(shape.points.shape[1] == 2 for shape in read_shapes(file, IMAGE))
        except AamError as error:
            messages.append(str(error))
    assert all(message.startswith(str(file)) and len(message) < 700 for message in messages)
