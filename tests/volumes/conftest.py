import csv

import numpy as np
import pytest
import SimpleITK


@pytest.fixture(scope="session")
def save():
    """Writes an array with a Volume's geometry through ITK, with the axes in any order and direction."""

    def save_volume(file, array, volume, order=(0, 1, 2), flips=(False,) * 3):
        image = SimpleITK.GetImageFromArray(np.asarray(array))
        image.SetSpacing(volume.spacing[::-1].tolist())
        image.SetOrigin(volume.affine[:3, 3].tolist())
        image.SetDirection((volume.affine[:3, :3] / volume.spacing)[:, ::-1].ravel().tolist())
        file.parent.mkdir(parents=True, exist_ok=True)
        SimpleITK.WriteImage(SimpleITK.Flip(SimpleITK.PermuteAxes(image, order), flips), file)
        return file

    return save_volume


@pytest.fixture(scope="session")
def table():
    def rows_in(folder):
        with (folder / "results.csv").open(encoding="utf-8-sig") as stream:
            return list(csv.DictReader(stream))

    return rows_in
