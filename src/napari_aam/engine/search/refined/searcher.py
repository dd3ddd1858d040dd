"""The default method's searches, from a request to what was found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.image.network.views import close_view, wide_view
from napari_aam.engine.search.fine_tune import fine_tune
from napari_aam.engine.search.found import REVIEW_BELOW, Found
from napari_aam.engine.search.refined.confidence import is_object, judge, usual_first
from napari_aam.engine.search.refined.every_object import find_every
from napari_aam.engine.search.refined.learned import Learned
from napari_aam.engine.search.refined.one_object import SURE, find_from, find_one
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.propose import Proposer
from napari_aam.engine.search.refined.ranking import Ranking
from napari_aam.engine.search.refined.refine import refine_on_level
from napari_aam.engine.search.refined.sliding_points import respaced
from napari_aam.engine.search.request import Pins, Request
from napari_aam.engine.search.validation import Validation

MOST_WIDE_TOKENS = 12_000  # about a dozen passes; in a roomier image only the edge pattern proposes
ABSENT = 0.45  # a match of edges alone, under which the network is not asked
FINE_TUNED_MODES = 12


@dataclass(frozen=True, eq=False)
class RefinedSearcher:
    """`validation` is None until the search has been tried on left-out examples."""

    learned: Learned
    validation: Validation | None = None

    def find(self, request: Request) -> Found:
        ranking, clutter = Ranking(self.learned, request), self.validation.clutter if self.validation else 0
        return self._found(ranking, find_one(ranking, self._proposer(request), clutter))

    def best_match(self, request: Request) -> float:
        ranking = Ranking(self.learned, request)
        return ranking.match(find_one(ranking, self._proposer(request))[0])

    def find_all(self, request: Request) -> list[Found]:
        """A pass of the network for each object is slow, so it is spared where edges do as well."""
        ranking = Ranking(self.learned, request)
        if (alone := self.learned.without_network) is None:
            counts = partial(is_object, ranking, validation=self.validation)
            objects = next(find_every(ranking, self._proposer(request), counts), [])
            return [self._found(ranking, each) for each in objects]
        edges, proposer = Ranking(alone, request), Proposer(alone.pattern, None)
        for objects in find_every(edges, proposer, lambda one: edges.match(one) >= ABSENT):
            if found := list(filter(None, (self._confirmed(edges, ranking, each) for each in objects))):
                return found
        return []

    def fit(self, request: Request, pose: Pose, aligned: np.ndarray) -> Found:
        """Search from a given shape."""
        ranking, proposer = Ranking(self.learned, request), Proposer(self.learned.pattern, None)
        return self._found(ranking, find_from(ranking, proposer, Placement(pose, aligned)))

    def follower(
        self, request: Request, pose: Pose, aligned: np.ndarray
    ) -> Callable[[Pins, np.ndarray], np.ndarray]:
        """From pins and the shape bent to meet them, its points after one look at up to three levels."""
        levels, close = self.learned.levels, self.learned.close
        deep = close.maps(request.pyramid, close_view(request.prior.mean, pose, aligned)) if close else None

        def follow(pins: Pins, bent: np.ndarray) -> np.ndarray:
            pinned, placement, moved = (
                replace(request, pins=pins),
                Placement(pose, bent, deep),
                np.abs(bent - aligned).max(),
            )
            first = min(sum(level.step > moved / 3 for level in levels), len(levels) - 1)
            for index in np.unique(np.linspace(first, len(levels) - 1, 3).round().astype(int)):
                placement = refine_on_level(pinned, placement, levels, index, self.learned.weights, rounds=1)
            return placement.pose.apply(respaced(placement, pinned, levels[-1].step))

        return follow

    def coarsest_step(self, appearance: CombinedModel) -> float:
        return self.learned.levels[0].step

    def first_step(self, request: Request, pose: Pose, aligned: np.ndarray) -> np.ndarray:
        """The points after one solve at the coarsest level of edge detectors."""
        learned = self.learned
        return refine_on_level(
            request, Placement(pose, aligned), learned.levels, 0, learned.weights, rounds=1
        ).points

    def _proposer(self, request: Request) -> Proposer:
        learned, wide = self.learned, None
        if learned.wide is not None and learned.wide_step is not None:
            view = wide_view(learned.wide_step, request.pyramid)
            if view.size[0] * view.size[1] <= MOST_WIDE_TOKENS:
                wide = learned.wide.tiled_maps(request.pyramid, view, request.watcher.keep_alive)
        return Proposer(learned.pattern, wide)

    def _confirmed(self, edges: Ranking, deep: Ranking, finalists: list[Placement]) -> Found | None:
        """What `edges` found if they leave no doubt, or else what the network makes of it, if anything."""
        if edges.match(finalists[0]) >= SURE:
            found = self._found(edges, finalists)
            if min(found.checks.values()) >= REVIEW_BELOW:
                return found
        finalists = deep.finish([Placement(each.pose, each.aligned) for each in finalists])
        return self._found(deep, finalists) if is_object(deep, finalists[0], self.validation) else None

    def _found(self, ranking: Ranking, finalists: list[Placement]) -> Found:
        finalists = usual_first(ranking, finalists, self.validation)
        request, best = ranking.request, finalists[0]
        if request.settings.fine_tune:
            best = self._fine_tuned(request, best, request.settings.fine_tune)
        return judge(
            ranking, finalists, respaced(best, request, self.learned.levels[-1].step), self.validation
        )

    def _fine_tuned(self, request: Request, placement: Placement, method: str) -> Placement:
        """Optimise the finest responses, not their Gaussian summary, along the loosest directions."""
        responses, start = placement.responses, placement.aligned
        assert responses is not None
        assert placement.evidence is not None
        modes = request.prior.posterior_modes(placement.evidence, FINE_TUNED_MODES)
        # Halved, since the start has already followed these responses once.
        sharpness = self.learned.weights.sharpness / 2 * responses.strength * responses.weights

        def cost(changes: np.ndarray) -> np.ndarray:
            misfit = [
                sharpness @ (1.5 - responses.values(shape))
                for shape in start + np.tensordot(changes, modes, 1)
            ]
            return np.array(misfit) + np.square(changes).sum(axis=1) / 2

        def show(change: np.ndarray) -> None:
            request.watcher.show("Fine-tuning", placement.pose.apply(start + np.tensordot(change, modes, 1)))

        best = fine_tune(cost, len(modes), method, request.settings.seed, show)
        return replace(placement, aligned=start + np.tensordot(best, modes, 1))
