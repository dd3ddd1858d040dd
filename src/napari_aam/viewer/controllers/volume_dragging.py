"""Dragging a point of a 3D object, while the model re-fits the rest around it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

from napari_aam.engine.errors import AamError
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.volume.volume_shape import placed
from napari_aam.engine.volume.voxels import Volume
from napari_aam.project import volume_edits
from napari_aam.project.entry import VolumeSpecimen
from napari_aam.viewer.controllers.volume_editing import VolumeEditing

if TYPE_CHECKING:
    from napari_aam.engine.volume.volume_model import VolumeModel

# A surface follows a pin as far as this share of the object's diagonal, plus this many times the drag.
_REACH, _REACH_OF_DRAG = 0.1, 1.5

Pins = dict[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Follower:
    """A model, ready to re-fit one object. `points` are its own on that object, before any drag."""

    model: "VolumeModel"
    volume: Volume
    points: np.ndarray
    refit: Callable[[Any], np.ndarray]

    def follow(self, pins: Pins) -> np.ndarray:
        """A surface follows near the pins, and the further the longer the drag. Elsewhere it was right."""
        moves, held = self.refit(pins) - self.points, list(pins)
        if not self.model.label_values:
            return self.points + moves
        reaches = _REACH * diagonal(self.points) + _REACH_OF_DRAG * np.linalg.norm(moves[held], axis=1)
        gaps = np.linalg.norm(self.points[:, None] - self.points[held], axis=2)
        return self.points + np.exp(-np.square(gaps / reaches)).max(axis=1, keepdims=True) * moves


class VolumeDragging:
    """`points` are those that can be dragged, as they are now: the landmarks, then any on the surfaces.

    The re-fit runs in the background, and skips the places that the mouse passes meanwhile.
    """

    changed = Signal()

    def __init__(self, volumes: VolumeEditing) -> None:
        self.volumes, self.editing, self.session = volumes, volumes.editing, volumes.session
        self.others_follow = True
        self.points = np.empty((0, 3))
        self.pins: Pins = {}
        self.is_live = False  # from the first move until the drop is stored
        self._follower: _Follower | None = None
        self._preparing, self._fitting = self.session.job(needs_engine=True), self.session.job()
        self._unfinished: Callable[[], VolumeSpecimen] | None = None
        self._is_storing = False
        self.editing.specimen_changed.connect(self._prepare)
        self.session.model_changed.connect(self._on_new_model)
        self.session.leaving.connect(self._finish_now)

    @property
    def has_surface(self) -> bool:
        return len(self.points) > len(self.volumes.specimen.shape.landmarks)

    def move(self, index: int, place: Any) -> None:
        """Pin a point at (x, y, z)."""
        if not 0 <= index < len(self.points):
            raise AamError(f"There is no point {index} to drag: this object has {len(self.points)}, from 0.")
        if self._unfinished:
            self._finish_now()
        self.pins = self.pins | {index: np.asarray(place, float)}
        self.is_live, self.points = True, self.points.copy()
        self.points[index] = place
        if (follower := self._follower) and self.others_follow:
            pins = self.pins
            self._fitting.queue(lambda _: follower.follow(pins), self._show)
        else:
            self.changed.emit()

    def drop(self, index: int) -> None:
        specimen, follower, pins, before = self.volumes.specimen, self._follower, self.pins, self._dropped
        self._fitting.cancel()
        if follower is None or not self._moves_others(index):
            self._store(volume_edits.with_landmark(specimen, index, pins[index]))
            self.points[index] = pins[index]
        else:
            finish = self._unfinished = lambda: _refitted(specimen, follower, before, pins)
            self._fitting.start(lambda _: finish(), self._store)

    @property
    def _dropped(self) -> np.ndarray:
        """The model's points as the last drop left them."""
        specimen, follower = self.volumes.specimen, self._follower
        return (
            specimen.shape.points
            if follower is None or _has_points(specimen, follower.model)
            else follower.points
        )

    def _moves_others(self, index: int) -> bool:
        return self.others_follow or index >= len(self.volumes.specimen.shape.landmarks)

    def _show(self, points: np.ndarray) -> None:
        self.points = points
        self.changed.emit()

    def _finish_now(self) -> None:
        """Before accepting, undoing or moving on: a drag that was dropped must not be lost."""
        if finish := self._unfinished:
            self._fitting.cancel()
            self._store(finish())

    def _store(self, specimen: VolumeSpecimen) -> None:
        specimens = list(self.volumes.specimens)
        specimens[self.editing.active] = specimen
        self._unfinished, self.is_live, self._is_storing = None, False, True
        try:
            self.volumes.store(specimens)
        finally:
            self._is_storing = False
        if self._follower is None or _has_points(specimen, self._follower.model):
            self.points = specimen.shape.points if self._follower else specimen.shape.landmarks.copy()
        self.changed.emit()

    def _on_new_model(self) -> None:
        if not self.is_live:
            self._prepare()

    def _prepare(self) -> None:
        if self._is_storing:
            return
        specimen, model, plane = self.volumes.specimen, self.session.volume_model, self.session.plane
        self._preparing.cancel()
        self._fitting.cancel()
        self._follower, self._unfinished, self.is_live = None, None, False
        self.points = specimen.shape.landmarks
        known = specimen.shape.points if model and _has_points(specimen, model) else self.points
        self.pins = {at: known[at] for at in specimen.pins if at < len(known) and not np.isnan(known[at, 0])}
        self.changed.emit()
        if specimen.confidence is None or self.session.volume_entry.status == "accepted":
            return  # painted or approved by the user, so nothing moves unasked
        if model and plane and (volume := plane.volume):
            self._preparing.start(lambda _: _follower(model, volume, specimen), self._take)

    def _take(self, follower: _Follower | None) -> None:
        landmarks = self.volumes.specimen.shape.landmarks
        if follower and not self.is_live:
            self._follower, self.points = follower, follower.points.copy()
            self.points[: len(landmarks)] = landmarks
            self.changed.emit()


