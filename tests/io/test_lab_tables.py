"""Tables in the layouts that labs keep, and the formats of pose and morphometrics programs."""

import json

import numpy as np
import openpyxl
import pytest
import tifffile

from napari_aam import AamError, Path, Shape, convert, read_examples, read_shapes, write_shapes
from napari_aam.io.annotations.shapes import read_placed
from napari_aam.io.images.image import Image

A, B = [[20, 10], [40, 30], [12, 55]], [[21, 11], [41, 31], [13, 56]]
GAP = [B[0], [np.nan] * 2, B[2]]

TWO_SPECIMENS = {
    "name on the first row": "Photo;X;Y\n007.png;10;20\n;30;40\n;55;12\n008.png;11;21\n;31;41\n;56;13",
    "specimen on the first row": "Specimen ID,x,y\n7,10,20\n,30,40\n,55,12\n8,11,21\n,31,41\n,56,13",
    "number": "file,Landmark No.,x,y\n7,3,55,12\n7,1,10,20\n7,2,30,40\n8,2,31,41\n8,1,11,21\n8,3,56,13",
    "id numbers the points": "image,ID,x,y\n7,3,55,12\n7,1,10,20\n7,2,30,40\n8,2,31,41\n8,1,11,21\n8,3,56,13",
    "German": "Bild,Punkt,x,y\n007.png,3,55,12\n,1,10,20\n,2,30,40\n008.png,2,31,41\n,1,11,21\n,3,56,13",
    "row and column": "image,row,col\n7,20,10\n7,40,30\n7,12,55\n8,21,11\n8,41,31\n8,13,56",
    "positions": "image,Position X,Position Y\n7,10,20\n7,30,40\n7,55,12\n8,11,21\n8,31,41\n8,56,13",
    "pixels beside mm": "image,x_mm,y_mm,x_px,y_px\n" + "7,1,1,10,20\n7,1,1,30,40\n7,1,1,55,12\n"
    "8,1,1,11,21\n8,1,1,31,41\n8,1,1,56,13",
    "headless": "007.png 10 20\n007.png 30 40\n007.png 55 12\n008.png 11 21\n008.png 31 41\n008.png 56 13",
    "numbered, no header": "7,3,55,12\n7,1,10,20\n7,2,30,40\n8,2,31,41\n8,1,11,21\n8,3,56,13",
    "wide, no header": "My wings\n7;10,0;20;30;40;55;12\n8;11;21;31;41;56;13",
    "wide, no header, a separator at the end": "7;10;20;30;40;55;12;\n8;11;21;31;41;56;13;",
    "wide with a class": "007\tmale\t10\t20\t30\t40\t55\t12\n008\tfemale\t11\t21\t31\t41\t56\t13",
    "wide by row": "id,row1,col1,row2,col2,row3,col3\n7,20,10,40,30,12,55\n8,21,11,41,31,13,56",
    "from R": '"","id","x1","y1","x2","y2","x3","y3"\n"1",7,10,20,30,40,55,12\n"2",8,11,21,31,41,56,13',
    "DeepLabCut, one column": "scorer,me,me,me,me,me,me\nbodyparts,a,a,b,b,c,c\ncoords,x,y,x,y,x,y\n"
    "labeled-data\\v\\007.png,10,20,30,40,55,12\nlabeled-data\\v\\008.png,11,21,31,41,56,13\n"
    "labeled-data\\v\\009.png,,,,,,",
}
WITH_A_GAP = {
    "a number is skipped": "image,point,x,y\n7,1,10,20\n7,2,30,40\n7,3,55,12\n8,1,11,21\n8,3,56,13",
    "MorphoJ": "Id\tSex\tCentroid Size\t" + "\t".join(f"RawCoord{n}" for n in range(1, 7)) + "\n"
    "007\tm\t3.5\t10\t20\t30\t40\t55\t12\n008\tf\t3.5\t11\t21\t9999.0\t9999.0\t56\t13",
    "DeepLabCut with scenery": "scorer,,,me,me,me,me,me,me,me,me\nindividuals,,,p,p,p,p,p,p,single,single\n"
    "bodyparts,,,a,a,b,b,c,c,corner,corner\ncoords,,,x,y,x,y,x,y,x,y\n"
    "labeled-data,v,007.png,10,20,30,40,55,12,1,1\nlabeled-data,v,008.png,11,21,,,56,13,1,1",
}


