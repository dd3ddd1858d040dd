import json

import numpy as np
import pytest

import napari_aam as aam

LPS = [[1.5, -2.0, 3.0], [4.0, 5.0, -6.25], [7.0, 8.0, 9.0]]
RAS = (np.array(LPS) * (-1, -1, 1)).tolist()
ROWS = "".join(f"n{n},{x},{y},{z},0,0,0,1,1,1,0,F-{n},,\n" for n, (x, y, z) in enumerate(LPS))
RAS_ROWS = "".join(f"n{n},{x},{y},{z},0,0,0,1,1,1,0,F-{n},,\n" for n, (x, y, z) in enumerate(RAS))


def markups(points, **fields):
    listed = [{"label": f"F-{n}", "position": point} for n, point in enumerate(points)]
    return json.dumps({"@schema": "", "markups": [{"type": "Fiducial", "controlPoints": listed, **fields}]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mrk.json", markups(LPS)),
        ("A.MRK.JSON", markups(RAS, coordinateSystem="RAS")),
        ("a.mrk.json", markups((np.array(LPS) * 1000).tolist(), coordinateUnits="um")),
        ("a.mrk.json", markups(LPS, coordinateUnits=["mm", "UCUM", "millimeter"])),
        ("a.fcsv", "# Markups fiducial file version = 4.13\n# CoordinateSystem = LPS\n" + ROWS),
        ("a.fcsv", "# CoordinateSystem = 1\n" + ROWS.replace("\n", ",2,0\r\n")),
        ("a.fcsv", "# CoordinateSystem = 0\n" + RAS_ROWS),
        ("a.fcsv", "# CoordinateSystem = RAS;;;\n\n" + RAS_ROWS.replace(",", ";").replace(".", ",")),
        ("a.fcsv", "".join(f"P,{x},{y},{z},1,1\n" for x, y, z in RAS)),  # Slicer 3
        ("a.tps", "LM3=3\n" + "".join(f"{x * 2} {y * 2} {z * 2}\n" for x, y, z in LPS) + "ID=a\nSCALE=0.5\n"),
        ("a.tps", "lm3=1\n1,5 -2 3\nCURVES=1\nPOINTS=2\n4\t5\t-6,25\n7 8 9\n"),
    ],
)
def test_every_dialect_gives_lps_millimetres(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    [shape] = aam.read_landmarks(tmp_path / name)
    np.testing.assert_allclose(shape.landmarks, LPS)
    assert shape.origin.trains


@pytest.mark.parametrize("name", ["a.mrk.json", "a.fcsv", "a.tps"])
def test_missing_points_names_and_origin_survive(tmp_path, name):
    points = np.array([*LPS, [np.nan] * 3]) / 3000
    shape = aam.VolumeShape.of(landmarks=points, names=["tip, upper", 'the "base"', "c", "d"])
    aam.write_landmarks(tmp_path / name, shape.with_origin(aam.Origin("proposed", confidence=0.5)))
    moved = tmp_path / "elsewhere" / name
    moved.parent.mkdir()
    (tmp_path / name).rename(moved)
    [back] = aam.read_landmarks(moved)
    np.testing.assert_allclose(back.landmarks, points, rtol=1e-8)
    assert back.origin.status == "proposed"
    assert back.names == (() if name == "a.tps" else shape.names)


def test_a_moved_point_makes_a_proposal_a_persons_work(tmp_path):
    file = tmp_path / "a.mrk.json"
    aam.write_landmarks(file, aam.VolumeShape.of(landmarks=LPS).with_origin(aam.Origin("proposed")))
    document = json.loads(file.read_text())
    markup = document["markups"][0]
    markup["coordinateSystem"] = "RAS"
    for point, place in zip(markup["controlPoints"], RAS, strict=True):
        point["position"] = list(place)
    file.write_text(json.dumps(document))
    assert aam.read_landmarks(file)[0].origin.status == "proposed"
    markup["controlPoints"][1]["position"][2] += 0.1
    file.write_text(json.dumps(document))
    assert aam.read_landmarks(file)[0].origin.trains


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.fcsv", "# CoordinateSystem = 2\n" + ROWS, "LPS or RAS"),
        ("a.fcsv", "# CoordinateSystem = LPS\nn1,1,2\n", "line 2"),
        ("a.mrk.json", markups([[1, 2]]), "position"),
        ("a.mrk.json", markups([]), "no landmarks"),
        ("a.tps", "LM3=2\n1 2 3\n", "announces 2 points"),
        ("a.tps", "LM=1\n1 2\n", "2D specimen"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(aam.AamError, match=f"{name}.*{cause}"):
        aam.read_landmarks(tmp_path / name)


def test_a_folder_of_markups_converts_to_one_tps_and_back(tmp_path):
    for number in (1, 2):
        aam.write_landmarks(
            tmp_path / f"in/skull{number}.fcsv", aam.VolumeShape.of(None, np.multiply(LPS, number))
        )
    aam.convert(tmp_path / "in", tmp_path / "all.tps")
    assert (tmp_path / "all.tps").read_text().splitlines()[:5] == [
        "LM3=3", "1.5 -2.0 3.0", "4.0 5.0 -6.25", "7.0 8.0 9.0", "ID=skull1",
    ]  # fmt: skip
    files = aam.convert(tmp_path / "all.tps", tmp_path / "out", "markups")
    assert [file.name for file in files] == ["skull1.mrk.json", "skull2.mrk.json"]
    np.testing.assert_allclose(aam.read_landmarks(files[1])[0].landmarks, np.multiply(LPS, 2))


def test_slicers_own_files_lie_on_their_volumes(shared):
    folder = shared / "data/mouse_skull/train"
    file = folder / "landmarks/DBA_1J.mrk.json"
    [example] = aam.read_examples(folder / "images", annotations=file)
    assert example.landmarks.shape == (45, 3)
    at = np.rint(example.volume.to_voxels(example.landmarks)).astype(int)
    around = [example.volume.data[*(slice(max(i - 2, 0), i + 3) for i in point)].max() for point in at]
    assert min(around) > 2 * example.volume.data.mean()
