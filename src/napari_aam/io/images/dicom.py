"""DICOM files and series, rescaled and with white as the high value. No tag about the patient is kept."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames, get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels

from napari_aam.engine.errors import AamError
from napari_aam.io.files import about
from napari_aam.io.images.image import Image, valid_spacing

# Compressions that radiographs often have, and that pydicom reads only with further packages.
_CODECS = dict.fromkeys([uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit], "jpeg_decode")
_CODECS |= dict.fromkeys([uid.JPEGLSLossless, uid.JPEGLSNearLossless], "jpegls_decode")
_ELEMENT_HEAD = 12  # bytes of tag, type and length before the pixel data


def inspect(file: Path) -> tuple[Image, None]:
    return _info(file, _header(file)), None


def read(file: Path, info: Image, layout: None, planes: range) -> list[np.ndarray]:
    header = _header(file)
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax in _CODECS:
        frames = _decoded(file, getattr(imagecodecs, _CODECS[syntax]), info, planes)
    elif syntax is None or syntax == uid.DeflatedExplicitVRLittleEndian:  # pydicom cannot seek in these
        whole = pydicom.dcmread(file, force=True)
        whole.file_meta.TransferSyntaxUID = syntax or uid.ImplicitVRLittleEndian
        frames = iter_pixels(whole, indices=planes)
    else:
        frames = iter_pixels(file, indices=planes)
    return [_as_shown(pixels, header, plane) for pixels, plane in zip(frames, planes, strict=True)]


def in_series_order(files: list[Path]) -> list[tuple[Path, Image]]:
    """One series' files by position along the slice normal, then instance number, then as given."""
    found = []
    for file in files:
        with about(file):
            header = _header(file)
            series = header.get_item("SeriesInstanceUID")  # unparsed, since many scanners' are malformed
            found.append((_place(header), series and series.value, file, _info(file, header)))
    if (count := len({series for _, series, _, _ in found})) > 1:
        raise AamError(f"it holds {count} DICOM series. Put each series in a folder of its own.")
    found.sort(key=lambda entry: entry[0])
    places = [place[0] for place, *_ in found]
    numbers = [place[1] for place, *_ in found]
    # Scanners count in either direction; plane 0 is the end that has the first instance.
    if places[0] != places[-1] and numbers[0] > numbers[-1]:
        found.sort(key=lambda entry: (-entry[0][0], entry[0][1]))
    return [(file, info) for *_, file, info in found]


def _header(file: Path) -> pydicom.Dataset:
    header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    if not header.get("Rows") or not header.get("Columns"):
        raise AamError(
            "it is not a DICOM image: it has no rows and columns. Leave it out or export it again."
        )
    return header


def _info(file: Path, header: pydicom.Dataset) -> Image:
    info = Image(file.name, (header.Rows, header.Columns), planes=int(header.get("NumberOfFrames") or 1))
    for pair in (
        _of_frame(header, 0, "PixelMeasuresSequence").get("PixelSpacing"),
        header.get("ImagerPixelSpacing"),
        header.get("NominalScannedPixelSpacing"),
    ):
        if pair is not None and np.shape(pair) == (2,) and (spacing := valid_spacing(*pair)):
            return replace(info, spacing=spacing, unit="mm")
    return info


def _of_frame(header: pydicom.Dataset, frame: int, sequence: str) -> pydicom.Dataset:
    """Where an enhanced multi-frame file keeps a group of tags; in other files, the header itself."""
    for groups, at in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        items = header.get(groups) or []
        if at < len(items) and items[at].get(sequence):
            return items[at].get(sequence)[0]
    return header


def _place(header: pydicom.Dataset) -> tuple[float, int]:
    position, axes = header.get("ImagePositionPatient"), header.get("ImageOrientationPatient")
    depth = 0.0
    if np.shape(position) == (3,) and np.shape(axes) == (6,):
        depth = round(float(np.cross(axes[:3], axes[3:]) @ np.array(position, float)), 2)
    return depth, int(header.get("InstanceNumber") or 0)


def _as_shown(pixels: np.ndarray, header: pydicom.Dataset, frame: int) -> np.ndarray:
    meaning = header.get("PhotometricInterpretation")
    if meaning == "PALETTE COLOR":
        return apply_color_lut(pixels, header)
    if pixels.ndim == 3:
        return pixels
    scale = _of_frame(header, frame, "PixelValueTransformationSequence")
    slope, intercept = float(scale.get("RescaleSlope") or 1), float(scale.get("RescaleIntercept") or 0)
    if header.get("ModalityLUTSequence"):
        pixels = apply_modality_lut(pixels, header)
        bits, signed = header.ModalityLUTSequence[0].LUTDescriptor[2], False
    else:
        bits, signed = header.BitsStored, header.get("PixelRepresentation") == 1
    if meaning == "MONOCHROME1":
        # Mirrored within the stored range, so that one value means the same in every image.
        pixels = ~pixels if signed else (2**bits - 1) - pixels
    if (slope, intercept) != (1, 0):
        return pixels.astype(np.float32) * np.float32(slope) + np.float32(intercept)
    return pixels


def _decoded(
    file: Path, decode: Callable[[bytes], np.ndarray], info: Image, planes: range
) -> Iterator[np.ndarray]:
    with file.open("rb") as stream:
        header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        stream.seek(_ELEMENT_HEAD, os.SEEK_CUR)
        frames = generate_frames(stream, number_of_frames=info.planes)
        if len(planes) == 1:
            frames = iter([get_frame(stream, planes[0], number_of_frames=info.planes)])
        for frame in frames:
            pixels = decode(frame)
            if header.get("PixelRepresentation") == 1:
                spare_bits = 8 * pixels.itemsize - header.BitsStored
                pixels = (pixels << spare_bits).view(f"i{pixels.itemsize}") >> spare_bits
            yield pixels