@pytest.fixture
def folder(tmp_path, save_image):
    for name in ("007.png", "008.png"):
        save_image(name)
    return tmp_path


def assert_specimens(folder, expected, **options):
    examples = read_examples(folder, on_problem=pytest.fail, **options)
    assert [example.name for example in examples] == ["007", "008"]
    np.testing.assert_allclose([example.shape.points for example in examples], expected)


def save_workbook(file, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)


@pytest.mark.parametrize("layout", TWO_SPECIMENS | WITH_A_GAP)
def test_layouts(folder, save_text, layout):
    save_text("all.csv", (TWO_SPECIMENS | WITH_A_GAP)[layout])
    assert_specimens(folder, [A, GAP if layout in WITH_A_GAP else B])


def test_numbers_skipped_in_a_file_for_each_image_are_missing(folder, save_text):
    save_text("007.csv", "Landmark,x,y\n1,10,20\n2,30,40\n3,55,12")
    save_text("008.csv", "Landmark,x,y\n1,11,21\n3,56,13")
    np.testing.assert_array_equal(read_examples(folder)[1].shape.points, GAP)


def test_numbers_that_start_over_begin_another_specimen(save_text):
    file = save_text("a.csv", "point,x,y\n1,10,20\n2,30,40\n3,55,12\n1,11,21\n2,31,41\n3,56,13")
    assert [shape.points.tolist() for shape in read_shapes(file)] == [A, B]


@pytest.mark.parametrize(
    "text",
    ["10\n20\n30\n40\n55\n12", "3\n10\n20\n30\n40\n55\n12", "10 20 30 40 55 12", "a,10,20\nb,30,40\nc,55,12"],
)
def test_one_specimen_without_titles(save_text, text):
    assert [shape.points.tolist() for shape in read_shapes(save_text("a.txt", text))] == [A]


def test_every_x_and_then_every_y_is_not_paired_off(save_text, egg):
    xy = egg(20)[:, ::-1]
    [shape] = read_shapes(save_text("a.txt", "\n".join(map(str, xy.ravel()))))
    np.testing.assert_allclose(shape.points, egg(20))
    with pytest.raises(AamError, match="every x and then every y"):
        read_shapes(save_text("a.txt", "\n".join(map(str, xy.T.ravel()))))


def test_running_numbers_from_zero_are_not_image_numbers(tmp_path, save_image, save_text):
    for name in ("001.png", "002.png"):
        save_image(name)
    save_text("all.tps", "".join(f"LM=3\n10 20\n30 20\n40 50\nID={n}\n" for n in range(2)))
    with pytest.raises(AamError, match="no annotated image"):
        read_examples(tmp_path)


def test_y_up_turns_tables_over_and_leaves_other_formats_alone(folder, save_text):
    save_text("007.csv", "x,y\n10,40\n30,20\n55,48")
    write_shapes(folder / "008.tps", Shape(B), folder / "008.png")
    assert_specimens(folder, [A, B], y_up=True)
    assert read_shapes(folder / "007.csv", y_up=True)[0].points.tolist() == A
    [file] = convert(folder / "007.csv", folder / "out/007.geojson", y_up=True)
    assert read_shapes(file)[0].points.tolist() == A


@pytest.mark.parametrize("format", ["table", "wide", "tps"])
def test_a_table_made_without_the_images_remembers_that_y_is_up(folder, tmp_path_factory, format):
    source = tmp_path_factory.mktemp("alone") / "all.tps"
    source.write_text("LM=3\n10 40\n30 20\n55 48\nID=007\nLM=3\n11 39\n31 19\n56 47\nID=008\n")
    convert(source, folder / f"all.{'tps' if format == 'tps' else 'csv'}", format, on_problem=pytest.fail)
    assert_specimens(folder, [A, B])


@pytest.mark.parametrize("header", ["X (mm),Y (mm)", "x,y\nmm,mm", "x_mm,y_mm", "X [millimetres],Y [mm]"])
def test_lengths_need_a_pixel_size(save_text, header):
    file = save_text("a.csv", f"{header}\n0.1,0.2\n0.3,0.4\n0.55,0.12")
    np.testing.assert_allclose(read_shapes(file, Image("a", (60, 100), (10, 10), "µm"))[0].points, A)
    with pytest.raises(AamError, match="in mm, but the pixel size"):
        read_shapes(file, (60, 100))


