"""Clicks and drags on a volume, on a slice or in the 3D view. Other drags move the view."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.voxels import Volume, box_corners
from napari_aam.project.volume_edits import object_number_at
from napari_aam.viewer.controllers.volume_dragging import VolumeDragging
from napari_aam.viewer.controllers.volume_searching import VolumeSearching
from napari_aam.viewer.layers.gestures import REACH, await_click, follow_drag
from napari_aam.viewer.layers.sections import box
from napari_aam.viewer.layers.volume_canvas import VolumeCanvas

_SURFACE_REACH = 2 * REACH  # screen pixels: a model's points lie further apart than an outline's


class VolumeMouse:
    def __init__(self, canvas: VolumeCanvas, dragging: VolumeDragging, searching: VolumeSearching) -> None:
        self.canvas, self.dragging, self.searching = canvas, dragging, searching
        self.editing, self.session = dragging.editing, canvas.session
        canvas.canvas.listen_to_mouse(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        volume, plane, tool = self.canvas.volume, self.session.plane, self.editing.tool
        is_free = getattr(viewer.layers.selection.active, "mode", "pan_zoom") == "pan_zoom"
        if event.button != 1 or not (volume and plane and is_free) or plane.key != self.session.wanted:
            return
        start = self.canvas.to_voxels(event.position)
        if tool == "adjust" and (index := self._point_at(event)) is not None:
            has_moved = yield from self._drag_point(event, volume, start, index)
            is_done = not has_moved and index >= len(self.dragging.volumes.specimen.shape.landmarks)
        elif tool == "box" and (cut := self.canvas.cut):
            is_done = yield from follow_drag(
                event,
                lambda: self.canvas.draw_lines([box(start, self.canvas.to_voxels(event.position), cut[0])]),
            )
        else:
            is_done = yield from await_click(event)
        if is_done and self.session.plane is plane:
            self.session.attempt(self._release, event, volume, start)

    def _gaps(self, event: Any, voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's distance from the mouse in screen pixels, and its depth along the line of sight."""
        offsets, cut = self.canvas.to_world(voxels) - event.position[-3:], self.canvas.cut
        ahead = np.eye(3)[cut[0]] if cut else np.array(event.view_direction[-3:])
        depths = offsets @ ahead
        return np.linalg.norm(
            offsets - np.outer(depths, ahead), axis=1
        ) * self.canvas.canvas.camera.zoom, depths

    def _point_at(self, event: Any) -> int | None:
        """Of the points under the mouse, a landmark comes first. In 3D the one in front is taken."""
        indices, voxels = self.canvas.handles
        gaps, depths = self._gaps(event, voxels)
        is_landmark = indices < len(self.dragging.volumes.specimen.shape.landmarks)
        for near in (is_landmark & (gaps <= REACH), ~is_landmark & (gaps <= _SURFACE_REACH)):
            if near.any():
                return int(indices[near][(gaps if self.canvas.cut else depths)[near].argmin()])
        return None

    def _drag_point(
        self, event: Any, volume: Volume, start: np.ndarray, index: int
    ) -> Generator[None, None, bool]:
        plane, held = self.session.plane, volume.to_voxels(self.dragging.points[index])
        self.searching.hold()
        self.editing.select(self.editing.active, index)

        def move() -> None:
            if self.session.plane is plane:
                self.searching.stop()
                place = volume.to_world(held + self.canvas.to_voxels(event.position) - start)
                self.session.attempt(self.dragging.move, index, place)

        has_moved = yield from follow_drag(event, move)
        if has_moved and self.dragging.is_live:
            self.session.attempt(self.dragging.drop, index)
        return has_moved

    def _release(self, event: Any, volume: Volume, start: np.ndarray) -> None:
        tool, cut, end = self.editing.tool, self.canvas.cut, self.canvas.to_voxels(event.position)
        if tool == "adjust" and (candidate := self._candidate_at(event)) is not None:
            self.searching.search(candidate)
            return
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
        elif (number := object_number_at(self.dragging.volumes.specimens, start)) is not None:
            self.editing.select(number)

    def _candidate_at(self, event: Any) -> np.ndarray | None:
        """The points of the candidate that is drawn nearest to a click, if any is within reach."""
        drawn = self.canvas.candidates
        gaps = [self._gaps(event, dots)[0].min(initial=np.inf) for _, dots in drawn]
        return drawn[int(np.argmin(gaps))][0] if min(gaps, default=np.inf) <= REACH else None
