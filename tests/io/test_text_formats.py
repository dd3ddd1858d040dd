import numpy as np
import pytest

from napari_aam import AamError, Path, Shape, read_shapes, write_shapes
from napari_aam.io import limits
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.io.images.image import Image

SIZE = (100, 2000)
POINTS = [[20.25, 10.5], [40, 1300.5], [12, 55]]

SAME_POINTS = [
    ("a.csv", "x,y\n10.5,20.25\n1300.5,40\n55,12\n"),
    ("a.CSV", "\ufeffMy wing\r\n\r\nY ; X (px)\r\n20,25;10,5\r\n;\r\n40;1.300,5\r\n12;55\r\n"),
    ("a.csv", 'sep=,\rx,y,\r"10,5","20,25",\r"1300,5",40,\r55,12,'),
    ("a.csv", "point,x,y\n-,px,px\n10,55,12\n1,10.5,20.25\n2,1300.5,40\nTotal,1366,72.25\n"),
    (
        "a.xls",
        " \tLabel\tX\tY\n1\t\t10.5\t20.25\n2\t\t1300.5\t40\n3\t\t55\t12\n4\tMean\t455\t24\n5\tSD\t1\t1\n",
    ),
    ("a.txt", '"x" "y"\n"1" 10.5 20.25\n"2" 1300.5 40\n"3" 55 12\n'),
    ("a.txt", "Wing 12\n10,5  20,25\n\n1,3005E+003\t40\n55 12"),
    ("a.txt", "3\n1 10.5 20.25\n2 1300.5 40\n3 55 12\n"),
    ("a.csv", "10,5;20,25\n1\u00a0300,5;40\n55;12\n"),
    ("a.csv", "ID,X1,X2,X10,Y10,Y2,Y1\nw,10.5,1300.5,55,12,40,20.25\n"),
    ("a.csv", "file;tip_x;tip_y;b_x;b_y;c_x;c_y\nw.png;10,5;20,25;1300,5;40;55;12\n"),
    ("a.txt", "w.png\t10.5\t20.25\t1300.5\t40\t55\t12\n"),
    ("a.csv", "axis-1,axis-0,index\n10.5,20.25,0\n1300.5,40,1\n55,12,2\n"),
    ("a.tps", "Wings\nlm = 3\t\n10,5 79,75\n1300,5\t60\n\n55. 8.8E+001\nIMAGE=C:\\w\\a b.png\nSCALE=\n"),
    ("a.txt", "LM=3,\n10.5,79.75\n1300.5,60\n55,88\nID=0,\n"),
    ("a.pts", "version: 1\r\nN_POINTS:  3\r\n{\r\n11,5 21,25\r\n1301,5 41\r\n56 13 }"),
    (
        "a.asf",
        "# x\n3\n0 4 0,00525 0,2025 0 9 9\n1 4 0,65025 0,4 1 9 9\n\n2\t4\t0,0275\t0,12\t2 0 0\nC:\\a.bmp",
    ),
]


@pytest.mark.parametrize(("name", "text"), SAME_POINTS)
def test_files_as_people_save_them(save_text, name, text):
    [shape] = read_shapes(save_text(name, text), SIZE)
    np.testing.assert_allclose(shape.points, POINTS)
    assert not shape.paths


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "x,y\n10,5,20,25\n", "line 2 has 4 cells.*decimal commas"),
        ("a.csv", 'x,y\n"1,200",300\n', "line 2 has '1,200'.*thousands"),
        ("a.txt", "x\ty\n1,5\t2\n9.999\t9.999\n", "line 3 has '9.999'.*thousands"),
        ("a.csv", "x,y\n1,2\n#DIV/0!,4\n", "line 3 has '#DIV/0!'"),
        ("a.csv", "x,y\n1,inf\n", "no number"),
        ("a.txt", "about 10.5 20\n1 2\n", "line 1.*neither a title"),
        ("a.csv", "id,x1,y1,x2,x3,y3,x4,y4\na,1,2,3,4,5,6,7\n", "for point 2"),
        ("a.csv", "x,y,z\n1,2,3\n4,5,6\n", "3D"),
        ("a.csv", "id,x1,y1,z1,x2,y2,z2,x3,y3,z3\na,1,2,3,4,5,6,7,8,9\n", "3D"),
        ("a.txt", "1.5 2 3\n4 5 6\n", "3D"),
        ("a.tps", "LM3=1\n1 2 3\n", "3D"),
        ("a.pts", "n_points: 1\n{\n1 2 3\n}", "3D"),
        ("a.csv", "index,axis-0,axis-1,axis-2\n0,1.5,2,3\n", "3D"),
        ("a.pts", "n_points: 3\n{\n1 2\n}", "announces 3 points, but 1"),
        ("a.tps", "LM=1\n1 2\nID=a\n3 4\nID=b\n", "line 4"),
        ("a.tps", "LM=0\nCURVES=2\nPOINTS=1\n1 2\n", "2 curves but has 1"),
        ("a.asf", "1\n0 0 120 80 0 0 0\na.png", "not fractions"),
        ("a.txt", "1e30 1\n2 3\n", "past the limit"),
        ("a.csv", "index,axis-0\n0,10.5\n1,20\n", "lacks the column axis-1"),
        ("a.tps", "", "empty"),
        ("a.doc", "1 2", "suffix"),
    ],
)
def test_doubtful_files_name_their_cause(save_text, name, text, cause):
    with pytest.raises(AamError, match=f"{name}: .*{cause}"):
        read_shapes(save_text(name, text), SIZE)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8", "utf-8-sig"])
