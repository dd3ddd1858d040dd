"""Where a shape came from: a model or a person, who, and on which pixels."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["empty", "proposed", "edited", "held", "accepted"]
"""How far the work on an image has come.

empty     nothing has been drawn or searched
proposed  a model found it, and nobody has changed or accepted it
edited    a person drew or corrected it, and has not accepted it yet
held      it was accepted, but its image has been replaced or turned since
accepted  a person vouches for it; only such shapes train
"""

USERS_WORK: tuple[Status, ...] = ("edited", "held", "accepted")


@dataclass(frozen=True)
class Origin:
    """Who made a shape, and whether a person vouches for it.

    The default is that of a file without any mark of ours: a person's finished work.

    Parameters
    ----------
    status : {"proposed", "edited", "held", "accepted"}
        Only accepted shapes train. A held one was accepted on an image that has changed since.
    rater : str
        The name that the person typed, if any.
    pixels : str
        A fingerprint of the image that the shape was made on. Empty if that is not known.
    confidence : float, optional
        From 0 to 1, if the shape came from a search.
    needs_review : bool
        Whether that search flagged it.

    Examples
    --------
    >>> aam.Origin("proposed", confidence=0.9).trains
    False
    """

    status: Status = "accepted"
    rater: str = ""
    pixels: str = ""
    confidence: float | None = None
    needs_review: bool = False

    @property
    def is_users_work(self) -> bool:
        return self.status in USERS_WORK

    @property
    def trains(self) -> bool:
        return self.status == "accepted"
