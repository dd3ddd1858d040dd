"""Finds the network's weights: in a folder that the user names, in the cache, or at the publisher."""

import hashlib
import io
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from napari_aam.engine.errors import AamError, Cancelled
from napari_aam.engine.progress import Progress, silent

REPOSITORY, FILE = "facebook/dinov2-with-registers-small", "model.safetensors"
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
SHA256 = "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
FOLDER_VARIABLE = "NAPARI_AAM_WEIGHTS"
REMEDY = (
    f"Connect to the internet once, or download {FILE} (88 MB) from https://huggingface.co/{REPOSITORY} "
    f"and set the environment variable {FOLDER_VARIABLE} to the folder that holds it."
)


_received: TemporaryDirectory | None = None  # on a cluster's worker, until its process ends
_fetching = threading.Lock()


class NoWeights(AamError):
    """The weights are not on this computer, and cannot be downloaded."""


def weights_file(progress: Progress = silent) -> Path:
    """The checked file. It is downloaded only if no folder is named and the cache does not hold it."""
    file = _local_file()
    if file is None and (folder := os.environ.get(FOLDER_VARIABLE)):
        raise NoWeights(f"There is no {FILE} in {folder}, which {FOLDER_VARIABLE} names. {REMEDY}")
    if file is None:
        with _fetching:
            file = _local_file() or _download(progress)
    if not _is_genuine(file, file.stat().st_mtime_ns):
        raise AamError(f"{file} is damaged, or holds another network. Delete it. {REMEDY}")
    return file


def is_at_hand() -> bool:
    return _local_file() is not None


def is_usable() -> bool:
    """Whether the right file is here, without any download."""
    file = _local_file()
    return file is not None and _is_genuine(file, file.stat().st_mtime_ns)


def receive(content: bytes) -> None:
    """Use these weights, which the machine that runs a batch has sent."""
    global _received
    with _fetching:
        if not is_usable():
            folder = TemporaryDirectory(prefix="napari-aam-", ignore_cleanup_errors=True)
            Path(folder.name, FILE).write_bytes(content)
            _received = folder


def _local_file() -> Path | None:
    if folder := _received.name if _received else os.environ.get(FOLDER_VARIABLE):
        file = Path(folder).expanduser() / FILE
        return file if file.is_file() else None
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def _download(progress: Progress) -> Path:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError
    from tqdm import tqdm

    class Reporting(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(int(self.n) >> 20, int(self.total or 0) >> 20, "Downloading the network, once (MB)")

    # The hub's other way to download reports progress from threads of its own, and so cannot be cancelled.
    was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        # Without a token, the requests say nothing about the user. Offline, the first fails at once,
        # whereas the download would try again for half a minute.
        with suppress(HfHubHTTPError):  # a busy server is worth those tries
            get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=REVISION), token=False)
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False, tqdm_class=Reporting))
    except Cancelled:
        raise
    except Exception as error:  # the hub's client raises errors of its HTTP library too
        raise NoWeights(f"The network's weights could not be downloaded. {REMEDY}") from error
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled


@cache
def _is_genuine(file: Path, modified: int) -> bool:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == SHA256
