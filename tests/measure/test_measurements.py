"""Measurements against analytic values."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from napari_aam import AamError, Path, Shape, Template, TemplateEditor
from napari_aam.measure.measurements import measured, units_of


def arc(radius, count, degrees=360, centre=(0, 0)):
    turns = np.radians(np.linspace(0, degrees, count, endpoint=degrees < 360))
    return centre + radius * np.column_stack([np.cos(turns), np.sin(turns)])


def paths(*lines, closed=True):
    ends = np.cumsum([len(line) for line in lines])
    joined = [Path(range(end - len(line), end), closed) for line, end in zip(lines, ends, strict=True)]
    return Shape(np.vstack(lines), joined)


def value(shape, kind, *of, **options):
    editor = TemplateEditor(Template.of(shape))
    editor.measure("it", kind, *of, **options)
    return measured(editor.template, shape.points)["it"]


TRIANGLE = Shape([(0, 0), (0, 4), (3, 0), (9, 9)])
RING = paths(arc(30, 720), arc(22, 500))
ECCENTRIC = paths(arc(30, 720), arc(20, 720, centre=(4, 0)))
TILTED = paths(np.array([(0, 0), (6, 8), (10, 5), (4, -3)]))  # a rectangle of 10 by 5


@pytest.mark.parametrize(
    ("shape", "definition", "options", "expected"),
    [
        (TRIANGLE, ("distance", "2", "3"), {}, 5),
        (TRIANGLE, ("angle", "2", "1", "3"), {}, 90),
        (TRIANGLE, ("angle", "1", "2", "3"), {}, math.degrees(math.atan(3 / 4))),
        (TRIANGLE, ("angle", "2", "1", "1", "4"), {}, 135),
        (TRIANGLE, ("length", "2", "1", "3"), {}, 7),
        (TRIANGLE, ("area", "1", "2", "3"), {}, 6),
        (RING, ("length", "path 1"), {}, 60 * math.pi),
        (RING, ("area", "path 2"), {}, 484 * math.pi),
        (RING, ("curvature", "path 2"), {}, 1 / 22),
        (paths(arc(50, 60, 100), closed=False), ("curvature", "path 1"), {}, 1 / 50),
        (paths(arc(50, 200, 90), closed=False), ("length", "path 1"), {}, 25 * math.pi),
        (paths(np.array([(0, 0), (1, 1), (1, 1), (5, 5)]), closed=False), ("curvature", "path 1"), {}, 0),
        (RING, ("thickness", "path 1", "path 2"), {}, 8),
        (ECCENTRIC, ("thickness", "path 1", "path 2"), {"statistic": "min"}, 6),
        (ECCENTRIC, ("thickness", "path 2", "path 1"), {"statistic": "max"}, 14),
        (
            paths([(0, 0), (0, 100)], [(7, 40), (7, 60)], closed=False),
            ("thickness", "path 1", "path 2"),
            {},
            7,
        ),
        (TILTED, ("width", "path 1"), {}, 11),
        (TILTED, ("extent", "path 1"), {}, 10),
        (TILTED, ("extent", "path 1"), {"axis": "horizontal"}, 11),
        (TILTED, ("extent", "path 1"), {"axis": ("1", "2")}, 10),
        (TILTED, ("width", "path 1"), {"axis": ("1", "2")}, 5),
        (TILTED, ("extent", "path 1"), {"axis": "longest"}, math.hypot(10, 5)),
        (paths(arc(5, 80), arc(5, 80, centre=(9, 30))), ("width", "path 1", "path 2"), {}, 40),
    ],
)
def test_analytic_values(shape, definition, options, expected):
    assert value(shape, *definition, **options) == pytest.approx(expected, rel=2e-4, abs=1e-9)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0.01, 100))
def test_distance_angle_and_ratio_in_a_volume_whatever_its_pose(seed, scale):
    editor = TemplateEditor(Template.of_landmarks(["origin", "corner", "edge"]))
    editor.measure("diagonal", "distance", "origin", "corner")
    editor.measure("side", "distance", "origin", "edge")
    editor.measure("tilt", "angle", "corner", "origin", "edge")
    editor.measure("share", "ratio", "side", "diagonal")
    cube = Rotation.random(rng=seed).apply([(0, 0, 0), (1, 1, 1), (1, 0, 0)]) * scale + seed
    tilt = math.degrees(math.acos(3**-0.5))
    expected = {"diagonal": scale * 3**0.5, "side": scale, "tilt": tilt, "share": 3**-0.5}
    assert measured(editor.template, cube) == pytest.approx(expected)


def test_a_missing_point_leaves_every_measurement_that_needs_it_empty():
    editor = TemplateEditor(Template.of(RING))
    editor.measure("outer", "length", "path 1")
    editor.measure("inner", "area", "path 2")
    editor.measure("both", "ratio", "outer", "inner")
    points = RING.points.copy()
    points[5] = np.nan
    assert measured(editor.template, points) == {
        "outer": None,
        "inner": pytest.approx(484 * math.pi, rel=1e-4),
        "both": None,
    }
    assert units_of(editor.template, "mm") == {"outer": "mm", "inner": "mm²", "both": "mm⁻¹"}


def test_a_name_of_the_tables_own_does_not_replace_that_column():
    editor = TemplateEditor(Template.of(TRIANGLE))
    editor.measure("angle", "angle", "2", "1", "3")
    assert measured(editor.template, TRIANGLE.points) == {"angle (measured)": pytest.approx(90)}


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (("distance", "1"), "needs two points"),
        (("distance", "1", "1"), "given twice"),
        (("distance", "1", "9999"), "no point 9999"),
        (("distance", 0, 1), "number from 1 as text"),
        (("distance", "path 1", "2"), "is a path, but a point is needed"),
        (("thickness", "path 1", "heart"), "no part 'heart'. It has: path 1, path 2"),
        (("ratio", "a", "it"), "needs something that the template lacks"),
        (("__import__('os')",), "kinds are: distance"),
    ],
)
def test_a_bad_definition_is_explained(definition, cause):
    with pytest.raises(AamError, match=cause):
        value(RING, *definition)
