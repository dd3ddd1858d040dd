import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from napari_aam import AamError, read_image, sample
from napari_aam.engine.correspondence.masks import shapes_from_masks
from napari_aam.engine.correspondence.outlines import layout
from napari_aam.engine.geometry.pose import fit_pose

SIZE = (120, 160)


def oval(row, column, height, width=None):
    rows, columns = np.indices(SIZE)
    return np.hypot((rows - row) / height, (columns - column) / (width or height)) <= 1


def dice(shapes, mask):
    found = np.any([shape.mask(mask.shape) for shape in shapes], axis=0)
    return 2 * (found & mask).sum() / (found.sum() + mask.sum())


def kinds(shape):
    return [(path.outer, path.hole) for path in shape.paths]


def as_jpeg(mask):
    buffer = io.BytesIO()
    Image.fromarray(mask.astype(np.uint8) * 255).save(buffer, "JPEG", quality=70)
    return np.array(Image.open(buffer))


@settings(max_examples=12)
@given(st.integers(-5, 125), st.integers(30, 130), st.integers(15, 40), st.integers(15, 40))
def test_the_shape_s_mask_is_the_source_even_at_the_border(row, column, height, width):
    mask = oval(row, column, height, width)
    (shapes,) = shapes_from_masks([mask])
    assert dice(shapes, mask) > 0.99


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: mask * np.uint8(255),
        lambda mask: ~mask * np.uint8(255),
        lambda mask: mask + 1,
        lambda mask: mask * np.uint16(40_000),
        lambda mask: mask * 1.0,
        lambda mask: np.where(mask, 0.5, np.nan),
        lambda mask: mask[..., None] * np.array([0, 128, 0], np.uint8),
        lambda mask: np.dstack([mask * np.uint8(255)] * 3),
        lambda mask: ndimage.gaussian_filter(mask * 1.0, 1.5),
        as_jpeg,
    ],
)
def test_a_mask_means_the_same_however_it_was_saved(saved):
    mask = oval(60, 70, 30, 45) & ~oval(60, 80, 12)
    ((shape,),) = shapes_from_masks([saved(mask)])
    assert kinds(shape) == [(True, False), (False, True)]
    assert dice([shape], mask) > 0.99


def test_specks_and_pinholes_are_dropped_and_an_empty_mask_has_no_shape():
    clean = oval(60, 70, 35)
    dirty = (clean | oval(10, 10, 3) | oval(100, 150, 1)) & ~oval(50, 60, 1.5)
    (shape,), nothing = shapes_from_masks(iter([dirty, np.zeros(SIZE)]))
    assert kinds(shape) == [(True, False)]
    assert dice([shape], clean) > 0.99
    assert nothing == []


def test_the_usual_holes_decide_the_paths():
    disc = oval(60, 80, 50)
    ring = disc & ~oval(60, 80, 20)
    found = [shapes[0] for shapes in shapes_from_masks([disc, ring, ring & ~oval(25, 80, 6), ring])]
    assert len(set(map(layout, found))) == 1
    assert not found[0].present[list(found[0].paths[1].indices)].any()
    assert dice(found[:1], disc) > 0.99
    assert dice(found[2:3], ring) > 0.99


def test_a_label_within_another_is_an_inner_path_of_each_instance():
    cells, nuclei = oval(40, 40, 30) | oval(70, 115, 35), oval(40, 45, 10) | oval(75, 115, 12)
    (shapes,) = shapes_from_masks([cells * 1 + nuclei])
    assert [kinds(shape) for shape in shapes] == [[(True, False), (False, False)]] * 2
    assert [path.name for path in shapes[0].paths] == ["label 1", "label 2"]
    assert dice(shapes, cells) > 0.99


def test_touching_instances_stay_apart():
    labels = np.zeros(SIZE, int)
    for number, column in enumerate((30, 66, 102), 1):
        labels[oval(60, column, 25, 19)] = number
    first, second = shapes_from_masks([labels, labels[::-1]])
    assert len(first) == len(second) == 3
    assert all(dice([shape], labels == number) > 0.98 for number, shape in enumerate(first, 1))


