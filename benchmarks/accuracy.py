"""The default method: its error, its robustness, its flags, and what each stage contributes."""

from unittest.mock import patch

import alterations
import numpy as np
from common import DATA, SETS, error, folds, head, read, row, score, searched, trained

import napari_aam as aam
from napari_aam.engine.geometry.distances import dice
from napari_aam.engine.search.refined import contest, landscape, sliding_points, surroundings, validation
from napari_aam.engine.statistics import elastic

ALTERATIONS = {
    "Turned 90°": alterations.turned,
    "Turned 180°": alterations.upside_down,
    "Mirrored": alterations.mirrored,
    "Moved in a canvas twice the size": alterations.moved,
    "A bright band over a tenth": alterations.banded,
}
WITHOUT = {
    "Without the feature AAM's steps": patch.object(contest, "AAM_ITERATIONS", 0),
    "Without the elastic prior (PCA alone)": patch.multiple(elastic, KERNELS=((1, 0),), TAPERED=0, JITTER=0),
    "Without respacing": patch.object(sliding_points, "CORNER", 0),
    "Without retrying lost parts": patch.object(contest, "LOST", -np.inf),
    "Without the surroundings": patch.object(surroundings.Surroundings, "likeness", lambda *_: 0.0),
    "Without the landscape": patch.object(landscape, "SMALL", 0),
    "Without the validated image weight": patch.object(validation, "SHARPNESS", validation.SHARPNESS[:1]),
}


def parts(name, indices, closed):
    ((training, test),) = folds(name)
    return [[[alterations.part(each, indices, closed) for each in half] for half in (training, test)]]


def errors_and_flags(models):
    plain = {name: searched(models[name]) for name in SETS}
    head("Error in pixels", *SETS)
    row("All training examples", *map(error, plain.values()))
    row("The same, point to point", *(f"{score(pairs)['point']:.2f}" for pairs in plain.values()))
    for count in (5, 2, 1):
        few = ([(training[:count], test) for training, test in folds(name)] for name in SETS)
        row(f"The first {count}", *(error(searched(trained(splits))) for splits in few))

    head("Error over the plain error", *SETS)
    for title, change in ALTERATIONS.items():
        ratios = (
            score(searched(models[name], change))["curve"] / score(plain[name])["curve"] for name in SETS
        )
        row(title, *(f"{ratio:.2f}" for ratio in ratios))

    def flagged(fits):
        return f"{sum(fit.needs_review for fit in fits)} of {len(fits)}"

    def others(name):
        return [each.image for other in SETS if other != name for each in folds(other)[0][0][:10]]

    def in_mosaic(name):
        training, test = (read(name)[6:], read(name)[:6]) if name == "cardiac" else folds(name)[0]
        return len(aam.train(training).search_all(alterations.mosaic(test[:6])[0]))

    head("", *SETS)
    row("Test images flagged", *(flagged([fit for fit, _ in pairs]) for pairs in plain.values()))
    row("Other sets' images flagged", *(flagged([*map(models[n][0][0].search, others(n))]) for n in SETS))
    row("Found in a mosaic of six", *map(in_mosaic, SETS))


def stages(splits):
    def after(stage, model, example):
        steps = []
        model.search(example.image, watch=steps.append)
        return next((step for step in steps if step.stage == stage), steps[0]), example

    head("Error in pixels", *splits)
    models = [trained(each) for each in splits.values()]
    for title, stage in (("The finder alone", "Finder"), ("Up to the feature AAM", "Feature AAM")):
        stopped = ([after(stage, model, e) for model, test in each for e in test] for each in models)
        row(title, *map(error, stopped))
    row("**The whole method**", *(error(searched(each)) for each in models))
    for title, removal in WITHOUT.items():
        with removal:
            row(title, *(error(searched(trained(each))) for each in splits.values()))


def regions():
    head("Error in pixels", *SETS)
    options = [{"region": region} for region in ("object", "neighborhood", "border")] + [
        {"weighting": "variance"}
    ]
    for method in ("refined", "classic"):
        for option in options:
            errors = (error(searched(trained(folds(name), method=method, **option))) for name in SETS)
            row(f"{method}, {', '.join(option.values())}", *errors)


def masks():
    folder = DATA / "ventricle_masks"
    model = aam.train(aam.read_examples(folder / "train" / "images", masks=folder / "train" / "masks"))
    overlaps = []
    for file in sorted((folder / "test" / "images").iterdir()):
        true = aam.read_image(folder / "test" / "masks" / file.name) > 0
        found = model.search(aam.read_image(file)).shape.mask(true.shape)
        overlaps.append(2 * (found & true).sum() / (found.sum() + true.sum()))
    head("Dice", "Mean", "Median", "Lowest")
    row("ventricle_masks", *(f"{pick(overlaps):.3f}" for pick in (np.mean, np.median, np.min)))

    frames = sorted((DATA / "cine").glob("*.dcm"))
    fits = dict(zip(frames, model.track([aam.read_image(file) for file in frames]), strict=True))
    overlaps = []
    for file in (DATA / "cine").glob("*icontour*"):
        outline = np.loadtxt(file)[:, ::-1]
        fit = fits[file.with_name(f"{int(file.name.split('-')[2])}.dcm")]
        overlaps.append(dice(fit.shape, aam.Shape(outline, (aam.Path(range(len(outline))),))))
    row("cine, tracked", *(f"{pick(overlaps):.3f}" for pick in (np.mean, np.median, np.min)))


if __name__ == "__main__":
    errors_and_flags({name: trained(folds(name)) for name in SETS})
    masks()
    small = {
        "one clavicle": parts("chest", range(120, 143), True),
        "its inner end": parts("chest", range(128, 136), False),
        "one finger": parts("hands", range(23, 34), False),
    }
    stages({name: folds(name) for name in SETS} | small)
    regions()