# What ImageJ 1.53 reports for a point at x = 30, y = 20.
@pytest.mark.parametrize(
    ("tags", "measured"),
    [
        ({"resolution": (72, 72), "resolutionunit": 2}, "30,20"),
        ({"resolution": (96, 96), "resolutionunit": 2}, "0.3125,0.208333"),
        ({"resolution": (5, 4), "resolutionunit": 1}, "6,5"),
        ({"resolution": (118.11, 118.11), "resolutionunit": 3}, "0.254,0.169334"),
        ({"resolution": (20000, 20000), "resolutionunit": 3}, "15,10"),
        ({"resolution": (2, 4), "metadata": {"unit": "um", "xorigin": 10, "yorigin": 5}}, "10,3.75"),
        ({"resolution": (2, 4), "metadata": {"unit": "um", "yorigin": 5, "inverty": True}}, "15,-3.75"),
        ({"resolution": (2, 0.002), "metadata": {"unit": "um", "yunit": "nm"}}, "15,10000"),
    ],
)
def test_fiji_results_are_in_imagejs_calibration(tmp_path, save_text, tags, measured):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((60, 100), np.uint8), imagej="metadata" in tags, **tags)
    [shape] = read_shapes(save_text("a.csv", f" ,X,Y\n1,{measured}\n"))
    np.testing.assert_allclose(shape.points, [[20, 30]], atol=1e-3)


def test_a_workbook_with_notes_merged_cells_or_a_sheet_for_each_image(folder):
    rows = [
        [name if not at else None, x, y] for name, one in ((7, A), (8, B)) for at, (y, x) in enumerate(one)
    ]
    table = [["Wings, May"], [], ["Image", "X", "Y"], *rows]
    save_workbook(folder / "all.xlsx", notes=[["Lens", "two"]], points=table)
    assert_specimens(folder, [A, B])
    save_workbook(folder / "all.xlsx", **{"007": [["row", "col"], *A], "008": [["row", "col"], *B]})
    assert_specimens(folder, [A, B])
    save_workbook(folder / "all.xlsx", mine=table, yours=table)
    with pytest.raises(AamError, match="sheets mine and yours both annotate 7"):
        read_shapes(folder / "all.xlsx")
    with pytest.raises(AamError, match="only read"):
        write_shapes(folder / "new.xlsx", Shape(A))


def test_a_workbook_that_is_damaged_or_too_large_is_refused(tmp_path, damaged):
    file, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "x", 1
    book.save(file)
    with pytest.raises(AamError, match="cells is past the limit"):
        read_shapes(file)
    save_workbook(file, points=[["row", "col"], *A])
    for data in damaged(file.read_bytes(), 40):
        file.write_bytes(data)
        try:
            assert read_shapes(file)[0].points.tolist() == A
        except AamError as error:
            assert str(error).startswith(str(file))  # noqa: PT017


def test_deeplabcut_is_written_as_it_saves(folder):
    names = ("tip", "heel", "base")
    write_shapes(folder / "007.csv", Shape(GAP, names=names), folder / "007.png", format="deeplabcut")
    assert (folder / "007.csv").read_text().splitlines() == [
        "scorer,," + ",napari-aam" * 6,
        "bodyparts,,,tip,tip,heel,heel,base,base",
        "coords,,,x,y,x,y,x,y",
        f"labeled-data,{folder.name},007.png,11,21,,,56,13",
    ]
    write_shapes(folder / "007.csv", [Shape(A), Shape(B)], folder / "007.png", format="deeplabcut")
    (folder / "007.csv").write_text((folder / "007.csv").read_text().replace("individual2", "Bob"))
    [file] = convert(folder / "007.csv", folder / "out/all.csv", "deeplabcut")
    found = [(one.individual, one.shape.points.tolist()) for one in read_placed(file)]
    assert found == [("individual1", A), ("Bob", B)]


def test_coco_keeps_hidden_points_and_skips_crowds(save_text):
    instances = [
        {"image_id": 4, "category_id": 2, "keypoints": [11, 21, 1, 31, 41, 0, 56, 13, 2]},
        {"image_id": 4, "category_id": 2, "keypoints": [1, 1, 2] * 3, "iscrowd": 1},
        {"image_id": 4, "category_id": 2, "keypoints": [0] * 9},
    ]
    dataset = {"images": [{"id": 4, "file_name": "a.png"}], "annotations": instances}
    [shape] = read_shapes(save_text("a.json", json.dumps(dataset)))
    np.testing.assert_array_equal(shape.points, GAP)


