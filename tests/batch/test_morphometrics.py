"""Groups, shape scores, and the files for geomorph and MorphoJ."""

import csv

import numpy as np
import pytest
from PIL import Image

from napari_aam import Item, Path, Shape, export, merge, read_examples
from napari_aam.batch.inputs import gather
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.project.importing import opened, read_beside

PIXELS = np.zeros((60, 100), np.uint8)
POINTS = np.array([(10, 10), (12, 50), (40, 52), (42, 12), (20, 20), (25, 30), (22, 40), (50, 80)], float)
SHAPE = Shape(POINTS, (Path((0, 1, 2, 3), name="rim"), Path((4, 5, 6), closed=False)))
QUICK = {"labels": False, "contact_sheet": False}


def rows(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def varied(number):
    return SHAPE.with_points(POINTS + np.random.default_rng(number).normal(size=POINTS.shape))


def as_geomorph_reads(file):
    """By ID, the scaled x and y. Like geomorph, it takes the first line that has a key anywhere in it."""
    text = "\n".join(line for line in file.read_text().splitlines() if "COMMENT=" not in line)
    specimens = {}
    for block in text.split("LM=")[1:]:
        lines = f"LM={block}".splitlines()
        id, scale = (next(one for one in lines if key in one).split(f"{key}=")[1] for key in ("ID", "SCALE"))
        numbers = [line.replace("NA", "nan").split() for line in lines if "=" not in line]
        specimens[id] = np.array(numbers, float) * float(scale)
    return specimens


def test_one_tps_has_curves_scales_sliders_and_the_tables_ids(out):
    gappy = SHAPE.with_points(np.where(np.arange(8)[:, None] == 5, np.nan, POINTS))
    items = [
        Item(("SLIDE, 1", PIXELS, (0.5, 0.5), "mm"), [SHAPE, varied(1)]),
        Item(("0012", PIXELS, (500, 500), "um"), [gappy]),
        Item(("wide", PIXELS, (0.5, 0.25), "mm"), [SHAPE]),
    ]
    assert not export(items, out, **QUICK).notes
    file = out / "morphometrics/specimens.tps"
    assert [line for line in file.read_text().splitlines()[:12] if "=" in line] == [
        *["LM=1", "CURVES=2", "POINTS=4", "POINTS=3"]
    ]
    found = as_geomorph_reads(file)
    ids = ["SLIDE_ 1 #1", "SLIDE_ 1 #2", "./0012", "wide"]
    assert list(found) == ids == [row["ID"] for row in rows(out / "procrustes.csv")]
    for name in ("results.csv", "morphometrics/specimens.csv"):
        assert [row["id"] for row in rows(out / name)] == ids
    xy = np.roll(POINTS, 1, axis=0)[:, ::-1] * (1, -1) + (0, 60)
    np.testing.assert_allclose(found[ids[0]], xy * 0.5)
    np.testing.assert_allclose(found["wide"], xy * (0.25, 0.5))
    np.testing.assert_allclose(found["./0012"], np.where(np.arange(8)[:, None] == 6, np.nan, xy * 0.5))
    assert [list(map(int, row.values())) for row in rows(out / "morphometrics/sliders.csv")] == [
        *([5, 2, 3], [2, 3, 4], [3, 4, 5], [4, 5, 2], [6, 7, 8])
    ]
    records = read_placed(file)
    assert [one.image.spacing for one in records[2:]] == [(0.5, 0.5), (0.5, 0.25)]
    back = records[3].shape
    assert back.paths == SHAPE.paths
    np.testing.assert_allclose(back.points, POINTS, atol=1e-4)


def test_an_outline_alone_gets_one_fixed_point_and_a_lacking_scale_is_told(out):
    outline = Shape(POINTS[:4], SHAPE.paths[:1])
    items = [Item(("a", PIXELS, (1, 1), "mm"), [outline]), Item(("b", PIXELS), [outline])]
    assert "geomorph will read all in pixels" in export(items, out, **QUICK).notes[0]
    assert (out / "morphometrics/specimens.tps").read_text().startswith("LM=1\n")
    assert [row["slide"] for row in rows(out / "morphometrics/sliders.csv")] == ["2", "3", "4"]


def test_subfolders_are_groups_and_scores_are_over_all_results(tmp_path, out):
    names = ["control/1.png", "control/2.png", "label free/1.png", "label free/day 2/1.png"]
    for name in [*names, "heart masks/1.png", "control/labels/1.png"]:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PIXELS).save(tmp_path / "in" / name)
    assert [source.name for source in gather(tmp_path / "in")] == names
    items = [Item(tmp_path / "in" / name, [varied(number)]) for number, name in enumerate(names)]
    study = export(items, out, **QUICK).study
    table = rows(out / "results.csv")
    assert [row["group"] for row in table] == ["control", "control", "label free", "label free/day 2"]
    scores = np.array([float(row["shape_score_1"]) for row in table])
    np.testing.assert_allclose(scores, study.space.scores[:, 0] / study.space.scores[:, 0].std(ddof=1), 1e-6)
    assert [row["group"] for row in rows(out / "morphometrics/group-tests.csv")][:2] == [
        "all groups",
        "control",
    ]
    sizes = [
        row
        for row in rows(out / "morphometrics/group-measurements.csv")
        if row["measurement"] == "centroid_size"
    ]
    assert float(sizes[0]["mean"]) == pytest.approx(
        np.mean([float(row["centroid_size"]) for row in table[:2]])
    )
    assert (out / "morphometrics/figures.pdf").read_bytes().startswith(b"%PDF")

    back = read_examples(tmp_path / "in", annotations=out, on_problem=pytest.fail)
    assert [example.name for example in back] == [names[0], "2", *names[2:]]
    np.testing.assert_allclose(back[3].shape.points, varied(3).points, atol=1e-3)

    export(items[:2], out, **QUICK)
    assert not (out / "morphometrics/group-tests.csv").exists()


def test_a_project_takes_subfolders_with_their_annotations(tmp_path):
    for name in ("a/1", "b/1", "b/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PIXELS).save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.txt").write_text("10 20\n30 20\n40 50\n")
    opened(tmp_path / "a").synchronize()
    project = opened(tmp_path)
    assert [key.image for key in project.having("accepted")] == ["b/1.png", "b/2.png"]
    assert "a has a project of its own" in read_beside(project).problems[0]
    assert [key.image for key in merge(project, tmp_path / "a").taken] == ["a/1.png"]
    assert [key.image for key in project.images.series(project.keys[1])] == ["b/1.png", "b/2.png"]