def test_the_encodings_that_excel_saves(save_text, encoding):
    [shape] = read_shapes(save_text("a.txt", "name\tx\ty\nFlügel\t1\t2\ncôté\t3\t4\n", encoding))
    assert (shape.names, shape.points.tolist()) == (("Flügel", "côté"), [[2, 1], [4, 3]])


def test_tps_missing_points_negative_values_and_y_up(save_text):
    file = save_text("a.tps", "LM=4\n-1 -1\n-0.5 -0.25\n-1 30\n5 90\nSCALE=0,02\nLM=2\n0 0\n0 0\n")
    first, undigitised = read_placed(file, SIZE)
    np.testing.assert_array_equal(first.shape.points, [[np.nan] * 2, [100.25, -0.5], [70, -1], [10, 5]])
    assert first.image.spacing == (0.02, 0.02)
    assert not undigitised.shape.present.any()


def test_tps_is_written_with_curves_scale_and_missing_marks(tmp_path):
    shape = Shape([[np.nan] * 2, [101, -1], [10, 20], [30, 40]], (Path((2, 3), closed=False),))
    write_shapes(tmp_path / "a.tps", shape, Image("a.png", SIZE, (0.5, 0.5)))
    assert (tmp_path / "a.tps").read_text().splitlines()[:-1] == [
        *["LM=2", "-1.00000 -1.00000", "-1.00001 -1.00000", "CURVES=1", "POINTS=2"],
        *["20.00000 90.00000", "40.00000 70.00000", "IMAGE=a.png", "ID=a", "SCALE=0.5"],
    ]


def test_asf_says_everything_without_our_note(tmp_path, rich_shape):
    file = tmp_path / "a.asf"
    write_shapes(file, rich_shape, SIZE, image_name="a b.png")
    lines = [line for line in file.read_text().splitlines() if not line.startswith("#")]
    assert (lines[0], lines[-1]) == ("19", "a b.png")
    rows = [line.split() for line in lines[1:-1]]
    assert [rows[at][:2] + rows[at][4:] for at in (0, 8, 10, 18)] == [
        ["0", "0", "0", "7", "1"],
        ["1", "4", "8", "8", "8"],
        ["3", "9", "10", "14", "11"],
        ["5", "4", "18", "17", "18"],
    ]
    file.write_text("\n".join(lines))
    [shape] = read_shapes(file, SIZE)
    assert [(p.indices, p.closed, p.hole) for p in shape.paths] == [
        (p.indices, p.closed, p.hole) for p in rich_shape.paths
    ]


def test_pts_variants(save_text):
    file, radiograph = (
        save_text("a.pts", "n_points: 1\n{\n8 6\n}"),
        Image(size=SIZE, spacing=(0.5, 0.25), unit="mm"),
    )
    found = [
        read_shapes(file, radiograph, format=name)[0].points[0].tolist() for name in (None, "pts0", "pts-mm")
    ]
    assert found == [[5, 7], [6, 8], [12, 32]]


@pytest.mark.parametrize("order", [1, -1])
def test_fiji_results_are_in_the_images_unit(save_text, order):
    rows = [" ,Label,X,Y", "1,a.tif:0001-0002,5,10", "2,a.tif:0003-0004,6,12"]
    file = save_text("Results.csv", "\n".join(",".join(row.split(",")[::order]) for row in rows))
    [record] = read_placed(file, Image(size=SIZE, spacing=(0.5, 0.25), unit="mm"))
    assert (record.image.name, record.shape.points.tolist()) == ("a.tif", [[20, 20], [24, 24]])


def test_a_dense_contour_is_an_outline_but_landmarks_are_not(save_text, egg):
    def read(points):
        return read_placed(save_text("a.txt", "\n".join(f"{x} {y}" for y, x in points)))[0]

    assert read(egg(150)).freehand
    assert [path.closed for path in read(egg(150)).shape.paths + read(egg(150)[:80]).shape.paths] == [
        True,
        False,
    ]
    assert not read(egg(30)).freehand
    assert read(egg(8)[[*range(8), 0]]).shape.paths == (Path(tuple(range(8))),)


def test_dlib_orders_parts_by_number_and_absent_ones_are_missing(save_text):
    part = "<part name='{0}' x='{0}' y='1'/>".format
    boxes = f"<box>{part(1)}{part(10)}{part(2)}</box><box>{part(10)}{part(1)}</box>"
    shapes = read_shapes(save_text("a.xml", f"<dataset><images><image>{boxes}</image></images></dataset>"))
    np.testing.assert_array_equal([shape.points[:, 1] for shape in shapes], [[1, 2, 10], [1, np.nan, 10]])


def test_files_past_a_limit_are_refused(save_text, monkeypatch):
    with pytest.raises(AamError, match="entities"):
        read_shapes(save_text("a.xml", "<!DOCTYPE d [<!ENTITY a 'b'>]><dataset>&a;</dataset>"))
    with pytest.raises(AamError, match="recursion limit"):
        read_shapes(save_text("a.geojson", '{"type": "Point", "coordinates": ' + "[" * 100_000))
    file = save_text("a.txt", "1 2\n" * 3)
    for name in ("POINTS", "ANNOTATION_BYTES"):
        monkeypatch.setattr(limits, name, 2)
        with pytest.raises(AamError, match=f"{name.split('_')[-1].lower()} is past the limit of 2"):
            read_shapes(file)
