"""Compiling the kernels ahead of their first use."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from napari_aam.engine.compute import kernels_are_cached, kernels_can_be_cached, usable_cores
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.image.edge_features import CHANNELS
from napari_aam.engine.image.network.views import View
from napari_aam.engine.image.pyramid import KERNEL_TYPES, Pyramid
from napari_aam.engine.search.refined.deep_finder import _votes
from napari_aam.engine.search.refined.deep_maps import DeepMaps, outlines_of
from napari_aam.engine.search.refined.patches import TAPS, respond
from napari_aam.engine.search.refined.peaks import local_maxima
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import learn_prior
from napari_aam.engine.training import build_model
from napari_aam.engine.volume.volume_kernels import use_volume_kernels

_lock = threading.Lock()
_done = False


def warm_up() -> None:
    """Load every kernel. Compiling holds the GIL for seconds, so child processes share that part."""
    global _done
    with _lock:
        if _done:
            return
        if kernels_can_be_cached() and not kernels_are_cached():
            with ThreadPoolExecutor(min(len(_JOBS), usable_cores())) as pool:
                list(pool.map(_in_a_child, range(len(_JOBS))))
        for job in _JOBS:
            job()
        _done = True


def _in_a_child(job: int) -> None:
    """Should the child fail, its kernels are simply compiled in this process."""
    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    subprocess.run([sys.executable, "-m", __name__, str(job)], capture_output=True, creationflags=no_window)


def _train_and_search() -> None:
    image = np.random.default_rng(0).integers(0, 20, (32, 32))
    image[8:24, 10:22] += 100
    shape = Shape(np.array([(8, 10), (8, 22), (24, 22), (24, 10)]), (Path((0, 1, 2, 3)),))
    model = build_model([Example("square", image, shape)], TrainSettings(features="edges"))
    model.search(image, norm="lorentzian")
    model.overlay(image, shape)


def _use_the_rest() -> None:
    """First the kernels that the other job reaches last, so that it finds them compiled."""
    turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = Shape(4 + 2 * np.column_stack([np.sin(turns), np.cos(turns)]), (Path(tuple(range(8))),))
    features, filters = (np.zeros((1, CHANNELS, side, side), np.float32) for side in (32, TAPS))
    respond(features, np.zeros(1, np.int64), np.zeros((1, 2)), filters)
    # Blank deep maps, since the network may not be at hand.
    maps = np.zeros((9, 16, 16), np.float32)
    deep = DeepMaps(View(Pose(), (8, 8)), np.arange(8), maps, np.ones(8), *outlines_of(ring, 8))
    responses = deep.respond(Pose(), ring.points, 1.0)
    responses.values(learn_prior(ring.points, ring.points[None]).posterior(responses.evidence(1.0)))
    local_maxima(_votes(maps[:8], np.zeros((1, 8, 2), np.int64)), 0, 0, 1, 1)
    deep.outline_evidence(Pose(), ring.points, 1.0)
    for image in (*(np.eye(4, dtype=kind) for kind in KERNEL_TYPES), np.where(np.eye(4), np.nan, 1)):
        Pyramid(image).octave(1)
    use_volume_kernels()


_JOBS = (_train_and_search, _use_the_rest)

if __name__ == "__main__":
    for index in sys.argv[1:] or range(len(_JOBS)):
        _JOBS[int(index)]()
