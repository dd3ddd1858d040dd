import csv

import pytest
from PIL import Image


@pytest.fixture
def images(tmp_path, rings):
    """A folder with ring07.png to ring10.png, which the model has not seen."""
    folder = tmp_path / "images"
    folder.mkdir()
    for example in rings[6:]:
        Image.fromarray(example.image).save(folder / f"{example.name}.png")
    return folder


@pytest.fixture
def table(out):
    def read(file=out / "results.csv"):
        with file.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    return read
