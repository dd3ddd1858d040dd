"""The Groups fold, and the dock's import of a table whose y points up."""

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_aam import Shape, write_shapes
from napari_aam.measure.figures import plotted_points

POINTS = np.array([(10, 10), (12, 80), (50, 82), (48, 12), (30, 45)], float)


@pytest.fixture(autouse=True)
def no_training(monkeypatch):
    """These images are blank, and no model is needed."""
    monkeypatch.setattr("napari_aam.viewer.controllers.retraining.Training.train", lambda *_, **__: None)


def leaves(folder):
    """Six images in two subfolders. Those in "long" have their last point far to the right."""
    for number in range(6):
        file = folder / ("long" if number > 2 else "short") / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((60, 100), 40 * number, np.uint8)).save(file)
        points = POINTS + np.random.default_rng(number).normal(size=POINTS.shape)
        points[4, 1] += 15 * (number > 2)
        write_shapes(file.with_suffix(".txt"), Shape(points))
    return folder


def click_at(hands, picture, place):
    corner, far = (np.array(picture.plot.value_at(share, share)) for share in (0, 1))
    x, y = (place - corner) / (far - corner) * (picture.width(), picture.height())
    QTest.mouseClick(picture, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(y)))
    hands.settle()


def test_groups_from_subfolders_or_a_table_and_a_click_opens_the_image(hands, tmp_path, answer):
    project = hands.handle.open(leaves(tmp_path / "leaves"))
    hands.press("Groups")
    fold, groups = hands.dock.steps["Measure"].groups, hands.work.groups
    hands.wait_until(lambda: fold.picture.plot)
    assert "6 specimens in 2 groups" in fold.summary.text()
    assert "p = 0.1000" in fold.summary.text()  # two of the 20 ways to split six in three and three
    for view in ("pca", "centroid_size"):
        fold.view.value = view
        hands.settle()
        specimens, places = plotted_points(groups.study, view, (1, 2))
        click_at(hands, fold.picture, places[chosen := 4 if view == "pca" else 1])
        assert hands.handle.key.image == specimens[chosen].image
    hands.pick(fold.tests, 0)
    assert (fold.view.value, fold.group.value) == ("mean shapes", "short")
    assert groups.shown.reference == "long"

    table = tmp_path / "leaves/about.csv"
    table.write_text("image,sex,site\n" + "".join(f"{n},{'fm'[n % 2]},s{n % 3}\n" for n in range(6)))
    answer(table)
    hands.press("Groups from a table…")
    assert groups.study.groups == ["f", "m"]
    fold.column.value = "site"
    hands.settle()
    assert len(fold.tests.rows) == 3
    assert project.setting("groups", None) == {"table": "about.csv", "column": "site"}
    hands.handle.export(tmp_path / "out")
    assert "all groups" in (tmp_path / "out/morphometrics/group-tests.csv").read_text()
    assert hands.handle.study(group_by="sex").tests[0].groups == ("f", "m")


def test_a_table_that_came_in_upside_down_is_imported_again_with_y_up(hands, tmp_path, answer):
    Image.fromarray(np.zeros((60, 100), np.uint8)).save(tmp_path / "a.png")
    (table := tmp_path / "all.csv").write_text("id,x1,y1,x2,y2,x3,y3\na,10,40,30,20,55,48\n")
    hands.handle.open(tmp_path)
    assert hands.handle.shapes[0].points[:, 0].tolist() == [40, 20, 48]
    hands.press("Annotation files")
    hands.press("In tables, y points up")
    answer(table)
    hands.press("Import file…")
    assert hands.handle.shapes[0].points[:, 0].tolist() == [20, 40, 12]
