"""Clicks and drags on a volume, on a slice or in the 3D view. Other drags move the view."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.voxels import Volume, box_corners
from napari_aam.project.volume_edits import object_number_at
from napari_aam.viewer.controllers.volume_searching import VolumeSearching
from napari_aam.viewer.layers.mouse import REACH, WOBBLE
from napari_aam.viewer.layers.sections import on_show
from napari_aam.viewer.layers.volume_overlays import VolumeOverlays

_SURFACE_REACH = 2 * REACH  # screen pixels: a model's points lie further apart than an outline's


class VolumeMouse:
    def __init__(self, overlays: VolumeOverlays, searching: VolumeSearching) -> None:
        self.overlays, self.canvas, self.dragging = overlays, overlays.canvas, overlays.dragging
        self.searching, self.editing, self.session = searching, overlays.editing, overlays.session
        self.canvas.viewer.mouse_drag_callbacks.append(self._on_press)
        self.session.closed.connect(self._close)

    def _close(self) -> None:
        self.canvas.viewer.mouse_drag_callbacks.remove(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        volume, plane, mode = (
            self.canvas.volume,
            self.session.plane,
            getattr(viewer.layers.selection.active, "mode", "pan_zoom"),
        )
        if (
            event.button != 1
            or not (volume and plane)
            or plane.key != self.session.wanted
            or mode != "pan_zoom"
        ):
            return
        start, pressed, tool = self.canvas.to_voxels(event.position), np.array(event.pos), self.editing.tool
        if tool == "adjust" and (index := self._point_at(event)) is not None:
            yield from self._drag_point(event, volume, start, index)
            return
        event.handled = is_box = tool == "box" and bool(self.canvas.cut)
        yield
        while event.type == "mouse_move":
            event.handled = is_box
            if is_box:
                self.overlays.draw_box(start, self.canvas.to_voxels(event.position))
            yield
        is_click = np.linalg.norm(event.pos - pressed) <= 2 * WOBBLE
        if self.session.plane is plane and is_click != is_box:
            self.session.attempt(self._release, volume, start, self.canvas.to_voxels(event.position))

    def _point_at(self, event: Any) -> int | None:
        """Of the points under the mouse, a landmark comes first. In 3D the one in front is taken."""
        (indices, voxels), image = self.overlays.handles, self.canvas.image_layer
        if image is None or not len(indices):
            return None
        offsets = np.array([image.data_to_world(voxel) for voxel in voxels]) - event.position[-3:]
        cut = self.canvas.cut
        ahead = np.eye(3)[cut[0]] if cut else np.array(event.view_direction[-3:])
        depths = offsets @ ahead
        gaps = np.linalg.norm(offsets - np.outer(depths, ahead), axis=1) * self.canvas.canvas.camera.zoom
        is_landmark = indices < len(self.dragging.volumes.specimen.shape.landmarks)
        for near in (is_landmark & (gaps <= REACH), ~is_landmark & (gaps <= _SURFACE_REACH)):
            if near.any():
                return int(indices[near][(gaps if cut else depths)[near].argmin()])
        return None

    def _drag_point(self, event: Any, volume: Volume, start: np.ndarray, index: int) -> Iterator[None]:
        plane, pressed, has_moved = self.session.plane, np.array(event.pos), False
        held = volume.to_voxels(self.dragging.points[index])
        self.editing.select(self.editing.active, index)
        event.handled = True
        yield
        while self.session.plane is plane:
            is_released = event.type != "mouse_move"  # where it is released counts, as moves can be missed
            event.handled = not is_released
            if not has_moved and np.linalg.norm(event.pos - pressed) >= WOBBLE:
                self.searching.stop()
                has_moved = True
            if has_moved:
                place = volume.to_world(held + self.canvas.to_voxels(event.position) - start)
                self.session.attempt(self.dragging.move, index, place)
            if is_released:
                if has_moved and self.dragging.is_live:
                    self.session.attempt(self.dragging.drop, index)
                return
            yield

    def _release(self, volume: Volume, start: np.ndarray, end: np.ndarray) -> None:
        tool, cut = self.editing.tool, self.canvas.cut
        if cut is None:
            if tool != "adjust":
                raise AamError("A click in the 3D view has no depth. Go back to the slices (Ctrl+Y).")
            return
        start[cut[0]] = cut[1]
        if tool == "place":
            self.dragging.volumes.place(volume.to_world(start))
        elif tool == "click":
            self.searching.search(near=volume.to_world(start))
        elif tool == "box":  # through all the slices
            start[cut[0]], end[cut[0]] = 0, volume.size[cut[0]] - 1
            self.searching.search(within=volume.to_world(box_corners(start, end)))
        elif (candidate := self._candidate_at(volume, start)) is not None:
            self.searching.search(candidate)
        elif (number := object_number_at(self.dragging.volumes.specimens, start)) is not None:
            self.editing.select(number)

    def _candidate_at(self, volume: Volume, voxel: np.ndarray) -> np.ndarray | None:
        """The points of the candidate that is drawn nearest to a click, if any is within reach."""
        nearest, least = None, REACH * self.canvas.screen_pixel * volume.spacing.min()
        candidates: Any = self.searching.replay.visible_candidates
        for candidate in candidates:
            _, places = on_show(volume.to_voxels(candidate.points), volume.size, self.canvas.cut)
            if (gap := np.linalg.norm((places - voxel) * volume.spacing, axis=1).min(initial=np.inf)) < least:
                nearest, least = candidate.points, gap
        return nearest
