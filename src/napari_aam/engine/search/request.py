"""One search: the image, the model's shared parts, and what the user knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.geometry.distances import extent
from napari_aam.engine.geometry.pose import as_complex, as_points
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.ranges import PoseRanges, Turns
from napari_aam.engine.search.watcher import Watcher
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.statistics.elastic import ElasticPrior

Pins = Mapping[int, Sequence[float] | np.ndarray]


@dataclass(frozen=True, eq=False)
class Request:
    """`box` (2, 2) bounds the object's centre, and `click` is a point on the object.

    `use_position_prior` lets the examples' places in their images break ties.
    """

    pyramid: Pyramid
    mean_shape: Shape
    ranges: PoseRanges
    appearance: CombinedModel
    prior: ElasticPrior
    settings: SearchSettings
    box: np.ndarray
    watcher: Watcher
    click: np.ndarray | None = None
    pins: Pins = field(default_factory=dict)
    use_position_prior: bool = True

    @cached_property
    def extent(self) -> float:
        """Of the mean shape."""
        return extent(self.prior.mean)

    def around(self, places: ArrayLike, reach: float) -> "Request":
        """The same search, for centres within `reach` of a (row, column), or of the box around several."""
        places = np.reshape(places, (-1, 2))
        return replace(self, box=np.clip([places.min(axis=0) - reach, places.max(axis=0) + reach], *self.box))

    def poses(self, angles: int, ratio: float, wide: bool = False) -> tuple[Turns, np.ndarray]:
        """The turns to try, out of so many `angles` round the circle, and scales this `ratio` apart."""
        return self.ranges.turns(self.settings, angles, wide), self.ranges.sizes(self.settings, ratio, wide)

    def position_penalty(self, centres: np.ndarray) -> np.ndarray:
        """From 0, where the examples sat in their images, to 1 far from there."""
        if not self.use_position_prior:
            return np.zeros(centres.shape[:-1])
        return self.ranges.position_penalty(centres, self.pyramid.size)

    def constraint_penalty(self, points: np.ndarray) -> np.ndarray:
        """(k,): how far each of (k, n, 2) is from the user's box, click and pins, in tenths of its size."""
        centres = as_points(as_complex(points).sum(axis=1) / points.shape[1])
        distances = np.hypot(*np.maximum(np.maximum(self.box[0] - centres, centres - self.box[1]), 0).T)
        if self.click is not None:
            hulls = shapely.convex_hull(shapely.multipoints(points))
            distances += shapely.distance(hulls, shapely.Point(self.click))
        if self.pins:
            misses = points[:, list(self.pins)] - list(self.pins.values())
            distances += np.linalg.norm(misses, axis=2).mean(axis=1)
        if not distances.any():
            return distances
        return 10 * distances / np.linalg.norm(np.ptp(points, axis=1), axis=1)
