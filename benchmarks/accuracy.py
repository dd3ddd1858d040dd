"""The default method: its error and its flags, on plain and on altered images.

python benchmarks/accuracy.py [deep] [edges] [altered] [others] [regions]     by default, all of these
"""

import sys
import warnings
from collections import defaultdict
from functools import cache, partial

import alterations
import numpy as np
from common import (
    DATA,
    LANDMARKED,
    MASKED,
    SETS,
    error,
    folds,
    head,
    mask_examples,
    overlaps,
    read,
    row,
    score,
    searched,
    trained,
)

import napari_aam as aam
from napari_aam.engine.geometry.distances import dice

ALTERATIONS = {
    "Turned 90°": alterations.turned,
    "Turned 180°": alterations.upside_down,
    "Mirrored": alterations.mirrored,
    "Moved in a canvas twice the size": alterations.moved,
    "Unevenly lit": alterations.unevenly_lit,
    "A bright band": alterations.banded,
    "A grey band": partial(alterations.banded, level=0.5),
    "A dark band": partial(alterations.banded, level=0),
}
ALTERED_IMAGES = 12  # the first test images of each set


@cache
def models(name, count, features):
    """Trained on the first `count` examples. Leaving one out, these are the same two for most folds."""
    if name in MASKED:
        return [(aam.train(mask_examples(name)[:count], features=features), [])]
    splits = folds(name) if count > 2 or len(folds(name)) == 1 else [(read(name), read(name)[count:])]
    return trained([(training[:count], test) for training, test in splits], features=features)


def results(name, count, features):
    """A table cell, and for each test image whether it failed, its fit and its example."""
    if name not in MASKED:
        pairs = searched(models(name, count, features))
        return error(pairs), [(bool(score([pair])["failures"]), *pair) for pair in pairs]
    [(model, _)] = models(name, count, features)
    cases = overlaps(name, model.search)
    failures = sum(overlap < 0.7 for overlap, _ in cases)
    cell = f"Dice {np.mean([overlap for overlap, _ in cases]):.3f}" + f" ({failures} failed)" * bool(failures)
    return cell, [(overlap < 0.7, fit, None) for overlap, fit in cases]


def errors_and_flags(features):
    head(f"Error in pixels, {features}", "From 2", "From 20")
    cases = defaultdict(list)
    for name in LANDMARKED + MASKED:
        cells = {count: results(name, count, features) for count in (2, 20)}
        row(name, *(cell for cell, _ in cells.values()))
        for count, (_, found) in cells.items():
            cases[f"From {count}"] += found
    row("cephalograms, from 150", "", results("cephalograms", 150, features)[0])

    head(f"Flags, {features}", "Failures flagged", "Good fits flagged", "Landmarks within radius90")
    for title, found in (cases | {"Together": cases["From 2"] + cases["From 20"]}).items():
        flags = [[fit.needs_review for failed, fit, _ in found if failed == kind] for kind in (True, False)]
        within = [
            np.linalg.norm(f.shape.points - e.shape.points, axis=1) <= f.radius90 for _, f, e in found if e
        ]
        shares = (f"{sum(each)} of {len(each)} ({np.mean(each):.0%})" for each in flags)
        row(title, *shares, f"{np.concatenate(within).mean():.0%}")


def altered(features):
    names = ("metacarpals", "wings", "hands")
    head(f"Error over the plain error, {features}", *names)
    chosen = [
        [(model, test[:ALTERED_IMAGES]) for model, test in models(name, 20, features)] for name in names
    ]
    plain = [searched(each) for each in chosen]
    for title, change in ALTERATIONS.items():
        row(
            title, *(_ratio(searched(each, change), pairs) for each, pairs in zip(chosen, plain, strict=True))
        )
    for title, change in (("Cut in half", alterations.halved), ("Painted out", alterations.painted_out)):
        row(title, *(_flagged([fit for fit, _ in searched(each, change)]) for each in chosen))


def _ratio(pairs, plain):
    """Over the images that were not flagged, and how many were."""
    passed = [index for index, (fit, _) in enumerate(pairs) if not fit.needs_review]
    flags = _flagged([fit for fit, _ in pairs])
    if not passed:
        return flags
    ratio = score([pairs[i] for i in passed])["curve"] / score([plain[i] for i in passed])["curve"]
    return f"{ratio:.2f}" + f"; {flags}" * (len(passed) < len(pairs))


def _flagged(fits):
    return f"{sum(fit.needs_review for fit in fits)} of {len(fits)} flagged"


def others():
    """Absent objects, several objects, and tracking."""
    folder, frames = DATA / "ventricle_masks" / "test", sorted((DATA / "cine").glob("*.dcm"))
    empty = [
        alterations.painted_out(each).image for each in aam.read_examples(folder / "images", folder / "masks")
    ]
    head(
        "",
        "Painted-out ventricles",
        "Objects that search_all finds in them",
        "Found in mosaics of six",
        "Dice on cine",
    )
    for features in ("deep", "edges"):
        [(ventricle, _)] = models("ventricle_masks", 20, features)
        mosaics = [
            len(model.search_all(alterations.mosaic(test[:6])[0]))
            for name in SETS[1:]
            for model, test in models(name, 20, features)
        ]
        fits, tracked = dict(zip(frames, ventricle.track(map(aam.read_image, frames)), strict=True)), []
        for file in (DATA / "cine").glob("*icontour*"):
            outline = np.loadtxt(file)[:, ::-1]
            fit = fits[file.with_name(f"{int(file.name.split('-')[2])}.dcm")]
            tracked.append(dice(fit.shape, aam.Shape(outline, (aam.Path(range(len(outline))),))))
        row(
            features,
            _flagged(list(map(ventricle.search, empty))),
            sum(len(ventricle.search_all(image)) for image in empty),
            ", ".join(map(str, mosaics)),
            f"{np.mean(tracked):.3f}",
        )


def regions():
    head("Error in pixels, classic", *SETS)
    for option in [{"region": each} for each in ("object", "neighborhood", "border")] + [
        {"weighting": "variance"}
    ]:
        row(
            *option.values(),
            *(error(searched(trained(folds(name), method="classic", **option))) for name in SETS),
        )


SECTIONS = {
    "deep": partial(errors_and_flags, "deep"),
    "edges": partial(errors_and_flags, "edges"),
    "altered": lambda: [altered(features) for features in ("deep", "edges")],
    "others": others,
    "regions": regions,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The points of")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
