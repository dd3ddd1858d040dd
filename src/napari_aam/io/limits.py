"""The largest input that is read. Anything past a limit is refused before it is unpacked."""

import numpy as np

from napari_aam.engine.errors import AamError

PLANE_PIXELS = 170_000_000
PLANES = 100_000
IMAGE_BYTES = 4 * 2**30
ANNOTATION_BYTES = 256 * 2**20
WORKSHEET_CELLS = 20_000_000
PARTS = 200_000
POINTS = 5_000_000
COORDINATE = 10_000_000
FOLDER_DEPTH = 3


def check_limit(amount: float, limit: int, what: str, remedy: str) -> None:
    """Refuse an `amount` of `what` that is past its limit."""
    if amount > limit:
        raise AamError(f"{amount:,.0f} {what} is past the limit of {limit:,}. {remedy}")


def check_points(count: int) -> None:
    """Readers call this with a quick count of rows or brackets, before they parse them."""
    check_limit(count, POINTS, "points", "Split the annotation file.")


def check_coordinates(points: np.ndarray, complete: bool = False) -> None:
    """Refuse coordinates that no image has, and with `complete`, missing ones."""
    if complete and np.isnan(points).any():
        raise AamError("one of its outlines has a coordinate that is no number. Correct it.")
    if (far := np.abs(points) > COORDINATE).any():
        raise AamError(f"the coordinate {points[far][0]:g} is past the limit of {COORDINATE:,}. Correct it.")
