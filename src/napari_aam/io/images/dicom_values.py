"""From a DICOM frame's stored numbers to the values that are measured (PS3.3 C.11.1 and C.7.6.16.2.11)."""

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from napari_aam.io.images.dicom_geometry import of_frame, sequence_of_frame
from napari_aam.io.images.values import Rescale

_RESCALED_TO_A_UNIT = ("CT", "PT")  # modalities whose rescale gives Hounsfield units or activity


def calibrated(pixels: np.ndarray, header: pydicom.Dataset, frame: int) -> np.ndarray:
    if header.get("PhotometricInterpretation") == "PALETTE COLOR":
        return apply_color_lut(pixels, header)
    if pixels.ndim == 3:
        return pixels
    if mappings := _real_world_mappings(header, frame):
        return _real_world_values(pixels, mappings)
    if header.get("ModalityLUTSequence"):
        return apply_modality_lut(pixels, header)
    return _rescale(header, frame)(pixels)


def inverted_about(header: pydicom.Dataset) -> float:
    """Values are mirrored within the stored range, so that one value means the same in every image."""
    if header.get("ModalityLUTSequence"):
        return 2 ** header.ModalityLUTSequence[0].LUTDescriptor[2] - 1
    if "BitsStored" not in header:  # floats
        return 0
    ends = -1 if header.get("PixelRepresentation") == 1 else 2**header.BitsStored - 1
    rescale = _rescale(header, 0)
    return ends if rescale == Rescale(1, 0) else rescale.slope * ends + 2 * rescale.intercept


def _rescale(header: pydicom.Dataset, frame: int) -> Rescale:
    scale = of_frame(header, frame, "PixelValueTransformationSequence")
    slope = scale.get("RescaleSlope") or header.get("DoseGridScaling") or 1
    return Rescale(float(slope), float(scale.get("RescaleIntercept") or 0))


def _real_world_mappings(header: pydicom.Dataset, frame: int) -> list[pydicom.Dataset]:
    """The first mapping, and those that continue it over other ranges. The rest are alternatives to it.

    There are none where the rescale gives a physical unit itself.
    """
    mappings = sequence_of_frame(header, frame, "RealWorldValueMappingSequence")
    if not mappings:
        return []
    kind = of_frame(header, frame, "PixelValueTransformationSequence").get("RescaleType")
    if header.get("Modality") in _RESCALED_TO_A_UNIT and kind != "US":  # "US" is unspecified
        return []
    unit = mappings[0].get("MeasurementUnitsCodeSequence")
    return [one for one in mappings if one.get("MeasurementUnitsCodeSequence") == unit]


def _real_world_values(stored: np.ndarray, mappings: list[pydicom.Dataset]) -> np.ndarray:
    """A stored number outside every mapping's range has no value, and becomes NaN."""
    values = np.full(stored.shape, np.nan, np.float32)
    for mapping in reversed(mappings):
        first, last = _end(mapping, "First", -np.inf), _end(mapping, "Last", np.inf)
        inside = (stored >= first) & (stored <= last)
        if "RealWorldValueLUTData" in mapping:
            values[inside] = np.take(mapping.RealWorldValueLUTData, stored[inside].astype(int) - int(first))
        else:
            line = Rescale(mapping.RealWorldValueSlope, mapping.RealWorldValueIntercept)
            values[inside] = line(stored[inside])
    return values


def _end(mapping: pydicom.Dataset, which: str, default: float) -> float:
    ends = (mapping.get(f"{kind}RealWorldValue{which}ValueMapped") for kind in ("DoubleFloat", ""))
    return next((float(end) for end in ends if end is not None), default)
