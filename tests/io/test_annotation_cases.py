"""Files as other programs and labs wrote them, each with the value that it is known to hold."""

import csv

import numpy as np
import pytest

from napari_aam import AamError, convert, read_examples, read_shapes, train
from napari_aam.io.annotations.shapes import read_placed

NAMES = ("tip", "ridge", "heel", "notch", "base")


@pytest.fixture
def cases(shared):
    return shared / "cases"


def read(folder, **options):
    return read_examples(folder, on_problem=pytest.fail, **options)


@pytest.mark.parametrize(
    ("folder", "options", "names"),
    [
        ("wide_csv_y_up", {"y_up": True}, ()),
        ("headless_wide_csv_by_id", {}, ()),
        ("xlsx", {}, ()),
        ("coco_keypoints", {}, NAMES),
    ],
)
def test_leaves(cases, folder, options, names):
    shapes = [example.shape for example in read(cases / folder, **options)]
    assert [(len(shape.points), shape.names) for shape in shapes] == [(5, names)] * 4
    assert shapes[0].points.tolist() == [[20, 30], [14, 95], [34, 160], [58, 120], [50, 52]]
    assert shapes[3].present.tolist() == [True] * 4 + [folder != "coco_keypoints"]


def test_stereomorph_has_names_a_curve_and_a_scale(cases):
    shapes = [example.shape for example in read(cases / "stereomorph")]
    assert len(shapes) == 4
    assert {shape.names[:5] for shape in shapes} == {NAMES}
    assert shapes[0].points[0].tolist() == [20, 30]
    assert [(path.name, path.closed) for path in shapes[0].paths] == [("edge", False)]
    [record] = read_placed(cases / "stereomorph/shapes/leaf1.txt")
    assert (record.image.spacing, record.image.unit) == ((0.02, 0.02), "cm")


def test_deeplabcut_individuals_are_specimens(cases):
    examples = read(cases / "dlc_multi_animal")
    assert [example.name for example in examples] == [f"leaf{n} #{k}" for n in "1234" for k in "12"]
    assert {example.shape.names for example in examples} == {NAMES}
    assert [example.shape.points[0].tolist() for example in examples[:2]] == [[20, 30], [75, 40]]


def test_a_multi_points_position_counts_channels(cases):
    assert [example.name for example in read(cases / "imagej/hyperstack_points")] == ["m [2]"]


def test_a_roi_is_on_the_plane_that_imagej_moved_it_to(cases):
    assert [example.name for example in read(cases / "imagej/moved_roi")] == ["s [4]"]


def test_a_table_with_y_up_does_not_train_unless_that_is_said(cases):
    with pytest.raises(AamError, match=r"upside down.*y_up=True"):
        train(read(cases / "wide_csv_y_up"))


@pytest.mark.parametrize(("name", "area"), [("spline", 18_675), ("curved_composite", 5_500)])
def test_curved_rois_hold_the_pixels_that_imagej_counts(cases, name, area):
    [shape] = read_shapes(cases / f"imagej/{name}.roi")
    assert shape.mask((200, 200)).sum() == pytest.approx(area, abs=5)


@pytest.mark.parametrize("folder", ["results_in_inches", "results_inverted_y"])
def test_fijis_own_calibration_is_undone(cases, folder):
    [example] = read(cases / "imagej" / folder)
    np.testing.assert_allclose(example.shape.points, [[400, 300], [500, 1500], [1200, 900]], atol=0.15)


def test_qupath_points_go_by_name_and_not_by_class(cases):
    for number in (1, 2):
        [shape] = read_shapes(cases / f"qupath/named_points_{number}.geojson")
        assert (shape.names, shape.points.tolist()) == (
            ("eye", "fin", "tail"),
            [[10, 10], [20, 50], [60, 30]],
        )


def test_qupath_omits_the_first_plane(cases):
    assert [example.name for example in read(cases / "qupath/first_plane")] == ["s [0]", "s [2]"]


def test_labelme_groups_are_specimens(cases):
    first, second = read_shapes(cases / "labelme/groups/a.json")
    assert first.names == second.names == ("eye", "fin", "jaw", "tail")
    assert (first.present.all(), second.present.tolist()) == (True, [True, True, False, True])


def test_labelme_turns_a_tiff(cases):
    [example] = read(cases / "labelme/turned_tiff")
    assert example.image[tuple(example.shape.points[0].astype(int))] == example.image.max() > 0


def test_a_mask_file_for_each_part(cases):
    examples = read(cases / "one_mask_file_per_part")
    assert [sorted(path.name for path in one.shape.paths) for one in examples] == [["part 0", "part 1"]] * 4


def test_tps_without_images_becomes_a_table_as_stored(cases, tmp_path):
    [file] = convert(
        cases / "tps_without_images/all.tps", tmp_path / "all.csv", "wide", on_problem=pytest.fail
    )
    rows = list(csv.DictReader(file.read_text().splitlines()))
    assert (len(rows), rows[0]["image"], rows[0]["x1"], rows[0]["y1"]) == (4, "leaf1.png", "30", "100")


@pytest.mark.parametrize(
    ("name", "program"),
    [("annotations.xml", "CVAT"), ("via_region_data.json", "VIA"), ("yolo_pose.txt", "YOLO")],
)
def test_other_programs_are_refused_by_name(cases, name, program):
    with pytest.raises(AamError, match=f"{name}: it is a file of {program}.* Export "):
        read_shapes(cases / "other_tools" / name)
    with pytest.raises(AamError, match=f"it is a file of {program}"):
        read_examples(cases / "other_tools")
