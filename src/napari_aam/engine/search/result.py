"""From what a method found to the `Fit` that the user gets."""

import numpy as np

from napari_aam.engine.geometry.distances import cut_off
from napari_aam.engine.geometry.pose import fit_pose
from napari_aam.engine.search.fit import Fit
from napari_aam.engine.search.found import REVIEW_BELOW, Found
from napari_aam.engine.search.pins import bent_to_pins
from napari_aam.engine.search.request import Request

CUT = "The object is cut by the image's border, so its size is a guess."
CUT_CONFIDENCE = 0.4  # flagged, but ranked above results that are likely to be wrong


def fit_of(request: Request, found: Found) -> Fit:
    points, pyramid = bent_to_pins(request.prior, found.pose, found.aligned, request.pins), request.pyramid
    pose = fit_pose(request.mean_shape.points, points, found.pose.mirrored)
    aligned, level = pose.undo(points), request.appearance.levels[0]
    seen, _, deviation = request.appearance.observe(pyramid, pose, aligned)
    parameters = request.appearance.project(aligned, seen) if found.parameters is None else found.parameters
    difference = level.weights @ np.abs(seen - level.synthesize(parameters))
    free = ~np.isin(np.arange(len(points)), list(request.pins))
    cut = bool(cut_off(points, pyramid.size).any())
    checks = found.checks | ({CUT: CUT_CONFIDENCE} if cut else {})
    reasons = tuple(sorted((each for each in checks if checks[each] < REVIEW_BELOW), key=checks.__getitem__))
    request.watcher.show("Result", points, parameters)
    return Fit(
        shape=request.mean_shape.with_points(points),
        confidence=min(checks.values()),
        needs_review=bool(reasons),
        uncertainty=found.uncertainty * free,
        pose=pose,
        parameters=parameters,
        shape_scores=request.appearance.shape_scores(aligned),
        intensity_deviation=float(difference * deviation) * pyramid.span,
        radius90=found.radius90 * free,
        reasons=reasons,
        doubtful=tuple(index for index in found.doubtful if free[index]),
        cut_by_border=cut,
        alternative=None if found.alternative is None else request.mean_shape.with_points(found.alternative),
        candidates=request.watcher.candidates,
    )
