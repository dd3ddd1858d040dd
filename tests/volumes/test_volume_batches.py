import shutil

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from pydicom import uid
from typer.testing import CliRunner

import napari_aam as aam
from napari_aam.cli import app
from napari_aam.measure.volume_sizes import surface_area


def write_series(folder, volume):
    folder.mkdir(parents=True)
    series = uid.generate_uid()
    for at, pixels in enumerate(volume.data):
        header = pydicom.Dataset()
        header.SOPClassUID, header.SeriesInstanceUID, header.InstanceNumber = uid.CTImageStorage, series, at
        header.set_pixel_data(pixels, "MONOCHROME2", 8)
        header.PixelSpacing, header.ImageOrientationPatient = [1, 1], [1, 0, 0, 0, 1, 0]
        header.ImagePositionPatient = volume.to_world([at, 0, 0]).tolist()
        header.save_as(folder / f"{at * 7 % 32}.dcm", enforce_file_format=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory, kidneys, kidney_model, save):
    """One unseen kidney in every format, and once with its axes permuted and flipped."""
    root, volume = tmp_path_factory.mktemp("volumes"), kidneys[-1].volume
    save(root / "scans/plain.nii.gz", volume.data, volume)
    save(root / "scans/turned.nrrd", volume.data, volume, (2, 0, 1), (True, False, False))
    write_series(root / "scans/series", volume)
    about = {"axes": "ZYX", "spacing": 1.5, "unit": "mm"}
    tifffile.imwrite(root / "scans/stack.tif", volume.data, imagej=True, resolution=(1, 1), metadata=about)
    tifffile.imwrite(root / "scans/flat.tif", volume.data[9])
    editor = aam.TemplateEditor(kidney_model.template)
    editor.measure("length", "distance", "upper pole", "lower pole")
    kidney_model.with_template(editor.template).save(root / "kidney.aam")
    options = {"meshes": "ply", "contact_sheet": True, "procrustes": True, "workers": 1}
    return root, aam.segment(root / "kidney.aam", root / "scans", root / "out", **options)


def test_every_format_and_axis_order_gives_one_result_on_its_own_grid(run, kidneys, dice):
    root, summary = run
    assert [name for name, _ in summary.errors] == ["flat.tif"]
    assert "no volume" in summary.errors[0][1]
    plain = SimpleITK.ReadImage(root / "out/labels/plain.nii.gz")
    labels = SimpleITK.GetArrayFromImage(plain)
    assert dice(labels, kidneys[-1].labels) > 0.85
    np.testing.assert_array_equal(tifffile.imread(root / "out/labels/stack.tif"), labels)
    for name in ("turned", "series"):
        own = SimpleITK.ReadImage(root / f"out/labels/{name}.nii.gz")
        back = SimpleITK.Resample(own, plain, interpolator=SimpleITK.sitkNearestNeighbor)
        np.testing.assert_array_equal(SimpleITK.GetArrayFromImage(back), labels)
    assert SimpleITK.ReadImage(root / "out/labels/turned.nii.gz").GetSize() == (32, 64, 64)
    points = [aam.read_landmarks(file)[0].landmarks for file in (root / "out").glob("*.mrk.json")]
    np.testing.assert_allclose(points, [points[0]] * 4, atol=1e-3)
    assert np.abs(points[0] - kidneys[-1].landmarks).max() < 3


def test_the_table_measures_each_label(run, kidneys, table):
    root, _ = run
    labels, rows = tifffile.imread(root / "out/labels/stack.tif"), table(root / "out")
    points = aam.read_landmarks(root / "out/plain.mrk.json")[0].landmarks
    rows = [row for row in rows if not row["error"]]
    assert len(rows) == 4
    for row in rows:
        assert (row["unit"], row["cut_by_border"]) == ("mm", "False")
        assert float(row["volume"]) == pytest.approx(1.5 * (labels > 0).sum())
        assert float(row["label_2_volume"]) == pytest.approx(1.5 * (labels == 2).sum())
        assert float(row["label_2_mean_intensity"]) == pytest.approx(
            kidneys[-1].volume.data[labels == 2].mean()
        )
        assert float(row["surface_area"]) == pytest.approx(float(rows[0]["surface_area"]))
        assert float(row["length"]) == pytest.approx(np.linalg.norm(points[0] - points[1]), abs=1e-3)
    assert (root / "out/morphometrics/specimens.tps").read_text().count("LM3=5\n") == 4


