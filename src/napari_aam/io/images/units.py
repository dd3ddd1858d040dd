"""Units of length and time: their spelling in files, and conversion between them by Pint."""

import math
import re
import unicodedata
from functools import cache
from typing import Any

from napari_aam.engine.errors import AamError

PIXELS = "px"
UNNAMED = "unit"  # of a pixel size whose source does not say the unit, such as SCALE in a TPS file

_SPELLINGS = {
    PIXELS: ("", "px", "pixel", "pixels"),
    "µm": ("um", "μm", "micron", "microns", "micrometer", "micrometers", "micrometre", "micrometres"),
    "Å": ("å", "angstrom", "angstroms"),
    "nm": ("nm", "nanometer", "nanometers", "nanometre", "nanometres"),
    "mm": ("mm", "millimeter", "millimeters", "millimetre", "millimetres"),
    "cm": ("cm", "centimeter", "centimeters", "centimetre", "centimetres"),
    "m": ("meter", "meters", "metre", "metres"),
    "inch": ("in", "inch", "inches"),
}
_SYMBOL_OF = {spelling: symbol for symbol, spellings in _SPELLINGS.items() for spelling in spellings}


def unit_symbol(text: str) -> str:
    """The one spelling of a unit that tables use. A unit that is not known stays as it is."""
    return _SYMBOL_OF.get(unicodedata.normalize("NFKC", text).strip().lower(), text.strip())


def conversion_factor(unit: str, wanted: str) -> float | None:
    """How many of `wanted` make one `unit`, or None if they do not convert."""
    unit, wanted = unit_symbol(unit), unit_symbol(wanted)
    if unit == wanted:
        return 1.0
    if {unit, wanted} & {PIXELS, UNNAMED}:
        return None  # Pint takes a pixel for a 96th of an inch
    if not all(re.fullmatch(r"[^\W\d]{1,30}", name) for name in (unit, wanted)):
        return None  # Pint would evaluate anything else as an expression
    import pint  # slow to import

    try:
        return float(f"{_registry().Quantity(1.0, unit).m_as(wanted):.12g}")
    except (pint.PintError, ValueError):
        return None


def convert(value: float, unit: str, wanted: str) -> float:
    """A value in another unit."""
    if (factor := conversion_factor(unit, wanted)) is None:
        raise AamError(f"{unit} cannot be converted to {wanted}. Give the pixel size in a unit such as mm.")
    return value * factor


def positive(value: Any) -> float | None:
    """A header's value if it is a number above 0, and otherwise None."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 < number < math.inf else None


@cache
def _registry() -> Any:
    import pint

    return pint.get_application_registry()  # the one that napari's layers use
