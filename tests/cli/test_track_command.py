import csv

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.cli import app
from napari_aam.project.document import Project


def test_a_stack_is_tracked_from_its_accepted_plane_and_measured_only_where_the_object_is(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    [ring], folder = aam.sample("ring", 1), tmp_path / "films"
    folder.mkdir()
    frames = [np.roll(ring.image, 3 * step, axis=1) for step in (-1, 0, 1)] + [np.full_like(ring.image, 60)]
    tifffile.imwrite(folder / "film.tif", np.stack(frames), imagej=True, metadata={"axes": "TYX"})
    Project(folder).accept(("film.tif", 1), [ring.shape])

    result = CliRunner().invoke(app, ["track", "films", "-o", "out"], catch_exceptions=False)
    assert (result.exit_code, "Tracked through 3 of 4 frames" in result.output) == (0, True), result.output
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["area"]) for row in rows[:3]] == pytest.approx([ring.shape.surface().area] * 3, 0.02)
    assert (rows[3]["plane"], rows[3]["area"]) == ("3", "")
