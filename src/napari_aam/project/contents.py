"""What a project holds, and the questions that can be asked of it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.origin import USERS_WORK, Status
from napari_aam.io.annotations.known_sizes import CHOSEN, IMPORTED, STEPS
from napari_aam.io.files import FileName, about, grouped
from napari_aam.project import encoding
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Entry, Key
from napari_aam.project.history import History
from napari_aam.project.image_checks import ImageChecks
from napari_aam.project.images import FolderImages, Images
from napari_aam.project.merging import merged
from napari_aam.project.ratings import Ratings
from napari_aam.project.references import References
from napari_aam.project.store import Store
from napari_aam.project.volume_encoding import transformed

KeyLike = Key | tuple[str, int] | str


class ProjectContents:
    """The part of `Project` that only reads."""

    changed = Signal(list)

    def __init__(
        self,
        images: Images | FileName,
        patience: float | None = None,
        rater: str = "",
        *,
        volumes: bool = False,
    ) -> None:
        self.images = images if isinstance(images, Images) else FolderImages(images).taken_as(volumes)
        self.patience, self.rater = patience, rater
        self.in_hand: Key | None = None  # the image on show, once the user has taken hold of a point on it
        with about(self.images.folder or self.images.title):
            self._store = Store(
                self.images.folder, self.images.spare, self.images.project_file, self.changed.emit
            )
        self._history = History(self._store)
        self._references = References(self._store, self.accepted)
        self._keys: list[Key] = []
        self._by_status: tuple[int, dict[Status, list[Key]]] = (-1, {})
        self.images.keep_planes(key for key in self._store.records if isinstance(key, Key))
        self._follow_sizes([CHOSEN])
        self.changed.connect(self._follow_sizes)
        self.checks = ImageChecks(self.images, self._store)
        self.ratings = Ratings(self._store, lambda: self.template)
        self.check_images()

    @property
    def file(self) -> Path:
        return self._store.file

    @property
    def keys(self) -> list[Key]:
        """Every plane of every image that is present, in natural order."""
        planes = self.images.planes
        if len(self._keys) != sum(planes.values()):
            self._keys = [Key(name, plane) for name, count in planes.items() for plane in range(count)]
        return list(self._keys)

    @property
    def revision(self) -> tuple[int, int]:
        """A value that differs after any change, so that tables are rebuilt only when needed."""
        return self._store.revision, sum(self.images.planes.values())

    def key(self, name: KeyLike) -> Key:
        key = Key(name) if isinstance(name, str) else Key(*name)
        if key.image not in self.images.planes and key not in self._store.records:
            raise AamError(f"{self.images.title} has no image {key.image!r}. Give its whole file name.")
        return key

    def __getitem__(self, name: KeyLike) -> Entry:
        key = self.key(name)
        return self._decode(key, self._store[key])

    def label(self, key: Key) -> str:
        name = self.images.title if key.image == "." else key.image  # the folder is one DICOM series
        return name if self.images.planes.get(key.image, 1) == 1 else f"{name} [{key.plane}]"

    def first_waiting(
        self, after: Key | None = None, least_confident: bool = False, besides: Key | None = None
    ) -> Key | None:
        """The next image that awaits a look, going round from `after`, or else the most doubtful one."""
        keys = self.keys
        place = keys.index(after) if after in keys else 0
        waiting = (
            key
            for key in keys[place:] + keys[:place]
            if key != besides and (self.status(key) != "accepted" or self.awaits_parts(key))
        )
        if least_confident:
            return min(
                waiting, key=lambda key: 2 if (low := self.confidence(key)[0]) is None else low, default=None
            )
        return next(waiting, None)

    def status(self, key: Key) -> Status:
        record = self._store[key]
        return "held" if self.checks.is_held(key, record) else record["status"]

    def rater_of(self, key: Key) -> str:
        return self._store[key].get("rater", "")

    def is_users_work(self, key: Key) -> bool:
        return self.status(key) in USERS_WORK

    def is_spared(self, key: Key) -> bool:
        """Whether no proposal may replace what the image has."""
        return self.is_users_work(key) or (key == self.in_hand and self.status(key) == "proposed")

    def check_images(self, *keys: Key) -> None:
        """Hold the accepted shapes whose image was replaced or turned. By default every image is checked."""
        records = {key: self._store[key] for key in keys or self.having("accepted", "held")}
        accepted = {key: record for key, record in records.items() if record["status"] == "accepted"}
        if flipped := self.checks.update(accepted):
            self.changed.emit(flipped)

    def confidence(self, key: Key) -> tuple[float | None, bool]:
        """The lowest confidence on an image, and whether it needs review. Quick: no shape is parsed."""
        record = self._store[key]
        if self.status(key) == "held" or (record["status"] == "proposed" and not record["objects"]):
            return 0.0, True
        values = [item["confidence"] for item in record["objects"] if "confidence" in item]
        flagged = any(item.get("needs_review") for item in record["objects"])
        return min(values, default=None), flagged and record["status"] != "accepted"

    def confidences(self, key: Key) -> list[tuple[float | None, bool, str]]:
        """Each object's confidence, whether its search flagged it, and why. As quick as `confidence`."""
        objects = self._store[key]["objects"]
        return [
            (item.get("confidence"), bool(item.get("needs_review")), " ".join(item.get("reasons", ())))
            for item in objects
        ]

    def having(self, *statuses: Status, missing: bool = False) -> list[Key]:
        """The keys with these statuses, among the images that are present or else those `missing`."""
        with self._store.lock:
            if self._by_status[0] != self._store.revision:
                keys = (key for key in self._store.records if isinstance(key, Key))
                self._by_status = self._store.revision, grouped(keys, self.status)
            found = [key for status in statuses for key in self._by_status[1].get(status, ())]
        return [key for key in found if (key.image not in self.images.planes) == missing]

    def is_new(self, key: Key) -> bool:
        """Whether the image never had an entry. One that was cleared did."""
        return key not in self._store.records

    def has_seen(self, key: Key, record: Stored) -> bool:
        """Whether a record from a copy of this project is ours, or an earlier version of ours."""
        return bool(record.get("edits")) and merged(self._store[key], record) is self._store[key]

    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter(
            {status: len(self.having(status)) for status in ("proposed", *USERS_WORK)}
        )
        counts["empty"] = max(0, sum(self.images.planes.values()) - counts.total())
        return counts

    def accepted(self) -> list[Key]:
        """The accepted images that have an object, the earliest accepted first."""
        keys = [key for key in self.having("accepted") if self._store[key]["objects"]]
        return sorted(keys, key=lambda key: (self._store[key].get("accepted", ""), key))

    @property
    def template(self) -> Template | None:
        """The landmarks, paths and measurements of all the shapes. At first, the first accepted shape's."""
        return self._references.template()

    def reference(self, besides: Key | None = None) -> Shape | None:
        """The first accepted shape, which later drawings are matched to point by point."""
        return self._references.reference(besides)

    def awaits_parts(self, key: Key) -> bool:
        """Whether the image lacks a part that was added to the template and is placed on another image."""
        return self._references.awaits_parts(key)

    def set_aside(self, name: KeyLike) -> list[Entry]:
        """Versions that lost when two windows changed this image at once."""
        key = self.key(name)
        return [self._decode(key, record) for record in self._store[key].get("set_aside", ())]

    def setting(self, name: str, default: Any = None) -> Any:
        value = self._store[name]["value"]
        return default if value is None else value

    def _follow_sizes(self, changes: list) -> None:
        if {CHOSEN, IMPORTED, STEPS}.intersection(changes):
            with about(self.file):
                self.images.sizes = self.images.sizes.with_settings(self.setting, self.images.are_volumes)

    def _encode(self, key: Key, entry: Entry, template: Template | None) -> Stored:
        return encoding.encode(
            transformed(entry, lambda: np.linalg.inv(self.images.affine(key.image))), template
        )

    def _decode(self, key: Key, record: Stored) -> Entry:
        template = self.template
        try:
            entry = transformed(encoding.decode(record, template), lambda: self.images.affine(key.image))
        except encoding.DAMAGE as error:
            raise AamError(f"{self.file}: the line of {key} is damaged ({error}). Repair it.") from None
        return (replace(entry, status="held") if self.checks.is_held(key, record) else entry).with_origins()

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in sorted(self.counts().items()) if count)
        return f"Project({self.images.title!r}, {counts or 'no images'})"
