"""The paper's Table 1 with the classic method, and a border AAM on the paper's pork chops.

python benchmarks/paper.py [PICTURE]     also draws the pork fits into PICTURE
"""

import sys

import numpy as np
import shapely
from common import DATA, folds, head, row, score, searched, trained
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import filters, measure, morphology

import napari_aam as aam
from napari_aam.engine.correspondence.outlines import put_in_correspondence
from napari_aam.engine.geometry.distances import dice

ANNEALING = {"fine_tune": "annealing"}
LORENTZIAN = ANNEALING | {"norm": "lorentzian"}
# The region, the search settings, and the paper's point-to-curve error and intensity deviation.
ROWS = {
    "A": [
        ("1. Basic", "object", {}, 0.88, 4.9),
        ("2. 1 + neighborhood", "neighborhood", {}, 0.84, 5.2),
        ("3. 2 + annealing", "neighborhood", ANNEALING, 0.82, 5.0),
        ("4. 3 + Lorentzian", "neighborhood", LORENTZIAN, 0.83, 5.0),
    ],
    "B": [
        ("1. Basic", "object", {}, 1.12, 13.2),
        ("2. 1 + neighborhood", "neighborhood", {}, 0.91, 13.9),
        ("3. 2 + annealing", "neighborhood", ANNEALING, 0.89, 13.6),
        ("4. 3 + Lorentzian", "neighborhood", LORENTZIAN, 0.91, 13.6),
        ("5. Border", "border", {}, 0.86, 23.5),
    ],
    "C": [
        ("1. Basic", "object", {}, 1.18, 7.1),
        ("2. 1 + neighborhood", "neighborhood", {}, 1.73, 7.5),
        ("3. 1 + annealing", "object", ANNEALING, 1.06, 5.9),
        ("4. 3 + Lorentzian", "object", LORENTZIAN, 1.13, 6.0),
    ],
}


def table_one():
    chops = aam.sample("chop", 33)
    cases = {"A": folds("metacarpals"), "B": [(chops[:13], chops[13:])], "C": folds("cardiac")}
    head("Case", "Row", "Error", "Median", "Failures", "Intensity", "Paper's error", "Paper's intensity")
    for case, splits in cases.items():
        for name, region, search, *paper in ROWS[case]:
            pairs = searched(trained(splits, method="classic", region=region), **search)
            figures, deviation = score(pairs), np.mean([fit.intensity_deviation for fit, _ in pairs])
            errors = (f"{figures[key]:.2f}" for key in ("curve", "median"))
            row(case, name, *errors, figures["failures"], f"{deviation:.1f}", *paper)


def thresholded_outline(image):
    """The chop, as the bright patch in the middle. The paper's own landmarks are not to be had."""
    grey = ndimage.gaussian_filter(np.atleast_3d(image).max(axis=2).astype(float), 2)
    bright = ndimage.binary_fill_holes(grey > filters.threshold_otsu(grey))
    patches = measure.label(morphology.isotropic_opening(bright, 12))
    largest = patches == np.bincount(patches.ravel())[1:].argmax() + 1
    outline = shapely.LinearRing(max(measure.find_contours(np.pad(largest, 1), 0.5), key=len) - 1)
    points = shapely.get_coordinates(outline.interpolate(np.arange(83) / 83, normalized=True))
    return aam.Shape(points, (aam.Path(range(83)),))


def pork(picture):
    files = sorted(file for file in (DATA / "pork").iterdir() if file.suffix != ".md")
    images = [aam.read_image(file) for file in files]
    shapes = put_in_correspondence([thresholded_outline(image) for image in images])
    examples = [aam.Example(*each) for each in zip(map(str, files), images, shapes, strict=True)]
    splits = [(examples[:i] + examples[i + 1 :], [example]) for i, example in enumerate(examples)]
    head("Pork, against thresholded outlines", "Error", "Failures", "Dice")
    for region in ("object", "border"):
        pairs = searched(trained(splits, method="classic", region=region))
        figures, overlap = score(pairs), np.mean([dice(fit.shape, each.shape) for fit, each in pairs])
        row(region, f"{figures['curve']:.2f}", figures["failures"], f"{overlap:.3f}")
    if picture:
        figure = Figure((18, 9), layout="constrained")
        for axes, (fit, example) in zip(figure.subplots(3, 5).flat, pairs, strict=False):
            axes.imshow(example.image, cmap="gray")
            for shape, colour in ((example.shape, "lime"), (fit.shape, "red")):
                axes.plot(*shape.points.T[::-1], color=colour, linewidth=1)
        figure.savefig(picture)


if __name__ == "__main__":
    table_one()
    pork(sys.argv[1] if sys.argv[1:] else None)
