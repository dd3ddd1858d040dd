"""Runs the network on a picture, and remembers the latest results."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from cachetools import LRUCache

from napari_aam.engine.compute import thread_count
from napari_aam.engine.errors import warn_user
from napari_aam.engine.image.network.weights import NoWeights, is_at_hand, weights_file
from napari_aam.engine.progress import Progress, silent

PATCH = 14  # picture pixels along a token's side
LAYERS = (3, 6, 9)  # earlier layers say where an edge is, later ones what it is
FEATURES = 384 * len(LAYERS)
KEPT = 200  # pictures, of about 2 MB each: the examples' views, so that training again is quick
LATEST = 16  # others, so that an image which was prepared or just searched is not passed again
_MEAN, _DEVIATION = (
    np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)]) * 255
)  # ImageNet's, as in training
_SOURCE_GRID = 37  # tokens along a side of the stored position embedding


class Network:
    def __init__(self, file: Path) -> None:
        from safetensors.numpy import load_file

        self._file, weights = file, load_file(file)

        def embedding(name: str) -> np.ndarray:
            return weights[f"embeddings.{name}"]

        projection = (
            embedding("patch_embeddings.projection.weight").transpose(2, 3, 1, 0) / _DEVIATION[:, None]
        )
        self._projection = projection.reshape(-1, projection.shape[-1]).astype(np.float32)
        bias = embedding("patch_embeddings.projection.bias") - (projection * _MEAN[:, None]).sum(
            axis=(0, 1, 2)
        )
        [positions] = embedding("position_embeddings")
        self._positions = (positions[1:] + bias).reshape(_SOURCE_GRID, _SOURCE_GRID, -1).astype(np.float32)
        self._special = np.vstack([embedding("cls_token")[0] + positions[0], embedding("register_tokens")[0]])
        self._kept: LRUCache[bytes, np.ndarray] = LRUCache(KEPT)
        self._latest: LRUCache[bytes, np.ndarray] = LRUCache(LATEST)
        self._lock = threading.Lock()

    def features(self, picture: np.ndarray, keep: bool = False) -> np.ndarray:
        """(rows, columns, FEATURES) of an 8-bit RGB picture (14 rows, 14 columns, 3).

        The last few pictures are remembered, and many more of those that are worth it to `keep`.
        """
        key = hashlib.sha256(picture.tobytes() + repr(picture.shape).encode()).digest()
        with self._lock:
            found = self._kept.get(key, self._latest.get(key))
        if found is None:
            found = self.run(picture)
        with self._lock:
            (self._kept if keep else self._latest)[key] = found
        return found.astype(np.float32)

    def run(self, picture: np.ndarray) -> np.ndarray:
        """One bare pass, without remembering, in float16."""
        rows, columns = len(picture) // PATCH, picture.shape[1] // PATCH
        patches = picture.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        positions = _resizing(columns) @ np.tensordot(_resizing(rows), self._positions, 1)
        tokens = patches.astype(np.float32) @ self._projection + positions.reshape(rows * columns, -1)
        with _loading:
            session = _session(self._file, thread_count())
        [output] = session.run(None, {"tokens": np.vstack([self._special, tokens])[None]})
        return output[0, len(self._special) :].reshape(rows, columns, -1)


@lru_cache(maxsize=2)  # a session's threads are fixed, and napari needs one for batches and one for the rest
def _session(file: Path, threads: int) -> Any:
    import onnxruntime
    from safetensors.numpy import load_file

    from napari_aam.engine.image.network.graph import build_graph

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    graph = build_graph(load_file(file), LAYERS)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


_offline = False  # a download failed, and is not tried again unless deep features are asked for
_loading = threading.Lock()
_load = lru_cache(maxsize=1)(Network)


def network(progress: Progress = silent) -> Network:
    """The one network of this process. Raises `NoWeights` if its weights cannot be had."""
    file = weights_file(progress)
    with _loading:
        return _load(file)


def uses_network(features: str, progress: Progress = silent) -> bool:
    """Whether a model with this setting gets deep features. "auto" does without them, and says so once."""
    global _offline
    if features == "edges" or (features == "auto" and _offline and not is_at_hand()):
        return False
    try:
        network(progress)
    except NoWeights as error:
        if features == "deep":
            raise
        _offline = True
        warn_user(f"Training with edge features only, which are less accurate. {error}", stacklevel=5)
        return False
    return True


def _resizing(count: int) -> np.ndarray:
    """(count, 37): antialiased bicubic resizing along one axis, as the publisher resizes the positions."""
    identity = PIL.Image.fromarray(np.eye(_SOURCE_GRID, dtype=np.float32))
    return np.asarray(identity.resize((_SOURCE_GRID, count), PIL.Image.Resampling.BICUBIC))
