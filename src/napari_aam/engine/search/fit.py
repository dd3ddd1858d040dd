"""What a search gives back, at its end and on the way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_aam.engine.geometry.pose import Pose
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.origin import Origin


@dataclass(frozen=True, eq=False)
class Candidate:
    """One of the initializer's guesses. `score` runs from 0 to 1; higher fits better."""

    shape: Shape
    score: float


@dataclass(frozen=True, eq=False)
class Step:
    """A moment of a running search. Pass `shape` and `parameters` to `Model.overlay` to draw it."""

    stage: str
    shape: Shape
    candidates: tuple[Candidate, ...] = ()
    parameters: np.ndarray | None = None


Watch = Callable[[Step], None]
"""Called at each step, on the searching thread. It may raise `Cancelled`."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A model fitted to one object.

    Attributes
    ----------
    shape : Shape
        With the examples' points and paths.
    confidence : float
        From 0 to 1.
    needs_review : bool
        Whether a person should look at this result.
    uncertainty : array of shape (points,)
        Each point's expected error, in pixels.
    radius90 : array of shape (points,)
        For each point, the distance in pixels that holds the true position nine times in ten.
    reasons : tuple of str
        Why it needs review, in plain words. Empty if it does not.
    doubtful : tuple of int
        The indices of the points that the image does not support.
    cut_by_border : bool
        Whether part of the object lies outside the image, so that its size is a guess.
    alternative : Shape or None
        Another placement that fits about as well.
    pose : Pose
        Takes the mean shape to the object: its ``centre``, ``angle`` and ``scale``.
    parameters : array
        The combined model's, in standard deviations.
    shape_scores : array
        The shape model's, in standard deviations.
    intensity_deviation : float
        The mean absolute difference between image and synthesized texture, in the image's values.
    candidates : tuple of Candidate
        The placements that the search began with.

    Examples
    --------
    >>> *examples, new = aam.sample("ring", 4)
    >>> fit = aam.train(examples).search(new.image)
    >>> fit.needs_review, fit.mirrored
    (False, False)
    """

    shape: Shape
    confidence: float
    needs_review: bool
    uncertainty: np.ndarray
    pose: Pose
    parameters: np.ndarray
    shape_scores: np.ndarray
    intensity_deviation: float
    radius90: np.ndarray
    reasons: tuple[str, ...] = ()
    doubtful: tuple[int, ...] = ()
    cut_by_border: bool = False
    alternative: Shape | None = None
    candidates: tuple[Candidate, ...] = ()

    def __post_init__(self) -> None:
        origin = Origin("proposed", confidence=float(self.confidence), needs_review=bool(self.needs_review))
        object.__setattr__(self, "shape", self.shape.with_origin(origin))
        if self.alternative is not None:
            object.__setattr__(self, "alternative", self.alternative.with_origin(origin))

    @property
    def mirrored(self) -> bool:
        return self.pose.mirrored

    def __repr__(self) -> str:
        review = ", needs review" if self.needs_review else ""
        return f"Fit({len(self.shape.points)} points, confidence {self.confidence:.2f}{review}, {self.pose})"
