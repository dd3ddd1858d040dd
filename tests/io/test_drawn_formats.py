import json
import zipfile

import numpy as np
import pytest
import roifile
from napari_builtins.io import csv_to_layer_data

from napari_aam import AamError, Path, Shape, read_shapes, write_shapes
from napari_aam.io import limits
from napari_aam.io.annotations.shapes import read_placed

SQUARE = np.array([[0, 0], [0, 10], [10, 10], [10, 0]], float)


def labelme(save_text, *drawings):
    shapes = [
        {"label": label, "shape_type": kind, "points": (np.asarray(xy) + 0.5).tolist(), "group_id": group}
        for label, kind, xy, group in drawings
    ]
    return read_shapes(save_text("a.json", json.dumps({"shapes": shapes, "imagePath": "a.png"})))


def test_distinct_names_make_one_specimen_and_repeated_names_several(save_text):
    def outlines(*names):
        found = labelme(save_text, *[(n, "polygon", SQUARE + 20 * at, None) for at, n in enumerate(names)])
        return [len(shape.paths) for shape in found]

    assert outlines("heart", "lung") == [2]
    assert outlines("lung", "heart", "lung") == [3]
    assert outlines("cell 1", "cell 2", "Cell") == [1, 1, 1]
    assert outlines("body", "tail", "body", "tail") == [2, 2]


def test_inner_outlines_and_points_go_with_their_specimen(save_text):
    first, second = labelme(
        save_text,
        ("cell", "polygon", SQUARE, None),
        ("cell", "polygon", SQUARE + 50, None),
        ("hole", "rectangle", [[52, 52], [55, 55]], None),
        ("nucleus", "circle", [[5, 5], [5, 7]], None),
        ("tip", "point", [[62, 50]], None),
    )
    assert [(path.outer, path.hole) for path in first.paths] == [(True, False), (False, False)]
    assert (second.surface().area, second.points[second.lone].tolist()) == (91, [[50, 62]])


def test_labelled_points_are_in_natural_order_and_groups_are_specimens(save_text):
    drawings = [(str(n), "point", [[n, group]], group) for group in (1, 2) for n in (10, 2, 1)]
    assert [shape.points.tolist() for shape in labelme(save_text, *drawings)] == [
        [[group, 1], [group, 2], [group, 10]] for group in (1, 2)
    ]


def test_a_rings_repeated_vertex_is_dropped(save_text):
    ring = [*SQUARE.tolist(), [0, 0]]
    [shape] = read_shapes(save_text("a.json", json.dumps({"type": "Polygon", "coordinates": [ring]})))
    np.testing.assert_array_equal(shape.points, SQUARE[:, ::-1] - 0.5)
    assert len(labelme(save_text, ("a", "polygon", ring, None))[0].points) == 4


def test_geojson_is_written_with_real_holes_and_survives_editing(tmp_path, rich_shape):
    file = tmp_path / "a.geojson"
    write_shapes(file, rich_shape)
    document = json.loads(file.read_text())
    outline, hole = document["features"][0]["geometry"]["coordinates"]
    assert (len(outline), len(hole), outline[0]) == (9, 6, outline[-1])
    del outline[3]
    file.write_text(json.dumps(document))
    assert [(len(p), p.hole) for p in read_shapes(file)[0].paths] == [(7, False), (5, True), (3, False)]


def test_imagej_areas_count_from_corners_and_points_from_centres(tmp_path):
    write_shapes(tmp_path / "a.zip", Shape([*SQUARE + 1, [3, 4]], (Path((0, 1, 2, 3)),)))
    area, point = roifile.roiread(tmp_path / "a.zip")
    assert (area.roitype.name, area.coordinates()[1].tolist()) == ("POLYGON", [11.5, 1.5])
    assert (point.roitype.name, point.coordinates().tolist()) == ("POINT", [[4, 3]])


def test_imagej_oval_and_points_on_several_slices(tmp_path):
    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=20, right=50, bottom=30)
    oval.tofile(tmp_path / "a.roi")
    assert read_shapes(tmp_path / "a.roi")[0].surface().bounds == pytest.approx((19.5, 9.5, 29.5, 49.5))
    points = roifile.ImagejRoi.frompoints(SQUARE)
    points.roitype = roifile.ROI_TYPE.POINT
    points.counters, points.counter_positions = np.zeros(4, np.uint8), np.array([3, 1, 3, 1], np.uint32)
    points.tofile(tmp_path / "b.roi")
    assert [(r.plane, r.shape.points[0].tolist()) for r in read_placed(tmp_path / "b.roi")] == [
        (0, [10, 0]),
        (2, [0, 0]),
    ]


def test_an_archive_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANNOTATION_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.roi", bytes(100_000))
    with pytest.raises(AamError, match="unpacked bytes is past the limit"):
        read_shapes(tmp_path / "a.zip")


def test_ljson_first_version_and_branches(save_text):
    landmarks = [{"point": point} for point in SQUARE.tolist()]
    groups = [{"label": n, "landmarks": landmarks, "connectivity": [[0, 1], [1, 2], [1, 3]]} for n in "ab"]
    [shape] = read_shapes(save_text("a.ljson", json.dumps({"version": 1, "groups": groups})))
    assert [(path.name, path.indices) for path in shape.paths[2:]] == [("b", (4, 5, 6)), ("b", (5, 7))]


def test_napari_reads_our_csv(tmp_path, rich_shape):
    write_shapes(tmp_path / "a.csv", Shape(SQUARE, (Path((0, 1, 2, 3)),)))
    data, attributes, kind = csv_to_layer_data(str(tmp_path / "a.csv"))
    assert (kind, list(attributes["shape_type"]), data[0].tolist()) == (
        "shapes",
        ["polygon"],
        SQUARE.tolist(),
    )
    write_shapes(tmp_path / "b.csv", rich_shape)
    np.testing.assert_allclose(csv_to_layer_data(str(tmp_path / "b.csv"))[0], rich_shape.points, atol=1e-4)


def test_napari_polygon_with_a_hole(save_text):
    corners = np.vstack([SQUARE, SQUARE[:1], SQUARE[::-1] / 5 + 4, SQUARE[-1:] / 5 + 4])
    rows = "".join(f"0,polygon,{at},{row},{column}\n" for at, (row, column) in enumerate(corners))
    [shape] = read_shapes(save_text("a.csv", f"index,shape-type,vertex-index,axis-0,axis-1\n{rows}"))
    assert shape.surface().area == 96
