import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve

# The tests alter images just as the benchmarks do.
sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))


@cache
def _sample(name):
    return aam.sample(name, 14)


@cache
def _trained(name, count, **settings):
    return aam.train(_sample(name)[:count], **settings)


@pytest.fixture(scope="session")
def seen():
    """A sample's ten training examples."""
    return lambda name: _sample(name)[:10]


@pytest.fixture(scope="session")
def unseen():
    return lambda name: _sample(name)[10:]


@pytest.fixture(scope="session")
def trained():
    return lambda name, count=10, **settings: _trained(name, count, **settings)


@pytest.fixture(scope="session")
def error():
    """The mean point-to-curve error of a model's searches."""

    def measure(model, examples, **settings):
        return np.mean([point_to_curve(model.search(e.image, **settings).shape, e.shape) for e in examples])

    return measure