@pytest.mark.parametrize("sides", [np.eye(3), np.diag([2.5, 1, 1]), [[1, 0.4, 0], [0, 1, 0], [0, 0, -0.7]]])
def test_the_surface_area_of_a_ball(sides):
    places = (np.indices((50, 50, 50)).T - 24.3) @ np.transpose(sides)
    ball = (np.linalg.norm(places, axis=-1) < 15).T
    assert surface_area(ball, np.array(sides)) == pytest.approx(4 * np.pi * 15**2, rel=0.025)


def test_meshes_enclose_their_labels(run, table):
    root, _ = run
    data = (root / "out/meshes/turned.label2.ply").read_bytes()
    header, body = data.split(b"end_header\n", 1)
    count = int(header.split(b"element vertex ")[1].split()[0])
    vertices = np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3)
    corners = vertices[np.frombuffer(body[12 * count :], [("n", "u1"), ("at", "<i4", 3)])["at"]]
    enclosed = np.linalg.det(corners - vertices.mean(axis=0)).sum() / 6
    assert enclosed == pytest.approx(float(table(root / "out")[1]["label_2_volume"]), rel=0.2)


def test_a_second_run_resumes_and_writes_the_same(run):
    root, _ = run
    before = {
        file: file.read_bytes() for file in (root / "out").rglob("[!.]*.*") if file.suffix != ".origins"
    }
    assert aam.segment(root / "kidney.aam", root / "scans", root / "out").reused == 4
    assert {file: file.read_bytes() for file in before} == before


def test_results_never_train_until_a_person_corrects_them(run, tmp_path):
    root, _ = run
    for options in ({"masks": root / "out/labels"}, {"annotations": root / "out"}):
        with pytest.raises(aam.AamError, match="4 that a model proposed"):
            aam.read_examples(root / "scans", volumes=True, **options)
    assert len(aam.read_examples(root / "scans", root / "out", volumes=True, accept="proposed")) == 4

    shutil.copy(root / "out/labels/stack.tif", tmp_path)
    turned = nibabel.as_closest_canonical(nibabel.load(root / "out/labels/turned.nii.gz"))
    turned.to_filename(tmp_path / "turned.nii.gz")
    plain = nibabel.load(root / "out/labels/plain.nii.gz")
    corrected = np.array(plain.dataobj)
    corrected[tuple(np.argwhere(corrected)[0])] = 0
    nibabel.Nifti1Image(corrected, plain.affine, plain.header).to_filename(tmp_path / "plain.nii.gz")
    with pytest.warns(UserWarning, match="2 that a model proposed"):
        assert [one.name for one in aam.read_examples(root / "scans", tmp_path, volumes=True)] == ["plain"]


def test_a_mask_may_be_a_turned_crop_but_not_lie_elsewhere(tmp_path, kidneys, save):
    kidney = kidneys[0]
    save(tmp_path / "images/a.nii.gz", kidney.volume.data, kidney.volume)
    shift = np.eye(4)
    shift[:3, 3] = 2, 3, 4
    crop = aam.Volume(kidney.labels[2:, 3:, 4:], kidney.volume.affine @ shift)
    save(tmp_path / "masks/a.seg.nrrd", crop.data, crop, (1, 2, 0), (False, True, True))
    [example] = aam.read_examples(tmp_path, volumes=True)
    at = np.argwhere(example.labels.data)
    on_volume = np.rint(kidney.volume.to_voxels(example.labels.to_world(at))).astype(int)
    np.testing.assert_array_equal(example.labels.data[*at.T], kidney.labels[*on_volume.T])
    assert len(at) == np.count_nonzero(kidney.labels)
    save(tmp_path / "masks/a.seg.nrrd", kidney.labels, crop)
    with pytest.raises(aam.AamError, match="puts its voxels elsewhere"):
        aam.read_examples(tmp_path, volumes=True)


