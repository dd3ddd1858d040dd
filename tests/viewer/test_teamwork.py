"""Whose work a shape is, and how raters agree, in a real window."""

import shutil

import numpy as np
import pytest
from PIL import Image
from qtpy.QtTest import QTest

import napari_aam as aam
from napari_aam.project.entry import Entry, Specimen


def test_two_raters_of_cephalograms_are_merged_and_compared(hands, shared, tmp_path, answer):
    data, folder, count = (shared / "data/cephalograms", tmp_path / "cephalograms", 5)
    folder.mkdir()
    for number in range(1, count + 1):
        shutil.copyfile(data / f"train/{number:03}.jpg", folder / f"{number:03}.jpg")
    project = hands.handle.open(folder)
    hands.work.training.automatic = False
    hands.resize_dock(290)
    hands.press("Colleagues")
    fold = hands.dock.steps["Review"].colleagues
    answer(data / "raters/senior")
    hands.press("Merge a folder…")
    QTest.keyClicks(fold.their_name, "Jun")
    answer(data / "raters/junior")
    hands.press("Merge a folder…")
    assert [row[2] for row in fold.conflicts.rows] == ["Jun"] * count
    assert len(hands.viewer.layers["AAM other raters"].data) > 19

    senior, junior = (
        np.array(
            [
                aam.read_shapes(data / f"raters/{who}/{file.stem}.asf", file)[0].points
                for file in sorted(folder.glob("*.jpg"))
            ]
        )
        for who in ("senior", "junior")
    )
    hands.press("Use theirs")
    hands.press("Keep this one")
    assert ([project[key].rater for key in project.keys[:2]], len(fold.conflicts.rows)) == (
        ["Jun", "senior"],
        count - 2,
    )
    np.testing.assert_allclose(project["001.jpg"].shapes[0].points, junior[0], atol=1e-3)
    assert hands.handle.key.image == "003.jpg"

    project.edit_template().measure("SNA", "angle", "1", "2", "5")
    hands.handle.calibrate(0.3, "mm")
    hands.press("Agreement of raters")
    hands.press("Compare")
    report, fold = hands.work.teamwork.report, hands.dock.steps["Measure"].agreement
    assert (report.raters, report.unit) == (("senior", "Jun"), "mm")
    distances = 0.3 * np.linalg.norm(senior - junior, axis=2).mean(axis=0)
    assert [row[2] for row in fold.parts.rows] == pytest.approx([*distances, distances.mean()], abs=1e-3)

    def sna(points):
        sella, nasion, a = np.moveaxis(points[:, [0, 1, 4]] @ (1, 1j), 1, 0)
        return np.abs(np.angle((sella - nasion) / (a - nasion), deg=True))

    assert report.measurements["SNA"].bias == pytest.approx((sna(junior) - sna(senior)).mean(), abs=1e-3)
    answer(tmp_path / "tables")
    hands.press("Save the tables…")
    assert len(list((tmp_path / "tables").glob("agreement-*.csv"))) == 3


def test_proposals_stay_proposals_through_layers_until_accepted_in_bulk(
    hands, sample_folder, examples, tmp_path
):
    folder = sample_folder("ring", 3, annotated=0)
    project = hands.handle.open(folder)
    hands.work.training.automatic = False
    specimens = [
        Specimen(ring.shape, confidence=0.9, needs_review=at == 2)
        for at, ring in enumerate(examples("ring")[:3])
    ]
    project.propose(
        {key: Entry("proposed", (one,)) for key, one in zip(project.keys, specimens, strict=True)}
    )

    def save(layer, name):
        hands.viewer.layers.selection.active = layer
        return hands.viewer.layers.save(str(tmp_path / name), selected=True, plugin="napari-aam")[0]

    hands.handle.to_layers()
    file = save(hands.viewer.layers["ring01.png result"], "saved.geojson")
    [again] = hands.viewer.open(file, plugin="napari-aam")
    hands.handle.import_layers(again)
    assert project.accepted() == []
    again.data = [again.data[0] + (2, 0), again.data[1]]
    save(again, "corrected.geojson")
    origins = [
        aam.read_shapes(tmp_path / f"{name}.geojson")[0].origin.status for name in ("saved", "corrected")
    ]
    assert origins == ["proposed", "accepted"]

    hands.press("Colleagues")
    QTest.keyClicks(hands.dock.steps["Review"].colleagues.own_name, "Ana B")
    hands.press("Accept many")
    hands.press("Accept these")
    assert [(project[key].status, project[key].rater) for key in project.keys] == [
        ("accepted", "Ana B")
    ] * 2 + [("proposed", "")]

    Image.fromarray(examples("ring")[1].image[::-1]).save(folder / "ring02.png")
    hands.handle.go_to("ring02.png")
    assert project["ring02.png"].status == "held"
    hands.key("Y")
    assert len(project.accepted()) == 2
