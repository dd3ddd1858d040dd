"""Spaces the points along smooth stretches of a fitted outline as the examples space them.

Detectors follow any feature beside the outline, and so drag points along it. People place such
points evenly instead, which the prior knows.
"""

import numpy as np

from napari_aam.engine.geometry.pose import as_complex, as_points
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.request import Request
from napari_aam.engine.statistics.elastic import Evidence

CORNER = 0.9  # radians of turn in the mean shape, from which a point is a landmark and stays
KEPT = 0.002  # of the image's evidence along the outline


def respaced(placement: Placement, request: Request, pixel: float) -> np.ndarray:
    """The placement's aligned points, slid along their own outline. `pixel` is the finest level's step."""
    points, mean = as_complex(placement.aligned), as_complex(request.prior.mean)
    paths = [(np.array(path.indices), path.closed) for path in request.mean_shape.paths if len(path) > 2]
    tangents = np.zeros(len(points), complex)  # zero for the points that stay
    for members, closed in paths:
        before, after = np.roll(members, 1), np.roll(members, -1)
        turns = np.angle((mean[after] - mean[members]) * (mean[members] - mean[before]).conj())
        smooth = np.abs(turns) < CORNER
        smooth[[0, -1]] &= closed
        tangents[members] = np.exp(1j * np.angle(points[after] - points[before])) * smooth
    tangents[list(request.pins)] = 0
    if not tangents.any():
        return placement.aligned

    assert placement.evidence is not None
    along = as_points(tangents)
    lengthwise = along[:, :, None] * along[:, None]
    held = KEPT * (lengthwise * placement.evidence.precision).sum(axis=(1, 2), keepdims=True)
    precision = (np.eye(2) - lengthwise) / pixel**2 + held * lengthwise
    likeliest = request.prior.posterior(
        Evidence(precision, np.einsum("nij,nj->ni", precision, placement.aligned))
    )
    moves, slid = ((likeliest - placement.aligned) * along).sum(axis=1), points.copy()
    for members, closed in paths:
        line = points[np.append(members, members[0]) if closed else members]
        arc = np.append(0, np.cumsum(np.abs(np.diff(line))))
        places = arc[: len(members)] + moves[members]
        slid[members] = np.interp(places % (arc[-1] + 1e-9) if closed else places, arc, line)
    return as_points(slid)
