"""Cross-validation on images with many objects."""

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.evaluation import evaluate, learning_curve
from napari_aam.engine.progress import silent


@pytest.fixture(scope="module")
def side_by_side():
    """Three images of two rings each."""
    rings, examples = aam.sample("ring", 6), []
    for left, right in zip(rings[::2], rings[1::2], strict=True):
        image, moved = np.hstack([left.image, right.image]), right.shape.points + np.array([0, 256])
        examples.append(aam.Example(left.name, image, left.shape))
        examples.append(aam.Example(right.name, image.copy, right.shape.with_points(moved)))
    return examples


def test_an_images_other_objects_are_no_failures(side_by_side):
    report = aam.cross_validate(side_by_side[:5])
    assert [case.name for case in report.cases] == [example.name for example in side_by_side[:5]]
    assert max(case.point_to_curve for case in report.cases) < 2
    assert "0 failed; 1 more found that are not annotated" in repr(report)
    assert max(learning_curve(side_by_side[:4]).values()) < 3


def test_the_objects_of_a_single_image_are_left_out_in_turn(side_by_side):
    assert aam.cross_validate(side_by_side[:2]).summary()["failures"] == 0


def test_an_object_that_is_not_found_is_a_failure(side_by_side):
    image = side_by_side[0].image.copy()
    image[:, 256:] = np.median(image)
    examples = [aam.Example(each.name, image, each.shape) for each in side_by_side[:2]]
    report = evaluate(aam.train(side_by_side[2:]), examples, aam.SearchSettings(), False, silent)
    assert [(case.failed, case.missed) for case in report.cases] == [(False, False), (True, True)]
