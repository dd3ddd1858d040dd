"""Volumes: accuracy, speed and memory. `python benchmarks/volumes.py [accuracy] [speed] [memory]`.

Results are written as files and scored by a tool that shares no code with the product. `speed` needs
itk-elastix and SimpleITK, here or in the Python that the variable PEER_PYTHON names.
"""

import json
import os
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from common import DATA, SHARED, head, row
from scipy import ndimage

import napari_aam as aam
from napari_aam.engine.warm_up import warm_up

COUNTS = {"hippocampus": (1, 5, 20), "heart_cine": (5, 20), "mouse_skull": (1, 15)}
TIMED_VOLUMES = {"hippocampus": 3, "heart_cine": 2}


@cache
def read(name, part):
    folder = DATA / name / part
    if (folder / "masks").is_dir():
        return aam.read_examples(folder / "images", folder / "masks", volumes=True)
    return aam.read_examples(folder / "images", annotations=folder / "landmarks", volumes=True)


def cpu_seconds(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def scored(model, name, count=None):
    """For each of the first test volumes: its score by the independent tool, and whether it was flagged."""
    scorer, test, cases = runpy.run_path(str(SHARED / "tools" / "score3d.py")), DATA / name / "test", []
    for file in sorted((test / "images").iterdir())[:count]:
        with tempfile.TemporaryDirectory() as out:
            flagged = aam.segment(model, [file], out, workers=1).needs_review > 0
            if model.label_values:
                figures = scorer["overlap"](test / "masks" / file.name, Path(out, "labels", file.name))
            else:
                markups = file.name.replace(".nii.gz", ".mrk.json")
                figures = scorer["distance"](test / "landmarks" / markups, Path(out, markups))
        cases.append(figures | {"flagged": flagged})
    return cases


def accuracy():
    head("Set", "Examples", "Dice, or error in mm", "Failures", "Unflagged failures", "Good fits flagged")
    for name, counts in COUNTS.items():
        for count in counts:
            cases = scored(aam.train(read(name, "train")[:count]), name)
            failed, flagged = (np.array([case[key] for case in cases]) for key in ("failed", "flagged"))
            mean = np.mean([case.get("dice", case.get("error")) for case in cases])
            good = f"{(flagged & ~failed).sum()} of {(~failed).sum()}"
            row(name, count, f"{mean:.3f}", failed.sum(), (failed & ~flagged).sum(), good)


def speed():
    warm_up()
    head(
        "Set", "Dice from 5", "elastix's Dice", "Times as fast", "Training on 20, over elastix on one volume"
    )
    for name, count in TIMED_VOLUMES.items():
        command = [
            os.environ.get("PEER_PYTHON", sys.executable),
            SHARED / "tools" / "peers3d.py",
            DATA / name,
        ]
        done = subprocess.run([*command, "elastix", "--tests", str(count)], capture_output=True, check=True)
        peer = json.loads(done.stdout.splitlines()[-1])
        model = aam.train(read(name, "train")[:5])
        _, searching = cpu_seconds(
            list, (model.search(each.volume).labels for each in read(name, "test")[:count])
        )
        _, training = cpu_seconds(aam.train, read(name, "train"))
        ours, theirs = (
            np.mean([case["dice"] for case in scored(model, name, count)]),
            np.mean([*peer["dice"].values()]),
        )
        seconds = peer["cpu_seconds"]
        row(
            name,
            f"{ours:.3f}",
            f"{theirs:.3f}",
            f"{seconds * count / searching:.0f}",
            f"{training / seconds:.2f}",
        )


class Enlarged:
    """A volume as a lazy 512³ one of 16 bits, `factor` times as finely sampled, on its own background."""

    shape = (512, 512, 512)

    def __init__(self, volume, factor):
        self._data = np.pad(volume.data.astype(np.uint16), 1, constant_values=int(np.median(volume.data)))
        steps = volume.spacing.min() / factor / volume.spacing
        start = (np.subtract(volume.size, 1) - 511 * steps) / 2
        places = start[:, None] + steps[:, None] * np.arange(512)
        self._indices = np.rint(places + 1).clip(0, np.add(volume.size, 1)[:, None]).astype(int)
        self.affine = volume.affine @ np.block([[np.diag(steps), start[:, None]], [np.zeros(3), 1]])

    def __getitem__(self, window):
        block = self._data[np.ix_(*(axis[side] for axis, side in zip(self._indices, window, strict=True)))]
        return ndimage.uniform_filter1d(block, 3)


def memory():
    """Run this by itself: the peak is the whole process's, training included."""
    *examples, new = aam.sample("kidney", 4)
    model = aam.train(examples)
    head("Object's length in a 512³ volume", "Landmark error (mm)", "Time over a small volume's", "Peak (GB)")
    _, small = cpu_seconds(model.search, new.volume)
    for factor in (1, 4, 12):
        data = Enlarged(new.volume, factor)
        fit, seconds = cpu_seconds(model.search, aam.Volume(data, data.affine))
        error = np.linalg.norm(fit.landmarks - new.landmarks, axis=1).mean()
        assert fit.labels.shape == data.shape
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        row(f"{34 * factor} voxels", f"{error:.2f}", f"{seconds / small:.0f}", f"{peak:.2f}")


if __name__ == "__main__":
    for table in sys.argv[1:] or ["memory", "accuracy", "speed"]:
        {"accuracy": accuracy, "speed": speed, "memory": memory}[table]()
