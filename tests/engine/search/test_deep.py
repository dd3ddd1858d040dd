"""Deep features. Each model here costs some thirty passes of the network, so there are few."""

from unittest.mock import patch

import alterations
import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import dice, point_to_curve
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.network.runner import network
from napari_aam.engine.image.network.views import TILE, View, tiles
from napari_aam.engine.search.refined import deep_maps, searcher
from napari_aam.engine.statistics.elastic import Evidence
from napari_aam.engine.training import build_model

# Every 72nd feature of two tokens, from layers 3, 6 and 9 of the publisher's model in transformers (float32).
REFERENCE = [
    [-0.97, -0.08, -0.42, 0.67, -0.32, 0.37, 0.36, 1.6, -0.37, -0.37, 1.71, -0.31, -1.04, -0.95, 0.32, -1.33],
    [1.43, 0.38, -0.87, 1.85, -0.65, -0.34, -0.19, 0.55, -0.33, -1.12, 1.37, 0.01, -1.17, -0.75, 0.45, 0.77],
]
WORMS = (2, 3, 4, 5, 6)


@pytest.fixture(scope="module")
def model(deep, seen):
    return aam.train(seen("ring")[:2])


def test_the_network_agrees_with_the_publishers(deep):
    features = network().run(aam.sample("chop", 1)[0].image[:252, :196]).reshape(-1, 1152)
    misses = features[[7, 100], ::72] - REFERENCE
    assert np.linalg.norm(misses) < 0.2 * np.linalg.norm(REFERENCE)  # the rounding to 8 bits


@pytest.mark.parametrize("size", [(2, 5), (TILE, TILE + 1), (100, 71)])
def test_tiles_cover_each_token_once_at_its_own_place(size):
    whole, covered = View(Pose(3.5, 10 + 20j), size), np.zeros(size, int)
    for view, in_whole, in_tile in tiles(whole):
        covered[in_whole] += 1
        assert max(view.size) <= TILE
        assert view.tokens()[in_tile] == pytest.approx(whole.tokens()[in_whole])
    assert (covered == 1).all()


def test_it_is_the_default_and_survives_saving(model, unseen, tmp_path):
    example = unseen("ring")[0]
    model.save(tmp_path / "ring.aam")
    before, after = (each.search(example.image) for each in (model, aam.load_model(tmp_path / "ring.aam")))
    assert model.settings.features == "deep"
    assert point_to_curve(before.shape, example.shape) < 0.5
    assert (before.shape.points == after.shape.points).all()
    assert before.confidence == after.confidence > 0.5


def test_pins_dragging_tracking_and_overlays_work(model, unseen):
    example = unseen("ring")[0]
    free = model.search(example.image).shape
    place = free.points[3] + 3
    for shape in (
        model.search(example.image, free, pinned={3: place}).shape,
        model.follow(example.image, free)({3: place}),
    ):
        assert (shape.points[3] == place).all()
        assert point_to_curve(shape, example.shape) < 1
    assert point_to_curve(model.follow(example.image, free)({}), free) < 0.2
    [fit] = model.track([np.roll(example.image, 6, axis=1)], free)
    assert point_to_curve(fit.shape, free.with_points(free.points + np.array([0, 6]))) < 0.5
    assert model.overlay(example.image, free).texture.any()


def test_it_finds_each_object_and_none_that_is_absent(model, unseen):
    examples = [
        unseen("ring")[0],
        alterations.painted_out(unseen("ring")[1]),
        alterations.turned(unseen("ring")[2]),
    ]
    image, shapes = alterations.mosaic(examples)
    fits = sorted(model.search_all(image), key=lambda fit: fit.pose.centre[1])
    assert len(fits) == 2
    assert max(map(point_to_curve, [fit.shape for fit in fits], shapes[::2])) < 0.6


def test_clear_objects_are_all_found_without_a_pass_of_the_network(model, unseen):
    image, shapes = alterations.mosaic(unseen("ring")[:2], columns=2)
    with patch.object(type(network()), "features", side_effect=AssertionError("a pass")):
        fits = sorted(model.search_all(image), key=lambda fit: fit.pose.centre[1])
    assert max(map(point_to_curve, [fit.shape for fit in fits], shapes)) < 0.5
    assert [fit.needs_review for fit in fits] == [False, False]


def test_training_again_passes_no_example_again(model, seen):
    with patch.object(type(network()), "run", side_effect=AssertionError("a new pass")):
        again = build_model(seen("ring")[:2], model.settings, validate=False)
    assert (again.searcher.learned.close.weights == model.searcher.learned.close.weights).all()


def test_bending_worms_need_the_insides_map(deep, shared):
    folder = shared / "data" / "worms" / "train"
    examples = aam.read_examples(folder / "images", folder / "masks")
    model = build_model(examples[:2], aam.TrainSettings(), validate=False)

    def overlap():
        return np.mean(
            [dice(model.search(examples[index].image).shape, examples[index].shape) for index in WORMS]
        )

    def silent(self, pose, aligned, reach):
        return Evidence.at(aligned, np.inf)

    whole = overlap()
    assert whole > 0.8
    with patch.object(deep_maps.DeepMaps, "outline_evidence", silent):
        assert overlap() < whole - 0.05


def test_a_small_ventricle_needs_the_wide_view_and_is_not_left_to_edges(deep, shared):
    folder = shared / "data" / "ventricle_masks" / "train"
    examples = aam.read_examples(folder / "images", folder / "masks")
    model = aam.train(examples[:2])

    def worst():
        return max(point_to_curve(model.search(each.image).shape, each.shape) for each in examples[14:18])

    assert model.searcher.learned.edges_alone is None
    assert worst() < 2
    with patch.object(searcher, "MOST_WIDE_TOKENS", 0):
        assert worst() > 5