def test_a_stack_without_a_slice_distance_is_not_given_one(tmp_path, kidneys, table):
    file, shape = tmp_path / "cells.tif", aam.VolumeShape.of(kidneys[0].labels)
    about = {"axes": "TZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(file, np.stack([kidneys[0].volume.data] * 2), ome=True, metadata=about)
    quick = {"procrustes": False, "contact_sheet": False}
    summary = aam.export([aam.Item(file, [shape], 1)], tmp_path / "a", **quick)
    [row], voxels = table(tmp_path / "a"), np.count_nonzero(shape.labels)
    assert (row["unit"], float(row["volume"]), row["time_point"]) == ("px", voxels, "1")
    assert "--slice-spacing" in summary.notes[0]
    aam.export([aam.Item(file, [shape], 1)], tmp_path / "b", slice_spacing=3, **quick)
    [row] = table(tmp_path / "b")
    assert (row["unit"], float(row["volume"])) == ("µm", pytest.approx(voxels * 0.75))
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "b/labels/cells.tif"), [0 * shape.labels, shape.labels]
    )


def test_groups_of_label_volumes_are_compared_by_their_surfaces(tmp_path, kidneys, kidney_model):
    items = [
        aam.Item((one.name, one.volume, None, "mm"), [aam.VolumeShape.of(one.labels)]) for one in kidneys[:4]
    ]
    groups = {one.name: "ab"[number % 2] for number, one in enumerate(kidneys)}
    study = aam.export(items, tmp_path, kidney_model, groups=groups, meshes="stl", contact_sheet=False).study
    assert study.space.scores.shape == (4, 3)
    assert study.by_group("volume")[0].values == tuple(1.5 * (one.labels > 0).sum() for one in kidneys[:4:2])
    assert (tmp_path / "morphometrics/figures.pdf").exists()
    assert len({file.stat().st_size for file in tmp_path.glob("meshes/*.label1.stl")}) == 1


def test_volumes_run_on_a_dask_cluster(run, kidney_model, kidneys):
    distributed = pytest.importorskip("distributed")
    root, _ = run
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        inputs = [root / "scans/series", kidneys[-1].volume]
        results = aam.segment(kidney_model, inputs, scheduler=cluster.scheduler_address).results
    for result in results:
        np.testing.assert_array_equal(result.fits[0].labels, tifffile.imread(root / "out/labels/stack.tif"))
    assert len(results) == 2


def test_the_commands_train_segment_evaluate_and_measure_landmarks(tmp_path, kidneys, save, table):
    def command(*words):
        result = CliRunner().invoke(app, list(map(str, words)))
        assert result.exit_code == 0, result.output
        return result.output

    for number, kidney in enumerate(kidneys[:3]):
        folder = "train" if number < 2 else "test"
        save(tmp_path / folder / f"k{number}.mha", kidney.volume.data, kidney.volume)
        aam.write_landmarks(
            tmp_path / f"{folder}-points/k{number}.fcsv", aam.VolumeShape.of(None, kidney.landmarks)
        )
    model, test = tmp_path / "kidney.aam", tmp_path / "test"
    command("train", tmp_path / "train", "--annotations", tmp_path / "train-points", "-o", model)
    command("template", "define", model, "length", "distance", "1", "2")
    command("segment", model, test, "-o", tmp_path / "out", "--format", "tps", "--contact-sheet")
    [found] = aam.read_landmarks(tmp_path / "out/k2.tps")
    error = np.linalg.norm(found.landmarks - kidneys[2].landmarks, axis=1).mean()
    assert error < 4
    assert f"{error:.2f}" in command(
        "evaluate", test, "--annotations", tmp_path / "test-points", "--model", model
    )
    command("measure", test, "--annotations", tmp_path / "out", "--model", model, "-o", tmp_path / "measured")
    [row] = table(tmp_path / "measured")
    assert row["status"] == "proposed"
    assert float(row["length"]) == pytest.approx(np.linalg.norm(found.landmarks[0] - found.landmarks[1]))


def test_the_command_finds_and_numbers_all_objects_of_a_volume(run, tmp_path, kidneys, save, table, dice):
    kidney = kidneys[-1]
    save(tmp_path / "twins/a.nii.gz", np.tile(kidney.volume.data, 2), kidney.volume)
    words = ["segment", run[0] / "kidney.aam", tmp_path / "twins", "-o", tmp_path / "out", "--all"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    parts, objects = (
        np.asarray(nibabel.load(tmp_path / f"out/{name}/a.nii.gz").dataobj).T
        for name in ("labels", "object-labels")
    )
    assert dice(parts, np.tile(kidney.labels, 2)) > 0.9
    volumes = [float(row["volume"]) for row in table(tmp_path / "out")]
    assert volumes == [1.5 * (objects == number).sum() for number in (1, 2)]
    assert len(aam.read_landmarks(tmp_path / "out/a.mrk.json")) == 2
