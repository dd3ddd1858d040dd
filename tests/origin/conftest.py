import numpy as np
import pytest
from PIL import Image

from napari_aam import Origin


@pytest.fixture
def images(tmp_path, rings):
    """ring07.bmp to ring09.bmp, which are also the images of the frozen folders of 0.1.0."""
    folder = tmp_path / "images"
    folder.mkdir()
    for example in rings[6:9]:
        Image.fromarray(example.image).save(folder / f"{example.name}.bmp")
    return folder


@pytest.fixture(scope="session")
def proposed():
    """Marks a shape as a model's."""
    return lambda shape, flagged=False: shape.with_origin(
        Origin("proposed", confidence=0.5, needs_review=flagged)
    )


@pytest.fixture(scope="session")
def nudged():
    """Moves one point of a shape by a pixel."""

    def nudge(shape):
        points = shape.points.copy()
        points[3] += (1, 0)
        return shape.with_points(points)

    return nudge


@pytest.fixture(scope="session")
def turn():
    """Turns an image file upside down."""
    return lambda file: Image.fromarray(np.array(Image.open(file))[::-1, ::-1]).save(file)
