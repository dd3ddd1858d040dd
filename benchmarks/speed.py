"""Our speed beside the peers', on one thread each.

python benchmarks/speed.py menpofit PYTHON [SET...]  with edge features; PYTHON has menpofit and dlib
python benchmarks/speed.py unet PYTHON [SET...]      the default, for the whole job; PYTHON can run unet.py
python benchmarks/speed.py objects                   search_all on 200 objects, by default and with edges
"""

import json
import os
import subprocess
import sys
import time
import warnings

import numpy as np
from alterations import in_rough_box, mosaic
from common import DATA, LANDMARKED, MASKED, SHARED, folds, head, mask_examples, overlaps, read, row, score
from scipy.spatial import KDTree

import napari_aam as aam
from napari_aam.engine.geometry.distances import point_to_curve
from napari_aam.engine.warm_up import warm_up

AAM = "menpofit-holistic"
OBJECTS = 200
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def peer(python, tool, name, *arguments):
    command = [python, "-B", "-W", "ignore", SHARED / "tools" / tool, DATA / name, *arguments]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def timed(times, clock, job, *arguments, **settings):
    began = clock()
    result = job(*arguments, **settings)
    times.append(clock() - began)
    return result


def ours(name, clock, given=False, **settings):
    """Timed by the same clock as the peer."""
    rng, pairs, training, fitting = np.random.default_rng(0), [], [], []
    for examples, test in [] if name in MASKED else folds(name):
        model = timed(training, clock, aam.train, examples[:20], **settings)
        for example in test:
            start = in_rough_box(model, example, rng) if given else None
            pairs.append((timed(fitting, clock, model.search, example.image, start), example))
    if name in MASKED:
        model = timed(training, clock, aam.train, mask_examples(name)[:20], **settings)
        cases = overlaps(name, lambda image: timed(fitting, clock, model.search, image))
        figures = {"dice": np.mean([overlap for overlap, _ in cases])}
    else:
        figures = score(pairs)
    times = np.median(training), 1000 * np.median(fitting), 1000 * np.mean(fitting)
    return figures | dict(zip(("train_s", "fit_ms", "mean_ms"), times, strict=True))


def against_menpofit(python, *names):
    kinds = ("Edges, automatic", "Edges, from a start", "Classic, from a start", AAM)
    head("Error in pixels; ms an image; s to train", *kinds, "The first is faster by")
    for name in names or LANDMARKED:
        runs = [
            ours(name, time.perf_counter, features="edges"),
            ours(name, time.perf_counter, given=True, features="edges"),
            ours(name, time.perf_counter, given=True, method="classic"),
            peer(python, "peers.py", name, AAM),
        ]
        cells = ("{curve:.2f}; {fit_ms:.1f}; {train_s:.2f}".format(**run) for run in runs)
        row(name, *cells, f"{runs[-1]['fit_ms'] / runs[0]['fit_ms']:.1f}")


def against_unet(python, *names):
    """Each is charged its mean time an image, slow searches included."""
    head("Train on 20, then 100 images", "Our error", "U-Net's", "Our seconds", "U-Net's", "Times as fast")
    for name in names or [each for each in LANDMARKED + MASKED if (DATA / each / "train").is_dir()]:
        jobs = ours(name, time.process_time, features="deep"), peer(python, "unet.py", name)
        times = [each["train_s"] + each.get("mean_ms", each["fit_ms"]) / 10 for each in jobs]
        errors = (
            f"Dice {each['dice']:.3f}" if name in MASKED else "{curve:.2f} ({failures})".format(**each)
            for each in jobs
        )
        row(name, *errors, *map(round, times), f"{times[1] / times[0]:.1f}")


def many_objects():
    """Each model learns from ten examples, and searches a mosaic of others, some of them repeated."""
    sets = {name: aam.sample(name, 60) for name in ("chop", "ring")}
    sets |= {name: read(f"{name}/train")[:10] + read(f"{name}/test") for name in ("wings", "metacarpals")}
    head("Objects found; error; seconds", "Default", "With edges", "Times as long")
    for name, examples in sets.items():
        image, shapes = mosaic((examples[10:] * OBJECTS)[:OBJECTS], 20)
        cells, times = [], []
        for features in ("deep", "edges"):
            fits = timed(
                times, time.process_time, aam.train(examples[:10], features=features).search_all, image
            )
            nearest = KDTree([fit.pose.centre for fit in fits]).query(
                [one.points.mean(axis=0) for one in shapes]
            )[1]
            error = np.mean(
                [point_to_curve(fits[at].shape, true) for at, true in zip(nearest, shapes, strict=True)]
            )
            cells.append(f"{len(fits)}; {error:.2f}; {times[-1]:.1f}")
        row(name, *cells, f"{times[0] / times[1]:.1f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    os.environ.update(ONE_THREAD)
    warnings.filterwarnings("ignore", "The points of")
    warm_up()
    {"menpofit": against_menpofit, "unet": against_unet, "objects": many_objects}[sys.argv[1]](*sys.argv[2:])
