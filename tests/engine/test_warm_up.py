import os
import subprocess
import sys

import numba.core.caching

from napari_aam.engine import compute

PROGRAM = """
import sys
import numpy as np
import napari_aam as aam
from napari_aam.engine import compute, warm_up

def compiled_here():
    return [each.__name__ for each in compute._kernels if each.stats.cache_misses]

assert not compute.kernels_are_cached()
warm_up.warm_up()
assert compute.kernels_are_cached()
*examples, last = aam.sample("chop", 4)
for method in ("refined", "classic"):
    options = {"features": "edges", "region": "border", "weighting": "variance"}
    aam.train(examples, method=method, **options).save(sys.argv[1])
    model = aam.load_model(sys.argv[1])
    fit = model.search(last.image.astype(np.uint16), fine_tune="pattern", norm="lorentzian")
    model.follow(last.image, fit.shape)({0: (50, 50)})
    model.overlay(last.image[..., 0] / 255, fit.shape)
    model.search_all(last.image[::2, ::2])
    model.synthesize([1])
deep = aam.train(examples[:1], features="deep")
deep.follow(last.image, deep.search(last.image).shape)({0: (50, 50)})
assert not compiled_here(), compiled_here()
"""


def test_after_a_cold_warm_up_nothing_compiles_in_the_user_s_process(deep, tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path / "a.aam"], env=cold, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_kernels_work_without_any_writable_cache_folder(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    monkeypatch.setattr(compute, "_kernels", [])

    @compute.kernel
    def doubled(value):
        return 2 * value

    assert doubled(21) == 42
    assert not compute.kernels_can_be_cached()