STEREOMORPH = """<shapes type=list>
<image.name type=vector names=FALSE length=1 as.numeric=FALSE >008</image.name>
<scaling type=logical names=FALSE length=1 as.numeric=FALSE >NA</scaling>
<landmarks.pixel type=matrix rownames=TRUE colnames=FALSE nrow=3 ncol=2 as.numeric=TRUE >
wing tip\t11\t21\nheel\tNA\tNA\nbase\t56\t13
</landmarks.pixel>
<ruler.points type=matrix rownames=TRUE colnames=FALSE nrow=1 ncol=2 as.numeric=TRUE >
Ruler point 1\t2\t3
</ruler.points>
<curves.pixel type=list>
<rim type=matrix rownames=FALSE colnames=FALSE nrow=2 ncol=2 as.numeric=TRUE >\n1\t2\n3\t4\n</rim>
</curves.pixel>
</shapes>"""


def test_stereomorph_pairs_by_the_files_own_name(folder, save_text, damaged):
    [record] = read_placed(file := save_text("007.txt", STEREOMORPH))
    assert (record.image.name, record.image.spacing) == ("007.png", None)
    assert record.shape.names[:3] == ("wing tip", "heel", "base")
    assert record.shape.paths == (Path((3, 4), closed=False, name="rim"),)
    np.testing.assert_array_equal(record.shape.points, [*GAP, [2, 1], [4, 3]])
    for data in damaged(STEREOMORPH.encode(), 100):
        file.write_bytes(data)
        try:
            read_shapes(file)
        except AamError as error:
            assert str(error).startswith(str(file))  # noqa: PT017


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "a.csv",
            "scorer,n,n,n\nbodyparts,a,a,a\ncoords,x,y,likelihood\n0,1,2,0.9",
            "DeepLabCut's predictions",
        ),
        ("a.txt", "Id\tProcCoord1\tProcCoord2\na\t0.1\t0.2", "MorphoJ's Procrustes"),
        ("a.txt", "10 30 55 1 2 3\n20 40 12 4 5 6", "two specimens, or x and y"),
        ("a.txt", STEREOMORPH.replace("ncol=2", "ncol=3"), "3D"),
        ("a.txt", STEREOMORPH[:-20], "cut short"),
        ("a.txt", "0 0.5 0.5 0.25 0.125\n", "YOLO"),
        (
            "a.json",
            '{"images": [], "annotations": [{"image_id": 1, "segmentation": []}]}',
            "COCO file without",
        ),
        ("a.json", '[{"annotations": [{"result": [{"from_name": "kp"}]}]}]', "Label Studio"),
        ("a.xml", "<annotation><object><bndbox></bndbox></object></annotation>", "Pascal VOC"),
        ("a.csv", 'filename,region_shape_attributes\na.png,"{}"', "VIA"),
        ("a.csv", "track,frame_idx,instance.score,a.x,a.y,b.x,b.y,c.x,c.y\n,0,1,1,2,3,4,5,6", "SLEAP"),
        ("labels.slp", "\0", "SLEAP"),
        ("a.csv", "row,col,drug\nA,1,none", "no coordinates"),
    ],
)
def test_refusals_name_their_cause(save_text, name, text, cause):
    with pytest.raises(AamError, match=cause):
        read_shapes(save_text(name, text))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("7,10,20,30,40,55,\n8,11,21,31,41,56,\n9,12,22,32,42,57,", "last column is empty"),
        ("1.5,2,3,4,5,6,7,\n2.5,3,4,5,6,7,8,\n3.5,4,5,6,7,8,9,", "last column is empty"),
        ("me,me,me,me,me,me,scorer\nc,c,b,b,a,a,bodyparts\ny,x,y,x,y,x,coords\n1,5,4,3,2,9,007.png", "moved"),
    ],
)
def test_columns_that_could_be_paired_wrongly_are_refused(folder, content, cause):
    (folder / "all.csv").write_text(content)
    with pytest.raises(AamError, match=cause):
        read_shapes(folder / "all.csv")


def test_a_row_whose_name_is_a_spreadsheets_error_is_not_dropped_as_a_comment(folder):
    (folder / "all.csv").write_text("# wings\n#REF!,10,20,30,40,55,12\n8,11,21,31,41,56,13")
    assert [shape.points.tolist() for shape in read_shapes(folder / "all.csv")] == [A, B]
