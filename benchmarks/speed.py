"""Our speed beside the peers', on one thread each.

python benchmarks/speed.py menpofit PYTHON     with edge features; PYTHON has menpofit and dlib
python benchmarks/speed.py unet PYTHON SET...  the default, for the whole job; PYTHON has what unet.py needs
"""

import json
import os
import subprocess
import sys
import time

import numpy as np
from alterations import in_rough_box
from common import DATA, SETS, SHARED, folds, head, row, score

import napari_aam as aam
from napari_aam.engine.warm_up import warm_up

AAM = "menpofit-holistic"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def peer(python, tool, name, *arguments):
    command = [python, "-B", "-W", "ignore", SHARED / "tools" / tool, DATA / name, *arguments]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def ours(name, given=False, **settings):
    rng, pairs, training, fitting = np.random.default_rng(0), [], [], []
    for examples, test in folds(name):
        began = time.perf_counter()
        model = aam.train(examples[:20], **settings)
        training.append(time.perf_counter() - began)
        for example in test:
            start = in_rough_box(model, example, rng) if given else None
            began = time.perf_counter()
            pairs.append((model.search(example.image, start), example))
            fitting.append(1000 * (time.perf_counter() - began))
    times = {"train_s": np.median(training), "fit_ms": np.median(fitting), "mean_ms": np.mean(fitting)}
    return score(pairs) | times


def whole_job(figures):
    """Training and 100 images. Ours is charged its mean time, slow searches included."""
    return figures["train_s"] + figures.get("mean_ms", figures["fit_ms"]) / 10


def against_menpofit(python):
    runs = [
        {
            "automatic": ours(name, features="edges"),
            "from a start": ours(name, given=True, features="edges"),
            "classic, from a start": ours(name, given=True, method="classic"),
            AAM: peer(python, "peers.py", name, AAM),
        }
        for name in SETS
    ]
    head("Error in pixels; ms an image; s to train", *SETS)
    for who in runs[0]:
        row(who, *("{curve:.2f}; {fit_ms:.1f}; {train_s:.2f}".format(**run[who]) for run in runs))
    head(f"Times as fast as {AAM}", *SETS)
    for who in list(runs[0])[:-1]:
        row(who, *(f"{run[AAM]['fit_ms'] / run[who]['fit_ms']:.1f}" for run in runs))


def against_unet(python, *names):
    head("Train on 20, then 100 images", "Our error", "U-Net's", "Our seconds", "U-Net's", "Times as fast")
    for name in names:
        jobs = ours(name, features="deep"), peer(python, "unet.py", name)
        times = [whole_job(each) for each in jobs]
        row(
            name, *(f"{each['curve']:.2f}" for each in jobs), *map(round, times), f"{times[1] / times[0]:.1f}"
        )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    os.environ.update(ONE_THREAD)
    warm_up()
    {"menpofit": against_menpofit, "unet": against_unet}[sys.argv[1]](*sys.argv[2:])
