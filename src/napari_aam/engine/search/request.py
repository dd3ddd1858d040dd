"""One search: the image, the model's shared parts, what the user knows, and who is watching."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.image.pyramid import Pyramid
from napari_aam.engine.search.fit import Candidate, Step, Watch
from napari_aam.engine.search.ranges import PoseRanges, Turns
from napari_aam.engine.settings import SearchSettings
from napari_aam.engine.statistics.elastic import ElasticPrior

Pins = Mapping[int, Sequence[float] | np.ndarray]
_LONGEST_SILENCE = 0.2  # seconds
MOST_OVERLAP = 0.3  # of the smaller of two fits, beyond which they are the same object


@dataclass(frozen=True, eq=False)
class Found:
    """What either method makes of one object: `pose.apply(aligned)` are its points."""

    pose: Pose
    aligned: np.ndarray
    confidence: float
    uncertainty: np.ndarray
    parameters: np.ndarray | None = None

    @property
    def points(self) -> np.ndarray:
        return self.pose.apply(self.aligned)


@dataclass(eq=False)
class Request:
    """`box` (2, 2) bounds the object's centre; `click` is a point on the object."""

    pyramid: Pyramid
    mean_shape: Shape
    ranges: PoseRanges
    appearance: CombinedModel
    prior: ElasticPrior
    settings: SearchSettings
    box: np.ndarray
    click: np.ndarray | None = None
    pins: Pins = field(default_factory=dict)
    watch: Watch | None = None
    use_place: bool = True
    familiarity: Callable[[np.ndarray], np.ndarray] = lambda places: np.zeros(len(places))
    candidates: tuple[Candidate, ...] = ()
    _shown: tuple[str, np.ndarray] | None = None
    _shown_at: float = field(default_factory=time.monotonic)

    def show(self, stage: str, points: np.ndarray, parameters: np.ndarray | None = None) -> None:
        if self.watch:
            self._shown, self._shown_at = (stage, points), time.monotonic()
            self.watch(Step(stage, self.mean_shape.with_points(points), self.candidates, parameters))

    def keep_alive(self) -> None:
        """Repeat the last step during a long silence, so that the watcher can cancel."""
        if self.watch and time.monotonic() > self._shown_at + _LONGEST_SILENCE:
            self.show(*self._shown or ("Finder", self.mean_shape.points + self.box.mean(axis=0)))

    def poses(self, angles: int, ratio: float, wide: bool = False) -> tuple[Turns, np.ndarray]:
        """The turns to try, out of so many `angles` round the circle, and scales this `ratio` apart."""
        return self.ranges.turns(self.settings, angles, wide), self.ranges.sizes(self.settings, ratio, wide)

    def show_candidates(self, stage: str, points: np.ndarray, scores: np.ndarray) -> None:
        """Remember the population (k, n, 2), best first, and show it."""
        order = np.argsort(-scores, kind="stable")[: 4 * self.settings.candidates]
        self.candidates = tuple(
            Candidate(self.mean_shape.with_points(points[i]), float(np.clip(scores[i], 0, 1))) for i in order
        )
        if len(order):
            self.show(stage, points[order[0]])

    def position_penalty(self, centres: np.ndarray) -> np.ndarray:
        """0 where the examples sat in their images, and never over 1, so that it only breaks ties."""
        if not self.use_place:
            return np.zeros(centres.shape[:-1])
        places = self.ranges.places
        spread = 4 * places.var(axis=0) + 0.08**2 + 0.15**2 / len(places)
        squared = ((centres / self.pyramid.size - places.mean(axis=0)) ** 2 / spread).sum(axis=-1)
        # An image of another size was framed differently, so places in it say little.
        sizes = self.ranges.image_sizes
        framed_alike = (self.pyramid.size < 1.25 * sizes.max(axis=0)) & (
            self.pyramid.size > sizes.min(axis=0) / 1.25
        )
        return (1 - np.exp(-squared / 2)) * (1 if framed_alike.all() else 0.25)

    def constraint_penalty(self, points: np.ndarray) -> np.ndarray:
        """(k,): how far each of (k, n, 2) is from the user's box, click and pins, in tenths of its size."""
        centres = points.mean(axis=1)
        distances = np.linalg.norm(centres - np.clip(centres, *self.box), axis=1)
        if self.click is not None:
            distances += shapely.distance(
                shapely.convex_hull(shapely.multipoints(points)), shapely.Point(self.click)
            )
        if self.pins:
            distances += np.linalg.norm(points[:, list(self.pins)] - list(self.pins.values()), axis=2).mean(
                axis=1
            )
        return 10 * distances / np.linalg.norm(np.ptp(points, axis=1), axis=1)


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
    """Cluster fits by overlap (paper, 3.6), and keep each cluster's most confident."""
    outline = Shape(mean_shape.points, tuple(path for path in mean_shape.paths if not path.hole))
    areas = np.array([outline.with_points(each.points).surface() for each in found], object)
    areas = shapely.buffer(areas, 0.02 * shapely.length(areas) / 4, quad_segs=1)  # lines have no area

    def overlap(first: int, others: np.ndarray) -> np.ndarray:
        shared = shapely.area(shapely.intersection(areas[first], areas[others]))
        return shared > MOST_OVERLAP * np.minimum(areas[first].area, shapely.area(areas[others]))

    return [found[i] for i in apart(np.argsort([-each.confidence for each in found], kind="stable"), overlap)]
