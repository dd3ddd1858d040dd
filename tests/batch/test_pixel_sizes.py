import csv
import os
import shutil

import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.io.images.reading import open_file

SQUARE = aam.Shape(np.array([(0, 0), (0, 10), (10, 10), (10, 0)]) + 4.5, [aam.Path(range(4))])


def exported(items, out, **options):
    summary = aam.export(items, out, contact_sheet=False, procrustes=False, **options)
    return list(csv.DictReader(summary.table.read_text("utf-8-sig").splitlines())), summary.notes


@pytest.fixture
def measured(tmp_path):
    """The row of 007.tif, which lies beside some text files, and the export's notes."""

    def measure(files, **about):
        tifffile.imwrite(tmp_path / "007.tif", np.zeros((20, 30), np.uint8), **about)
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        [row], notes = exported([aam.Item(tmp_path / "007.tif", [SQUARE])], tmp_path / "out")
        return float(row["area"]), row["unit"], notes

    return measure


@pytest.mark.parametrize(
    ("table", "area", "unit"),
    [
        ("filename,pixel size(mm)\n007.tif,0.5", 25, "mm"),
        ("Calibration of 3 May\n\nImage;variety;mm_per_px\n7;Almeria;0,5\n8;Syrah;\n", 25, "mm"),
        ("file\tScale (pixels/µm)\nC:\\photos\\007.TIF\t2", 25, "µm"),
        ("image,pixel width,pixel height,unit\n007,0.5,2,microns", 100, "µm"),
        ("image,pixel size\n,cm\n007.tif,0.5", 25, "cm"),
        ("image,pixel size (mm)\n,mm\n007.tif,0.5", 25, "mm"),
        ("id,spacing (cm)\n7,30", 100, "px"),
        ("image,x (px),y (px)\n007.tif,1,5,2,5", 100, "px"),
        ("image,dpi\n007.tif,254", 1, "mm"),
        ("image;pixel size (mm)\n007.tif;0,5 µm", 25, "µm"),
        ("image,pixel size\n007.tif,2 px/mm", 25, "mm"),
        ("image,pixel size\n007.tif,0.5", 25, "unit"),
        ("image,scale,area (px)\n007.tif,0.5,3", 100, "px"),
        ("image,pixel size (mm)\nother.tif,0.5", 100, "px"),
    ],
)
def test_a_table_beside_the_images_gives_their_sizes(measured, table, area, unit):
    assert measured({"sizes.csv": table}) == (pytest.approx(area), unit, [])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("007.tif,0.5\n007.tif,0.7", "also 0.7 mm"), ("007.tif,-1", "line 2"), ("7,wide", "wide")],
)
def test_a_size_in_doubt_is_not_used(measured, rows, cause):
    area, unit, [note] = measured({"sizes.csv": f"image,pixel size (mm)\n{rows}"})
    assert (area, unit) == (100, "px")
    assert cause in note


@pytest.mark.parametrize(("scale", "area", "unit"), [(0.05, 25, "mm"), (0.04, 0.16, "unit")])
def test_a_tps_scale_beats_the_header_unless_it_repeats_it(measured, scale, area, unit):
    header = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "mm"}}
    found = measured({"all.tps": f"LM=0\nIMAGE=007.tif\nSCALE={scale}\n"}, **header)
    assert found == (pytest.approx(area), unit, [])


@pytest.mark.parametrize(("left_out", "unit"), [("sizes.csv", "unit"), ("nothing", "mm")])
def test_each_leaf_has_its_own_size_which_survives_export(shared, tmp_path, left_out, unit):
    folder = tmp_path / "leaves"
    shutil.copytree(shared / "cases/pixel_size_for_each_image", folder, ignore=lambda *_: [left_out])
    items = [aam.Item(folder / f"{one.name}.png", [one.shape]) for one in aam.read_examples(folder)]
    rows, _ = exported(items, tmp_path / "out", format="tps")
    assert [float(row["centroid_size"]) for row in rows] == pytest.approx([5.54, 8.93, 4.49, 11.16], abs=0.01)
    assert {row["unit"] for row in rows} == {unit}
    assert "SCALE=0.08" in (tmp_path / "out/leaf2.tps").read_text()
    assert open_file(tmp_path / "out/labels/leaf2.tif").spacing == pytest.approx((0.08, 0.08))


def test_the_table_and_the_labels_of_a_hyperstack_have_its_axes(tmp_path):
    about = {"axes": "TZCYX", "unit": "um", "spacing": 3, "finterval": 5}
    pixels = np.ones((4, 3, 2, 20, 30), np.uint8) * np.array([[[1]], [[9]]], np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(2, 2), metadata=about)
    [row], _ = exported([aam.Item(tmp_path / "a.tif", [SQUARE], 7)], tmp_path / "out")
    assert [row[name] for name in ("time_point", "slice", "mean_channel_2", "pixel_width")] == [
        "2",
        "1",
        "9",
        "0.5",
    ]
    labels = open_file(tmp_path / "out/labels/a.tif")
    assert labels.axes == open_file(tmp_path / "a.tif").axes[:2]
    assert [int(labels.read(plane).sum()) for plane in range(12)] == [0] * 7 + [100] + [0] * 4


@pytest.mark.skipif(os.name == "nt", reason="a folder's mode does not protect it on Windows")
def test_a_size_typed_for_a_read_only_folder_reaches_a_batch(model, images, out, table):
    images.chmod(0o555)
    aam.calibrate(images, 0.25, "mm")
    assert not (images / "aam-project.json").exists()
    aam.segment(model, images, out)
    assert {(row["unit"], row["pixel_width"]) for row in table()} == {("mm", "0.25")}
