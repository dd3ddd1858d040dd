"""DICOM files and series: their pixels and pixel size. No tag about the patient is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames, get_frame
from pydicom.pixels import as_pixel_options, convert_color_space, get_decoder, iter_pixels

from napari_aam.engine.errors import AamError
from napari_aam.io import limits
from napari_aam.io.files import file_stamp
from napari_aam.io.images.dicom_geometry import FramePlace, arranged, frame_places, of_frame
from napari_aam.io.images.dicom_values import calibrated, inverted_about
from napari_aam.io.images.headers import joined
from napari_aam.io.images.image import HEADER, Image, valid_spacing
from napari_aam.io.images.pixels import Index, decoding

# Compressions that pydicom reads only with further packages.
_CODECS = dict.fromkeys([uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit], "jpeg_decode")
_CODECS |= dict.fromkeys([uid.JPEGLSLossless, uid.JPEGLSNearLossless], "jpegls_decode")
_CODECS |= dict.fromkeys([uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K], "jpeg2k_decode")
_READ_WHOLE = (None, uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian)  # not frame by frame
_EXPLICIT_HEAD, _IMPLICIT_HEAD = 12, 8  # bytes of tag, type and length before the pixel data
_CENTIMETRES, _TISSUE = 3, 1  # an ultrasound region's codes for its unit, and for a 2D picture of tissue


@dataclass(frozen=True, eq=False)
class _DicomPixels:
    """`numbers` (axes...) holds each plane's place in `frames`, which are (file, frame of that file)."""

    frames: tuple[tuple[Path, int], ...]
    numbers: np.ndarray

    def file_at(self, index: Index) -> Path:
        return self.frames[self.numbers[index]][0]

    def read(self, indices: Sequence[Index]) -> Iterator[np.ndarray]:
        wanted = (self.frames[self.numbers[index]] for index in indices)
        for file, run in groupby(wanted, lambda frame: frame[0]):
            with decoding(file):
                (header, start), frames = _recent_header(file, file_stamp(file)), [frame for _, frame in run]
                for frame, pixels in zip(frames, _stored(file, header, start, frames), strict=True):
                    yield calibrated(pixels, header, frame)


def open_dicom(file: Path) -> Image:
    """The frames of one file keep their stored order."""
    header = _header(file)
    limits.check_limit(int(header.get("NumberOfFrames") or 1), limits.PLANES, "planes", "Split the stack.")
    places = frame_places(header)
    return _stack(_described(header), [(file, frame) for frame in range(len(places))], places, sort=False)


def open_series(files: list[Path]) -> Image:
    """One series' files, by time and then along the slices' normal."""
    found, series = [], set()
    for file in files:
        with decoding(file):
            header = _header(file)
            unparsed = header.get_item("SeriesInstanceUID")  # many scanners' are malformed
            series.add(unparsed and unparsed.value)
            found.append((file, _described(header), frame_places(header)))
    if len(series) > 1:
        raise AamError(f"it holds {len(series)} DICOM series. Put each series in a folder of its own.")
    if len({(image.size, len(places)) for _, image, places in found}) > 1:
        raise AamError("its DICOM files differ in size, so they are no stack. Open them one by one.")
    if len({image for _, image, _ in found}) > 1:  # such as in their pixel size
        found.sort(key=lambda entry: entry[2][0].instance)
        return joined([replace(open_dicom(file), file=file) for file, _, _ in found])
    frames = [(file, frame) for file, _, places in found for frame in range(len(places))]
    return _stack(found[0][1], frames, [place for *_, places in found for place in places], sort=True)


def _stack(image: Image, frames: list[tuple[Path, int]], places: list[FramePlace], sort: bool) -> Image:
    image, numbers = arranged(image, places, sort)
    return replace(image, pixels=_DicomPixels(tuple(frames), numbers))


def _header(file: Path | BinaryIO) -> pydicom.Dataset:
    header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    if not header.get("Rows") or not header.get("Columns"):
        raise AamError(
            "it is not a DICOM image: it has no rows and columns. Leave it out or export it again."
        )
    return header


