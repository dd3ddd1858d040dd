import json

import numpy as np
import pytest
import roifile
import tifffile
from skimage.draw import polygon2mask

from napari_aam import AamError, Path, Shape, read_examples, write_shapes
from napari_aam.io.annotations.pairing import pair_annotations
from napari_aam.io.files import JOURNAL, PROJECT_FILE

ROWS = "10 20\n30 20\n{} 50\n"


def tps(*images):
    return "".join(f"LM=3\n{ROWS.format(40 + at)}IMAGE={image}\n" for at, image in enumerate(images))


def marks(folder, **options):
    """Each example's name, with the column that tells which annotation it got."""
    return {example.name: example.shape.points[2, 1] for example in read_examples(folder, **options)}


def save_rois(file, *outlines):
    file.parent.mkdir(exist_ok=True)
    roifile.roiwrite(file, [roifile.ImagejRoi.frompoints(outline[:, ::-1] + 0.5) for outline in outlines])


@pytest.mark.parametrize(
    ("image", "annotation"),
    [
        ("img{}.png", "img{}.txt"),
        ("img{}.PNG", "IMG{}.TXT"),
        ("img{}.png", "img{}.png.txt"),
        ("img{}.png", "img{}_left_wing.txt"),
        ("img{}.png", "landmarks_00{}.txt"),
        ("img{}.png", "annotations/img{}.txt"),
        ("images/img{}.png", "labels/img{}.txt"),
        ("fly {0}/img{0}.png", "fly {0}/wing.txt"),
        ("fly {0}/img{0}.png", "fly {0}/points.txt"),
    ],
)
def test_a_file_for_each_image(tmp_path, save_image, save_text, image, annotation):
    for number in (10, 2, 1):
        save_image(image.format(number))
        save_text(annotation.format(number), ROWS.format(number))
    save_text("notes.txt", "Photographed in May.\nLens 2")
    save_text("settings.json", "{}")
    save_text("._img1.txt", "\0")
    save_image("unannotated.png")
    assert list(marks(tmp_path).items()) == [("img1", 1), ("img2", 2), ("img10", 10)]


def test_one_file_for_all_reports_a_record_without_an_image(tmp_path, save_image, save_text):
    for name in ("photos/b.jpg", "photos/Müller.png", "photos/c.png"):
        save_image(name)
    file = save_text("all.TPS", tps("C:\\lab\\B.JPG", "lost.jpg", "Müller.png", "c.bmp"))
    for source in (tmp_path, file):
        with pytest.warns(UserWarning, match="all.TPS: its image lost.jpg was not found"):
            assert marks(source) == {"b": 40, "c": 43, "Müller": 42}


def test_a_name_in_a_windows_code_page_finds_its_image(tmp_path, save_image, save_text):
    for name in ("a.png", "Möller.png", "Müller.png"):
        save_image(name)
    save_text("all.tps", tps("a.png", "Müller.png"), "cp1252")
    assert marks(tmp_path) == {"a": 40, "Müller": 41}


def test_a_stray_file_is_mentioned_only_where_nothing_else_annotates(tmp_path, save_image, save_text):
    save_image("a.png")
    save_text("wings.csv", "across,down\n1,2,3,4,5\n1,2,3,4,5\n")
    save_text(PROJECT_FILE, '{"version": 1, "landmarks": []}')
    assert pair_annotations(tmp_path).problems == []
    with pytest.raises(AamError, match=r"no annotated image.*\n.*wings.csv: it holds no coordinates.*$"):
        read_examples(tmp_path)
    save_text("marks/a.txt", ROWS.format(7))
    assert marks(tmp_path, on_problem=pytest.fail) == {"a": 7}


def test_namesakes_are_told_apart_by_folder(tmp_path, save_image, save_text):
    for name in ("left/a.png", "right/a.png"):
        save_image(name)
    save_text("all.tps", tps("D:\\x\\right\\a.png", "left/a.png", "a.png"))
    problems = []
    assert marks(tmp_path, on_problem=problems.append) == {"left/a.png": 41, "right/a.png": 40}
    assert len(problems) == 1
    assert "fits both" in problems[0]


def test_an_orphan_is_not_given_to_a_similar_name(tmp_path, save_image, save_text):
    save_image("bone.png")
    save_text("bone.txt", ROWS.format(1))
    save_text("bone_2.txt", ROWS.format(2))
    save_text("other.txt", ROWS.format(3))
    problems = []
    assert marks(tmp_path, on_problem=problems.append) == {"bone": 1}
    assert [problem.endswith("no image has its name.") for problem in problems] == [True, True]


