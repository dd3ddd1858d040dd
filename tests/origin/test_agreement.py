import csv

import numpy as np
import pytest
from PIL import Image

import napari_aam as aam
from napari_aam.engine.geometry.procrustes import variance_share
from napari_aam.measure.reliability import icc, reliability
from napari_aam.project.document import Project

# Six targets and four judges, from Shrout and Fleiss (1979), who give ICC(2,1) = 0.29.
JUDGES = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)
SIDES = (20, 24, 30, 38)


def square(side, corner=(10, 10)):
    """A square, and a lone landmark inside it."""
    points = np.array([(0, 0), (0, side), (side, side), (side, 0), (5, 5)], float) + corner
    return aam.Shape(points, [aam.Path(range(4), name="edge")], ["", "", "", "", "spot"])


@pytest.fixture
def rated(tmp_path):
    """Ben's squares are 2, 2, 4 and 4 pixels longer than Ana's, and his landmark lies (3, 4) away."""
    folder = tmp_path / "squares"
    folder.mkdir()
    for side, more in zip(SIDES, (2, 2, 4, 4), strict=True):
        Image.fromarray(np.random.default_rng(side).integers(0, 255, (64, 64), np.uint8)).save(
            folder / f"{side}.png"
        )
        theirs = square(side + more)
        theirs.points[4] += (3, 4)
        aam.write_shapes(tmp_path / f"Ben/{side}.ljson", theirs)
    project = Project(folder, rater="Ana")
    for side in SIDES:
        project.accept(f"{side}.png", [square(side)])
    return project


def test_the_icc_and_its_interval_are_those_of_pingouin():
    assert icc(JUDGES) == pytest.approx((0.28976378, 0.01878651, 0.76108437))
    assert icc(JUDGES[:, [0, 3]]) == pytest.approx((0.64788732, -0.0600695, 0.93914857))
    assert icc(JUDGES[:, [0, 0]]) == (1, 1, 1)
    assert np.isnan(icc(np.ones((5, 2)))).all()


def test_limits_of_agreement_skip_objects_that_lack_a_value():
    found = reliability([10, 20, 30, None], [11, 23, 35, 40])
    assert (found.count, found.bias, found.lower_limit, found.upper_limit) == pytest.approx(
        (3, 3, -0.92, 6.92)
    )


@pytest.mark.parametrize("dimensions", [2, 3])
def test_shapes_drawn_halfway_to_their_mean_keep_a_quarter_of_the_variance(dimensions):
    rng = np.random.default_rng(0)
    mean, departures = rng.normal(0, 50, (12, dimensions)), rng.normal(0, 0.5, (30, 12, dimensions))
    halfway = (mean + departures / 2) * rng.uniform(1, 3, (30, 1, 1)) + rng.normal(0, 99, (30, 1, dimensions))
    halfway[0, 0] = np.nan
    assert variance_share(halfway, mean + departures) == pytest.approx(0.25, rel=0.01)


def test_cross_validation_reports_the_variance_kept(rings):
    report = aam.cross_validate(rings[:4], 2)
    found, true = (
        np.array([shape.points for shape in shapes])
        for shapes in ([case.fit.shape for case in report.cases], [ring.shape for ring in rings[:4]])
    )
    assert report.summary()["variance_kept"] == pytest.approx(variance_share(found, true))
    assert f"keep {report.variance_kept:.0%} of the Procrustes variance" in str(report)


@pytest.mark.parametrize("merged", [True, False])
def test_two_raters_are_compared_in_real_units(rated, tmp_path, out, merged):
    rated.edit_template().measure("reach", "distance", "spot", "1")
    if merged:
        aam.merge(rated, tmp_path / "Ben")
    report = aam.compare(rated, *[tmp_path / "Ben"] * (not merged), out=out, pixel_size=0.5)
    assert (report.raters, report.unit, report.notes) == (("Ana", "Ben"), "mm", [])
    ours = np.array(SIDES)
    theirs = ours + np.array([2, 2, 4, 4])
    assert report.parts["spot"].mean_distance == pytest.approx(2.5)
    assert report.parts["edge"].dice == pytest.approx(np.mean(2 * ours**2 / (ours**2 + theirs**2)))
    perimeter = report.measurements["edge_perimeter"]
    assert (perimeter.bias, perimeter.upper_limit) == pytest.approx(
        (6, 6 + 1.96 * np.std([4, 4, 8, 8], ddof=1))
    )
    assert report.measurements["area"].icc == pytest.approx(icc(np.column_stack([ours**2, theirs**2]))[0])
    assert report.measurements["reach"].bias == pytest.approx((np.hypot(8, 9) - np.hypot(5, 5)) / 2)
    with (out / "agreement-measurements.csv").open(encoding="utf-8-sig") as stream:
        rows = {row["measurement"]: row for row in csv.DictReader(stream)}
    assert (rows["area"]["unit"], float(rows["edge_perimeter"]["bias"])) == ("mm²", 6)
    assert "Ben against Ana, on 4 objects" in str(report)


def test_many_objects_are_paired_by_place_and_strays_counted(rated, tmp_path):
    corners = [(2, 2), (2, 40), (40, 40)]
    rated.accept("20.png", [square(10, corner) for corner in corners])
    aam.write_shapes(
        tmp_path / "Cy/20.ljson", [square(10, np.add(corner, 1)) for corner in [(40, 2), *corners[:0:-1]]]
    )
    report = aam.compare(rated, "Ana", tmp_path / "Cy")
    assert [row["object"] for row in report.rows] == [2, 3]
    assert report.parts["spot"].largest_distance == pytest.approx(2**0.5)
    assert [note[-2] for note in report.notes] == ["1", "1"]


def test_a_model_is_compared_as_its_results_its_search_or_by_cross_validation(model, images, rings, out):
    for ring in rings[6:9]:
        aam.write_shapes(images / f"{ring.name}.ljson", ring.shape)
    aam.segment(model, images, out)
    by_files, by_search, left_out = (aam.compare(images, second=who) for who in (out, model, "model"))
    assert by_files.parts["wall"].dice == pytest.approx(by_search.parts["wall"].dice, abs=1e-4)
    assert by_search.parts["wall"].dice > 0.9
    assert (left_out.raters, len(left_out.rows)) == (("accepted", "model"), 3)
    assert not (images / "aam-project.json").exists()


def test_a_model_of_many_objects_is_tried_on_whole_images(tmp_path, rings):
    for name, (left, right) in (("a", rings[0:2]), ("b", rings[2:4]), ("c", rings[4:6])):
        Image.fromarray(np.hstack([left.image, right.image])).save(tmp_path / f"{name}.png")
        aam.write_shapes(
            tmp_path / f"{name}.ljson",
            [left.shape, right.shape.with_points(right.shape.points + np.array([0, 256]))],
        )
    report = aam.compare(tmp_path, "model")
    assert [row["object"] for row in report.rows] == [1, 2] * 3
    assert report.parts["wall"].dice > 0.9


def test_an_unknown_or_absent_rater_is_named(rated):
    with pytest.raises(aam.AamError, match="Bob is no file or folder, and none of the raters: Ana, model"):
        aam.compare(rated, "Ana", "Bob")
    with pytest.raises(aam.AamError, match="Name the two"):
        aam.compare(rated)
