"""A fit's confidence, and the reasons why a person should look at it."""

import numpy as np

from napari_aam.engine.search.found import REVIEW_BELOW
from napari_aam.engine.volume.volume_confidence import against
from napari_aam.engine.volume.volume_refinement import PosedShape
from napari_aam.engine.volume.volume_request import VolumeRequest
from napari_aam.engine.volume.volume_search import VolumeSearcher
from napari_aam.engine.volume.voxels import Volume

# Each limit is where its own check gives a confidence of a half.
WEAK_REGION = 0.15  # a region's response over what is usual for it
CLEAR_LEAD = 1.08  # the best placement's rank over its rival's
MORE_OUTSIDE = 0.1  # share of the points outside the volume, beyond the most that an example had
UNUSUAL_SIZE = 1.5  # times the largest example's scale, or the smallest's over this
MOST_FAILED = 0.55  # share of the left-out examples


def review(
    searcher: VolumeSearcher, request: VolumeRequest, placements: list[PosedShape]
) -> tuple[float, tuple[str, ...]]:
    """The lowest confidence of all checks on the first placement, and a reason for each that fails."""
    best, calibration, finder = placements[0], searcher.calibration, searcher.finder
    checks = {"It matches the examples poorly; the object may be absent.": calibration.confidence(best)}
    if calibration.convinces(best):
        ratio, members = calibration.weakest_region(best)
        place = ", ".join(f"{value:.0f}" for value in best.points[members].mean(axis=0))
        pinned = not request.pins.keys().isdisjoint(members.tolist())
        checks[f"The part near ({place}) matches poorly."] = (
            1 if pinned else against(ratio, WEAK_REGION, 0.25)
        )
        if rival := searcher.rival(placements):
            lead = searcher.rank(request, best) / max(searcher.rank(request, rival), 1e-3)
            checks["Another placement fits about as well."] = against(lead, CLEAR_LEAD, 0.04)
    allowed = calibration.outside + MORE_OUTSIDE
    checks["The end of the volume cuts the object."] = against(
        allowed, max(share_outside(request.volume, best.points), 1e-6)
    )
    low, high = request.settings.scales or (finder.scales.min(), finder.scales.max())
    beyond = max(best.pose.scale / high, low / best.pose.scale)
    checks[f"It is {best.pose.scale:.2g} times the examples' size."] = against(UNUSUAL_SIZE, beyond, 0.05)
    if best.pose.mirrored and True not in request.sides(finder):
        checks["It fits only as a mirror image. Check the side, and the volume's orientation."] = 0.3
    if calibration.failed > MOST_FAILED:
        checks["The model fails on its own examples. Check that their annotations agree."] = 0.3
    return min(checks.values()), tuple(reason for reason, value in checks.items() if value < REVIEW_BELOW)


def share_outside(volume: Volume, points: np.ndarray) -> float:
    """Of the points, those beyond the centres of the outermost voxels."""
    return float(np.mean(~volume.holds(points, -volume.spacing / 2)))
