import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from napari_aam import SearchSettings, TrainSettings, load_model, read_shapes, sample, write_shapes
from napari_aam.cli import app, commands, terminal
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.project.document import Project

CHOPS = sample("chop", 5)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder: four annotated images in train/, and one without annotation in new/."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NAPARI_AAM_HOME", str(tmp_path / "home"))
    for example, place in zip(CHOPS, ["train"] * 4 + ["new"], strict=True):
        (tmp_path / place).mkdir(exist_ok=True)
        Image.fromarray(example.image).save(
            file := tmp_path / place / f"{example.name}.png", compress_level=1
        )
        if place == "train":
            write_shapes(file.with_suffix(".asf"), example.shape, file)
    return tmp_path


def run(line, *more, status=0):
    result = CliRunner().invoke(
        app, [*line.split(), *map(str, more)], catch_exceptions=False, env={"COLUMNS": "200"}
    )
    assert result.exit_code == status, result.output
    return result


def test_train_speaks_plainly_and_a_refusal_keeps_the_model(folder, monkeypatch):
    monkeypatch.setattr("napari_aam.engine.image.network.runner._offline", False)
    result = run("train train -o chop.aam")
    [warning] = result.stderr.splitlines()
    assert warning.startswith("Warning: Training with edge features only")
    assert result.stdout.splitlines()[-1] == str(load_model("chop.aam").validation)
    assert not run("train train -o chop.aam --features edges").stderr

    saved, points = (folder / "chop.aam").read_bytes(), CHOPS[0].shape.points.copy()
    points[5] = 9999
    write_shapes("train/chop01.asf", CHOPS[0].shape.with_points(points), "train/chop01.png")
    error = run("train train -o chop.aam", status=1).stderr.splitlines()[-1]
    assert "chop01" in error
    assert error.endswith("chop.aam stays as it was.")
    assert (folder / "chop.aam").read_bytes() == saved


def test_train_then_segment(folder):
    assert "4 examples" in run("train train -o chop.aam").stdout
    run("segment chop.aam new -o out --format tps --angles -40 40 --labels --procrustes --contact-sheet")
    (found,) = read_shapes("out/chop05.tps", CHOPS[4].image)
    assert point_to_curve(found, CHOPS[4].shape) < 2
    for name in ("results.csv", "labels/chop05.tif", "procrustes.tps", "contact-sheets/page-001.jpg"):
        assert (folder / "out" / name).exists()


def test_segment_takes_a_pixel_size(folder):
    run("train train -o m.aam")
    run("segment m.aam train -o out --pixel-size 0.5 --unit cm")
    assert ",cm," in (folder / "out/results.csv").read_text("utf-8-sig")


def test_a_bad_image_is_named_and_fails_the_run_at_its_end(folder):
    run("train train -o chop.aam")
    (folder / "new/[bold]a.png").write_text("no image")
    result = run("segment chop.aam new -o out", status=1)
    assert result.stderr.startswith("Error: [bold]a.png: ")
    assert (folder / "out/chop05.asf").exists()


def test_training_warns_of_a_mistake_and_takes_settings():
    points = CHOPS[1].shape.points.copy()
    points[[2, 20]] = points[[20, 2]]
    write_shapes("train/chop02.asf", CHOPS[1].shape.with_points(points), "train/chop02.png")
    result = run("train train -o chop.aam --region border --texture-pixels 2000")
    assert "chop02: points 3 and 21 seem to be swapped" in result.stderr
    assert load_model("chop.aam").settings == TrainSettings(
        features="edges", region="border", texture_pixels=2000
    )


def test_a_project_trains_from_its_accepted_shapes_with_its_own_settings():
    project = Project("train")
    project.train_settings = TrainSettings(region="border", variance=0.9)
    for example in CHOPS[:2]:
        project.accept(f"{example.name}.png", [example.shape])
    project.edit("chop03.png", [CHOPS[2].shape])
    run("train train -o chop.aam --variance 0.8")
    model = load_model("chop.aam")
    assert (model.example_count, model.settings) == (
        2,
        TrainSettings(features="edges", region="border", variance=0.8),
    )


