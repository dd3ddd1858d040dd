"""The promised accuracy on real images. `benchmarks/accuracy.py` reports the figures themselves."""

from functools import cache

import alterations
import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import dice, point_to_curve, point_to_point
from napari_aam.engine.search.refined import leaving_out, one_object, ranking
from napari_aam.engine.search.refined.refine import CueWeights
from napari_aam.engine.training import build_model


@pytest.fixture(scope="module")
def read(shared):
    return cache(lambda folder: aam.read_examples(shared / "data" / folder))


@pytest.mark.parametrize(
    ("name", "count", "most"),
    [
        ("metacarpals", None, 0.72),
        ("metacarpals", 2, 1.4),
        ("metacarpals", 1, 2.5),
        ("wings", None, 2.0),
        ("wings", 2, 3.1),
        ("chest", None, 2.6),
        ("hands", None, 1.7),
    ],
)
def test_the_default_method_s_error(read, name, count, most):
    model, examples = aam.train(read(f"{name}/train")[:count]), read(f"{name}/test")
    fits = [model.search(example.image) for example in examples]
    assert (
        np.mean([point_to_curve(fit.shape, e.shape) for fit, e in zip(fits, examples, strict=True)]) <= most
    )
    assert np.mean([fit.needs_review for fit in fits]) <= 0.15
    assert model.search(read("cardiac")[0].image).needs_review


@pytest.mark.parametrize(
    ("settings", "most"),
    [({}, 0.77), ({"method": "classic"}, 1.18), ({"method": "classic", "fine_tune": "annealing"}, 1.06)],
)
def test_the_paper_s_cardiac_images(read, settings, most):
    summary = aam.cross_validate(read("cardiac"), **settings).summary()
    assert summary["point_to_curve"] <= most
    assert summary["failures"] == 0


@pytest.mark.parametrize("name", ["metacarpals", "wings", "chest", "hands"])
def test_the_classic_method_works_on_every_kind_of_annotation(read, error, name):
    model = aam.train(read(f"{name}/train"), method="classic", region="neighborhood")
    assert error(model, read(f"{name}/test")[:3]) < 8


@pytest.mark.parametrize("name", ["metacarpals", "wings", "chest", "hands"])
def test_six_specimens_in_a_mosaic(read, name):
    image, shapes = alterations.mosaic(read(f"{name}/test")[:6])
    fits = aam.train(read(f"{name}/train")).search_all(image)
    assert len(fits) == 6
    assert all(min(point_to_curve(fit.shape, shape) for fit in fits) < 5 for shape in shapes)


@pytest.mark.parametrize(("points", "within"), [(range(120, 143), 4), (range(128, 136), 15)])
def test_a_faint_clavicle_or_only_its_end_is_found_among_the_ribs(read, points, within):
    train, test = (
        [alterations.part(e, points, closed=False) for e in read(f"chest/{half}")]
        for half in ("train", "test")
    )
    model = build_model(train, aam.TrainSettings(), validate=False)
    for examples in (test, map(alterations.upside_down, test)):
        errors = np.array([point_to_curve(model.search(e.image).shape, e.shape) for e in examples])
        assert np.mean(errors < within) >= 0.9


@pytest.mark.parametrize(("name", "missed"), [("metacarpals", 0), ("chest", 1)])
def test_a_good_object_hides_its_look_alike_but_not_the_next_specimen(read, name, missed):
    model, examples = aam.train(read(f"{name}/train")), read(f"{name}/test")
    mosaics = [alterations.mosaic(examples[first : first + 6])[0] for first in range(6, len(examples) - 5, 6)]
    counts = [len(model.search_all(image)) for image in mosaics]
    assert max(counts) == 6
    assert sum(counts) >= 6 * len(mosaics) - missed


def test_a_bone_is_found_from_a_rough_box(read):
    model, rng = aam.train(read("metacarpals/train")), np.random.default_rng(0)
    fits = [
        (model.search(e.image, alterations.in_rough_box(model, e, rng)), e) for e in read("metacarpals/test")
    ]
    assert max(point_to_curve(fit.shape, example.shape) for fit, example in fits) < 2


def test_points_keep_their_spacing_along_a_bone(read):
    model = aam.train(read("metacarpals/train"))
    assert (
        np.mean([point_to_point(model.search(e.image).shape, e.shape) for e in read("metacarpals/test")])
        < 2.6
    )


@pytest.mark.parametrize(
    ("name", "count", "tried", "part", "constant", "value"),
    [
        ("hands", 20, 20, ranking, "LOST", -np.inf),
        ("cephalograms", 2, 20, leaving_out, "LANDMARK_OPTIONS", (CueWeights(13, 0, 0),)),
        ("mouse", 2, 8, one_object, "FLAWLESS", -np.inf),
    ],
    ids=["restarts", "carrying", "other poses"],
)
def test_each_stage_lowers_the_error(read, error, monkeypatch, name, count, tried, part, constant, value):
    examples, tests = read(f"{name}/train")[:count], read(f"{name}/test")[:tried]
    whole = error(build_model(examples, aam.TrainSettings(), validate=False), tests)
    monkeypatch.setattr(part, constant, value)
    assert error(build_model(examples, aam.TrainSettings(), validate=False), tests) > 1.01 * whole


def test_no_leaf_comes_back_mirrored_and_unflagged_from_two_examples(read):
    model = aam.train(read("grapevine/train")[:2])
    fits = [model.search(each.image) for each in read("grapevine/test")[:30]]
    assert sum(fit.mirrored for fit in fits) <= 1
    assert all(fit.needs_review for fit in fits if fit.mirrored)


def test_wings_whose_points_are_upside_down_are_refused(read):
    wings = [
        each.with_shape(each.shape.with_points((len(each.image), 0) + each.shape.points * (-1, 1)))
        for each in read("wings/train")[:5]
    ]
    with pytest.raises(aam.AamError, match="upside down"):
        aam.train(wings)


def test_a_ventricle_is_tracked_through_its_beat(shared):
    masks, cine = shared / "data" / "ventricle_masks" / "train", shared / "data" / "cine"
    model = aam.train(aam.read_examples(masks / "images", masks=masks / "masks"))
    fits = model.track([aam.read_image(file) for file in sorted(cine.glob("*.dcm"))])
    for frame in (128, 139):
        outline = np.loadtxt(cine / f"IM-0001-0{frame}-icontour-manual.txt")[:, ::-1]
        assert dice(fits[frame - 121].shape, aam.Shape(outline, (aam.Path(range(len(outline))),))) > 0.85
