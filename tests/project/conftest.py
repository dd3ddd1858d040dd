import numpy as np
import pytest
from PIL import Image

from napari_aam.engine.geometry.shape import Path, Shape


@pytest.fixture(scope="session")
def make_folder():
    """Makes a folder of small noise images, img1.png and on."""

    def make(folder, count=4, seed=0):
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(1, count + 1):
            pixels = np.random.default_rng([seed, number]).integers(0, 255, (24, 32), np.uint8)
            Image.fromarray(pixels).save(folder / f"img{number}.png")
        return folder

    return make


@pytest.fixture
def folder(make_folder, tmp_path):
    return make_folder(tmp_path / "images")


@pytest.fixture(scope="session")
def egg():
    """Makes a closed outline that has no symmetry, so that its correspondence is known."""

    def make(shift=0.0, count=12):
        turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
        radius = 40 + 9 * np.cos(turn) + 8 * np.sin(2 * turn) + 4 * np.cos(3 * turn + 1)
        points = np.column_stack([radius * np.cos(turn), radius * np.sin(turn)]).round(2) + 60 + shift
        return Shape(points.round(2), (Path(tuple(range(count))),))

    return make
