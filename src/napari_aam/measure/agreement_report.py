"""The outcome of comparing two raters, as text and as tables."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from napari_aam.io.files import counted
from napari_aam.measure.reliability import Reliability
from napari_aam.measure.sizes import Row


@dataclass(frozen=True)
class PartAgreement:
    """How far apart two raters put one landmark or path, and the mean Dice if it is a closed path."""

    count: int
    mean_distance: float
    standard_deviation: float
    largest_distance: float
    dice: float


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """How well two raters agree. Print it for two small tables.

    Attributes
    ----------
    raters : Their names. Every difference is the second's value less the first's.
    unit : Of the distances.
    parts : By landmark or path, and for the "whole object".
    measurements, units : By the column's name in `results.csv`.
    values : For each measurement, (objects, 2) with each rater's values.
    variance_share : The Procrustes variance of the second rater's shapes, as a share of the first's.
    rows : A row for each object, with its distances and both raters' values.
    notes : What was left out.
    """

    raters: tuple[str, str]
    unit: str
    parts: dict[str, PartAgreement]
    measurements: dict[str, Reliability]
    units: dict[str, str]
    values: dict[str, np.ndarray]
    variance_share: float
    rows: list[Row]
    notes: list[str]

    @property
    def headline(self) -> str:
        first, second = self.raters
        text = f"{second} against {first}, on {counted(len(self.rows), 'object')}."
        if math.isfinite(self.variance_share):
            text += f" The shapes of {second} have {self.variance_share:.0%} of the Procrustes variance."
        return " ".join([text, *self.notes])

    def tables(self) -> dict[str, list[Row]]:
        """The rows of each file, by its stem."""
        raters = dict(zip(("first_rater", "second_rater"), self.raters, strict=True))
        return {
            "agreement-landmarks": [
                {"part": name, "unit": self.unit} | asdict(part) | raters for name, part in self.parts.items()
            ],
            "agreement-measurements": [
                {"measurement": name, "unit": self.units[name]} | asdict(each) | raters
                for name, each in self.measurements.items()
            ],
            "agreement-objects": [row | {"unit": self.unit} for row in self.rows],
        }

    def __repr__(self) -> str:
        parts = [(name, *asdict(part).values()) for name, part in self.parts.items()]
        measurements = [
            (self.title_of(name), *asdict(each).values()) for name, each in self.measurements.items()
        ]
        tables = [
            _aligned([(f"Distance ({self.unit})", "n", "mean", "SD", "largest", "Dice"), *parts]),
            _aligned(
                [
                    ("Measurement", "n", "mean", "bias", "lower limit", "upper", "ICC", "CI from", "to"),
                    *measurements,
                ]
            ),
        ]
        return "\n\n".join([self.headline, *tables])

    def title_of(self, measurement: str) -> str:
        unit = self.units[measurement]
        return f"{measurement} ({unit})" if unit else measurement


def short_number(value: float, digits: int = 3) -> str:
    """With this many significant digits or else whole, and nothing for a value that is not defined."""
    if not math.isfinite(value):
        return ""
    return f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _aligned(rows: Sequence[Sequence]) -> str:
    texts = [[cell if isinstance(cell, str) else short_number(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*texts, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in texts
    )
