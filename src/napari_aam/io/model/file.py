"""Models that can be saved: a versioned zip of JSON and plain numbers, without pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from napari_aam.engine import model as engine
from napari_aam.engine.errors import AamError
from napari_aam.engine.example import Example
from napari_aam.engine.progress import Progress, silent
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.training import build_model
from napari_aam.io.files import write_atomically
from napari_aam.io.model.codec import decode, encode
from napari_aam.io.model.layout import check_layout

FORMAT = "napari-aam model"
VERSION = 1
MAX_BYTES = {"header.json": 2**12, "model.json": 2**24, "arrays.bin": 2**31}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Model(engine.Model):
    """A trained Active Appearance Model."""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that the model has learned, the same after saving and loading."""
        return _digest(*self._encoded())

    def save(self, file: str | PathLike[str]) -> None:
        """Write the model. An older model of that name is replaced only once the new one is whole."""
        path = Path(file)
        if path.is_file() and path.suffix.lower() != ".aam" and path.stat().st_size and not _is_model(path):
            raise AamError(
                f"{path} exists and is not a model. Save under another name, such as {path.stem}.aam."
            )
        tree, block = self._encoded()
        header = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _digest(tree, block)}).encode()
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in zip(MAX_BYTES, (header, tree, block), strict=True):
                archive.writestr(zipfile.ZipInfo(name), content)
        write_atomically(path, buffer.getvalue())

    def _encoded(self) -> tuple[bytes, bytes]:
        block = bytearray()
        return json.dumps(encode(self, block)).encode(), bytes(block)


def train(
    examples: Iterable[Example],
    settings: TrainSettings | None = None,
    *,
    weight_mask: ArrayLike | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Model:
    """Learn a model from examples whose points correspond.

    `weight_mask` says, from 0 to 1, how much each pixel of the first example's image counts. Other
    keywords are fields of `TrainSettings`, such as `method` and `region`.
    """
    built = build_model(
        list(examples), (settings or TrainSettings()).updated(**changes), weight_mask, progress
    )
    return Model(**{field.name: getattr(built, field.name) for field in fields(built)})


def load_model(file: str | PathLike[str]) -> Model:
    path = Path(file)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise AamError(f"Cannot open the model {path}: {error.strerror}. Check its name and place.") from None
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            header = json.loads(_member(archive, "header.json", path))
            if header["format"] == FORMAT and header["version"] > VERSION:
                raise _Refused(f"{path} was saved by a newer napari-aam. Update napari-aam to open it.")
            tree, block = _member(archive, "model.json", path), _member(archive, "arrays.bin", path)
        if header != {"format": FORMAT, "version": VERSION, "sha256": _digest(tree, block)}:
            raise ValueError("the checksum differs")
        model: Model = decode(Model, json.loads(tree), block)
        check_layout(model)
    except _Refused as refusal:
        raise AamError(str(refusal)) from None
    except _DAMAGE as error:
        raise AamError(
            f"{path} is damaged, or is not a napari-aam model. Restore a copy, or train again."
        ) from error
    vars(model)["fingerprint"] = header["sha256"]
    return model


class _Refused(Exception):
    """A reason other than damage, which must not be caught as a ValueError."""


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > MAX_BYTES[name]:
        raise _Refused(f"{path} is too large for a model: {name} may hold {MAX_BYTES[name]:,} bytes.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    return archive.read(entry)


def _is_model(path: Path) -> bool:
    try:
        load_model(path)
    except AamError:
        return False
    return True


def _digest(tree: bytes, block: bytes) -> str:
    digest = hashlib.sha256(tree)
    digest.update(block)
    return digest.hexdigest()
