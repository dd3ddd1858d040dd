"""Compiling the kernels ahead of their first use."""

import subprocess
import sys
import threading

import numpy as np

from napari_aam.engine.compute import kernels_are_cached, kernels_can_be_cached
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.image.network.views import View
from napari_aam.engine.image.pyramid import KERNEL_TYPES
from napari_aam.engine.search.refined.deep_finder import _votes
from napari_aam.engine.search.refined.deep_maps import DeepMaps, outlines_of
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.training import build_model
from napari_aam.engine.volume.volume_kernels import use_volume_kernels

_lock = threading.Lock()
_done = False


def warm_up() -> None:
    """Load every kernel. Compiling holds the GIL for seconds, so a child process does that part."""
    global _done
    with _lock:
        if _done:
            return
        if kernels_can_be_cached() and not kernels_are_cached():
            # Should the child fail, the kernels are simply compiled here.
            no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
            subprocess.run([sys.executable, "-m", __name__], capture_output=True, creationflags=no_window)
        _use_every_kernel()
        _done = True


def _use_every_kernel() -> None:
    image = np.random.default_rng(0).integers(0, 20, (32, 32))
    image[8:24, 10:22] += 100
    shape = Shape(np.array([(8, 10), (8, 22), (24, 22), (24, 10)]), (Path((0, 1, 2, 3)),))
    model = build_model([Example("square", image, shape)], TrainSettings(features="edges"))
    for kind in KERNEL_TYPES:
        model.search(image.astype(kind), shape)
    model.search(np.where(image == 0, np.nan, image), norm="lorentzian")
    model.overlay(image, shape)
    _use_deep_kernels()
    use_volume_kernels()


def _use_deep_kernels() -> None:
    """On blank maps, since the network may not be at hand."""
    turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = Shape(4 + 2 * np.column_stack([np.sin(turns), np.cos(turns)]), (Path(tuple(range(8))),))
    maps = np.zeros((9, 16, 16), np.float32)
    deep = DeepMaps(View(Pose(), (8, 8)), np.arange(8), maps, np.ones(8), *outlines_of(ring, 8))
    deep.values(ring.points)
    deep.respond(Pose(), ring.points, 1.0)
    deep.outline_evidence(Pose(), ring.points, 1.0)
    _votes(maps[:8], np.zeros((1, 8, 2), np.int64))


if __name__ == "__main__":
    _use_every_kernel()