@lru_cache(maxsize=1)
def _recent_header(file: Path, _stamp: object) -> tuple[pydicom.Dataset, int]:
    """The header, and where the pixels start. It may describe thousands of frames, so it is parsed once."""
    with file.open("rb") as stream:
        header = _header(stream)
        is_implicit = header.original_encoding[0]
        return header, stream.tell() + (_IMPLICIT_HEAD if is_implicit else _EXPLICIT_HEAD)


@lru_cache(maxsize=1)
def _recent_dataset(file: Path, _stamp: object) -> pydicom.Dataset:
    whole = pydicom.dcmread(file, force=True)
    whole.file_meta.TransferSyntaxUID = whole.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    return whole


def _described(header: pydicom.Dataset) -> Image:
    meaning = header.get("PhotometricInterpretation")
    colour = meaning == "PALETTE COLOR" or (header.get("SamplesPerPixel") or 1) > 1
    image = Image(
        size=(header.Rows, header.Columns),
        samples=3 if colour else 1,
        colour=colour,
        inverted_about=inverted_about(header) if meaning == "MONOCHROME1" else None,
    )
    return image.with_spacing(_spacing(header), "mm", HEADER)


def _spacing(header: pydicom.Dataset) -> tuple[float, float] | None:
    for pair in (
        of_frame(header, 0, "PixelMeasuresSequence").get("PixelSpacing"),
        _ultrasound_spacing(header),
        header.get("ImagerPixelSpacing"),
        header.get("NominalScannedPixelSpacing"),
    ):
        if pair is not None and np.shape(pair) == (2,) and (spacing := valid_spacing(*pair)):
            return valid_spacing(*(f"{value:.7g}" for value in spacing))
    return None


def _ultrasound_spacing(header: pydicom.Dataset) -> tuple[float, float] | None:
    """Of the tissue regions, if they agree: panes at different zoom leave the image without one size."""
    sizes = {
        (round(abs(10 * region.PhysicalDeltaY), 6), round(abs(10 * region.PhysicalDeltaX), 6))
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == _TISSUE
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        and region.get("PhysicalDeltaX")
        and region.get("PhysicalDeltaY")
    }
    return sizes.pop() if len(sizes) == 1 else None


def _stored(file: Path, header: pydicom.Dataset, start: int, frames: list[int]) -> Iterator[np.ndarray]:
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax in _READ_WHOLE or "BitsStored" not in header:  # the second are floats
        yield from iter_pixels(_recent_dataset(file, file_stamp(file)), indices=frames)
        return
    with file.open("rb") as stream:
        stream.seek(start)
        if syntax in _CODECS:
            yield from _decoded(stream, header, _CODECS[syntax], frames)
        else:
            options = as_pixel_options(header, pixel_keyword="PixelData", transfer_syntax_uid=syntax)
            yield from (
                pixels for pixels, _ in get_decoder(syntax).iter_array(stream, indices=frames, **options)
            )


def _decoded(
    stream: BinaryIO, header: pydicom.Dataset, codec: str, frames: list[int]
) -> Iterator[np.ndarray]:
    count, meaning = int(header.get("NumberOfFrames") or 1), header.get("PhotometricInterpretation")
    encoded = (get_frame(stream, frame, number_of_frames=count) for frame in frames)
    if frames == list(range(count)):
        encoded = generate_frames(stream, number_of_frames=count)  # type: ignore[assignment]
    # The JPEG decoder would guess the colour space, which only the DICOM header knows.
    as_stored = {"colorspace": "RGB", "outcolorspace": "RGB"} if codec == "jpeg_decode" else {}
    for frame in encoded:
        pixels = getattr(imagecodecs, codec)(frame, **as_stored if header.SamplesPerPixel == 3 else {})
        if header.get("PixelRepresentation") == 1:
            spare_bits = 8 * pixels.itemsize - header.BitsStored
            pixels = (pixels << spare_bits).view(f"i{pixels.itemsize}") >> spare_bits
        if pixels.ndim == 3 and pixels.shape[2] != 3:  # stored colour by colour
            pixels = np.moveaxis(pixels, 0, -1)
        is_ybr = meaning in ("YBR_FULL", "YBR_FULL_422")
        yield convert_color_space(pixels, "YBR_FULL", "RGB") if is_ybr else pixels
