"""An object's labels and surface points as one small NumPy archive, for journals and projects."""

import base64
import io
import zipfile
import zlib

import numpy as np

from napari_aam.engine.volume.volume_fit import LabelCrop
from napari_aam.engine.volume.volume_shape import crop_at
from napari_aam.io import limits


def packed(crop: LabelCrop | None, surface: np.ndarray) -> str:
    """An .npz file in base 64. The same content always gives the same text."""
    arrays = {"labels": crop.values, "corner": crop.corner, "size": np.array(crop.size)} if crop else {}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # after each stroke
        for name, array in (arrays | {"surface": surface}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(array))
    return base64.b64encode(stream.getvalue()).decode()


def unpacked(text: str) -> tuple[LabelCrop | None, np.ndarray]:
    """Raises ValueError if the text is damaged."""
    try:
        with np.load(io.BytesIO(base64.b64decode(text))) as archive:
            size = sum(member.file_size for member in archive.zip.infolist())
            limits.check_limit(size, limits.IMAGE_BYTES, "bytes of labels", "They are damaged.")
            arrays = dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise ValueError(f"its labels cannot be unpacked: {error}") from error
    for array in arrays.values():
        array.flags.writeable = False
    crop = crop_at(arrays["labels"], arrays["corner"], arrays["size"]) if "labels" in arrays else None
    return crop, arrays["surface"]
