"""The 3D landmarks of one specimen, as a file holds them."""

from dataclasses import dataclass, field

import numpy as np

from napari_aam.engine.origin import Origin

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """`points` (n, 3) are LPS millimetres, NaN if missing.

    `image` and `label` are the volume's and the specimen's names, if the file has them. `note` is text of
    ours for a spare field, which holds the origin and the time point.
    """

    points: np.ndarray
    names: tuple[str, ...] = ()
    image: str = ""
    label: str = ""
    note: str = ""
    time: int = 0
    origin: Origin = field(default_factory=Origin)

    @property
    def point_names(self) -> list[str]:
        """A name for every point: its own, or else its number."""
        names = self.names or ("",) * len(self.points)
        return [name or str(number) for number, name in enumerate(names, 1)]


def coordinate(value: float) -> str:
    """Nine digits, which also hold a nucleus that is given in millimetres."""
    return np.format_float_positional(value + 0.0, 9, fractional=False, trim="0")
