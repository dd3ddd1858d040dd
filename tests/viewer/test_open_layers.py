"""Working on layers that are open already."""

import dask.array as da
import numpy as np

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.project.entry import Key


def test_a_scaled_lazy_multiscale_stack_with_outlines_drawn_in_world_units(hands, viewer, examples):
    rings, dock = examples("ring"), hands.handle
    moving = [np.roll(rings[3].image, 3 * step, axis=1) for step in range(3)]
    stack = da.from_array(np.stack([one.image for one in rings[:3]] + moving), chunks=(1, -1, -1))
    scale, shift = np.array([5, 0.5, 0.5]), np.array([10, 100, -40])
    image = viewer.add_image([stack, stack[:, ::2, ::2]], name="heart", scale=scale, translate=shift)
    outlines = [
        np.insert(one.shape.along(path), 0, plane, axis=1) * scale + shift
        for plane, one in enumerate(rings[:3])
        for path in one.shape.paths
    ]
    viewer.add_shapes(outlines, shape_type="polygon")
    viewer.reset_view()
    hands.press("Use layer")
    hands.press("Take as annotations")
    assert hands.dock.status.message.text() == "Took in the annotations of 3 images."
    assert dock.project.accepted() == [Key("heart", plane) for plane in range(3)]
    assert point_to_curve(dock.project["heart", 1].shapes[0], rings[1].shape) < 0.01

    viewer.dims.set_point(0, 10 + 5 * 4)
    hands.settle()
    assert dock.key == Key("heart", 4)
    hands.press("Track stack")
    hands.press("Search")
    for step in range(3):
        truth = rings[3].shape.with_points(rings[3].shape.points + np.array([0, 3 * step]))
        assert point_to_curve(dock.project["heart", 3 + step].shapes[0], truth) < 2.5

    image.translate, image.name = (10, 90, -30), "renamed"
    [shape] = dock.shapes
    hands.drag(shape.points[0], shape.points[0] + 7)
    np.testing.assert_allclose(dock.shapes[0].points[0], shape.points[0] + 7, atol=1)
    for role in ("points", "outline"):
        assert viewer.layers[f"AAM {role}"].data_to_world((8, 6)) == image.data_to_world((0, 8, 6))[1:]
    hands.key("Y")
    assert viewer.dims.point[0] == 10 + 5 * 5

    labels, shapes = dock.to_layers()
    np.testing.assert_array_equal(labels.data[5] > 0, dock.shapes[0].mask(dock.image.shape))
    assert (len(shapes.data), shapes.data_to_world((1, 2, 3))) == (12, image.data_to_world((1, 2, 3)))

    assert len(dock.open(image).accepted()) == 4, "the same pixels find their project again"


def test_the_sample_opens_from_the_menu_and_a_fit_is_shown_over_it(viewer, examples):
    image, outlines = viewer.open_sample("napari-aam", "chop")
    assert (len(image.data), len({corners[0, 0] for corners in outlines.data})) == (12, 8)

    chops = examples("chop")
    model = aam.train(chops[:3])
    fit = model.search(chops[3].image)
    layer = viewer.add_image(chops[3].image, scale=(2, 3), rotate=20)
    texture, _, shapes = aam.show(fit, viewer, model=model)
    np.testing.assert_allclose(
        shapes.data_to_world(shapes.data[0][0]), layer.data_to_world(fit.shape.points[0]), 1e-4
    )
    centre = layer.world_to_data(texture.data_to_world(np.argwhere(texture.data[..., 3]).mean(axis=0)))
    np.testing.assert_allclose(
        centre, np.argwhere(fit.shape.mask(chops[3].image.shape)).mean(axis=0), atol=1.5
    )


def test_overlays_stay_above_a_layer_that_is_used_after_a_folder(hands, viewer, examples, sample_folder):
    hands.handle.open(sample_folder("ring", 1, annotated=0))
    image = viewer.add_image(examples("ring")[1].image)
    hands.handle.open(image)
    viewer.layers.move(viewer.layers.index(image), len(viewer.layers))
    hands.settle()
    assert [layer.name for layer in viewer.layers] == [image.name, "AAM points"]