def test_an_instance_that_the_border_cuts_gives_way_to_whole_ones():
    whole, cut = oval(60, 50, 20) | oval(90, 110, 20), oval(3, 110, 20)
    both, alone = shapes_from_masks([whole | cut, cut])
    assert (len(both), len(alone)) == (2, 1)
    assert dice(both, whole) > 0.99


@pytest.mark.parametrize("labels", [(1, 1), (2, 1)])
def test_regions_that_always_come_together_and_differ_are_one_object(labels):
    masks = [labels[0] * oval(60, 40 + k, 45 - k, 18) + labels[1] * oval(50, 110, 20 + k) for k in range(3)]
    for shapes, mask in zip(shapes_from_masks(masks), masks, strict=True):
        assert [kinds(shape) for shape in shapes] == [[(True, False)] * 2]
        assert dice(shapes, mask > 0) > 0.99


def test_landmarks_follow_the_anatomy_when_a_mask_is_turned_or_mirrored():
    true = [example.shape for example in sample("chop", 4)]
    masks = [shape.mask((256, 256)) for shape in true]
    masks[2], masks[3] = masks[2].T, masks[3][::-1, ::-1]
    tips = [true[0].points[15], true[1].points[15], true[2].points[15, ::-1], 255 - true[3].points[15]]
    found = [shapes[0].points for shapes in shapes_from_masks(masks)]
    tip = np.linalg.norm(found[0] - tips[0], axis=1).argmin()
    assert max(np.linalg.norm(points[tip] - place) for points, place in zip(found, tips, strict=True)) < 12


def turned_specimens(width, angles, spot):
    """Masks of an oval at each angle, and noisy images with a spot of that brightness towards one end."""
    rng, grid = np.random.default_rng(0), (np.indices(SIZE).T @ [1, 1j]).T - (60 + 80j)
    own = [grid * np.exp(-1j * np.radians(angle)) for angle in angles]
    masks = [np.hypot(z.real / 24, z.imag / width) <= 1 for z in own]
    images = [
        mask * 100 + spot * (abs(z - 13) < 9) + rng.normal(0, 10, SIZE)
        for mask, z in zip(masks, own, strict=True)
    ]
    return masks, images


@pytest.mark.parametrize("width", [24, 15])
def test_the_images_tell_which_way_round_a_symmetric_outline_lies(width):
    angles = np.array([0, 170, 60, -100, 200, 25])
    masks, images = turned_specimens(width, angles, spot=80)
    found = [shapes[0].points for shapes in shapes_from_masks(masks, images=[i.copy for i in images])]
    turns = np.array([fit_pose(found[0], points).angle for points in found])
    assert np.abs((turns - angles + 180) % 360 - 180).max() < 10


@pytest.mark.parametrize("width", [24, 15])
def test_images_that_show_no_direction_turn_nothing(width):
    masks, images = turned_specimens(width, [0, 10, -10, 5, 0, 20], spot=0)
    found = [shapes[0].points for shapes in shapes_from_masks(masks, images=[i.copy for i in images])]
    assert max(abs(fit_pose(found[0], points).angle) for points in found) < 30


def test_no_image_is_read_where_the_outlines_tell_their_turn():
    masks = [example.shape.mask((256, 256)) for example in sample("chop", 3)]
    assert all(shapes_from_masks(masks, images=[pytest.fail] * 3))


@pytest.mark.parametrize("name", ["bone", "chop", "ring"])
def test_an_image_is_not_taken_for_a_mask(name):
    with pytest.raises(AamError, match="not a mask"):
        shapes_from_masks([sample(name, 1)[0].image])


def test_a_stack_is_refused_by_name():
    with pytest.raises(AamError, match=r"mask b\.tif.*2D"):
        shapes_from_masks([oval(60, 70, 30), np.ones((5, 20, 20))], ["a.tif", "b.tif"])


def test_real_round_masks_are_matched_and_not_spun(shared):
    masks = [read_image(file) > 0 for file in sorted((shared / "data/ventricle_masks/train/masks").iterdir())]
    found = shapes_from_masks(masks)
    assert min(map(dice, found, masks)) > 0.99
    assert max(abs(fit_pose(found[0][0].points, shapes[0].points).angle) for shapes in found) < 8
