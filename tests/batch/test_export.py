import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_aam import AamError, Path, Shape, read_shapes, segment
from napari_aam.batch import contact_sheet
from napari_aam.batch.export import Item, export
from napari_aam.engine.geometry.pose import Pose
from napari_aam.io.images.reading import open_image

# A frame of 20 rows by 40 columns around a hole of 10 by 10, with its edges between pixels.
CORNERS = np.array([(10, 10), (10, 50), (30, 50), (30, 10), (15, 20), (15, 30), (25, 30), (25, 20)]) - 0.5
FRAME = Shape(CORNERS, (Path(range(4), name="wall"), Path(range(4, 8), outer=False, hole=True)))
PIXELS = np.zeros((60, 80))
PIXELS[10:30, 10:50], PIXELS[15:25, 20:30] = 8, 16


def test_measurements_are_in_physical_units_with_non_square_pixels(out, table):
    export([Item(("frame", PIXELS, (2.0, 0.5), "µm"), [FRAME], status="accepted")], out)
    (row,) = table()
    assert (row["unit"], row["status"], row["confidence"]) == ("µm", "accepted", "")
    expected = {
        "area": 700,
        "mean_intensity": 8,
        "wall_area": 800,
        "wall_perimeter": 2 * (40 + 20),
        "wall_mean_intensity": 9,
        "path2_area": 100,
        "path2_perimeter": 2 * (20 + 5),
        "path2_mean_intensity": 16,
        "centre_row": 19.5,
        "centre_column": 27,
        "centroid_size": np.sqrt(4 * 20**2 + 4 * 10**2 + 4 * 10**2 + 4 * 2.5**2 + 8 * 1.25**2),
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected)
    assert open_image(out / "labels/frame.tif").spacing == pytest.approx((2, 0.5))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_fluorescence_channels_are_measured_each_on_its_own(tmp_path, out, table, count):
    channels = (PIXELS * np.arange(1, count + 1)[:, None, None]).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    export([Item(tmp_path / "a.tif", [FRAME])], out)
    (row,) = table()
    means = {name: float(cell) for name, cell in row.items() if name.startswith("mean_")}
    by_channel = {f"mean_channel_{number}": 8 * number for number in range(1, count + 1)}
    assert means == by_channel | {"mean_intensity": 4 * (count + 1)}


def test_colour_open_paths_gaps_and_objects_outside_the_image(out, table):
    colour = PIXELS[..., None] * (1, 2, 3)
    colour[12, 12] = np.nan
    open_wall = Shape(CORNERS[:4], (Path(range(4), closed=False),))
    export([Item(("a", colour), [FRAME, FRAME.with_points(CORNERS + 500), open_wall])], out)
    inside, outside, opened = table()
    assert [inside[f"mean_{name}"] for name in ("red", "green", "blue", "intensity")] == [
        "8",
        "16",
        "24",
        "16",
    ]
    assert (outside["cut_by_border"], outside["area"], outside["mean_intensity"]) == ("True", "", "")
    assert opened["path1_perimeter"] == "100"


def test_label_images_number_objects_and_paths(out):
    export([Item(("a", PIXELS), [FRAME, FRAME.with_points(CORNERS + 25)])], out)
    objects, paths = (tifffile.imread(out / folder / "a.tif") for folder in ("labels", "path-labels"))
    np.testing.assert_array_equal(objects == 1, PIXELS == 8)
    assert np.bincount(objects.ravel()).tolist()[1:] == [700, 700]
    assert np.bincount(paths.ravel()).tolist()[1:] == [1400, 200]


def test_procrustes_coordinates_lose_pose_side_and_pixel_shape(out):
    points = np.array([(10, 10), (12, 50), (40, 12), (20, 20), (30, 14)], float)
    gappy = points.copy()
    gappy[3] = np.nan
    items = [
        Item(("a, 1", PIXELS), [Shape(points), Shape(Pose(2, 5j).apply(points))]),
        Item(("b", PIXELS), [Shape(Pose(1j, mirrored=True).apply(points))]),
        Item(("c", PIXELS, (2.0, 1.0), "mm"), [Shape(points / (2, 1))]),
        Item(("d", PIXELS), [Shape(gappy)]),
    ]
    export(items, out)
    header, *lines = [line.split(",") for line in (out / "procrustes.csv").read_text().splitlines()]
    assert header[:4] == ["ID", "x1", "y1", "x2"]
    assert [line[0] for line in lines] == ["a_ 1 #1", "a_ 1 #2", "b", "c", "d"]
    found = np.array([line[1:] for line in lines], float).reshape(5, 5, 2)
    centred = (points - points.mean(axis=0))[:, ::-1] * (1, -1)
    np.testing.assert_allclose(found[:4], [centred / np.linalg.norm(centred)] * 4, atol=1e-4)
    assert found[4, 3].tolist() == [9999, 9999]
    tps = (out / "procrustes.tps").read_text().splitlines()
    assert (tps[0], tps[1].split(), tps[6], tps[-3]) == ("LM=5", lines[0][1:3], "ID=a_ 1 #1", "NA NA")


def test_a_model_adds_pose_and_scores(model, out, table):
    shape = model.mean_shape.with_points(Pose(1.5j, 100 + 90j).apply(model.mean_shape.points))
    export([Item(("a", np.zeros((200, 200))), [shape], confidence=[0.25], needs_review=[True])], out, model)
    (row,) = table()
    numbers = [float(row[name]) for name in ("angle", "scale", "centre_row", "confidence", "shape_score_1")]
    assert numbers == pytest.approx([90, 1.5, 100, 0.25, 0], abs=0.05)
    assert row["needs_review"] == "True"


def test_a_search_does_not_replace_an_export(model, rings, images, out):
    export([Item(images / "ring07.png", [rings[6].shape])], out)
    with pytest.raises(AamError, match="not an earlier result"):
        segment(model, images, out)
    (kept,) = read_shapes(out / "ring07.asf", rings[6].image)
    np.testing.assert_allclose(kept.points, rings[6].shape.points, atol=1e-3)


def test_contact_sheets_put_the_least_confident_first():
    levels = np.random.default_rng(0).permutation(50) * 5
    tiles = []
    for level in levels:
        pixels = np.full((60, 60), level)
        pixels[:8], pixels[-8:] = 0, 255
        tiles.append(contact_sheet.draw_tile(pixels, None, "name", level / 255, False))
    first, second = (np.array(Image.open(io.BytesIO(page))) for page in contact_sheet.pages(tiles))
    middles = np.s_[contact_sheet.TILE // 2 :: contact_sheet.TILE + contact_sheet.CAPTION + 2, 112::226, 0]
    shown = [*first[middles].ravel(), *second[middles].ravel()]
    np.testing.assert_allclose(shown, sorted(levels), atol=2)


def test_the_outline_is_drawn_on_the_object_s_edge():
    tile = np.array(Image.open(io.BytesIO(contact_sheet.draw_tile(PIXELS, FRAME, "a", 0.9, False).jpeg)), int)
    across = tile[contact_sheet.TILE // 2 - 30]
    line, wall = np.flatnonzero(across[:, 2] - across[:, 0] > 100), np.flatnonzero(across[:, 0] > 90)
    assert [line[0], line[-1]] == pytest.approx([wall[0], wall[-1]], abs=4)