def test_rival_annotations_are_named_and_can_be_chosen(tmp_path, save_image, save_text):
    save_image("a.png")
    save_text("a_ann.txt", ROWS.format(7))
    save_text("all.tps", tps("a.png"))
    with pytest.raises(AamError, match=r"a_ann.txt and .*all.tps both annotate .*a.png"):
        read_examples(tmp_path)
    assert marks(tmp_path, annotations="*_ANN.txt") == {"a": 7}
    assert marks(tmp_path, format="tps") == {"a": 40}


def test_results_and_old_copies_in_subfolders_are_left_alone(tmp_path, save_image, save_text):
    save_image("a.png")
    save_text("out/a.txt", ROWS.format(2))
    save_text(f"out/{JOURNAL}", "")
    with pytest.raises(AamError, match="no annotated image"):
        read_examples(tmp_path)
    assert marks(tmp_path, annotations="out") == {"a": 2}
    save_text("a.txt", ROWS.format(1))
    save_text("old/a.txt", ROWS.format(3))
    assert marks(tmp_path) == {"a": 1}


def test_files_renamed_with_their_images(tmp_path, save_image):
    write_shapes(
        tmp_path / "new.asf", Shape([[1, 1], [9, 1], [9, 50]]), save_image("new.png"), image_name="old.png"
    )
    assert marks(tmp_path) == {"new": 50}


def test_slices_are_planes_of_a_stack_or_images_of_a_folder(tmp_path, save_image, save_text):
    rows = "".join(f"1,{x},{y},{at}\n" for at in (1, 3) for x, y in ((1, 1), (1, 9), (20 + at, 9)))
    for number in (1, 2, 10):
        save_image(f"folder/t{number}.png")
    for folder in ("folder", "stack"):
        save_text(f"{folder}/Results.csv", f" ,X,Y,Slice\n{rows}")
    tifffile.imwrite(
        tmp_path / "stack/movie.tif",
        np.arange(5, dtype=np.uint8)[:, None, None] + np.zeros((60, 100), np.uint8),
    )
    assert marks(tmp_path / "folder") == {"t1": 21, "t10": 23}
    assert {e.name: e.image[0, 0] for e in read_examples(tmp_path / "stack")} == {
        "movie [0]": 0,
        "movie [2]": 2,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("LM=2\n1 2\n30 40\n", r"c.tps \(on c.png\) has 2 points, but .*a.tps \(on a.png\) has 3"),
        ("LM=3\n1 2\n", "c.tps: line 1"),
    ],
)
def test_landmarks_are_never_resampled_or_skipped(tmp_path, save_image, save_text, text, cause):
    for name in "abc":
        save_image(f"{name}.png")
        save_text(f"{name}.tps", text if name == "c" else tps(f"{name}.png"))
    with pytest.raises(AamError, match=cause):
        read_examples(tmp_path)


def test_aligned_coordinates_are_not_taken_for_pixels(tmp_path, save_image, save_text):
    save_image("a.png")
    save_text("a.tps", "LM=3\n-0.5 0.1\n0.2 0.3\n0.3 -0.4\n")
    with pytest.raises(AamError, match=r"do not lie on a\.png"):
        read_examples(tmp_path)


def test_named_landmarks_line_up_and_absent_ones_are_missing(tmp_path, save_image, save_text):
    for name, rows in (("a", "tip,1,9\nbase,20,9\neye,30,9"), ("b", "Eye,30,9\ntip,1,9")):
        save_image(f"{name}.png")
        save_text(f"{name}.csv", f"name,x,y\n{rows}")
    np.testing.assert_array_equal(read_examples(tmp_path)[1].shape.points[:, 1], [1, np.nan, 30])
    save_text("b.csv", "name,x,y\ntip,1,9\nbsae,20,9\neye,30,9")
    with pytest.raises(AamError, match="misspelt"):
        read_examples(tmp_path)


def test_freely_drawn_outlines_come_out_corresponding(tmp_path, save_image, egg):
    for number, (count, start, way) in enumerate([(25, 0, 1), (140, 2, -1), (60, 4, 1)]):
        save_image(f"{number}.png")
        outlines = [egg(count, start=start)[::way], egg(count - 9, radius=8)]
        save_rois(tmp_path / f"{number}_RoiSet.zip", *outlines[::way])
    first, *others = (example.shape for example in read_examples(tmp_path))
    assert sorted(path.outer for path in first.paths) == [False, True]
    assert [np.abs(shape.points - first.points).max() < 1.5 for shape in others] == [True, True]


def test_drawn_outlines_follow_landmarks_where_a_folder_has_both(tmp_path, save_image, egg):
    landmarks = Shape(egg(20), (Path(tuple(range(20))),))
    write_shapes(tmp_path / "a.asf", landmarks, save_image("a.png"))
    save_image("b.png")
    save_rois(tmp_path / "b.zip", egg(90, start=3))
    first, second = read_examples(tmp_path)
    np.testing.assert_allclose(first.shape.points, landmarks.points, atol=1e-6)
    np.testing.assert_allclose(second.shape.points, landmarks.points, atol=1)


