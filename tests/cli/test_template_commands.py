import csv
import shlex

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.cli import app
from napari_aam.project.document import Project

RINGS = aam.sample("ring", 3)


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NAPARI_AAM_HOME", str(tmp_path / "home"))
    (tmp_path / "scans").mkdir()
    for ring in RINGS:
        Image.fromarray(ring.image).save(file := tmp_path / "scans" / f"{ring.name}.png")
        aam.write_shapes(file.with_suffix(".asf"), ring.shape, file)


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_from_annotation_files_to_a_table_with_a_new_landmark_and_measurements(tmp_path):
    centres = [ring.shape.points[24:].mean(axis=0) for ring in RINGS]
    run("template add-landmark scans centre")
    run("template points scans cavity 12")
    run(f"template place scans ring01.png centre {centres[0][0]} {centres[0][1]}")
    assert "on 2 images" in run("template propose scans")
    [waiting] = Project("scans")["ring02.png"].specimens
    assert not waiting.shape.present[36]
    assert np.linalg.norm(waiting.proposed[0][1:] - centres[1]) < 3

    listed = run("template define scans 'wall thickness' thickness wall cavity")
    assert ("25-36  hole      cavity" in listed, "wall thickness, of wall and cavity" in listed) == (
        True,
        True,
    )
    run("train scans -o ring.aam")
    run("template define ring.aam across width wall --through 1 13")
    run("template define ring.aam share ratio 'wall thickness' across")
    assert "train again" in run("template remove ring.aam centre", status=1)
    run("segment ring.aam scans -o out --workers 1 --pixel-size 0.5 --frame-interval 2")
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    for row, ring in zip(rows, RINGS, strict=True):
        outer, inner = (ring.shape.polygon(path) for path in ring.shape.paths)
        mean_thickness = 2 * (outer.area - inner.area) / (outer.length + inner.length)
        assert float(row["wall thickness"]) == pytest.approx(mean_thickness * 0.5, rel=0.06)
        assert float(row["share"]) == pytest.approx(
            float(row["wall thickness"]) / float(row["across"]), rel=1e-5
        )
    assert "fractional_area_change" in (tmp_path / "out" / "series-changes.csv").read_text("utf-8-sig")


def test_mistakes_are_named():
    assert "no part 'apex'. It has: wall, cavity" in run("template rename scans apex tip", status=1)
    assert "statistic" in run("template define scans a thickness wall cavity --statistic mode", status=1)
    assert "called 'Wall' already" in run("template add-path scans Wall", status=1)
