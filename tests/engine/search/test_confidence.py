"""Each reason for review appears when it should, and only then."""

import alterations
import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.engine.search.found import POOR_MATCH
from napari_aam.engine.search.refined.confidence import LOST_PART, RIVAL
from napari_aam.engine.search.result import CUT


def test_a_good_fit_has_no_reason_even_in_uneven_light(trained, unseen):
    for example in [*unseen("chop"), *map(alterations.unevenly_lit, unseen("chop"))]:
        fit = trained("chop").search(example.image)
        assert (fit.reasons, fit.alternative, fit.cut_by_border, fit.needs_review) == ((), None, False, False)


def test_an_absent_object_is_flagged_and_not_counted(trained, unseen):
    for example in map(alterations.painted_out, unseen("ring")):
        assert POOR_MATCH in trained("ring").search(example.image).reasons
        assert trained("ring").search_all(example.image) == []


@pytest.mark.parametrize("count", [4, 10])
def test_a_twin_is_flagged_and_offered(trained, unseen, count):
    image, shapes = alterations.mosaic(unseen("ring")[:1] * 2, columns=2)
    fit = trained("ring", count).search(image)
    assert fit.reasons == (RIVAL,)
    left, right = sorted((fit.shape, fit.alternative), key=lambda shape: shape.points[0, 1])
    assert max(map(point_to_curve, (left, right), shapes)) < 0.5
    assert not trained("ring").search(image, near=shapes[0].points[0]).needs_review


def test_one_hidden_part_is_flagged_and_its_points_are_marked(trained, unseen):
    example = unseen("chop")[0]
    image, (row, column) = example.image.copy(), example.shape.points[10].astype(int)
    image[max(row - 28, 0) : row + 28, max(column - 28, 0) : column + 28] = 90
    fit = trained("chop").search(image)
    assert LOST_PART in fit.reasons
    assert 10 in fit.doubtful
    assert np.abs(np.array(fit.doubtful) - 10).max() < 6
    assert fit.radius90[10] > 1.5 * np.median(fit.radius90)


@pytest.mark.parametrize("method", ["refined", "classic"])
def test_an_object_cut_by_the_border_is_flagged_and_marked(trained, unseen, method):
    example, model = unseen("ring")[0], trained("ring", method=method, region="neighborhood")
    columns = example.shape.points[:, 1]
    fit = model.search(example.image[:, : int(columns.max() - 0.12 * np.ptp(columns))])
    assert (fit.cut_by_border, fit.needs_review, CUT in fit.reasons) == (True, True, True)


def test_a_mirror_image_never_replaces_a_plausible_usual_fit(seen):
    """An example that is mirrored fits its mirror image best, but a ring also fits the usual way round."""
    model = aam.train(seen("ring")[:2])
    for example in map(alterations.mirrored, seen("ring")[:2]):
        assert not model.search(example.image).mirrored
