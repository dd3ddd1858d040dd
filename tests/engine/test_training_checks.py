"""Annotations that do not fit their images are refused or named, and never give confident results."""

import alterations
import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.errors import AamWarning
from napari_aam.engine.geometry.distances import point_to_curve


def moved(example, points):
    return example.with_shape(example.shape.with_points(points))


def upside_down(example):
    return moved(example, (len(example.image) - 1, 0) + example.shape.points * (-1, 1))


@pytest.mark.parametrize("count", [2, 6])
def test_points_with_y_up_are_refused_with_the_remedy(seen, count):
    with pytest.raises(aam.AamError, match=r"far better upside down.*y_up=True"):
        aam.train(map(upside_down, seen("chop")[:count]))


def test_exchanged_x_and_y_are_refused(seen):
    with pytest.raises(aam.AamError, match="x and y exchanged"):
        aam.train([moved(each, each.shape.points[:, ::-1]) for each in seen("chop")[:4]])


def test_annotations_that_slipped_by_one_image_are_refused(seen):
    chops = seen("chop")
    with pytest.raises(aam.AamError, match="on the next image"):
        aam.train([each.with_shape(chops[index + 1].shape) for index, each in enumerate(chops[:6])])


def test_one_flipped_example_and_two_swapped_ones_are_named(seen):
    first, second, *rest = seen("chop")[:7]
    with pytest.raises(aam.AamError, match=f"{first.name} fit far better upside down"):
        aam.train([*rest, upside_down(first)])
    with pytest.raises(aam.AamError, match=r"chop0[12] fit far better on the image of chop0[12]"):
        aam.train([*rest, first.with_shape(second.shape), second.with_shape(first.shape)])


def test_an_example_that_misses_its_object_is_named(seen):
    first, *rest = seen("ring")[:6]
    with pytest.warns(AamWarning, match=f"{first.name} fit its image far worse"):
        model = aam.train([*rest, moved(first, first.shape.points + np.array([-60, 55]))])
    assert model.validation.disagreeing == (5,)


def test_a_model_that_fails_its_own_examples_flags_its_results(seen, unseen):
    rng = np.random.default_rng(1)
    scattered = [moved(each, each.shape.points + rng.uniform(-60, 60, 2)) for each in seen("ring")[:5]]
    with pytest.warns(AamWarning) as warnings:
        model = aam.train(scattered)
    assert "Every result will be flagged" in str(warnings[-1].message)
    assert all("its own examples" in " ".join(model.search(each.image).reasons) for each in unseen("ring"))


def test_the_error_to_expect_is_about_that_on_new_images(trained, unseen):
    model = trained("bone")
    errors = [point_to_curve(model.search(each.image).shape, each.shape) for each in unseen("bone")]
    assert model.validation.expected_error == pytest.approx(np.median(errors), rel=0.4)
    assert "second example" in str(trained("bone", 1).validation)


def test_a_point_at_9999_is_refused_by_name(seen):
    *rest, last = seen("ring")[:3]
    points = last.shape.points.copy()
    points[4] = 9999
    with pytest.raises(aam.AamError, match=rf"Point 5 of {last.name} is at \(9999, 9999\)"):
        aam.train([*rest, moved(last, points)])


def test_any_tangled_path_trains_or_is_refused_by_name():
    rng, refusals = np.random.default_rng(0), []
    tangles = [rng.uniform(5, 35, (rng.integers(4, 7), 2)) for _ in range(12)]
    for points in [*tangles, [(5, 5), (35, 35), (5, 35), (35, 5)], [(5, 5), (5, 35), (35, 20)] * 2]:
        for hole in (False, True):
            shape = aam.Shape(points, [aam.Path(range(len(points)), hole=hole)])
            try:
                aam.train([aam.Example("knot", rng.random((40, 40)), shape)], method="classic", levels=1)
            except aam.AamError as error:
                refusals.append(str(error))
    assert refusals
    assert all("knot" in each and "Redraw" in each for each in refusals)


def test_other_objects_in_an_examples_image_are_no_failures(seen):
    image, shapes = alterations.mosaic(seen("ring")[:4], columns=2)
    model = aam.train([aam.Example(f"ring {index}", image, shape) for index, shape in enumerate(shapes[:3])])
    assert not model.validation.failed.any()
    assert [fit.needs_review for fit in model.search_all(image)] == [False] * 4