def test_unnamed_outlines_are_parts_if_unlike_and_specimens_if_alike(tmp_path, save_image, egg):
    bar = np.array([[5, 60], [5, 95], [10, 95], [10, 60]], float)
    for number in range(3):
        for folder, other in (("parts", bar), ("cells", egg(30, (20, 75), 12))):
            save_image(f"{folder}/{number}.png")
            save_rois(
                tmp_path / f"{folder}/{number}.zip", egg(20 + number, (30, 25), 12) + number, other + number
            )
    assert [len(example.shape.paths) for example in read_examples(tmp_path / "parts")] == [2] * 3
    assert [example.name for example in read_examples(tmp_path / "cells")][:3] == ["0 #1", "0 #2", "1 #1"]


def test_parts_that_overlap_more_in_some_images_are_still_one_specimen(tmp_path, save_image, egg):
    for number, column in enumerate((35, 48, 36)):
        save_image(f"{number}.png")
        save_rois(
            tmp_path / f"{number}.zip", egg(20, (30, 25), 18), egg(20, (30, 80), 12), egg(12, (30, column), 5)
        )
    assert [len(example.shape.paths) for example in read_examples(tmp_path)] == [3] * 3


def test_annotations_agree_with_a_photo_of_orientation_6(tmp_path, save_image, save_text):
    stored = np.zeros((40, 100), np.uint8)
    stored[[5, 30, 30], [10, 10, 80]] = 255
    for name in "abcd":
        save_image(f"{name}.jpg", stored, orientation=6)
    shown = [[34.5, 10.5], [9.5, 10.5], [9.5, 80.5]]
    shapes = [{"label": "", "shape_type": "points", "points": shown}]
    save_text(
        "a.json", json.dumps({"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 40, "imageHeight": 100})
    )
    save_text("b.csv", "index,axis-0,axis-1\n0,5,10\n1,30,10\n2,30,80")
    save_text("c.tps", "LM=3\n10 35\n10 10\n80 10\n")
    save_text("d.txt", "34 10\n9 10\n9 80")
    examples = read_examples(tmp_path)
    assert [(e.image[tuple(e.shape.points.astype(int).T)] > 200).all() for e in examples] == [True] * 4


def test_bit_depths_and_colour_may_be_mixed(tmp_path, save_image, save_text):
    pictures = [
        np.full((60, 100), 4095, np.uint16),
        np.full((60, 100), 255, np.uint8),
        np.ones((60, 100, 3), np.uint8),
    ]
    for number, pixels in enumerate(pictures):
        save_image(f"{number}.png", pixels)
        save_text(f"{number}.txt", ROWS.format(5))
    for example, pixels in zip(read_examples(tmp_path), pictures, strict=True):
        np.testing.assert_array_equal(example.image, pixels, strict=True)


@pytest.mark.parametrize(
    ("image", "mask", "named"),
    [
        ("images/a{}.jpg", "truth/A{}.png", "truth"),
        ("images/img_{}.png", "masks/mask_{}.tif", None),
        ("a{}.png", "a{}_mask.png", "."),
        ("a{}.png", "drawn/a{}.png", "drawn"),
    ],
)
def test_masks_become_examples(tmp_path, save_image, egg, image, mask, named):
    masks = [polygon2mask((60, 100), egg(50, (30, column))) for column in (50, 40, 12)]  # the last is cut off
    for number, pixels in enumerate(masks):
        save_image(image.format(number))
        save_image(mask.format(number), pixels.astype(np.uint8) * 255)
    examples = read_examples(tmp_path, masks=named and tmp_path / named)
    assert len({len(example.shape.points) for example in examples}) == 1
    for example, pixels in zip(examples, masks, strict=True):
        assert (example.shape.mask(pixels.shape) ^ pixels).sum() < 0.05 * pixels.sum()


def test_masks_that_are_transparent_empty_or_of_another_size(tmp_path, save_image, egg):
    black_on_clear = np.zeros((60, 100, 4), np.uint8)
    black_on_clear[..., 3] = 255 * polygon2mask((60, 100), egg(50))
    for name, mask in (("a", black_on_clear), ("b", None)):
        save_image(f"{name}.png")
        save_image(f"masks/{name}.png", mask)
    with pytest.warns(UserWarning, match="b.png: the mask is empty"):
        assert [example.name for example in read_examples(tmp_path)] == ["a"]
    save_image("masks/b.png", np.zeros((30, 50), np.uint8))
    with pytest.raises(AamError, match="50 x 30 pixels"):
        read_examples(tmp_path)


def test_real_sets(shared):
    assert len(read_examples(shared / "data/cardiac")) == 14
    contours = read_examples(shared / "data/cine", annotations="*icontour*")
    assert [example.name for example in contours] == ["128", "139"]
    assert contours[0].shape.paths == contours[1].shape.paths
