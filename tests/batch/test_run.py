import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_aam import AamError, Cancelled, read_shapes, segment, train, write_shapes
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.io.annotations.formats.catalogue import WRITTEN_FORMATS as FORMATS
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.io.files import JOURNAL


def test_each_image_gets_the_search_s_own_shape_and_a_row(model, rings, images, out, table):
    summary = segment(model, images, out)
    assert (summary.planes, summary.objects, summary.errors) == (4, 4, [])
    assert [row["image"] for row in table()] == [f"{example.name}.png" for example in rings[6:]]
    for example, row in zip(rings[6:], table(), strict=True):
        fit = model.search(example.image)
        (written,) = read_shapes(out / f"{example.name}.asf", example.image)
        np.testing.assert_allclose(written.points, fit.shape.points, atol=1e-3)
        assert float(row["confidence"]) == pytest.approx(fit.confidence)
        assert float(row["area"]) == pytest.approx(example.shape.surface().area, rel=0.15)


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("roi", "pts-mm", "deeplabcut")])
def test_every_format_can_be_written(model, rings, images, out, table, format):
    segment(model, images / "ring07.png", out, format=format)
    shapes = read_shapes(out / table()[0]["annotation"], images / "ring07.png", format=format)
    assert sum(len(shape.points) for shape in shapes) == 48


def test_an_image_that_the_format_cannot_hold_fails_alone(model, rings, out, table):
    planes = [("plain", rings[6].image), ("scaled", rings[6].image, (0.5, 0.5), "mm")]
    assert [name for name, _ in segment(model, planes, out, format="pts-mm").errors] == ["plain"]
    assert [(row["annotation"], bool(row["error"])) for row in table()] == [("", True), ("scaled.pts", False)]


def test_without_a_folder_the_results_come_back_in_order(model, rings):
    planes = [("b", lambda: rings[7].image, (2.0, 2.0), "mm"), ("a", rings[6].image), rings[8].image]
    results = segment(model, planes).results
    assert [result.source for result in results] == ["b", "a", "image3"]
    assert point_to_curve(results[0].fits[0].shape, rings[7].shape) < 2
    assert results[0].rows[0]["area"] == pytest.approx(4 * results[0].shapes[0].surface().area)


def test_a_bad_image_gets_an_error_row_and_the_rest_finish(model, images, out, table):
    (images / "a.png").write_bytes(b"no image")
    (images / "b.png").write_bytes((images / "ring07.png").read_bytes()[:2000])
    summary = segment(model, [images, images / "gone.png", ("lazy", lambda: 1 / 0)], out)
    assert sorted(name for name, _ in summary.errors) == ["a.png", "b.png", "gone.png", "lazy"]
    assert [bool(row["error"]) for row in table()] == [True] * 2 + [False] * 4 + [True] * 2
    assert len(list(out.glob("*.asf"))) == 4


def test_a_stack_gets_a_row_for_each_plane_and_one_file(model, rings, tmp_path, out, table):
    stack = tmp_path / "stack.tif"
    pixels = np.stack([example.image for example in rings[5:]])
    tifffile.imwrite(stack, pixels, imagej=True, resolution=(2, 2), metadata={"axes": "ZYX", "unit": "mm"})
    segment(model, stack, out, labels=True)
    assert [(row["plane"], row["unit"]) for row in table()] == [(str(plane), "mm") for plane in range(5)]
    records = read_placed(out / "stack.asf", stack)
    assert [record.plane for record in records] == list(range(5))
    labels = tifffile.imread(out / "labels/stack.tif")
    np.testing.assert_array_equal(labels[3], records[3].shape.mask((256, 256)))
    assert float(table()[3]["area"]) == pytest.approx(labels[3].sum() / 4, rel=0.02)


def test_all_objects_gives_a_row_each_and_one_for_an_image_without_any(model, rings, out, table):
    planes = [("two", np.hstack([rings[0].image, rings[1].image])), ("none", np.zeros((256, 256)))]
    segment(model, planes, out, all_objects=True)
    assert [(row["image"], row["object"]) for row in table()] == [("two", "1"), ("two", "2"), ("none", "")]
    assert not (out / "none.asf").exists()


def test_an_interrupted_run_resumes_to_the_same_table(model, images, out, tmp_path):
    seen = []

    def stop_after_two(result):
        seen.append(result)
        if len(seen) == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        segment(model, images, out, on_result=stop_after_two)
    again = {}
    assert segment(model, images, out, on_result=lambda one: again.update({one.source: one})).reused == 2
    assert again[seen[0].source].fits[0].pose == seen[0].fits[0].pose
    segment(model, images, tmp_path / "whole")
    assert (out / "results.csv").read_bytes() == (tmp_path / "whole/results.csv").read_bytes()
    assert segment(model, images, out).reused == 4


def test_nothing_is_reused_from_another_model_or_other_settings(model, rings, images, out):
    segment(model, images, out)
    before = (out / "ring07.asf").read_bytes()
    assert segment(model, images, out, norm="lorentzian").reused == 0
    assert segment(train(rings[:3]), images, out).reused == 0
    assert (out / "ring07.asf").read_bytes() != before


def test_a_changed_image_is_searched_again_even_with_its_old_size_and_date(model, rings, tmp_path, out):
    file = tmp_path / "scan.bmp"
    Image.fromarray(rings[6].image).save(file)
    segment(model, file, out)
    dates = file.stat()
    Image.fromarray(rings[7].image).save(file)
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert segment(model, file, out).reused == 0
    assert point_to_curve(read_shapes(out / "scan.asf", file)[0], rings[7].shape) < 2
    file.write_bytes(b"damaged")
    segment(model, file, out)
    assert not (out / "scan.asf").exists()