def _has_points(specimen: VolumeSpecimen, model: "VolumeModel") -> bool:
    return specimen.model == model.fingerprint and len(specimen.shape.points) == len(model.mean_points)


def _follower(model: "VolumeModel", volume: Volume, specimen: VolumeSpecimen) -> _Follower | None:
    """None if the object has other labels or landmarks than the model."""
    shape, count = specimen.shape, len(model.landmark_names)
    if len(shape.landmarks) != count or tuple(shape.label_values) != model.label_values:
        return None
    try:
        points = shape.points
        if shape.crop and not _has_points(specimen, model):
            start = shape.landmarks if shape.present.sum() > 3 else None
            points = np.vstack([shape.landmarks, model.points_on(placed(shape.crop, volume), start)[count:]])
        refit = model.follow(volume, points)
        if np.isnan(points).any():  # missing landmarks move unseen
            points = np.where(np.isnan(points), refit({}), points)
        return _Follower(model, volume, points, refit)
    except AamError:
        return None


def _refitted(
    specimen: VolumeSpecimen, follower: _Follower, before: np.ndarray, pins: Pins
) -> VolumeSpecimen:
    model, shape, points = follower.model, specimen.shape, follower.follow(pins)
    count, crop = len(shape.landmarks), shape.crop
    if model.label_values:
        after = model.labels(follower.volume, points)
        crop = volume_edits.moved(specimen, lambda: model.labels(follower.volume, before), after)
    landmarks = np.where(shape.present[:, None], points[:count], np.nan)
    shape = replace(shape, crop=crop, landmarks=landmarks, surface=points[count:])
    return replace(specimen, shape=shape, pins=tuple(sorted(pins)), model=model.fingerprint)
