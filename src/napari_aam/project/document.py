"""The project: every image's shapes and status, with undo and autosave. Layers only display it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.adoption import adopted
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.geometry.template_editor import TemplateEditor
from napari_aam.engine.origin import USERS_WORK
from napari_aam.engine.volume.volume_shape import VolumeShape
from napari_aam.io.files import about
from napari_aam.project.conforming import conformed
from napari_aam.project.contents import KeyLike
from napari_aam.project.encoding import Stored
from napari_aam.project.entry import Entry, Key, Specimen, VolumeSpecimen
from napari_aam.project.history import Change
from napari_aam.project.merging import content, now
from napari_aam.project.placing import with_part
from napari_aam.project.saving import SavedProject
from napari_aam.project.template_changes import entries_to_rewrite, first_landmarks


class Project(SavedProject):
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
        Open the folder's project of volumes. Each shape is a `VolumeShape`, and each plane a time point.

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
            free = {key: record for key, record in contents.items() if not self.is_spared(key)}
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
        old = specimens[number - 1]
        specimens[number - 1] = with_part(old, Template.of(old.shape).part(part), points, self.reference())
        base = entry if entry.status == "accepted" else Entry("edited", rater=self.rater)
        self.put({self.key(name): replace(base, specimens=tuple(specimens))})


def _as_specimens(items: Sequence[Specimen | Shape]) -> tuple[Specimen, ...]:
    kinds: dict[type, Any] = {Shape: Specimen, VolumeShape: VolumeSpecimen}
    return tuple(item if isinstance(item, Specimen) else kinds[type(item)](item) for item in items)
