import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from distributed import LocalCluster
from threadpoolctl import threadpool_info

from napari_aam import AamError, Cancelled, segment
from napari_aam.batch import cluster, workers
from napari_aam.batch.inputs import gather
from napari_aam.batch.job import SearchJob, Task
from napari_aam.engine.settings import SearchSettings


@pytest.fixture
def children(monkeypatch):
    """The ids of the child processes that a run starts."""
    started, start = [], workers.LocalWorkers._start_child

    def noting(pool):
        start(pool)
        started.append(pool._own.child.submit(os.getpid).result())

    monkeypatch.setattr(workers.LocalWorkers, "_start_child", noting)
    return started


def test_a_small_job_starts_no_process(model, images, children):
    assert segment(model, images, workers=4).objects == 4
    assert not children


def test_a_child_gives_the_same_results_and_is_replaced_if_it_dies(model, rings, children, monkeypatch):
    monkeypatch.setattr(workers.LocalWorkers, "_is_worth_a_child", lambda self: True)
    monkeypatch.setattr(workers, "count", lambda: iter([1]))  # the only thread delegates
    job = SearchJob(model, SearchSettings(), False)
    (source,) = gather(("lazy", lambda: rings[6].image))
    pool = workers.LocalWorkers(job, 1, 2)
    try:
        first = pool.submit(Task(source, 0)).result()
        psutil.Process(children[0]).kill()
        second = pool.submit(Task(source, 0)).result()
    finally:
        pool.close()
    # Freshly compiled kernels and cached ones round differently, by about a millionth of a pixel.
    expected = {
        name: pytest.approx(value, rel=1e-4, abs=1e-3) if isinstance(value, float) else value
        for name, value in job.run(Task(source, 0)).rows[0].items()
    }
    assert [*first.rows, *second.rows] == [expected, expected]
    assert list(map(psutil.pid_exists, children)) == [False, False]


@pytest.mark.parametrize(
    ("thread", "in_all", "left", "expected"),
    [(1, 0.1, 500, False), (1, 0.15, 500, True), (1, 0.15, 20, False), (3, 0.1, 500, True)],
)
def test_a_child_starts_only_if_threads_wait_and_much_is_left(thread, in_all, left, expected):
    pool = workers.LocalWorkers(None, 4, left)
    for _ in range(thread + 1):
        pool._start_thread()
    pool._costs.extend([(0.1, in_all)] * 5)
    assert pool._is_worth_a_child() == expected


def test_a_child_that_has_loaded_much_is_not_restarted():
    pool = workers.LocalWorkers(None, 1, 1)
    pool._start_child()
    try:
        child = pool._own.child
        first = child.submit(os.getpid).result()
        child.submit(exec, "import os, time; os.kept = b'x' * 400_000_000; time.sleep(1.1)").result()
        assert child.submit(os.getpid).result() == first
    finally:
        pool.close()


def test_where_no_process_can_start_threads_do_the_work(model, images, monkeypatch):
    monkeypatch.setattr(workers.LocalWorkers, "_is_worth_a_child", lambda self: True)
    monkeypatch.setattr(sys, "executable", str(images / "no-python"))
    assert segment(model, images, workers=3).objects == 4


def test_workers_do_not_start_blas_threads_of_their_own(model, rings):
    counts = set()

    def read():
        counts.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return rings[6].image

    segment(model, [("a", read), ("b", read)], workers=2)
    assert counts <= {1}


def test_cancelling_reads_no_more_images(model, rings):
    read = []

    def cancel(result):
        raise Cancelled

    planes = [(str(number), lambda: read.append(1) or rings[6].image) for number in range(100)]
    with pytest.raises(Cancelled):
        segment(model, planes, workers=2, on_result=cancel)
    assert len(read) <= 6


def test_a_script_without_a_main_guard_runs_once(model, images, tmp_path):
    model.save(tmp_path / "ring.aam")
    script = f"""
import napari_aam as aam
from napari_aam.batch import workers
workers.LocalWorkers._is_worth_a_child = lambda self: True
print(aam.segment("ring.aam", {str(images)!r}, workers=2))
"""
    (tmp_path / "script.py").write_text(script)
    run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.count("4 objects in 4 images") == 1, run.stderr


def test_a_child_ends_when_its_parent_is_killed():
    script = """
import os, time
from napari_aam.batch import workers
pool = workers.LocalWorkers(None, 1, 1)
pool._start_child()
print(pool._own.child.submit(os.getpid).result(), flush=True)
time.sleep(600)
"""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **options) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 60
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(model, rings, images, out, tmp_path):
    inputs = [images, *((f"copy{number}", rings[number % 10].image) for number in range(36))]
    segment(model, inputs, tmp_path / "local")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(
        **options, silence_logs=50, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as local:
        victims = [psutil.Process(local.workers[0].pid)]
        summary = segment(
            model,
            inputs,
            out,
            scheduler=local.scheduler_address,
            on_result=lambda _: victims and victims.pop().kill(),
        )
        address = local.scheduler_address
    assert (summary.objects, victims) == (40, [])
    assert (out / "results.csv").read_bytes() == (tmp_path / "local/results.csv").read_bytes()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
        with pytest.raises(AamError, match="No Dask scheduler answers"):
            segment(model, images, scheduler=address)
