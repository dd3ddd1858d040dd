"""Notices when an image was replaced or turned after its shapes were made."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.io.files import file_stamp
from napari_aam.io.provenance.fingerprint import (
    file_fingerprint,
    fingerprint,
    has_changed,
    volume_fingerprint,
)
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Key
from napari_aam.project.images import Images
from napari_aam.project.store import Store


class ImageChecks:
    """An image that is missing or cannot be read has no fingerprint, and does not count as changed.

    Being held is not stored, so a shape is accepted again as soon as its own image is back.
    """

    def __init__(self, images: Images, store: Store) -> None:
        self._images, self._store = images, store
        self._shown: dict[Key, str] = {}
        self._verdicts: dict[tuple[Key, str], tuple[tuple | None, bool]] = {}

    def note_shown(self, key: Key, channels: np.ndarray) -> None:
        """What the user draws from now on belongs to these pixels, whatever becomes of the file."""
        image = self._images.info(key.image).part_at(key.plane)
        values = channels[..., None] if channels.ndim == 2 else channels
        is_whole = image.inverted_about is None and values.shape == (*image.known_size, image.channels)
        self._shown[key] = fingerprint(image, key.plane, values if is_whole else None)

    def note_volume_shown(self, key: Key) -> None:
        self._shown[key] = self.present(key)

    def as_shown(self, key: Key) -> str:
        """The fingerprint of the image as the user last saw it, or else as it is now."""
        return self._shown.get(key) or self.present(key)

    def present(self, key: Key) -> str:
        with suppress(AamError, KeyError):
            of = volume_fingerprint if self._images.are_volumes else fingerprint
            return of(self._images.info(key.image), key.plane)
        return ""

    def of_file(self, key: Key) -> str:
        """A fingerprint for which no pixel is decoded."""
        with suppress(AamError, KeyError):
            return file_fingerprint(self._images.info(key.image))
        return ""

    def has_changed(self, key: Key, known: str) -> bool:
        """Looks at the image, unless its file is as it was at the last look."""
        state = self._file_state(key)
        if state is None or self._verdicts.get((key, known), (None,))[0] != state:
            changed = False
            with suppress(AamError, KeyError):
                changed = has_changed(known, self._images.info(key.image), key.plane)
            self._verdicts[key, known] = state, changed
        return self._verdicts[key, known][1]

    def is_held(self, key: Key, record: Stored) -> bool:
        """Quick: it gives the outcome of the last look."""
        return (
            record["status"] == "accepted"
            and self._verdicts.get((key, record.get("pixels", "")), (0, False))[1]
        )

    def update(self, accepted: Mapping[Key, Stored]) -> list[Key]:
        """Look at these records' images. Returns those that became held, or ceased to be."""
        flipped = []
        for key, record in accepted.items():
            was_held = self.is_held(key, record)
            if "pixels" not in record and (present := self.present(key)):
                self._store.amend(key, record, {"pixels": present})  # from version 1, which kept none
            elif self.has_changed(key, record.get("pixels", "")) != was_held:
                flipped.append(key)
        with self._store.lock:
            self._store.revision += bool(flipped)
        return flipped

    def _file_state(self, key: Key) -> tuple | None:
        if self._images.folder:
            with suppress(OSError):
                return file_stamp(self._images.folder / key.image)
        return None
