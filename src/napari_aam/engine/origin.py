"""Where a shape came from: a model or a person, who, and on which pixels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from napari_aam.engine.errors import AamError

Status = Literal["empty", "proposed", "edited", "held", "accepted"]
"""How far the work on an image has come.

empty     nothing has been drawn or searched
proposed  a model found it, and nobody has changed or accepted it
edited    a person drew or corrected it, and has not accepted it yet
held      it was accepted, but its image has been replaced or turned since
accepted  a person vouches for it; only such shapes train
"""

USERS_WORK: tuple[Status, ...] = ("edited", "held", "accepted")

Bulk = Literal["unflagged", "proposed", "all"]
"""What to accept without a look: proposals that are not flagged, all proposals, or edited and held too."""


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

    def in_bulk(self, which: Bulk | None) -> "Origin":
        """Accepted, if this is among `which`."""
        if which not in (None, *get_args(Bulk)):
            raise AamError(f"What to accept must be one of {', '.join(get_args(Bulk))}, not {which!r}.")
        is_chosen = self.status == "proposed" and (which == "proposed" or not self.needs_review)
        if which == "all" or (which and is_chosen):
            return replace(self, status="accepted", needs_review=False)
        return self


def trust(origin: Origin) -> int:
    """A sort key that puts proposals first and accepted work last."""
    return get_args(Status).index(origin.status)


def least_trusted(origins: Iterable[Origin]) -> Origin:
    return min(origins, key=trust)
