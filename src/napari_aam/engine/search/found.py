"""What either method makes of one object, and how duplicates are dropped."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Shape

REVIEW_BELOW = 0.5  # confidence
MOST_OVERLAP = 0.3  # of the smaller of two fits, beyond which they are the same object
POOR_MATCH = "The image here looks little like the examples: the object may be absent, or misplaced."


@dataclass(frozen=True, eq=False)
class Found:
    """`pose.apply(aligned)` are its points. The other fields become those of a `Fit`.

    `checks` maps each possible reason for review to the confidence, from 0 to 1, that it does not apply.
    """

    pose: Pose
    aligned: np.ndarray
    checks: dict[str, float]
    uncertainty: np.ndarray
    radius90: np.ndarray
    doubtful: tuple[int, ...] = ()
    alternative: np.ndarray | None = None
    parameters: np.ndarray | None = None

    @property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.aligned)

    @property
    def match(self) -> float:
        """The confidence that there is an object here at all."""
        return self.checks[POOR_MATCH]


def apart(
    order: np.ndarray, same: Callable[[int, np.ndarray], np.ndarray], most: int | None = None
) -> np.ndarray:
    """Go through `order`, dropping whatever is the `same` as an index that was kept before it."""
    kept: list[int] = []
    while len(order) and len(kept) != most:
        kept.append(order[0])
        order = order[1:][~same(order[0], order[1:])]
    return np.array(kept, int)


def one_per_object(mean_shape: Shape, found: list[Found]) -> list[Found]:
    """Cluster fits by overlap (paper, 3.6), and keep each cluster's best match."""
    outline = Shape(mean_shape.points, tuple(path for path in mean_shape.paths if not path.hole))
    areas = np.array([outline.with_points(each.points).surface() for each in found], object)
    areas = shapely.buffer(areas, 0.02 * shapely.length(areas) / 4, quad_segs=1)  # lines have no area
    tree, dropped, kept = shapely.STRtree(areas), np.zeros(len(found), bool), []
    for index in np.argsort([-each.match for each in found], kind="stable"):
        if not dropped[index]:
            kept.append(found[index])
            near = tree.query(areas[index])
            shared = shapely.area(shapely.intersection(areas[index], areas[near]))
            dropped[near] |= shared > MOST_OVERLAP * np.minimum(areas[index].area, shapely.area(areas[near]))
    return kept