def test_train_from_masks_and_score_the_model(folder):
    (folder / "masks").mkdir()
    for example in CHOPS:
        place = "masks" if example is not CHOPS[4] else "new-masks"
        (folder / place).mkdir(exist_ok=True)
        Image.fromarray(example.shape.mask((256, 256))).save(folder / place / f"{example.name}.png")
    run("train train --masks masks -o chop.aam")
    mean = run("evaluate new --masks new-masks --model chop.aam").stdout.splitlines()[-1].split()
    assert mean[0] == "mean"
    assert float(mean[4]) > 0.95


def test_evaluate_has_a_line_for_each_example():
    lines = run("evaluate train --folds 2").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["chop01", "chop02", "chop03", "chop04", "mean"]


def test_convert():
    run("convert train json --format ljson")
    np.testing.assert_allclose(read_shapes("json/chop03.ljson")[0].points, CHOPS[2].shape.points, atol=1e-3)
    assert "ljson" in run("formats").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train nowhere -o m.aam", "nowhere"),
        ("train new -o m.aam", "no annotated image"),
        ("train train -o m.aam --variance 7", "variance"),
        ("train train -o train/chop01.png", "not a model"),
        ("segment train/chop01.asf new -o out", "not a napari-aam model"),
        ("evaluate train --model m.aam --folds 2", "trained already"),
        ("convert train out", "name the format"),
        ("open nowhere", "not a folder"),
    ],
)
def test_a_failure_is_one_line(line, cause):
    (message,) = run(line, status=1).stderr.splitlines()
    assert message.startswith("Error: ")
    assert cause in message


def test_without_a_screen_the_demo_writes_a_picture_and_a_table(folder, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    said = run("demo").stdout
    assert float(said.split("on average ")[1].split()[0]) < 1.5
    assert len((folder / "napari-aam-demo/results.csv").read_text().splitlines()) == 7
    assert Image.open(folder / "napari-aam-demo/contact-sheets/page-001.jpg").width > 1000


def test_with_a_screen_demo_and_open_start_napari(monkeypatch):
    from napari_aam.viewer import launch

    calls = []
    monkeypatch.setattr(commands, "why_no_window", lambda: "")
    monkeypatch.setattr(launch, "run_demo", lambda: calls.append("demo"))
    monkeypatch.setattr(launch, "open_folder", lambda folder: calls.append(folder.name))
    run("demo")
    run("open train")
    assert calls == ["demo", "train"]


def test_every_setting_is_an_option():
    shown = run("evaluate --help").stdout
    for name in [*TrainSettings.model_fields, *SearchSettings.model_fields]:
        assert f"--{name.replace('_', '-')}" in shown


def test_a_terminal_gets_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with terminal.working() as progress:
        progress(3, 8, "Segmenting [red]")
    shown = capsys.readouterr().err
    assert "Segmenting [red]" in shown
    assert "3/8" in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "napari_aam.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rsplit("|", 1)[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "qtpy", "napari"}


def test_real_masks_train_a_model_that_finds_the_ventricles(shared):
    data = shared / "data/ventricle_masks"
    run("train -o v.aam", data / "train/images", "--masks", data / "train/masks")
    report = run("evaluate --model v.aam", data / "test/images", "--masks", data / "test/masks").stdout
    dices = [float(line.split()[4]) for line in report.splitlines()[1:-1]]
    assert len(dices) == 22
    assert np.median(dices) > 0.92
    assert np.mean(dices) > 0.9  # one ventricle that is not found takes off 0.04


def test_measure_compares_the_groups_of_a_table(folder):
    names = [example.name for example in CHOPS[:4]]
    (folder / "about.csv").write_text(
        "file;diet;pen\n" + "".join(f"{n};{'ab'[at % 2]};x\n" for at, n in enumerate(names))
    )
    command = ["measure", "train", "-o", "out", "--groups", "about.csv"]
    assert "Choose one to group by: diet, pen" in CliRunner().invoke(app, command).output
    assert CliRunner().invoke(app, [*command, "--group-by", "Diet"]).exit_code == 0
    assert (folder / "out/morphometrics/group-tests.csv").read_text().splitlines()[1].startswith("a,b,4,")
