"""Refines placements level by level, and drops those that fall behind."""

from dataclasses import dataclass, field, replace
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np

from napari_aam.engine.geometry.distances import curve_distances, diagonal
from napari_aam.engine.image.network.views import close_view
from napari_aam.engine.search.found import apart
from napari_aam.engine.search.refined import score as scoring
from napari_aam.engine.search.refined.learned import Learned
from napari_aam.engine.search.refined.placement import Placement
from napari_aam.engine.search.refined.refine import (
    CLOSE_WINDOWS,
    COARSE_LEVELS,
    ROUNDS,
    has_settled,
    refine_on_deep,
    refine_on_level,
)
from napari_aam.engine.search.request import Request

FIRST_LEAD = 0.3  # by which a proposal may trail, in score and in match, after its very first solve
FIRST_GAIN = 0.1  # of score, that the level's further solves can be hoped to add
LEADS = (0.25, 0.2, 0.16, 0.12)  # of score, by which a placement may trail after each level; then the last
MOST_FINALISTS = 3  # each costs a pass of the network
SAME_OUTLINE = 0.015  # of the diagonal: a point-to-curve distance under which another pass shows nothing new
STRAYED = 0.22  # log scale, radians and diagonals together, beyond which a close view is taken again
NEW_ANGLE = 0.5  # of novelty
HOPEFUL = 0.5  # a match from which a usual pose is kept to the end beside an unusual leader
MIRROR_AHEAD = 0.02  # of match, from which a mirror image is kept although its penalty puts it behind
LOST = 0.45  # the support under which a part may lie beyond the detectors' reach
MOST_RESTARTED = 2  # the leader and its rival, so that neither wins by having had more tries
RESTART_MODES, RESTART_DEVIATIONS = 2, 2.0  # such a placement starts again this far along the first modes
SUPPLE = 6.0  # and once more with the image counting this many times as much against the prior


