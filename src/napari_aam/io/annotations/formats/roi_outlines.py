"""The curves that ImageJ draws for a ROI, where its file holds only control points. All are (x, y)."""

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.annotations.formats.rings import ellipse, rectangle, without_repeat

LINE_TYPES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
_MOVE, _CLOSE = 0, 4  # Java's PathIterator; 1, 2 and 3 are Bézier segments of that degree
_CURVE_STEPS = 16  # for a Bézier segment or a rounded corner, which turn by a quarter at most
_SPLINE_STEP = 2  # pixels between a spline's points, as in ImageJ
_SPLINE_POINTS = (100, 5000)  # the fewest is ImageJ's; the most bounds memory


def outlines_of(roi: ImagejRoi) -> list[np.ndarray]:
    """One (n, 2) array for a line, a set of points or a plain area, and one for each ring of a composite."""
    if roi.multi_coordinates is not None:
        return _composite(roi.multi_coordinates.tolist())
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        corner, far = np.array([[roi.left, roi.top], [roi.right, roi.bottom]], float)
        if roi.subpixelrect:
            corner, far = np.cumsum([[roi.xd, roi.yd], [roi.widthd, roi.heightd]], axis=0)
        if roi.roitype == ROI_TYPE.RECT and roi.rounded_rect_arc_size > 0:
            return [_rounded(corner, far, roi.rounded_rect_arc_size)]
        box = rectangle(corner[::-1], far[::-1])[:, ::-1]
        return [box if roi.roitype == ROI_TYPE.RECT else ellipse(box)]
    points = np.asarray(roi.coordinates(), float)
    if roi.options & ROI_OPTIONS.SPLINE_FIT and roi.roitype != ROI_TYPE.POINT and len(points) > 2:
        limits.check_coordinates(points, complete=True)
        return [_spline(points, closed=roi.roitype not in LINE_TYPES)]
    return [points]


def _spline(controls: np.ndarray, closed: bool) -> np.ndarray:
    """Fit Spline: a cubic whose parameter grows by the square root of each chord's length."""
    from scipy.interpolate import CubicSpline

    knots = np.vstack([controls, controls[:1]]) if closed else controls
    chords = np.linalg.norm(np.diff(knots, axis=0), axis=1)
    along = np.cumsum([0, *np.maximum(np.sqrt(chords), 0.001)])
    count = int(np.clip(chords.sum() / _SPLINE_STEP, *_SPLINE_POINTS))
    spline = CubicSpline(along, knots, bc_type="periodic" if closed else "natural")
    return spline(np.linspace(0, along[-1], count, endpoint=not closed))


def _rounded(corner: np.ndarray, far: np.ndarray, diameter: float) -> np.ndarray:
    radii = np.minimum(diameter, far - corner) / 2
    arcs = []
    for quarter, side in enumerate([(-1, -1), (1, -1), (1, 1), (-1, 1)]):
        turn = np.pi * (1 + (quarter + np.linspace(0, 1, _CURVE_STEPS)) / 2)
        centre = np.where(np.less(side, 0), corner + radii, far - radii)
        arcs.append(centre + radii * np.column_stack([np.cos(turn), np.sin(turn)]))
    return np.concatenate(arcs)


def _composite(path: list[float]) -> list[np.ndarray]:
    """A Java shape is a list of segments, each a code followed by its control points."""
    rings: list[list[list[float]]] = []
    at = 0
    while at < len(path):
        code = int(path[at])
        if not (_MOVE <= code <= _CLOSE and (rings or code == _MOVE)):
            raise AamError("one of its composite ROIs is damaged. Save it again from the ROI Manager.")
        end = at + 1 + (0 if code == _CLOSE else 2 * max(code, 1))
        controls = [path[start : start + 2] for start in range(at + 1, end, 2)]
        if code == _MOVE:
            rings.append([])
        rings[-1] += _bezier(np.array([rings[-1][-1], *controls])) if len(controls) > 1 else controls
        limits.check_points(len(rings[-1]))
        at = end
    return [without_repeat(np.array(ring)) for ring in rings if len(ring) > 2]


def _bezier(controls: np.ndarray) -> list[list[float]]:
    """Points after the first control point, by de Casteljau's algorithm."""
    share = np.linspace(0, 1, _CURVE_STEPS + 1)[1:, None]
    points = controls[:, None]
    while len(points) > 1:
        points = (1 - share) * points[:-1] + share * points[1:]
    return points[0].tolist()
