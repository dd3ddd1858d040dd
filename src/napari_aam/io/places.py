"""Where a project is saved: beside its images, or else in a spare folder of the user's own.

A spare folder names a few of its images by their content, so that it is found again after they move.
"""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from cachetools.func import ttl_cache
from platformdirs import user_data_path

from napari_aam.io.files import PROJECT_FILE, write_atomically

KNOWN_IMAGES = 5  # images that a spare folder knows by content; enough to survive a few being deleted
_RETRY_SECONDS = 60  # for which Windows' answer about a folder is trusted
_SAMPLE_BYTES = 1 << 16  # read from the middle of each


@dataclass(frozen=True)
class SpareFolder:
    """`directory` holds the project of the images in `folder`, which is None for open layers.

    Layers that a version 1 project knew have `unnamed_axes`: their channels count as planes, as they did.
    """

    directory: Path
    folder: str | None
    names_by_digest: dict[str, str]
    unnamed_axes: bool = False
    is_version1: bool = False

    def create(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        label = {
            "folder": self.folder,
            "images": dict(self.names_by_digest),
            "unnamed_axes": self.unnamed_axes,
        }
        write_atomically(self.directory / "images.json", json.dumps(label, indent=1).encode())


def spare_root() -> Path:
    return Path(os.environ.get("NAPARI_AAM_HOME") or user_data_path("napari-aam", False)) / "projects"


def is_writable(folder: Path) -> bool:
    """An administrator may write anywhere, but a folder that is marked read-only is left alone."""
    if os.name == "nt":
        return folder.is_dir() and _takes_a_file(folder)
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o222)


@ttl_cache(ttl=_RETRY_SECONDS)
def _takes_a_file(folder: Path) -> bool:
    """Windows calls every folder writable, and a lock in one that is not would wait until it times out."""
    trial = folder / f".{uuid.uuid4().hex[:12]}.tmp"
    try:
        trial.touch()
    except OSError:
        return False
    with suppress(OSError):
        trial.unlink()
    return True


def spare_for_folder(folder: Path, names: list[str]) -> SpareFolder:
    """The spare folder of the images at this path, or of the same images at a path that is gone."""
    known = [spare for spare in _spares() if spare.folder]
    known.sort(key=lambda spare: spare.folder != str(folder))
    found = next((spare for spare in known if _belongs_to(spare, folder)), None)
    spread = names[:: max(1, len(names) // KNOWN_IMAGES)]
    names_by_digest = {digest: name for name in spread if (digest := _digest(folder / name))}
    if found is None:
        return SpareFolder(
            _unused(sha256(os.fsencode(folder)).hexdigest()[:16], known), str(folder), names_by_digest
        )
    return SpareFolder(found.directory, str(folder), names_by_digest or found.names_by_digest)


def saved_project(folder: Path, name: str) -> Path | None:
    """A folder's project file of this name: the one beside the images, or a spare one that is newer."""
    place = folder.resolve()
    spares = (one.directory for one in _spares() if one.folder == str(place) and _belongs_to(one, place))
    files = [file for directory in (folder, *spares) if (file := directory / name).is_file()]
    return max(files, key=os.path.getmtime, default=None)


def spare_for_arrays(names_by_digest: Mapping[str, str], version1_digests: Mapping[str, str]) -> SpareFolder:
    """The spare folder that knows most of these arrays. Those keep the names they had there.

    Version 1 hashed only five planes, which other stacks may share. So its project is copied, not taken
    over. `version1_digests` has that hash for each of `names_by_digest`.
    """
    digests = {*names_by_digest, *version1_digests.values()}
    known = [spare for spare in _spares() if not spare.folder and spare.names_by_digest.keys() & digests]
    best = max(
        known, key=lambda one: (not one.is_version1, len(one.names_by_digest.keys() & digests)), default=None
    )
    named = dict(best.names_by_digest) if best else {}
    for digest, name in names_by_digest.items():
        if digest not in named:
            unique = f"{name} ({digest[:6]})" if name in named.values() else name
            named[digest] = named.pop(version1_digests[digest], unique)
    if best and not best.is_version1:
        return replace(best, names_by_digest=named)
    spare = SpareFolder(spare_root() / min(names_by_digest)[:16], None, named, unnamed_axes=best is not None)
    if best and (best.directory / PROJECT_FILE).exists():
        write_atomically(spare.directory / PROJECT_FILE, (best.directory / PROJECT_FILE).read_bytes())
        spare.create()
    return spare


def _unused(name: str, known: list[SpareFolder]) -> Path:
    """A directory of this name, so that two windows agree on it, or a random one if that is taken."""
    taken = any(spare.directory.name == name for spare in known)
    return spare_root() / (uuid.uuid4().hex[:16] if taken else name)


def _spares() -> Iterator[SpareFolder]:
    for label in sorted(spare_root().glob("*/images.json")):
        try:
            stored = json.loads(label.read_bytes())
            if "images" in stored:
                yield SpareFolder(label.parent, stored["folder"], stored["images"], stored["unnamed_axes"])
            else:
                yield SpareFolder(label.parent, stored["folder"], stored["witnesses"], is_version1=True)
        except (OSError, ValueError, LookupError, TypeError):
            continue  # one damaged label must not keep every other project from opening


def _belongs_to(spare: SpareFolder, folder: Path) -> bool:
    found = {digest: _digest(folder / name) for digest, name in spare.names_by_digest.items()}
    agree = [digest == present for digest, present in found.items() if present]
    if spare.folder == str(folder):  # unless another disk is mounted there now
        return any(agree) or not agree
    return bool(agree) and all(agree) and not os.path.isdir(str(spare.folder))


def _digest(file: Path) -> str:
    """A hash of the middle of a file, where its pixels are; empty if it cannot be read."""
    try:
        with file.open("rb") as stream:
            stream.seek(max(0, file.stat().st_size // 2 - _SAMPLE_BYTES // 2))
            return sha256(stream.read(_SAMPLE_BYTES)).hexdigest()
    except OSError:
        return ""