@dataclass(frozen=True, eq=False)
class Ranking:
    learned: Learned
    request: Request
    _scores: WeakKeyDictionary[Placement, float] = field(default_factory=WeakKeyDictionary, init=False)

    def match(self, placement: Placement) -> float:
        return scoring.match(placement, self.learned.calibration)

    def score(self, placement: Placement) -> float:
        if placement not in self._scores:
            self._scores[placement] = scoring.score(placement, self.request, self.learned.calibration)
        return self._scores[placement]

    def coarse(
        self, proposals: list[Placement], floor: float = -np.inf, show: bool = False
    ) -> list[Placement]:
        """Those that survive the coarse levels, best first, or none if the best scores under `floor`."""
        watcher = self.request.watcher
        watcher.keep_alive()
        refined, dropped = self._on_coarsest_level(proposals, floor)
        proposals = self.survivors(refined, floor)
        if show and proposals:
            scores = np.array([self.score(each) for each in refined + dropped])
            points = np.array([each.points for each in refined + dropped])
            watcher.show_candidates("Proposals", points, scores / max(scores.max(), 1))
        for index in range(1, COARSE_LEVELS):
            watcher.keep_alive()
            proposals = self.survivors(
                [self._measured(self._on_level(each, index)) for each in proposals], floor
            )
            if show and proposals:
                watcher.show(f"Refinement, level {index + 1}", proposals[0].points)
        return proposals

    def finish(self, placements: list[Placement]) -> list[Placement]:
        """The best and its rivals, fully refined, best first. They may be new, or come from `coarse`."""
        watcher, last = self.request.watcher, len(self.learned.levels) - 1
        if self.learned.close is not None:
            placements = [self._looked_at_closely(each) for each in self._unlike(placements)]
            watcher.show("Deep features", placements[0].points)
        finalists = sorted(map(self._through_coarse_levels, placements), key=self.score, reverse=True)
        if lost := [each for each in finalists[:MOST_RESTARTED] if each.cues["weakest"] < LOST]:
            restarts = [self._through_coarse_levels(one) for each in lost for one in self._restarts(each)]
            finalists = self.survivors(finalists + restarts)
        for index in range(COARSE_LEVELS, last + 1):
            finalists = [self._on_level(each, index) for each in finalists]
            if index == last:
                finalists = [
                    self.learned.measured(self.request, each, "close", parts=True) for each in finalists
                ]
            finalists = self.survivors(finalists) if len(finalists) > 1 else finalists
            watcher.show(f"Refinement, level {index + 1}", finalists[0].points)
        return finalists

    def _looked_at_closely(self, placement: Placement) -> Placement:
        """Passed through the network, and once more if it then lies quite otherwise."""
        assert self.learned.close is not None
        request, mean = self.request, self.request.prior.mean
        for _ in range(2):
            request.watcher.keep_alive()
            pose = placement.pose
            deep = self.learned.close.maps(request.pyramid, close_view(mean, pose, placement.aligned))
            placement = refine_on_deep(request, placement, deep, CLOSE_WINDOWS)
            shift = abs(placement.pose.shift - pose.shift) / (pose.scale * diagonal(mean))
            if abs(np.log(placement.pose.factor / pose.factor)) + shift < STRAYED:
                break
        return placement

    def survivors(self, placements: list[Placement], floor: float = -np.inf) -> list[Placement]:
        """Best first, without those that trail too far or have run into a better one."""
        scores = np.array([self.score(each) for each in placements])
        # The wide view can miss a faint object's inside altogether, which must not rule it out.
        if not placements or (scores + list(map(scoring.overlap_penalty, placements))).max() < floor:
            return []
        if len(placements) == 1:
            return placements
        level, points = len(placements[0].level_scores) - 1, np.array([each.points for each in placements])
        order, step = np.argsort(-scores, kind="stable"), self.learned.levels[level].step

        def same(first: int, others: np.ndarray) -> np.ndarray:
            distances = np.abs(points[others] - points[first]).max(axis=(1, 2))
            return distances < 2 * step * placements[first].pose.scale

        close_behind = scores[order] >= scores.max() - LEADS[min(level, len(LEADS) - 1)]
        kept = [placements[index] for index in apart(order[close_behind], same, len(placements) // 2 + 2)]
        return kept + [
            each for each in self._to_compare([placements[index] for index in order]) if each not in kept
        ]

    def _to_compare(self, ranked: list[Placement]) -> list[Placement]:
        """What must stay beside the leader though it trails: usual poses, a better mirror image, a twin."""
        other_side = [each for each in ranked if each.pose.mirrored != ranked[0].pose.mirrored][:1]
        better = [each for each in other_side if self.match(each) > self.match(ranked[0]) + MIRROR_AHEAD]
        elsewhere = [each for each in ranked if self.is_elsewhere(each, ranked[0])][:1]
        twin = [each for each in elsewhere if self.score(each) > self.score(ranked[0]) - LEADS[-1]]
        return list(dict.fromkeys(self.more_usual(ranked) + better + twin))

    def is_elsewhere(self, placement: Placement, other: Placement) -> bool:
        return abs(placement.pose.shift - other.pose.shift) > self.request.extent * other.pose.scale / 2

    def more_usual(self, ranked: list[Placement]) -> list[Placement]:
        """If the first has a side or an angle that no example showed, the best hopeful ones that have not."""

        def novelty(placement: Placement) -> int:
            side, angle, _ = self.request.ranges.novelty(placement.pose, self.request.settings)
            return 2 * (side > 0) + (angle > NEW_ANGLE)

        found, least = [], novelty(ranked[0])
        for each in ranked[1:]:
            if least and novelty(each) < least and self.match(each) >= HOPEFUL:
                found.append(each)
                least = novelty(each)
        return found

    def distances(self, first: Placement, second: Placement) -> np.ndarray:
        """(n,): from the first one's points to the second one's outline, over the first one's diagonal."""
        shapes = [self.request.mean_shape.with_points(each.points) for each in (first, second)]
        return curve_distances(*shapes) / diagonal(first.points)

    def _unlike(self, placements: list[Placement]) -> list[Placement]:
        """The best few that differ in outline or in side."""
        kept: list[Placement] = []
        for each in placements:
            same_side = [one for one in kept if one.pose.mirrored == each.pose.mirrored]
            if len(kept) < MOST_FINALISTS and all(
                self.distances(one, each).mean() > SAME_OUTLINE for one in same_side
            ):
                kept.append(each)
        return kept + [each for each in self._to_compare(placements) if each not in kept]

    def _restarts(self, best: Placement) -> list[Placement]:
        """The same place with other shapes, which may bring a lost part, such as a finger, into reach."""
        prior = self.request.prior
        modes = (
            np.moveaxis(prior.basis[..., prior.pose_modes :][..., :RESTART_MODES], -1, 0) * RESTART_DEVIATIONS
        )
        starts = [(best.aligned, SUPPLE), *((best.aligned + mode, 1.0) for mode in (*modes, *-modes))]
        restarts = [
            Placement(best.pose, shape, best.deep, weight, cues=best.cues) for shape, weight in starts
        ]
        if best.deep is None:
            return restarts
        return [refine_on_deep(self.request, each, best.deep, CLOSE_WINDOWS) for each in restarts]

    def _through_coarse_levels(self, placement: Placement) -> Placement:
        if len(placement.level_scores) == COARSE_LEVELS:
            return self.learned.with_weakest_part(placement)
        for index in range(COARSE_LEVELS):
            placement = self._on_level(placement, index)
        return self.learned.measured(self.request, placement, "close", parts=True)

    def _on_coarsest_level(
        self, proposals: list[Placement], floor: float
    ) -> tuple[list[Placement], list[Placement]]:
        """Those that were refined there, and those that were given up after the first solve."""
        if not proposals:
            return [], []
        first = [self._on_level(each, 0, rounds=1) for each in proposals]
        first = [self.learned.with_deep_cues(self.request, each, "wide") for each in first]
        scores, matches = (np.array(list(map(measure, first))) for measure in (self.score, self.match))
        hopeful = (scores >= scores.max() - FIRST_LEAD) | (matches >= matches.max() - FIRST_LEAD)
        hopeful &= scores >= floor - FIRST_GAIN
        refined = [self._measured(self._to_the_end(each)) for each in compress(first, hopeful)]
        return refined, list(compress(first, ~hopeful))

    def _to_the_end(self, placement: Placement) -> Placement:
        """The rest of the coarsest level's solves, after the first."""
        assert placement.responses is not None
        rounds = min(ROUNDS[0], self.request.settings.iterations) - 1
        if not rounds or has_settled(placement.aligned, placement.responses, self.learned.levels[0]):
            return placement
        return self._on_level(replace(placement, level_scores=(), supports=()), 0, rounds)

    def _measured(self, placement: Placement) -> Placement:
        return self.learned.measured(self.request, placement, "wide")

    def _on_level(self, placement: Placement, index: int, rounds: int = 0) -> Placement:
        learned = self.learned
        return refine_on_level(self.request, placement, learned.levels, index, learned.weights, rounds)
