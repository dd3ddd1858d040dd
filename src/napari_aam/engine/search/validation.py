"""How a model's search did on examples that were left out of it."""

from dataclasses import dataclass

import numpy as np

FEWEST_TO_CONDEMN = 3  # examples tried: a model of one example often fails on a second and yet is of use


@dataclass(frozen=True, eq=False)
class Validation:
    """The result of searching left-out examples, which training does for up to eight of them.

    Attributes
    ----------
    errors : array
        Each one's mean point-to-curve error, in pixels.
    failed : array of bool
        Whether that error counts as a failure.
    clutter : float
        The best match that the search found where there was no object, 1 being a good fit's.
        It is 0 with deep features, whose wrong placements score alike in all kinds of image.
    disagreeing : tuple of int
        The indices of the examples whose points do not fit their images as the others' do.

    Examples
    --------
    >>> aam.train(aam.sample("ring", 3)).validation.is_unreliable
    False
    """

    errors: np.ndarray
    failed: np.ndarray
    clutter: float
    disagreeing: tuple[int, ...]

    @property
    def expected_error(self) -> float:
        """The median error in pixels, or NaN for a single example, which cannot be left out."""
        return float(np.median(self.errors)) if len(self.errors) else np.nan

    @property
    def is_unreliable(self) -> bool:
        """Whether the model fails most of its own examples."""
        return len(self.failed) >= FEWEST_TO_CONDEMN and bool(self.failed.mean() > 0.5)

    def __str__(self) -> str:
        if not len(self.errors):
            return "A second example is needed to tell the error to expect."
        text = f"Expect an error of about {self.expected_error:.1f} px."
        if failures := int(self.failed.sum()):
            text += f" The search failed on {failures} of {len(self.failed)} left-out examples."
        return text + " Every result will be flagged." * self.is_unreliable
