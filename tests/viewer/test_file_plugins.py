import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari_builtins.io import napari_write_points
from npe2 import PluginManifest
from PIL import Image

from napari_aam import AamError, Path, Shape, read_shapes, write_shapes
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.viewer.file_plugins import get_reader, write_layers

SIZE = (60, 100)
CORNERS = [[10, 10], [10, 50.25], [40, 50], [40, 10], [20, 20], [20, 30], [30, 25]]
SHAPE = Shape([*CORNERS, [5, 90]], (Path((0, 1, 2, 3)), Path((4, 5, 6), outer=False, hole=True)))


@pytest.fixture(autouse=True)
def _installed(npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari-aam"))


def opened(file):
    viewer = ViewerModel()
    viewer.open(file, plugin="napari-aam")
    return viewer


@pytest.mark.parametrize(
    "suffix", [".asf", ".tps", ".pts", ".zip", ".geojson", ".json", ".ljson", ".tsv", ".txt"]
)
def test_open_and_save(tmp_path, suffix):
    write_shapes(tmp_path / f"a{suffix}", SHAPE, SIZE)
    viewer = opened(tmp_path / f"a{suffix}")
    outlines, landmarks = viewer.layers
    np.testing.assert_allclose(np.vstack([*outlines.data, landmarks.data]), SHAPE.points, atol=1e-3)
    landmarks.data = landmarks.data + 1
    viewer.layers.save(str(tmp_path / f"b{suffix}"), plugin="napari-aam")
    [saved] = read_shapes(tmp_path / f"b{suffix}", SIZE)
    assert saved.paths == SHAPE.paths
    np.testing.assert_allclose(saved.points, [*CORNERS, [6, 91]], atol=1e-3)


def test_own_drawings_are_saved_in_the_images_pixels(tmp_path):
    viewer = ViewerModel()
    viewer.add_image(np.zeros(SIZE), name="wing", scale=(2, 2), translate=(100, 0))
    points = viewer.add_points([[120, 40]])
    with pytest.raises(AamError, match="size of its image"):
        write_layers(str(tmp_path / "a.tps"), [points.as_layer_data_tuple()])
    viewer.layers.save(str(tmp_path / "a.tps"), plugin="napari-aam")
    assert (tmp_path / "a.tps").read_text().splitlines()[:3] == ["LM=1", "20.00000 50.00000", "IMAGE=wing"]


def test_a_file_for_many_images_opens_as_a_stack_and_keeps_their_names(tmp_path):
    for name in ("a1", "a2", "a10"):
        Image.new("L", SIZE[::-1]).save(tmp_path / f"{name}.png")
    (tmp_path / "all.tps").write_text("LM=1\n5 50\nIMAGE=a10.png\nLM=1\n6 40\nIMAGE=a1.png\n")
    [points] = opened(tmp_path / "all.tps").layers
    assert points.data.tolist() == [[2, 10, 5], [0, 20, 6]]
    points.save(str(tmp_path / "again.tps"), plugin="napari-aam")
    lines = (tmp_path / "again.tps").read_text().splitlines()
    assert [line for line in lines if line.startswith("IMAGE")] == ["IMAGE=a1.png", "IMAGE=a10.png"]


def test_a_turned_photo_comes_along_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", SIZE).save(tmp_path / "a.jpg", exif=exif)
    write_shapes(tmp_path / "a.zip", SHAPE, tmp_path / "a.jpg")
    photo, _, landmarks = opened(tmp_path / "a.zip").layers
    assert (photo.data.shape, landmarks.data.tolist()) == (SIZE, [[5, 90]])


@pytest.mark.parametrize(
    ("name", "content", "ours"),
    [
        ("Results.csv", " ,X,Y\n1,2,3\n", True),
        ("broken.tps", "LM=3\n1 2\n", True),
        ("landmarks.csv", "index,axis-0,axis-1\n0,1,2\n", False),
        ("results.csv", "image,area\na.png,3\n", False),
        ("package.json", '{"version": 1, "type": "module"}', False),
        ("a.xml", "<OME/>", False),
        ("a.txt", "Notes\n", False),
        ("a.zip", "PK", False),
        ("video.asf", "0&\0\0", False),
    ],
)
def test_only_our_files_are_claimed(tmp_path, name, content, ours):
    (tmp_path / name).write_text(content)
    assert (get_reader(str(tmp_path / name)) is not None) == ours


def test_every_command_of_the_manifest_imports():
    manifest = PluginManifest.from_distribution("napari-aam")
    manifest.validate_imports()
    assert all("synthetic" in sample.display_name for sample in manifest.contributions.sample_data)


def test_a_point_on_a_channel_keeps_its_time_point(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.zeros((6, 2, *SIZE), "u1"), imagej=True, metadata={"axes": "TCYX"}
    )
    viewer = ViewerModel()
    viewer.add_image(tifffile.imread(tmp_path / "a.tif"), name="a")
    points = viewer.add_points([[3, 1, 10, 20], [3, 1, 30, 40]])
    napari_write_points(str(tmp_path / "a.csv"), *points.as_layer_data_tuple()[:2])
    viewer.layers.save(str(tmp_path / "a.zip"), plugin="napari-aam")
    for name in ("a.csv", "a.zip"):
        assert [record.plane for record in read_placed(tmp_path / name)] == [3]
    assert opened(tmp_path / "a.zip").layers[0].data[0].tolist() == [3, 0, 10, 20]
    with pytest.raises(AamError, match="Select its layer too"):
        write_layers(str(tmp_path / "other.zip"), [points.as_layer_data_tuple()])


def test_saving_undoes_rotation_affine_and_other_units(tmp_path):
    viewer = ViewerModel()
    shift = [[1, 0.2, 5], [0, 1, 7], [0, 0, 1]]
    image = viewer.add_image(np.zeros(SIZE), scale=(2, 3), rotate=30, affine=shift, units="um")
    viewer.add_points([np.divide(image.data_to_world((10, 20)), 1000)], units="mm")
    viewer.layers.save(str(tmp_path / "a.pts"), plugin="napari-aam")
    np.testing.assert_allclose(read_shapes(tmp_path / "a.pts")[0].points, [(10, 20)], atol=1e-3)
