"""Points that the user has fixed."""

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.search.request import Pins
from napari_aam.engine.statistics.elastic import ElasticPrior, Evidence


def checked_pins(pinned: Pins | None, count: int) -> Pins:
    pins = {
        int(index): checked_numbers(place, 2, "A pinned point") for index, place in (pinned or {}).items()
    }
    if unknown := [index for index in pins if not 0 <= index < count]:
        raise AamError(f"Cannot pin point {unknown[0]}: the model has {count} points.")
    return pins


def checked_numbers(values: ArrayLike, count: int, what: str) -> np.ndarray:
    numbers = np.asarray(values, float).ravel()
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise AamError(f"{what} must be {count} numbers, rows before columns, not {values!r}.")
    return numbers


def bent_to_pins(prior: ElasticPrior, pose: Pose, aligned: np.ndarray, pins: Pins) -> np.ndarray:
    """The points in the image, moved as little as the prior allows so that the pins are met."""
    if not pins:
        return pose.apply(aligned)
    wanted, places = np.array(prior.mean), np.array(list(pins.values()))
    wanted[list(pins)] += pose.undo(places) - aligned[list(pins)]
    slack = np.full(len(wanted), 0.02 * diagonal(aligned) * np.sqrt(len(wanted) / 16))
    slack[list(pins)] = 1e-3
    points = pose.apply(aligned + prior.posterior(Evidence.at(wanted, slack)) - prior.mean)
    points[list(pins)] = places
    return points