def test_annotations_are_never_replaced(model, rings, images):
    write_shapes(images / "ring08.asf", rings[7].shape, rings[7].image)
    before = {file: file.read_bytes() for file in images.iterdir()}
    with pytest.raises(AamError, match=r"ring08\.asf exists"):
        segment(model, images, images)
    assert {file: file.read_bytes() for file in images.iterdir()} == before


def test_a_corrected_result_and_someone_s_table_are_kept(model, rings, images, out):
    segment(model, images, out)
    for name in ("ring07.asf", "results.csv"):
        (out / name).write_text("hours of work")
    summary = segment(train(rings[:3]), images, out)
    assert (out / "ring07.asf").read_text() == (out / "results.csv").read_text() == "hours of work"
    assert summary.table == out / "results-2.csv"
    assert len(summary.notes) == 2


def test_images_of_one_stem_do_not_collide(model, images, out, table):
    (images / "day2").mkdir()
    shutil.copy(images / "ring08.png", images / "day2/ring07.png")
    Image.open(images / "ring10.png").save(images / "RING09.bmp")
    (images / "ring10.png").rename(images / "Results.png")
    segment(model, [images, images / "day2", images / "ring08.png"], out, format="table")
    written = {row["image"]: row["annotation"] for row in table()}
    assert written == {
        "Results.png": "Results-2.csv",
        "ring07.png": "ring07.csv",
        "ring08.png": "ring08.csv",
        "RING09.bmp": "RING09.bmp.csv",
        "ring09.png": "ring09.png.csv",
        "day2/ring07.png": "day2_ring07.csv",
    }


def test_nor_do_they_across_runs(model, images, tmp_path, out, table):
    segment(model, images / "ring07.png", out)
    first = (out / "ring07.asf").read_bytes()
    shutil.copy(images / "ring08.png", tmp_path / "ring07.png")
    for _ in range(2):
        segment(model, tmp_path / "ring07.png", out)
        assert table()[0]["annotation"] == "ring07-2.asf"
    assert (out / "ring07.asf").read_bytes() == first


def test_extras_of_an_earlier_run_never_go_stale(model, images, out):
    segment(model, images, out, procrustes=True)
    segment(model, sorted(images.iterdir())[:3], out)
    assert (out / "procrustes.tps").read_text().count("LM=") == 3


def test_a_name_stays_text_and_inside_the_folder(model, rings, out, table):
    segment(model, [("=1+1", rings[6].image), ("../up", rings[6].image)], out)
    assert table()[0]["image"] == "'=1+1"
    assert sorted(file.name for file in out.parent.rglob("*.asf")) == ["=1+1.asf", "_._up.asf"]


def test_a_name_does_not_become_a_number_in_a_spreadsheet(model, rings, out, table):
    segment(model, [(name, rings[6].image) for name in ("00123", "1.2.840", "1E5", "7.png")], out)
    assert [row["image"] for row in table()] == ["./00123", "./1.2.840", "./1E5", "7.png"]


def test_a_given_pixel_size_scales_the_table_and_is_not_mixed_with_earlier_results(model, images, out, table):
    segment(model, images, out)
    plain = table()[0]
    assert segment(model, images, out, pixel_size=(0.5, 4), unit="µm").reused == 0
    assert (table()[0]["unit"], table()[0]["centre_row"]) == ("µm", plain["centre_row"])
    assert float(table()[0]["area"]) == pytest.approx(2 * float(plain["area"]), rel=1e-5)
    with pytest.raises(AamError, match="pixel size"):
        segment(model, images, out, pixel_size=0)


@pytest.mark.skipif(os.name == "nt", reason="making links needs privileges")
def test_a_broken_link_to_an_image_is_reported(model, images):
    (images / "gone.png").symlink_to("nowhere.png")
    assert [name for name, _ in segment(model, images).errors] == ["gone.png"]


def test_no_patient_tag_reaches_a_result(model, rings, tmp_path, out, table):
    import pydicom

    scan = pydicom.Dataset()
    scan.PatientName, scan.PatientID, scan.PixelSpacing = "Secret^Sam", "Secret42", [0.5, 2]
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.MRImageStorage, pydicom.uid.generate_uid()
    scan.set_pixel_data(rings[6].image, "MONOCHROME2", 8)
    scan.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
    segment(model, tmp_path / "scan.dcm", out, labels=True, procrustes=True, contact_sheet=True)
    assert table()[0]["unit"] == "mm"
    assert not any(b"Secret" in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_what_cannot_work_is_refused_before_any_search(model, images, out):
    (out / "empty").mkdir(parents=True)
    for arguments, options, cause in [
        ((out / "empty", out), {}, "holds no images"),
        (([], out), {}, "no images"),
        ((images, images / "ring07.png"), {}, "is a file"),
        ((images, out), {"format": "docx"}, "no annotation format"),
        ((images, out), {"workers": 0}, "at least one worker"),
    ]:
        with pytest.raises(AamError, match=cause):
            segment(model, *arguments, **options, on_result=pytest.fail)
    with closing(sqlite3.connect(out / JOURNAL)) as journal:
        journal.execute("PRAGMA user_version = 99")
    with pytest.raises(AamError, match="newer napari-aam"):
        segment(model, images, out)
