"""The clicks and drags that bring 20 images within 2 px, against placing every point.

A simulated user starts from images alone and works as in the dock, aiming at the published annotation.
The first outline is clicked to within 1 px. On each proposal they drag the worst point into place until
the image is good, and accept. Far-off proposals cost a search from a click; hopeless ones are drawn afresh.
As in the dock, a proposal does not wait for the model's validation.

    python benchmarks/effort.py [DATA_FOLDER]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import shapely

import napari_aam as aam
from napari_aam.engine.geometry.distances import failure_limit
from napari_aam.engine.training import build_model
from napari_aam.io.images.arrays import from_array
from napari_aam.project import drawing
from napari_aam.project.document import Project
from napari_aam.project.entry import Specimen
from napari_aam.project.images import ArrayImages
from napari_aam.project.learning import examples as accepted_examples

SETS = {
    "metacarpals/train": "TU Wien",
    "wings/train": "Houle; Porto and Voje, 2020",
    "cardiac": "Nilsson, Grønning and Stegmann, 2002",
}
IMAGES, WITHIN, CLICKED_WITHIN = 20, 2.0, 1.0
GOALS = {"mean": np.mean, "every point": np.max}


def line_of(shape, path):
    return (shapely.LinearRing if path.closed else shapely.LineString)(shape.along(path))


def clicked(truth):
    specimen = drawing.BLANK
    for path in truth.paths:
        corners = shapely.get_coordinates(line_of(truth, path).simplify(CLICKED_WITHIN))
        specimen = drawing.with_stroke(
            specimen, corners[: -1 if path.closed else None], path.closed, path.hole
        )
    for place, point in enumerate(truth.points[truth.lone]):
        specimen = drawing.with_landmark(specimen, place, point)
    return specimen


def targets(shape, truth):
    """Where each point belongs: on the true line of its path, or at the true landmark."""
    places = shape.points.copy()
    places[shape.lone] = truth.points[truth.lone]
    for ours, theirs in zip(shape.paths, truth.paths, strict=True):
        ways = shapely.shortest_line(line_of(truth, theirs), shapely.points(shape.along(ours)))
        places[list(ours.indices)] = shapely.get_coordinates(ways)[::2]
    return places


def errors(shape, truth):
    return np.linalg.norm(targets(shape, truth) - shape.points, axis=1)


def corrected(model, example, goal):
    """The specimen to accept, and the clicks and the drags that it took."""
    image, truth, afresh = example.image, example.shape, clicked(example.shape)
    shape, clicks = model.search(image).shape, 0
    if errors(shape, truth).mean() > failure_limit(truth):
        shape, clicks = model.search(image, near=truth.points.mean(axis=0)).shape, 1
    specimen, follow = Specimen(shape), model.follow(image, shape)
    for drags in range(len(afresh.shape.points) + 1):
        off = errors(specimen.shape, truth)
        if goal(off) <= WITHIN:
            return specimen, clicks, drags
        worst = int(off.argmax())
        moved = drawing.with_point(specimen, worst, targets(specimen.shape, truth)[worst])
        specimen = drawing.refitted(moved, follow)
    return afresh, clicks + len(afresh.shape.points), drags


def work_through(examples, goal):
    stacks = {example.name: from_array(example.image, rgb=example.image.ndim == 3) for example in examples}
    project, first = Project(ArrayImages(stacks)), clicked(examples[0].shape)
    project.accept(examples[0].name, [first])
    clicks, drags = len(first.shape.points), 0
    for example in examples[1:]:
        model = build_model(accepted_examples(project), project.train_settings, validate=False)
        specimen, more_clicks, more_drags = corrected(model, example, goal)
        project.accept(example.name, [specimen])
        clicks, drags = clicks + more_clicks, drags + more_drags
    error = np.mean([errors(project[one.name].shapes[0], one.shape).mean() for one in examples])
    return clicks, drags, error


def main(data):
    print("| Set | Images | Within 2 px | Clicks | Drags | Placing every point | Share | Mean error, px |")
    print("|---|---|---|---|---|---|---|---|")
    for name, credit in SETS.items():
        examples = aam.read_examples(data / name)[:IMAGES]
        every = sum(len(example.shape.points) for example in examples)
        for title, goal in GOALS.items():
            with tempfile.TemporaryDirectory() as home:
                os.environ["NAPARI_AAM_HOME"] = home
                clicks, drags, error = work_through(examples, goal)
            cells = [
                len(examples),
                title,
                clicks,
                drags,
                every,
                f"{(clicks + drags) / every:.2f}",
                f"{error:.2f}",
            ]
            print(f"| {name.partition('/')[0]} ({credit}) | {' | '.join(map(str, cells))} |", flush=True)
    print("\nThe target share is 0.10. Each image also takes one key press, to accept it.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared" / "data")
