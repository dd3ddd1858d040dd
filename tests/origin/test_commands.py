"""measure, accept, merge and compare on the command line."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.cli import app
from napari_aam.project.document import Project


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_measure_gives_the_table_of_corrected_results_without_searching(
    model, images, rings, out, tmp_path, monkeypatch
):
    aam.segment(model, images, out)
    aam.write_shapes(out / "ring08.asf", rings[7].shape, images / "ring08.bmp")
    monkeypatch.delattr(aam.Model, "search")
    run("measure", images, "--annotations", out, "-o", tmp_path / "a")
    run("measure", out, "--images", images, "-o", tmp_path / "b", "--pixel-size", 2)
    rows, scaled = table(tmp_path / "a"), table(tmp_path / "b")
    assert [row["status"] for row in rows] == ["proposed", "accepted", "proposed"]
    areas = [float(table(out)[0]["area"]), rings[7].shape.surface().area]
    assert [float(row["area"]) for row in rows[:2]] == pytest.approx(areas, rel=1e-5)
    assert [float(row["area"]) / 4 for row in scaled[:2]] == pytest.approx(areas, rel=1e-5)
    assert not list((tmp_path / "a").glob("ring*"))


def test_measure_reads_a_project_and_the_files_beside_its_other_images(images, rings, out, turn):
    project = Project(images, rater="Ana")
    for ring in rings[6:8]:
        project.accept(f"{ring.name}.bmp", [ring.shape])
    project.edit_template().measure("span", "distance", "1", "13")
    aam.write_shapes(images / "ring09.ljson", rings[8].shape)
    turn(images / "ring08.bmp")
    before = project.file.read_bytes()
    assert "held: ring08.bmp" in run("measure", images, "-o", out)
    assert [(row["status"], row["rater"]) for row in table(out)] == [
        ("accepted", "Ana"),
        ("held", "Ana"),
        ("accepted", ""),
    ]
    spans = [np.linalg.norm(ring.shape.points[0] - ring.shape.points[12]) for ring in rings[6:9]]
    assert [float(row["span"]) for row in table(out)] == pytest.approx(spans, abs=1e-3)
    assert project.file.read_bytes() == before


def test_measure_takes_free_outlines_as_they_were_drawn(images, out):
    for name, corners in (
        ("ring07", [(9, 9), (9, 49), (39, 9)]),
        ("ring08", [(9, 9), (9, 29), (29, 29), (29, 9)]),
    ):
        aam.write_shapes(images / f"{name}.zip", aam.Shape(corners, [aam.Path(range(len(corners)))]))
    run("measure", images, "-o", out)
    assert [row["area"] for row in table(out)] == ["600", "400"]


def test_measure_uses_each_images_own_scale(shared, out):
    aam.measure_folder(shared / "cases/pixel_size_for_each_image", out)
    assert [float(row["centroid_size"]) for row in table(out)] == pytest.approx(
        [5.54, 8.93, 4.49, 11.16], abs=0.01
    )


def test_results_train_only_once_they_are_accepted(model, images, out, tmp_path):
    aam.segment(model, images, out)
    train = ("train", images, "-o", tmp_path / "m.aam")
    assert "3 that a model proposed" in run(*train, "--annotations", out, status=1)
    run(*train, "--annotations", out, "--accept", "proposed")
    assert "Accepted 3" in run(
        "accept", images, "--annotations", out, "--which", "proposed", "--rater", "Ana"
    )
    assert [Project(images)[key].rater for key in Project(images).accepted()] == ["Ana"] * 3


def test_merge_then_compare(images, rings, nudged, tmp_path, out):
    theirs = Project(shutil.copytree(images, tmp_path / "theirs"))
    ours = Project(images, rater="Ana")
    for ring in rings[6:9]:
        ours.accept(f"{ring.name}.bmp", [ring.shape])
        theirs.accept(f"{ring.name}.bmp", [nudged(ring.shape)])
    assert "On 3 both of you worked" in run("merge", images, theirs.file, "--rater", "Ben")
    report = run("compare", images, "-o", out)
    assert "Ben against Ana, on 3 objects" in report
    assert len(list(out.glob("agreement-*.csv"))) == 3
    run("merge", images, theirs.file, "--keep", "theirs")
    assert {Project(images)[key].rater for key in ours.keys} == {"Ben"}
    assert run("compare", images, "Ana", "Ben") == report


@pytest.mark.parametrize("name", ["{}_mask.png", "mask_{}.png", "{}_Annotation.png"])
def test_a_search_passes_over_masks_but_not_over_a_second_channel(model, images, rings, name):
    for ring in rings[6:9]:
        Image.fromarray(ring.shape.mask((256, 256))).save(images / name.format(ring.name))
    Image.fromarray(rings[0].image).save(images / "ring07_gfp.png")
    Image.fromarray(rings[1].image).save(images / "label_free.png")
    summary = aam.segment(model, images)
    names = ["label_free.png", "ring07.bmp", "ring07_gfp.png", "ring08.bmp", "ring09.bmp"]
    assert (
        sorted(result.source.name for result in summary.results)
        == names
        == sorted(Project(images).images.planes)
    )
    assert ["and 2 more" in note for note in summary.notes] == [True]
