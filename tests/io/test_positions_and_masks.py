"""ImageJ's and LabelMe's views of stacks and turned TIFFs, and masks in the layouts of public sets."""

import json
import re

import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image
from skimage.draw import disk, ellipse, ellipse_perimeter

from napari_aam import AamError, Path, Shape, read_examples, read_shapes, write_shapes
from napari_aam.io.annotations.shapes import read_placed

POINTS = Shape([[20, 10], [40, 30], [12, 55]])
OUTLINE = Shape(POINTS.points, (Path((0, 1, 2)),))


@pytest.fixture
def stack(tmp_path):
    pixels = np.zeros((6, 2, 60, 100), np.uint8)
    tifffile.imwrite(tmp_path / "s.tif", pixels, imagej=True, metadata={"axes": "TCYX"})
    return tmp_path / "s.tif"


def test_points_are_written_with_a_stack_index_that_counts_channels(stack):
    write_shapes(file := stack.with_suffix(".roi"), POINTS, stack, planes=[2])
    roi = roifile.roiread(file)
    assert (roi.position, roi.t_position, roi.counter_positions.tolist()) == (5, 3, [5, 5, 5])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("position", "plane"), [(9, 4), (2, 1), (3, 1)])
def test_a_roi_that_was_moved_in_imagej_is_where_it_is_now(stack, position, plane, version):
    """Without the image, a plane is written as its stack index, so 2 is where this one was put."""
    write_shapes(file := stack.with_suffix(".roi"), OUTLINE, planes=[1])
    roi = roifile.roiread(file)
    roi.position = position
    if version == 1:  # 0.1.0 noted the plane, but not the position that it wrote
        roi.props, count = re.subn(r'"at":\[.*?\],', "", roi.props)
        assert count == 1
    file.write_bytes(roi.tobytes())
    assert [record.plane for record in read_placed(file)] == [plane]


def test_an_older_rois_slice_is_in_its_name(stack):
    roi = roifile.ImagejRoi.frompoints(POINTS.points, name="0007-0020-0030")
    roifile.roiwrite(stack.with_suffix(".zip"), [roi])
    assert [example.name for example in read_examples(stack.parent)] == ["s [3]"]


def test_a_rounded_rectangle_has_round_corners(tmp_path):
    box = {"top": 10, "left": 10, "bottom": 50, "right": 90, "rounded_rect_arc_size": 20}
    roifile.roiwrite(tmp_path / "a.roi", roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, **box))
    [shape] = read_shapes(tmp_path / "a.roi")
    assert shape.surface().area == pytest.approx(80 * 40 - (4 - np.pi) * 10**2, abs=1)


def test_qupath_objects_of_the_first_plane_alone(stack, save_text):
    save_text("s.geojson", json.dumps({"type": "MultiPoint", "coordinates": POINTS.points.tolist()}))
    assert [example.name for example in read_examples(stack.parent)] == ["s [0]"]


def test_named_points_that_start_over_are_further_specimens(save_text):
    points = [{"label": name, "points": [[at, 1]], "shape_type": "point"} for at, name in enumerate("abccba")]
    shapes = read_shapes(save_text("a.json", json.dumps({"shapes": points, "imagePath": "a.png"})))
    assert [(shape.points[:, 1] + 0.5).tolist() for shape in shapes] == [[0, 1, 2], [5, 4, 3]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labelme_points_lie_on_the_tiff_as_pillow_turns_it(tmp_path, orientation):
    pixels = np.zeros((60, 100), np.uint8)
    pixels[20, 10] = 255
    image, file = tmp_path / "a.tif", tmp_path / "a.json"
    tifffile.imwrite(image, pixels, extratags=[(274, 3, 1, orientation)])
    with open(image, "rb") as stream:  # LabelMe shows it through Pillow
        shown = np.array(Image.open(stream))
    write_shapes(file, POINTS, image)
    document = json.loads(file.read_text())
    x, y = document["shapes"][0]["points"][0]
    assert (shown[int(y), int(x)], document["imageHeight"]) == (255, len(shown))
    np.testing.assert_allclose(read_shapes(file, (60, 100))[0].points, POINTS.points)
    document["shapes"] = [{**shape, "napari-aam": None} for shape in document["shapes"]]
    file.write_text(json.dumps(document))
    np.testing.assert_allclose(read_examples(tmp_path)[0].shape.points, POINTS.points)


def painted(where):
    mask = np.zeros((100, 140), np.uint8)
    mask[where] = 255
    return mask


@pytest.fixture
def photos(save_image):
    def save(*names):
        for seed, name in enumerate(names):
            save_image(name, np.random.default_rng(seed).integers(0, 255, (100, 140), np.uint8))

    return save


@pytest.mark.parametrize(
    ("image", "mask"),
    [("{}_HC.png", "{}_HC_Annotation.png"), ("{}_raw.png", "{}-drawn.tif"), ("{}.jpg", "{}.png")],
)
@pytest.mark.parametrize("draw", [ellipse, ellipse_perimeter])
def test_masks_with_any_shared_suffix_filled_or_only_outlined(
    tmp_path, save_image, photos, image, mask, draw
):
    for number in range(2):
        photos(image.format(number))
        save_image(mask.format(number), painted(draw(50, 70, 35 + number, 55)))
    areas = [example.shape.surface().area for example in read_examples(tmp_path, on_problem=pytest.fail)]
    assert areas == pytest.approx([np.pi * 35 * 55, np.pi * 36 * 55], rel=0.03)


def test_a_second_channel_is_no_mask(tmp_path, photos):
    photos("a.png", "a_GFP.png", "b.png", "b_GFP.png")
    with pytest.raises(AamError, match="no annotated image"):
        read_examples(tmp_path)


@pytest.mark.parametrize(
    "layout", ["masks/{image}_{part}.png", "masks/{part}/{image}.png", "{image}_{part}.png"]
)
def test_parts_in_files_of_their_own_may_overlap(tmp_path, save_image, photos, layout):
    parts = {"disc": ((50, 50), 30), "cup": ((50, 55), 12), "spot": ((50, 85), 20)}
    for image in "abc":
        photos(f"{image}.png")
        for part, circle in parts.items():
            save_image(layout.format(image=image, part=part), painted(disk(*circle)))
    examples = read_examples(tmp_path, on_problem=pytest.fail)
    assert len(examples) == 3
    shape = examples[2].shape
    areas = {path.name: shape.polygon(path).area for path in shape.paths}
    assert areas == pytest.approx({part: np.pi * radius**2 for part, (_, radius) in parts.items()}, rel=0.06)
    assert [path.name for path in shape.paths if not path.outer] == ["cup"]


def test_numbered_masks_of_varying_count_are_objects_and_two_raters_a_conflict(tmp_path, save_image, photos):
    photos("a.png", "b.png")
    for image, count in (("a", 2), ("b", 3)):
        for number in range(count):
            save_image(f"cells/{image}_{number}.png", painted(disk((50, 25 + 40 * number), 15)))
        for rater, radius in (("ann", 30), ("bob", 31)):
            save_image(f"raters/{image}_{rater}.png", painted(disk((50, 50), radius)))
    assert len(read_examples(tmp_path, masks=tmp_path / "cells")) == 5
    with pytest.raises(AamError, match="both annotate"):
        read_examples(tmp_path, masks=tmp_path / "raters")
