"""What the table says of doubtful results, and how a batch treats the network."""

import os
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from PIL import Image

import napari_aam as aam
from napari_aam.batch import workers
from napari_aam.engine import compute
from napari_aam.engine.image.network import weights
from napari_aam.engine.search.result import CUT
from napari_aam.project.document import Project
from napari_aam.project.entry import Key, proposal
from napari_aam.project.exporting import export_project


def test_a_cut_object_is_marked_and_has_no_size(model, rings, tmp_path, out, table):
    ring, folder = rings[6], tmp_path / "two"
    columns = ring.shape.points[:, 1]
    cut = ring.image[:, : int(columns.max() - 0.2 * np.ptp(columns))]
    folder.mkdir()
    for name, pixels in (("cut", cut), ("whole", ring.image)):
        Image.fromarray(pixels).save(folder / f"{name}.png")
    fits = {"cut.png": model.search(cut), "whole.png": model.search(ring.image)}
    aam.segment(model, folder, out)
    project = Project(folder)
    project.propose({Key(name): proposal([fit]) for name, fit in fits.items()})
    export_project(Project(folder), tmp_path / "export", model)

    for first, second in (table(), table(tmp_path / "export/results.csv")):
        assert (first["cut_by_border"], first["needs_review"]) == ("True", "True")
        assert CUT in first["reasons"]
        assert {first[title] for title in ("area", "wall_area", "wall_perimeter", "centroid_size")} == {""}
        assert float(first["mean_intensity"]) > 0
        assert (second["cut_by_border"], second["reasons"]) == ("False", "")
        assert float(second["area"]) == pytest.approx(ring.shape.surface().area, rel=0.1)
        assert float(second["radius90"]) == pytest.approx(fits["whole.png"].radius90.mean(), abs=1e-3)

    project.accept("cut.png")
    export_project(project, tmp_path / "accepted", model)
    row = table(tmp_path / "accepted/results.csv")[0]
    assert [row[title] for title in ("needs_review", "reasons", "cut_by_border", "area")] == [
        "False",
        "",
        "True",
        "",
    ]


def test_only_the_measurements_that_need_a_point_outside_are_left_empty(out, table):
    editor = aam.TemplateEditor(aam.Template.of(aam.Shape(np.zeros((3, 2)), names=("a", "b", "c"))))
    editor.measure("inside", "distance", "a", "b")
    editor.measure("across", "distance", "a", "c")
    shape = editor.template.shape(np.array([(10.0, 10), (40, 10), (20, 70)]))
    aam.export([aam.Item(("plain", np.zeros((50, 50))), [shape])], out)
    assert [table()[0][title] for title in ("inside", "across", "cut_by_border")] == ["30", "", "True"]


def test_a_deep_model_without_its_weights_gets_one_error_before_any_image(model, rings, out):
    read, deep_model = [], replace(model, settings=model.settings.updated(features="deep"))
    with pytest.raises(aam.AamError, match=weights.FOLDER_VARIABLE):
        aam.segment(deep_model, [("a", lambda: read.append(1) or rings[6].image)], out)
    assert (read, out.exists()) == ([], False)


@pytest.mark.parametrize(("images", "cores", "each"), [(4, 4, 1), (1, 1, 1), (1, 4, 4), (2, 4, 2)])
def test_a_search_gets_a_worker_s_share_of_the_cores(model, rings, monkeypatch, images, cores, each):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(compute, "usable_cores", lambda: 8)
    monkeypatch.setattr(compute.psutil, "cpu_count", lambda logical: 8)
    seen = []
    monkeypatch.setattr(type(model), "search", lambda *_, **__: seen.append(compute.thread_count()))
    aam.segment(model, [(str(number), rings[6].image) for number in range(images)], workers=cores)
    assert seen == [each] * images


def test_workers_get_the_weights_from_the_parent(deep, rings, images, out, tmp_path):
    model = aam.train(rings[:1], features="deep")
    files = sorted(images.iterdir())[:2]
    aam.segment(model, files, tmp_path / "local")
    pool = workers.LocalWorkers(workers.SearchJob(model, aam.SearchSettings(), False), 1, 1)
    assert pool._environment[weights.FOLDER_VARIABLE] == str(weights.weights_file().parent)
    pool.close()

    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=50,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        env={weights.FOLDER_VARIABLE: str(tmp_path / "nothing")},
    ) as local:
        with local.get_client() as client:
            assert list(client.run(os.getenv, weights.FOLDER_VARIABLE).values()) == [
                str(tmp_path / "nothing")
            ]
        summary = aam.segment(model, files, out, scheduler=local.scheduler_address)
    assert (summary.objects, summary.errors) == (2, [])
    assert (out / "results.csv").read_bytes() == (tmp_path / "local/results.csv").read_bytes()
