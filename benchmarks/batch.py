"""How batches grow with their size and with the cores, and the memory of training on large photos.

Each job is the real command in a process of its own. Memory is the peak sum over it and its children.
The model has edge features unless a row says otherwise: its search is so quick that the rest shows most.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import napari_aam as aam
from napari_aam.engine.warm_up import warm_up

TINY, DEEP, FEW, MANY, PHOTOS, PHOTO_SIZE = 6, 100, 150, 1500, 50, (6000, 4000)


def run(*arguments):
    """The seconds and the peak megabytes of one command."""
    start, peak = time.perf_counter(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "napari_aam.cli", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while True:
        with suppress(psutil.Error):
            family = [command, *command.children()]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if status := command.wait(0.1):
                raise SystemExit(f"{arguments[0]} failed with status {status}")
            return time.perf_counter() - start, peak / 1e6


def write_scans(folder, examples, count):
    """No two files are the same, since a batch takes up earlier results by content."""
    folder.mkdir()
    for number in range(count):
        pixels = examples[number % len(examples)].image.copy()
        pixels[0, :2] = divmod(number, 256)
        Image.fromarray(pixels).save(folder / f"scan{number}.png", compress_level=1)
    return folder


def write_photos(folder):
    """Ten different photos, each under five names, in which the object fills most of the height."""
    folder.mkdir()
    width, height = PHOTO_SIZE
    zoom = np.array([height, width]) / 256
    for number, example in enumerate(aam.sample("chop", 10)):
        first = folder / f"photo{number}.jpg"
        Image.fromarray(example.image).resize(PHOTO_SIZE, Image.Resampling.BILINEAR).save(first)
        shape = example.shape.with_points((example.shape.points + 0.5) * zoom - 0.5)
        for copy in range(number, PHOTOS, 10):
            file = folder / f"photo{copy}.jpg"
            if file != first:
                shutil.copy(first, file)
            aam.write_shapes(file.with_suffix(".asf"), shape, file)
    return folder


def processor_seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def overhead(model, folder, out):
    """The processor seconds of a batch with its files, and of the bare searches in it."""
    images = [aam.read_image(file) for file in folder.iterdir()]
    aam.segment(model, images[:2], out / "warm-up")
    bare = processor_seconds(lambda: [model.search(image) for image in images])
    return processor_seconds(lambda: aam.segment(model, folder, out / "results", workers=1)), bare


def main(root):
    warm_up()
    examples = aam.sample("bone", 32)
    models = {features: aam.train(examples[:12], features=features) for features in ("edges", "deep")}
    for features, model in models.items():
        model.save(root / f"{features}.aam")
    scans = {
        count: write_scans(root / f"scans{count}", examples[12:], count) for count in (TINY, DEEP, FEW, MANY)
    }

    def segment(count, workers, features="edges"):
        out = root / f"{features}-{count}-{workers}"
        return run("segment", root / f"{features}.aam", scans[count], "-o", out, "--workers", workers)

    whole, bare = overhead(models["edges"], scans[FEW], root / "overhead")
    small, large, two = segment(FEW, 1), segment(MANY, 1), segment(MANY, 2)
    resumed = segment(MANY, 2)
    tiny, deep = ([segment(count, workers, "deep") for workers in (1, 2)] for count in (TINY, DEEP))
    photos = run("train", write_photos(root / "photos"), "-o", root / "photos.aam")
    rows = [
        (f"Time of {MANY} images against {FEW}", large[0], small[0], "s", "at most 10"),
        (f"Memory of {MANY} images against {FEW}", large[1], small[1], "MB", "about 1"),
        (f"One core against two, {MANY} images", large[0], two[0], "s", "at least 1.7"),
        (f"One core against two, {DEEP} images, with the network", deep[0][0], deep[1][0], "s", ""),
        (
            f"Memory of two cores against one, {DEEP} images, with the network",
            deep[1][1],
            deep[0][1],
            "MB",
            "",
        ),
        (f"Two cores against one, {TINY} images, with the network", tiny[1][0], tiny[0][0], "s", "at most 1"),
        ("A batch that reads, measures and writes, against its bare searches", whole, bare, "s", ""),
        ("A finished job run again, against its first run", resumed[0], two[0], "s", ""),
        (f"Memory of training on {PHOTOS} photos of 24 megapixels", photos[1], 2000, "MB", "under 1"),
    ]
    print(f"{os.cpu_count()} cores. Training on the photos took {photos[0]:.0f} s.\n")
    print("| Measure | This | Against | Ratio | Target |\n|---|---|---|---|---|")
    for title, this, against, unit, target in rows:
        print(f"| {title} | {this:.1f} {unit} | {against:.1f} {unit} | {this / against:.2f} | {target} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
