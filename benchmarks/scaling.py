"""Each feature on small and large input, with edge features, and the first run with nothing compiled."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import alterations
import numpy as np
import shapely
from common import head, row, seconds
from PIL import Image
from scipy import ndimage

import napari_aam as aam
from napari_aam.engine.warm_up import warm_up

CHOPS = aam.sample("chop", 24)
train = partial(aam.train, features="edges")
FIRST_RUN = """
import threading, time
import napari_aam.engine.warm_up as kernels
began = last = time.perf_counter()
(loading := threading.Thread(target=kernels.warm_up)).start()
stall = 0
while loading.is_alive():
    time.sleep(0.005)
    stall, last = max(stall, time.perf_counter() - last), time.perf_counter()
print(f"{last - began:.1f} | {1000 * stall:.0f}")
"""


def enlarged(example, side):
    grey, zoom = example.image[..., 0], side / len(example.image)
    image = ndimage.zoom(grey, zoom, order=0, grid_mode=True, mode="nearest")
    return aam.Example(
        example.name, image, example.shape.with_points((example.shape.points + 0.5) * zoom - 0.5)
    )


def resampled(example, count):
    ring = shapely.LinearRing(example.shape.points)
    points = shapely.get_coordinates(ring.interpolate(np.arange(count) / count, normalized=True))
    return example.with_shape(aam.Shape(points, (aam.Path(range(count)),)))


def compare(title, small, large, make, repeats=3):
    times = [1000 * seconds(make(size), repeats) for size in (small, large)]
    row(title, f"{small:,} to {large:,}", *(f"{each:,.0f}" for each in times), f"{times[1] / times[0]:.1f}")


def training(examples, **settings):
    return partial(train, examples, **settings)


def search(examples, **settings):
    return partial(train(examples[1:], **settings).search, examples[0].image)


def sizes():
    model = train(CHOPS[:10])
    by_size = {side: [enlarged(each, side) for each in CHOPS[:5]] for side in (256, 8000)}
    by_points = {count: [resampled(each, count) for each in CHOPS[:11]] for count in (200, 2000)}

    def repeated(count):
        return (CHOPS * 84)[:count]

    def in_field(side):
        image = np.pad(CHOPS[-1].image, [(0, side - 256)] * 2 + [(0, 0)], mode="edge")
        return partial(model.search, image)

    def every(count):
        return partial(model.search_all, alterations.mosaic(repeated(count), int(np.sqrt(count)))[0])

    def load(count):
        train(repeated(count)).save(file := Path(folder) / "model.aam")
        return partial(aam.load_model, file)

    def masks(count):
        for part in ("images", "masks"):
            (Path(folder) / part).mkdir(exist_ok=True)
        for index, each in enumerate(repeated(count)):
            Image.fromarray(each.image).save(Path(folder) / "images" / f"{index}.png")
            Image.fromarray(each.shape.mask(each.image.shape)).save(Path(folder) / "masks" / f"{index}.png")
        return partial(aam.read_examples, Path(folder) / "images", masks=Path(folder) / "masks")

    head("Feature, and what grows", "Size", "Small (ms)", "Large (ms)", "Growth")
    for method in ("refined", "classic"):
        for name, job in (("train", training), ("search", search)):
            make = partial(job, method=method)
            compare(f"{method} {name}, image side", 256, 8000, lambda n, make=make: make(by_size[n]))
            compare(f"{method} {name}, landmarks", 200, 2000, lambda n, make=make: make(by_points[n]))
            compare(f"{method} {name}, examples", 2, 500, lambda n, make=make: make(repeated(n)), 1)
    compare("A 150 px object, image side", 256, 8000, in_field, 1)
    compare("search_all, objects", 200, 2000, every, 1)
    compare("track, frames", 10, 100, lambda count: partial(model.track, [CHOPS[-1].image] * count))
    compare(
        "cross_validate, examples",
        3,
        100,
        lambda count: partial(aam.cross_validate, repeated(count), features="edges"),
        1,
    )
    with tempfile.TemporaryDirectory() as folder:
        compare("load_model, examples", 2, 500, load)
        compare("Landmarks from masks, masks", 10, 100, masks, 1)


def options():
    example = CHOPS[-1]
    head("Search option", "refined (ms)", "classic (ms)")

    def timed(title, image=example.image, region="object", **settings):
        models = (train(CHOPS[:10], method=method, region=region) for method in ("refined", "classic"))
        row(title, *(f"{1000 * seconds(partial(each.search, image, **settings), 3):.0f}" for each in models))

    for region in ("object", "neighborhood", "border"):
        timed(f"Region {region}", region=region)
    timed("Any rotation", alterations.turned(example).image, angles=(-180, 180))
    timed("From a start", start=example.shape)
    timed("From a start, Lorentzian", start=example.shape, norm="lorentzian")
    for method in ("annealing", "pattern", "steepest", "cg", "bfgs"):
        timed(f"From a start, {method}", start=example.shape, fine_tune=method)


def commands():
    head("Command, start to end", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for each in CHOPS[:10]:
            Image.fromarray(each.image).save(file := Path(folder) / f"{each.name}.png")
            aam.write_shapes(file.with_suffix(".asf"), each.shape, file)
        for command in (
            "--help",
            "train . --features edges -o m.aam",
            "segment m.aam . -o out",
            "evaluate . --features edges",
        ):
            whole = [sys.executable, "-m", "napari_aam.cli", *command.split()]
            took = seconds(partial(subprocess.run, whole, cwd=folder, check=True, capture_output=True))
            row(f"`{command}`", f"{took:.1f}")


def first_run():
    head("Loading the kernels", "Seconds", "Longest stall of another thread (ms)")
    with tempfile.TemporaryDirectory() as cache:
        for title in ("First run", "Later runs"):
            command = [sys.executable, "-c", FIRST_RUN]
            row(
                title,
                subprocess.check_output(
                    command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, text=True
                ).strip(),
            )


if __name__ == "__main__":
    warm_up()
    sizes()
    options()
    commands()
    first_run()
