"""Volumes and changes over series, against analytic values."""

import csv
import math

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

import napari_aam as aam
from napari_aam.io.images.image import Image
from napari_aam.measure import time_course
from napari_aam.measure.series import MeasuredPlane, SeriesSteps, series_among

CORNERS = 360


def ellipse(radius, spacing=(1, 1)):
    """A circle of this physical radius, in pixels of this size."""
    turns = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    points = radius * np.column_stack([np.cos(turns), np.sin(turns)]) / spacing + 32
    return aam.Shape(points, [aam.Path(range(CORNERS), name="cavity")])


def table(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def export(items, folder, **steps):
    return aam.export(items, folder, labels=False, procrustes=False, contact_sheet=False, **steps)


@pytest.fixture
def beating_ball(tmp_path):
    """Items for a ball of radius 10, 8 and 9 mm, in 24 slices of 1 mm with pixels of 0.5 by 0.8 mm."""
    header = {"axes": "TZYX", "unit": "mm", "spacing": 1.0, "finterval": 0.04}
    file = tmp_path / "ball.tif"
    pixels = np.zeros((3, 24, 64, 64), np.uint8)
    tifffile.imwrite(file, pixels, imagej=True, resolution=(1 / 0.8, 1 / 0.5), metadata=header)
    return [
        aam.Item(file, [ellipse(squared**0.5, (0.5, 0.8))] if squared > 0 else [], time * 24 + depth)
        for time, radius in enumerate((10, 8, 9))
        for depth, squared in enumerate(radius**2 - (np.arange(24) - 11.5) ** 2)
    ]


def test_volume_and_ejection_fraction_of_a_ball(beating_ball, tmp_path):
    export(beating_ball, tmp_path / "out")
    rows = table(tmp_path / "out" / "series.csv")
    assert [float(row["seconds"]) for row in rows] == [0, 0.04, 0.08]
    expected = [4 / 3 * math.pi * radius**3 for radius in (10, 8, 9)]
    assert [float(row["cavity_volume"]) for row in rows] == pytest.approx(expected, rel=0.003)
    change = table(tmp_path / "out" / "series-changes.csv")[-1]
    assert float(change["ejection_fraction"]) == pytest.approx(100 * (1 - 0.8**3), abs=0.1)
    assert (change["quantity"], change["unit"], change["smallest_seconds"]) == ("cavity_volume", "mm", "0.04")


def test_a_slice_without_a_result_gives_no_volume_rather_than_a_small_one(beating_ball, tmp_path):
    export([item for item in beating_ball if item.plane != 24 + 12], tmp_path / "out")
    assert [bool(row["volume"]) for row in table(tmp_path / "out" / "series.csv")] == [True, False, True]
    summary = export([item for item in beating_ball if item.plane % 24 != 12], tmp_path / "out")
    assert "unevenly spaced" in summary.notes[0]
    assert not list((tmp_path / "out").glob("series*"))


def test_typed_times_count_the_frames_that_have_no_result(tmp_path):
    for number in range(1, 12):
        Picture.new("L", (64, 64)).save(tmp_path / f"frame{number}.png")
    items = [
        aam.Item(tmp_path / f"frame{number}.png", [ellipse(radius)]) for number, radius in ((2, 20), (11, 10))
    ]
    export(items, tmp_path / "out")
    assert not list((tmp_path / "out").glob("series*"))
    export(items, tmp_path / "out", frame_interval=0.5)
    change = table(tmp_path / "out" / "series-changes.csv")[0]
    assert float(change["fractional_area_change"]) == pytest.approx(75)
    assert (change["largest_seconds"], change["smallest_seconds"]) == ("0.5", "5")
    with pytest.raises(aam.AamError, match="frame interval must be a number above 0"):
        export(items, tmp_path / "out", frame_interval=-1)


def files(*headers):
    """Single images from (seconds, depth, area)."""
    return [
        MeasuredPlane(
            f"{n}", Image(f"{n}", seconds=(time,), depths=(depth,)), 0, [{"unit": "px", "area": area}]
        )
        for n, (time, depth, area) in enumerate(headers)
    ]


def test_files_are_put_in_order_by_their_headers():
    beats = [
        (time * beat, depth, area)
        for depth, beat in ((16, 1), (0, 1.1), (8, 0.9))
        for time, area in ((0.4, 30), (0, 50))
    ]
    [series] = series_among(files(*beats), SeriesSteps())
    assert time_course.sizes(series, "area") == {0: 50 * 3 * 8, 1: 30 * 3 * 8}


def test_unrelated_files_make_no_volume():
    assert not series_among(files((0, 3, 10), (0.1, 50, 20), (0.2, 61, 30)), SeriesSteps())
    two_patients = series_among(files((0, 3, 10), (0.4, 3, 5), (0, 50, 20), (0.4, 50, 15)), SeriesSteps())
    assert [time_course.change(time_course.sizes(series, "area")) for series in two_patients] == [50, 25]


@pytest.mark.parametrize(
    ("closed", "landmarks", "has_area"),
    [
        (True, [(32, 32)], True),
        (False, [], True),
        (False, [(32, 32)], False),
        (True, [(0, 0), (0, 60), (60, 30)], False),
    ],
)
def test_only_an_outline_gives_the_objects_area(closed, landmarks, has_area, tmp_path):
    shape = aam.Shape([*ellipse(8).points, *landmarks], [aam.Path(range(CORNERS), closed)])
    [row] = table(export([aam.Item(("a", np.zeros((64, 64))), [shape])], tmp_path).table)
    assert ("area" in row, "path1_perimeter" in row) == (has_area, True)


def test_measurements_allow_for_pixels_that_are_not_square(tmp_path):
    shape = aam.Shape([(0, 0), (8, 0), (0, 2)])
    editor = aam.TemplateEditor(aam.Template.of(shape))
    editor.measure("slope", "angle", "1", "2", "3")
    editor.measure("side", "distance", "2", "3")
    item = aam.Item(("a", np.zeros((9, 9)), (0.5, 2), "mm"), [editor.template.shape(shape.points)])
    [row] = table(export([item], tmp_path).table)
    assert (float(row["slope"]), float(row["side"])) == pytest.approx((45, 32**0.5))


def test_a_cine_is_timed_by_its_dicom_headers(shared, tmp_path):
    folder, items, areas = shared / "data" / "cine", [], []
    for frame in (139, 128):
        x, y = np.loadtxt(folder / f"IM-0001-0{frame}-icontour-manual.txt").T
        areas.append(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 * 1.367188**2)
        items.append(aam.Item(folder / f"{frame}.dcm", [aam.Shape(np.c_[y, x], [aam.Path(range(len(x)))])]))
    export(items, tmp_path)
    change = table(tmp_path / "series-changes.csv")[0]
    assert [float(change[end]) for end in ("largest", "smallest")] == pytest.approx(areas, rel=1e-4)
    assert float(change["largest_seconds"]) - float(change["smallest_seconds"]) == pytest.approx(
        0.418, abs=1e-3
    )
