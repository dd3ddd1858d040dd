"""The project: every image's shapes and status, with undo and autosave. Layers only display it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.engine.origin import USERS_WORK, Status
from napari_aam.engine.settings import SearchSettings, Settings, TrainSettings
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.annotations.known_sizes import CHOSEN, IMPORTED, STEPS
from napari_aam.io.files import FileName, about, grouped
from napari_aam.project import encoding
from napari_aam.project.conforming import conformed
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Entry, Key, Specimen, VolumeSpecimen
from napari_aam.project.history import Change, History
from napari_aam.project.image_checks import ImageChecks
from napari_aam.project.images import FolderImages, Images
from napari_aam.project.merging import content, now
from napari_aam.project.placing import with_part
from napari_aam.project.project_file import ProjectFile
from napari_aam.project.ratings import Ratings
from napari_aam.project.references import References
from napari_aam.project.store import Store
from napari_aam.project.template_changes import entries_to_rewrite, first_landmarks
from napari_aam.project.volume_encoding import transformed

KeyLike = Key | tuple[str, int] | str


class Project:
    """The shapes and status of every image in a folder. Every change is saved at once.

    Parameters
    ----------
    images : str or path
        The folder. Its project is opened, or a new one is started.
    patience : float, optional
        The seconds that a change waits for the disk before saving goes on in the background.
        By default it waits until the file is written.
    rater : str, optional
        The name to record with whatever is edited or accepted through this object.
    volumes : bool
        Open the folder's project of volumes. Its shapes are `VolumeShape`s, and its planes time points.

    Attributes
    ----------
    changed : psygnal.Signal
        Reports the keys and setting names that changed, on whichever thread changed them.

    Examples
    --------
    >>> project = Project("scans")  # doctest: +SKIP
    >>> project.accept("ring05.png", [shape])  # doctest: +SKIP
    >>> project["ring05.png"].status  # doctest: +SKIP
    'accepted'
    """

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

    # Reading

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

    def first_waiting(self, after: Key | None = None, least_confident: bool = False) -> Key | None:
        """The next image that awaits a look, going round from `after`, or else the most doubtful one."""
        keys = self.keys
        place = keys.index(after) if after in keys else 0
        waiting = (
            key
            for key in keys[place:] + keys[:place]
            if self.status(key) != "accepted" or self.awaits_parts(key)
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

    def check_images(self, *keys: Key) -> None:
        """Hold the accepted shapes whose image was replaced or turned. By default every image is checked."""
        records = {key: self._store[key] for key in keys or self.having("accepted", "held")}
        accepted = {key: record for key, record in records.items() if record["status"] == "accepted"}
        if flipped := self.checks.update(accepted):
            self.changed.emit(flipped)

    def confidence(self, key: Key) -> tuple[float | None, bool]:
        """The lowest confidence on an image, and whether it needs review. Quick: no shape is parsed."""
        record = self._store[key]
        if record["status"] == "proposed" and not record["objects"]:
            return 0.0, True
        if self.status(key) == "held":
            return 0.0, True
        values = [item["confidence"] for item in record["objects"] if "confidence" in item]
        flagged = any(item.get("needs_review") for item in record["objects"])
        return min(values, default=None), flagged and record["status"] != "accepted"

    def confidences(self, key: Key) -> list[tuple[float | None, bool]]:
        """Each object's confidence, and whether its search flagged it. As quick as `confidence`."""
        objects = self._store[key]["objects"]
        return [(item.get("confidence"), bool(item.get("needs_review"))) for item in objects]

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

    # Changing

    def edit(self, name: KeyLike, specimens: Sequence[Specimen | Shape]) -> None:
        """Record the user's unfinished work. Without any specimens, the image is empty again."""
        entry = Entry("edited", _as_specimens(specimens), rater=self.rater) if specimens else Entry()
        self._change({self.key(name): self._encode(self.key(name), entry, self.template)})

    def accept(
        self, name: KeyLike, specimens: Sequence[Specimen | Shape] | None = None, like: Shape | None = None
    ) -> None:
        """Accept what the image has, or these specimens, put in correspondence with the template.

        `like` stands in for the reference while no other image is accepted.
        """
        key = self.key(name)
        if specimens is None and self.status(key) == "empty":
            raise AamError(f"There is nothing to accept on {key}. Draw or search first.")
        before = self[key]
        given = before.specimens if specimens is None else _as_specimens(specimens)
        with about(str(key)):
            stored = self._references.stored()
            like = (adopted(like, stored) if like and stored else None) or like
            entry = Entry("accepted", conformed(given, self.reference(besides=key) or like, stored))
        # A second look at a colleague's shapes leaves them hers.
        is_unchanged = before.status in ("accepted", "held") and before.has_shapes(entry.shapes)
        rater = before.rater if is_unchanged else self.rater
        self.put({key: replace(entry, rater=rater)})

    def put(
        self,
        entries: Mapping[Key, Entry],
        undoable: bool = True,
        template: Template | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Store entries, even over the user's work, with any changed `template` and `settings`, at once."""
        moment = now()
        contents: dict[Key | str, Stored] = {
            name: {"value": value} for name, value in (settings or {}).items()
        }
        template = template or (None if self.template else first_landmarks(entries.values()))
        if template:
            entries = {**entries_to_rewrite(self, template), **entries}
            contents["template"] = {"value": template.model_dump(mode="json", exclude_defaults=True)}
        template = template or self.template
        for key, entry in entries.items():
            since = {"accepted": self._store[key].get("accepted", moment)}
            if entry.status == "accepted" and not entry.pixels:
                entry = replace(entry, pixels=self.checks.as_shown(key))
            record = self._encode(key, entry, template)
            contents[key] = record | (since if record["status"] == "accepted" else {})
            if (entry.status == "held") != self.checks.is_held(key, record):
                self.checks.has_changed(key, entry.pixels)  # so that its status is right from the start
        self._change(contents, undoable)

    def propose(self, proposals: Mapping[Key, Entry], step: Change | None = None) -> list[Key]:
        """Store the model's proposals, except over the user's work. Returns the keys that took theirs.

        They are undone with `step`: `last_step`, or an empty dict that is passed with each part of a run.
        """
        contents = {
            key: self._encode(
                key,
                replace(one, status="proposed", pixels=one.pixels or self.checks.of_file(key)),
                self.template,
            )
            for key, one in proposals.items()
        }
        with self._store.lock:
            free = {key: record for key, record in contents.items() if self.status(key) not in USERS_WORK}
            self._history.apply(free, step)
        self._announce(free)
        return list(free)

    def swap_set_aside(self, name: KeyLike) -> None:
        """Bring back the first version that was set aside, and set the present one aside in its turn."""
        key = self.key(name)
        with self._store.lock:
            record = self._store[key]
            first, *rest = record["set_aside"]
            present = [content(record)] if record["status"] in USERS_WORK else []
            self._store.put({key: first | {"set_aside": rest + present}})
        self._announce([key])

    def edit_template(self) -> TemplateEditor:
        """An editor whose every change is saved at once, holds for all images, and can be undone."""
        if self.template is None:
            raise AamError("There is no template yet. Outline an image, or place its landmarks, first.")
        return TemplateEditor(lambda: self.template or Template(), lambda new: self.put({}, template=new))

    def place(self, name: KeyLike, part: str, points: ArrayLike, number: int = 1) -> None:
        """Put one landmark or path of object `number` at these (row, column) `points`. The rest stay."""
        entry = self[name]
        specimens = list(entry.specimens)
        if not 0 < number <= len(specimens) or specimens[number - 1].drawn:
            raise AamError(f"{self.key(name)} has no finished object {number}. Accept or search it first.")
        held = specimens[number - 1]
        specimens[number - 1] = with_part(held, Template.of(held.shape).part(part), points, self.reference())
        base = entry if entry.status == "accepted" else Entry("edited", rater=self.rater)
        self.put({self.key(name): replace(base, specimens=tuple(specimens))})

    # Settings

    def setting(self, name: str, default: Any = None) -> Any:
        value = self._store[name]["value"]
        return default if value is None else value

    def remember(self, name: str, value: Any, undoable: bool = False, step: Change | None = None) -> None:
        """Store a setting. It is undone as a step of its own if `undoable`, or else with `step`."""
        self._announce(self._history.apply({name: {"value": value}}, {} if undoable else step))

    @property
    def train_settings(self) -> TrainSettings:
        return TrainSettings().updated(**self.setting("train", {}))

    @train_settings.setter
    def train_settings(self, settings: TrainSettings) -> None:
        self.remember("train", changes_in(settings) or None)

    @property
    def search_settings(self) -> SearchSettings:
        return SearchSettings().updated(**self.setting("search", {}))

    @search_settings.setter
    def search_settings(self, settings: SearchSettings) -> None:
        self.remember("search", changes_in(settings) or None)

    @property
    def all_objects(self) -> bool:
        """Whether searches look for every object: as set, or else if an accepted image has several."""
        if (chosen := self.setting("all_objects")) is not None:
            return chosen
        return any(len(self._store[key]["objects"]) > 1 for key in self.having("accepted"))

    @all_objects.setter
    def all_objects(self, chosen: bool) -> None:
        self.remember("all_objects", chosen)

    # Undo

    @property
    def can_undo(self) -> bool:
        return bool(self._history.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.undone)

    @property
    def last_step(self) -> Change | None:
        """What `undo` would take back."""
        return self._history.done[-1] if self.can_undo else None

    def undo(self) -> list[Key | str]:
        """Take back this window's last change. Returns what changed."""
        return self._announce(self._history.undo())

    def redo(self) -> list[Key | str]:
        return self._announce(self._history.redo())

    # Saving

    @property
    def file(self) -> Path:
        return self._store.file

    @property
    def is_saved(self) -> bool:
        return self._store.is_saved

    @property
    def save_problem(self) -> str:
        """Why the last save did not go as it should, or nothing."""
        return self._store.problem

    def synchronize(self, patience: float | None = None) -> None:
        """Save whatever is unsaved, and take in what other windows have saved."""
        for finished in wait([self._store.synchronize()], patience).done:
            finished.result()

    def save_copy(self, file: FileName) -> None:
        """Write the project to another file. Named aam-project.json beside the images, it opens again."""
        with self._store.lock:
            snapshot = dict(self._store.records)
        ProjectFile(Path(file), is_copy=True).write(snapshot)

    def _follow_sizes(self, changes: list) -> None:
        if {CHOSEN, IMPORTED, STEPS}.intersection(changes):
            with about(self.file):
                self.images.sizes = self.images.sizes.with_settings(self.setting, self.images.are_volumes)

    def _change(self, contents: Mapping[Any, Stored], undoable: bool = True) -> None:
        self._announce(self._history.apply(contents, {} if undoable else None))

    def _announce(self, keys: Iterable[Key | str]) -> list[Key | str]:
        if changed := list(keys):
            self.synchronize(self.patience)
            self.changed.emit(changed)
            if self.patience is None and not self.is_saved and self.save_problem:
                raise AamError(self.save_problem)  # a script has no other way to hear of it
        return changed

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


def changes_in(settings: Settings) -> dict[str, Any]:
    """The values that differ from the defaults, as the project file holds them."""
    return settings.model_dump(mode="json", exclude_defaults=True)


def _as_specimens(items: Sequence[Specimen | Shape]) -> tuple[Specimen, ...]:
    kinds: dict[type, Any] = {Shape: Specimen, VolumeShape: VolumeSpecimen}
    return tuple(item if isinstance(item, Specimen) else kinds[type(item)](item) for item in items)
