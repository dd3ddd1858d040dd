"""Reads and writes the model file: a zip of JSON and plain numbers, without pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.model import Model
from napari_aam.engine.stored import StoredModel
from napari_aam.io.files import FileName, write_atomically
from napari_aam.io.model import schema, version1
from napari_aam.io.model.fields import Arrays

FORMAT = "napari-aam model"
VERSION = 2
MAX_BYTES = {"header.json": 2**12, "model.json": 2**24, "arrays.npz": 2**31, "arrays.bin": 2**31}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TokenError,
    TypeError,
    ValueError,
)


def load_model(file: FileName) -> Model | Any:
    """Open a model that `Model.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    file : str or path
        The model file, usually named ``*.aam``.

    Returns
    -------
    Model or VolumeModel
        The second if it was trained on volumes.

    Raises
    ------
    AamError
        If the file is missing or damaged, or a newer release wrote it.

    Examples
    --------
    >>> aam.train(aam.sample("ring", 3)).save("ring.aam")
    >>> aam.load_model("ring.aam").example_count
    3
    """
    path = Path(file)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise AamError(f"Cannot open the model {path}: {error.strerror}. Check its name and place.") from None
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            fingerprint, tree, arrays = _contents(archive, path)
        model = schema.unpack(tree, arrays)
    except _Refused as refusal:
        raise AamError(str(refusal)) from None
    except _DAMAGE as error:
        raise AamError(
            f"{path} is damaged, or is not a napari-aam model. Restore a copy, or train again."
        ) from error
    vars(model)["fingerprint"] = fingerprint
    return model


def save_model(model: StoredModel, file: FileName) -> None:
    path = Path(file)
    if path.is_file() and path.suffix.lower() != ".aam" and path.stat().st_size and not _is_model(path):
        raise AamError(f"{path} exists and is not a model. Save under another name, such as {path.stem}.aam.")
    tree, arrays = schema.pack(model)
    schema.unpack(tree, arrays)  # a file that would not open must never replace one that does
    numbers, whole = io.BytesIO(), io.BytesIO()
    np.savez(numbers, allow_pickle=False, **arrays)
    members = {
        "header.json": json.dumps({"format": FORMAT, "version": VERSION}).encode(),
        "model.json": json.dumps({"fingerprint": model.fingerprint} | tree).encode(),
        "arrays.npz": numbers.getvalue(),
    }
    with zipfile.ZipFile(whole, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    write_atomically(path, whole.getvalue())


def fingerprint_of(model: StoredModel) -> str:
    tree, arrays = schema.pack(model)
    digest = hashlib.sha256(json.dumps(tree).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


class _Refused(Exception):
    """A reason other than damage, which must not be caught as a ValueError."""


def _contents(archive: zipfile.ZipFile, path: Path) -> tuple[str, dict[str, Any], Arrays]:
    """The fingerprint, tree and arrays, in the current version's form."""

    def member(name: str) -> bytes:
        _check_size(archive.getinfo(name).file_size, name, path)
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("unknown compression")
        return archive.read(name)

    header = json.loads(member("header.json"))
    if header["format"] != FORMAT:
        raise ValueError("it is another program's file")
    if header["version"] > VERSION:
        raise _Refused(f"{path} was saved by a newer napari-aam. Update napari-aam to open it.")
    if header["version"] == 1:
        return header["sha256"], *version1.migrate(
            header["sha256"], member("model.json"), member("arrays.bin")
        )
    tree = json.loads(member("model.json"))
    with np.load(io.BytesIO(member("arrays.npz")), allow_pickle=False) as numbers:
        _check_size(sum(entry.file_size for entry in numbers.zip.infolist()), "arrays.npz", path)
        return str(tree["fingerprint"]), tree, dict(numbers)


def _check_size(size: int, name: str, path: Path) -> None:
    if size > MAX_BYTES[name]:
        raise _Refused(f"{path} is too large for a model: {name} may hold {MAX_BYTES[name]:,} bytes.")


def _is_model(path: Path) -> bool:
    try:
        load_model(path)
    except AamError:
        return False
    return True
