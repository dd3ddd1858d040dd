"""Files that other programs wrote, against the values in them."""

import numpy as np
import pytest

from napari_aam import AamError, read_shapes

# File, each specimen's point count, and the first point on an image of 3000 rows and 800 columns.
READ = [
    ("tps/fly_wings.tps", [12] * 58, (3000 - 108, 290)),
    ("tps/curves_crlf.tps", [107] * 2, (3000 - 707, 1404)),
    ("tps/unequal_lm.tps", [105, 107], (3000 - 604, 1316)),
    ("tps/lm0_curve.TPS", [64] * 3, (3000 - 730, 271)),
    ("tps/outlines.tps", [200] * 2, (3000 - 1494, 592)),
    ("tps/variables.TPS", [11] * 101, (3000 - 1424, 1283)),
    ("tps/space_in_name.TPS", [18], (3000 - 2159, 1461)),
    ("tps/lowercase.tps", [4] * 6, (3000 - 200, 100)),
    ("asf/01_01.asf", [73], (0.37090045 * 3000, 250.008)),
    ("asf/03_02.asf", [73], (0.39592003 * 3000, 265.335)),
    ("pts/tongue.pts", [19], (672.85, 323.77)),
    ("pts/lfpw_image_0001.pts", [68], (294.066, 156.405)),
    ("pts/bonefinder_example.txt", [5], (202.6, 507.6)),
    ("ljson/v2_face.ljson", [68], (268.621, 200.534)),
    ("ljson/v3_face.ljson", [68, 2], (268.621, 200.534)),
    ("ljson/v2_all_null.json", [26], (np.nan, np.nan)),
    ("dlib_xml/training.xml", [68] * 18, (107, 201)),
    ("imagej_roi/multipoint.roi", [14], (36, 149.667)),
    ("imagej_roi/point.roi", [1], (77.25, 68)),
    ("imagej_roi/polygon.roi", [11], (92.5, 68.5)),
    ("imagej_roi/polygon-left.roi", [6], (1.5, -0.5)),
    ("imagej_roi/polyline.roi", [8], (50, 61)),
    ("imagej_roi/freehand.roi", [230], (25.5, 145.5)),
    ("imagej_roi/composite-rect-in-rect.roi", [8], (74.5, 83.5)),
    ("imagej_roi/two_rois.zip", [4, 4], (173.5, 23.5)),
    ("fiji_results/tab_separated.csv", [1] * 20, (629, 202)),
    ("fiji_results/Results.csv", [4] * 116, (265.428, 21.521)),
    ("fiji_results/xy_no_header.txt", [18], (131.6045, 178.4432)),
    ("qupath_geojson/qp_all_shapes.geojson", [4, 104, 15], (319.5, 297.5)),
    ("qupath_geojson/polygon_with_hole.geojson", [8], (-0.5, -0.5)),
    ("labelme/primitives.json", [490], (34.5, 31.5)),
    ("napari_csv/generated_points.csv", [3], (10.5, 20.25)),
    ("napari_csv/generated_points_stack_labels.csv", [2, 1], (10.5, 20.25)),
    ("napari_csv/generated_shapes.csv", [7], (10, 20)),
]


@pytest.mark.parametrize(("name", "counts", "first"), READ, ids=[case[0] for case in READ])
def test_read_right(shared, name, counts, first):
    shapes = read_shapes(shared / "formats" / name, (3000, 800))
    assert [len(shape.points) for shape in shapes] == counts
    np.testing.assert_allclose(shapes[0].points[0], first, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tps/count_mismatch.tps", "announces 12 points, but 107 rows"),
        ("tps/lowercase_3d.tps", "3D"),
        ("ljson/v1_bunny_3d.json", "3D"),
        ("tps/fly_wings.tps", "size of its image 63001.jpg"),
    ],
)
def test_refused_with_the_true_cause(shared, name, cause):
    with pytest.raises(AamError, match=cause):
        read_shapes(shared / "formats" / name)


def test_paths_holes_and_lone_landmarks(shared):
    def read(name):
        return read_shapes(shared / "formats" / name, (600, 800))[0]

    face = read("asf/01_01.asf")
    assert [(len(path), path.closed) for path in face.paths[3:6]] == [(8, True), (11, False), (10, True)]
    assert face.lone.tolist() == [32, 33, 45]
    assert [(path.name, path.closed) for path in read("ljson/v2_face.ljson").paths[4:6]] == [
        ("nose", False),
        ("left_eye", True),
    ]
    assert [len(path) for path in read("tps/curves_crlf.tps").paths] == [15, 30, 20, 30]
    for name in ("imagej_roi/composite-rect-in-rect.roi", "qupath_geojson/polygon_with_hole.geojson"):
        assert len(read(name).surface().interiors) == 1


def test_wings_in_tps_agree_with_their_asf(shared):
    [expected] = read_shapes(shared / "data/wings/train/63001.asf")
    found = read_shapes(shared / "formats/tps/fly_wings.tps", shared / "data/wings/train/63001.jpg")[0]
    np.testing.assert_allclose(found.points, expected.points, atol=1e-3)
