"""The sparse population of starting points (paper, 3.6)."""

from collections.abc import Iterator

import numpy as np

from napari_aam.engine.appearance.combined import CombinedModel
from napari_aam.engine.search.classic.population import Population
from napari_aam.engine.search.found import apart
from napari_aam.engine.search.request import Request

_ANGLES = 20
_SCALE_RATIO = 1.25
GRID = 3.0  # pixels of the coarsest frame between starts: as far as the regression reaches
_BATCH = 256


def starts(model: CombinedModel, request: Request) -> Iterator[Population]:
    """Batches of one scale each, over position, angle, handedness and the first mode."""
    settings = request.settings
    turns, scales = request.poses(_ANGLES, _SCALE_RATIO)
    angles, sides = np.array(turns).T
    modes = len(model.mesh_modes)
    deviations = np.unique([-settings.mode_range, 0, settings.mode_range]) if modes else np.zeros(1)
    low, high = request.box
    for scale in scales:
        counts = np.ceil((high - low + 1) / (GRID * model.levels[-1].frame.step * scale)).astype(int)
        axes = (*counts, len(angles), len(deviations))
        for first in range(0, total := int(np.prod(axes)), _BATCH):
            *cell, turn, deviation = np.unravel_index(np.arange(first, min(first + _BATCH, total)), axes)
            centres = low + (np.column_stack(cell) + 0.5) * (high - low) / counts
            parameters = np.zeros((len(turn), modes))
            parameters[:, :1] = deviations[deviation, None]
            yield Population(
                scale * np.exp(1j * angles[turn]), centres @ (1, 1j), sides[turn] > 0, parameters
            )


def fittest(
    groups: list[Population], costs: np.ndarray, step: float, most: int | None
) -> tuple[Population, np.ndarray]:
    """The cheapest members and their indices, leaving out those that have run into a cheaper one."""
    everyone = Population(
        *(np.concatenate(parts) for parts in zip(*(vars(g).values() for g in groups), strict=True))
    )

    def same(first: int, others: np.ndarray) -> np.ndarray:
        factor = everyone.factors[first]
        near = np.abs(everyone.shifts[others] - everyone.shifts[first]) < step * abs(factor)
        alike = np.abs(everyone.factors[others] / factor - 1) < 0.1
        return near & alike & (everyone.mirrored[others] == everyone.mirrored[first])

    kept = apart(np.argsort(costs, kind="stable"), same, most)
    return everyone[kept], kept
