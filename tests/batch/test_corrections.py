"""A run measures the results that a person has corrected since the last one."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_aam as aam


def shrink(file, image, format=None, numbers=slice(None)):
    """Halves the size of a file's shapes, and returns them all."""
    shapes = aam.read_shapes(file, image, format=format)
    for number in range(len(shapes))[numbers]:
        points = shapes[number].points
        shapes[number] = shapes[number].with_points((points + points.mean(axis=0)) / 2)
    planes = range(len(shapes)) if len(shapes) > 1 else None
    aam.write_shapes(file, shapes, image, format=format, planes=planes)
    return shapes


@pytest.mark.parametrize(("format", "then"), [("asf", "asf"), ("imagej", "imagej"), ("geojson", "tps")])
def test_the_correction_is_measured_until_it_is_deleted(model, images, out, table, format, then):
    files = sorted(images.iterdir())[:2]
    aam.segment(model, files, out, format=format, labels=True)
    before = table()
    shrink(file := out / before[0]["annotation"], files[0])
    saved = file.read_bytes()
    summary = aam.segment(model, files, out, format=then)
    ours, other = table()
    assert float(ours["area"]) == pytest.approx(float(before[0]["area"]) / 4, rel=1e-3)
    assert (ours["status"], ours["confidence"], other["area"]) == ("accepted", "", before[1]["area"])
    assert (file.read_bytes(), summary.errors) == (saved, [])
    assert tifffile.imread(out / "labels/ring07.tif").sum() == pytest.approx(float(ours["area"]), rel=0.1)
    assert aam.read_shapes(out / ours["annotation"], files[0])[0].origin.trains
    file.unlink()
    aam.segment(model, files, out, format=then)
    assert table()[0]["area"] == before[0]["area"]


def test_only_the_corrected_plane_is_a_persons_also_after_a_move(model, rings, tmp_path, out, table):
    stack = tmp_path / "stack.tif"
    tifffile.imwrite(stack, np.stack([ring.image for ring in rings[6:8]]), photometric="minisblack")
    aam.segment(model, stack, out)
    shapes = shrink(out / "stack.asf", stack, numbers=slice(1, 2))
    (tmp_path / "moved").mkdir()
    aam.segment(model, shutil.move(stack, tmp_path / "moved"), out)
    assert [row["status"] for row in table()] == ["proposed", "accepted"]
    assert [float(row["area"]) for row in table()] == pytest.approx([one.surface().area for one in shapes])


def test_a_correction_on_a_replaced_image_is_held(model, rings, images, out, table):
    aam.segment(model, file := images / "ring07.png", out)
    shrink(out / "ring07.asf", file)
    Image.fromarray(rings[6].image).save(file, compress_level=1)
    aam.segment(model, file, out)
    assert table()[0]["status"] == "accepted"
    Image.fromarray(rings[7].image).save(file)
    aam.segment(model, file, out)
    assert (table()[0]["status"], table()[0]["needs_review"]) == ("held", "True")


@pytest.mark.parametrize("name", ["ring07.asf", "labels/ring07.tif"])
def test_a_change_that_cannot_be_measured_is_an_error_in_the_table(model, images, out, table, name):
    aam.segment(model, images / "ring07.png", out, labels=True)
    (out / name).write_text("hours of work")
    assert len(aam.segment(model, images / "ring07.png", out).errors) == 1
    assert name.rpartition("/")[2] in table()[0]["error"]


def test_corrected_labels_of_a_volume_are_measured(kidneys, kidney_model, tmp_path, out, table):
    tifffile.imwrite(scan := tmp_path / "scan.tif", kidneys[-1].volume.data)
    aam.segment(kidney_model, scan, out)
    [before], labels = table(), tifffile.imread(out / "labels/scan.tif")
    labels[:, :, :32] = 0
    tifffile.imwrite(out / "labels/scan.tif", labels)
    landmarks = (out / "scan.mrk.json").read_bytes()
    assert aam.segment(kidney_model, scan, out).errors == []
    [row] = table()
    assert float(row["volume"]) == np.count_nonzero(labels) < float(before["volume"])
    assert (row["status"], (out / "scan.mrk.json").read_bytes()) == ("edited", landmarks)


def test_own_measurements_are_pooled_across_units(model, rings, out):
    editor = aam.TemplateEditor(model.template)
    editor.measure("span", "distance", "1", "9")
    planes = [("a", rings[6].image, 0.5, "mm"), ("b", rings[6].image, 500, "µm")]
    study = aam.segment(model.with_template(editor.template), planes, out).study
    [summary] = study.by_group("span")
    assert (summary.unit, summary.sd) == ("mm", pytest.approx(0, abs=1e-9))
