"""Value calibration: from the numbers that a file stores to the values that are measured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ValueCalibration = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Rescale:
    """The straight line of DICOM and NIfTI."""

    slope: float
    intercept: float

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        if (self.slope, self.intercept) == (1, 0):
            return stored
        return stored.astype(np.float32) * np.float32(self.slope) + np.float32(self.intercept)


# ImageJ's curves by their number `cf`, with x the stored value and a, b, c, d the coefficients.
_CURVES: dict[int, Callable[..., np.ndarray]] = {
    **dict.fromkeys(range(4), lambda x, *terms: np.polynomial.polynomial.polyval(x, terms)),
    4: lambda x, a, b, *_: a * np.exp(b * x),
    5: lambda x, a, b, *_: a * x**b,
    6: lambda x, a, b, *_: np.where(x == 0, -1000 * a, a * np.log(b * x)),
    7: lambda x, a, b, c, d, *_: d + (a - d) / (1 + (x / c) ** b),
    8: lambda x, a, b, c, d, *_: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),
    9: lambda x, a, b, c, *_: a + b * np.log(x - c),
    10: lambda x, a, b, c, d, *_: np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c, *_: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d, *_: a + (b - a) * np.exp(-((x - c) ** 2) / (2 * d**2)),
    13: lambda x, a, b, c, *_: a * (1 - np.exp(-b * x)) + c,
}
IMAGEJ_CURVES = frozenset(_CURVES)


@dataclass(frozen=True)
class ImageJCurve:
    """What ImageJ's Analyze > Calibrate fitted. `zero_clip` makes negative values 0."""

    number: int
    coefficients: tuple[float, ...]
    zero_clip: bool = False

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        x = stored + (32768.0 if stored.dtype == np.int16 else 0.0)  # ImageJ holds signed pixels so
        with np.errstate(all="ignore"):
            values = _CURVES[self.number](x, *self.coefficients).astype(np.float32)
        return values.clip(0) if self.zero_clip else values


@dataclass(frozen=True)
class OpticalDensity:
    """ImageJ's "Uncalibrated OD" of 8-bit pixels, whose look-up table may be `inverted`."""

    inverted: bool

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        light = 255.0 - stored if self.inverted else stored
        return np.log10(255 / np.maximum(light, 0.5)).astype(np.float32)
