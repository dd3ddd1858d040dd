import numpy as np
import pytest
from scipy import ndimage

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve, point_to_point


def clutter(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((256, 256)), 3)
    return 100 + noise * 40 / noise.std()


def with_channels(examples, count, holding):
    """The object shows in one channel, and the others hold unrelated blobs."""
    return [
        aam.Example(
            each.name,
            np.dstack([each.image if c == holding else clutter([i, c, len(examples)]) for c in range(count)]),
            each.shape,
        )
        for i, each in enumerate(examples)
    ]


@pytest.mark.parametrize(("count", "holding", "examples"), [(2, 1, 3), (3, 0, 1), (4, 3, 2), (7, 5, 2)])
def test_it_learns_which_channel_shows_the_object(seen, unseen, count, holding, examples):
    model = aam.train(with_channels(seen("ring")[:examples], count, holding))
    new = with_channels(unseen("ring"), count, holding)[0]
    fit = model.search(new.image)
    assert model.channels.useful == (holding,)
    assert point_to_curve(fit.shape, new.shape) < 1
    assert not fit.needs_review


def test_each_channel_is_free_of_its_own_gain(seen, unseen):
    model, image = aam.train(seen("chop")[:3], channels=[0, 1, 2]), unseen("chop")[0].image
    plain, changed = (model.search(image * gains).shape for gains in ((1.0, 1, 1), (0.2, 3, 40)))
    assert point_to_point(plain, changed) < 0.01


def test_green_on_brown_of_the_same_grey_is_found(seen, unseen):
    def coloured(example):
        share = example.image[..., None] / 255
        return aam.Example(example.name, share * (40, 180, 50) + (1 - share) * (150, 80, 40), example.shape)

    new = coloured(unseen("ring")[0])
    assert np.ptp(new.image.mean(axis=2)) < 1e-9
    assert point_to_curve(aam.train(map(coloured, seen("ring")[:2])).search(new.image).shape, new.shape) < 0.7


def test_given_channels_override_and_are_checked(seen):
    examples = with_channels(seen("ring")[:2], 2, 1)
    assert aam.train(examples, channels=[0]).channels.grey == (0,)
    with pytest.raises(aam.AamError, match="no channel 2: the examples have 2"):
        aam.train(examples, channels=[2])


def test_a_model_of_two_channels_takes_them_padded_to_colour(seen, unseen):
    model, image = (
        aam.train(with_channels(seen("ring")[:2], 2, 1)),
        with_channels(unseen("ring"), 2, 1)[0].image,
    )
    padded = np.dstack([image, np.zeros(image.shape[:2])])
    assert point_to_point(model.search(image).shape, model.search(padded).shape) == 0
