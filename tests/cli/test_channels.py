"""The microscopist's job: search the bright field, and measure the fluorescence."""

import csv
import shutil

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.cli import app
from napari_aam.io.images.arrays import from_array


def test_worms_are_searched_in_one_channel_and_measured_in_the_other(shared, tmp_path):
    worms = shared / "data/worms"
    for part, count in (("train", 5), ("test", 3)):
        (tmp_path / part).mkdir()
        for file in sorted((worms / "two_channels" / part).iterdir())[:count]:
            shutil.copyfile(file, tmp_path / part / file.name)
    model, out = tmp_path / "worms.aam", tmp_path / "out"
    for arguments in (
        ["train", tmp_path / "train", "--masks", worms / "train/masks", "--channels", 0, "-o", model],
        ["segment", model, tmp_path / "test", "--workers", 1, "-o", out],
    ):
        assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    rows = list(csv.DictReader((out / "results.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 3
    for row in rows:
        bright, fluorescent = tifffile.imread(tmp_path / "test" / row["image"])
        [shape] = aam.read_shapes(out / row["annotation"])
        inside = shape.mask(bright.shape)
        assert float(row["mean_channel_2"]) == pytest.approx(fluorescent[inside].mean(), rel=1e-3)
        other = aam.load_model(model).search(np.dstack([bright, 3 * fluorescent[::-1]]))
        np.testing.assert_allclose(other.shape.points, shape.points, atol=0.01)


def test_a_model_is_trained_and_searched_on_a_slide_too_large_for_memory():
    rings, corner = aam.sample("ring", 4), 60_000

    class Slide:
        """100,000 x 80,000 grey pixels that are made on request, with one sample image among them."""

        shape, dtype = (100_000, 80_000), np.dtype(np.uint8)

        def __init__(self, picture):
            self.picture = picture

        def __getitem__(self, window):
            places = (np.arange(*one.indices(n)) - corner for one, n in zip(window, self.shape, strict=True))
            return self.picture[np.ix_(*(one.clip(0, len(self.picture) - 1) for one in places))]

    planes = [from_array(Slide(ring.image)).read_channels() for ring in rings]
    shapes = [ring.shape.with_points(ring.shape.points + corner) for ring in rings]
    model = aam.train([aam.Example(str(at), planes[at], shapes[at]) for at in range(3)])
    fit = model.search(planes[3], near=shapes[3].points.mean(axis=0))
    assert np.linalg.norm(fit.shape.points - shapes[3].points, axis=1).mean() < 3
