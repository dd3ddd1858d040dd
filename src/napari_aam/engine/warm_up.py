"""Compiling the kernels ahead of their first use."""

import subprocess
import sys
import threading

import numpy as np

from napari_aam.engine.compute import kernels_are_cached, kernels_can_be_cached
from napari_aam.engine.example import Example
from napari_aam.engine.geometry.shape import Path, Shape
from napari_aam.engine.image.pyramid import KERNEL_TYPES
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
    use_volume_kernels()


if __name__ == "__main__":
    _use_every_kernel()
