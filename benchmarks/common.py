"""The real data beside the checkout, its independent scorer, and Markdown tables."""

import runpy
import time
from functools import cache
from pathlib import Path

import numpy as np

import napari_aam as aam

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
SETS = ("cardiac", "metacarpals", "wings", "chest", "hands")
LANDMARKED = ("grapevine", "optic_disc", "mouse", "cephalograms", *SETS)
MASKED = ("worms", "ventricle_masks")


@cache
def read(folder):
    """Examples with their images in memory, so that reading is never timed."""
    if not DATA.is_dir():
        raise SystemExit(f"This benchmark needs the real data in {DATA}.")
    return [aam.Example(each.name, each.image, each.shape) for each in aam.read_examples(DATA / folder)]


def folds(name):
    """(training, test) examples: the set's own split, or each left out in turn."""
    if (DATA / name / "train").is_dir():
        return [(read(f"{name}/train"), read(f"{name}/test"))]
    examples = read(name)
    return [(examples[:i] + examples[i + 1 :], [example]) for i, example in enumerate(examples)]


def mask_examples(name):
    """The training examples of a set of masks, in memory."""
    examples = aam.read_examples(DATA / name / "train" / "images", DATA / name / "train" / "masks")
    return [aam.Example(each.name, each.image, each.shape) for each in examples]


def overlaps(name, search):
    """(Dice, fit) for each test image of a set of masks."""
    cases = []
    for file in sorted((DATA / name / "test" / "images").iterdir()):
        true = aam.read_image(next((DATA / name / "test" / "masks").glob(f"{file.stem}.*"))) > 0
        found = (fit := search(aam.read_image(file))).shape.mask(true.shape)
        cases.append((2 * (found & true).sum() / (found.sum() + true.sum()), fit))
    return cases


def trained(splits, **settings):
    return [(aam.train(training, **settings), test) for training, test in splits]


def searched(models, change=None, **settings):
    """(fit, example) pairs of automatic searches."""
    cases = [(model, change(each) if change else each) for model, test in models for each in test]
    return [(model.search(example.image, **settings), example) for model, example in cases]


def score(pairs):
    """`curve`, `median`, `failures` and more, by a scorer that shares no code with the product."""
    cases = []
    for fit, example in pairs:
        true = example.shape
        paths = [(np.array(path.indices), 0 if path.closed else _scorer()["OPEN"]) for path in true.paths]
        cases.append((fit.shape.points, true.points, paths + [(index[None], 0) for index in true.lone]))
    return _scorer()["summarise"](cases)


def error(pairs):
    """The mean point-to-curve error as a table cell."""
    figures = score(pairs)
    return f"{figures['curve']:.2f}" + (f" ({figures['failures']} failed)" if figures["failures"] else "")


def seconds(job, repeats=1):
    """The median time of a job."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def head(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@cache
def _scorer():
    return runpy.run_path(str(SHARED / "tools" / "score.py"))
