import random
import re

import numpy as np
import pytest
from PIL import Image

import napari_aam as aam
from napari_aam.engine.geometry.shape import Path, Shape


@pytest.fixture
def save_image(tmp_path):
    """Saves pixels, by default 60 rows of 100 black columns, under a name within tmp_path."""

    def save(name, pixels=None, orientation=None):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[0x0112] = orientation or 1
        pixels = np.zeros((60, 100), np.uint8) if pixels is None else pixels
        Image.fromarray(pixels).save(file, **({"exif": exif, "quality": 100} if orientation else {}))
        return file

    return save


@pytest.fixture
def save_text(tmp_path):
    def save(name, text, encoding="utf-8"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(encoding))
        return file

    return save


@pytest.fixture(scope="session")
def egg():
    """Makes a lopsided outline of any vertex count and start."""

    def make(count, centre=(30, 50), radius=20, start=0.0):
        turn = start + np.linspace(0, 2 * np.pi, count, endpoint=False)
        reach = radius * (1 + 0.2 * np.cos(turn) + 0.15 * np.sin(2 * turn) + 0.1 * np.cos(3 * turn))
        return centre + reach[:, None] * np.column_stack([0.7 * np.sin(turn), np.cos(turn)])

    return make


@pytest.fixture(scope="session")
def rich_shape(egg):
    """An outline, a hole and an open path, with lone landmarks between them, one of them missing."""
    lone, line = [[5.25, 7.125], [np.nan, np.nan]], [[50, 10], [52.5, 30], [55, 60.75]]
    points = np.vstack([egg(8), lone, egg(5, radius=5), [[3, 90]], line])
    paths = (
        Path(tuple(range(8)), name="wall"),
        Path(tuple(range(10, 15)), outer=False, hole=True, name="lumen"),
        Path((16, 17, 18), closed=False),
    )
    return Shape(points, paths)


@pytest.fixture(scope="session")
def damaged():
    """Yields seeded mutations of some bytes: cut, spliced, repeated, or with awkward tokens put in."""
    tokens = [
        b"",
        b"\n",
        b",",
        b";",
        b'"',
        b"-",
        b"0",
        b"-1",
        b"nan",
        b"1e999",
        b"null",
        b"[]",
        b"{}",
        b"[[1]]",
    ]
    tokens += [b"999999999", b"9" * 5000, b"\xff", b"\0", b"=", b" 7", b"true", "²".encode(), b"1e308"]

    def mutations(data, count, seed=0):
        rng = random.Random(seed)
        for _ in range(count):
            changed = data
            for _ in range(rng.choice([1, 1, 2, 4])):
                words = list(re.finditer(rb"[\w.]+|\[[^][]*]", changed))
                at, other = rng.randrange(len(changed) + 1), rng.randrange(len(changed) + 1)
                start, end = rng.choice(words).span() if words else (at, at)
                changed = rng.choice(
                    [
                        changed[:at],
                        changed[:at] + rng.randbytes(1) + changed[at + 1 :],
                        changed[:at] + rng.randbytes(4) + changed[at + 4 :],
                        changed[:at] + changed[other:],
                        *[changed[:start] + rng.choice(tokens) + changed[end:]] * 4,
                    ]
                )
            yield changed

    return mutations


@pytest.fixture(scope="module")
def saved_again(tmp_path_factory):
    """Opens a model file of any version, and gives the model after a round trip through the current one."""

    def round_trip(old):
        file = tmp_path_factory.mktemp("saved") / "model.aam"
        aam.load_model(old).save(file)
        return aam.load_model(file)

    return round_trip
